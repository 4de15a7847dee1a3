"""Where ports sit on a card, and the course of a wire between two ports."""

import functools
import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainterPath

from flowstudio.graph.layout import CARD_WIDTH, card_height
from flowstudio.graph.models import FlowNode, NoteNode
from flowstudio.graph.outlets import Outlet, outlets_of
from flowstudio.graph.values import remembered

GRID = 8
INLET_Y = 32
SHORT_CARD = 64
PLUS_OFFSET = 34  # from a free outlet to the centre of its "+"
ARROW = 8
MIN_NOTE = (96, 56)
# A note is cached as one picture, so a file that asks for an enormous one would exhaust memory.
MAX_NOTE = 4_000
# Scroll bars count in 32 bits, so a node further out than this could not be scrolled to.
WORLD = 1_000_000

_LANE_GAP = 28
_ELBOW = 14
_MIN_REACH = 36

Obstacles = Callable[[QRectF], list[QRectF]]


class Port(NamedTuple):
    """An outlet of a node."""

    node_id: str
    branch: str | None


def clamp(value: float, low: float, high: float) -> float:
    return low if value < low else high if value > high else value


def snapped(value: float) -> int:
    return round(value / GRID) * GRID


def distance(a: QPointF, b: QPointF) -> float:
    return math.hypot(a.x() - b.x(), a.y() - b.y())


def bounds_of(boxes: Iterable[QRectF]) -> QRectF:
    return functools.reduce(QRectF.united, boxes, QRectF())


def padded(box: QRectF, margin: float) -> QRectF:
    return box.adjusted(-margin, -margin, margin, margin)


def size_of(node: FlowNode) -> tuple[float, float]:
    if isinstance(node, NoteNode):
        return note_size(node.config.width, node.config.height)
    return CARD_WIDTH, card_height(node)


def note_size(width: float, height: float) -> tuple[float, float]:
    return clamp(width, MIN_NOTE[0], MAX_NOTE), clamp(height, MIN_NOTE[1], MAX_NOTE)


@remembered
def outlet_heights(node: FlowNode) -> dict[str | None, float]:
    """From the card's top, by branch."""
    outlets = outlets_of(node)
    if card_height(node) == SHORT_CARD:
        return {outlet.branch: 52 if outlet.role == "error" else INLET_Y for outlet in outlets}
    return {outlet.branch: 62 + 24 * row for row, outlet in enumerate(outlets)}


def caption_of(outlet: Outlet) -> str:
    return outlet.caption or "next"


def runs_backward(start_x: float, end_x: float) -> bool:
    return end_x < start_x + ARROW


def forward_path(x1: float, y1: float, x2: float, y2: float) -> QPainterPath:
    reach = (x2 - x1) / 2
    if reach < _MIN_REACH:  # or a steep wire would leave its port sideways
        reach = max(reach, min(abs(y2 - y1) * 0.3, _MIN_REACH))
    path = QPainterPath()
    path.moveTo(x1, y1)
    path.cubicTo(x1 + reach, y1, x2 - reach, y2, x2, y2)
    return path


def backward_path(
    start: QPointF, end: QPointF, source: QRectF, target: QRectF, obstacles: Obstacles | None = None
) -> QPainterPath:
    """Out to the right, back along a lane that is free of cards, and in from the left."""
    # A higher outlet swings wider, so that its wire neither merges with one below nor crosses a "+".
    above = source.bottom() - start.y()
    swing = 12 + above / 2 if above <= INLET_Y else min(PLUS_OFFSET + 10 + above / 4, 72)
    right, left = start.x() + swing, end.x() - 20
    upper, lower = sorted((source, target), key=QRectF.top)
    if lower.top() - upper.bottom() >= _LANE_GAP:
        lane = min((upper.bottom() + lower.top()) / 2, upper.bottom() + 2 * _LANE_GAP)
    else:
        lane = max(source.bottom(), target.bottom()) + _LANE_GAP
    for _ in range(6):
        in_the_way = obstacles(QRectF(left, lane - 8, right - left, 16)) if obstacles else []
        if not in_the_way:
            break
        lane = max(box.bottom() for box in in_the_way) + _LANE_GAP
    corners = [(right, start.y()), (right, lane), (left, lane), (left, end.y())]
    return _rounded([start, *(QPointF(x, y) for x, y in corners), end])


def _rounded(points: list[QPointF]) -> QPainterPath:
    def towards(corner: QPointF, other: QPointF) -> QPointF:
        length = distance(corner, other)
        return corner + (other - corner) * min(0.5, _ELBOW / length) if length else corner

    path = QPainterPath(points[0])
    for before, corner, after in zip(points, points[1:], points[2:], strict=False):
        path.lineTo(towards(corner, before))
        path.quadTo(corner, towards(corner, after))
    path.lineTo(points[-1])
    return path
