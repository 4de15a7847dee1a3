"""Looking nodes up."""

from collections.abc import Iterator
from typing import Any

from flowstudio.graph.models import FlowGraph, FlowNode, nodes_by_id
from flowstudio.graph.nesting import EditRefused, all_nodes, own_json
from flowstudio.graph.outlets import title_of
from flowstudio.graph.values import remembered


def existing_node(graph: FlowGraph, node_id: str) -> FlowNode:
    node = nodes_by_id(graph).get(node_id)
    if node is None:
        raise EditRefused("That node is no longer in the flow.")
    return node


def find_nodes(root: FlowGraph, text: str) -> list[str]:
    """The full ids of the nodes that hold every word, those with them in the title first."""
    words = text.casefold().split()
    found = [
        (full_id, title_of(node).casefold())
        for full_id, node in all_nodes(root)
        if words and (node.id == text.strip() or all(word in _searched_text(node) for word in words))
    ]
    return [full_id for full_id, _ in sorted(found, key=lambda hit: not all(w in hit[1] for w in words))]


@remembered
def _searched_text(node: FlowNode) -> str:
    """Leaves out defaults, or "fail" would find every action by its on_error."""
    config = own_json(node).get("config")
    defaults = type(node.config)().model_dump()
    if isinstance(config, dict):
        config = [value for key, value in config.items() if value != defaults.get(key)]
    return "\n".join([title_of(node), node.type, *_leaves(config)]).casefold()


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    elif value is not None:
        yield str(value)
