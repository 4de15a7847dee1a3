"""The tinted area behind each body of a loop, try or parallel."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QPainter

from flowstudio.graph.models import FlowGraph
from flowstudio.graph.outlets import title_of
from flowstudio.graph.structure import structure_of
from flowstudio.ui.canvas.geometry import bounds_of
from flowstudio.ui.canvas.inks import TEXT_ZOOM, draw_line_of_text, faded, font, pen
from flowstudio.ui.canvas.items import NodeItem
from flowstudio.ui.theme import theme

_OWNER_TYPES = ("loop", "try", "parallel")


@dataclass(eq=False)
class Tint:
    owner: NodeItem
    branch: str
    depth: int
    cards: list[NodeItem] = field(default_factory=list)
    inner: list["Tint"] = field(default_factory=list)
    box: QRectF = field(default_factory=QRectF)

    def color(self) -> QColor:
        tokens = theme()
        if self.owner.node.type == "try":
            return tokens.error if self.branch == "catch" else tokens.warning
        return tokens.accent if self.owner.node.type == "loop" else tokens.success

    def caption(self) -> str:
        return f"{title_of(self.owner.node)} · {self.branch}"


def tints_of(graph: FlowGraph, cards: Mapping[str, NodeItem]) -> list[Tint]:
    """Innermost first, and not yet measured."""
    if not any(node.type in _OWNER_TYPES for node in graph.nodes):
        return []
    tints: dict[tuple[str, str], Tint] = {}
    for node_id, bodies in structure_of(graph).bodies.items():
        outer = None
        for depth, (owner_id, branch) in enumerate(bodies):
            if (owner_id, branch) not in tints:
                tints[owner_id, branch] = Tint(cards[owner_id], branch, depth)
                if outer:
                    outer.inner.append(tints[owner_id, branch])
            outer = tints[owner_id, branch]
        if outer:
            outer.cards.append(cards[node_id])
    return sorted(tints.values(), key=lambda tint: -tint.depth)


def measure_tints(tints: list[Tint]) -> QRectF:
    """Fits each tint around its cards, and returns the area that changed."""
    changed = []
    for tint in tints:
        boxes = [card.box.adjusted(-8, -4, 8, 0) for card in tint.cards] + [inner.box for inner in tint.inner]
        box = bounds_of(boxes).adjusted(-10, -22, 10, 10)
        if box != tint.box:
            changed += [tint.box, box]
            tint.box = box
    return bounds_of(changed)


def paint_tints(painter: QPainter, tints: list[Tint], area: QRectF) -> None:
    legible = painter.worldTransform().m11() >= TEXT_ZOOM
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for tint in reversed(tints):
        if area.intersects(tint.box):
            color, box = tint.color(), tint.box
            painter.setPen(pen(faded(color, 0.35), 0))
            painter.setBrush(faded(color, 0.07))
            painter.drawRoundedRect(box, 14, 14)
            if legible:
                line = QRectF(box.left() + 12, box.top() + 4, min(box.width() - 24, 130), 16)
                draw_line_of_text(painter, line, tint.caption(), font(11, bold=True), color)
