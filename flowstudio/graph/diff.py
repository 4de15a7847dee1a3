"""What changed between two versions of a flow. A diff is empty exactly when the canonical forms are equal."""

import json
from bisect import insort
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any, NamedTuple

from flowstudio.graph.canonical import (
    canonical_edge,
    canonical_node,
    canonical_node_json,
    canonical_value,
    graphs_differ,
)
from flowstudio.graph.layout import ROW_GAP, box_of, moved_to
from flowstudio.graph.models import FlowEdge, FlowGraph, FlowNode, NoteNode, nodes_by_id
from flowstudio.graph.names import unused
from flowstudio.graph.nesting import SEPARATOR, inner_graph, with_inner_graph
from flowstudio.graph.outlets import title_of
from flowstudio.graph.values import remembered

_ABSENT: Any = object()
_SHOWN_CHARACTERS = 120
_SHOWN_TITLES = 2


class FieldChange(NamedTuple):
    path: tuple[str | int, ...]  # JSON keys within the config; outside it, within the node or graph
    before: Any  # None where there was no such key
    after: Any

    def __str__(self) -> str:
        name = ".".join(map(str, self.path))
        if self.before is None and self.after is None:
            return f"{name}: a null was added or removed"
        before, after = (json.dumps(value, ensure_ascii=False) for value in (self.before, self.after))
        # Two long texts are shown from just before where they part.
        same = next((at for at, (a, b) in enumerate(zip_longest(before, after)) if a != b), 0)
        start = same - 20 if same > _SHOWN_CHARACTERS - 20 else 0
        return f"{name}: {_excerpt(before, start)} → {_excerpt(after, start)}"


def _excerpt(text: str, start: int) -> str:
    end = start + _SHOWN_CHARACTERS
    return ("…" if start else "") + text[start:end] + ("…" if len(text) > end else "")


@dataclass(frozen=True)
class GraphDiff:
    """Nodes and edges at every level, by the full ids that they have in `overlay(old, new)`."""

    added: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    changed: dict[str, list[FieldChange]] = field(default_factory=dict)
    moved: list[str] = field(default_factory=list)
    added_edges: list[str] = field(default_factory=list)
    removed_edges: list[str] = field(default_factory=list)
    regrouped: set[str] = field(default_factory=set)  # of the added and removed: only left or joined a group
    edited_inside: list[str] = field(default_factory=list)  # groups and subflows that hold a difference
    other: list[FieldChange] = field(default_factory=list)  # keys beside "nodes" and "edges"
    titles: dict[str, str] = field(default_factory=dict)  # of the nodes above
    edge_titles: dict[str, str] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.titles or self.edge_titles or self.other)

    def summary(self) -> str:
        kinds = {
            "added": [each for each in self.added if each not in self.regrouped],
            "removed": [each for each in self.removed if each not in self.regrouped],
            "grouped": [each for each in self.removed if each in self.regrouped],
            "ungrouped": [each for each in self.added if each in self.regrouped],
            "changed": list(self.changed),
        }
        parts = [f"{verb} {self._named(ids)}" for verb, ids in kinds.items() if ids]
        # Wiring comes with every added or removed node, and says nothing then.
        if self.edge_titles and not self.added and not self.removed:
            verb = "rewired" if self.added_edges and self.removed_edges else "added"
            count = max(len(self.added_edges), len(self.removed_edges))
            parts.append(f"{verb if self.added_edges else 'removed'} {_counted(count, 'connection')}")
        if self.moved:
            parts.append(f"moved {self._named(self.moved)}")
        if self.other:
            parts.append("changed other data")
        text = "; ".join(parts) or "no changes"
        return text[0].upper() + text[1:]

    def _named(self, ids: list[str]) -> str:
        if len(ids) > _SHOWN_TITLES:
            return _counted(len(ids), "node")
        return " and ".join(self.titles[full_id] for full_id in ids)

    def lines(self) -> list[str]:
        lines = [f"+ {self.titles[full_id]} ({full_id})" for full_id in self.added]
        lines += [f"- {self.titles[full_id]} ({full_id})" for full_id in self.removed]
        for full_id, changes in self.changed.items():
            lines += [f"~ {self.titles[full_id]} ({full_id})", *(f"    {change}" for change in changes)]
        lines += [f"> {self.titles[full_id]} ({full_id}) moved" for full_id in self.moved]
        lines += [f"- connection {self.edge_titles[edge]} ({edge})" for edge in self.removed_edges]
        lines += [f"+ connection {self.edge_titles[edge]} ({edge})" for edge in self.added_edges]
        return lines + [f"~ {change}" for change in self.other]


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def diff_graphs(old: FlowGraph, new: FlowGraph) -> GraphDiff:
    diff = GraphDiff()
    _compare(diff, old, new, "")
    return diff


