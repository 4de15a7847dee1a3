-- Times are milliseconds since the epoch. Columns that hold values hold JSON text.

CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE flows (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    folder TEXT,  -- what relative paths start from; NULL for the flow's own folder
    trusted INTEGER NOT NULL,
    head INTEGER NOT NULL,
    active_revision INTEGER,
    published_at INTEGER,
    updated_at INTEGER NOT NULL,
    deleted_at INTEGER,
    problem TEXT NOT NULL DEFAULT ''  -- why the head could not be read, when it was last tried
);
CREATE UNIQUE INDEX flows_by_name ON flows (name) WHERE deleted_at IS NULL;
CREATE INDEX active_flows ON flows (id) WHERE active_revision IS NOT NULL AND deleted_at IS NULL;

-- Changes with every change to a flow, so that a process can tell cheaply whether its view is current.
INSERT INTO settings VALUES ('flows_version', random());
CREATE TRIGGER flow_added AFTER INSERT ON flows BEGIN
    UPDATE settings SET value = random() WHERE name = 'flows_version';
END;
CREATE TRIGGER flow_changed AFTER UPDATE OF name, folder, active_revision, published_at, deleted_at ON flows BEGIN
    UPDATE settings SET value = random() WHERE name = 'flows_version';
END;

CREATE TABLE revisions (
    flow_id TEXT NOT NULL REFERENCES flows ON DELETE CASCADE,
    number INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    name TEXT NOT NULL,
    summary TEXT NOT NULL,
    graph TEXT NOT NULL,
    PRIMARY KEY (flow_id, number)
);

CREATE TABLE drafts (
    id TEXT PRIMARY KEY,
    owner TEXT NOT NULL,
    flow_id TEXT,
    base INTEGER,
    title TEXT NOT NULL,
    file TEXT,
    updated_at INTEGER NOT NULL,
    graph TEXT NOT NULL
);

-- A graph with its subflows, stored once however many runs use it.
CREATE TABLE programs (hash TEXT PRIMARY KEY, body TEXT NOT NULL);

