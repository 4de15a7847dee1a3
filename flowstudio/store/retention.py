"""Removes old runs and gives their space back to the disk. An unfinished run is never touched."""

import json
import sqlite3
from dataclasses import asdict, dataclass

from flowstudio.engine.host import now_ms
from flowstudio.graph.limits import MAX_WAIT_MS
from flowstudio.store.database import BUSY_SECONDS, Database, to_json
from flowstudio.store.errors import explained

DAY_MS = 24 * 60 * 60 * 1000
DELETED_FLOW_MS = 30 * DAY_MS
EVERY_MS = 10 * 60 * 1000

# Every write waits while a batch is removed, so batches are small.
RUNS_PER_BATCH = 200
PAGES_PER_BATCH = 1_000


@dataclass(frozen=True)
class Retention:
    """Whichever limit is reached first, the oldest ended runs go."""

    days: float = 30
    runs: int = 100_000
    megabytes: float = 2_000


def policy(db: Database) -> Retention:
    return Retention(**db.setting("retention", {}))


def set_policy(db: Database, limits: Retention) -> None:
    db.set_setting("retention", asdict(limits))
    db.set_setting("pruned_at", 0)


def prune_if_due(db: Database) -> bool:
    """Works in short stretches. True if it should be called again."""
    if abs(now_ms() - db.setting("pruned_at", 0)) < EVERY_MS:
        return False
    return _prune_some(db) is not None


def prune(db: Database) -> int:
    """Returns the number of runs removed."""
    total = 0
    while (removed := _prune_some(db)) is not None:
        total += removed
    return total


def _prune_some(db: Database) -> int | None:
    """How many runs went, or None once there is nothing left to do."""
    limits = policy(db)
    # One view of the database, or a prune that landed between counting and choosing would doom too many.
    with db.reader() as view:
        view.execute("BEGIN")
        try:
            doomed = _doomed(view, limits)
        finally:
            view.rollback()
    if doomed:
        delete = "DELETE FROM runs WHERE ended_at IS NOT NULL AND number IN (SELECT value FROM json_each(?))"
        return db.write(lambda sql: sql.execute(delete, (to_json(doomed),)).rowcount, "runs")
    db.write(_remove_leftovers)
    # Before 3.51.3, SQLite can lose a commit that lands between the checkpoints of other connections.
    with explained(db.path), db.writer.held() as connection:
        if connection.execute(
            "SELECT freelist_count AND auto_vacuum FROM pragma_freelist_count, pragma_auto_vacuum"
        ).fetchone()[0]:
            connection.executescript(f"PRAGMA incremental_vacuum({PAGES_PER_BATCH})")
            return 0
        try:
            connection.executescript("PRAGMA busy_timeout = 200; PRAGMA wal_checkpoint(TRUNCATE)")
        finally:
            connection.execute(f"PRAGMA busy_timeout = {BUSY_SECONDS * 1000:.0f}")
    db.set_setting("pruned_at", now_ms(), "retention")
    return None


def _still_needed(view: sqlite3.Connection) -> list[str]:
    """Runs that an unfinished one continues, which would repeat their effects without them."""
    starts = view.execute(
        "SELECT start FROM runs JOIN run_starts ON run = number WHERE ended_at IS NULL AND instr(start, ?)",
        ('"reuses":',),
    )
    return [run_id for (start,) in starts for run_id in json.loads(start)["options"].get("reuses", ())]


def _doomed(view: sqlite3.Connection, limits: Retention) -> list[int]:
    spared = to_json(_still_needed(view))

    def oldest(count: int, ended_before: float = float("inf")) -> list[int]:
        query = (
            "SELECT number FROM runs WHERE ended_at < ? AND id NOT IN (SELECT value FROM json_each(?))"
            " ORDER BY ended_at LIMIT ?"
        )
        rows = view.execute(query, (ended_before, spared, min(count, RUNS_PER_BATCH)))
        return [number for (number,) in rows]

    if expired := oldest(RUNS_PER_BATCH, now_ms() - limits.days * DAY_MS):
        return expired
    (ended,) = view.execute("SELECT count(*) FROM runs WHERE ended_at IS NOT NULL").fetchone()
    if ended > limits.runs:
        return oldest(ended - limits.runs)
    (used,) = view.execute(
        "SELECT (page_count - freelist_count) * page_size"
        " FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
    ).fetchone()
    excess = 1 - limits.megabytes * 1_000_000 / used
    # Runs differ in size, so the limit is neared in steps. The newest stays, however large it is.
    return oldest(max(1, int(ended * excess / 2))) if excess > 0 and ended > 1 else []


def _remove_leftovers(sql: sqlite3.Connection) -> None:
    sql.execute("DELETE FROM programs WHERE NOT EXISTS (SELECT 1 FROM runs WHERE program = hash)")
    # An event is kept only for runs that began before it and may yet reach a wait for it.
    sql.execute(
        "DELETE FROM events WHERE at < ?"
        " OR number <= coalesce((SELECT min(last_event) FROM runs WHERE ended_at IS NULL), number)",
        (now_ms() - MAX_WAIT_MS,),
    )
    gone = "SELECT id FROM flows WHERE deleted_at < ?"
    for table, column in (("memory", "scope"), ("seen", "scope"), ("flows", "id")):
        sql.execute(f"DELETE FROM {table} WHERE {column} IN ({gone})", (now_ms() - DELETED_FLOW_MS,))
