"""One-click repairs. Each function here makes an edit from the outermost graph to the repaired one."""

import functools
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, overload

from flowstudio.expressions import rename_reference
from flowstudio.graph import names
from flowstudio.graph.edits import add_node, new_node, set_config
from flowstudio.graph.field_texts import FieldText, rewrite_texts
from flowstudio.graph.issues import Fix, FlowPath
from flowstudio.graph.layout import COLUMN_STEP, lay_out
from flowstudio.graph.models import FlowEdge, FlowGraph, FlowNode, nodes_by_id
from flowstudio.graph.nesting import graph_at, locate, replace_graph_at, with_node
from flowstudio.graph.structure import Crossing, Structure, structure_of

Edit = Callable[[FlowGraph], FlowGraph]
LevelPath = tuple[str, ...]


class LazyFixes(Sequence[Fix]):
    """Worked out when first looked at, since a banner shows only a few of a thousand issues."""

    def __init__(self, offer: Callable[[], Iterable[Fix]]) -> None:
        self._offer = offer

    @functools.cached_property
    def _fixes(self) -> tuple[Fix, ...]:
        return tuple(self._offer())

    def __len__(self) -> int:
        return len(self._fixes)

    @overload
    def __getitem__(self, index: int) -> Fix: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Fix]: ...
    def __getitem__(self, index: int | slice) -> Fix | Sequence[Fix]:
        return self._fixes[index]


def _at(path: LevelPath, change: Callable[[FlowGraph, FlowGraph], FlowGraph]) -> Edit:
    def edit(root: FlowGraph) -> FlowGraph:
        return replace_graph_at(root, path, change(graph_at(root, path), root))

    return edit


def _on_node(full_id: str, change: Callable[[FlowGraph, FlowNode], FlowGraph]) -> Edit:
    def edit(root: FlowGraph) -> FlowGraph:
        if (place := locate(root, full_id)) is None:
            return root
        return _at(place[0], lambda graph, _: change(graph, nodes_by_id(graph)[place[1]]))(root)

    return edit


def set_field(full_id: str, field: FlowPath, value: Any) -> Edit:
    def change(graph: FlowGraph, node: FlowNode) -> FlowGraph:
        written = node.config.model_dump()
        *parents, last = field
        part: Any = written
        for key in parents:
            part = part[key]
        part[last] = value
        return set_config(graph, node.id, {str(field[0]): written[str(field[0])]})

    return _on_node(full_id, change)


def respell(full_id: str, old: tuple[str, ...], name: str) -> Edit:
    def rewrite(text: FieldText) -> str:
        return rename_reference(text.source, old, name, text.is_template)

    def change(graph: FlowGraph, node: FlowNode) -> FlowGraph:
        return with_node(graph, node, node.replace(config=rewrite_texts(node.config, rewrite)))

    return _on_node(full_id, change)


def _without(graph: FlowGraph, edges: Sequence[FlowEdge]) -> FlowGraph:
    return graph.replace(edges=[edge for edge in graph.edges if edge not in edges])


def _wire(graph: FlowGraph, source: str, branch: str | None, target: str) -> FlowGraph:
    """Unlike a gesture on the canvas, this also replaces a stale edge that the outlet has adopted."""
    edge_id = names.edge_id(source, branch, target, {edge.id for edge in graph.edges})
    rest = _without(graph, structure_of(graph).wires[source].get(branch, [])).edges
    return graph.replace(edges=[*rest, FlowEdge(id=edge_id, source=source, target=target, branch=branch)])


def _add_near(
    graph: FlowGraph, root: FlowGraph, node_type: str, near: FlowNode | None, side: int
) -> FlowGraph:
    """Adds a node, last in the list, in the column beside `near` and clear of the cards there."""
    x, y = (near.position.x + side * COLUMN_STEP, near.position.y) if near else (0, 0)
    node = new_node(root, node_type, x, y)
    return lay_out(add_node(graph, node), [node.id], (x, y))


def remove_edges(path: LevelPath, edges: Sequence[FlowEdge]) -> Edit:
    return _at(path, lambda graph, _: _without(graph, edges))


def wire(path: LevelPath, source: str, branch: str | None, target: str) -> Edit:
    return _at(path, lambda graph, _: _wire(graph, source, branch, target))


def relabel(path: LevelPath, edge: FlowEdge, branch: str | None) -> Edit:
    moved = edge.replace(branch=branch)
    return _at(path, lambda graph, _: graph.replace(edges=[moved if e == edge else e for e in graph.edges]))


def add_trigger(path: LevelPath) -> Edit:
    def change(graph: FlowGraph, root: FlowGraph) -> FlowGraph:
        first = structure_of(graph).entry
        leftmost = min(graph.nodes, key=lambda node: node.position.x, default=None)
        graph = _add_near(
            graph, root, "trigger", leftmost if first is None else nodes_by_id(graph)[first], -1
        )
        return graph if first is None else _wire(graph, graph.nodes[-1].id, None, first)

    return _at(path, change)


def leave_loop(path: LevelPath, crossing: Crossing) -> Edit:
    def change(graph: FlowGraph, root: FlowGraph) -> FlowGraph:
        graph = _add_near(graph, root, "break", nodes_by_id(graph)[crossing.source], 1)
        return _wire(graph, crossing.source, crossing.branch, graph.nodes[-1].id)

    return _at(path, change)


def run_in_parallel(path: LevelPath, source: str, branch: str | None) -> Edit:
    def change(graph: FlowGraph, root: FlowGraph) -> FlowGraph:
        structure = structure_of(graph)
        targets = list(dict.fromkeys(edge.target for edge in structure.wires[source][branch]))
        labels = [f"branch {number}" for number in range(1, len(targets) + 1)]
        graph = _add_near(graph, root, "parallel", nodes_by_id(graph)[source], 1)
        fork = graph.nodes[-1].id
        graph = _wire(set_config(graph, fork, {"branches": labels}), source, branch, fork)
        for label, target in zip(labels, targets, strict=True):
            graph = _wire(graph, fork, label, target)
        join = _meeting_point(structure, source, branch, targets)
        return graph if join is None else _wire(graph, fork, None, join)

    return _at(path, change)


def _meeting_point(structure: Structure, source: str, branch: str | None, starts: list[str]) -> str | None:
    """The first node that two of the paths share, or else the end of the body that one of them reaches."""
    owners = [body.owner_id for body in structure.bodies.get(source, ())]
    owners += [source] if branch in structure.body_outlets(source) else []
    ends = {source, *owners, *(structure.targets[owner].get(None) for owner in owners)}
    first_seen: dict[str, str] = {}
    shared = []
    pending = [(start, start) for start in starts]
    seen = set(pending)
    for node_id, start in pending:  # grows while it is walked
        if first_seen.setdefault(node_id, start) != start:
            shared.append(node_id)
        if node_id not in ends:
            onward = [(target, start) for target in structure.targets[node_id].values()]
            pending.extend(step for step in dict.fromkeys(onward) if step not in seen)
            seen.update(onward)
    return next(itertools.chain(shared, (node_id for node_id in first_seen if node_id in ends)), None)
