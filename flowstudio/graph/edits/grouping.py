"""Folding nodes into a group and back. Neither ever changes what a flow does."""

from collections.abc import Callable, Collection, Iterable

from flowstudio.graph import names
from flowstudio.graph.configs import AssignConfig, TriggerConfig
from flowstudio.graph.edits.finding import existing_node
from flowstudio.graph.edits.wiring import delete
from flowstudio.graph.groups import Expansion, Outline, blank_for, entry_problem, first_step
from flowstudio.graph.layout import COLUMN_STEP, ROW_GAP, box_of, moved_to
from flowstudio.graph.models import (
    AssignNode,
    FlowEdge,
    FlowGraph,
    FlowNode,
    GroupConfig,
    GroupNode,
    NoteNode,
    TriggerNode,
    nodes_by_id,
)
from flowstudio.graph.nesting import SEPARATOR, EditRefused
from flowstudio.graph.outlets import title_of
from flowstudio.graph.structure import Structure, structure_of

# Only a default outlet can leave a group, so a case or an error that leaves it passes through this node.
_EXIT = AssignConfig(label="Leave the group")


def group(graph: FlowGraph, ids: Iterable[str]) -> tuple[FlowGraph, str]:
    chosen = {node_id: existing_node(graph, node_id) for node_id in ids}
    _refuse_ungroupable(graph, chosen)
    members = [node for node in graph.nodes if node.id in chosen]
    entering = [e for e in graph.edges if e.target in chosen and e.source not in chosen]
    leaving = [e for e in graph.edges if e.source in chosen and e.target not in chosen]
    inner = FlowGraph(
        nodes=members, edges=[e for e in graph.edges if e.source in chosen and e.target in chosen]
    )
    first = _only(
        graph, [e.target for e in entering], "A group has one way in, but these nodes are entered at"
    )
    _only(graph, [e.target for e in leaving], "A group has one way out, but these nodes lead on to")
    if first is None and entry_problem(structure_of(inner)):
        raise EditRefused(
            "A group has one way in, but these nodes have no single first one. Wire them first."
        )
    inner = _with_start(inner, first or structure_of(inner).entry)
    inner, exit_ids = _with_exit(inner, leaving, structure_of(graph))

    group_id = names.node_id("group", nodes_by_id(graph))
    card = GroupNode(id=group_id, type="flow.call", config=GroupConfig(graph=inner))
    nodes = [moved_to(card, *_corner(members)) if node is members[0] else node for node in graph.nodes]
    edges = [
        e.replace(target=group_id) if e.target in chosen else e for e in graph.edges if e.source not in chosen
    ]
    for edge in leaving[:1]:
        fresh = names.edge_id(group_id, None, edge.target)
        edges.append(edge.replace(id=fresh if exit_ids else edge.id, source=group_id, branch=None))
    grouped = graph.replace(nodes=[node for node in nodes if node.id not in chosen], edges=edges)

    before, prefix = structure_of(graph), group_id + SEPARATOR
    changed = _first_change(
        before,
        _spliced(grouped, group_id, inner).structure,
        lambda node_id: prefix + node_id if node_id in chosen else node_id,
        passing={prefix + node_id for node_id in exit_ids},
    )
    if changed is not None:
        raise EditRefused(_why_not(graph, chosen, changed))
    if before.entry is not None and structure_of(grouped).entry != (
        group_id if before.entry in chosen else before.entry
    ):
        raise EditRefused("Grouping these nodes would leave no single first node. Add a trigger first.")
    return grouped, group_id


def _refuse_ungroupable(graph: FlowGraph, chosen: dict[str, FlowNode]) -> None:
    structure = structure_of(graph)
    if not chosen:
        raise EditRefused("Select the nodes to group.")
    if not chosen.keys().isdisjoint(structure.triggers):
        raise EditRefused("The trigger cannot go into a group.")
    if any(edge.source in chosen or edge.target in chosen for edge in structure.dangling):
        raise EditRefused("An edge of these nodes leads to a node that is not in the flow. Remove it first.")
    for node_id, bodies in structure.bodies.items():
        if node_id not in chosen and bodies and bodies[-1].owner_id in chosen:
            raise EditRefused(
                f"That would cut {_named(graph, bodies[-1].owner_id)} off from its body. "
                f"Select {_named(graph, node_id)} too."
            )


def _named(graph: FlowGraph, node_id: str) -> str:
    return f"“{title_of(nodes_by_id(graph)[node_id])}”"


