"""Card sizes, and automatic layout: left to right, each node's outlets leading to rows in their order.

General layered layouts reorder a node's successors to save crossings, which would put "else" above "yes".
"""

import bisect
import math
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from flowstudio.graph.limits import MAX_COORDINATE
from flowstudio.graph.models import FlowGraph, FlowNode, NoteNode, TriggerNode
from flowstudio.graph.nesting import with_nodes
from flowstudio.graph.outlets import outlets_of

CARD_WIDTH = 232
COLUMN_STEP = CARD_WIDTH + 88
ROW_GAP = 48
_LANE = 64  # kept free of cards for an edge that skips columns
_CLEARANCE = 16

# Nodes are handled by index, since a file may repeat an id.
_Links = dict[int, list[int]]
_Points = dict[int, tuple[float, float]]


class Box(NamedTuple):
    top: float
    left: float
    bottom: float
    right: float


def card_height(node: FlowNode) -> int:
    if isinstance(node, NoteNode):
        return whole_pixels(node.config.height)
    outlets = outlets_of(node)
    return 64 if all(outlet.role in ("default", "error") for outlet in outlets) else 52 + 24 * len(outlets)


def box_of(node: FlowNode, at: tuple[float, float] | None = None) -> Box:
    x, y = at or (node.position.x, node.position.y)
    width = node.config.width if isinstance(node, NoteNode) else CARD_WIDTH
    return Box(y, x, y + card_height(node), x + width)


def moved_to(node: FlowNode, x: float, y: float) -> FlowNode:
    x, y = (whole_pixels(max(-MAX_COORDINATE, min(value, MAX_COORDINATE))) for value in (x, y))
    if (x, y) == (node.position.x, node.position.y):
        return node
    return node.replace(position=node.position.replace(x=x, y=y))


def lay_out(
    graph: FlowGraph, only: Collection[str] | None = None, origin: tuple[float, float] | None = None
) -> FlowGraph:
    """Arranges these nodes of one level, or all but its notes, clear of the others."""
    chosen = None if only is None else set(only)
    indexes = [
        index
        for index, node in enumerate(graph.nodes)
        if (not isinstance(node, NoteNode) if chosen is None else node.id in chosen)
    ]
    return place(graph, indexes, origin)


def place(graph: FlowGraph, indexes: list[int], origin: tuple[float, float] | None = None) -> FlowGraph:
    """Without an origin, each piece goes beside a node that it is wired to, or else below everything."""
    nodes = list(graph.nodes)
    moving = set(indexes)
    links = _links(graph)
    obstacles = sorted(box_of(node) for index, node in enumerate(nodes) if index not in moving)

    def settle(piece: list[int], x: float, y: float) -> None:
        points = _arrange(nodes, piece, links)
        boxes = [box_of(nodes[index], point) for index, point in points.items()]
        width, height = max(box.right for box in boxes), max(box.bottom for box in boxes)
        for box in obstacles:
            beside = box.right + _CLEARANCE <= x or x + width + _CLEARANCE <= box.left
            if not beside and box.top < y + height + _CLEARANCE and y < box.bottom + _CLEARANCE:
                y = box.bottom + ROW_GAP
        bisect.insort(obstacles, Box(y, x, y + height, x + width))
        for index, (right, down) in points.items():
            nodes[index] = moved_to(nodes[index], x + right, y + down)

    loose = set(moving)
    if origin is None:
        for piece, x, y in _attached_pieces(nodes, moving, links):
            settle(piece, x, y)
            loose.difference_update(piece)
        origin = (
            min((box.left for box in obstacles), default=0),
            max((box.bottom + ROW_GAP for box in obstacles), default=0),
        )
    if loose:
        settle(sorted(loose), *origin)
    return with_nodes(graph, nodes)


def _links(graph: FlowGraph) -> _Links:
    """Each node's targets, in the order of its outlets."""
    index_of = {node.id: index for index, node in enumerate(graph.nodes)}
    ranks = [{outlet.branch: rank for rank, outlet in enumerate(outlets_of(node))} for node in graph.nodes]
    wired = sorted(
        (source, ranks[source].get(edge.branch, len(ranks[source])), index_of[edge.target])
        for edge in graph.edges
        if (source := index_of.get(edge.source)) is not None and edge.target in index_of
    )
    links: _Links = {index: [] for index in range(len(graph.nodes))}
    for source, _, target in wired:
        links[source].append(target)
    return links


