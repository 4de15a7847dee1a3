"""One slice of time that all runs on an event loop share, so that a hundred stall it no more than one."""

import asyncio
import heapq
import itertools
from time import perf_counter
from weakref import WeakKeyDictionary

SLICE_SECONDS = 0.003
# Waking every waiting run on each turn would itself use up the slice.
WAKE_AT_ONCE = 32


class TimeSlice:
    def __init__(self) -> None:
        self.ends = 0.0
        self._unused = True
        self._tickets = itertools.count()
        self._waiting: list[tuple[int, asyncio.Future[None]]] = []

    async def wait(self) -> None:
        """Returns when there is time left. Runs keep their place in line until they have had some."""
        loop = asyncio.get_running_loop()
        ticket = next(self._tickets)
        while not self._unused:
            turn = loop.create_future()
            heapq.heappush(self._waiting, (ticket, turn))
            await turn
            if perf_counter() < self.ends:
                return
        self._unused = False
        self.ends = perf_counter() + SLICE_SECONDS
        loop.call_soon(self._renew)

    def _renew(self) -> None:
        self._unused = True
        if self._waiting:
            self.ends = 0.0
        for _ in range(min(WAKE_AT_ONCE, len(self._waiting))):
            turn = heapq.heappop(self._waiting)[1]
            if not turn.done():
                turn.set_result(None)
        if self._waiting:
            asyncio.get_running_loop().call_soon(self._renew_if_unused)

    def _renew_if_unused(self) -> None:
        # Everyone just woken was cancelled, so nobody else is going to wake the rest.
        if self._unused:
            self._renew()


_SLICES: WeakKeyDictionary[asyncio.AbstractEventLoop, TimeSlice] = WeakKeyDictionary()


def time_slice(loop: asyncio.AbstractEventLoop) -> TimeSlice:
    return _SLICES.get(loop) or _SLICES.setdefault(loop, TimeSlice())
