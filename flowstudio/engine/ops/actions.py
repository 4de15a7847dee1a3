"""Nodes that call code: registered steps and catalog blocks. They share timeouts, retries and errors."""

import asyncio
from collections.abc import Callable
from inspect import isawaitable, iscoroutinefunction
from types import CoroutineType
from typing import Any

from pydantic import BaseModel

from flowstudio.engine.calling import TimedOut, on_thread, within
from flowstudio.engine.context import BlockContext, StepContext
from flowstudio.engine.data import MAX_DATA_DEPTH, SCALARS, UnfitData, copy_data
from flowstudio.engine.declare import Routed, is_built_in
from flowstudio.engine.errors import FlowError
from flowstudio.engine.host import BlockError
from flowstudio.engine.journal import EntryKind, Outcome
from flowstudio.engine.ops.base import Op
from flowstudio.engine.resolve import (
    FOLDER,
    CompiledConfig,
    FieldError,
    compile_field,
    compile_request,
    has_paths,
)
from flowstudio.engine.unwinds import Failure
from flowstudio.engine.walk import Walk
from flowstudio.graph.catalog import CATALOG
from flowstudio.graph.fields import Kind, missing_essentials
from flowstudio.graph.models import ActionNode, StepNode
from flowstudio.graph.values import with_fields

# Doubling for thirty tries would otherwise park a run for years.
MAX_BACKOFF_MS = 60 * 60 * 1000

_PLAIN_RESULTS: frozenset[type] = SCALARS | {dict, list}

Call = tuple[Callable[..., Any], tuple[Any, ...]]  # a handler and its arguments, the context last


def _failure(error: FlowError, tries: int) -> Outcome:
    return Outcome(error=error.to_dict(), tries=tries, live_error=error)


class CallOp(Op):
    kind: EntryKind = "step"
    waits = False
    needs_thread = False
    request: Callable[[Any], Any]  # what it was asked to do, as JSON, given what `resolve` gave

    def __init__(self, node: StepNode | ActionNode) -> None:
        super().__init__(node)
        config = node.config
        self.output_key = config.output_key
        self.timeout = config.timeout
        self.retry = config.retry
        self.skips_errors = config.on_error == "skip"
        self.skipped = (
            "disabled" if config.disabled else "not configured" if missing_essentials(config) else ""
        )

    def resolve(self, walk: Walk) -> Any:
        raise NotImplementedError

    def prepare(self, walk: Walk, resolved: Any, attempt: int, parts: dict[str, Any]) -> Call:
        raise NotImplementedError

    def accept(self, walk: Walk, value: Any, tries: int) -> Outcome:
        raise NotImplementedError

    def shown_input(self, resolved: Any) -> Any:
        return self.request(resolved)

    async def run(self, walk: Walk) -> None:
        if self.skipped:
            walk.skip(self, self.output_key, self.skipped)
            return
        run = walk.run
        try:
            resolved = self.resolve(walk)
        except FieldError as broken:
            self._failed(walk, walk.field_error(self, broken), 0)
            return
        if walk.visit is not None:
            walk.visit.request = self.request(resolved)
        if run.listeners:
            walk.emit("stepStart", self, step_id=self.step_id, shared_input=self.shown_input(resolved))
        if run.journal is None:
            outcome = await self._try(walk, resolved)
        else:
            entry = walk.entry(self.kind, self, "", self.request(resolved))
            outcome = await walk.once(entry, self._try, walk, resolved)
        if walk.visit is not None:
            walk.visit.tries = outcome.tries
        if outcome.error:
            self._failed(walk, outcome.live_error or FlowError.from_dict(outcome.error), outcome.tries)
            return
        value, outlet = outcome.value, outcome.outlet
        walk.store(self.output_key, value)
        if (handled := walk.scope.get("error")) and handled.get("nodeId") == self.id:
            walk.scope = {**walk.scope, "error": None}  # a cycle came back here, and this time it worked
        if run.listeners:
            walk.emit("stepEnd", self, step_id=self.step_id, shared_output=value, attempt=outcome.tries)
        walk.follow(self.next if outlet is None else self.routes[outlet])

    async def _try(self, walk: Walk, resolved: Any) -> Outcome:
        run = walk.run
        timeout = self.timeout
        if timeout is None and not self.waits:
            timeout = run.options.default_step_timeout
        # Inline, a plain handler could be neither timed out nor overlapped by heartbeats.
        off_the_loop = self.needs_thread or timeout or run.options.heartbeat_ms
        parts: dict[str, Any] = {}
        attempt = 1
        while True:
            if walk.aborted:
                raise asyncio.CancelledError
            handler, arguments = self.prepare(walk, resolved, attempt, parts)
            context = walk.step = arguments[-1]
            try:
                if off_the_loop and not iscoroutinefunction(handler):
                    value = on_thread(handler, *arguments)
                else:
                    value = handler(*arguments)
                if type(value) is CoroutineType or (type(value) not in _PLAIN_RESULTS and isawaitable(value)):
                    value = await (within(timeout, value, context) if timeout else value)
                return self.accept(walk, value, attempt)
            except FieldError as broken:
                return _failure(walk.field_error(self, broken), attempt)
            except TimedOut:
                error = walk.error(
                    self, "timeout", f"The step took longer than its timeout of {timeout:,} ms."
                )
            except UnfitData as unfit:
                return _failure(walk.error(self, "step", f"The step's result {unfit}."), attempt)
            except (Exception, SystemExit) as raised:  # a script's sys.exit must not end every other run
                error = self._error(walk, raised)
            except asyncio.CancelledError as raised:
                task = asyncio.current_task()
                if walk.aborted or task is None or task.cancelling():
                    context.signal.set()
                    raise
                error = self._error(walk, raised)  # something that the handler awaited was cancelled
            finally:
                walk.step = None
            if walk.aborted:
                raise asyncio.CancelledError
            if attempt > self.retry.attempts:
                return _failure(error, attempt)
            delay = self._delay(attempt)
            walk.emit("stepRetry", self, step_id=self.step_id, attempt=attempt, delay=delay, error=error)
            await asyncio.sleep(delay / 1000)
            attempt += 1

    def _delay(self, failures: int) -> float:
        first = self.retry.delay or 0
        factor: int = {"fixed": 1, "linear": failures, "exponential": 2 ** min(failures - 1, 40)}[
            self.retry.backoff
        ]
        return min(first * factor, max(first, MAX_BACKOFF_MS))

    def _error(self, walk: Walk, raised: BaseException) -> FlowError:
        field = raised.field if isinstance(raised, BlockError) else ""
        return walk.error(self, "step", walk.run.host.mask(self.describe(raised)), cause=raised, field=field)

    def describe(self, raised: BaseException) -> str:
        return str(raised) or type(raised).__name__

    def _failed(self, walk: Walk, error: FlowError, tries: int) -> None:
        walk.store(self.output_key, None)
        if walk.visit is not None:
            walk.visit.error = error
        walk.emit("stepError", self, step_id=self.step_id, error=error, attempt=tries)
        if self.skips_errors:
            walk.follow(self.next)
        elif "error" in self.routes:
            walk.scope = {**walk.scope, "error": error.to_dict()}
            walk.follow(self.routes["error"])
        else:
            raise Failure(error)


