"""Runs a graph again with recorded outcomes in place of the outside world, so that nothing has an effect."""

import functools
import json
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any

from flowstudio.engine.errors import Suspend
from flowstudio.engine.frames import Position
from flowstudio.engine.handle import FlowHandle
from flowstudio.engine.host import Host
from flowstudio.engine.journal import Entry, Journal, Outcome
from flowstudio.engine.results import FlowResult
from flowstudio.engine.runner import FlowRunner, create_flow_runner
from flowstudio.engine.setup import RunSetup
from flowstudio.engine.visits import Observer, Visit
from flowstudio.store.runs import RunStart


def full_id(step: Entry | Visit) -> str:
    """The node's id as the canvas and issues spell it."""
    return "::".join((*step.calls, step.node_id)) if step.calls else step.node_id


def pins_of(start: RunStart) -> dict[str, Any]:
    return start.options.get("pins", {}) if start.test else {}


def pinned(pins: Mapping[str, Any], entry: Entry) -> Outcome | None:
    if pins and entry.kind in ("step", "pure") and full_id(entry) in pins:
        return Outcome(pins[full_id(entry)], tries=0)
    return None


@dataclass
class ReplayJournal:
    """Lets no step run. Where `find` has no outcome, that walk goes no further."""

    find: Callable[[Entry], Outcome | None]
    pins: Mapping[str, Any]

    def recall(self, entry: Entry) -> Outcome | None:
        if entry.kind == "pure":
            return pinned(self.pins, entry)
        if entry.kind == "join":
            return None  # so that its branches are walked, and can be seen
        outcome = self.find(entry)
        if outcome is None and entry.kind != "guards":
            raise Suspend("The recording ends here.")
        return outcome

    async def record(self, entry: Entry, outcome: Outcome) -> Outcome:
        # Branches race, so a join is the one outcome that walking again might not reproduce.
        return (self.find(entry) if entry.kind == "join" else None) or outcome


def stored_outcomes(encoded: Mapping[str, str]) -> Callable[[Entry], Outcome | None]:
    return lambda entry: Outcome(*json.loads(encoded[entry.place])) if entry.place in encoded else None


class _NoQueues:
    def run(self, queue_id: str, work: Callable[[], Awaitable[Any]], /) -> Awaitable[Any]:
        return work()


@functools.cache
def _shared_runner() -> FlowRunner:
    return create_flow_runner(lambda builder: builder.register_blocks(), queue_adapter=_NoQueues())


def replay(
    start: RunStart, journal: Journal, observer: Observer | None = None, position: Position | None = None
) -> FlowHandle:
    """Raises FlowValidationError."""
    runner = _shared_runner()
    if "document" in start.options:
        runner = _shared_runner.__wrapped__()
        runner.apply_config(start.options["document"])
    setup = RunSetup(
        run_id=start.id,
        started_at=start.started_at,
        flows=start.program.flows,
        host=Host(start.folder),
        journal=journal,
        observer=observer,
        position=position,
        side_runs=False,
    )
    return runner.run(start.program.graph, start.input, setup=setup)


async def result_of(replaying: FlowHandle) -> FlowResult:
    try:
        return await replaying.get_result()
    finally:
        replaying.abandon()  # if whoever waits gives up, so does the replay
