"""Calls a handler off the event loop's thread, or against a timeout."""

import asyncio
import contextvars
import functools
from collections.abc import Awaitable, Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from inspect import isawaitable
from typing import Any

from flowstudio.engine.context import StepContext

# How long cancelled code may tidy up before the run goes on without it.
GRACE_SECONDS = 0.25


class TimedOut(Exception):
    pass


@functools.cache
def _threads() -> ThreadPoolExecutor:
    # Handlers mostly wait, and asyncio's own pool has only a few threads more than there are cores.
    return ThreadPoolExecutor(64, "flowstudio-step")


async def on_thread(handler: Callable[..., Any], *arguments: Any) -> Any:
    def call() -> Any:
        try:
            return handler(*arguments)
        except StopIteration as error:  # a future refuses it, and would never complete
            raise RuntimeError("the handler raised StopIteration") from error

    loop = asyncio.get_running_loop()
    value = await loop.run_in_executor(_threads(), contextvars.copy_context().run, call)
    return await value if isawaitable(value) else value


async def _without_exiting(work: Awaitable[Any]) -> Any:
    try:
        return await work
    except SystemExit as error:  # a task would raise it out of the event loop
        raise RuntimeError(f"the handler called sys.exit({error.code!r})") from error


async def within(milliseconds: float, work: Awaitable[Any], context: StepContext) -> Any:
    """A task of its own, so that a handler which ignores its cancellation cannot hold the run."""
    task = asyncio.ensure_future(_without_exiting(work))
    try:
        await asyncio.wait([task], timeout=milliseconds / 1000)
        if task.done():
            return task.result()
        raise TimedOut
    finally:
        if not task.done():
            context.signal.set()
        await give_up_on([task])


async def give_up_on(tasks: Collection[asyncio.Future[Any]]) -> None:
    """Cancels them, and waits only briefly for any that ignores it."""
    for task in tasks:
        task.cancel()
        task.add_done_callback(lambda ended: ended.cancelled() or ended.exception())
    if pending := [task for task in tasks if not task.done()]:
        await asyncio.wait(pending, timeout=GRACE_SECONDS)
