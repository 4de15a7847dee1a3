"""Named first-in, first-out queues."""

import asyncio
from collections.abc import Awaitable, Callable
from inspect import isawaitable
from typing import Any, Protocol
from weakref import WeakValueDictionary


class QueueAdapter(Protocol):
    def run(self, queue_id: str, work: Callable[[], Awaitable[Any]], /) -> Awaitable[Any]:
        """Awaits `work()` once everything given to this queue earlier has ended."""


class ExecutionBlocker:
    """The default adapter, within one process. Pass one to a runner to share its queues with other code."""

    def __init__(self) -> None:
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def run(self, queue_id: str, work: Callable[[], Any], /) -> Any:
        async with self._locks.setdefault(queue_id, asyncio.Lock()):
            value = work()
            return await value if isawaitable(value) else value
