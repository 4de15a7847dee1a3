"""The subflow node: another flow as a function."""

from typing import TYPE_CHECKING

from flowstudio.engine.errors import RECURSION_LIMIT, FlowError
from flowstudio.engine.frames import Frame, calls_of
from flowstudio.engine.ops.base import BodyOp
from flowstudio.engine.resolve import FieldError, compile_field
from flowstudio.engine.unwinds import Failure, Finish, Unwind
from flowstudio.engine.walk import Walk
from flowstudio.graph.fields import Kind
from flowstudio.graph.limits import MAX_SUBFLOW_DEPTH
from flowstudio.graph.models import SubflowNode

if TYPE_CHECKING:
    from flowstudio.engine.flows import Flows
    from flowstudio.engine.program import Program

# A flow that catches this error and calls itself again doubles its work at each level, and so never ends.
MAX_TIMES_TOO_DEEP = 1_000


class SubflowOp(BodyOp):
    kind = "subflow"
    calls = True

    def __init__(self, node: SubflowNode, inline: "Program | None") -> None:
        super().__init__(node)
        config = node.config
        self.inline = inline
        self.name = "" if inline else config.flow
        self.output_key = config.output_key
        self.step_id = config.output_key or None
        self.input = (
            None if config.input in (None, "") else compile_field(config.input, Kind.EXPRESSIONS, "input")
        )

    def callee(self, flows: "Flows") -> "Program":
        return self.inline or flows[self.name].program

    async def run(self, walk: Walk) -> None:
        if not self.inline and not self.name:
            walk.skip(self, self.output_key, "not configured")
            return
        scope = walk.scope
        walk.store(self.output_key, None)
        calls = calls_of(walk.frame)
        if len(calls) >= MAX_SUBFLOW_DEPTH or (walk.run.too_deep >= MAX_TIMES_TOO_DEEP and self.id in calls):
            walk.run.too_deep += 1
            message = f"Subflows are nested more than {MAX_SUBFLOW_DEPTH} deep, {RECURSION_LIMIT}"
            raise Failure(walk.error(self, "subflow", message))
        if not self.inline and self.name not in walk.run.flows:
            raise Failure(walk.error(self, "subflow", f"There is no flow named {self.name!r}.", field="flow"))
        given = self.input(scope) if self.input else scope["input"]
        if walk.visit is not None:
            walk.visit.request = given
        callee = self.callee(walk.run.flows)
        walk.enter(self, walk.scope, None)
        walk.scope = callee.first_scope(given, {}, scope["run"])
        walk.op = callee.trigger

    async def resume(self, walk: Walk, frame: Frame, unwinding: Unwind | None) -> None:
        inner, walk.scope = walk.scope, frame.outer
        trigger = self.callee(walk.run.flows).trigger
        if isinstance(unwinding, Failure):
            raise self._failure(walk, unwinding.error)
        finish = unwinding if isinstance(unwinding, Finish) else None
        if finish and finish.tag not in ("", trigger.config.tag):
            raise finish
        try:
            output = trigger.output(inner, finish)
        except FieldError as error:
            raise self._failure(walk, walk.field_error(trigger, error)) from None
        walk.store(self.output_key, output)
        walk.follow(self.next)

    def _failure(self, walk: Walk, cause: FlowError) -> Failure:
        which = f"The subflow {self.name!r}" if self.name else "The subflow"
        is_told = cause.kind == "subflow" or cause.is_runaway
        message = cause.message if is_told else f"{which} failed: {cause.message}"
        return Failure(walk.error(self, "subflow", message, cause=cause))
