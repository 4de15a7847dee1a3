"""The window's way to the store. Writes go to a thread, in order, so a slow disk never freezes the window."""

import logging
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from flowstudio.service.service import Service
from flowstudio.store.errors import StoreError
from flowstudio.store.flows import FlowStore

T = TypeVar("T")

_log = logging.getLogger(__name__)


class Library(QObject):
    changed: "Signal[Any]" = Signal(object)  # a set of topics, such as "flows", from this process or another
    failed: "Signal[Any]" = Signal(object)  # a StoreError that the caller did not handle
    _heard: "Signal[Any]" = Signal(object)
    _finished: "Signal[Any]" = Signal(object)

    def __init__(self, service: Service | StoreError, parent: QObject) -> None:
        super().__init__(parent)
        self._thread = ThreadPoolExecutor(1, "library")
        self._stop_listening: Callable[[], None] | None = None
        self._closed = False
        self._heard.connect(self._tell, Qt.ConnectionType.QueuedConnection)
        self._finished.connect(self._deliver, Qt.ConnectionType.QueuedConnection)
        self.use(service)

    def use(self, service: Service | StoreError) -> None:
        self._service = service
        if isinstance(service, Service):
            self._stop_listening = service.db.listen(self._heard.emit)

    @property
    def available(self) -> bool:
        return isinstance(self._service, Service)

    @property
    def service(self) -> Service:
        """Raises the reason if the store could not be opened."""
        if isinstance(self._service, StoreError):
            raise StoreError(str(self._service))
        return self._service

    @property
    def flows(self) -> FlowStore:
        return self.service.flows

    def read(self, work: Callable[[FlowStore], T], otherwise: T) -> T:
        try:
            return work(self.flows) if self.available else otherwise
        except StoreError as error:
            _log.error("%s", error)
            self.failed.emit(error)
            return otherwise

    def write(
        self,
        work: Callable[[FlowStore], T],
        done: Callable[[T], object] | None = None,
        failed: Callable[[StoreError], object] | None = None,
    ) -> None:
        """`work` runs on the thread; `done` or `failed` is then called on the window's."""
        if not self._closed:
            future = self._thread.submit(lambda: work(self.flows))
            future.add_done_callback(lambda _: self._finished.emit((future, done, failed)))

    def close(self) -> None:
        """Returns when everything asked for has been written."""
        self._closed = True
        self._thread.shutdown()
        if self._stop_listening is not None:
            self._stop_listening()
            self._stop_listening = None

    def _tell(self, topics: set[str]) -> None:
        if not self._closed:
            self.changed.emit(topics)

    def _deliver(self, outcome: tuple[Future[Any], Any, Any]) -> None:
        future, done, failed = outcome
        error = future.exception()
        if error is not None:
            _log.error("A write failed: %s", error, exc_info=None if isinstance(error, StoreError) else error)
        if self._closed:
            return
        if error is not None:
            (failed or self.failed.emit)(error if isinstance(error, StoreError) else StoreError(str(error)))
        elif done is not None:
            done(future.result())
