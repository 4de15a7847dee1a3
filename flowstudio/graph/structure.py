"""Where each outlet leads, and which body each node belongs to. One level: groups are not entered."""

import functools
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from flowstudio.graph.models import FlowEdge, FlowGraph, FlowNode, PlaceholderNode
from flowstudio.graph.outlets import Outlet, outlets_of
from flowstudio.graph.values import remembered

FLOW_ROOTS = frozenset({"input", "steps", "vars", "run"})
_ROOTS = {
    (False, False): FLOW_ROOTS,
    (True, False): FLOW_ROOTS | {"loop"},
    (False, True): FLOW_ROOTS | {"error"},
    (True, True): FLOW_ROOTS | {"loop", "error"},
}


class Body(NamedTuple):
    owner_id: str
    branch: str


class Shape(NamedTuple):
    """All that the structure depends on in a node, so most edits to a config leave it standing."""

    id: str
    type: str  # empty for a placeholder
    outlets: tuple[Outlet, ...]


class Crossing(NamedTuple):
    """A route that leaves `body` for a node that belongs somewhere else."""

    source: str
    branch: str | None
    target: str
    body: Body


@remembered
def shape_of(node: FlowNode) -> Shape:
    return Shape(node.id, "" if isinstance(node, PlaceholderNode) else node.type, outlets_of(node))


def next_from(by_source: Mapping[str, list[FlowEdge]], node_id: str, branch: str | None) -> str | None:
    """The target of a case, else of the default outlet, from edges alone. A run follows `routes`."""
    edges = by_source.get(node_id, ())
    exact = [edge.target for edge in edges if edge.branch == branch]
    return min(exact or [edge.target for edge in edges if edge.branch is None], default=None)


class Wiring:
    """One node's edges, sorted by outlet."""

    def __init__(self, shape: Shape, edges: list[FlowEdge]) -> None:
        self.shape, self.edges = shape, edges
        self.wires: dict[str | None, list[FlowEdge]] = {}
        self.stale: list[FlowEdge] = []
        branches = {outlet.branch for outlet in shape.outlets}
        for edge in edges:
            if edge.branch in branches or not shape.type:  # a placeholder's outlets are unknown
                self.wires.setdefault(edge.branch, []).append(edge)
            else:
                self.stale.append(edge)
        has_choice = any(outlet.role not in ("default", "error") for outlet in shape.outlets)
        adopted = [edge for edge in self.stale if edge.branch != "error"]
        if adopted and shape.outlets and not has_choice:
            self.wires.setdefault(None, adopted)
        ends = {branch: {edge.target for edge in taken} for branch, taken in self.wires.items()}
        self.wired_to = [target for targets in ends.values() for target in targets]
        self.forks = [branch for branch, targets in ends.items() if len(targets) > 1]
        self.targets = self._targets({branch: min(targets) for branch, targets in ends.items()})
        own = [o.branch for o in shape.outlets if o.role == "body" and o.branch is not None]
        self.body_outlets = own
        self.handlers = [  # the wired outlets that are taken after an error
            o.branch
            for o in shape.outlets
            if o.branch in self.targets and (o.role == "error" or (o.branch, shape.type) == ("catch", "try"))
        ]
        self.exits = [(shape.id, branch) for branch in self.targets if branch not in own]

    def _targets(self, wired: dict[str | None, str]) -> dict[str | None, str]:
        if not self.shape.type:
            return {branch: wired[branch] for branch in sorted(wired, key=lambda branch: branch or "")}
        targets = {}
        for outlet in self.shape.outlets:
            if outlet.branch in wired:
                targets[outlet.branch] = wired[outlet.branch]
            elif outlet.role == "case" and None in wired:
                targets[outlet.branch] = wired[None]
        return targets


# By the addresses of the shape and edges, which each entry keeps alive. An edit rewires only a few nodes.
_WIRINGS: dict[tuple[int, ...], Wiring] = {}
_MAX_WIRINGS = 8_192


def _wiring(shape: Shape, edges: list[FlowEdge]) -> Wiring:
    key = (id(shape), *map(id, edges))
    if (wiring := _WIRINGS.get(key)) is None:
        if len(_WIRINGS) >= _MAX_WIRINGS:
            _WIRINGS.clear()
        wiring = _WIRINGS[key] = Wiring(shape, edges)
    return wiring


