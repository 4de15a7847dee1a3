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
from collections.abc import Collection, Sequence
from sqlite3 import Connection
from typing import Any, NamedTuple

from flowstudio.engine.host import now_ms
from flowstudio.store import slices
from flowstudio.store.database import to_json
from flowstudio.store.errors import LeaseLostError
from flowstudio.store.runs import RunStart
from flowstudio.store.statements import execute_for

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

# Python's sqlite3 is slow to bind None and booleans, so they travel as '' and as numbers.
_ADD = """
    INSERT OR IGNORE INTO runs (
        id, flow_id, name, revision, program, test, cause, started_at,
        owner, lane, loop_origin, status, wake_at, last_event
    )
    SELECT column1, nullif(column2, ''), column3, nullif(column4, ''), column5, column6, column7, column8,
        nullif(column9, ''), nullif(column10, ''), nullif(column11, ''),
        iif(column9 = '', 'queued', 'running'), iif(column9 = '', 0, NULL),
        (SELECT coalesce(max(number), 0) FROM events)
    FROM ({rows})
"""
_ADD_START = """
    INSERT OR IGNORE INTO run_starts
    SELECT number, column2 FROM ({rows}) CROSS JOIN runs ON id = column1
"""
_END = """
    UPDATE runs SET status = column3, message = column4, ended_at = column5, owner = NULL, wake_at = NULL
    FROM ({rows}) WHERE id = column1 AND coalesce(owner, '') = column2
"""
_ADD_RESULT = """
    REPLACE INTO run_results SELECT number, column2 FROM ({rows}) CROSS JOIN runs ON id = column1
"""


class NewRun(NamedTuple):
    start: RunStart
    owner: str = ""  # it is running if it has one, else queued
    lane: str = ""


class Ending(NamedTuple):
    run_id: str
    owner: str
    result: dict[str, Any]
    message: str


def add(sql: Connection, start: RunStart, *, lane: str | None = None) -> bool:
    """Queues a run. False if its id is stored already."""
    return add_all(sql, [NewRun(start, lane=lane or "")]) == 1


def add_all(sql: Connection, runs: Sequence[NewRun]) -> int:
    """Returns how many were new."""
    programs = {start.program.hash: start.program.body for start, _, _ in runs}
    execute_for(sql, "INSERT OR IGNORE INTO programs {rows}", list(programs.items()))
    rows = [
        (
            *(start.id, start.flow_id or "", start.name, start.revision or "", start.program.hash),
            *(int(start.test), start.cause, start.started_at, owner, lane),
            start.origin if start.ancestors and start.scope in start.ancestors else "",
        )
        for start, owner, lane in runs
    ]
    added = execute_for(sql, _ADD, rows)
    execute_for(sql, _ADD_START, [(start.id, _rest_of(start)) for start, _, _ in runs])
    return added


def _rest_of(start: RunStart) -> str:
    # A flow's own folder goes unnamed, since it moves with the data folder or a backup.
    folder = str(start.folder) if start.folder and start.folder.name != start.flow_id else None
    return to_json(
        {
            "input": start.input,
            "ancestors": start.ancestors,
            "origin": start.origin,
            "options": start.options,
            "folder": folder,
        }
    )


def leased(sql: Connection, run_id: str, owner: str) -> int:
    """The run's number, provided that `owner` still holds it."""
    row = sql.execute("SELECT number FROM runs WHERE id = ? AND owner = ?", (run_id, owner)).fetchone()
    if row is None:
        raise _lease_lost(run_id)
    return int(row[0])


def _lease_lost(run_id: str) -> LeaseLostError:
    return LeaseLostError(f"The run {run_id} is no longer this process's to execute.")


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


def end_all(sql: Connection, endings: Sequence[Ending]) -> None:
    """Raises LeaseLostError unless each run is still its owner's."""
    now = now_ms()
    rows = [
        (run_id, owner, result["status"], storable(said)[:500], now)
        for run_id, owner, result, said in endings
    ]
    if execute_for(sql, _END, rows) < len(rows):
        raise _lease_lost(endings[0].run_id)
    execute_for(
        sql, _ADD_RESULT, [(each.run_id, slices.encode(each.result, _dump_result)) for each in endings]
    )


def end_unfinished(sql: Connection, run_id: str, result: dict[str, Any], message: str) -> bool:
    """Ends a run whoever owns it. Its owner finds the lease gone."""
    row = sql.execute("SELECT owner FROM runs WHERE id = ? AND ended_at IS NULL", (run_id,)).fetchone()
    if row:
        end_all(sql, [Ending(run_id, row["owner"] or "", result, message)])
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


def lane_is_busy(sql: Connection, lane: str, only_if_waiting: bool = False) -> bool:
    """`only_if_waiting` passes over a run that can go on at once."""
    query = (
        "SELECT 1 FROM runs WHERE lane = ? AND ended_at IS NULL"
        " AND (NOT ? OR status = 'queued' OR (status = 'waiting' AND coalesce(wake_at > ?, 1)))"
    )
    return sql.execute(query, (lane, only_if_waiting, now_ms())).fetchone() is not None


def backlog(sql: Connection, flow_id: str) -> int:
    queued = "SELECT count(*) FROM runs WHERE flow_id = ? AND status = 'queued'"
    return int(sql.execute(queued, (flow_id,)).fetchone()[0])


def storable(text: str) -> str:
    """SQLite refuses half of a surrogate pair, which slicing a string can leave behind."""
    return text.encode(errors="replace").decode()
