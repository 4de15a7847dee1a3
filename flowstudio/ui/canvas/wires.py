"""All the edges of a level, as one layer. An item for each would cost a Python call for each in a frame."""

from collections.abc import Callable, Iterable, Mapping, Set
from typing import Literal

from PySide6.QtCore import QMarginsF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPainterPathStroker, QTransform

from flowstudio.graph.models import FlowEdge
from flowstudio.graph.outlets import ERROR_OUTLET, outlets_of
from flowstudio.graph.values import difference
from flowstudio.ui.canvas.geometry import (
    ARROW,
    INLET_Y,
    Obstacles,
    backward_path,
    bounds_of,
    forward_path,
    padded,
    runs_backward,
)
from flowstudio.ui.canvas.inks import pen
from flowstudio.ui.canvas.items import NodeItem
from flowstudio.ui.theme import mix, theme

Tone = Literal["plain", "error", "stale", "taken", "added", "removed"]

_WIDTH = 1.5
_INK = QMarginsF(3, 3, 3, 3)
# Finding a free lane searches the cards, which for thousands of backward wires would take seconds.
_MAX_STEERED = 100


class Wire:
    __slots__ = ("_ends", "backward", "box", "edge", "path", "source", "target", "tone")

    def __init__(self, edge: FlowEdge, source: NodeItem, target: NodeItem) -> None:
        self.edge, self.source, self.target = edge, source, target
        self.tone: Tone = "plain"
        self.route()

    def route(self, obstacles: Obstacles | None = None) -> None:
        self._ends = x1, y1, x2, y2 = self._ends_now()
        self.backward = runs_backward(x1, x2 + ARROW)
        if self.backward:
            start, end = QPointF(x1, y1), QPointF(x2, y2)
            self.path = backward_path(start, end, self.source.box, self.target.box, obstacles)
        else:
            self.path = forward_path(x1, y1, x2, y2)
        self.box = self.path.controlPointRect().marginsAdded(_INK)

    def is_astray(self) -> bool:
        return self._ends != self._ends_now()

    def follow(self) -> None:
        """After a card has moved. If both ends moved alike, the wire keeps its shape."""
        before, now = self._ends, self._ends_now()
        dx, dy = now[0] - before[0], now[1] - before[1]
        if now == before:
            return
        if (dx, dy) == (now[2] - before[2], now[3] - before[3]):
            self._ends = now
            self.path.translate(dx, dy)
            self.box = self.box.translated(dx, dy)
        else:
            self.route()

    def _ends_now(self) -> tuple[float, float, float, float]:
        source, target = self.source, self.target
        y1 = source.top + source.outlet_height(self.edge.branch)
        return source.left + source.width, y1, target.left - ARROW, target.top + INLET_Y

    def resting_tone(self) -> Tone:
        branch = self.edge.branch
        if branch not in self.source.outlet_y:
            return "stale"
        # A case, too, may be labelled "error".
        return "error" if branch == "error" and ERROR_OUTLET in outlets_of(self.source.node) else "plain"


