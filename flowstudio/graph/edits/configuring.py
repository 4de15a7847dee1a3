"""Changing what a node does."""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import ValidationError

from flowstudio.graph.configs import ActionConfig
from flowstudio.graph.edits.finding import existing_node
from flowstudio.graph.edits.renaming import carry_loop_names, carry_outlets
from flowstudio.graph.fields import field_specs
from flowstudio.graph.json_text import UnreadableError, as_json, load_json
from flowstudio.graph.models import (
    FlowGraph,
    GroupNode,
    LoopNode,
    PlaceholderNode,
    SubflowNode,
    with_data_as_config,
)
from flowstudio.graph.nesting import EditRefused, inner_graph, own_json, with_node, with_nodes
from flowstudio.graph.reading import read_graph


def set_config(graph: FlowGraph, node_id: str, changes: Mapping[str, Any]) -> FlowGraph:
    """Sets fields by their JSON keys. What refers to a renamed case, branch, loop or item name follows."""
    node = existing_node(graph, node_id)
    if isinstance(node, PlaceholderNode):
        return _set_in_placeholder(graph, node, changes)
    before = own_json(node)["config"]
    model = type(node.config)
    values = dict(changes)
    try:
        kept = {}
        if isinstance(node, GroupNode | SubflowNode):
            inner = values.pop("graph", node.config.graph)
            kept["graph"] = None if inner is None else read_graph(inner)
        config = model.model_validate({**before, **as_json(values), **kept})
    except UnreadableError as error:
        raise EditRefused(str(error)) from None
    except ValidationError as error:
        first = error.errors()[0]
        title = next(
            (spec.title for spec in field_specs(model) if (spec.key,) == first["loc"][:1]), "Settings"
        )
        raise EditRefused(f"{title}: {first['msg'].removeprefix('Value error, ')}.") from None
    changed = node.replace(config=config)
    # Compared as text, since in Python True == 1 and the order of keys does not count.
    if inner_graph(changed) is inner_graph(node) and repr(own_json(changed)["config"]) == repr(before):
        return graph
    if isinstance(node, LoopNode) and isinstance(changed, LoopNode):
        return carry_loop_names(graph, node, changed)
    return carry_outlets(with_node(graph, node, changed), node, changed)


def _set_in_placeholder(graph: FlowGraph, node: PlaceholderNode, changes: Mapping[str, Any]) -> FlowGraph:
    raw = with_data_as_config(node.raw)
    config = raw["config"]
    if not isinstance(config, dict):
        raise EditRefused("This node could not be read. Repair its JSON first.")
    return replace_node_json(graph, node.id, {**raw, "config": {**config, **changes}})


def replace_node_json(graph: FlowGraph, node_id: str, raw: Any) -> FlowGraph:
    """Reads a node anew from data or JSON text. It keeps its id, its position and so its edges."""
    node = existing_node(graph, node_id)
    try:
        written = load_json(raw) if isinstance(raw, str | bytes) else raw
        if not isinstance(written, dict):
            raise EditRefused('A node is a JSON object with a "type" and a "config".')
        kept = {"id": node.id, "position": node.position.model_dump()}
        changed = read_graph({"nodes": [{**written, **kept}], "edges": []}).nodes[0]
    except UnreadableError as error:
        raise EditRefused(str(error)) from None
    return graph if repr(changed.model_dump()) == repr(node.model_dump()) else with_node(graph, node, changed)


def set_disabled(graph: FlowGraph, ids: Iterable[str], disabled: bool) -> FlowGraph:
    """Only actions can be disabled; other nodes among the ids are left as they are."""
    chosen = set(ids)
    return with_nodes(
        graph,
        [
            node.replace(config=node.config.replace(disabled=disabled))
            if node.id in chosen
            and isinstance(node.config, ActionConfig)
            and node.config.disabled != disabled
            else node
            for node in graph.nodes
        ],
    )