CREATE TABLE runs (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    flow_id TEXT,
    name TEXT NOT NULL,
    revision INTEGER,
    program TEXT NOT NULL REFERENCES programs,
    test INTEGER NOT NULL,
    cause TEXT NOT NULL,
    status TEXT NOT NULL,
    owner TEXT,  -- the process that executes it, or that will when it wakes
    wake_at INTEGER,  -- when it is next to be executed
    lane TEXT,  -- it starts only once earlier runs of this lane have ended
    loop_origin TEXT,  -- the run that began a circle of events which led here
    last_event INTEGER NOT NULL,  -- later events are news to it
    started_at INTEGER NOT NULL,
    ended_at INTEGER,
    message TEXT NOT NULL DEFAULT ''
);
CREATE INDEX runs_by_flow ON runs (flow_id);
CREATE INDEX runs_by_status ON runs (status);
CREATE INDEX runs_by_flow_and_status ON runs (flow_id, status);
CREATE INDEX runs_by_end ON runs (ended_at);
CREATE INDEX runs_by_program ON runs (program);
CREATE INDEX runs_by_owner ON runs (owner) WHERE owner IS NOT NULL;
CREATE INDEX runs_by_wake ON runs (wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX runs_by_flow_and_wake ON runs (flow_id, wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX runs_by_lane ON runs (lane) WHERE lane IS NOT NULL AND ended_at IS NULL;
CREATE INDEX runs_by_loop ON runs (loop_origin) WHERE loop_origin IS NOT NULL;

-- Large values live apart from `runs`, so that listing and updating runs stays cheap.
CREATE TABLE run_starts (run INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE, start TEXT NOT NULL);
CREATE TABLE run_results (run INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE, result TEXT NOT NULL);
CREATE TABLE run_bases (run INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE, snapshot TEXT NOT NULL);

-- Rows are in the order in which outcomes happened.
CREATE TABLE journal (
    number INTEGER PRIMARY KEY,
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    place TEXT NOT NULL,
    entry TEXT NOT NULL,  -- [kind, node id, calls, request]
    outcome TEXT NOT NULL  -- [value, error, outlet, tries, started at, duration]
);
CREATE INDEX journal_by_run ON journal (run);

CREATE TABLE run_logs (
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    place TEXT NOT NULL,
    at INTEGER NOT NULL,
    node_id TEXT NOT NULL,
    level TEXT NOT NULL,
    message TEXT NOT NULL,
    digest INTEGER NOT NULL,  -- of the message, so that a replay does not log it again
    UNIQUE (run, place, digest)
);

-- Approvals and waits for events.
CREATE TABLE questions (
    id TEXT PRIMARY KEY,
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    node_id TEXT NOT NULL,
    kind TEXT NOT NULL,
    title TEXT NOT NULL,
    key TEXT NOT NULL,
    asked_at INTEGER NOT NULL,
    deadline INTEGER NOT NULL,
    outcome TEXT,
    event INTEGER,  -- the one that answered it
    details TEXT NOT NULL,
    answer TEXT
);
CREATE INDEX questions_by_run ON questions (run, event);
CREATE INDEX open_questions ON questions (kind, title, key) WHERE outcome IS NULL;

CREATE TABLE events (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    type TEXT NOT NULL,
    key TEXT NOT NULL,
    at INTEGER NOT NULL,
    payload TEXT NOT NULL
);
CREATE INDEX events_by_key ON events (type, key);

-- The places at which a run has emitted its event, so that a repeat of the node emits nothing.
CREATE TABLE emitted (
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    place TEXT NOT NULL,
    PRIMARY KEY (run, place)
) WITHOUT ROWID;

CREATE TABLE memory (
    scope TEXT NOT NULL,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (scope, name)
);

CREATE TABLE seen (
    scope TEXT NOT NULL,
    name TEXT NOT NULL,
    key TEXT NOT NULL,
    PRIMARY KEY (scope, name, key)
) WITHOUT ROWID;

-- Keys that move to `seen` if their run completes.
CREATE TABLE seeing (
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    scope TEXT NOT NULL,
    name TEXT NOT NULL,
    key TEXT NOT NULL,
    place TEXT NOT NULL,
    PRIMARY KEY (run, name, key)
) WITHOUT ROWID;

CREATE TRIGGER run_ended AFTER UPDATE OF ended_at ON runs WHEN NEW.ended_at IS NOT NULL BEGIN
    INSERT OR IGNORE INTO seen
        SELECT scope, name, key FROM seeing WHERE run = NEW.number AND NEW.status = 'completed' AND NOT NEW.test;
    DELETE FROM seeing WHERE run = NEW.number;
    DELETE FROM run_bases WHERE run = NEW.number;
    DELETE FROM emitted WHERE run = NEW.number;
    DELETE FROM memory WHERE scope = NEW.id;  -- what a test run remembered
    UPDATE questions SET outcome = 'withdrawn' WHERE run = NEW.number AND outcome IS NULL;
END;

-- The time up to which a schedule has been dealt with.
CREATE TABLE schedules (
    flow_id TEXT NOT NULL REFERENCES flows ON DELETE CASCADE,
    source TEXT NOT NULL,
    handled_until INTEGER NOT NULL,
    PRIMARY KEY (flow_id, source)
) WITHOUT ROWID;

CREATE TABLE handled_files (
    flow_id TEXT NOT NULL REFERENCES flows ON DELETE CASCADE,
    folder TEXT NOT NULL,
    name BLOB NOT NULL,  -- a file's name need not be valid text
    stamp TEXT NOT NULL,  -- its size and time of change
    PRIMARY KEY (flow_id, folder, name)
) WITHOUT ROWID;

-- An editor waiting for a test request, which the process that owns the triggers receives.
CREATE TABLE samples (id TEXT PRIMARY KEY, owner TEXT NOT NULL, source TEXT NOT NULL, sample TEXT);

-- Secrets are never stored here, only where each one is kept.
CREATE TABLE connections (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE COLLATE NOCASE,
    kind TEXT NOT NULL,
    settings TEXT NOT NULL,
    secret_in TEXT NOT NULL,  -- 'keychain', 'file', or '' for none
    version INTEGER NOT NULL  -- changes with every save, so that other processes read the secret again
);

-- Pinned outputs and saved tests live beside a flow's graph, so that no export or live run carries them.
CREATE TABLE pins (
    flow_id TEXT NOT NULL REFERENCES flows ON DELETE CASCADE,
    name TEXT NOT NULL,  -- the node's full id
    value TEXT NOT NULL,
    PRIMARY KEY (flow_id, name)
);

CREATE TABLE flow_tests (
    flow_id TEXT NOT NULL REFERENCES flows ON DELETE CASCADE,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (flow_id, name)
);
