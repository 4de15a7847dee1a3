"""What the writer is asked to do, and how whoever asked hears that it is done."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

# Waking a thousand runs in one turn of the loop would stall it, and most would only queue for time again.
ANSWERS_PER_TURN = 64


@dataclass(slots=True)
class Job:
    """Without a `row`, `work` is a function of the connection.

    With one, it also stores the rows of neighbouring jobs that have the same `work`. It is then a statement
    whose `{rows}` stands for them all, or a function of the connection and a list of them.
    """

    work: Callable[..., Any] | str
    future: "asyncio.Future[Any] | Future[Any] | None"
    topics: Sequence[str] = ()
    row: Any = None
    result: Any = None
    error: BaseException | None = None


_UNANSWERED: WeakKeyDictionary[asyncio.AbstractEventLoop, list[Job]] = WeakKeyDictionary()


def answer(batch: list[Job]) -> None:
    """From any thread. Those who wait on one event loop hear in the order of their jobs."""
    by_loop: defaultdict[asyncio.AbstractEventLoop, list[Job]] = defaultdict(list)
    for job in batch:
        if isinstance(job.future, asyncio.Future):
            by_loop[job.future.get_loop()].append(job)
        elif job.future is not None and job.future.set_running_or_notify_cancel():
            _settle([job])
    for loop, jobs in by_loop.items():
        with contextlib.suppress(RuntimeError):  # the loop has closed, so nobody is waiting
            loop.call_soon_threadsafe(_line_up, loop, jobs)


def _line_up(loop: asyncio.AbstractEventLoop, jobs: list[Job]) -> None:
    if line := _UNANSWERED.get(loop):
        line.extend(jobs)
    else:
        line = _UNANSWERED[loop] = jobs
        _answer_the_first(loop, line)


def _answer_the_first(loop: asyncio.AbstractEventLoop, line: list[Job]) -> None:
    _settle(line[:ANSWERS_PER_TURN])
    del line[:ANSWERS_PER_TURN]
    if line:
        loop.call_soon(_answer_the_first, loop, line)


def _settle(jobs: Iterable[Job]) -> None:
    for job in jobs:
        future = job.future
        if future is None or future.done():
            continue
        if job.error:
            future.set_exception(job.error)
        else:
            future.set_result(job.result)
