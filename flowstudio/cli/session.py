"""What the commands that use the service share."""

import asyncio
import logging
import signal
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from typing import Any, TypeVar

from flowstudio.cli.common import naming, printable, say
from flowstudio.graph.files import read_limited
from flowstudio.graph.json_text import load_json
from flowstudio.graph.opening import Opened
from flowstudio.service.credentials import has_credentials, lift_credentials
from flowstudio.service.service import Service
from flowstudio.service.tuning import Sweeper, tune_for_runs

T = TypeVar("T")


def service_without_a_window() -> Service:
    tune_for_runs()
    service = Service()
    service.db.writer.commits_in_place = True
    service.db.listen(Sweeper())
    return service


def with_service(work: Callable[[Service], Awaitable[T]]) -> T:
    """The service is not started: it fires no triggers and takes up no runs unless `work` asks."""

    async def session() -> T:
        service = service_without_a_window()
        try:
            return await work(service)
        finally:
            await service.stop()

    return asyncio.run(session())


@contextmanager
def on_signals(handle: Callable[[int], object]) -> Iterator[None]:
    """Calls `handle` on the loop for Ctrl+C or SIGTERM. The loop's own signal handlers are Unix only."""
    loop = asyncio.get_running_loop()
    before = {
        number: signal.signal(number, lambda received, _: loop.call_soon_threadsafe(handle, received))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


class _Printable(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))


@contextmanager
def logging_to_stderr(line: str = "%(message)s") -> Iterator[None]:
    handler, logger = logging.StreamHandler(), logging.getLogger("flowstudio")
    handler.setFormatter(_Printable(line, "%Y-%m-%d %H:%M:%S"))
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


def read_json_option(text: str | None, option: str) -> Any:
    """JSON, or @FILE. An empty object if it is not given."""
    if text is None:
        return {}
    with naming(text[1:] if text.startswith("@") else option):
        return load_json(read_limited(text[1:]) if text.startswith("@") else text)


def with_credentials_put_away(service: Service, opened: Opened) -> Opened:
    """A credential typed into a file must not reach a revision or a journal."""
    if not any(map(has_credentials, opened.flows.values())):
        return opened
    flows = {name: lift_credentials(graph, service.connections) for name, graph in opened.flows.items()}
    say("A credential in this flow is kept as a connection. The file still holds it.", err=True)
    return replace(opened, flows=flows)


def say_if_nothing_serves(service: Service) -> None:
    if not service.triggers.have_an_owner():
        say("Nothing is running flows now. Open the window, or use `flowstudio serve` or `resume`.", err=True)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def when(time: int | None) -> str:
    return "" if time is None else f"{datetime.fromtimestamp(time / 1000):%Y-%m-%d %H:%M:%S}"


def say_table(heads: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    cells = [[" ".join(str(cell).split()) for cell in row] for row in (heads, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        say("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
