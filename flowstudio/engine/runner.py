"""The library's face: create a runner, then run, restore and validate flows with it."""

import asyncio
import os
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from flowstudio.engine.background import BackgroundGroup
from flowstudio.engine.builder import FlowBuilder
from flowstudio.engine.conditions import Condition
from flowstudio.engine.config_types import EngineConfig, FlowConfig
from flowstudio.engine.data import MAX_DATA_DEPTH, UnfitData, copy_data
from flowstudio.engine.events import Listener
from flowstudio.engine.flows import Flows
from flowstudio.engine.handle import FlowHandle
from flowstudio.engine.host import now_ms
from flowstudio.engine.queues import ExecutionBlocker, QueueAdapter
from flowstudio.engine.registry import Registry, invalid
from flowstudio.engine.resolve import FieldError, compile_field
from flowstudio.engine.run import Run, RunnerOptions
from flowstudio.engine.setup import RunSetup
from flowstudio.engine.snapshots import SNAPSHOT_VERSION, load_position
from flowstudio.graph.fields import Kind
from flowstudio.graph.issues import FlowValidationError, Issue, errors_in
from flowstudio.graph.models import FlowGraph

FlowSource = str | FlowConfig | FlowGraph | Mapping[str, Any]
Signal = asyncio.Event | threading.Event

_PLAIN = RunSetup()
# A threading.Event cannot call back, and waiting on it would take a thread for every run.
SIGNAL_POLL_SECONDS = 0.01


@dataclass(frozen=True)
class ValidationResult:
    valid: bool
    issues: list[Issue]


def create_flow_runner(
    configure: Callable[[FlowBuilder], object] | None = None,
    *,
    on_event: Listener | None = None,
    default_step_timeout: float | None = None,
    queue_adapter: QueueAdapter | None = None,
    heartbeat_ms: float | None = None,
) -> "FlowRunner":
    """Raises FlowValidationError now, not at the first run, if anything registered is broken."""
    for name, duration in (("default_step_timeout", default_step_timeout), ("heartbeat_ms", heartbeat_ms)):
        if duration is not None and not (isinstance(duration, int | float) and duration >= 0):
            raise ValueError(f"{name} is a number of milliseconds, not {duration!r}.")
    builder = FlowBuilder()
    if configure:
        configure(builder)
    options = RunnerOptions(
        default_step_timeout=default_step_timeout,
        heartbeat_ms=heartbeat_ms,
        queue_adapter=ExecutionBlocker() if queue_adapter is None else queue_adapter,
    )
    runner = FlowRunner(builder.build(), options)
    if on_event is not None:
        runner.subscribe(on_event)
    return runner


