"""The changes that a run goes through. Each is a part of the caller's transaction.

A run executes in turns, each of them one DBOS workflow: from its start, or a wait's end, until it next stops.
Ending the workflow at a wait frees the worker and the run's place in its queue.
"""

import json
import math
from typing import Any

from dbos import EnqueueOptions

from flowstudio.cluster.database import Sql, digest
from flowstudio.engine.host import now_ms
from flowstudio.service.deployments import trigger_of
from flowstudio.store.database import to_json
from flowstudio.store.runs import RunStart

TURN_WORKFLOW = "turn"
REJOIN_WORKFLOW = "rejoin"
TIMER_QUEUE = "flowstudio-timers"
FREE_QUEUE = "flowstudio-runs"
ORDERED_QUEUE = "flowstudio-ordered-runs"  # with a partition for each named queue

# A run that a draining worker hands over stays ahead of those that were queued behind it.
_HANDED_OVER, _USUAL = 1, 2


def workflow_id(run: int, turn: int) -> str:
    """Padded, since DBOS orders by id the workflows that were enqueued in the same millisecond."""
    return f"run-{run:019}-{turn}"


def add(sql: Sql, start: RunStart, *, lane: str | None = None) -> int | None:
    """Stores and enqueues a run. Returns its number, or None if its id is stored already."""
    trigger = trigger_of(start.program.graph)
    queue = digest(trigger.queue) if trigger and trigger.queue else None
    behind_another = lane and lane_is_busy(sql, lane)
    number: int | None = sql.value(
        "INSERT INTO runs (id, flow_id, name, revision, program, cause, started_at, queue, lane, loop_origin,"
        " start, last_event)"
        " VALUES (%s,%s,%s,%s,%s,%s,%s,%s,%s,%s,%s, (SELECT coalesce(max(number), 0) FROM events))"
        " ON CONFLICT (id) DO NOTHING RETURNING number",
        *(start.id, start.flow_id, start.name, start.revision, start.program.hash),
        *(start.cause, start.started_at),
        queue,
        lane,
        start.origin if start.scope in start.ancestors else None,
        to_json({name: getattr(start, name) for name in ("input", "ancestors", "origin")}),
    )
    if number and not behind_another:
        _enqueue(sql, number, 0, queue)
    return number


def _enqueue(sql: Sql, run: int, turn: int, queue: str | None, at: int = 0, priority: int = _USUAL) -> None:
    options: EnqueueOptions = {
        "workflow_name": TURN_WORKFLOW,
        "workflow_id": workflow_id(run, turn),
        "queue_name": FREE_QUEUE,
        "priority": priority,
    }
    if (delay := at - now_ms()) > 0:
        options["delay_seconds"] = delay / 1000
    if queue and delay > 0:
        # DBOS orders by when a workflow was enqueued, so a delayed turn would pass all that came meanwhile.
        options |= {"workflow_name": REJOIN_WORKFLOW, "queue_name": TIMER_QUEUE}
    elif queue:
        options |= {"queue_name": ORDERED_QUEUE, "queue_partition_key": queue}
    sql.enqueue(options, run, turn)


def _next_turn(sql: Sql, run: int, at: int = 0, priority: int = _USUAL) -> None:
    """Any earlier turn that DBOS still holds, such as a wait's timer, then finds nothing to do."""
    row = sql.row(
        "UPDATE runs SET turn = turn + 1, owner = NULL WHERE number = %s RETURNING turn, queue", run
    )
    _enqueue(sql, run, row.turn, row.queue, at, priority)


def claim(sql: Sql, run: int, turn: int, worker: str) -> Any:
    """The run's row, now `worker`'s alone to write to. None unless DBOS still has the turn on that worker."""
    return sql.row(
        "WITH assigned AS (SELECT recovery_attempts FROM dbos.workflow_status"
        " WHERE workflow_uuid = %s AND executor_id = %s AND status = 'PENDING' FOR SHARE)"
        " UPDATE runs SET owner = %s, status = 'running', wake_at = NULL, message = '' FROM assigned"
        " WHERE number = %s AND turn = %s AND ended_at IS NULL RETURNING runs.*, recovery_attempts",
        *(workflow_id(run, turn), worker, worker, run, turn),
    )


