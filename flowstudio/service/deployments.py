"""Active flows as the triggers see them, and the saved flows that a graph calls."""

import contextlib
import functools
import logging
import threading
from collections.abc import Callable, Container, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from flowstudio.graph.configs import TriggerConfig
from flowstudio.graph.from_config import graph_from_config
from flowstudio.graph.issues import FlowValidationError, Issue
from flowstudio.graph.json_text import UnreadableError
from flowstudio.graph.known import Known
from flowstudio.graph.models import FlowGraph, SubflowNode, TriggerNode
from flowstudio.graph.nesting import all_nodes
from flowstudio.graph.sources import FolderSource, ScheduleSource, WebhookSource, source_problem
from flowstudio.graph.validation import publish_blockers
from flowstudio.graph.values import remembered
from flowstudio.store.errors import NotFoundError
from flowstudio.store.flows import FlowRow, FlowStore
from flowstudio.store.programs import Program, program_of
from flowstudio.store.runs import Cause, RunStart

log = logging.getLogger(__name__)

S = TypeVar("S", ScheduleSource, WebhookSource, FolderSource)


@dataclass(frozen=True, kw_only=True)
class Deployment:
    """A flow with a problem keeps its triggers if it can: its runs then fail in sight, with their input."""

    flow: FlowRow
    folder: Path
    program: Program
    problem: str = ""

    @functools.cached_property
    def trigger(self) -> TriggerConfig | None:
        return trigger_of(self.program.graph)

    def sources(self, kind: type[S]) -> list[S]:
        return sources_of(self.program.graph, kind)

    def start(self, input: Any, cause: Cause, **more: Any) -> RunStart:
        return RunStart(
            program=self.program,
            input=input,
            flow_id=self.flow.id,
            name=self.flow.name,
            revision=self.flow.active_revision,
            folder=self.folder,
            cause=cause,
            **more,
        )


@remembered
def trigger_of(graph: FlowGraph) -> TriggerConfig | None:
    return next((node.config for node in graph.nodes if isinstance(node, TriggerNode)), None)


def sources_of(graph: FlowGraph, kind: type[S]) -> list[S]:
    return [source for source in _usable_sources(graph) if isinstance(source, kind)]


@remembered
def _usable_sources(graph: FlowGraph) -> list[object]:
    trigger = trigger_of(graph)
    return [source for source in trigger.sources if not source_problem(source)] if trigger else []


@remembered
def _called_names(graph: FlowGraph) -> list[str]:
    calls = (node.config for _, node in all_nodes(graph) if isinstance(node, SubflowNode))
    names = [call.flow for call in calls if call.graph is None and call.flow.strip()]
    trigger = trigger_of(graph)
    guards = (guard for guard in (trigger.guards if trigger else ()) if isinstance(guard, dict))
    for side in (guard.get(key) for guard in guards for key in ("onSuccess", "onFailure")):
        with contextlib.suppress(FlowValidationError):  # validation names it
            names += [side] if isinstance(side, str) else _called_names(graph_from_config(side))
    return names


def gather(
    graph: FlowGraph,
    store: FlowStore,
    *,
    given: Mapping[str, FlowGraph] | None = None,
    published_at: int | None = None,
) -> Program:
    """The graph with every flow that it calls, at their latest revisions unless `published_at` is given.

    A published flow calls an active one as that is published, and any other as it was at `published_at`,
    so that saving a half-built subflow breaks nothing.
    """
    flows: dict[str, FlowGraph] = {}
    pending = list(_called_names(graph))
    while pending:
        name = pending.pop()
        if name in flows:
            continue
        if given and name in given:
            flows[name] = given[name]
        elif row := store.find(name):
            revision = published_at and (row.active_revision or store.revision_at(row.id, published_at))
            flows[name] = store.load(row.id, revision)
        else:
            continue  # validation names it
        pending += _called_names(flows[name])
    return program_of(graph, flows)


def blockers(program: Program, connections: Container[str] | None = None) -> Iterator[Issue]:
    known = Known(steps=(), conditions=(), guards=(), flows=program.flows, connections=connections)
    yield from publish_blockers(program.graph, known)
    for name, graph in program.flows.items():
        for issue in publish_blockers(graph, known):
            yield Issue(level="error", code=issue.code, message=f"In the subflow “{name}”: {issue.message}")


def _still_stands(earlier: Deployment, flow: FlowRow) -> bool:
    """A revision never changes, but the flows that it calls may, and a problem may have been put right."""
    was = earlier.flow
    is_same = (was.active_revision, was.published_at) == (flow.active_revision, flow.published_at)
    return is_same and not earlier.problem and not _called_names(earlier.program.graph)


def _by_event(active: list[Deployment]) -> dict[str, list[Deployment]]:
    found: dict[str, list[Deployment]] = {}
    for each in active:
        for event_type in set(map(str.strip, each.trigger.event_types if each.trigger else ())):
            found.setdefault(event_type, []).append(each)
    return found


class Deployments:
    def __init__(self, store: FlowStore, version: Callable[[], object]) -> None:
        self._store = store
        self._version = version
        self._lock = threading.Lock()
        self._loaded: object = None
        self._current: list[Deployment] = []
        self._by_event: dict[str, list[Deployment]] = {}

    def current(self) -> list[Deployment]:
        """As stored now. It reads the disk, so an event loop calls it on a thread."""
        with self._lock:
            version = self._version()
            if version != self._loaded:
                reported = {(each.flow.id, each.problem) for each in self._current}
                earlier = {each.flow.id: each for each in self._current}
                self._current = [self._deploy(flow, earlier.get(flow.id)) for flow in self._store.active()]
                self._by_event, self._loaded = _by_event(self._current), version
                for each in self._current:
                    if each.problem and (each.flow.id, each.problem) not in reported:
                        log.error("The active flow %r cannot run. %s", each.flow.name, each.problem)
            return self._current

    def listening_to(self, event_type: str) -> list[Deployment]:
        """Those of `current` whose triggers name it."""
        self.current()
        return self._by_event.get(event_type, [])

    def _deploy(self, flow: FlowRow, earlier: Deployment | None) -> Deployment:
        if earlier and _still_stands(earlier, flow):
            return Deployment(flow=flow, folder=self._store.folder_of(flow.id), program=earlier.program)
        graph = FlowGraph()
        try:
            graph = self._store.load(flow.id, flow.active_revision)
            program = gather(graph, self._store, published_at=flow.published_at)
            problem = next((issue.message for issue in blockers(program)), "")
        except (UnreadableError, NotFoundError) as error:
            program = program_of(graph)
            problem = f"{'A subflow' if graph.nodes else 'Its graph'} could not be read. {error}"
        return Deployment(flow=flow, folder=self._store.folder_of(flow.id), program=program, problem=problem)
