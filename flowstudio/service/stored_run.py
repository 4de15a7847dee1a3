"""The caller's hold on a stored run, which lasts through the run's waits."""

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from flowstudio.engine.events import Listener
from flowstudio.engine.journal import Journal
from flowstudio.engine.results import FlowResult, Snapshot
from flowstudio.engine.visits import Observer
from flowstudio.store.runs import RunStart

if TYPE_CHECKING:
    from flowstudio.engine.handle import FlowHandle

WrapJournal = Callable[[Journal], Journal]


def base_of(snapshot: Snapshot) -> Snapshot:
    """Without its graphs, which the run's program holds once for all runs."""
    return {key: value for key, value in snapshot.items() if key not in ("graph", "flows")}


class Watchers(NamedTuple):
    observer: Observer | None = None
    on_event: Listener | None = None
    wrap_journal: WrapJournal | None = None  # called anew each time the run goes on after a wait


class StoredRun:
    def __init__(
        self, start: RunStart, watchers: Watchers, cancel: Callable[["StoredRun", Any], None]
    ) -> None:
        self.start = start
        self.run_id = start.id
        self.watchers = watchers
        self.handle: FlowHandle | None = None  # while it executes
        self.latest: FlowResult | None = None  # how it last stopped
        self.paused = False
        self._cancel = cancel
        self._failure: Exception | None = None
        self._first: FlowResult | None = None
        self._changed: asyncio.Event | None = None  # while somebody waits for it

    @property
    def status(self) -> str:
        if self._failure:
            return "interrupted"
        return self.handle.status if self.handle else self.latest.status if self.latest else "queued"

    async def get_result(self) -> FlowResult:
        """The result with which it first stops, which may be a suspension. That is on disk by then.

        Raises StoreError if the run had to be abandoned, or the service stopped first.
        """
        while self._first is None:
            await self.next_stop()
        return self._first

    async def finished(self) -> FlowResult:
        """As `get_result`, but waits through suspensions."""
        while self.latest is None or self.latest.status == "suspended":
            await self.next_stop()
        return self.latest

    async def next_stop(self) -> None:
        if self._failure is None:
            self._changed = self._changed or asyncio.Event()
            await self._changed.wait()
        if self._failure:
            raise self._failure

    def base(self) -> Snapshot | None:
        return base_of({**self.handle.get_snapshot(), "status": "running"}) if self.handle else None

    def pause(self) -> None:
        self.paused = True
        if self.handle:
            self.handle.pause()

    def resume(self) -> None:
        self.paused = False
        if self.handle:
            self.handle.resume()

    def cancel(self, reason: Any = None) -> None:
        self._cancel(self, reason)

    def report(self, stop: FlowResult | Exception) -> None:
        self.handle = None
        if isinstance(stop, Exception):
            self._failure = stop
        else:
            self.latest = stop
            self._first = self._first or stop
        if self._changed:
            self._changed.set()
            self._changed = None
