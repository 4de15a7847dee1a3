"""What the processes of the wide benchmarks share. It loads nothing of Flow Studio."""

import asyncio
import inspect
import os
import statistics
import sys
import time
from pathlib import Path

from tests.benchmarks.processes import peak_megabytes, send_row

HOME = Path(os.environ["FLOWSTUDIO_HOME"])
PATIENCE_SECONDS = 60
ROW_SECONDS = 0.3  # a repeatable row takes 3 to 15 samples, within this


def report_time(title, items, milliseconds, megabytes=None, through=None):
    send_row("time", title, through, items, milliseconds, megabytes or peak_megabytes())


def report_figure(title, unit, value, limit=None):
    send_row("figure", title, unit, value, limit)


async def _call(function, *arguments):
    result = function(*arguments)
    return await result if inspect.isawaitable(result) else result


async def timed(title, items, act, check, *, undo=None, once=False):
    """`check` is given what `act` returned. Neither it nor `undo` is timed, and each may be a coroutine."""
    samples, deadline = [], time.perf_counter() + ROW_SECONDS
    least, most = (1, 1) if once else (3, 15)
    while len(samples) < least or (len(samples) < most and time.perf_counter() < deadline):
        began = time.perf_counter()
        result = await _call(act)
        samples.append((time.perf_counter() - began) * 1000)
        assert await _call(check, result), title
        if undo:
            await _call(undo)
    report_time(title, items, statistics.median(samples))
    return result


async def until(condition, every=0.002):
    async with asyncio.timeout(PATIENCE_SECONDS):
        while not (found := condition()):
            await asyncio.sleep(every)
    return found


def chosen_topic(functions):
    return functions[sys.argv[1]], int(sys.argv[2])
