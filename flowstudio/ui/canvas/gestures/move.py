"""Pressing a card selects it, and dragging moves the selection."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QLineF, QRectF, Qt
from PySide6.QtGui import QPainter

from flowstudio.graph import edits
from flowstudio.graph.models import FlowGraph
from flowstudio.ui.canvas.geometry import WORLD, bounds_of, clamp, padded, snapped
from flowstudio.ui.canvas.gestures.base import Gesture, Pointer
from flowstudio.ui.canvas.inks import pen
from flowstudio.ui.canvas.items import NodeItem
from flowstudio.ui.canvas.wires import Wire, stroke
from flowstudio.ui.theme import theme

if TYPE_CHECKING:
    from flowstudio.ui.canvas.surface import Surface

_ALIGN_PIXELS = 6
SPLICE_REACH = 28


class Move(Gesture):
    def __init__(self, view: "Surface", start: Pointer, card: NodeItem) -> None:
        super().__init__(view, start)
        self._grabbed = card
        self._was_selected = card.node.id in self.document.selection
        if not self._was_selected:
            self.document.select({card.node.id, *(self.document.selection if start.additive else ())})

    def click(self) -> None:
        node_id = self._grabbed.node.id
        if not self.start.additive:
            self.document.select([node_id])
        elif self._was_selected:
            self.document.select(self.document.selection - {node_id})

    def move(self, pointer: Pointer) -> None:
        if not self.document.read_only:
            super().move(pointer)

    def begin(self) -> None:
        cards = {self._grabbed, *self.scene.selected_cards()}
        self._origins = {card: (card.left, card.top) for card in cards}
        self._guides: list[QLineF] = []
        self._splice: Wire | None = None
        self._neighbours: tuple[QRectF, list[tuple[float, float, QRectF]]] = (QRectF(), [])
        self.scene.wires.lift(self.scene.wires.touching(cards))
        loose = len(cards) == 1 and not self.scene.wires.lifted
        self._can_splice = loose and self._grabbed.has_inlet and bool(self._grabbed.outlet_y)
        for card in cards:
            card.setZValue(card.zValue() + 0.5)

    def drag(self, pointer: Pointer) -> None:
        self._repaint_hints()
        left, top = self._origins[self._grabbed]
        offset = pointer.point - self.start.point
        x, y = clamp(left + offset.x(), -WORLD, WORLD), clamp(top + offset.y(), -WORLD, WORLD)
        self._guides = []
        x, y = (round(x), round(y)) if pointer.keys & Qt.KeyboardModifier.AltModifier else self._snap(x, y)
        if (x, y) != (self._grabbed.left, self._grabbed.top):
            with self.scene.vacating(self._origins):
                for card, (card_left, card_top) in self._origins.items():
                    card.place(card_left + x - left, card_top + y - top)
            self.scene.follow_lifted_wires()
        if self._can_splice:
            self._splice = self.scene.wires.nearest(self._grabbed.box.center(), SPLICE_REACH)
        self._repaint_hints()

    def drop(self, pointer: Pointer) -> None:
        places = {card.node.id: (card.left, card.top) for card in self._origins}
        wire, node_id = self._splice, self._grabbed.node.id

        if wire:  # most wires are shorter than a card
            places[node_id] = (self._grabbed.left, self.scene.free_top(self._grabbed.box, self._grabbed))

        def change(graph: FlowGraph) -> FlowGraph:
            graph = edits.move_nodes(graph, places)
            return edits.splice(graph, node_id, wire.edge.id) if wire else graph

        self.document.edit("Insert node" if wire else "Move", change)

    def clear_preview(self) -> None:
        self._repaint_hints()
        with self.scene.vacating(self._origins):
            for card in self._origins:
                card.go_home()
                card.setZValue(card.zValue() - 0.5)
        self.scene.follow_lifted_wires()
        self.scene.wires.put_down()

    def paint_under_cards(self, painter: QPainter) -> None:
        self.scene.wires.paint_lifted(painter, self.view.visible_area())
        if self._splice:
            stroke(painter, [self._splice.path], theme().accent, 3)

    def paint_over_cards(self, painter: QPainter) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        painter.setPen(pen(theme().accent, 0, dashed=True))
        for guide in self._guides:
            painter.drawLine(guide)

    def _snap(self, x: float, y: float) -> tuple[float, float]:
        """In line with a card in view if one is near enough, else on the grid."""
        reach = min(_ALIGN_PIXELS / self.view.zoom, 12)
        neighbours = self._neighbours_in_view()
        column = [(abs(top - y), left, box) for left, top, box in neighbours if abs(left - x) <= reach]
        row = [(abs(left - x), top, box) for left, top, box in neighbours if abs(top - y) <= reach]
        above = min(column, key=lambda near: near[0], default=None)
        beside = min(row, key=lambda near: near[0], default=None)
        x, y = above[1] if above else snapped(x), beside[1] if beside else snapped(y)
        own = QRectF(x, y, self._grabbed.width, self._grabbed.height)
        if above:
            span = own.united(above[2])
            self._guides.append(QLineF(x, span.top() - 12, x, span.bottom() + 12))
        if beside:
            span = own.united(beside[2])
            self._guides.append(QLineF(span.left() - 12, y, span.right() + 12, y))
        return x, y

    def _neighbours_in_view(self) -> list[tuple[float, float, QRectF]]:
        area = self.view.visible_area()
        if area != self._neighbours[0]:
            cards = [card for card in self.scene.cards_in(area) if card not in self._origins]
            self._neighbours = (area, [(card.left, card.top, card.box) for card in cards])
        return self._neighbours[1]

    def _repaint_hints(self) -> None:
        boxes = [padded(QRectF(guide.p1(), guide.p2()), 1) for guide in self._guides]
        self.scene.repaint_area(bounds_of([*boxes, *([self._splice.box] if self._splice else [])]))
