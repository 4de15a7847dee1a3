"""Background work that sleeps until it is poked or a time on the wall clock comes."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable

from flowstudio.engine.host import CLOCK_CHECK_SECONDS, now_ms
from flowstudio.store.errors import StoreError

log = logging.getLogger(__name__)

RETRY_MS = 2_000


class Routine:
    """`step` returns when it next has something to do, if it knows. It is also called at each clock check."""

    def __init__(self, name: str, step: Callable[[], Awaitable[float | None]]) -> None:
        self._name = name
        self._step = step
        self._poked = asyncio.Event()
        self._stopping = False
        self._task: asyncio.Task[None] | None = None
        self.poke = self._poked.set

    def start(self) -> None:
        if self._task is None:
            self._task = asyncio.create_task(self._repeat(), name=self._name)

    async def stop(self) -> None:
        """Lets a step that is under way finish."""
        self._stopping = True
        self.poke()
        if self._task:
            await self._task

    async def _repeat(self) -> None:
        while not self._stopping:
            self._poked.clear()
            try:
                due = await self._step()
            except StoreError as error:
                log.error("%s: %s", self._name, error)
                due = now_ms() + RETRY_MS
            except Exception:
                log.exception("%s failed", self._name)
                due = None
            seconds = CLOCK_CHECK_SECONDS if due is None else (due - now_ms()) / 1000
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(min(max(seconds, 0.001), CLOCK_CHECK_SECONDS)):
                    await self._poked.wait()