class FlowRunner:
    """Whatever starts a run must be called inside a running event loop."""

    def __init__(self, registry: Registry, options: RunnerOptions) -> None:
        self._built = self._registry = registry
        self._options = options
        self._listeners: list[Listener] = []
        self._live: dict[asyncio.Task[None], Run] = {}
        self._groups: dict[str, BackgroundGroup] = {}

    def run(
        self,
        flow: FlowSource,
        input: Any = None,
        *,
        vars: Mapping[str, Any] | None = None,
        queue: str | None = None,
        on_event: Listener | None = None,
        signal: Signal | None = None,
        setup: RunSetup = _PLAIN,
    ) -> FlowHandle:
        """Validates now, and runs in the background. Setting `signal` cancels the run."""
        return self._begin(self._registry, flow, input, vars, queue, on_event, signal, setup)

    def run_hook(self, name: str, input: Any = None, **options: Any) -> FlowHandle | None:
        """Runs the hook's first matching entry, with the options of `run`. None if nothing matched."""
        scope = {"input": input}
        for entry in self._registry.hooks.get(name, ()):
            try:
                if not Condition(entry.get("when") or "true", "when").holds(scope, self._registry.conditions):
                    continue
                if entry.get("input") is not None:
                    input = compile_field(entry["input"], Kind.EXPRESSIONS, "input")(scope)
            except FieldError as error:
                raise (error.__cause__ or error) from None
            return self.run(entry["flow"], input, **options)
        return None

    def restore(
        self,
        snapshot: Mapping[str, Any],
        *,
        vars: Mapping[str, Any] | None = None,
        queue: str | None = None,
        on_event: Listener | None = None,
        signal: Signal | None = None,
        setup: RunSetup = _PLAIN,
    ) -> FlowHandle:
        """Continues a run under its own id. The node that was in flight runs again.

        It takes the options of `run`, though `vars` seeds nothing: the snapshot has the run's own.
        """
        registry = self._registry
        if not isinstance(snapshot, Mapping):
            raise invalid("bad-snapshot", f"A snapshot is a dict, not {type(snapshot).__name__}.")
        if (version := snapshot.get("version")) != SNAPSHOT_VERSION:
            message = (
                f"The snapshot has version {version!r}, and only version {SNAPSHOT_VERSION} can be restored."
            )
            raise invalid("bad-snapshot", message)
        try:
            flow = registry.flow(snapshot["config"] if "config" in snapshot else snapshot["graph"], None)
            flows = {name: registry.flow(source, None) for name, source in snapshot["flows"].items()}
            if snapshot.get("guarding"):
                registry = registry.with_document(snapshot["guarding"])
            own = copy_data({key: snapshot[key] for key in ("runId", "createdAt", "context", "cursor")})
            state = {
                "position": load_position(own, flow.program, flows),
                "flow_name": snapshot["flowName"],
                "queue": queue or snapshot["queue"],
                "paused": snapshot["status"] == "paused",
                "admitted": snapshot["admitted"],
                "backward_edges": int(snapshot["backwardEdges"]),
            }
        except (KeyError, TypeError, ValueError, AttributeError, RecursionError) as error:
            raise invalid("bad-snapshot", f"The snapshot is damaged: {error!r}") from error
        return self._start(
            registry, on_event, signal, flow=flow, flows=flows, setup=setup, restored=True, **state
        )

    def validate_flow(self, flow: object) -> ValidationResult:
        """Never raises."""
        if isinstance(flow, str):
            try:
                named = self._registry.flow(flow)
            except FlowValidationError as error:
                return ValidationResult(False, error.issues)
            flow = named.config or named.graph
        issues = self._registry.check(flow).issues
        return ValidationResult(not errors_in(issues), list(issues))

    def apply_config(
        self, document: EngineConfig | Mapping[str, Any], mode: Literal["merge", "replace"] = "merge"
    ) -> None:
        """All or nothing. `replace` drops what earlier documents added. Runs keep their own version."""
        if mode not in ("merge", "replace"):
            raise ValueError(f"mode is 'merge' or 'replace', not {mode!r}.")
        before = self._registry
        after = self._registry = (before if mode == "merge" else self._built).with_document(document)
        for group_id in list(self._groups):
            if group_id not in after.background:
                self.stop_background_flows(group_id)
            elif after.background[group_id] != before.background[group_id]:
                self.start_background_flows(group_id)

    def subscribe(self, listener: Listener) -> Callable[[], None]:
        """Hears every run of this runner. Returns the function that unsubscribes."""

        def unsubscribe() -> None:
            if listener in self._listeners:
                self._listeners.remove(listener)
                self._share_listeners()

        self._listeners.append(listener)
        self._share_listeners()
        return unsubscribe

    def start_background_flows(self, group_id: str) -> None:
        if group_id not in self._registry.background:
            raise invalid("unknown-background-group", f"There is no background group named {group_id!r}.")
        self.stop_background_flows(group_id)
        self._groups[group_id] = BackgroundGroup(group_id, self._registry, self.run)

    def stop_background_flows(self, group_id: str) -> None:
        """Unsubscribes, and cancels the runs that the group started."""
        if group := self._groups.pop(group_id, None):
            group.stop()

    def stop_all_background_flows(self) -> None:
        for group_id in list(self._groups):
            self.stop_background_flows(group_id)

    def _share_listeners(self) -> None:
        for run in self._live.values():
            run.listen(self._listeners)

    def _begin(
        self,
        registry: Registry,
        source: FlowSource,
        given: Any,
        variables: Mapping[str, Any] | None = None,
        queue: str | None = None,
        on_event: Listener | None = None,
        signal: Signal | None = None,
        setup: RunSetup = _PLAIN,
    ) -> FlowHandle:
        names = frozenset(setup.flows)
        flow = registry.flow(source, names)
        flows: Flows = registry.flows
        if names:
            flows = {**flows, **{name: registry.flow(graph, names) for name, graph in setup.flows.items()}}
        program = flow.program
        started_at = now_ms() if setup.started_at is None else setup.started_at
        identity = {"id": setup.run_id or f"run_{os.urandom(10).hex()}", "startedAt": started_at}
        scope = program.first_scope(
            _own("input", given), _own("vars", dict(variables)) if variables else {}, identity
        )
        return self._start(
            registry,
            on_event,
            signal,
            flow=flow,
            flow_name=source if isinstance(source, str) else None,
            flows=flows,
            position=setup.position or (program.trigger, None, 0, scope),
            admitted=setup.position is not None,
            queue=queue or program.trigger.config.queue or None,
            setup=setup,
        )

    def _start(
        self, registry: Registry, on_event: Listener | None, signal: Signal | None, **state: Any
    ) -> FlowHandle:
        if not (signal is None or isinstance(signal, Signal)):
            raise TypeError(f"signal is an asyncio.Event or a threading.Event, not {signal!r}.")
        run = Run(
            registry=registry,
            options=self._options,
            own_listener=on_event,
            start_side_run=self._begin,
            **state,
        )
        run.listen(self._listeners)
        run.start(self._live)
        if signal is not None:
            _cancel_when_set(run, signal)
        return FlowHandle(run)


def _own(name: str, value: Any) -> Any:
    try:
        return copy_data(value, MAX_DATA_DEPTH)
    except UnfitData as unfit:
        raise invalid("bad-input", f"The run's {name} {unfit}.") from None


def _cancel_when_set(run: Run, signal: Signal) -> None:
    if signal.is_set():
        run.cancel("aborted")
        return

    async def watch() -> None:
        if isinstance(signal, asyncio.Event):
            await signal.wait()
        while isinstance(signal, threading.Event) and not signal.is_set():
            await asyncio.sleep(SIGNAL_POLL_SECONDS)
        run.cancel("aborted")

    watcher = asyncio.create_task(watch())
    run.result.add_done_callback(lambda _: watcher.cancel())
