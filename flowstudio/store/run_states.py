"""The changes that a stored run goes through. Each is a part of the caller's transaction.

    queued ──► running ──► completed, failed, cancelled or rejected
                │  ▲
                ▼  │
        waiting or interrupted

A run is taken up once its `wake_at` has passed: by its owner, or else by whoever owns the triggers.
"""

import json
import math
from collections import Counter
from collections.abc import Collection
from sqlite3 import Connection
from typing import Any

from flowstudio.engine.host import now_ms
from flowstudio.store import slices
from flowstudio.store.database import to_json
from flowstudio.store.errors import LeaseLostError
from flowstudio.store.runs import RunStart

# Runs that could be taken up now or later by the process `:owner`.
CLAIMABLE = """
    wake_at IS NOT NULL AND status != 'running' AND (owner = :owner OR (owner IS NULL AND :adopts))
    AND (lane IS NULL OR number = (
        SELECT min(number) FROM runs AS first WHERE first.lane = runs.lane AND first.ended_at IS NULL
    ))
"""

# Only the front of each flow's line, so that a claim costs no more for a long backlog. `lines` steps from
# flow to flow in the index and ends on NULL, the line of runs that have no saved flow. Waits that have run
# out are picked apart from runs that are due at once, which would otherwise always be ahead of them.
_FRONT = f"""
    SELECT number FROM runs
    WHERE flow_id IS lines.flow AND {{due}} AND {CLAIMABLE} ORDER BY wake_at, number LIMIT :per_flow
"""
_FIRST_FLOW = "SELECT min(flow_id) FROM runs WHERE wake_at IS NOT NULL"
_FIRST_DUE = f"""
    WITH RECURSIVE lines (flow) AS (
        {_FIRST_FLOW} UNION ALL SELECT ({_FIRST_FLOW} AND flow_id > flow) FROM lines WHERE flow IS NOT NULL
    )
    SELECT json_group_array(json_array(number, id, flow_id)) FROM lines CROSS JOIN runs AS due
    WHERE due.number IN (
        SELECT * FROM ({_FRONT.format(due="wake_at = 0")})
        UNION ALL SELECT * FROM ({_FRONT.format(due="wake_at BETWEEN 1 AND :now")})
    )
"""

_dump_result = json.JSONEncoder(separators=(",", ":"), default=repr).encode


def add(sql: Connection, start: RunStart, *, owner: str | None = None, lane: str | None = None) -> bool:
    """Stores a run: running if it has an owner, else queued. False if its id is stored already."""
    sql.execute("INSERT OR IGNORE INTO programs VALUES (?, ?)", (start.program.hash, start.program.body))
    added = sql.execute(
        "INSERT OR IGNORE INTO runs (id, flow_id, name, revision, program, test, cause, started_at,"
        " status, owner, wake_at, lane, loop_origin, last_event)"
        " VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?, (SELECT coalesce(max(number), 0) FROM events))",
        (
            *(start.id, start.flow_id, start.name, start.revision, start.program.hash),
            *(start.test, start.cause, start.started_at),
            *(("running", owner, None) if owner else ("queued", None, 0)),
            lane,
            start.origin if start.scope in start.ancestors else None,
        ),
    )
    if added.rowcount:
        rest = {name: getattr(start, name) for name in ("input", "ancestors", "origin", "options")}
        # A flow's own folder goes unnamed, since it moves with the data folder or a backup.
        is_named = start.folder and start.folder.name != start.flow_id
        text = to_json({**rest, "folder": str(start.folder) if is_named else None})
        sql.execute("INSERT INTO run_starts VALUES (?, ?)", (added.lastrowid, text))
    return bool(added.rowcount)


def leased(sql: Connection, run_id: str, owner: str) -> int:
    """The run's number, provided that `owner` still holds it."""
    row = sql.execute("SELECT number FROM runs WHERE id = ? AND owner = ?", (run_id, owner)).fetchone()
    if row is None:
        raise LeaseLostError(f"The run {run_id} is no longer this process's to execute.")
    return int(row[0])


def held_by(sql: Connection, owner: str) -> set[str]:
    (held,) = sql.execute("SELECT json_group_array(id) FROM runs WHERE owner = ?", (owner,)).fetchone()
    return set(json.loads(held))


