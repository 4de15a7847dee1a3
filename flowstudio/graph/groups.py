"""Splices groups into their parent, so that nothing downstream knows of them."""

import functools
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from flowstudio.graph.configs import AssignConfig
from flowstudio.graph.limits import MAX_GROUP_DEPTH
from flowstudio.graph.models import AssignNode, FlowEdge, FlowGraph, FlowNode, GroupNode
from flowstudio.graph.nesting import SEPARATOR
from flowstudio.graph.outlets import title_of
from flowstudio.graph.reading import GraphSource, read_graph
from flowstudio.graph.structure import Shape, Structure, shape_of, structure_of
from flowstudio.graph.values import remembered


class Outline(NamedTuple):
    """How a graph and its groups are wired. Equal for as long as only configs and positions change."""

    structure: Structure
    groups: tuple[tuple[str, "Outline"], ...]


class Level(NamedTuple):
    path: tuple[str, ...]  # the ids of the groups around it
    structure: Structure
    after: str | None  # the full id that its terminals go on to


@remembered
def _groups_in(graph: FlowGraph) -> list[GroupNode]:
    return [node for node in graph.nodes if node.type == "flow.call" and isinstance(node, GroupNode)]


@remembered
def outline_of(graph: FlowGraph) -> Outline:
    return Outline(structure_of(graph), tuple((g.id, outline_of(g.config.graph)) for g in _groups_in(graph)))


def prefix_of(path: tuple[str, ...]) -> str:
    return "".join(node_id + SEPARATOR for node_id in path)


@remembered
def nodes_by_full_id(graph: FlowGraph) -> dict[str, FlowNode]:
    """Every node that shares this graph's context: its own, and those in its groups."""
    found = {node.id: node for node in graph.nodes}
    for group in _groups_in(graph):
        prefix = group.id + SEPARATOR
        found.update({prefix + key: node for key, node in nodes_by_full_id(group.config.graph).items()})
    return found


def entry_problem(inner: Structure) -> str:
    """Why a group with this graph has no single way in, as the end of a sentence; else empty."""
    if len(inner.triggers) > 1:
        return "it has more than one trigger"
    if inner.entry is None and any(shape.type != "note" for shape in inner.all_shapes):
        return "it has no single first node. Add a trigger inside it"
    return ""


def first_step(inner: Structure) -> str | None:
    """The first node that a group runs; None if it is empty."""
    return inner.targets[inner.triggers[0]].get(None) if inner.triggers else inner.entry


