"""The try node."""

from typing import Any, NamedTuple

from flowstudio.engine.frames import Frame
from flowstudio.engine.ops.base import BodyOp
from flowstudio.engine.unwinds import Failure, Unwind, unwind_from_dict
from flowstudio.engine.walk import Walk

SECTIONS = ("try", "catch", "finally")


class TryState(NamedTuple):
    section: str
    held: Unwind | None = None  # what goes on unwinding once `finally` has ended


class TryOp(BodyOp):
    kind = "try"

    async def run(self, walk: Walk) -> None:
        self._begin(walk, TryState("try"))

    async def resume(self, walk: Walk, frame: Frame, unwinding: Unwind | None) -> None:
        state: TryState = frame.state
        scope = walk.leave(frame)
        if state.section == "try" and isinstance(unwinding, Failure) and "catch" in self.routes:
            self._begin(walk, TryState("catch"))
            walk.scope = {**scope, "error": unwinding.error.to_dict()}
        elif state.section != "finally" and "finally" in self.routes:
            self._begin(walk, TryState("finally", unwinding))
        elif outcome := unwinding or state.held:
            raise outcome
        else:
            walk.follow(self.next)

    def _begin(self, walk: Walk, state: TryState) -> None:
        walk.enter(self, walk.scope, state, SECTIONS.index(state.section))
        walk.follow(self.routes[state.section])

    def dump_state(self, state: TryState) -> dict[str, Any]:
        return {"section": state.section, "held": state.held and state.held.to_dict()}

    def load_state(self, data: dict[str, Any]) -> TryState:
        return TryState(data["section"], unwind_from_dict(data["held"]))
