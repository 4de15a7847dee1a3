"""Connecting, splicing and deleting."""

from collections.abc import Iterable

from flowstudio.graph import names
from flowstudio.graph.edits.finding import existing_node
from flowstudio.graph.models import (
    FlowEdge,
    FlowGraph,
    FlowNode,
    IfNode,
    PlaceholderNode,
    edges_by_source,
    nodes_by_id,
)
from flowstudio.graph.nesting import EditRefused
from flowstudio.graph.outlets import has_inlet, outlets_of, title_of


def can_connect(graph: FlowGraph, source: str, branch: str | None, target: str) -> bool:
    return _objection(graph, source, branch, target) is None


def _objection(graph: FlowGraph, source: str, branch: str | None, target: str) -> str | None:
    nodes = nodes_by_id(graph)
    if source not in nodes or target not in nodes:
        return "That node is no longer in the flow."
    if source == target:
        return "A node cannot lead to itself."
    if not has_inlet(nodes[target]):
        return f"Nothing can lead to “{title_of(nodes[target])}”."
    # A placeholder's outlets are unknown, but those that are wired can be rewired.
    wired = edges_by_source(graph).get(source, []) if isinstance(nodes[source], PlaceholderNode) else []
    if branch not in [outlet.branch for outlet in outlets_of(nodes[source])] + [e.branch for e in wired]:
        outlet = f"outlet “{branch}”" if branch else "outlet"
        return f"“{title_of(nodes[source])}” has no {outlet}."
    return None


def _edges_on(graph: FlowGraph, node: FlowNode, branch: str | None) -> list[FlowEdge]:
    """A node with nothing to choose between takes its edge whatever stale label that has."""
    edges = edges_by_source(graph).get(node.id, [])
    plain = all(outlet.role in ("default", "error") for outlet in outlets_of(node))
    if branch is None and plain and not isinstance(node, PlaceholderNode):
        return [edge for edge in edges if edge.branch != "error"]
    return [edge for edge in edges if edge.branch == branch]


def _with_edges(graph: FlowGraph, changes: dict[str, tuple[str, str | None, str] | None]) -> FlowGraph:
    """Rewires or drops edges by id. Each stays in its place, which keeps a diff of the export small."""
    ids = [edge.id for edge in graph.edges]
    taken = set(ids).difference(changes)
    edges = []
    for edge_id, edge in zip(ids, graph.edges, strict=True):
        if edge_id not in changes:
            edges.append(edge)
        elif ends := changes[edge_id]:
            edges.append(edge.replace(id=names.edge_id(*ends, taken), branch=ends[1], target=ends[2]))
            taken.add(edges[-1].id)
    return graph.replace(edges=edges)


def connect(graph: FlowGraph, source: str, branch: str | None, target: str) -> FlowGraph:
    """An outlet has one edge, so this replaces what it had."""
    if objection := _objection(graph, source, branch, target):
        raise EditRefused(objection)
    earlier = _edges_on(graph, nodes_by_id(graph)[source], branch)
    if [(edge.branch, edge.target) for edge in earlier] == [(branch, target)]:
        return graph
    if earlier:
        dropped = dict.fromkeys(edge.id for edge in earlier)
        return _with_edges(graph, dropped | {earlier[0].id: (source, branch, target)})
    edge_id = names.edge_id(source, branch, target, {edge.id for edge in graph.edges})
    return graph.replace(
        edges=[*graph.edges, FlowEdge(id=edge_id, source=source, target=target, branch=branch)]
    )


def splice(graph: FlowGraph, node_id: str, edge_id: str) -> FlowGraph:
    """Puts a node into an edge. The path goes on from the node's default outlet."""
    node = existing_node(graph, node_id)
    edge = next((edge for edge in graph.edges if edge.id == edge_id), None)
    if edge is None:
        raise EditRefused("That connection is no longer in the flow.")
    if node_id in (edge.source, edge.target) or not has_inlet(node) or not outlets_of(node):
        raise EditRefused(f"“{title_of(node)}” cannot go into this connection.")
    return connect(
        _with_edges(graph, {edge.id: (edge.source, edge.branch, node_id)}), node_id, None, edge.target
    )


def delete(
    graph: FlowGraph, node_ids: Iterable[str], edge_ids: Iterable[str] = (), heal: bool = False
) -> FlowGraph:
    """With `heal`, an edge into a deleted node leads on to where that node's path went."""
    doomed = set(node_ids) & nodes_by_id(graph).keys()
    cut = set(edge_ids)
    changes: dict[str, tuple[str, str | None, str] | None] = {}
    for edge in graph.edges:
        if edge.id in cut or edge.source in doomed:
            changes[edge.id] = None
        elif edge.target in doomed:
            target = _survivor_after(graph, edge.target, doomed) if heal else None
            changes[edge.id] = (
                None if target in (None, edge.source) else (edge.source, edge.branch, str(target))
            )
    if changes:
        graph = _with_edges(graph, changes)
    return graph.replace(nodes=[node for node in graph.nodes if node.id not in doomed]) if doomed else graph


def _survivor_after(graph: FlowGraph, node_id: str, doomed: set[str]) -> str | None:
    passed = set()
    while node_id in doomed:
        passed.add(node_id)
        node = nodes_by_id(graph)[node_id]
        onward = _edges_on(graph, node, None)
        if not onward and isinstance(node, IfNode | PlaceholderNode):
            onward = [edge for edge in edges_by_source(graph).get(node_id, []) if edge.branch != "error"]
        targets = {edge.target for edge in onward}
        if len(targets) != 1 or targets <= passed:
            return None
        node_id = targets.pop()
    return node_id if node_id in nodes_by_id(graph) else None
