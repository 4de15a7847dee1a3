"""Adding and moving nodes."""

from collections.abc import Collection, Mapping

from flowstudio.graph import names
from flowstudio.graph.catalog import CATALOG
from flowstudio.graph.edits.renaming import output_key_of
from flowstudio.graph.layout import lay_out, moved_to
from flowstudio.graph.models import FlowGraph, FlowNode, NoteNode, TriggerNode, nodes_by_id
from flowstudio.graph.nesting import EditRefused, all_nodes, with_nodes
from flowstudio.graph.reading import read_graph


def new_graph() -> FlowGraph:
    return read_graph({"nodes": [{"id": "trigger", "type": "trigger"}]})


def new_node(root: FlowGraph, block_type: str, x: float, y: float) -> FlowNode:
    block = CATALOG.get(block_type)
    if block is None:
        raise EditRefused(f"There is no block of type {block_type!r}.")
    others = [node for _, node in all_nodes(root)]
    config = dict(block.starter)
    if "output_key" in block.config.model_fields:
        stem = config.get("output_key") or names.type_stem(block_type)
        config["output_key"] = names.unused(stem, set(map(output_key_of, others)))
    node_id = names.node_id(block_type, {node.id for node in others})
    written = {"id": node_id, "type": block_type, "config": config}
    return moved_to(read_graph({"nodes": [written]}).nodes[0], x, y)


def has_trigger(graph: FlowGraph) -> bool:
    return any(isinstance(node, TriggerNode) for node in graph.nodes)


def add_node(graph: FlowGraph, node: FlowNode) -> FlowGraph:
    if node.id in nodes_by_id(graph):
        raise EditRefused(f"There is already a node with the id {node.id!r}.")
    if isinstance(node, TriggerNode) and has_trigger(graph):
        raise EditRefused("A flow has one trigger. To start it in more ways, add them to that trigger.")
    return graph.replace(nodes=[*graph.nodes, node])


def move_nodes(graph: FlowGraph, positions: Mapping[str, tuple[float, float]]) -> FlowGraph:
    return with_nodes(
        graph, [moved_to(node, *positions[node.id]) if node.id in positions else node for node in graph.nodes]
    )


def tidy(graph: FlowGraph, ids: Collection[str] | None = None) -> FlowGraph:
    """Lays out these cards, or all, from the corner where they are now. Notes stay."""
    cards = [
        node for node in graph.nodes if not isinstance(node, NoteNode) and (ids is None or node.id in ids)
    ]
    if not cards:
        return graph
    corner = (min(card.position.x for card in cards), min(card.position.y for card in cards))
    return lay_out(graph, [card.id for card in cards], corner)
