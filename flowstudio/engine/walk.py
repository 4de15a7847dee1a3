"""Walks one path through a program. Each parallel branch is a walk of its own."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from time import perf_counter
from typing import TYPE_CHECKING, Any

from flowstudio.engine.conditions import Condition
from flowstudio.engine.data import SCALARS, Scope, UnfitData
from flowstudio.engine.errors import ErrorKind, FlowError, Suspend
from flowstudio.engine.events import EventType
from flowstudio.engine.frames import Frame, Position, calls_of, iterations_of, path_of, place_of
from flowstudio.engine.journal import Entry, EntryKind, Outcome
from flowstudio.engine.resolve import FieldError
from flowstudio.engine.unwinds import Failure, Unwind
from flowstudio.engine.visits import Observer, Visit
from flowstudio.graph.limits import MAX_BACKWARD_EDGES

if TYPE_CHECKING:
    from flowstudio.engine.context import StepContext
    from flowstudio.engine.ops.base import BodyOp, Op, Route
    from flowstudio.engine.run import Run


class Abandoned(BaseException):
    """The journal failed. Not an `Exception`, so that neither a handler nor a `catch` can carry on."""


class Walk:
    def __init__(self, run: "Run", position: Position, *, is_branch: bool = False) -> None:
        self.run = run
        self.op, self.frame, self.laps, self.scope = position
        self.committed = position
        self.is_branch = is_branch
        self.floor = self.frame if is_branch else None  # the frame whose end is this walk's end
        self.unwinding: Unwind | None = None
        self.visit: Visit | None = None
        self.step: StepContext | None = None  # the latest handler's, to be told of a cancel
        self.branches: list[Walk] = []
        self.aborted = False

    async def go(self) -> Unwind | None:
        """Walks to the end, and returns what was still unwinding there."""
        run = self.run
        shared_time = run.time_slice
        observer = run.setup.observer
        while True:
            if self.aborted or run.paused or perf_counter() > shared_time.ends:
                await self._give_way()
            op = self.op
            frame = self.frame
            try:
                if op is not None:
                    if observer is None:
                        await op.run(self)
                    else:
                        await self._observed(observer, op, None)
                elif frame is None or frame is self.floor:
                    return self.unwinding
                else:
                    op = frame.owner
                    self.frame, self.laps = frame.parent, frame.laps
                    if observer is None:
                        await self._return_to(frame)
                    else:
                        await self._observed(observer, op, frame)
            except Unwind as unwind:
                self.op, self.unwinding = None, unwind
            except FieldError as error:
                assert op is not None
                self.op, self.unwinding = None, Failure(self.field_error(op, error))
            else:
                self.committed = (self.op, self.frame, self.laps, self.scope)
                if run.listeners:
                    self.announce_checkpoint(op)

    async def _give_way(self) -> None:
        if not self.aborted and perf_counter() > self.run.time_slice.ends:
            await self.run.time_slice.wait()
        if not self.aborted and self.run.paused:
            await self.run.while_paused()
        if self.aborted:
            raise asyncio.CancelledError

    def _return_to(self, frame: Frame) -> Awaitable[None]:
        unwinding, self.unwinding = self.unwinding, None
        return frame.owner.resume(self, frame, unwinding)

    async def _observed(self, observer: Observer, op: "Op", ended: Frame | None) -> None:
        frame = self.frame
        visit = self.visit = Visit(
            op.id,
            calls_of(frame),
            place_of(op, frame, self.laps) + ("" if ended is None else f"^{ended.number}"),
            iterations_of(frame),
            ended is not None,
            self.scope,
            time.time() * 1000,
            None if self.is_branch or self.unwinding else self.committed,
        )
        passing = self.unwinding
        try:
            if (hold := observer.enter(visit)) is not None:
                await hold
                visit.started_at = time.time() * 1000
            await (op.run(self) if ended is None else self._return_to(ended))
        except FieldError as error:
            visit.error = self.field_error(op, error)
            raise
        except Failure as failure:
            if failure is passing:
                visit.interrupted = True
            else:
                visit.error = failure.error
            raise
        except (Suspend, Abandoned, asyncio.CancelledError):
            visit.interrupted = True
            raise
        finally:
            visit.after = self.scope
            if not visit.recalled:
                visit.duration = time.time() * 1000 - visit.started_at
            observer.leave(visit)

    def abort(self) -> None:
        self.aborted = True
        if self.step is not None:
            self.step.signal.set()
        for branch in self.branches:
            branch.abort()

    def follow(self, route: "Route") -> None:
        self.op = route.target
        if self.visit is not None:
            self.visit.outlet, self.visit.went_on = route.branch, True
        if route.backward:
            self.laps += 1
            self.run.backward_edges += 1
            if self.run.backward_edges >= MAX_BACKWARD_EDGES:
                message = f"The flow went round a cycle {MAX_BACKWARD_EDGES:,} times without leaving it."
                raise Failure(self.error(route.source, "loop", message))

    def enter(self, owner: "BodyOp", outer: Scope, state: Any, number: int = 0) -> None:
        self.frame = Frame(owner, self.frame, self.laps, outer, state, number)
        self.laps = 0

    def leave(self, frame: Frame) -> Scope:
        """Keeps what a body wrote, and drops the `loop` and `error` that only it could see."""
        inner = self.scope
        scope = self.scope = {**frame.outer, "steps": inner["steps"], "vars": inner["vars"]}
        return scope

    def store(self, output_key: str, value: Any) -> None:
        if output_key:
            if type(value) not in SCALARS:
                self.check_growth(("steps", output_key), value, "output_key")
            scope = self.scope
            self.scope = {**scope, "steps": {**scope["steps"], output_key: value}}
        if self.visit is not None:
            self.visit.output = value

    def check_growth(self, name: tuple[str, ...], value: Any, field: str) -> None:
        """Only what runs repeatedly can nest a value without end."""
        if self.frame is not None or self.laps:
            try:
                self.run.gauges[name].check(value)
            except UnfitData as unfit:
                raise FieldError(f"The new value of {'.'.join(name)} {unfit}.", field, "") from None

    def skip(self, op: "Op", output_key: str, reason: str) -> None:
        self.store(output_key, None)
        if self.visit is not None:
            self.visit.skipped = reason
        self.emit("stepEnd", op, step_id=output_key or op.id, skipped=reason)
        self.follow(op.next)

    async def holds(self, op: "Op", condition: Condition, number: int) -> bool:
        """`number` tells apart the conditions that one execution of a node asks."""
        predicates = self.run.registry.conditions
        if condition.predicate is None:
            return condition.holds(self.scope, predicates)

        async def ask() -> Outcome:
            try:
                return Outcome(condition.holds(self.scope, predicates))
            except FieldError as error:
                return Outcome(error=self.field_error(op, error).to_dict())

        if self.run.journal is None:
            return condition.holds(self.scope, predicates)
        outcome = await self.once(self.entry("predicate", op, f"?{number}", condition.source), ask)
        if outcome.error:
            raise Failure(FlowError.from_dict(outcome.error))
        return bool(outcome.value)

    def entry(self, kind: EntryKind, op: "Op", suffix: str = "", request: Any = None) -> Entry:
        frame = self.frame
        return Entry(
            kind, place_of(op, frame, self.laps) + suffix, op.id, calls_of(frame) if frame else (), request
        )

    async def once(self, entry: Entry, work: Callable[..., Awaitable[Outcome]], *arguments: Any) -> Outcome:
        """The journal's outcome if it has one; otherwise the work's, stored before the walk goes on."""
        journal = self.run.journal
        if journal is None:
            return await work(*arguments)
        try:
            recalled = journal.recall(entry)
            outcome = recalled if recalled is None or isinstance(recalled, Outcome) else await recalled
        except Exception as error:
            raise Abandoned from error
        if outcome is not None:
            if self.visit is not None and entry.kind in ("step", "pure", "join"):
                self.visit.recalled = True
                self.visit.started_at, self.visit.duration = outcome.started_at, outcome.duration
            return outcome
        started_at = time.time() * 1000
        outcome = await work(*arguments)
        if entry.kind == "pure":
            return outcome
        outcome.started_at, outcome.duration = started_at, time.time() * 1000 - started_at
        try:
            return await journal.record(entry, outcome)
        except Exception as error:
            raise Abandoned from error

    def error(self, op: "Op", kind: ErrorKind, message: str, **details: Any) -> FlowError:
        return FlowError(
            kind=kind,
            message=message,
            path=path_of(op, self.frame),
            node_id=op.id,
            step_id=op.step_id,
            iterations=iterations_of(self.frame, brief=True),
            **details,
        )

    def field_error(self, op: "Op", error: FieldError) -> FlowError:
        return self.error(
            op,
            "expression",
            str(error),
            cause=error.__cause__,
            field=error.field,
            expression=error.source,
            values=error.values,
        )

    def emit(self, event_type: EventType, op: "Op", **details: Any) -> None:
        if self.run.listeners:
            self.run.emit(event_type, path=path_of(op, self.frame), node_id=op.id, **details)

    def announce_checkpoint(self, op: "Op") -> None:
        # A snapshot holds only whole branches, so progress inside one is no checkpoint.
        if not self.is_branch:
            frame = self.frame
            entered = frame is not None and frame.owner is op
            path = path_of(op, frame.parent if frame and entered else frame)
            self.run.emit("checkpoint", path=path, node_id=op.id, build_snapshot=self.run.capture())
