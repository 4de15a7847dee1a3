"""Editing a card's title or a note's text in place."""

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QFocusEvent, QKeyEvent, QTextCursor
from PySide6.QtWidgets import QLineEdit

from flowstudio.graph import edits
from flowstudio.graph.models import NoteNode
from flowstudio.graph.outlets import title_of
from flowstudio.ui.canvas.camera import Camera
from flowstudio.ui.canvas.cards import TITLE_BOX
from flowstudio.ui.canvas.geometry import padded
from flowstudio.ui.canvas.items import NodeItem
from flowstudio.ui.code_editor import TextArea


class InlineEditor(QObject):
    """Each keystroke edits the document, so that a save or a draft never misses one.

    Escape undoes a rename. It keeps a note's text, since Enter does not leave a note.
    """

    def __init__(self, view: Camera, card: NodeItem) -> None:
        super().__init__(view)
        self._view = view
        self._document = view.flow_scene.document
        self._card = card
        self._root_before = self._document.root
        self._open = True
        self._applying = False
        self._level = self._document.graph
        self._field: QLineEdit | TextArea
        if isinstance(card.node, NoteNode):
            self._field = note = TextArea(view)
            note.setPlainText(card.node.config.text)
            note.moveCursor(QTextCursor.MoveOperation.End)
            note.textChanged.connect(lambda: self._apply("Edit note", "text", note.text()))
        else:
            self._field = title = QLineEdit(title_of(card.node), view)
            title.selectAll()
            title.textEdited.connect(lambda text: self._apply("Rename", "label", text.strip()))
        self._field.setObjectName("inlineEditor")
        self._field.setAccessibleName("Note" if card.is_note else "Title")
        self._field.installEventFilter(self)
        view.bring_into_view(card.box)
        view.moved.connect(self._place)
        self._document.changed.connect(self._give_way_to_other_edits)
        self._place()
        self._field.show()
        self._field.setFocus()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QFocusEvent) and event.lostFocus():
            if event.reason() not in (
                Qt.FocusReason.PopupFocusReason,
                Qt.FocusReason.ActiveWindowFocusReason,
            ):
                self._close()
        elif isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress:
            if event.key() == Qt.Key.Key_Escape and self._card.is_note:
                self._close()
                return True
            if event.key() == Qt.Key.Key_Escape:
                self._close()
                # A save splits the typing into several steps.
                while self._document.root is not self._root_before and not self._document.read_only:
                    self._document.undo()
                return True
            starts_a_line = self._card.is_note and not event.modifiers() & Qt.KeyboardModifier.ControlModifier
            if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and not starts_a_line:
                self._close()
                return True
        return False

    def _apply(self, label: str, key: str, text: str) -> None:
        node_id = self._card.node.id
        self._applying = True
        self._document.edit(
            label, lambda graph: edits.set_config(graph, node_id, {key: text}), merge_key=self
        )
        self._applying = False
        self._level = self._document.graph

    def _place(self) -> None:
        card = self._card
        box = card.box if card.is_note else padded(TITLE_BOX, 6).translated(card.left, card.top)
        pixels = self._view.viewportTransform().mapRect(box).toRect()
        height = max(pixels.height(), 100 if card.is_note else self._field.sizeHint().height())
        self._field.setGeometry(pixels.x(), pixels.y(), max(pixels.width(), 140), height)

    def _give_way_to_other_edits(self) -> None:
        if not self._applying and self._document.graph is not self._level:
            self._close()

    def _close(self) -> None:
        if self._open:
            self._open = False
            if self._field.hasFocus():
                self._view.setFocus()
            self._field.hide()
            self._field.deleteLater()
            self.deleteLater()