def only_moved(old: FlowGraph, new: FlowGraph) -> bool:
    """Whether nothing but positions differs. Quick enough for every keystroke, unlike a whole diff."""
    same_nodes = all(
        before and after and canonical_node(_at_origin(before)) == canonical_node(_at_origin(after))
        for before, after in _node_pairs(old, new)
    )
    return same_nodes and not graphs_differ(old.replace(nodes=[]), new.replace(nodes=[]))


@remembered
def _at_origin(node: FlowNode) -> FlowNode:
    if inner := inner_graph(node):
        node = with_inner_graph(node, inner.replace(nodes=list(map(_at_origin, inner.nodes))))
    return node.replace(position=node.position.replace(x=0, y=0))


def _compare(diff: GraphDiff, old: FlowGraph, new: FlowGraph, prefix: str) -> None:
    if not graphs_differ(old, new):
        return
    folded, unfolded = _members_of_groups_only_in(new, old), _members_of_groups_only_in(old, new)
    for before, after in _node_pairs(old, new):
        node = after or before
        assert node is not None
        full_id = prefix + node.id
        diff.titles[full_id] = _title(node)
        if before and after:
            _compare_nodes(diff, before, after, full_id)
        else:
            (diff.added if after else diff.removed).append(full_id)
            twin = (unfolded if after else folded).get(node.id)
            if twin and canonical_node(twin.replace(position=node.position)) == canonical_node(node):
                diff.regrouped.add(full_id)
    for graph, edges, ids in (
        (old, _removed_edges(old, new), diff.removed_edges),
        (new, _edges_only_in(new, old), diff.added_edges),
    ):
        for edge in edges:
            ids.append(prefix + edge.id)
            diff.edge_titles[prefix + edge.id] = _edge_title(graph, edge)
    place = (prefix.removesuffix(SEPARATOR),) if prefix else ()
    diff.other.extend(_field_changes(old.model_extra or {}, new.model_extra or {}, place))


def _members_of_groups_only_in(graph: FlowGraph, other: FlowGraph) -> dict[str, FlowNode]:
    groups = (inner_graph(node) for node in graph.nodes if node.id not in nodes_by_id(other))
    return {node.id: node for group in groups if group for node in group.nodes}


def _node_pairs(old: FlowGraph, new: FlowGraph) -> Iterator[tuple[FlowNode | None, FlowNode | None]]:
    """The two versions of each node that differs. A faulty file may have several nodes under one id."""
    versions: dict[str, tuple[list[FlowNode], list[FlowNode]]] = {}
    for side, graph in ((1, new), (0, old)):
        for node in graph.nodes:
            versions.setdefault(node.id, ([], []))[side].append(node)
    for befores, afters in versions.values():
        if len(befores) > 1 or len(afters) > 1:
            befores.sort(key=canonical_node)
            afters.sort(key=canonical_node)
        for before, after in zip_longest(befores, afters):
            if before is not after and not (
                before and after and canonical_node(before) == canonical_node(after)
            ):
                yield before, after


