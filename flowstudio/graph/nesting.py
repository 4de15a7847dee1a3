"""Graphs within graphs. A path lists the groups and inline subflows entered, outermost first."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any

from flowstudio.graph.json_text import MAX_DEPTH, depth_of
from flowstudio.graph.limits import MAX_EDGES, MAX_GROUP_DEPTH, MAX_NESTING, MAX_NODES
from flowstudio.graph.models import FlowGraph, FlowNode, GroupNode, SubflowNode, nodes_by_id
from flowstudio.graph.values import remembered

SEPARATOR = "::"
JSON_LEVELS_PER_GRAPH = 4  # the graph, its list of nodes, the node and its config

Path = tuple[str, ...]
_EMPTY = FlowGraph.model_construct()


class EditRefused(Exception):
    """The edit was not made. The message is a sentence for the author."""


def inner_graph(node: FlowNode) -> FlowGraph | None:
    # Called for every node on every edit, and isinstance is slow on pydantic's classes.
    return node.config.graph if type(node) is GroupNode or type(node) is SubflowNode else None


def with_inner_graph(node: FlowNode, graph: FlowGraph) -> FlowNode:
    return node if graph is inner_graph(node) else node.replace(config=node.config.replace(graph=graph))


def with_nodes(graph: FlowGraph, nodes: list[FlowNode]) -> FlowGraph:
    """The same graph if these are the very nodes that it has."""
    unchanged = all(new is old for new, old in zip_longest(nodes, graph.nodes))
    return graph if unchanged else graph.replace(nodes=nodes)


def with_node(graph: FlowGraph, old: FlowNode, new: FlowNode) -> FlowGraph:
    if new is old:
        return graph
    return graph.replace(nodes=[new if node is old else node for node in graph.nodes])


@remembered
def own_json(node: FlowNode) -> dict[str, Any]:
    """A node's JSON without the graph inside it. Shared, so never to be changed."""
    return node.model_dump(exclude=None if inner_graph(node) is None else {"config": {"graph"}})


def graph_at(root: FlowGraph, path: Sequence[str]) -> FlowGraph:
    for node_id in path:
        root = _container(root, node_id).config.graph or _EMPTY
    return root


def replace_graph_at(root: FlowGraph, path: Sequence[str], graph: FlowGraph) -> FlowGraph:
    if not path:
        return graph
    node = _container(root, path[0])
    before = node.config.graph or _EMPTY
    after = replace_graph_at(before, path[1:], graph)
    return root if after is before else with_node(root, node, with_inner_graph(node, after))


def _container(graph: FlowGraph, node_id: str) -> GroupNode | SubflowNode:
    node = nodes_by_id(graph).get(node_id)
    if not isinstance(node, GroupNode | SubflowNode):
        raise EditRefused(f"There is no group {node_id!r} here.")
    return node


def locate(root: FlowGraph, full_id: str) -> tuple[Path, str] | None:
    nodes = nodes_by_id(root)
    if full_id in nodes:
        return (), full_id
    # An id may itself contain the separator, as those of an expanded graph do.
    parts = full_id.split(SEPARATOR)
    for cut in range(1, len(parts)):
        outer = nodes.get(SEPARATOR.join(parts[:cut]))
        if outer and (inner := inner_graph(outer)) and (found := locate(inner, SEPARATOR.join(parts[cut:]))):
            return (outer.id, *found[0]), found[1]
    return None


def node_at(root: FlowGraph, full_id: str) -> FlowNode | None:
    found = locate(root, full_id)
    return nodes_by_id(graph_at(root, found[0]))[found[1]] if found else None


def all_nodes(root: FlowGraph) -> Iterator[tuple[str, FlowNode]]:
    for node in root.nodes:
        yield node.id, node
        if inner := inner_graph(node):
            for inner_id, inner_node in all_nodes(inner):
                yield node.id + SEPARATOR + inner_id, inner_node


def check_caps(root: FlowGraph, before: FlowGraph | None = None) -> None:
    """What was already past a cap in `before` may stay so, or it could never be trimmed."""
    _check_level(root, before or _EMPTY, 0, 0)


def _check_level(graph: FlowGraph, before: FlowGraph, nesting: int, groups: int) -> None:
    if len(graph.nodes) > max(MAX_NODES, len(before.nodes)):
        raise EditRefused(
            f"A flow or group holds at most {MAX_NODES} nodes. Move some into a group or subflow."
        )
    if len(graph.edges) > max(MAX_EDGES, len(before.edges)):
        raise EditRefused(f"A flow or group holds at most {MAX_EDGES:,} connections.")
    for node in [new for new, old in zip_longest(graph.nodes, before.nodes) if new is not old and new]:
        if nesting * JSON_LEVELS_PER_GRAPH + 2 + _json_depth(node) > MAX_DEPTH:
            raise EditRefused(f"A flow's data can be nested at most {MAX_DEPTH} levels deep.")
        if (inner := inner_graph(node)) is None:
            continue
        earlier = nodes_by_id(before).get(node.id)
        inner_before = inner_graph(earlier) if earlier else None
        inner_groups = groups + 1 if isinstance(node, GroupNode) else 0
        if inner_before is None and inner_groups > MAX_GROUP_DEPTH:
            raise EditRefused(f"Groups can be nested at most {MAX_GROUP_DEPTH} deep.")
        if inner_before is None and nesting >= MAX_NESTING:
            raise EditRefused(f"Groups and subflows can be nested at most {MAX_NESTING} deep.")
        _check_level(inner, inner_before or _EMPTY, nesting + 1, inner_groups)


@remembered
def _json_depth(node: FlowNode) -> int:
    return depth_of(own_json(node))
