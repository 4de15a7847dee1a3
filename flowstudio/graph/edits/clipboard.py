"""Copy and paste. The clipboard holds ordinary flow JSON."""

import re
from collections.abc import Iterable

from flowstudio.graph import names
from flowstudio.graph.edits.nodes import has_trigger
from flowstudio.graph.edits.renaming import (
    context_nodes,
    context_path,
    keys_read,
    output_key_of,
    rename_keys_throughout,
)
from flowstudio.graph.json_text import UnreadableError
from flowstudio.graph.layout import moved_to
from flowstudio.graph.models import FlowGraph, TriggerNode, nodes_by_id
from flowstudio.graph.nesting import EditRefused, Path, check_caps, graph_at, replace_graph_at
from flowstudio.graph.opening import open_flow_data
from flowstudio.graph.reading import graph_text


def copy_nodes(graph: FlowGraph, ids: Iterable[str]) -> str:
    chosen = set(ids)
    nodes = [node for node in graph.nodes if node.id in chosen]
    edges = [edge for edge in graph.edges if edge.source in chosen and edge.target in chosen]
    return graph_text(FlowGraph(nodes=nodes, edges=edges))


def paste(root: FlowGraph, path: Path, text: str, x: float, y: float) -> tuple[FlowGraph, list[str]]:
    """Adds the nodes with their top left corner at x, y. A second trigger is left out."""
    try:
        pasted = open_flow_data(text, "").graph
    except UnreadableError as error:
        raise EditRefused(f"The clipboard holds no nodes. {error}") from None
    level = graph_at(root, path)
    if not pasted.nodes:
        raise EditRefused("The clipboard holds no nodes.")
    if has_trigger(level):
        pasted = pasted.replace(nodes=[node for node in pasted.nodes if not isinstance(node, TriggerNode)])
    if not pasted.nodes:
        raise EditRefused("A flow has one trigger, and the clipboard holds nothing else.")
    check_caps(pasted)
    pasted = _with_fresh_keys(pasted, graph_at(root, context_path(root, path)))
    pasted = _with_fresh_ids(pasted, level)
    right = x - min(node.position.x for node in pasted.nodes)
    down = y - min(node.position.y for node in pasted.nodes)
    nodes = [moved_to(node, node.position.x + right, node.position.y + down) for node in pasted.nodes]
    level = level.replace(
        nodes=[*level.nodes, *nodes], edges=[*level.edges, *pasted.edges] if pasted.edges else level.edges
    )
    return replace_graph_at(root, path, level), [node.id for node in nodes]


def _with_fresh_keys(pasted: FlowGraph, context: FlowGraph) -> FlowGraph:
    """A key that is still free stays, so that after cut and paste the rest of the flow finds it again."""
    in_use = set(map(output_key_of, context_nodes(context))) - {""}
    own = list(dict.fromkeys(map(output_key_of, context_nodes(pasted))))
    taken = in_use | set(own) | _keys_read(pasted) | _keys_read(context)
    renames = {}
    for key in own:
        if key in in_use:
            renames[key] = names.unused(re.sub(r"(?<=.)_\d{1,3}$", "", key), taken, first=2)
            taken.add(renames[key])
    return rename_keys_throughout(pasted, renames)


def _keys_read(graph: FlowGraph) -> set[str]:
    return {key for node in context_nodes(graph) for key in keys_read(node)}


def _with_fresh_ids(pasted: FlowGraph, level: FlowGraph) -> FlowGraph:
    taken = {*nodes_by_id(level), *(edge.id for edge in level.edges)}
    fresh: dict[str, str] = {}
    nodes, edges = [], []
    for node in pasted.nodes:
        fresh[node.id] = names.node_id(node.type, taken)
        taken.add(fresh[node.id])
        nodes.append(node.replace(id=fresh[node.id]))
    for edge in pasted.edges:
        if edge.source in fresh and edge.target in fresh:
            source, target = fresh[edge.source], fresh[edge.target]
            edge_id = names.edge_id(source, edge.branch, target, taken)
            taken.add(edge_id)
            edges.append(edge.replace(id=edge_id, source=source, target=target))
    return pasted.replace(nodes=nodes, edges=edges)