def _compare_nodes(diff: GraphDiff, old: FlowNode, new: FlowNode, full_id: str) -> None:
    before, after = _fields(old), _fields(new)
    if any(before["position"][axis] != after["position"][axis] for axis in "xy"):
        diff.moved.append(full_id)
        after["position"] = {**after["position"], **{axis: before["position"][axis] for axis in "xy"}}
    changes = [
        change._replace(path=change.path[1:]) if change.path[0] == "config" and change.path[1:] else change
        for change in _field_changes(before, after, ())
    ]
    if changes:
        diff.changed.setdefault(full_id, []).extend(changes)
    old_inner, new_inner = inner_graph(old), inner_graph(new)
    if old_inner and new_inner and graphs_differ(old_inner, new_inner):
        diff.edited_inside.append(full_id)
        _compare(diff, old_inner, new_inner, full_id + SEPARATOR)


def _fields(node: FlowNode) -> dict[str, Any]:
    fields = canonical_node_json(node)
    if inner_graph(node):
        fields["config"] = {**fields["config"], "graph": "(inline)"}
    return fields


def _field_changes(before: Any, after: Any, path: tuple[str | int, ...]) -> Iterator[FieldChange]:
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            yield from _field_changes(before.get(key, _ABSENT), after.get(key, _ABSENT), (*path, key))
    elif isinstance(before, list) and isinstance(after, list):
        for index, pair in enumerate(zip_longest(before, after, fillvalue=_ABSENT)):
            yield from _field_changes(*pair, (*path, index))
    elif before is _ABSENT or after is _ABSENT or canonical_value(before) != canonical_value(after):
        yield FieldChange(path, None if before is _ABSENT else before, None if after is _ABSENT else after)


def _edges_only_in(graph: FlowGraph, other: FlowGraph) -> list[FlowEdge]:
    if graph.edges is other.edges:
        return []
    shared = set(map(canonical_edge, other.edges))
    return [edge for edge in graph.edges if canonical_edge(edge) not in shared]


def _removed_edges(old: FlowGraph, new: FlowGraph) -> list[FlowEdge]:
    """A rewired edge may have kept its id, and its earlier course needs one of its own."""
    kept = {edge.id for edge in new.edges}
    taken = kept | {edge.id for edge in old.edges}
    return [
        edge.replace(id=unused(f"{edge.id} before", taken)) if edge.id in kept else edge
        for edge in _edges_only_in(old, new)
    ]


def _title(node: FlowNode) -> str:
    return _excerpt(" ".join(title_of(node).split()), 0)


def _edge_title(graph: FlowGraph, edge: FlowEdge) -> str:
    nodes = nodes_by_id(graph)
    source, target = (_title(nodes[end]) if end in nodes else end for end in (edge.source, edge.target))
    return f"{source} [{edge.branch}] → {target}" if edge.branch else f"{source} → {target}"


def overlay(old: FlowGraph, new: FlowGraph) -> FlowGraph:
    """The new version plus what was removed from the old one, for display."""
    if not graphs_differ(old, new):
        return new
    nodes = []
    for node in new.nodes:
        before = nodes_by_id(old).get(node.id)
        old_inner, new_inner = inner_graph(before) if before else None, inner_graph(node)
        nodes.append(
            with_inner_graph(node, overlay(old_inner, new_inner)) if old_inner and new_inner else node
        )
    nodes += _clear_of(nodes, [node for node in old.nodes if node.id not in nodes_by_id(new)])
    return new.replace(nodes=nodes, edges=[*new.edges, *_removed_edges(old, new)])


def _clear_of(cards: list[FlowNode], removed: list[FlowNode]) -> Iterator[FlowNode]:
    """Each is moved down until it covers no card: its replacement usually stands where it stood."""
    taken = sorted(box_of(card) for card in cards if not isinstance(card, NoteNode))
    for node in removed:
        top, left, bottom, right = box_of(node)
        y = top
        for other_top, other_left, other_bottom, other_right in taken:
            if (
                left < other_right
                and other_left < right
                and y < other_bottom
                and other_top < y + bottom - top
            ):
                y = other_bottom + ROW_GAP
        insort(taken, box_of(node, (left, y)))
        yield node if y == top else moved_to(node, left, y)
