"""Graphs from and to JSON. Legacy shapes are normalized here, at every level, and never migrated."""

import logging
import re
from typing import Any

from pydantic import ValidationError

from flowstudio.graph.catalog import CATALOG
from flowstudio.graph.foreign import refuse_foreign
from flowstudio.graph.json_text import MAX_DEPTH, UnreadableError, as_json, decode, dump_json, load_json
from flowstudio.graph.layout import place
from flowstudio.graph.limits import MAX_COORDINATE, MAX_NESTING, MAX_READ_EDGES, MAX_READ_NODES
from flowstudio.graph.models import FlowGraph, FlowNode, PlaceholderNode, with_data_as_config
from flowstudio.graph.names import edge_id, unused
from flowstudio.graph.nesting import JSON_LEVELS_PER_GRAPH

log = logging.getLogger(__name__)

# What the public functions take: a graph, or its JSON as data or as text.
GraphSource = FlowGraph | dict[str, Any] | str | bytes

_Object = dict[str, Any]
_DECIMAL = re.compile(r"-?[0-9]{1,20}(\.[0-9]{1,20})?")


def read_graph(raw: Any) -> FlowGraph:
    """From JSON text, bytes or plain data, which is neither changed nor kept."""
    if isinstance(raw, FlowGraph):
        return raw
    if not isinstance(raw, str | bytes):
        return graph_from_json(as_json(raw))
    try:
        return graph_from_json(load_json(raw))
    except UnreadableError as error:
        error.text = error.text or decode(raw)
        raise


def parse_graph(raw: Any) -> FlowGraph | None:
    """None, logged, if `raw` is no graph."""
    try:
        return read_graph(raw)
    except UnreadableError as error:
        log.warning("A flow's graph could not be read. %s", error)
        return None


def dump_graph(graph: GraphSource) -> dict[str, Any]:
    return read_graph(graph).model_dump()


def graph_text(graph: FlowGraph) -> str:
    return dump_json(dump_graph(graph))


def graph_from_json(data: Any, nesting: int = 0) -> FlowGraph:
    """From what `load_json` returned."""
    if nesting > MAX_NESTING:
        raise UnreadableError(f"Groups and subflows are nested more than {MAX_NESTING} deep.")
    data = _unwrapped(data, nesting)
    written = _listed(data, "node", MAX_READ_NODES)
    edges = _edges(_listed(data, "edge", MAX_READ_EDGES))
    nodes = [_node(node, number, nesting) for number, node in enumerate(written, 1)]
    graph = FlowGraph.model_validate({**data, "nodes": nodes, "edges": edges})
    graph = graph.replace(
        nodes=[
            _rescued(node, raw) if type(node) is PlaceholderNode and node is not given else node
            for node, given, raw in zip(graph.nodes, nodes, written, strict=True)
        ]
    )
    unplaced = [index for index, node in enumerate(written) if not _is_position(node.get("position"))]
    return place(graph, unplaced) if unplaced else graph


def _rescued(node: PlaceholderNode, written: _Object) -> FlowNode:
    """Other programs write null for an unfilled field. A node with other faults stays as written."""
    block, config = CATALOG.get(node.type), node.raw.get("config")
    if block and isinstance(config, dict):
        try:
            block.config.model_validate(config)
        except ValidationError as error:
            faulty = {key for fault in error.errors() for key in fault["loc"][:1]}
            filled = {key: value for key, value in config.items() if value is not None or key not in faulty}
            again = FlowGraph.model_validate({"nodes": [{**node.raw, "config": filled}]}).nodes[0]
            if not isinstance(again, PlaceholderNode):
                return again
    return node.replace(raw=written)


