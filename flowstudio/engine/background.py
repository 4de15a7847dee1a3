"""Background flows: runs started when a condition over external sources becomes true."""

import asyncio
import logging
import threading
from collections.abc import Callable
from typing import Any

from flowstudio.engine.conditions import Condition
from flowstudio.engine.data import MAX_DATA_DEPTH, Scope, copy_data
from flowstudio.engine.handle import FlowHandle
from flowstudio.engine.registry import Registry
from flowstudio.engine.resolve import compile_field
from flowstudio.expressions import references
from flowstudio.graph.fields import Kind

log = logging.getLogger(__name__)

Launch = Callable[[Any, Any], FlowHandle]


class _Watcher:
    def __init__(self, entry: dict[str, Any], registry: Registry, launch: Launch) -> None:
        self._entry = entry
        self._registry = registry
        self._launch = launch
        self._condition = Condition(entry["when"], "when")
        self._input = compile_field(entry.get("input"), Kind.EXPRESSIONS, "input")
        self._held = False
        self._runs: list[FlowHandle] = []
        read = [reference.path for reference in references(entry["when"])]
        reads_any = not read or any(len(path) < 2 for path in read)
        self.sources = set(registry.sources) if reads_any else {str(path[1]) for path in read}

    def check(self, scope: Scope) -> None:
        held_before, self._held = self._held, self._condition.holds(scope, self._registry.conditions)
        if not self._held or (held_before and self._entry.get("mode", "edge") == "edge"):
            return
        self._runs = [run for run in self._runs if run.status in ("queued", "running", "paused")]
        concurrent = self._entry.get("concurrent", "skip")
        if self._runs and concurrent == "skip":
            return
        if concurrent == "restart":
            self.cancel("restarted")
        self._runs.append(self._launch(self._entry["flow"], self._input(scope)))

    def cancel(self, reason: str) -> None:
        for run in self._runs:
            run.cancel(reason)


class BackgroundGroup:
    """A started group. Its conditions are checked at once, and whenever a source that they read changes."""

    def __init__(self, group_id: str, registry: Registry, launch: Launch) -> None:
        self._id = group_id
        self._sources = registry.sources
        self._loop = asyncio.get_running_loop()
        self._thread = threading.get_ident()
        self._watchers = [_Watcher(entry, registry, launch) for entry in registry.background[group_id]]
        self._unsubscribes: list[Callable[[], object]] = []
        self._live = False  # some sources call back while being subscribed to
        for name, source in self._sources.items():
            watchers = [watcher for watcher in self._watchers if name in watcher.sources]
            if watchers:
                unsubscribe = source.subscribe(self._on_change(watchers))
                if callable(unsubscribe):
                    self._unsubscribes.append(unsubscribe)
        self._live = True
        self._on_change(self._watchers)()

    def _on_change(self, watchers: list[_Watcher]) -> Callable[[], None]:
        """What it returns never raises, since that would break whichever code changed the source."""

        def changed(*_: object) -> None:
            if not self._live:
                return
            try:
                scope = {"sources": {name: each.get_snapshot() for name, each in self._sources.items()}}
                if threading.get_ident() == self._thread:
                    self._check(watchers, scope)
                else:
                    # Copied now: by the time the loop looked, a condition could have come and gone.
                    self._loop.call_soon_threadsafe(self._check, watchers, copy_data(scope, MAX_DATA_DEPTH))
            except Exception:
                log.exception("The sources of %r could not be read.", self._id)

        return changed

    def _check(self, watchers: list[_Watcher], scope: Scope) -> None:
        for watcher in watchers if self._live else ():
            try:
                watcher.check(scope)
            except Exception:
                log.exception("A background flow of %r could not be checked.", self._id)

    def stop(self) -> None:
        self._live = False
        for unsubscribe in self._unsubscribes:
            unsubscribe()
        for watcher in self._watchers:
            watcher.cancel("background flows stopped")