class Structure:
    """Shared between graphs that are wired alike, and so never changed once built."""

    def __init__(self, shapes: Iterable[Shape], edges: list[FlowEdge]) -> None:
        self.all_shapes = tuple(shapes)
        self.shapes = {shape.id: shape for shape in self.all_shapes}
        self.edges = edges
        self.triggers = [shape.id for shape in self.all_shapes if shape.type == "trigger"]
        self.dangling: list[FlowEdge] = []
        self.stale: list[FlowEdge] = []  # on an outlet that is gone, or into a note
        self.wirings = {key: _wiring(self.shapes[key], edges) for key, edges in self._sort_edges().items()}
        self.stale += [edge for wiring in self.wirings.values() for edge in wiring.stale]
        # The edges that each outlet takes; more than one target is an error.
        self.wires = {node_id: wiring.wires for node_id, wiring in self.wirings.items()}
        # Where each outlet's edge points, whether or not that ends a body.
        self.targets = {node_id: wiring.targets for node_id, wiring in self.wirings.items()}
        self.entry = min(self.triggers) if self.triggers else self._only_head()
        self.routes: dict[str, Mapping[str | None, str | None]] = dict(self.targets)
        self.bodies: dict[str, tuple[Body, ...]] = {}
        self.crossings: list[Crossing] = []
        if self.entry is not None:
            self._claim_bodies(self.entry)
        self.reachable = set(self.bodies)

    @property
    def order(self) -> list[str]:
        """Reachable nodes, each before those that its forward routes lead to."""
        return self._walk[0]

    @property
    def backward(self) -> set[tuple[str, str | None]]:
        return self._walk[1]

    def roots_at(self, node_id: str) -> frozenset[str]:
        """A loose node may yet be wired anywhere, so it is allowed every root."""
        return self._roots.get(node_id, _ROOTS[True, True])

    def body_outlets(self, node_id: str) -> list[str]:
        return self.wirings[node_id].body_outlets

    def is_terminal(self, node_id: str) -> bool:
        """Whether the graph's own path ends at this node's default outlet."""
        has_default = bool(self.shapes[node_id].outlets)
        return has_default and self.bodies.get(node_id) == () and None not in self.targets[node_id]

    def _sort_edges(self) -> dict[str, list[FlowEdge]]:
        leaving: dict[str, list[FlowEdge]] = {node_id: [] for node_id in self.shapes}
        inlets = {node_id for node_id, shape in self.shapes.items() if shape.type != "note"}
        for edge in self.edges:
            edges = leaving.get(edge.source)
            if edges is not None and edge.target in inlets:
                edges.append(edge)
            else:
                (self.stale if edges is not None and edge.target in leaving else self.dangling).append(edge)
        return leaving

    def _only_head(self) -> str | None:
        entered = {target for targets in self.targets.values() for target in targets.values()}
        heads = [s.id for s in self.shapes.values() if s.type != "note" and s.id not in entered]
        return heads[0] if len(heads) == 1 else None

    def _claim_bodies(self, entry: str) -> None:
        """Outer bodies claim their nodes first, so a crossing is blamed on the edge that leaves a body."""
        waiting: deque[tuple[Body, ...]] = deque([()])
        while waiting:
            place = waiting.popleft()
            ends: set[str | None] = set()
            if place:
                owner = place[-1].owner_id
                ends = (
                    {owner} if self.shapes[owner].type == "loop" else {owner, self.targets[owner].get(None)}
                )
                exits: deque[tuple[str, str | None]] = deque([place[-1]])
            else:
                exits = deque(self._claim(entry, place, waiting))
            while exits:
                source, branch = exits.popleft()
                target = self.targets[source][branch]
                if target in ends:
                    self.routes[source] = {**self.routes[source], branch: None}
                elif target not in self.bodies:
                    exits.extend(self._claim(target, place, waiting))
                elif self.bodies[target] is not place:
                    self.routes[source] = {**self.routes[source], branch: None}
                    self.crossings.append(Crossing(source, branch, target, place[-1]))

    def _claim(
        self, node_id: str, place: tuple[Body, ...], waiting: deque[tuple[Body, ...]]
    ) -> list[tuple[str, str | None]]:
        self.bodies[node_id] = place
        wiring = self.wirings[node_id]
        for branch in wiring.body_outlets:
            if branch in wiring.targets:
                waiting.append((*place, Body(node_id, branch)))
        return wiring.exits

    @functools.cached_property
    def _walk(self) -> tuple[list[str], set[tuple[str, str | None]]]:
        order: list[str] = []
        backward: set[tuple[str, str | None]] = set()
        is_open = {} if self.entry is None else {self.entry: True}
        stack = [(entry, iter(self.routes[entry].items())) for entry in is_open]
        while stack:
            node_id, routes = stack[-1]
            for branch, target in routes:
                if target is None:
                    continue
                if target not in is_open:
                    is_open[target] = True
                    stack.append((target, iter(self.routes[target].items())))
                    break
                if is_open[target]:
                    backward.add((node_id, branch))
            else:
                is_open[node_id] = False
                order.append(node_id)
                stack.pop()
        return order[::-1], backward

    @functools.cached_property
    def _roots(self) -> dict[str, frozenset[str]]:
        wirings = [(self.wirings[node_id], self.routes[node_id]) for node_id in self.bodies]
        in_loop = self._following(routes.get("body") for each, routes in wirings if each.shape.type == "loop")
        after_error = self._following(routes[branch] for each, routes in wirings for branch in each.handlers)
        return {node_id: _ROOTS[node_id in in_loop, node_id in after_error] for node_id in self.bodies}

    def _following(self, starts: Iterable[str | None]) -> set[str]:
        found: set[str] = set()
        pending = list(starts)
        while pending:
            node_id = pending.pop()
            if node_id is not None and node_id not in found:
                found.add(node_id)
                pending.extend(self.routes[node_id].values())
        return found


@dataclass(frozen=True)
class _SameEdges:
    """A cache key for this very list. Holding the list keeps its address from being reused."""

    address: int
    edges: list[FlowEdge] = field(compare=False)


@functools.lru_cache(maxsize=16)
def _structure(shapes: tuple[Shape, ...], same: _SameEdges) -> Structure:
    return Structure(shapes, same.edges)


@remembered
def structure_of(graph: FlowGraph) -> Structure:
    return _structure(tuple(map(shape_of, graph.nodes)), _SameEdges(id(graph.edges), graph.edges))
