"""The caller's hold on a run."""

import asyncio
import threading
from collections.abc import Callable
from typing import Any

from flowstudio.engine.results import FlowResult, Snapshot, Status
from flowstudio.engine.run import Run


class FlowHandle:
    """`pause`, `resume` and `cancel` may be called from any thread, and do nothing once the run has ended."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._thread = threading.get_ident()

    @property
    def run_id(self) -> str:
        return self._run.id

    @property
    def status(self) -> Status:
        return self._run.status

    @property
    def result(self) -> asyncio.Future[FlowResult]:
        """For the program that stores the run. Cancelling this, unlike `get_result`, loses the result."""
        return self._run.result

    def start_after(self, ready: asyncio.Future[None]) -> None:
        """Call it at once. If `ready` fails, the run is abandoned with that error."""
        self._run.ready = ready

    async def get_result(self) -> FlowResult:
        """A failure is a result too. Giving up on this wait does not cancel the run."""
        return await asyncio.shield(self._run.result)

    def get_snapshot(self) -> Snapshot:
        """As of the last checkpoint."""
        return self._run.capture()()

    def pause(self) -> None:
        """The node in flight finishes, and the next one waits."""
        self._on_the_loop(self._run.pause)

    def resume(self) -> None:
        self._on_the_loop(self._run.resume)

    def cancel(self, reason: Any = None) -> None:
        """Immediate and final: no `finally` body runs."""
        self._on_the_loop(lambda: self._run.cancel(reason))

    def abandon(self) -> None:
        """Stops the run as a crash would, with no result and no `flowEnd`, for a later restore."""
        self._on_the_loop(self._run.stop)

    def _on_the_loop(self, action: Callable[[], None]) -> None:
        if threading.get_ident() == self._thread:
            action()
        else:
            self._run.loop.call_soon_threadsafe(action)
