"""A run as the debugger holds it, live or past: its timeline, its controls, and its data at any position."""

import asyncio
from collections.abc import Awaitable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from flowstudio.engine.visits import Visit
from flowstudio.graph.models import FlowGraph
from flowstudio.service.debug.breakpoints import Stepper
from flowstudio.service.debug.continuing import Preview, continuation_of, preview
from flowstudio.service.debug.replay import (
    ReplayJournal,
    full_id,
    pins_of,
    replay,
    result_of,
    stored_outcomes,
)
from flowstudio.service.debug.reuse import Confirm, Reuse, Successes, Target
from flowstudio.service.debug.timeline import KEPT_VISITS, Timeline
from flowstudio.service.deployments import gather
from flowstudio.service.service import Service
from flowstudio.service.stored_run import StoredRun
from flowstudio.store.runs import LogLine, RunRow, RunStart

# A run cancelled in an endless loop of pure nodes left no record of where, and would replay for ever.
MAX_VISITS_PAST_THE_JOURNAL = 20_000

STOPPED_AT_TARGET = "Stopped after the chosen node."


class PastRuns(Protocol):
    def get(self, run_id: str, /) -> RunRow: ...
    def find(self, run_id: str, /) -> RunRow | None: ...
    def result(self, run_id: str, /) -> dict[str, Any] | None: ...
    def outcomes(self, run_id: str, /) -> dict[str, str]: ...
    def logs(self, run_id: str, /) -> list[LogLine]: ...


class Inspection:
    def __init__(
        self,
        service: Service,
        start: RunStart,
        breakpoints: Mapping[str, str] | None = None,
        *,
        elsewhere: PastRuns | None = None,
    ) -> None:
        """A run that is stored `elsewhere`, such as on a cluster, can only be looked at."""
        self.runs: PastRuns = elsewhere or service.runs
        self.is_local = elsewhere is None
        self.start = start
        self.timeline = Timeline(start.started_at)
        self.stepper = Stepper({} if breakpoints is None else breakpoints)
        self.run: StoredRun | None = None  # None for a run that this window did not start
        self._service = service
        self._target: Target | None = None
        self._outcomes: dict[str, str] = {}
        self._outcomes_cover = -1  # the timeline's version when they were read

    def enter(self, visit: Visit) -> Awaitable[None] | None:
        self.timeline.enter(visit)
        return self.stepper.hold(visit)

    def leave(self, visit: Visit) -> None:
        self.timeline.paused_for = self.stepper.paused_for
        self.timeline.leave(visit)
        target = self._target
        reached = target and not visit.interrupted and target.is_at(full_id(visit), visit.place)
        # An error that nothing handles at the node is left to fail the run, or to reach a catch.
        if reached and self.run and (visit.went_on or not visit.error):
            self.run.cancel(STOPPED_AT_TARGET)

    def launch(self, *, target: Target | None = None, confirm: Confirm | None = None) -> "Inspection":
        """Raises FlowValidationError."""
        self._target = target
        reuse = Reuse.if_needed(self._service.runs, self.start, target=target, confirm=confirm)
        plan = self.start
        self.run = self._service.start_run(
            plan.program.graph,
            plan.input,
            flows=plan.program.flows,
            observer=self,
            wrap_journal=reuse,
            **{
                name: getattr(plan, name)
                for name in ("flow_id", "name", "revision", "folder", "test", "options")
            },
        )
        self.start = self.run.start
        self.timeline.started_at = self.timeline.reaches = self.start.started_at
        return self

    async def load(self) -> None:
        """Fills the timeline of a stored run by replaying it. It can be shown while it fills."""
        row = await asyncio.to_thread(self.runs.get, self.start.id)
        self._outcomes_cover = -1  # it may have gone on since it was last loaded
        journal = await self._journal()
        timeline, recorded = self.timeline, self._outcomes
        timeline.replayed = True
        ended_by_itself = row.status in ("completed", "failed")

        class Filling:
            allowed = MAX_VISITS_PAST_THE_JOURNAL
            leave = staticmethod(timeline.leave)

            def enter(self, visit: Visit) -> None:
                timeline.enter(visit)
                self.allowed = MAX_VISITS_PAST_THE_JOURNAL if visit.place in recorded else self.allowed - 1
                if self.allowed < 0 and not ended_by_itself:
                    handle.cancel()

        handle = replay(self.start, journal, Filling())
        await result_of(handle)
        self._outcomes_cover = timeline.version

    async def visit_at(self, position: int) -> Visit | None:
        """With the context before and after. None only if the run was cut off there and left no record."""
        timeline = self.timeline
        if visit := timeline.kept_visit(position):
            return visit
        place = timeline[position].place
        reach = KEPT_VISITS // 3  # neighbours too, so that stepping back and forth needs no replay
        found: list[Visit] = []

        class Seeking:
            strays = 0

            def enter(self, visit: Visit) -> None:
                at = timeline.position_of(visit.place)
                if at is not None and abs(at - position) <= reach:
                    timeline.keep(visit)
                elif found or at is None:
                    self.strays += 1
                if self.strays > (reach if found else MAX_VISITS_PAST_THE_JOURNAL):
                    handle.cancel()

            def leave(self, visit: Visit) -> None:
                if visit.place == place:
                    found.append(visit)

        landmark = timeline.landmark_before(max(timeline.first, position - reach))
        handle = replay(self.start, await self._journal(), Seeking(), landmark)
        await result_of(handle)
        return found[0] if found else None

    async def _journal(self) -> ReplayJournal:
        if self._outcomes_cover != self.timeline.version:
            version = self.timeline.version
            self._outcomes = await asyncio.to_thread(self.runs.outcomes, self.start.id)
            self._outcomes_cover = version
        return ReplayJournal(stored_outcomes(self._outcomes), pins_of(self.start))


