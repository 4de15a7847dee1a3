"""Schedules fire once for the whole cluster: each has one DBOS timer, and firing it sets the next."""

import logging
import uuid

from dbos import EnqueueOptions

from flowstudio.cluster import run_states
from flowstudio.cluster.database import Sql, digest
from flowstudio.cluster.deployed import deployed
from flowstudio.cluster.run_states import TIMER_QUEUE
from flowstudio.graph.models import FlowGraph
from flowstudio.graph.sources import ScheduleSource
from flowstudio.service import timetable
from flowstudio.service.deployments import sources_of

log = logging.getLogger(__name__)

TICK_WORKFLOW = "tick"

# DBOS looks at its timers once a second, so a tick is taken up this early and sleeps out the rest.
EARLY_MS = 2_000


def with_zones(graph: FlowGraph) -> list[ScheduleSource]:
    """Workers may differ in their zones, so "this computer's" is settled at deploy, as the deployer's."""
    return [each.replace(timezone=str(each.zone())) for each in sources_of(graph, ScheduleSource)]


def replace(sql: Sql, flow_id: str, graph: FlowGraph) -> None:
    """A schedule whose times have not changed keeps its timer, and what it has handled."""
    sources = {digest(flow_id, timetable.identity(source)): source for source in with_zones(graph)}
    sql.run("DELETE FROM schedules WHERE flow_id = %s AND id != ALL(%s::text[])", flow_id, list(sources))
    for schedule_id, source in sources.items():
        row = sql.row(
            "INSERT INTO schedules VALUES (%s, %s, %s, now_ms())"
            " ON CONFLICT (id) DO UPDATE SET source = excluded.source RETURNING handled_until, tick",
            *(schedule_id, flow_id, source.model_dump_json()),
        )
        if not row.tick:
            _set_timer(sql, schedule_id, source, row.handled_until, row.handled_until)


def _set_timer(sql: Sql, schedule_id: str, source: ScheduleSource, handled_until: int, now: int) -> None:
    tick = f"tick-{uuid.uuid4().hex}"
    update = "UPDATE schedules SET handled_until = %s, tick = %s WHERE id = %s"
    sql.run(update, handled_until, tick, schedule_id)
    if (due := next(timetable.times_after(source, handled_until), None)) is None:
        return
    options: EnqueueOptions = {"workflow_name": TICK_WORKFLOW, "workflow_id": tick, "queue_name": TIMER_QUEUE}
    if due - now > EARLY_MS:
        options["delay_seconds"] = (due - now - EARLY_MS) / 1000
    sql.enqueue(options, schedule_id, tick, due)


def fire(sql: Sql, schedule_id: str, tick: str) -> None:
    """By the database's clock, so that workers whose clocks differ neither repeat nor skip a time."""
    row = sql.row(
        "SELECT *, now_ms() AS now FROM schedules WHERE id = %s AND tick = %s FOR UPDATE", schedule_id, tick
    )
    if row is None:
        return
    source = ScheduleSource.model_validate_json(row.source)
    times, until = timetable.advance(source, row.handled_until, row.now)
    _set_timer(sql, schedule_id, source, until, row.now)
    (flow,) = deployed(sql, "id = %s", row.flow_id)
    lane = None if source.overlap == "allow" else schedule_id
    if times and lane and source.overlap == "skip" and run_states.lane_is_busy(sql, lane):
        log.warning("%s: a scheduled run is skipped, as the one before has not ended.", flow.name)
        return
    room = max(0, timetable.MAX_CATCH_UP - run_states.backlog(sql, flow.id))
    if len(times) > room:
        log.warning("%s: a scheduled run is skipped, as too many are queued.", flow.name)
    for time in times[:room]:
        run_states.add(sql, flow.start(timetable.run_input(source, time), "schedule"), lane=lane)