def claim(
    sql: Connection, owner: str, adopts: bool, executing: set[str], busy: Counter[str | None], per_flow: int
) -> list[str]:
    """Takes the due runs, oldest first, until each flow has `per_flow` running, those `busy` included."""
    asked = {"owner": owner, "adopts": adopts, "now": now_ms(), "per_flow": per_flow}
    (due,) = sql.execute(_FIRST_DUE, asked).fetchone()
    taken = []
    for _, run_id, flow_id in sorted(json.loads(due)):
        if busy[flow_id] < per_flow and run_id not in executing:
            busy[flow_id] += 1
            taken.append(run_id)
    sql.execute(
        "UPDATE runs SET status = 'running', owner = ?, wake_at = NULL, message = ''"
        " WHERE id IN (SELECT value FROM json_each(?))",
        (owner, to_json(taken)),
    )
    return taken


def suspend(
    sql: Connection, run_id: str, owner: str, *, wake_at: float | None, reason: str, keep: bool
) -> None:
    # An answer that came while the run was still winding down has set `wake_at` already.
    sql.execute(
        "UPDATE runs SET status = 'waiting', owner = ?, message = ?, wake_at = coalesce(wake_at, ?)"
        " WHERE number = ?",
        (
            owner if keep else None,
            storable(reason),
            wake_at and max(0, math.ceil(wake_at)),
            leased(sql, run_id, owner),
        ),
    )


def wake(sql: Connection, run: int) -> None:
    sql.execute("UPDATE runs SET wake_at = 0 WHERE number = ? AND status IN ('running', 'waiting')", (run,))


def save_base(sql: Connection, run_id: str, owner: str, snapshot: dict[str, Any]) -> int:
    """Returns its size."""
    text = slices.encode(snapshot, to_json)
    sql.execute("REPLACE INTO run_bases VALUES (?, ?)", (leased(sql, run_id, owner), text))
    return len(text)


def end(sql: Connection, run: int, result: dict[str, Any], message: str) -> None:
    sql.execute(
        "UPDATE runs SET status = ?, message = ?, ended_at = ?, owner = NULL, wake_at = NULL"
        " WHERE number = ?",
        (result["status"], storable(message)[:500], now_ms(), run),
    )
    sql.execute("REPLACE INTO run_results VALUES (?, ?)", (run, slices.encode(result, _dump_result)))


def end_unfinished(sql: Connection, run_id: str, result: dict[str, Any], message: str) -> bool:
    """Ends a run whoever owns it. Its owner finds the lease gone."""
    row = sql.execute("SELECT number FROM runs WHERE id = ? AND ended_at IS NULL", (run_id,)).fetchone()
    if row:
        end(sql, row[0], result, message)
    return row is not None


def release(sql: Connection, owner: str) -> None:
    """Frees the runs of a process that has stopped or died. A test run then stays interrupted."""
    sql.execute(
        "UPDATE runs SET status = 'interrupted', wake_at = iif(test, NULL, 0)"
        " WHERE owner = ? AND status = 'running'",
        (owner,),
    )
    sql.execute("UPDATE runs SET owner = NULL WHERE owner = ?", (owner,))
    sql.execute("DELETE FROM samples WHERE owner = ?", (owner,))


def retry_stranded(sql: Connection, owner: str, executing: Collection[str], at: int) -> None:
    """Schedules again the runs that `owner` holds but had to abandon, because a write failed."""
    sql.execute(
        "UPDATE runs SET status = 'interrupted', wake_at = iif(test, NULL, ?)"
        " WHERE owner = ? AND status = 'running' AND id NOT IN (SELECT value FROM json_each(?))",
        (at, owner, to_json(list(executing))),
    )


def take_over(sql: Connection, run_id: str, owner: str) -> bool:
    """Makes an interrupted or waiting run due at once, for `owner`."""
    taken = sql.execute(
        "UPDATE runs SET owner = ?, wake_at = 0"
        " WHERE id = ? AND status IN ('interrupted', 'waiting', 'queued')",
        (owner, run_id),
    )
    return bool(taken.rowcount)


def lane_is_busy(sql: Connection, lane: str) -> bool:
    return (
        sql.execute("SELECT 1 FROM runs WHERE lane = ? AND ended_at IS NULL", (lane,)).fetchone() is not None
    )


def backlog(sql: Connection, flow_id: str) -> int:
    queued = "SELECT count(*) FROM runs WHERE flow_id = ? AND status = 'queued'"
    return int(sql.execute(queued, (flow_id,)).fetchone()[0])


def storable(text: str) -> str:
    """SQLite refuses half of a surrogate pair, which slicing a string can leave behind."""
    return text.encode(errors="replace").decode()
