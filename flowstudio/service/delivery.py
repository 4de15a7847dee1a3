"""Stores an event's consequences: the runs that it starts and the waits that it ends."""

import logging
from dataclasses import dataclass, field
from sqlite3 import Connection
from typing import Any

from flowstudio.engine.errors import FlowError
from flowstudio.service import events
from flowstudio.service.deployments import Deployment
from flowstudio.service.events import Event
from flowstudio.store import questions, run_states
from flowstudio.store.runs import RunStart

log = logging.getLogger(__name__)


@dataclass
class Delivered:
    started: list[str] = field(default_factory=list)  # run ids
    woken: int = 0


def event_from(run: RunStart, event_type: str, payload: Any, key: str = "") -> Event:
    ancestors = (*run.ancestors, run.scope)
    return Event(type=event_type, payload=payload, key=key, ancestors=ancestors, origin=run.origin or run.id)


def failure_of(run: RunStart, error: dict[str, Any]) -> Event:
    payload = {"run_id": run.id, "flow": run.name, "flow_id": run.flow_id, "error": error}
    return event_from(run, events.RUN_FAILED, payload, run.name)


def deliver(sql: Connection, event: Event, active: list[Deployment]) -> Delivered:
    delivered = Delivered(woken=questions.receive(sql, event.type, event.key, event.payload))
    for deployment in active:
        flow, trigger = deployment.flow, deployment.trigger
        if not (trigger and events.starts(event, flow.id, trigger.event_types)):
            continue
        start = deployment.start(event.payload, "event", ancestors=event.ancestors, origin=event.origin)
        if queue_unless_circling(sql, start, event):
            delivered.started.append(start.id)
    return delivered


def queue_unless_circling(sql: Connection, start: RunStart, cause: Event) -> bool:
    """False if the run is stored already, or has been recorded as failed instead."""
    stopped = events.brake(cause, start.scope, questions.repeats_caused_by(sql, cause.origin))
    is_new = run_states.add(sql, start)
    if is_new and stopped:
        log.error("%s: %s", start.name, stopped)
        result = {"status": "failed", "error": FlowError(kind="loop", message=stopped).to_dict()}
        run_states.end_unfinished(sql, start.id, result, stopped)
    return is_new and not stopped
