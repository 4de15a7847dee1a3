"""Clicking a button of the selected wire."""

from typing import TYPE_CHECKING

from flowstudio.graph import edits
from flowstudio.ui.canvas.gestures.base import Gesture, Pointer
from flowstudio.ui.canvas.hits import WireHit

if TYPE_CHECKING:
    from flowstudio.ui.canvas.surface import Surface


class PressWireButton(Gesture):
    pans_at_the_edge = False

    def __init__(self, view: "Surface", start: Pointer, button: WireHit) -> None:
        super().__init__(view, start)
        self._button = button

    def click(self) -> None:
        wire = self._button.wire
        if self._button.part == "insert":
            self.view.adding.ask_on_wire(wire)
        else:
            self.document.edit("Disconnect", lambda graph: edits.delete(graph, [], [wire.edge.id]))
