"""A flow's queue, held across all the processes on a data folder."""

import asyncio
import functools
import hashlib
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from flowstudio.engine.queues import ExecutionBlocker
from flowstudio.store.presence import try_lock

_RETRY_SECONDS = 0.1


class FolderQueues:
    """First in, first out within a process, and one at a time between processes."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._local = ExecutionBlocker()

    async def run(self, queue_id: str, work: Callable[[], Awaitable[Any]], /) -> Any:
        return await self._local.run(queue_id, functools.partial(self._alone, queue_id, work))

    async def _alone(self, queue_id: str, work: Callable[[], Awaitable[Any]]) -> Any:
        path = self._folder / f"{hashlib.sha256(queue_id.encode()).hexdigest()[:16]}.lock"
        while (lock := await asyncio.to_thread(try_lock, path)) is None:
            await asyncio.sleep(_RETRY_SECONDS)
        try:
            return await work()
        finally:
            lock.release()
