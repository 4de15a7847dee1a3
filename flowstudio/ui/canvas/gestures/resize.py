"""Dragging a note's corner."""

from typing import TYPE_CHECKING

from flowstudio.graph import edits
from flowstudio.ui.canvas.geometry import note_size, size_of, snapped
from flowstudio.ui.canvas.gestures.base import Gesture, Pointer
from flowstudio.ui.canvas.items import NodeItem

if TYPE_CHECKING:
    from flowstudio.ui.canvas.surface import Surface


class Resize(Gesture):
    def __init__(self, view: "Surface", start: Pointer, note: NodeItem) -> None:
        super().__init__(view, start)
        self._note = note
        self.document.select([note.node.id])

    def drag(self, pointer: Pointer) -> None:
        width, height = size_of(self._note.node)
        offset = pointer.point - self.start.point
        self._resize(*note_size(snapped(width + offset.x()), snapped(height + offset.y())))

    def drop(self, pointer: Pointer) -> None:
        size = {"width": self._note.width, "height": self._note.height}
        self.document.edit("Resize note", lambda graph: edits.set_config(graph, self._note.node.id, size))

    def clear_preview(self) -> None:
        self._resize(*size_of(self._note.node))

    def _resize(self, width: float, height: float) -> None:
        with self.scene.vacating([self._note]):
            self._note.resize(width, height)