def _attached_pieces(
    nodes: list[FlowNode], moving: set[int], links: _Links
) -> Iterator[tuple[list[int], float, float]]:
    """Each connected set of moving nodes that is wired to one that stays, and where it should begin."""
    neighbours: _Links = {index: [] for index in moving}
    after: list[tuple[int, int, int]] = []
    before: list[tuple[int, int, int]] = []
    for source, targets in links.items():
        for target in targets:
            if source in moving and target in moving:
                neighbours[source].append(target)
                neighbours[target].append(source)
            elif target in moving:
                after.append((target, source, COLUMN_STEP))
            elif source in moving:
                before.append((source, target, -COLUMN_STEP))
    waiting = set(moving)
    for start, anchor, step in after + before:
        if start in waiting:
            waiting.remove(start)
            piece = [start]
            for index in piece:
                joined = waiting.intersection(neighbours[index])
                waiting -= joined
                piece += joined
            yield sorted(piece), nodes[anchor].position.x + step, nodes[anchor].position.y


def _forward_links(starts: Iterable[int], links: _Links) -> _Links:
    """The links without those that close a cycle. Every node is listed after all that it leads to."""
    forward: _Links = {}
    on_path: dict[int, list[int]] = {}
    for start in starts:
        if start in forward:
            continue
        on_path[start] = []
        walk = [(start, iter(links[start]))]
        while walk:
            source, targets = walk[-1]
            target = next(targets, None)
            if target is None:
                forward[source] = on_path.pop(source)
                walk.pop()
            elif target not in on_path:
                on_path[source].append(target)
                if target not in forward:
                    on_path[target] = []
                    walk.append((target, iter(links[target])))
    return forward


def _arrange(nodes: list[FlowNode], piece: list[int], all_links: _Links) -> _Points:
    """Columns by longest path. An outlet's whole branch is placed before the next one starts below it."""
    members = set(piece)
    links = {index: list(dict.fromkeys(t for t in all_links[index] if t in members)) for index in piece}
    targeted = {target for targets in links.values() for target in targets}
    starts = sorted(piece, key=lambda index: (not isinstance(nodes[index], TriggerNode), index in targeted))
    forward = _forward_links(starts, links)

    column = dict.fromkeys(piece, 0)
    unplaced_sources = dict.fromkeys(piece, 0)
    for source in reversed(forward):
        for target in forward[source]:
            column[target] = max(column[target], column[source] + 1)
            unplaced_sources[target] += 1

    points: _Points = {}
    floors: list[float] = []  # for each column, the first free y in it and in all to its right
    lanes: dict[int, float] = {}
    highest_source: dict[int, float] = {}

    def claim(first: int, last: int, wish: float, height: float) -> float:
        floors.extend([0] * (last + 1 - len(floors)))
        y = max(wish, floors[first])
        below = bisect.bisect_left(floors, -(y + height), key=lambda floor: -floor)
        floors[below : last + 1] = [y + height] * (last + 1 - below)
        return y

    pending: list[tuple[int | None, int]] = [(None, index) for index in reversed(starts) if not column[index]]
    while pending:
        origin, index = pending.pop()
        if origin is not None:
            origin_y = points[origin][1]
            highest_source[index] = min(origin_y, highest_source.get(index, origin_y))
            if column[index] > column[origin] + 1 and index not in lanes:
                lanes[index] = claim(column[origin] + 1, column[index] - 1, origin_y, _LANE + ROW_GAP)
            unplaced_sources[index] -= 1
        if not unplaced_sources[index]:
            wish = lanes.get(index, highest_source.get(index, 0))
            y = claim(column[index], column[index], wish, card_height(nodes[index]) + ROW_GAP)
            points[index] = (column[index] * COLUMN_STEP, y)
            pending += [(index, target) for target in reversed(forward[index])]
    return points


def whole_pixels(coordinate: float) -> int:
    """Halves round up, as in JavaScript; Python's round() would send them to the even neighbour."""
    return math.floor(coordinate + 0.5)
