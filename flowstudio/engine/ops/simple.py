"""Control nodes without a body."""

from flowstudio.engine.conditions import Condition
from flowstudio.engine.data import SCALARS, Scope, context_of, misplaced_in_list, with_path
from flowstudio.engine.ops.base import Op
from flowstudio.engine.resolve import FieldError, Resolver, compile_source
from flowstudio.engine.unwinds import Finish, Jump
from flowstudio.engine.walk import Walk
from flowstudio.graph.fields import Kind
from flowstudio.graph.models import AssignNode, FinishNode, IfNode, JumpNode, TriggerNode


def optional_expression(source: str, field: str) -> Resolver | None:
    return compile_source(source, Kind.EXPRESSION, field) if source.strip() else None


class TriggerOp(Op):
    def __init__(self, node: TriggerNode) -> None:
        super().__init__(node)
        self.config = node.config
        self._output = optional_expression(node.config.output, "output") or context_of

    async def run(self, walk: Walk) -> None:
        if walk.visit is not None:
            walk.visit.output = walk.scope["input"]
        walk.follow(self.next)

    def output(self, scope: Scope, finish: Finish | None) -> object:
        return finish.output[0] if finish and finish.output else self._output(scope)


class AssignOp(Op):
    def __init__(self, node: AssignNode) -> None:
        super().__init__(node)
        self.mappings = [
            (tuple(mapping.to.strip().split(".")), resolve, f"mappings.{index}.to")
            for index, mapping in enumerate(node.config.mappings)
            if mapping.to.strip()
            and (resolve := optional_expression(mapping.from_, f"mappings.{index}.from"))
        ]

    async def run(self, walk: Walk) -> None:
        scope = walk.scope
        for path, resolve, field in self.mappings:
            value = resolve(scope)
            if len(path) > 1 and (at := misplaced_in_list(scope["vars"], path)) is not None:
                message = f"vars.{'.'.join(path[:at])} is a list, which has no place “{path[at]}”."
                raise FieldError(message, field, "")
            if type(value) not in SCALARS:
                walk.check_growth(("vars", *path), value, field)
            scope = {**scope, "vars": with_path(scope["vars"], path, value)}
        walk.scope = scope
        if walk.visit is not None:
            walk.visit.output = {path[0]: scope["vars"][path[0]] for path, _, _ in self.mappings}
        walk.follow(self.next)


class IfOp(Op):
    def __init__(self, node: IfNode) -> None:
        super().__init__(node)
        self.cases = [
            (index, case.label, Condition(case.when, f"cases.{index}.when"))
            for index, case in enumerate(node.config.cases)
            if case.when.strip()
        ]

    async def run(self, walk: Walk) -> None:
        for index, label, condition in self.cases:
            if await walk.holds(self, condition, index):
                walk.emit("branch", self, index=index, branch=label)
                walk.follow(self.routes[label] if label else self.next)
                return
        walk.emit("branch", self)
        walk.follow(self.next)


class FinishOp(Op):
    def __init__(self, node: FinishNode) -> None:
        super().__init__(node)
        self.tag = node.config.tag
        self.output = optional_expression(node.config.output, "output")

    async def run(self, walk: Walk) -> None:
        output = [self.output(walk.scope)] if self.output else []
        if walk.visit is not None and output:
            walk.visit.output = output[0]
        raise Finish(self.tag, output)


class JumpOp(Op):
    def __init__(self, node: JumpNode) -> None:
        super().__init__(node)
        self.kind = node.type
        self.loop = node.config.loop

    async def run(self, walk: Walk) -> None:
        raise Jump(self.kind, self.loop)
