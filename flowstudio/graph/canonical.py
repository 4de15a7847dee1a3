"""The one definition of "the same flow", shared by the save gate, the badge and the diff."""

import json
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from flowstudio.graph.layout import whole_pixels
from flowstudio.graph.models import FlowEdge, FlowGraph, FlowNode
from flowstudio.graph.nesting import inner_graph, own_json
from flowstudio.graph.reading import GraphSource, read_graph
from flowstudio.graph.values import difference, remembered

Part = TypeVar("Part")

_encode = json.JSONEncoder(sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode


def canonical_graph(graph: GraphSource) -> str:
    """JSON with nodes and edges sorted by id, keys sorted, and positions in whole pixels."""
    return _canonical_text(read_graph(graph))


@remembered
def _canonical_text(graph: FlowGraph) -> str:
    nodes = sorted((node.id, canonical_node(node)) for node in graph.nodes)
    edges = sorted((edge.id, canonical_edge(edge)) for edge in graph.edges)
    return _object(
        graph.model_extra or {},
        nodes=f"[{','.join(text for _, text in nodes)}]",
        edges=f"[{','.join(text for _, text in edges)}]",
    )


def graphs_differ(a: GraphSource, b: GraphSource) -> bool:
    """Whether the canonical forms differ, looking only at the parts that the graphs do not share."""
    a, b = read_graph(a), read_graph(b)
    return (
        _parts_differ(a.nodes, b.nodes, canonical_node)
        or _parts_differ(a.edges, b.edges, canonical_edge)
        or canonical_value(a.model_extra or {}) != canonical_value(b.model_extra or {})
    )


def _parts_differ(ours: Sequence[Part], theirs: Sequence[Part], text_of: Callable[[Part], str]) -> bool:
    if ours is theirs or len(ours) != len(theirs):
        return ours is not theirs
    only_ours, only_theirs = difference(ours, theirs)
    return sorted(map(text_of, only_ours)) != sorted(map(text_of, only_theirs))


@remembered
def canonical_node(node: FlowNode) -> str:
    data = canonical_node_json(node)
    if inner := inner_graph(node):
        return _object(data, config=_object(data["config"], graph=canonical_graph(inner)))
    return canonical_value(data)


def canonical_node_json(node: FlowNode) -> dict[str, Any]:
    """Without the graph inside it."""
    data = own_json(node)
    rounded = {"x": whole_pixels(node.position.x), "y": whole_pixels(node.position.y)}
    return {**data, "position": {**data["position"], **rounded}}


@remembered
def canonical_edge(edge: FlowEdge) -> str:
    return canonical_value(edge.model_dump())


def canonical_value(value: Any) -> str:
    """Text, because in Python True == 1, while in JSON it is 1.0 that equals 1."""
    return _encode(_with_plain_numbers(value))


def _with_plain_numbers(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_plain_numbers(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_plain_numbers(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _object(values: dict[str, Any], **texts: str) -> str:
    """An object of which some members are canonical text already."""
    members = {key: canonical_value(value) for key, value in values.items() if key not in texts} | texts
    return "{" + ",".join(f"{_encode(key)}:{text}" for key, text in sorted(members.items())) + "}"