class Expansion:
    """The wiring with every group spliced in that can be. Ids are full ids."""

    def __init__(self, outline: Outline) -> None:
        self.levels: list[Level] = []
        self.unexpanded: dict[str, str] = {}  # with the reason
        self.blanks: set[str] = set()  # empty groups that stay, as nodes that do nothing
        self._ids: Counter[str] = Counter()
        self._passes: dict[str, str | None] = {}  # where each dropped group or inner trigger hands on to
        self._entered: set[str] = set()
        self._place(outline, (), None, entered=True)
        self.structure = self._splice() if outline.groups else outline.structure
        self.repeated_ids = [node_id for node_id, count in self._ids.items() if count > 1]
        self.reachable = self.structure.reachable | (self._entered & self._passes.keys())

    def _place(self, outline: Outline, path: tuple[str, ...], after: str | None, *, entered: bool) -> None:
        level, prefix = outline.structure, prefix_of(path)
        self.levels.append(Level(path, level, after))
        self._ids.update([prefix + shape.id for shape in level.all_shapes])
        if entered:
            self._entered.update(prefix + node_id for node_id in level.reachable)

        def onward(node_id: str) -> str | None:
            target = level.targets[node_id].get(None)
            return prefix + target if target is not None else after if level.is_terminal(node_id) else None

        if path:
            self._passes[prefix.removesuffix(SEPARATOR)] = (
                after if (first := first_step(level)) is None else prefix + first
            )
            self._passes.update({prefix + trigger: onward(trigger) for trigger in level.triggers})
        for group_id, inner in outline.groups:
            too_deep = f"groups nest at most {MAX_GROUP_DEPTH} deep" if len(path) >= MAX_GROUP_DEPTH else ""
            if problem := too_deep or entry_problem(inner.structure):
                self.unexpanded[prefix + group_id] = problem
            else:
                is_entered = prefix + group_id in self._entered
                self._place(inner, (*path, group_id), onward(group_id), entered=is_entered)

    def _splice(self) -> Structure:
        shapes: list[Shape] = []
        edges: list[FlowEdge] = []
        passes = self._passes
        for level in self.levels:
            own = level.structure
            own_shapes, exits, own_edges = (
                _by_full_id(level) if level.path else (own.all_shapes, [], own.edges)
            )
            shapes += [shape for shape in own_shapes if shape.id not in passes]
            edges += [edge for edge in (*exits, *own_edges) if edge.source not in passes]
        for index, edge in enumerate(edges):  # grows while it is walked
            if edge.target in passes:
                edges[index] = edge.replace(target=self._resolve(edge.target, edges))
        blank = shape_of(AssignNode(id="", type="assign"))
        return Structure([*shapes, *(blank._replace(id=node_id) for node_id in sorted(self.blanks))], edges)

    def _resolve(self, target: str, edges: list[FlowEdge]) -> str:
        """An empty group that leads nowhere stays, since an unwired case or catch means something else."""
        seen = set()
        while target in self._passes and target not in self.blanks:
            seen.add(target)
            onward = self._passes[target]
            if onward is None or onward in seen:
                self.blanks.add(target)
                if onward is not None:
                    edges.append(_exit_edge(target, onward))
            else:
                target = onward
        return target

    def path_to(self, full_id: str) -> tuple[str, ...]:
        """The ids of the groups around a node, then its own. An id may itself contain the separator."""
        for path, level, _ in self.levels:
            prefix = prefix_of(path)
            if full_id.startswith(prefix) and full_id[len(prefix) :] in level.shapes:
                return (*path, full_id[len(prefix) :])
        raise KeyError(full_id)

    @functools.cached_property
    def is_valid(self) -> bool:
        """False where the spliced graph is malformed, or would hide a choice between two edges."""
        forks = (
            prefix_of(path) + node_id
            for path, level, _ in self.levels
            for node_id, wiring in level.wirings.items()
            if None in wiring.forks
        )
        return not (
            self.repeated_ids
            or any(level.structure.dangling for level in self.levels)
            or not self.reachable.isdisjoint(self.unexpanded)
            or any(fork in self._passes and fork in self.reachable for fork in forks)
        )


@functools.lru_cache(maxsize=128)
def _by_full_id(level: Level) -> tuple[Sequence[Shape], list[FlowEdge], list[FlowEdge]]:
    """Its shapes, the edges that leave it, and its own edges. An edit leaves most groups as they were."""
    path, structure, after = level
    prefix = prefix_of(path)
    terminals = [shape.id for shape in structure.all_shapes if structure.is_terminal(shape.id)]
    return (
        [shape._replace(id=prefix + shape.id) for shape in structure.all_shapes],
        [] if after is None else [_exit_edge(prefix + node_id, after) for node_id in terminals],
        [
            edge.replace(id=prefix + edge.id, source=prefix + edge.source, target=prefix + edge.target)
            for edge in structure.edges
        ],
    )


def _exit_edge(source: str, target: str) -> FlowEdge:
    return FlowEdge(id=f"{source}{SEPARATOR}exit", source=source, target=target)


_expansion = functools.lru_cache(maxsize=16)(Expansion)


@remembered
def expansion_of(graph: FlowGraph) -> Expansion:
    return _expansion(outline_of(graph))


def blank_for(node: FlowNode) -> FlowNode:
    return AssignNode(
        id=node.id, type="assign", position=node.position, config=AssignConfig(label=title_of(node))
    )


def expand_flow_calls(graph: GraphSource) -> FlowGraph:
    """The graph with its groups inlined as `outer::inner`, or unchanged if that would give an invalid one."""
    graph = read_graph(graph)
    if not _groups_in(graph) or not (expansion := expansion_of(graph)).is_valid:
        return graph
    written = nodes_by_full_id(graph)

    def spliced(full_id: str) -> FlowNode:
        node = written[full_id]
        if full_id in expansion.blanks:
            node = blank_for(node)
        return node if node.id == full_id else node.replace(id=full_id)

    return graph.replace(
        nodes=list(map(spliced, expansion.structure.shapes)), edges=expansion.structure.edges
    )