class StepOp(CallOp):
    def __init__(self, node: StepNode) -> None:
        super().__init__(node)
        self.name = node.config.step
        self.step_id = node.config.output_key or self.name
        self.config = node.config.config
        self.input = compile_field(node.config.input, Kind.EXPRESSIONS, "input")
        self.request = lambda given: {"step": node.config.step, "input": given, "config": node.config.config}

    def resolve(self, walk: Walk) -> Any:
        return self.input(walk.scope)

    def shown_input(self, resolved: Any) -> Any:
        return resolved

    def prepare(self, walk: Walk, resolved: Any, attempt: int, parts: dict[str, Any]) -> Call:
        handler = walk.run.registry.steps[self.name]
        return handler, (copy_data(resolved), copy_data(self.config), StepContext(walk, self, attempt, parts))

    def accept(self, walk: Walk, value: Any, tries: int) -> Outcome:
        return Outcome(copy_data(value, MAX_DATA_DEPTH), None, None, tries)


class ActionOp(CallOp):
    def __init__(self, node: ActionNode) -> None:
        super().__init__(node)
        block = self.block = CATALOG[node.type]
        assert block.run is not None
        self.handler: Callable[..., Any] = block.run
        self.step_id = node.config.output_key or node.id
        self.kind = "pure" if block.pure else "step"
        self.waits = block.waits
        self.needs_thread = (block.heavy or not block.pure) and not iscoroutinefunction(block.run)
        self.built_in = is_built_in(block.run)
        self.written = node.config
        self.config = CompiledConfig(node.config)
        self.has_paths = has_paths(node.config)
        self.request = compile_request(node.config)

    def resolve(self, walk: Walk) -> Any:
        return self.config.resolve(
            {**walk.scope, FOLDER: walk.run.host.folder} if self.has_paths else walk.scope
        )

    def prepare(self, walk: Walk, resolved: Any, attempt: int, parts: dict[str, Any]) -> Call:
        config = with_fields(self.written, resolved if self.built_in else self.config.own_copy(resolved))
        return self.handler, (config, BlockContext(walk, self, attempt, parts))

    def accept(self, walk: Walk, value: Any, tries: int) -> Outcome:
        outlet = None
        if isinstance(value, Routed):
            if value.outlet not in self.block.outlets:
                raise BlockError(f"The block left by the outlet {value.outlet!r}, which it does not declare.")
            outlet, value = value.outlet, value.value
        if not self.built_in and type(value) not in SCALARS:
            if isinstance(value, BaseModel):
                value = value.model_dump(mode="json")
            value = copy_data(value, MAX_DATA_DEPTH)
        return Outcome(value if self.kind == "pure" else walk.run.host.mask(value), None, outlet, tries)

    def describe(self, raised: BaseException) -> str:
        if isinstance(raised, BlockError):
            return str(raised)
        if isinstance(raised, OSError) and raised.strerror and raised.filename:
            return f"{raised.strerror}: {raised.filename}"
        return f"{type(raised).__name__}: {raised}".removesuffix(": ")
