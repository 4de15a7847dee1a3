"""Lets a new run take outcomes from pins and from earlier runs, instead of doing the work again."""

import asyncio
import hashlib
import json
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, replace
from inspect import isawaitable
from typing import Any, Literal

from flowstudio.engine.journal import Entry, Journal, Outcome
from flowstudio.graph.catalog import CATALOG
from flowstudio.graph.models import FlowGraph
from flowstudio.graph.nesting import all_nodes
from flowstudio.service.debug.locating import Directory
from flowstudio.service.debug.replay import full_id, pinned, pins_of
from flowstudio.store.programs import Program
from flowstudio.store.runs import RunStart, RunStore

# `changed`: this place succeeded before, with another request. `moved`: this request succeeded elsewhere.
Repeat = Literal["changed", "moved"]


def digest(request: Any) -> bytes:
    return hashlib.sha256(json.dumps(request, sort_keys=True, default=repr).encode()).digest()


class Successes:
    """The steps that earlier runs completed."""

    def __init__(self, entries: Iterable[tuple[Entry, Outcome]]) -> None:
        self.by_place: dict[str, dict[bytes, Outcome]] = {}
        self._requests: set[tuple[str, bytes]] = set()
        for entry, outcome in entries:
            # No tries means that a pin stood in, and nothing was really done.
            if entry.kind == "step" and outcome.error is None and outcome.tries:
                asked = digest(entry.request)
                self.by_place.setdefault(entry.place, {})[asked] = outcome
                self._requests.add((full_id(entry), asked))

    @classmethod
    def of_runs(cls, runs: RunStore, run_ids: Iterable[str]) -> "Successes":
        return cls(entry for run_id in run_ids for entry in runs.entries(run_id))

    def exact(self, entry: Entry) -> Outcome | None:
        """Node and place, which the place holds, and the resolved input and config must all match."""
        return self.by_place[entry.place].get(digest(entry.request)) if entry.place in self.by_place else None

    def at_place(self, entry: Entry) -> Outcome | None:
        return next(reversed(self.by_place.get(entry.place, {}).values()), None)

    def repeat(self, entry: Entry) -> Repeat | None:
        if (full_id(entry), digest(entry.request)) in self._requests:
            return "moved"
        return "changed" if entry.place in self.by_place else None


def per_run_nodes(program: Program) -> set[str]:
    """The ids, within their own flow, of blocks that must run in every run that passes them."""

    def found_in(graph: FlowGraph) -> set[str]:
        nodes = ((node, CATALOG.get(node.type)) for _, node in all_nodes(graph))
        return {node.id for node, block in nodes if block and block.per_run}

    return set[str]().union(*map(found_in, (program.graph, *program.flows.values())))


def repeated_effect(successes: Successes, directory: Directory, entry: Entry) -> Repeat | None:
    """A question about a step that only reads would teach people to agree without looking."""
    found = directory.locate(full_id(entry))
    block = found and CATALOG.get(found.node.type)
    return None if block and block.harmless else successes.repeat(entry)


class Refusal(Exception):
    """Ends a run rather than let it do what the author did not ask for."""


Confirm = Callable[[Entry, Repeat], Awaitable[bool]]


@dataclass(frozen=True, kw_only=True)
class Target:
    """The node that a partial test run is for. It always runs, pinned or not."""

    node_id: str
    place: str | None = None  # of one execution; by default the first
    alone: bool = False  # nothing upstream may be called

    def is_at(self, node_id: str, place: str) -> bool:
        return node_id == self.node_id and self.place in (None, place)


class Reuse:
    """Wraps a run's journal. What it takes from elsewhere is recorded there, so the run can be replayed."""

    def __init__(
        self, runs: RunStore, start: RunStart, *, target: Target | None = None, confirm: Confirm | None = None
    ) -> None:
        self._runs = runs
        self._pins = pins_of(start)
        self._earlier: list[str] = start.options.get("reuses", [])
        self._rerun = set(start.options.get("reruns", ()))
        self._per_run = per_run_nodes(start.program) if self._earlier else set()
        self._asks = bool(start.options.get("continues"))
        self._target = target
        self._confirm = confirm
        self._directory = Directory(start.program)
        # Agreeing to send something new in an old place is no agreement to send an old thing twice.
        self._confirmed: set[tuple[str, Repeat]] = set()
        self._asking = asyncio.Lock()
        self._successes: asyncio.Future[Successes] | None = None

    @classmethod
    def if_needed(cls, runs: RunStore, start: RunStart, **given: Any) -> "Reuse | None":
        needed = pins_of(start) or start.options.get("reuses") or given.get("target")
        return cls(runs, start, **given) if needed else None

    def __call__(self, journal: Journal) -> Journal:
        self._journal = journal
        return self

    def record(self, entry: Entry, outcome: Outcome) -> Awaitable[Outcome]:
        return self._journal.record(entry, outcome)

    async def recall(self, entry: Entry) -> Outcome | None:
        recalled = self._journal.recall(entry)
        own = await recalled if isawaitable(recalled) else recalled
        if own is not None or (self._target and self._target.is_at(full_id(entry), entry.place)):
            return own
        found = pinned(self._pins, entry)
        if found is None and entry.kind == "step":
            found = await self._from_earlier(entry)
        return await self.record(entry, found) if found and entry.kind == "step" else found

    async def _from_earlier(self, entry: Entry) -> Outcome | None:
        node_id = full_id(entry)
        if node_id in self._rerun or entry.node_id.rpartition("::")[2] in self._per_run:
            return None
        if self._successes is None:
            self._successes = asyncio.ensure_future(
                asyncio.to_thread(Successes.of_runs, self._runs, self._earlier)
            )
        successes = await asyncio.shield(self._successes)
        found = successes.exact(entry)
        if found is None and self._target and self._target.alone:
            # The target's own earlier iterations no longer match once it has been edited.
            found = successes.at_place(entry) if node_id == self._target.node_id else None
            if found is None:
                raise Refusal(
                    f"The earlier node “{self._directory.title(node_id)}” has no result for this input. "
                    "Pin it, or use Run to here."
                )
            found = replace(found, tries=0)  # it stands in, like a pin: this request was never made
        if found is None and self._asks and (repeat := repeated_effect(successes, self._directory, entry)):
            await self._ask(entry, repeat)
        return found

    async def _ask(self, entry: Entry, repeat: Repeat) -> None:
        async with self._asking:
            if (full_id(entry), repeat) not in self._confirmed:
                if self._confirm is None or not await self._confirm(entry, repeat):
                    title = self._directory.title(full_id(entry))
                    raise Refusal(
                        f"Stopped before “{title}” could repeat something that it had already done."
                    )
                self._confirmed.add((full_id(entry), repeat))
