"""Copies of the database, made and put back while Flow Studio runs."""

import os
import re
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from pathlib import Path, PurePath

from flowstudio.engine.host import now_ms
from flowstudio.store.database import BUSY_SECONDS, FILE_NAME, Database, check_version, connect
from flowstudio.store.errors import StoreError, explained
from flowstudio.store.presence import Presence

_EVERYTHING = {"flows", "runs", "approvals", "connections", "settings", "triggers", "due", "leases"}

# Effects since the backup have happened in the world, so putting the backup back must not repeat them.
_CARRY_FORWARD = """
    UPDATE runs SET status = 'cancelled', message = 'It had ended before this backup was restored.',
        ended_at = :now, wake_at = NULL
    WHERE ended_at IS NULL AND id IN (SELECT id FROM live.runs WHERE ended_at IS NOT NULL);
    INSERT INTO journal (run, place, entry, outcome)
        SELECT old.number, place, entry, outcome FROM runs AS old
        JOIN live.runs AS new USING (id) JOIN live.journal AS later ON later.run = new.number
        WHERE old.ended_at IS NULL AND place NOT IN (SELECT place FROM main.journal WHERE run = old.number)
        ORDER BY later.number;
    REPLACE INTO questions
        SELECT later.id, old.number, node_id, kind, title, key, asked_at, deadline,
            outcome, NULL, details, answer
        FROM runs AS old JOIN live.runs AS new USING (id)
        JOIN live.questions AS later ON later.run = new.number
        WHERE old.ended_at IS NULL;
    REPLACE INTO seeing
        SELECT old.number, scope, later.name, key, place
        FROM runs AS old JOIN live.runs AS new USING (id) JOIN live.seeing AS later ON later.run = new.number;
    UPDATE runs SET wake_at = 0 WHERE status = 'waiting';
    REPLACE INTO schedules SELECT * FROM live.schedules WHERE flow_id IN (SELECT id FROM main.flows);
    REPLACE INTO handled_files SELECT * FROM live.handled_files WHERE flow_id IN (SELECT id FROM main.flows);
    REPLACE INTO seen SELECT * FROM live.seen;
    REPLACE INTO drafts SELECT * FROM live.drafts;
    REPLACE INTO settings SELECT * FROM live.settings WHERE name = 'webhook_listener'
"""

_RELEASE = """
    UPDATE runs SET status = 'interrupted', wake_at = iif(test, NULL, 0) WHERE status = 'running';
    UPDATE runs SET owner = NULL WHERE owner IS NOT NULL;
    UPDATE settings SET value = random() WHERE name = 'flows_version';
    DELETE FROM drafts;
    DELETE FROM samples
"""


def back_up(db: Database, target: Path) -> None:
    """`target` appears whole or not at all."""
    target = target.absolute()
    if target.resolve() in _files_of(db.path.resolve()):
        raise StoreError("A backup cannot replace the database itself.")
    with _scratch_file(target.parent) as scratch:
        with db.reader() as source:
            _copy(source, scratch)
        os.replace(scratch, target)


def restore(backup: Path, folder: Path) -> Path | None:
    """Replaces the folder's database. Returns where what it held before has been put, if anything."""
    path = folder / FILE_NAME
    with explained(folder):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _scratch_file(folder) as staged:
        _stage(backup, staged)
        presence = Presence(folder / "processes", lambda topics: None)
        kept = _unused(folder, f"before-restore-{datetime.now():%Y%m%d-%H%M%S}") if path.exists() else None
        if not (kept and _replace_if_sound(path, staged, kept)):
            if kept:
                if presence.others():
                    raise StoreError("The database is damaged. Close Flow Studio, then restore the backup.")
                for old, new in zip(_files_of(path), _files_of(kept), strict=True):
                    if old.exists():
                        old.rename(new)
            for leftover in _files_of(path):  # the log of a database that was moved aside
                leftover.unlink(missing_ok=True)
            with closing(connect(staged)) as connection:
                connection.execute("PRAGMA journal_mode = WAL")
            staged.replace(path)
        presence.tell(_EVERYTHING)
    return kept


