"""The tinted area behind each body of a loop, try or parallel."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QPainter, QPainterPath

from flowstudio.graph.models import FlowGraph
from flowstudio.graph.outlets import title_of
from flowstudio.graph.structure import structure_of
from flowstudio.ui.canvas.geometry import bounds_of, padded
from flowstudio.ui.canvas.inks import TEXT_ZOOM, draw_line_of_text, faded, font, pen
from flowstudio.ui.canvas.items import NodeItem
from flowstudio.ui.theme import theme

_SLIVER = 24
# Each bite costs more than the last, so a body strewn over a whole flow would stall every drag.
_MAX_BITES = 12


@dataclass(eq=False)
class Tint:
    owner: NodeItem
    branch: str
    depth: int
    cards: list[NodeItem] = field(default_factory=list)
    inner: list["Tint"] = field(default_factory=list)
    box: QRectF = field(default_factory=QRectF)
    strangers: list[QRectF] = field(default_factory=list)  # cards within the box that are not in the body
    outline: QPainterPath = field(default_factory=QPainterPath)

    def members(self) -> set[NodeItem]:
        return set(self.cards).union(*(inner.members() for inner in self.inner))

    def trace(self) -> None:
        """The box, less a bite around each stranger, which would otherwise seem to belong."""
        box = self.box
        self.outline = _rounded(box)
        for stranger in self.strangers[:_MAX_BITES]:
            bite = padded(stranger, 12)
            # A bite near the rim goes through it, rather than leave a sliver.
            bite.adjust(
                -2 * _SLIVER * (bite.left() - box.left() < _SLIVER),
                -2 * _SLIVER * (bite.top() - box.top() < _SLIVER),
                2 * _SLIVER * (box.right() - bite.right() < _SLIVER),
                2 * _SLIVER * (box.bottom() - bite.bottom() < _SLIVER),
            )
            self.outline = self.outline.subtracted(_rounded(bite))

    def color(self) -> QColor:
        tokens = theme()
        if self.owner.node.type == "try":
            return tokens.error if self.branch == "catch" else tokens.warning
        return tokens.accent if self.owner.node.type == "loop" else tokens.success

    def caption(self) -> str:
        return f"{title_of(self.owner.node)} · {self.branch}"

    def caption_box(self) -> QRectF:
        return QRectF(self.box.left() + 12, self.box.top() + 4, min(self.box.width() - 24, 150), 16)


def tints_of(graph: FlowGraph, cards: Mapping[str, NodeItem]) -> list[Tint]:
    """Innermost first, and not yet measured."""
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


def keep_unchanged(fresh: list[Tint], before: list[Tint]) -> list[Tint]:
    """The fresh tints, with an earlier one, already measured, wherever it holds the same cards."""
    earlier = {_content(tint): tint for tint in before}
    kept: dict[Tint, Tint] = {}
    for tint in fresh:
        tint.inner = [kept[inner] for inner in tint.inner]
        kept[tint] = earlier.get(_content(tint), tint)
        kept[tint].branch, kept[tint].depth = tint.branch, tint.depth
    return list(kept.values())


def _content(tint: Tint) -> tuple[object, ...]:
    return tint.owner, tint.color().rgb(), *tint.cards, *tint.inner


def measure_tints(tints: list[Tint]) -> QRectF:
    """Fits each tint around its cards, and returns the area that changed."""
    changed = []
    for tint in tints:
        boxes = [card.box.adjusted(-8, -4, 8, 0) for card in tint.cards] + [inner.box for inner in tint.inner]
        box = bounds_of(boxes).adjusted(-10, -22, 10, 10)
        if box != tint.box:
            changed += [tint.box, box]
            tint.box = box
            tint.trace()
    return bounds_of(changed)


def exclude_strangers(tints: list[Tint], cards_in: Callable[[QRectF], list[NodeItem]]) -> QRectF:
    """Returns the area that changed."""
    changed = []
    for tint in tints:
        members = tint.members()
        strangers = [
            card.box
            for card in cards_in(tint.box)
            if card not in members and not card.is_note and card.box.intersects(tint.box)
        ]
        if strangers != tint.strangers:
            tint.strangers = strangers
            tint.trace()
            changed.append(tint.box)
    return bounds_of(changed)


def _rounded(box: QRectF) -> QPainterPath:
    path = QPainterPath()
    path.addRoundedRect(box, 14, 14)
    return path


def paint_tints(painter: QPainter, tints: list[Tint], area: QRectF) -> None:
    legible = painter.worldTransform().m11() >= TEXT_ZOOM
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for tint in reversed(tints):
        if area.intersects(tint.box):
            color = tint.color()
            painter.setPen(pen(faded(color, 0.35), 0))
            painter.setBrush(faded(color, 0.07))
            painter.drawPath(tint.outline)
            if legible:
                draw_line_of_text(painter, tint.caption_box(), tint.caption(), font(11, bold=True), color)
