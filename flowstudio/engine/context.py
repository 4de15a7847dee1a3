"""What a handler or a block is told about the execution that it serves."""

import threading
from collections.abc import Callable
from inspect import isawaitable
from typing import TYPE_CHECKING, Any, NoReturn

from flowstudio.engine.errors import Suspend
from flowstudio.engine.frames import path_of, place_of
from flowstudio.engine.host import Host
from flowstudio.engine.journal import Outcome
from flowstudio.graph.issues import FlowPath

if TYPE_CHECKING:
    from flowstudio.engine.ops.base import Op
    from flowstudio.engine.walk import Walk

_MAKING_A_SIGNAL = threading.Lock()


class StepContext:
    """One try of one step. Its properties are worked out only if the handler reads them."""

    __slots__ = ("_frame", "_laps", "_op", "_parts", "_signal", "_walk", "attempt")

    def __init__(self, walk: "Walk", op: "Op", attempt: int, parts: dict[str, Any]) -> None:
        self._walk = walk
        self._op = op
        self._frame = walk.frame
        self._laps = walk.laps
        self._signal: threading.Event | None = None
        self._parts = parts  # what earlier tries have settled
        self.attempt = attempt  # 1 for the first try

    @property
    def run_id(self) -> str:
        return self._walk.run.id

    @property
    def node_id(self) -> str:
        return self._op.id

    @property
    def step_id(self) -> str:
        return self._op.step_id or self._op.id

    @property
    def path(self) -> FlowPath:
        return path_of(self._op, self._frame)

    @property
    def place(self) -> str:
        return place_of(self._op, self._frame, self._laps)

    @property
    def execution_key(self) -> str:
        """The same across retries and restores, and different for every other execution."""
        return f"{self.run_id}:{self.place}"

    @property
    def signal(self) -> threading.Event:
        """Set on cancel or timeout. Async code is simply cancelled; work on a thread must watch this."""
        if self._signal is None:
            with _MAKING_A_SIGNAL:
                self._signal = self._signal or threading.Event()
        return self._signal

    def suspend(self, reason: str | None = None, wake_at: float | None = None) -> NoReturn:
        """Ends the run in this process. Restoring its snapshot runs this step again."""
        raise Suspend(reason, wake_at=wake_at)


class BlockContext(StepContext):
    __slots__ = ()

    @property
    def host(self) -> Host:
        return self._walk.run.host

    async def once(self, name: str, work: Callable[[], Any]) -> Any:
        """The JSON result of `work()`, plain or async. A retry or a replay gets it without the work."""

        async def settle() -> Outcome:
            value = work()
            return Outcome(self.host.mask(await value if isawaitable(value) else value))

        if name not in self._parts:
            entry = self._walk.entry("part", self._op, f"@{name}")
            self._parts[name] = (await self._walk.once(entry, settle)).value
        return self._parts[name]
