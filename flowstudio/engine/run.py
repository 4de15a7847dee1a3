"""One run's life: its queue, its guards, its walk, and how it is paused, cancelled and reported."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from inspect import isawaitable
from typing import TYPE_CHECKING, Any

from flowstudio.engine.calling import GRACE_SECONDS
from flowstudio.engine.data import context_of, copy_data
from flowstudio.engine.errors import FlowError, Suspend
from flowstudio.engine.events import EventType, FlowEvent, Listener, deliver
from flowstudio.engine.flows import Flow, Flows, called_flows
from flowstudio.engine.frames import Position, root_scope
from flowstudio.engine.growth import Gauge
from flowstudio.engine.guards import guards_document, rejecting_guard
from flowstudio.engine.host import Host
from flowstudio.engine.journal import Journal
from flowstudio.engine.queues import QueueAdapter
from flowstudio.engine.resolve import FieldError
from flowstudio.engine.results import FlowResult, Snapshot, Status
from flowstudio.engine.setup import RunSetup
from flowstudio.engine.snapshots import SNAPSHOT_VERSION, dump_position
from flowstudio.engine.timeslice import TimeSlice, time_slice
from flowstudio.engine.unwinds import Failure, Finish, Unwind
from flowstudio.engine.walk import Abandoned, Walk

if TYPE_CHECKING:
    from flowstudio.engine.registry import Registry

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class RunnerOptions:
    default_step_timeout: float | None
    heartbeat_ms: float | None
    queue_adapter: QueueAdapter


# Past thirty attributes, an object without slots gets a dictionary of its own, of 1.6 kB.
@dataclass(kw_only=True, eq=False, repr=False, slots=True)
class Run:
    flow: Flow
    flow_name: str | None
    flows: Flows
    position: Position
    queue: str | None
    registry: "Registry"  # as it was when the run began
    options: RunnerOptions
    setup: RunSetup
    own_listener: Listener | None
    start_side_run: Callable[["Registry", Any, Any], object]
    restored: bool = False
    admitted: bool = False  # its guards have passed
    paused: bool = False
    backward_edges: int = 0
    listeners: tuple[Listener, ...] = ()
    ready: asyncio.Future[None] | None = None  # what its first node waits for
    live_branches: int = 0
    overgrown: bool = False
    too_deep: int = 0  # how often a subflow was refused for its depth
    _ending: FlowResult | None = None
    _final_checkpoint: Position | None = None
    _resumed: asyncio.Event | None = None
    _task: asyncio.Task[None] | None = None  # the one that a cancel must reach
    _heartbeat: asyncio.TimerHandle | None = None
    id: str = field(init=False)
    loop: asyncio.AbstractEventLoop = field(init=False)
    time_slice: TimeSlice = field(init=False)
    walk: Walk = field(init=False)
    host: Host = field(init=False)
    journal: Journal | None = field(init=False)
    result: asyncio.Future[FlowResult] = field(init=False)
    gauges: defaultdict[tuple[str, ...], Gauge] = field(init=False)
    _waiting_in_queue: bool = field(init=False)

    def __post_init__(self) -> None:
        self.loop = asyncio.get_running_loop()
        self.time_slice = time_slice(self.loop)
        self.walk = Walk(self, self.position)
        self.id = self.walk.scope["run"]["id"]
        self.host = self.setup.host or self.registry.host
        self.journal = self.setup.journal
        self.result = self.loop.create_future()
        self.gauges = defaultdict(Gauge)
        self._waiting_in_queue = self.queue is not None

    @property
    def status(self) -> Status:
        if self._ending:
            return self._ending.status
        return "queued" if self._waiting_in_queue else "paused" if self.paused else "running"

    def listen(self, runner_listeners: list[Listener]) -> None:
        if not self.result.done():
            self.listeners = (*runner_listeners, *([self.own_listener] if self.own_listener else ()))

    def emit(self, event_type: EventType, **details: Any) -> None:
        if self.listeners and not self._ending:
            deliver(FlowEvent(event_type, self.id, flow_name=self.flow_name, **details), self.listeners)

    def start(self, live: dict[asyncio.Task[None], "Run"]) -> None:
        """It stays in `live`, which keeps its task from the collector, until that ends."""
        task = self._task = self.loop.create_task(
            self._execute() if self.queue is None else self._enqueue(self.queue)
        )
        live[task] = self
        task.add_done_callback(lambda ended: live.pop(ended)._settle())
        self._beat_later()

    def _beat_later(self) -> None:
        if self.options.heartbeat_ms:
            self._heartbeat = self.loop.call_later(self.options.heartbeat_ms / 1000, self._beat)

    def _beat(self) -> None:
        self._beat_later()
        self.emit("heartbeat")

    async def _enqueue(self, queue: str) -> None:
        self.emit("queued", queue=queue)
        try:
            if isawaitable(turn := self.options.queue_adapter.run(queue, self._take_turn)):
                await turn
            if not self.result.done() and not self.walk.aborted:
                raise RuntimeError("the adapter must await the work that it is given, and then return.")
        except Exception as error:
            message = f"The queue {queue!r} failed: {error}"
            self._end(FlowResult(status="failed", error=FlowError(kind="step", message=message, cause=error)))
            self.stop()

    async def _take_turn(self) -> None:
        """In a task of its own: cancelling the adapter's, which may serve the whole queue, would end that."""
        if not self._waiting_in_queue or self.walk.aborted:
            return
        self._waiting_in_queue = False
        task = self._task = self.loop.create_task(self._execute())
        task.add_done_callback(lambda _: self._settle())
        try:
            await asyncio.wait([task])
        finally:
            if not task.done():
                self.stop()

    async def _execute(self) -> None:
        self.emit("flowRestore" if self.restored else "flowStart", shared_input=self.walk.scope["input"])
        if self.paused:
            self.emit("paused", build_snapshot=self.capture())
        try:
            self._end(await self._rejection() or self._completion(await self.walk.go()))
        except Failure as failure:
            self._end(FlowResult(status="failed", error=failure.error))
        except Suspend as suspension:
            self.paused = False
            self._end(
                FlowResult(
                    status="suspended",
                    reason=suspension.reason,
                    wake_at=suspension.wake_at,
                    build_snapshot=self.capture("suspended"),
                )
            )
        except Abandoned as abandoned:
            if not self.result.done():
                self.result.set_exception(abandoned.__cause__ or abandoned)
        except Exception as error:
            log.exception("Run %s met an unexpected error.", self.id)
            unexpected = FlowError(kind="step", message=f"Unexpected error: {error!r}", cause=error)
            self._end(FlowResult(status="failed", error=unexpected))
        self._settle()
        if self.status == "completed":
            # The walk refers back to its run, which would keep all their data until a full collection.
            self._final_checkpoint = self.walk.committed
            del self.walk

    async def _rejection(self) -> FlowResult | None:
        if self.ready is not None:
            try:
                await self.ready
            except Exception as error:
                raise Abandoned from error
        if not self.admitted:
            await self.while_paused()
            if (guard := await rejecting_guard(self)) is not None:
                return FlowResult(status="rejected", guard=guard)
            self.admitted = True
        return None

    def _completion(self, unwinding: Unwind | None) -> FlowResult:
        walk = self.walk
        if isinstance(unwinding, Failure):
            raise unwinding
        finish = unwinding if isinstance(unwinding, Finish) else None
        trigger = self.flow.program.trigger
        try:
            output = trigger.output(walk.scope, finish)
        except FieldError as error:
            raise Failure(walk.field_error(trigger, error)) from None
        return FlowResult(
            status="completed", shared_output=output, finished_by=(finish and finish.tag) or None
        )

    def _end(self, result: FlowResult) -> None:
        """The first ending stands: a cancel is not undone by a handler that finishes anyway."""
        if self._ending is None and not self.result.done():
            result.shared_context = context_of(root_scope(self.walk.frame, self.walk.scope))
            self._ending = result

    def _settle(self) -> None:
        if self._heartbeat:
            self._heartbeat.cancel()
        if self.result.done():
            return
        ending = self._ending
        listeners, self.listeners = self.listeners, ()
        if ending is None:
            # Stopped from outside, as at shutdown. A flowEnd would have its stored snapshot deleted.
            self.result.cancel()
            return
        self.result.set_result(ending)
        if listeners:
            event = FlowEvent(
                "suspended" if ending.status == "suspended" else "flowEnd",
                self.id,
                flow_name=self.flow_name,
                result=ending,
                reason=ending.reason,
                error=ending.error,
                shared_output=ending.shared_output,
                build_snapshot=ending.build_snapshot,
            )
            deliver(event, listeners)

    async def while_paused(self) -> None:
        while self.paused:
            self._resumed = self._resumed or asyncio.Event()
            await self._resumed.wait()

    def pause(self) -> None:
        if not self.paused and not self._ending:
            self.paused = True
            if not self._waiting_in_queue:
                self.emit("paused", build_snapshot=self.capture())

    def resume(self) -> None:
        if self.paused and not self._ending:
            self.paused = False
            if self._resumed:
                self._resumed.set()
                self._resumed = None
            if not self._waiting_in_queue:
                self.emit("resumed")

    def cancel(self, reason: Any) -> None:
        if self._ending is None:
            self._end(FlowResult(status="cancelled", reason=reason))
            self.stop()

    def stop(self) -> None:
        if not self.result.done():
            self.walk.abort()
            if self._task:
                self._task.cancel()
            self.loop.call_later(GRACE_SECONDS, self._settle)

    def capture(self, status: Status | None = None) -> Callable[[], Snapshot]:
        """Notes the last checkpoint, cheaply. The function returned builds its snapshot."""
        position = self._final_checkpoint or self.walk.committed
        admitted, backward_edges = self.admitted, self.backward_edges
        status = status or ("paused" if self.paused and not self._ending else self.status)

        def build() -> Snapshot:
            snapshot: Snapshot = copy_data(
                {
                    "version": SNAPSHOT_VERSION,
                    "runId": self.id,
                    "flowName": self.flow_name,
                    "createdAt": position[3]["run"]["startedAt"],
                    "status": status,
                    "queue": self.queue,
                    "admitted": admitted,
                    **({} if admitted else {"guarding": guards_document(self.flow, self.registry)}),
                    "backwardEdges": backward_edges,
                    **dump_position(position),
                    "graph" if self.flow.config is None else "config": self.flow.embedded,
                    "flows": {
                        name: flow.embedded for name, flow in called_flows(self.flow, self.flows).items()
                    },
                }
            )
            return snapshot

        return build
