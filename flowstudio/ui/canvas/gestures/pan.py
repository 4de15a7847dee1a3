"""Dragging the view, with the middle button or with Space held."""

from PySide6.QtCore import Qt

from flowstudio.ui.canvas.gestures.base import Gesture, Pointer


class Pan(Gesture):
    pans_at_the_edge = False

    def begin(self) -> None:
        self.view.viewport().setCursor(Qt.CursorShape.ClosedHandCursor)

    def drag(self, pointer: Pointer) -> None:
        offset = (pointer.point - self.start.point) * self.view.zoom
        self.view.pan_by(offset.x(), offset.y())
