"""The life of the process: Qt's start, the event loop, unexpected exceptions, and a clean end."""

import asyncio
import gc
import logging
import signal
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import TracebackType
from typing import Any

from PySide6.QtCore import (
    QLibraryInfo,
    QMessageLogContext,
    QSocketNotifier,
    QtMsgType,
    qInstallMessageHandler,
)
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from flowstudio.ui import import_hook  # noqa: F401

# isort: split
from flowstudio.graph.catalog import CATALOG
from flowstudio.service.service import Service
from flowstudio.service.tuning import tune_for_a_window
from flowstudio.store.database import StoreError
from flowstudio.ui.loop import PreciseLoop
from flowstudio.ui.theme import RESOURCES
from flowstudio.ui.window import MainWindow

_log = logging.getLogger(__name__)


def create_application(cannot_start: Callable[[str, str], None]) -> QApplication:
    """`cannot_start` gets the missing library, if that is the cause, and what Qt said."""
    said: list[str] = []

    def listen(kind: QtMsgType, context: QMessageLogContext, message: str) -> None:
        said.append(message)
        if kind == QtMsgType.QtFatalMsg:
            cannot_start(_missing_library(), "\n".join(said))

    qInstallMessageHandler(listen)
    app = QApplication(["flowstudio"])
    qInstallMessageHandler(lambda kind, context, message: logging.getLogger("qt").warning("%s", message))
    iter(CATALOG)  # the palette needs every block, and what is loaded by now the collector never walks
    gc.freeze()
    gc.enable()
    tune_for_a_window()
    app.setApplicationName("Flow Studio")
    app.setDesktopFileName("flowstudio")
    app.setWindowIcon(QIcon(str(RESOURCES / "flowstudio.svg")))
    # Quitting would stop the event loop before runs are put away.
    app.setQuitOnLastWindowClosed(False)
    return app


def _missing_library() -> str:
    """Qt blames libxcb-cursor whatever is missing, while the loader names the real one."""
    import ctypes

    plugin = Path(QLibraryInfo.path(QLibraryInfo.LibraryPath.PluginsPath), "platforms", "libqxcb.so")
    try:
        if plugin.exists():
            ctypes.CDLL(str(plugin))
    except OSError as error:
        return str(error)
    return ""


def run_window(app: QApplication, files: list[Path], log_file: Path | None) -> int:
    with asyncio.Runner(loop_factory=lambda: PreciseLoop(app)) as runner:
        runner.run(_live(app, files, log_file))
    return 0


def open_service() -> Service | StoreError:
    try:
        return Service()
    except StoreError as error:
        _log.error("%s", error)
        return error


async def _live(app: QApplication, files: list[Path], log_file: Path | None) -> None:
    window = MainWindow(open_service(), files)
    asked = asyncio.Event()
    window.ended.connect(asked.set)
    window.retry_requested.connect(asked.set)
    # At a logout, Windows and macOS may end the process as soon as this signal returns.
    app.aboutToQuit.connect(window.end_keeping_drafts)
    with report_exceptions(window, log_file), _end_on_signals(window):
        window.show()
        await asyncio.sleep(0.05)  # the first frame comes before triggers and interrupted runs
        while not window.library.available and not window.has_ended:
            await asked.wait()
            asked.clear()
            if not window.has_ended:
                window.use_store(await asyncio.to_thread(open_service))
        if window.library.available:
            await _serve(window, asked)
    window.deleteLater()


async def _serve(window: MainWindow, ended: asyncio.Event) -> None:
    try:
        if not window.has_ended:
            try:
                await window.service.start()
            except Exception as error:
                sys.excepthook(type(error), error, error.__traceback__)
        while not window.has_ended:
            await ended.wait()
            ended.clear()
    finally:
        await window.service.stop()


@contextmanager
def report_exceptions(window: MainWindow, log_file: Path | None) -> Iterator[None]:
    """An exception that escapes a slot or a task is logged and shown, and the window stays open."""

    def from_slot(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        _log.error("Unexpected exception", exc_info=(kind, error, trace))
        window.report_unexpected(error, log_file)

    def from_loop(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        _log.error("%s", context["message"], exc_info=context.get("exception"))
        if error := context.get("exception"):
            window.report_unexpected(error, log_file)

    loop = asyncio.get_running_loop()
    before = sys.excepthook, loop.get_exception_handler()
    sys.excepthook = from_slot
    loop.set_exception_handler(from_loop)
    try:
        yield
    finally:
        sys.excepthook = before[0]
        loop.set_exception_handler(before[1])


@contextmanager
def _end_on_signals(window: MainWindow) -> Iterator[None]:
    # Python runs a signal's handler only once Python code runs, so the signal must also wake Qt.
    loop = asyncio.get_running_loop()
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    notifier = QSocketNotifier(reader.fileno(), QSocketNotifier.Type.Read, window)
    notifier.activated.connect(lambda: reader.recv(64))
    wakeup = signal.set_wakeup_fd(writer.fileno())
    before = {
        number: signal.signal(number, lambda *_: loop.call_soon_threadsafe(window.end_keeping_drafts))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
        signal.set_wakeup_fd(wakeup)
        notifier.setEnabled(False)
        reader.close()
        writer.close()