def suspend(sql: Sql, run: int, *, wake_at: float | None, reason: str, base: str) -> None:
    # An answer that came while the run was still winding down has set `wake_at` already.
    at = sql.value(
        "UPDATE runs SET status = 'waiting', owner = NULL, message = %s, base = %s, turn = turn + 1,"
        " wake_at = coalesce(wake_at, %s) WHERE number = %s RETURNING wake_at",
        *(reason, base, wake_at and math.ceil(wake_at), run),
    )
    if at is not None:
        _next_turn(sql, run, at)


def wake(sql: Sql, run: int) -> None:
    # Locked even if it is due already, or its next turn could look for the answer before that is committed.
    row = sql.row("SELECT status, wake_at FROM runs WHERE number = %s FOR NO KEY UPDATE", run)
    if row.status in ("running", "waiting") and row.wake_at != 0:
        sql.run("UPDATE runs SET wake_at = 0 WHERE number = %s", run)
        if row.status == "waiting":
            _next_turn(sql, run)


def rejoin(sql: Sql, run: int, turn: int) -> None:
    """Puts a run whose timer has ended at the back of its queue, unless something else has woken it."""
    if sql.row("SELECT 1 FROM runs WHERE number = %s AND turn = %s FOR NO KEY UPDATE", run, turn):
        wake(sql, run)


def hand_over(sql: Sql, run: int, turn: int, worker: str) -> None:
    """Gives back a turn that `worker` was assigned, whether or not it has begun it."""
    before = sql.value("SELECT status FROM runs WHERE number = %s", run)
    if claim(sql, run, turn, worker):
        status = "queued" if before == "queued" else "interrupted"
        sql.run("UPDATE runs SET status = %s WHERE number = %s", status, run)
        _next_turn(sql, run, priority=_HANDED_OVER)


def end(sql: Sql, run: int, result: dict[str, Any], message: str) -> bool:
    """Ends a run whoever owns it. False if it had ended already."""
    ended = sql.row(
        "WITH ended AS (UPDATE runs SET status = %s, message = %s, result = %s, ended_at = %s,"
        "  owner = NULL, wake_at = NULL, base = NULL WHERE number = %s AND ended_at IS NULL"
        "  RETURNING number, status, lane),"
        " seen_now AS (DELETE FROM seeing USING ended WHERE run = number RETURNING digest, status),"
        " kept AS (INSERT INTO seen SELECT digest FROM seen_now WHERE status = 'completed' ORDER BY digest"
        "  ON CONFLICT DO NOTHING),"
        " withdrawn AS (UPDATE questions SET outcome = 'withdrawn' FROM ended"
        "  WHERE run = number AND outcome IS NULL)"
        " SELECT lane FROM ended",
        *(result["status"], message[:500], json.dumps(result, default=repr), now_ms(), run),
    )
    if ended and ended.lane and (first := _first_in_lane(sql, ended.lane)) and first.number > run:
        _enqueue(sql, first.number, 0, first.queue)
    return ended is not None


def _first_in_lane(sql: Sql, lane: str) -> Any:
    sql.lock(lane)  # or a run could be added behind one that is just ending, and never start
    return sql.row(
        "SELECT number, queue FROM runs WHERE lane = %s AND ended_at IS NULL ORDER BY number LIMIT 1", lane
    )


def lane_is_busy(sql: Sql, lane: str) -> bool:
    return _first_in_lane(sql, lane) is not None


def backlog(sql: Sql, flow_id: str) -> int:
    return int(sql.value("SELECT count(*) FROM runs WHERE flow_id = %s AND status = 'queued'", flow_id))
