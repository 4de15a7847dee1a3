"""Keeps something read from the store up to date, however fast the store changes."""

import asyncio
from collections.abc import Callable, Set
from typing import TYPE_CHECKING, Generic, TypeVar

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QWidget

from flowstudio.store.errors import StoreError
from flowstudio.ui.debug.tasks import spawn

if TYPE_CHECKING:
    from flowstudio.ui.window import MainWindow

T = TypeVar("T")

# A busy flow commits thousands of times a second, and reading after each would leave it no time to run.
PAUSE_MS = 400


class Watch(QObject, Generic[T]):
    """`read` runs on a thread and `show` gets its result. For a widget as `owner`, only while shown."""

    def __init__(
        self,
        window: "MainWindow",
        owner: QObject,
        topics: Set[str],
        read: Callable[[], T],
        show: Callable[[T], object],
    ) -> None:
        super().__init__(owner)
        self._window, self._topics, self._read, self._show = window, topics, read, show
        self._page = owner if isinstance(owner, QWidget) else None
        self._reading = self._stale = self._superseded = False
        self._pause = QTimer(self, singleShot=True, interval=PAUSE_MS)
        self._pause.timeout.connect(self._catch_up)
        window.library.changed.connect(self._hear)

    def refresh(self) -> None:
        """At once, for when the question has changed. An answer that is on its way is dropped."""
        self._pause.stop()
        self._stale, self._superseded = True, self._reading
        self._catch_up()

    def _hear(self, topics: set[str]) -> None:
        if topics & self._topics and (self._page is None or self._page.isVisible()):
            self._stale = True
            self._catch_up()

    def _catch_up(self) -> None:
        if self._stale and not (self._reading or self._pause.isActive() or self._window.has_ended):
            self._reading, self._stale, self._superseded = True, False, False
            spawn(self._fetch())

    async def _fetch(self) -> None:
        try:
            found = await asyncio.to_thread(self._read)
            if not self._window.has_ended and not self._superseded:
                self._show(found)
        except StoreError as error:
            if not self._window.has_ended:
                self._window.report_store_error(error)
        finally:
            self._reading = False
            if not self._window.has_ended:
                self._pause.start(0 if self._superseded else PAUSE_MS)
