"""The loop node."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from flowstudio.engine.conditions import Condition
from flowstudio.engine.data import abridged
from flowstudio.engine.frames import Frame
from flowstudio.engine.ops.base import BodyOp
from flowstudio.engine.ops.simple import optional_expression
from flowstudio.engine.resolve import compile_field
from flowstudio.engine.unwinds import Failure, Jump, Unwind
from flowstudio.engine.walk import Walk
from flowstudio.expressions import to_text
from flowstudio.graph.fields import Kind, missing_essentials
from flowstudio.graph.models import LoopNode

_OWN_FIELDS = ("index", "count", "item")


@dataclass(slots=True)
class LoopState:
    items: Sequence[Any] | None
    count: int | None
    aliases: dict[str, Any]  # of the enclosing loops
    # Only ever appended to, so earlier states can share it, each knowing how much of it is theirs.
    collected: list[Any]
    length: int = 0

    def own_collected(self) -> list[Any]:
        return self.collected if len(self.collected) == self.length else self.collected[: self.length]


class LoopOp(BodyOp):
    kind = "loop"
    repeats = True

    def __init__(self, node: LoopNode) -> None:
        super().__init__(node)
        config = self.config = node.config
        self.configured = not missing_essentials(config)
        self.field = "items" if config.mode == "forEach" else "times"
        self.extent = compile_field(getattr(config, self.field), Kind.EXPRESSION, self.field)
        self.condition = Condition(config.condition, "condition") if config.mode == "while" else None
        self.collect = optional_expression(config.collect, "collect")
        self.output_key = config.output_key if self.collect else ""
        self.alias = config.as_
        self.max = config.max

    async def run(self, walk: Walk) -> None:
        if not self.configured:
            walk.skip(self, self.output_key, "not configured")
            return
        walk.store(self.output_key, None)
        items, count = (None, None) if self.condition else self._measure(walk)
        outer = walk.scope.get("loop", {})
        aliases = {name: value for name, value in outer.items() if name not in _OWN_FIELDS}
        await self._iterate(walk, LoopState(items, count, aliases, []), 0)

    def _measure(self, walk: Walk) -> tuple[Sequence[Any] | None, int]:
        extent = self.extent(walk.scope)
        if extent is None:
            return None, 0
        if self.field == "items" and isinstance(extent, list | tuple):
            return extent, len(extent)
        if self.field == "times" and type(extent) in (int, float) and extent >= 0 and extent == int(extent):
            return None, int(extent)
        wanted = "a list" if self.field == "items" else "a whole number of times"
        message = f"The loop needs {wanted}, but got {to_text(abridged(extent, 1))!r}."
        source = str(getattr(self.config, self.field))
        raise Failure(walk.error(self, "loop", message, field=self.field, expression=source))

    async def resume(self, walk: Walk, frame: Frame, unwinding: Unwind | None) -> None:
        state: LoopState = frame.state
        inner = walk.scope
        walk.leave(frame)
        if unwinding is not None:
            if not isinstance(unwinding, Jump) or unwinding.loop not in ("", self.config.name):
                raise unwinding
            if unwinding.kind == "break":
                self._end(walk, state)
                return
        elif self.collect:
            collected = state.own_collected()
            collected.append(self.collect(inner))
            state = LoopState(state.items, state.count, state.aliases, collected, state.length + 1)
        await self._iterate(walk, state, frame.number + 1)

    async def _iterate(self, walk: Walk, state: LoopState, index: int) -> None:
        loop = {**state.aliases, "index": index}
        if self.condition is None:
            if state.count is None or index >= state.count:
                self._end(walk, state)
                return
            loop["count"] = state.count
            if state.items is not None:
                loop["item"] = state.items[index]
                if self.alias:
                    loop[self.alias] = state.items[index]
        elif not await walk.holds(self, self.condition, index):
            self._end(walk, state)
            return
        elif self.max is not None and index >= self.max:
            message = f"The loop's condition still held after its limit of {self.max:,} iterations."
            raise Failure(walk.error(self, "loop", message, field="max"))
        if walk.run.listeners:
            walk.emit("loopIteration", self, index=index)
        outer = walk.scope
        walk.enter(self, outer, state, index)
        walk.scope = {**outer, "loop": loop}
        walk.follow(self.routes["body"])

    def _end(self, walk: Walk, state: LoopState) -> None:
        if self.collect:
            walk.store(self.output_key, state.collected[: state.length])
        walk.follow(self.next)

    def dump_state(self, state: LoopState) -> dict[str, Any]:
        return {
            "items": state.items,
            "count": state.count,
            "aliases": state.aliases,
            "collected": state.own_collected(),
        }

    def load_state(self, data: dict[str, Any]) -> LoopState:
        return LoopState(
            data["items"], data["count"], data["aliases"], data["collected"], len(data["collected"])
        )
