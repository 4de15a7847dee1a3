"""asyncio inside Qt's event loop.

qasync starts one coarse Qt timer for each callback: those wake early, overflow after 25 days and outlive
their cancellation. Here asyncio keeps its own ready queue and timer heap, and one precise timer drives both.
The other overrides restore what asyncio promises and qasync leaves out.
"""

import asyncio
import heapq
import math
import os
import sys
from collections.abc import Callable
from contextvars import Context
from typing import Any

from PySide6.QtCore import QCoreApplication, Qt, QTimer, Signal

# A QTimer's interval is a 32-bit count of milliseconds, so a longer sleep is taken in parts.
_LONGEST_INTERVAL_MS = 60 * 60 * 1000
_CANCELLED_TIMERS_KEPT = 100

_Asyncio: Any = asyncio.BaseEventLoop


def _import_qasync() -> Any:
    """It loads whichever binding QT_API names, and people set that for other programs."""
    theirs = os.environ.get("QT_API")
    os.environ["QT_API"] = "pyside6"
    try:
        import qasync
    finally:
        if theirs is None:
            del os.environ["QT_API"]
        else:
            os.environ["QT_API"] = theirs
    return qasync


class _Driver(QTimer):
    poked = Signal()  # from any thread


class PreciseLoop(_import_qasync().QEventLoop):  # type: ignore[misc]
    call_soon_threadsafe = _Asyncio.call_soon_threadsafe
    set_exception_handler = _Asyncio.set_exception_handler
    call_exception_handler = _Asyncio.call_exception_handler
    # asyncio's pool starts threads as they are needed; qasync's starts ten QThreads at once.
    run_in_executor = _Asyncio.run_in_executor
    set_default_executor = _Asyncio.set_default_executor

    def __init__(self, app: QCoreApplication, *, already_running: bool = False) -> None:
        self._driver = _Driver(app, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        self._driver.timeout.connect(self._turn)
        self._driver.poked.connect(lambda: self._wake_by(0), Qt.ConnectionType.QueuedConnection)
        self._due = math.inf
        self._stop_asked = False
        super().__init__(app, already_running=already_running)

    def run_forever(self) -> None:
        hooks = sys.get_asyncgen_hooks()
        sys.set_asyncgen_hooks(self._asyncgen_firstiter_hook, self._asyncgen_finalizer_hook)
        self._stop_asked = False
        try:
            # The desktop, too, can end Qt's loop, as Quit in the Dock does. Runs must still be put away.
            while not self._stop_asked:
                super().run_forever()
        finally:
            sys.set_asyncgen_hooks(*hooks)

    def stop(self) -> None:
        self._stop_asked = True
        super().stop()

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

    def close(self) -> None:
        if not self.is_closed():
            super().close()
            self._driver.stop()
            self._driver.deleteLater()

    def _add_callback(self, handle: asyncio.Handle, delay: float = 0) -> None:
        self._ready.append(handle)
        self._wake_by(0)

    def _write_to_self(self) -> None:
        self._driver.poked.emit()

    def _wake_by(self, when: float) -> None:
        if when < self._due:
            self._due = when
            self._driver.start(math.ceil(min(max(when - self.time(), 0) * 1000, _LONGEST_INTERVAL_MS)))

    def _turn(self) -> None:
        self._due = math.inf
        between_runs = not self.is_running() and asyncio._get_running_loop() is not self
        # A task that opens a modal dialog has Qt deliver events, and any task woken meanwhile would die.
        if between_runs or asyncio.current_task(self) is not None:
            self._wake_by(self.time() + 0.001)
            return
        self._queue_due_timers()
        # Callbacks queued by these wait for the next turn, so that Qt paints and takes input in between.
        for _ in range(len(self._ready)):
            if self._ready and not (handle := self._ready.popleft()).cancelled():
                try:
                    handle._run()
                except (SystemExit, KeyboardInterrupt) as error:
                    # From a plugin's sys.exit(), say. PySide would end the process on the spot.
                    self.call_exception_handler({"message": "A callback tried to exit", "exception": error})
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
