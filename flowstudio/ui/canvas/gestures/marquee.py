"""Selecting with a rectangle drawn on empty space."""

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from flowstudio.ui.canvas.gestures.base import Gesture, Pointer
from flowstudio.ui.canvas.inks import faded, pen
from flowstudio.ui.theme import theme


class Marquee(Gesture):
    def begin(self) -> None:
        self._box = QRectF()
        self._caught: frozenset[str] = frozenset()

    def drag(self, pointer: Pointer) -> None:
        before, box = self._box, QRectF(self.start.point, pointer.point).normalized()
        self._box = box
        # A note is often a backdrop for cards, so touching it is not enough.
        self._caught = frozenset(
            card.node.id
            for card in self.scene.cards_in(box)
            if (box.contains(card.box) if card.is_note else box.intersects(card.box))
        )
        if self.start.additive:
            self._caught |= self.document.selection
        self.scene.highlight(self._caught)
        self.scene.repaint_area(before.united(box))

    def drop(self, pointer: Pointer) -> None:
        self.document.select(self._caught)

    def click(self) -> None:
        if not self.start.additive:
            self.document.select()

    def clear_preview(self) -> None:
        self.scene.highlight(self.document.selection)
        self.scene.repaint_area(self._box)

    def paint_over_cards(self, painter: QPainter) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        painter.setPen(pen(theme().accent, 0))
        painter.setBrush(faded(theme().accent, 0.08))
        painter.drawRect(self._box)
