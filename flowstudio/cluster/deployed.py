"""Deployed flows as the triggers see them, and the runs that an event starts."""

import logging
from dataclasses import dataclass
from typing import Any

from flowstudio.cluster import questions, run_states
from flowstudio.cluster.database import Sql
from flowstudio.cluster.runs import program_named
from flowstudio.engine.errors import FlowError
from flowstudio.service import events
from flowstudio.service.delivery import Delivered
from flowstudio.service.events import Event
from flowstudio.store.programs import Program
from flowstudio.store.runs import Cause, RunStart

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Deployed:
    id: str
    name: str
    revision: int | None
    deployed_at: int
    event_types: list[str]
    program: Program

    def start(self, input: Any, cause: Cause, **more: Any) -> RunStart:
        return RunStart(
            program=self.program,
            input=input,
            flow_id=self.id,
            name=self.name,
            revision=self.revision,
            cause=cause,
            **more,
        )


def deployed(sql: Sql, where: str = "true", *values: Any) -> list[Deployed]:
    rows = sql.rows(
        "SELECT id, name, revision, deployed_at, event_types, program FROM flows"
        f" WHERE program IS NOT NULL AND {where} ORDER BY name",
        *values,
    )
    return [Deployed(**{**row._mapping, "program": program_named(sql, row.program)}) for row in rows]


def deliver(sql: Sql, event: Event) -> Delivered:
    delivered = Delivered(woken=questions.receive(sql, event.type, event.key, event.payload))
    for flow in deployed(sql, "%s = ANY(event_types)", event.type):
        if not events.starts(event, flow.id, flow.event_types):
            continue
        start = flow.start(event.payload, "event", ancestors=event.ancestors, origin=event.origin)
        if queue_unless_circling(sql, start, event):
            delivered.started.append(start.id)
    return delivered


def queue_unless_circling(sql: Sql, start: RunStart, cause: Event) -> bool:
    """False if the run is stored already, or has been recorded as failed instead."""
    circling = "SELECT count(*) FROM runs WHERE loop_origin = %s"
    stopped = events.brake(cause, start.scope, sql.value(circling, cause.origin) if cause.origin else 0)
    run = run_states.add(sql, start)
    if run and stopped:
        log.error("%s: %s", start.name, stopped)
        result = {"status": "failed", "error": FlowError(kind="loop", message=stopped).to_dict()}
        run_states.end(sql, run, result, stopped)
    return bool(run) and not stopped
