"""What stands in the inspector's place until exactly one node is selected."""

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QWidget

from flowstudio.ui.document import Document
from flowstudio.ui.widgets import EmptyState


class NoNode(EmptyState):
    def __init__(self, document: Document, parent: QWidget) -> None:
        super().__init__("mouse-pointer-click", "", "", parent)
        self._document = document
        self.refresh()

    def sizeHint(self) -> QSize:
        return QSize(340, 600)

    def refresh(self) -> None:
        document = self._document
        if count := len(document.selection):
            hint = "Move, copy, group or delete them together on the canvas. Select one to edit it."
            self.set_text(f"{count} nodes selected", hint)
        elif document.selected_edges:
            self.set_text("Wire selected", "Drag either end to move it, or press Delete to remove it.")
        elif document.read_only:
            self.set_text("Nothing selected", "Select a node to see its settings.")
        else:
            hint = (
                "Select a node to edit it. To add one, drag it from the palette or press Tab on the canvas."
            )
            self.set_text("Nothing selected", hint)
