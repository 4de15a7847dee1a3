-- JSON is kept as text, since jsonb reorders keys and refuses some strings. Times are milliseconds.
-- Where a user's text is part of a key it is a digest, since an index refuses long values.
CREATE SCHEMA flowstudio;
SET LOCAL search_path = flowstudio;

CREATE TABLE version (number integer NOT NULL);

CREATE FUNCTION now_ms() RETURNS bigint LANGUAGE sql
    AS 'SELECT (extract(epoch FROM clock_timestamp()) * 1000)::bigint';

CREATE TABLE workers (
    id text PRIMARY KEY,
    alive_until bigint NOT NULL,
    max_runs integer NOT NULL,
    blocks text[] NOT NULL,
    connections text[] NOT NULL
);

CREATE TABLE programs (hash text PRIMARY KEY, body text NOT NULL);

CREATE TABLE flows (
    id text PRIMARY KEY,
    name text NOT NULL UNIQUE,
    revision integer,
    program text REFERENCES programs,  -- NULL once removed; the row keeps the id that its memory is under
    deployed_at bigint NOT NULL,
    event_types text[] NOT NULL,
    webhooks text[] NOT NULL
);

-- Only so that a missing one can be named.
CREATE TABLE connection_names (id text PRIMARY KEY, name text NOT NULL);

CREATE TABLE schedules (
    id text PRIMARY KEY,
    flow_id text NOT NULL REFERENCES flows,
    source text NOT NULL,
    handled_until bigint NOT NULL,
    tick text NOT NULL DEFAULT ''  -- the one DBOS workflow that may fire it next
);

CREATE TABLE runs (
    number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id text NOT NULL UNIQUE,
    flow_id text,                     -- NULL for the flow that a guard starts
    name text NOT NULL,
    revision integer,
    program text NOT NULL REFERENCES programs,
    cause text NOT NULL,
    status text NOT NULL DEFAULT 'queued',
    started_at bigint NOT NULL,
    wake_at bigint,
    ended_at bigint,
    message text NOT NULL DEFAULT '',
    turn integer NOT NULL DEFAULT 0,  -- the one DBOS workflow that may execute it next
    owner text,                       -- the one worker that may write to it
    queue text,
    lane text,                        -- of a schedule whose runs must not overlap
    loop_origin text,
    last_event bigint NOT NULL,
    start text NOT NULL,
    base text,
    reply text,
    result text
);
CREATE INDEX ON runs (flow_id, number);
CREATE INDEX ON runs (status, number);
CREATE INDEX ON runs (flow_id) WHERE status = 'queued';
CREATE INDEX ON runs (owner) WHERE owner IS NOT NULL;
CREATE INDEX ON runs (lane, number) WHERE lane IS NOT NULL AND ended_at IS NULL;
CREATE INDEX ON runs (loop_origin) WHERE loop_origin IS NOT NULL;
CREATE INDEX ON runs (ended_at) WHERE ended_at IS NOT NULL;

CREATE TABLE journal (
    run bigint NOT NULL REFERENCES runs ON DELETE CASCADE,
    number bigint GENERATED ALWAYS AS IDENTITY,
    place text NOT NULL,
    entry text NOT NULL,
    outcome text NOT NULL
);
CREATE UNIQUE INDEX ON journal (run, md5(place));

CREATE TABLE run_logs (
    run bigint NOT NULL REFERENCES runs ON DELETE CASCADE,
    number bigint GENERATED ALWAYS AS IDENTITY,
    digest text NOT NULL,
    at bigint NOT NULL,
    node_id text NOT NULL,
    level text NOT NULL,
    message text NOT NULL,
    PRIMARY KEY (run, digest)
);

CREATE TABLE events (
    number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    digest text NOT NULL,  -- of its type and key
    at bigint NOT NULL,
    payload text NOT NULL
);
CREATE INDEX ON events (digest, number);

CREATE TABLE questions (
    id text PRIMARY KEY,
    run bigint NOT NULL REFERENCES runs ON DELETE CASCADE,
    node_id text NOT NULL,
    kind text NOT NULL,
    title text NOT NULL,
    digest text NOT NULL,  -- of the title and the key
    asked_at bigint NOT NULL,
    deadline bigint NOT NULL,
    details text NOT NULL,
    outcome text,
    answer text,
    event bigint
);
CREATE INDEX ON questions (run);
CREATE INDEX ON questions (kind, digest) WHERE outcome IS NULL;

CREATE TABLE emitted (run bigint REFERENCES runs ON DELETE CASCADE, digest text, PRIMARY KEY (run, digest));

CREATE TABLE memory (digest text PRIMARY KEY, value text NOT NULL);
CREATE TABLE seen (digest text PRIMARY KEY);
CREATE TABLE seeing (
    run bigint REFERENCES runs ON DELETE CASCADE,
    digest text,
    place text NOT NULL,
    PRIMARY KEY (run, digest)
);
CREATE INDEX ON seeing (digest);