def _only(graph: FlowGraph, node_ids: list[str], refusal: str) -> str | None:
    distinct = list(dict.fromkeys(node_ids))
    if len(distinct) > 1:
        raise EditRefused(f"{refusal} both {_named(graph, distinct[0])} and {_named(graph, distinct[1])}.")
    return distinct[0] if distinct else None


def _why_not(graph: FlowGraph, chosen: Collection[str], node_id: str) -> str:
    if node_id in chosen and None not in structure_of(graph).targets[node_id]:
        return (
            f"A path ends at {_named(graph, node_id)}, but in a group it would go on. End it with a Finish."
        )
    return f"Grouping these nodes would change what follows {_named(graph, node_id)}."


def _corner(nodes: list[FlowNode]) -> tuple[float, float]:
    cards = [node for node in nodes if not isinstance(node, NoteNode)] or nodes
    return min(card.position.x for card in cards), min(card.position.y for card in cards)


def _with_start(inner: FlowGraph, first: str | None) -> FlowGraph:
    """A trigger marks the way in, whatever is later added to the group or wired back to its first node."""
    start = TriggerNode(
        id=names.unused("start", nodes_by_id(inner)), type="trigger", config=TriggerConfig(label="Start")
    )
    x, y = _corner(inner.nodes)
    edges = inner.edges
    if first is not None:
        y = nodes_by_id(inner)[first].position.y
        edge_id = names.edge_id(start.id, None, first, {edge.id for edge in edges})
        edges = [FlowEdge(id=edge_id, source=start.id, target=first), *edges]
    return inner.replace(nodes=[moved_to(start, x - COLUMN_STEP, y), *inner.nodes], edges=edges)


def _with_exit(inner: FlowGraph, leaving: list[FlowEdge], outer: Structure) -> tuple[FlowGraph, list[str]]:
    if all(outer.wires[edge.source].get(None) == [edge] for edge in leaving):
        return inner, []
    way_out = AssignNode(id=names.unused("exit", nodes_by_id(inner)), type="assign", config=_EXIT)
    last = max(inner.nodes, key=lambda node: box_of(node).right)
    nodes = [*inner.nodes, moved_to(way_out, box_of(last).right + ROW_GAP * 2, last.position.y)]
    edges = [*inner.edges, *(edge.replace(target=way_out.id) for edge in leaving)]
    return inner.replace(nodes=nodes, edges=edges), [way_out.id]


def _spliced(graph: FlowGraph, group_id: str, inner: FlowGraph) -> Expansion:
    """Only this group is opened; other groups stand for themselves on both sides of a comparison."""
    return Expansion(Outline(structure_of(graph), ((group_id, Outline(structure_of(inner), ())),)))


def _first_change(
    old: Structure, new: Structure, renamed: Callable[[str], str], passing: Collection[str]
) -> str | None:
    """The first node of `old` after which a run of `new` could go differently. `passing` nodes do nothing."""
    old_errors, new_errors = ({(c.source, c.branch) for c in side.crossings} for side in (old, new))
    for node_id in old.order:
        if (twin := renamed(node_id)) not in new.reachable:
            return node_id
        expected = {branch: None if to is None else renamed(to) for branch, to in old.routes[node_id].items()}
        actual = {
            branch: new.routes[to].get(None) if to is not None and to in passing else to
            for branch, to in new.routes[twin].items()
        }
        # Unwired, the default outlet, or a case that falls back to it, ends the body just the same.
        ended = dict.fromkeys(o.branch for o in old.shapes[node_id].outlets if o.role in ("default", "case"))
        if ended | expected != ended | actual:
            return node_id
        if any(((node_id, branch) in old_errors) != ((twin, branch) in new_errors) for branch in actual):
            return node_id
    return None


def ungroup(graph: FlowGraph, group_id: str) -> tuple[FlowGraph, list[str]]:
    card = existing_node(graph, group_id)
    if not isinstance(card, GroupNode):
        raise EditRefused(f"“{title_of(card)}” is not a group.")
    inner, prefix = card.config.graph, group_id + SEPARATOR
    expansion = _spliced(graph, group_id, inner)
    _refuse_unspliceable(graph, card, expansion)

    taken = {node.id.partition(SEPARATOR)[0] for node in graph.nodes}
    members: dict[str, FlowNode] = {}  # by the id that the expansion gives them
    for node in _placed(graph, card, [node for node in inner.nodes if not isinstance(node, TriggerNode)]):
        members[prefix + node.id] = node.replace(id=names.unused(node.id.replace(SEPARATOR, "_"), taken))
        taken.add(members[prefix + node.id].id)
    members.update(dict.fromkeys(expansion.blanks, blank_for(card)))

    def renamed(node_id: str) -> str:
        return members[node_id].id if node_id in members else node_id

    freed = {node.id: node for node in members.values()}
    nodes = [node for old in graph.nodes for node in (freed.values() if old is card else [old])]
    result = graph.replace(nodes=nodes, edges=_rewired(graph, card, expansion.structure.edges, renamed))
    _refuse_lost_entry(graph, card, structure_of(result).entry, renamed)
    for node in freed.values():
        if node.id == group_id or node.config == _EXIT:
            result = _without_if_needless(result, node.id)
    return result, [node_id for node_id in freed if node_id in nodes_by_id(result)]


