"""What every mouse gesture shares. It previews on the scene, and edits the document only when it ends."""

from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QPainter

from flowstudio.ui.canvas.geometry import distance

if TYPE_CHECKING:
    from flowstudio.ui.canvas.surface import Surface

_CLICK_SLOP_PIXELS = 4


class Pointer(NamedTuple):
    pixel: QPointF
    point: QPointF  # in the scene
    keys: Qt.KeyboardModifier

    @property
    def additive(self) -> bool:
        return bool(self.keys & (Qt.KeyboardModifier.ShiftModifier | Qt.KeyboardModifier.ControlModifier))


class Gesture:
    pans_at_the_edge = True

    def __init__(self, view: "Surface", start: Pointer) -> None:
        self.view = view
        self.scene = view.flow_scene
        self.document = view.document
        self.start = start
        self.dragging = False

    def move(self, pointer: Pointer) -> None:
        if not self.dragging and distance(pointer.pixel, self.start.pixel) >= _CLICK_SLOP_PIXELS:
            self.dragging = True
            self.begin()
        if self.dragging:
            self.drag(pointer)

    def release(self, pointer: Pointer) -> None:
        self.move(pointer)
        if self.dragging:
            self.drop(pointer)
        else:
            self.click()
        self.cancel()

    def cancel(self) -> None:
        if self.dragging:
            self.dragging = False
            self.clear_preview()

    def begin(self) -> None:
        """The pointer has left the place of the press."""

    def drag(self, pointer: Pointer) -> None:
        """Updates the preview."""

    def drop(self, pointer: Pointer) -> None:
        """Makes the edit."""

    def click(self) -> None:
        """The button came up where it went down."""

    def clear_preview(self) -> None:
        """Leaves the scene showing just what the document holds."""

    def paint_under_cards(self, painter: QPainter) -> None:
        """In scene coordinates."""

    def paint_over_cards(self, painter: QPainter) -> None:
        """In scene coordinates."""
