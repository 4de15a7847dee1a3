"""asyncio inside Qt's event loop.

qasync starts one coarse Qt timer for each callback: those wake early, overflow after 25 days and outlive
their cancellation. Here asyncio keeps its own ready queue and timer heap, and one precise timer drives both.
"""

import asyncio
import heapq
import math
from collections.abc import Callable
from concurrent.futures import Executor
from contextvars import Context
from typing import Any

from PySide6.QtCore import QCoreApplication, Qt, QTimer

# isort: split
import qasync  # it binds to whichever Qt was imported first

# A QTimer's interval is a 32-bit count of milliseconds, so a longer sleep is taken in parts.
_LONGEST_INTERVAL_MS = 60 * 60 * 1000
_CANCELLED_TIMERS_KEPT = 100

_Asyncio: Any = asyncio.BaseEventLoop


class PreciseLoop(qasync.QEventLoop):  # type: ignore[misc]
    def __init__(self, app: QCoreApplication, *, already_running: bool = False) -> None:
        self._driver = QTimer(app, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        self._driver.timeout.connect(self._turn)
        self._due = math.inf
        super().__init__(app, already_running=already_running)

    def call_soon(self, callback: Callable[..., object], *args: Any, context: Context | None = None) -> Any:
        handle = _Asyncio.call_soon(self, callback, *args, context=context)
        self._wake_by(0)
        return handle

    def call_later(
        self, delay: float, callback: Callable[..., object], *args: Any, context: Context | None = None
    ) -> Any:
        return self.call_at(self.time() + delay, callback, *args, context=context)

    def call_at(
        self, when: float, callback: Callable[..., object], *args: Any, context: Context | None = None
    ) -> Any:
        handle = _Asyncio.call_at(self, when, callback, *args, context=context)
        self._wake_by(when)
        return handle

    def run_in_executor(self, executor: Executor | None, callback: Callable[..., object], *args: Any) -> Any:
        # asyncio's pool starts threads as they are needed; qasync's starts ten QThreads at once.
        return _Asyncio.run_in_executor(self, executor, callback, *args)

    def set_default_executor(self, executor: Executor) -> None:
        _Asyncio.set_default_executor(self, executor)

    def close(self) -> None:
        if not self.is_closed():
            super().close()
            self._driver.stop()
            self._driver.deleteLater()

    def _add_callback(self, handle: asyncio.Handle, delay: float = 0) -> None:
        self._ready.append(handle)
        self._wake_by(0)

    def _wake_by(self, when: float) -> None:
        if when < self._due:
            self._due = when
            self._driver.start(math.ceil(min(max(when - self.time(), 0) * 1000, _LONGEST_INTERVAL_MS)))

    def _turn(self) -> None:
        self._due = math.inf
        if not self.is_running() and asyncio._get_running_loop() is not self:
            self._wake_by(self.time() + 0.001)  # Qt is delivering events between two runs of the loop
            return
        self._queue_due_timers()
        # Callbacks queued by these wait for the next turn, so that Qt paints and takes input in between.
        for _ in range(len(self._ready)):
            if self._ready and not (handle := self._ready.popleft()).cancelled():
                handle._run()
        if self._ready:
            self._wake_by(0)
        elif self._scheduled:
            self._wake_by(self._scheduled[0].when())

    def _queue_due_timers(self) -> None:
        timers = self._scheduled
        if self._timer_cancelled_count > max(_CANCELLED_TIMERS_KEPT, len(timers) // 2):
            timers[:] = [timer for timer in timers if not timer.cancelled()]
            heapq.heapify(timers)
            self._timer_cancelled_count: int = 0
        now = self.time()
        while timers and (timers[0].cancelled() or timers[0].when() <= now):
            timer = heapq.heappop(timers)
            timer._scheduled = False
            if timer.cancelled():
                self._timer_cancelled_count -= 1
            else:
                self._ready.append(timer)
