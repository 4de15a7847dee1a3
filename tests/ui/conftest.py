import asyncio
import functools

import pytest
from PySide6.QtCore import QCoreApplication, QEvent
from PySide6.QtWidgets import QWidget

from flowstudio.service.service import Service
from flowstudio.ui.loop import PreciseLoop
from flowstudio.ui.theme import apply_theme


@pytest.fixture(autouse=True)
def themed(qapp):
    qapp.setQuitOnLastWindowClosed(False)
    apply_theme(qapp, "light")


@pytest.fixture(autouse=True)
def patient(qtbot):
    """A busy machine can take longer than pytest-qt's five seconds. Only a failing test waits this out."""
    qtbot.waitUntil = functools.partial(qtbot.waitUntil, timeout=30_000)


@pytest.fixture
def owner(qtbot):
    """A parent for documents and other QObjects, deleted with the test."""
    widget = QWidget()
    qtbot.addWidget(widget)
    return widget


@pytest.fixture
def loop(qapp, qtbot):
    """The app's event loop, which turns whenever qtbot waits. An exception in a callback fails the test."""
    loop = PreciseLoop(qapp, already_running=True)
    failures = []
    loop.set_exception_handler(lambda _, context: failures.append(context))
    yield loop
    tasks = asyncio.all_tasks(loop)
    for task in tasks:
        task.cancel()
    try:
        qtbot.waitUntil(lambda: all(task.done() for task in tasks))
    finally:
        # stop() would also tell Qt to quit, after which no later test could wait for events.
        loop._QEventLoop__is_running = False
        qapp.aboutToQuit.disconnect(loop._after_run_forever)
        loop._after_run_forever()
        asyncio._set_running_loop(None)
        loop.close()
    assert not failures


@pytest.fixture
def finish(loop, qtbot):
    """`finish(awaitable)` returns its result, while the window stays live."""

    def finish(awaitable, timeout=20_000):
        future = asyncio.ensure_future(awaitable, loop=loop)
        qtbot.waitUntil(future.done, timeout=timeout)
        return future.result()

    return finish


@pytest.fixture
def open_window(qtbot, finish):
    """Opens a window with a started service of its own, as another launch would."""
    from flowstudio.ui.window import MainWindow

    windows = []

    def open_window(*files, service=None):
        window = MainWindow(service or Service(), files)
        windows.append(window)
        window.resize(1440, 900)
        window.show()
        window.activateWindow()
        qtbot.waitUntil(window.isActiveWindow)
        if window.library.available:
            finish(window.service.start())
        return window

    yield open_window
    for window in windows:
        window.end_keeping_drafts()
        if window.library.available:
            finish(window.service.stop())
        window.deleteLater()
    QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


@pytest.fixture
def window(open_window):
    return open_window()


@pytest.fixture
def service(window):
    return window.service


@pytest.fixture
def bare_window(open_window, monkeypatch):
    """Without the welcome tab, which is a third of a window's cost, for tests that open their own flow."""
    monkeypatch.setattr("flowstudio.ui.runs.watching.PAUSE_MS", 20)
    with monkeypatch.context() as patch:
        patch.setattr("flowstudio.ui.opening.Opener.welcome", lambda _: None)
        return open_window()