def _unwrapped(data: Any, nesting: int) -> _Object:
    """A stored row holds its graph under `graph`, and a text column holds it as JSON text."""
    while True:
        if isinstance(data, str) and data.lstrip().startswith(("{", "null")):
            try:
                data = load_json(data, MAX_DEPTH - nesting * JSON_LEVELS_PER_GRAPH)
            except UnreadableError as error:
                raise UnreadableError(f"The graph, held as JSON text, cannot be read. {error}") from None
        elif isinstance(data, dict) and "graph" in data and "nodes" not in data:
            data = data["graph"]
        else:
            break
    if data is None or data == {}:
        return {}
    refuse_foreign(data)
    if not isinstance(data, dict) or not data.keys() & {"nodes", "edges"}:
        raise UnreadableError('This is JSON, but not a flow: a flow is an object with "nodes" and "edges".')
    return data


def _listed(data: _Object, kind: str, limit: int) -> list[_Object]:
    items = data.get(kind + "s")
    if items is None:
        return []
    if not isinstance(items, list):
        raise UnreadableError(f'"{kind}s" must be a list.')
    if len(items) > limit:
        raise UnreadableError(f"It has {len(items):,} {kind}s, and no more than {limit:,} can be read.")
    for number, item in enumerate(items, 1):
        if not isinstance(item, dict):
            raise UnreadableError(f'Entry {number} of "{kind}s" must be an object.')
    return items


def _name(value: Any, key: str, kind: str, number: int) -> str:
    if isinstance(value, str):
        return value
    if type(value) is int:
        return str(value)
    problem = f'has no "{key}"' if value is None else f'needs text as its "{key}"'
    raise UnreadableError(f'Entry {number} of "{kind}s" {problem}.')


def _is_position(position: Any) -> bool:
    """JavaScript saves a coordinate that went wrong as null. Such a node counts as having no position."""
    return (
        isinstance(position, dict) and _is_coordinate(position.get("x")) and _is_coordinate(position.get("y"))
    )


def _is_coordinate(value: Any) -> bool:
    if isinstance(value, str) and _DECIMAL.fullmatch(value):
        value = float(value)
    return type(value) in (int, float) and bool(abs(value) <= MAX_COORDINATE)


def _node(written: _Object, number: int, nesting: int) -> _Object | PlaceholderNode:
    node = {**written, "id": _name(written.get("id"), "id", "node", number)}
    if not _is_position(node.get("position")):
        node["position"] = {}
    if node.get("config") is None:
        node = with_data_as_config(node)
    config = node["config"]
    if node.get("type") in ("flow.call", "subflow") and isinstance(config, dict) and "graph" in config:
        try:
            inner = None if config["graph"] in (None, "") else graph_from_json(config["graph"], nesting + 1)
        except UnreadableError as error:
            kept = {key: node[key] for key in ("id", "type", "position")}
            return PlaceholderNode(**kept, raw=written, problem=f"Its graph cannot be read. {error}")
        node["config"] = {**config, "graph": inner}
    return node


def _edge(written: _Object, number: int) -> _Object:
    edge = dict(written)
    if "branch" not in edge:
        edge["branch"] = edge.pop("sourceHandle", None)
    for end in ("source", "target"):
        if type(edge.get(end)) is not str:
            edge[end] = _name(edge.get(end), end, "edge", number)
    for key in ("id", "branch"):
        if (value := edge.get(key)) is not None and type(value) is not str:
            edge[key] = _name(value, key, "edge", number)
    return edge


def _edges(written: list[_Object]) -> list[_Object]:
    edges = [_edge(edge, number) for number, edge in enumerate(written, 1)]
    taken: set[str] = set()
    unnamed = []
    for edge in edges:
        # Edits address an edge by its id, so a repeated one is no better than none.
        if edge.get("id") and edge["id"] not in taken:
            taken.add(edge["id"])
        else:
            unnamed.append(edge)
    repeats: dict[str, int] = {}
    for edge in unnamed:
        stem = edge_id(
            edge["source"], None if edge["branch"] == "default" else edge["branch"], edge["target"]
        )
        repeats[stem] = repeats.get(stem, 0) + 1
        edge["id"] = unused(stem, taken, "#", first=repeats[stem])
        taken.add(edge["id"])
    return edges