class WireLayer:
    """`spoil` is told each area in which the resting wires no longer look as they did."""

    def __init__(self, spoil: Callable[[QRectF], None], obstacles: Obstacles) -> None:
        self.by_id: dict[str, Wire] = {}
        self.lifted: set[Wire] = set()  # left out of the resting picture while a gesture moves them
        self._edges: list[FlowEdge] = []
        self._last_removed: dict[str, Wire] = {}  # an undo wants them back
        self._spoil = spoil
        self._obstacles = obstacles

    def reconcile(self, edges: list[FlowEdge], cards: Mapping[str, NodeItem], recast: bool) -> set[NodeItem]:
        """Returns the cards at the ends of the wires that changed. `recast`: cards have come or gone."""
        taken_out, put_in = difference(self._edges, edges)
        self._edges, by_id = edges, self.by_id
        if recast:
            gone, put_in = by_id, edges
            by_id = self.by_id = {}
        else:
            gone = {edge.id: by_id.pop(edge.id) for edge in taken_out if edge.id in by_id}
        changed, relabelled, spoiled = [], [], []
        for edge in put_in:
            edge_id, source, target = edge.id, cards.get(edge.source), cards.get(edge.target)
            if source is None or target is None or edge_id in by_id:
                continue
            wire = gone.get(edge_id)
            if wire and wire.source is source and wire.target is target:
                by_id[edge_id] = gone.pop(edge_id)
                if wire.edge is not edge:
                    wire.edge = edge
                    changed.append(wire)
                    relabelled.append(wire)
                continue
            wire = self._last_removed.pop(edge_id, None)
            if wire and wire.edge is edge and wire.source is source and wire.target is target:
                wire.follow()
            else:
                wire = Wire(edge, source, target)
            by_id[edge_id] = wire
            changed.append(wire)
            spoiled.append(wire.box)
        self._last_removed = gone or self._last_removed
        self._spoil(bounds_of(spoiled + [wire.box for wire in gone.values()]))
        self.reroute(relabelled, frozenset())
        changed += gone.values()
        return {wire.source for wire in changed} | {wire.target for wire in changed}

    def reroute(self, wires: Iterable[Wire], moved: Set[NodeItem]) -> None:
        """Those of these wires that no longer meet their ports, or whose cards have moved."""
        spoiled = []
        for wire in wires:
            if wire.source in moved or wire.target in moved or wire.is_astray():
                spoiled.append(wire.box)
                wire.route()
                spoiled.append(wire.box)
        self._spoil(bounds_of(spoiled))

    def set_tones(self, wires: Iterable[Wire], tone_of: Callable[[Wire], Tone]) -> None:
        spoiled = []
        for wire in wires:
            if (tone := tone_of(wire)) != wire.tone:
                wire.tone = tone
                spoiled.append(wire.box)
        self._spoil(bounds_of(spoiled))

    def lift(self, wires: Iterable[Wire]) -> None:
        self.lifted = set(wires)
        self._spoil(bounds_of(wire.box for wire in self.lifted))

    def put_down(self) -> None:
        wires, self.lifted = self.lifted, set()
        self._spoil(bounds_of(wire.box for wire in wires))
        self.steer(self.by_id.values())

    def touching(self, cards: set[NodeItem]) -> list[Wire]:
        return [wire for wire in self.by_id.values() if wire.source in cards or wire.target in cards]

    def resting_in(self, area: QRectF) -> list[Wire]:
        meets, lifted = area.intersects, self.lifted
        return [wire for wire in self.by_id.values() if meets(wire.box) and wire not in lifted]

    def paint_lifted(self, painter: QPainter, area: QRectF) -> None:
        meets = area.intersects
        paint_wires(painter, [wire for wire in self.lifted if meets(wire.box)])

    def nearest(self, point: QPointF, reach: float) -> Wire | None:
        found = None
        near = self.resting_in(padded(QRectF(point, point), reach))
        stroker = QPainterPathStroker()
        for width in (2 * reach, reach, reach / 3):
            stroker.setWidth(width)
            near = [wire for wire in near if stroker.createStroke(wire.path).contains(point)]
            found = near[-1] if near else found
        return found

    def steer(self, wires: Iterable[Wire]) -> None:
        """Leads the backward ones around the cards in their way."""
        backward = [wire for wire in wires if wire.backward]
        for wire in backward[:_MAX_STEERED]:
            path, box = wire.path, wire.box
            wire.route(self._obstacles)
            if wire.path != path:
                self._spoil(box.united(wire.box))


def paint_wires(painter: QPainter, wires: Iterable[Wire]) -> None:
    by_tone: dict[Tone, list[QPainterPath]] = {"plain": []}
    for wire in wires:
        by_tone.setdefault(wire.tone, []).append(wire.path)
    tokens = theme()
    colors = {
        "plain": tokens.edge,
        "error": mix(tokens.edge, tokens.error, 0.6),
        "stale": tokens.warning,
        "taken": tokens.success,
        "added": tokens.success,
        "removed": tokens.error,
    }
    for tone, paths in by_tone.items():
        width = 2 if tone in ("taken", "added") else _WIDTH
        stroke(painter, paths, colors[tone], width, dashed=tone in ("stale", "removed"))


def stroke(
    painter: QPainter, paths: list[QPainterPath], color: QColor, width: float, *, dashed: bool = False
) -> None:
    """Qt strokes a hairline four times faster than a wider pen, so thin lines are built from hairlines."""
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    scale = painter.deviceTransform().m11()
    pixels = width * scale
    if pixels > 2 or (dashed and pixels > 1):
        painter.setPen(pen(color, width, dashed=dashed))
        offsets = [(0.0, 0.0)]
    else:
        painter.setPen(pen(color, 0, dashed=dashed))
        paths = [_joined(paths)]
        spread = (pixels - 1) / 2 / scale
        offsets = [(-spread, -spread), (spread, 0), (0, spread)] if pixels > 1.1 else [(0.0, 0.0)]
    world = painter.worldTransform()
    draw = painter.drawPath
    for dx, dy in offsets:
        painter.setWorldTransform(QTransform.fromTranslate(dx, dy) * world)
        for path in paths:
            draw(path)
    painter.setWorldTransform(world)


def _joined(paths: list[QPainterPath]) -> QPainterPath:
    """A path that has been drawn keeps 3 KB for the next time, and a flow has thousands."""
    whole = QPainterPath()
    for path in paths:
        whole.addPath(path)
    return whole