def start_test_run(
    service: Service,
    graph: FlowGraph,
    given: Any,
    *,
    flow_id: str | None = None,
    name: str = "",
    revision: int | None = None,
    folder: Path | None = None,
    flows: Mapping[str, FlowGraph] | None = None,
    pins: Mapping[str, Any] | None = None,
    breakpoints: Mapping[str, str] | None = None,
    target: Target | None = None,
    reuses: Sequence[str] = (),
) -> Inspection:
    """With a `target`, the run ends after that node, and takes upstream results from the runs in `reuses`."""
    pins = {
        node_id: value for node_id, value in (pins or {}).items() if not target or node_id != target.node_id
    }
    options: dict[str, Any] = {"pins": service.connections.mask(pins)} if pins else {}
    if target:
        options["reuses"] = list(reuses)
    start = RunStart(
        program=gather(graph, service.flows, given=flows),
        input=given,
        flow_id=flow_id,
        name=name,
        revision=revision,
        folder=folder,
        test=True,
        options=options,
    )
    return Inspection(service, start, breakpoints).launch(target=target)


async def open_run(service: Service, run_id: str) -> Inspection:
    """Await its `load()` next. Raises NotFoundError or UnreadableError."""
    return Inspection(service, await asyncio.to_thread(service.runs.start_of, run_id))


async def plan_continuation(
    service: Service,
    earlier: RunStart,
    graph: FlowGraph,
    *,
    flows: Mapping[str, FlowGraph] | None = None,
    reruns: Collection[str] = (),
    breakpoints: Mapping[str, str] | None = None,
    pins: Mapping[str, Any] | None = None,
) -> tuple[Inspection, Preview]:
    """Runs nothing. `launch(confirm=…)` the inspection to go ahead. Raises FlowValidationError."""
    start = continuation_of(earlier, gather(graph, service.flows, given=flows), reruns)
    # What an earlier try at continuing has done must not be done a second time either.
    reuses = start.options["reuses"]
    tries = await asyncio.to_thread(service.runs.reusers_of, reuses[0])
    start.options["reuses"] = list(dict.fromkeys([*reuses, *tries]))
    if pins is not None and start.test:
        start.options["pins"] = service.connections.mask(dict(pins))
    successes = await asyncio.to_thread(Successes.of_runs, service.runs, start.options["reuses"])
    return Inspection(service, start, breakpoints), await preview(start, successes)
