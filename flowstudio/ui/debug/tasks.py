"""Starts work on the event loop from a Qt slot."""

import asyncio
from collections.abc import Coroutine
from typing import Any

_running: set[asyncio.Task[None]] = set()


def spawn(work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
    """What it raises goes to the loop's exception handler, which shows it in the window."""
    task = asyncio.ensure_future(work)
    _running.add(task)
    task.add_done_callback(_report)
    return task


def cancel_all() -> None:
    """For when the window ends, since the store that they use closes next."""
    for task in _running:
        task.cancel()


def _report(task: asyncio.Task[None]) -> None:
    _running.discard(task)
    if not task.cancelled() and (error := task.exception()):
        task.get_loop().call_exception_handler({"message": "A debugger task failed", "exception": error})
