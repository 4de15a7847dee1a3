"""Holds a live run before a node, until the author steps or continues."""

import asyncio
import time
from collections.abc import Callable, Mapping

from flowstudio.engine.visits import Visit
from flowstudio.expressions import ExpressionError, compile_condition
from flowstudio.service.debug.replay import full_id


class Stepper:
    def __init__(self, breakpoints: Mapping[str, str]) -> None:
        # By full id, each with a condition or "". The caller may keep changing it during the run.
        self.breakpoints = breakpoints
        self.on_change: Callable[[], object] = lambda: None
        self.problem = ""  # why a breakpoint's condition could not be evaluated
        self.paused_for = 0.0  # milliseconds, in all
        self._since = 0.0
        self._stopping = False
        self._held: list[tuple[Visit, asyncio.Future[None]]] = []
        self._previous = ""

    @property
    def held(self) -> Visit | None:
        """The visit that is about to happen. Parallel branches wait behind it."""
        return next((visit for visit, go in self._held if not go.done()), None)

    def holds(self, place: str) -> bool:
        return any(visit.place == place and not go.done() for visit, go in self._held)

    def pause(self) -> None:
        self._stopping = True

    def step(self) -> None:
        self._release(1)

    def resume(self) -> None:
        self._stopping = False
        self._release(len(self._held))

    def _release(self, count: int) -> None:
        waiting = [held for held in self._held if not held[1].done()]
        self._held = waiting[count:]
        if waiting:
            self.paused_for += (time.monotonic() - self._since) * 1000
            self._since = time.monotonic()
        self.problem = ""
        for _, go in waiting[:count]:
            go.set_result(None)
        self.on_change()

    def hold(self, visit: Visit) -> asyncio.Future[None] | None:
        if not self._stopping and not (self.breakpoints and self._breaks_at(visit)):
            return None
        self._stopping = True
        if not self._held:
            self._since = time.monotonic()
        go = asyncio.get_running_loop().create_future()
        self._held.append((visit, go))
        self.on_change()
        return go

    def _breaks_at(self, visit: Visit) -> bool:
        node_id = full_id(visit)
        previous, self._previous = self._previous, node_id
        for marked, condition in self.breakpoints.items():
            enters_group = node_id.startswith(f"{marked}::") and not f"{previous}::".startswith(f"{marked}::")
            if not visit.returning and (marked == node_id or enters_group):
                try:
                    if not condition.strip() or compile_condition(condition)(visit.before):
                        return True
                except ExpressionError as error:
                    self.problem = f"The breakpoint's condition failed: {error}"
                    return True
        return False