def unfinished_only_in(kept: Path, folder: Path) -> int:
    """How many runs a restore has left behind before their end. 0 if `kept` is too damaged to tell."""
    query = "SELECT count(*) FROM runs WHERE ended_at IS NULL AND id NOT IN (SELECT id FROM live.runs)"
    with suppress(sqlite3.DatabaseError), closing(_read_only(kept)) as connection:
        connection.execute("ATTACH ? AS live", (str(folder / FILE_NAME),))
        return int(connection.execute(query).fetchone()[0])
    return 0


def _read_only(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{_uri_of(path.absolute())}?mode=ro", uri=True, timeout=BUSY_SECONDS)


def _uri_of(path: PurePath) -> str:
    """SQLite refuses a server's name after file://, so a network share's goes into the path."""
    return re.sub("^file://(?!/)", "file:////", path.as_uri())


def _stage(backup: Path, staged: Path) -> None:
    with explained(backup), closing(_read_only(backup)) as source:
        if not _is_sound(source, backup):
            raise StoreError(f"{backup} is damaged, or is not a Flow Studio database.")
        _copy(source, staged)
        _apply(staged, _RELEASE)


def _replace_if_sound(path: Path, staged: Path, kept: Path) -> bool:
    """One transaction, since an effect recorded after the copy would be forgotten, and so repeated."""
    with explained(path), closing(connect(path)) as live, closing(connect(path)) as reader:
        if not _is_sound(reader, path):
            return False
        live.execute("BEGIN IMMEDIATE")
        _copy(reader, kept)
        _apply(staged, _CARRY_FORWARD, live=kept)
        with closing(connect(staged)) as source:
            tables = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
            for (table,) in live.execute(tables).fetchall():
                rows = source.execute(f"SELECT * FROM {table}")
                live.execute(f"DELETE FROM {table}")
                live.executemany(
                    f"INSERT INTO {table} VALUES ({','.join('?' * len(rows.description))})", rows
                )
        live.execute("COMMIT")
    return True


def _is_sound(connection: sqlite3.Connection, path: Path) -> bool:
    """Raises StoreError for a newer version's database, which is neither to be read nor replaced."""
    try:
        version = check_version(connection, path)
        return version > 0 and connection.execute("PRAGMA integrity_check(1)").fetchone()[0] == "ok"
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            return False
        raise


def _apply(staged: Path, script: str, live: Path | None = None) -> None:
    with closing(connect(staged)) as connection:
        if live:
            connection.execute("ATTACH ? AS live", (str(live),))
        for statement in script.split(";"):
            connection.execute(statement, {"now": now_ms()})


def _copy(source: sqlite3.Connection, target: Path) -> None:
    target.touch(mode=0o600)
    with explained(target), closing(connect(target)) as copy:
        source.backup(copy, progress=_give_up_if_locked)
        copy.execute("PRAGMA journal_mode = DELETE")  # one file, which opens on read-only media too


def _give_up_if_locked(status: int, remaining: int, total: int) -> None:
    if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
        raise StoreError("The database is locked by another program.")


def _files_of(path: Path) -> list[Path]:
    return [path.with_name(path.name + suffix) for suffix in ("", "-wal", "-shm")]


def _unused(folder: Path, stem: str) -> Path:
    path = folder / f"{stem}.db"
    return _unused(folder, f"{stem}+") if path.exists() else path


@contextmanager
def _scratch_file(folder: Path) -> Iterator[Path]:
    if not folder.is_dir():
        raise StoreError(f"The folder {folder} does not exist.")
    if not os.access(folder, os.W_OK):
        raise StoreError(f"The folder {folder} is read-only.")
    with explained(folder), tempfile.TemporaryDirectory(prefix=".flowstudio-", dir=folder) as scratch:
        yield Path(scratch, FILE_NAME)