def _refuse_unspliceable(graph: FlowGraph, card: GroupNode, expansion: Expansion) -> None:
    inner = structure_of(card.config.graph)
    dropped = [structure_of(graph).wires[card.id], *(inner.wires[trigger] for trigger in inner.triggers)]
    reason = expansion.unexpanded.get(card.id)
    if expansion.repeated_ids or inner.dangling:
        reason = "it has a repeated id or an edge to a missing node"
    elif any(len({edge.target for edge in wires.get(None, ())}) > 1 for wires in dropped):
        reason = "two edges leave it, or its trigger"
    if reason:
        raise EditRefused(f"“{title_of(card)}” cannot be ungrouped: {reason}.")


def _refuse_lost_entry(
    graph: FlowGraph, card: GroupNode, entry: str | None, renamed: Callable[[str], str]
) -> None:
    expected = structure_of(graph).entry
    if expected == card.id:
        first = first_step(structure_of(card.config.graph))
        onward = structure_of(graph).targets[card.id].get(None)
        expected = onward if first is None else renamed(card.id + SEPARATOR + first)
    if structure_of(graph).entry is not None and entry != expected:
        raise EditRefused("Ungrouping would leave no single first node here. Add a trigger first.")


def _placed(graph: FlowGraph, card: GroupNode, nodes: list[FlowNode]) -> list[FlowNode]:
    """Where the card is; if the card was moved since, also clear of the cards around it."""
    if not nodes or _corner(nodes) == (card.position.x, card.position.y):
        return nodes
    dx, dy = card.position.x - _corner(nodes)[0], card.position.y - _corner(nodes)[1]
    tops, lefts, bottoms, rights = zip(*map(box_of, nodes), strict=True)
    top, left, bottom, right = min(tops), min(lefts) + dx, max(bottoms), max(rights) + dx
    for box in sorted(box_of(n) for n in graph.nodes if n is not card and not isinstance(n, NoteNode)):
        if box.left < right and left < box.right and box.top < bottom + dy and top + dy < box.bottom:
            dy = box.bottom + ROW_GAP - top
    return [moved_to(node, node.position.x + dx, node.position.y + dy) for node in nodes]


def _rewired(
    graph: FlowGraph, card: GroupNode, edges: list[FlowEdge], renamed: Callable[[str], str]
) -> list[FlowEdge]:
    """Edges keep the ids they had where they can, so that grouping and ungrouping is no change."""
    prefix = card.id + SEPARATOR
    inner_ids = {prefix + edge.id: edge.id for edge in card.config.graph.edges}
    taken = {edge.id for edge in graph.edges if edge.source != card.id}
    spare = [edge.id for edge in graph.edges if edge.source == card.id]
    rewired = []
    for edge in edges:
        source, target, edge_id = renamed(edge.source), renamed(edge.target), edge.id
        if edge.source not in nodes_by_id(graph) or edge.source == card.id:
            edge_id = inner_ids.get(edge.id) or (spare.pop() if spare else "")
            if not edge_id or edge_id in taken:
                edge_id = names.edge_id(source, edge.branch, target, taken)
            taken.add(edge_id)
        rewired.append(edge.replace(id=edge_id, source=source, target=target))
    return rewired


def _without_if_needless(graph: FlowGraph, node_id: str) -> FlowGraph:
    """Takes out a node that does nothing, unless an outlet into it would then mean something else."""
    onward = structure_of(graph).targets[node_id].get(None)
    edges = [e.replace(target=onward) if e.target == node_id and onward else e for e in graph.edges]
    bare = delete(graph.replace(edges=edges), [node_id])
    old, new = structure_of(graph), structure_of(bare)
    is_same = old.entry == new.entry and _first_change(new, old, str, passing={node_id}) is None
    return bare if is_same else graph
