"""Editing a card's title or a note's text in place."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, QRectF, Qt
from PySide6.QtGui import QFocusEvent, QKeyEvent, QKeySequence, QTextCursor
from PySide6.QtWidgets import QLineEdit, QPlainTextEdit

from flowstudio.graph import edits
from flowstudio.graph.models import NoteNode, nodes_by_id
from flowstudio.graph.outlets import title_of
from flowstudio.ui.canvas.camera import Camera
from flowstudio.ui.canvas.cards import TITLE_BOX
from flowstudio.ui.canvas.geometry import padded
from flowstudio.ui.canvas.items import NodeItem


class InlineEditor(QObject):
    """Keeps what was typed on Enter or on leaving, and drops it on Escape. In a note, Enter starts a line."""

    def __init__(self, view: Camera, card: NodeItem) -> None:
        super().__init__(view)
        self._view = view
        self._document = view.flow_scene.document
        self._card = card
        self._path = self._document.path
        self._open = True
        self._field: QLineEdit | QPlainTextEdit
        self._text: Callable[[], str]
        if isinstance(card.node, NoteNode):
            self._field = note = QPlainTextEdit(view)
            note.setPlainText(card.node.config.text)
            note.moveCursor(QTextCursor.MoveOperation.End)
            self._text = lambda: note.document().toRawText().replace("\u2029", "\n")
        else:
            self._field = title = QLineEdit(title_of(card.node), view)
            title.selectAll()
            self._text = lambda: title.text().strip()
        self._untouched = self._text()
        self._field.setObjectName("inlineEditor")
        self._field.setAccessibleName("Note" if card.is_note else "Title")
        self._field.installEventFilter(self)
        view.bring_into_view(card.box)
        view.moved.connect(self._place)
        self._document.changed.connect(self._follow_document)
        self._place()
        self._field.show()
        self._field.setFocus()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QFocusEvent) and event.lostFocus():
            if event.reason() != Qt.FocusReason.PopupFocusReason:
                self._close(keep=True)
        elif isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress:
            entered = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and (
                not self._card.is_note or bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier)
            )
            if entered or event.key() == Qt.Key.Key_Escape:
                self._close(keep=entered)
                self._view.setFocus()
                return True
        elif isinstance(event, QKeyEvent) and event.matches(QKeySequence.StandardKey.Save):
            self._close(keep=True)  # or the save would miss what is being typed
            self._view.setFocus()
        return False

    def _place(self) -> None:
        card = self._card
        box = card.box if card.is_note else padded(TITLE_BOX, 6).translated(card.left, card.top)
        pixels = self._view.viewportTransform().mapRect(QRectF(box)).toRect()
        least_height = 100 if card.is_note else self._field.sizeHint().height()
        self._field.setGeometry(
            pixels.x(), pixels.y(), max(pixels.width(), 176), max(pixels.height(), least_height)
        )

    def _follow_document(self) -> None:
        if self._document.path != self._path or self._card.node.id not in nodes_by_id(self._document.graph):
            self._close(keep=False)

    def _close(self, *, keep: bool) -> None:
        if not self._open:
            return
        self._open = False
        if self._field.hasFocus():
            self._view.setFocus()
        self._field.hide()
        self._field.deleteLater()
        self.deleteLater()
        if keep and (text := self._text()) != self._untouched:
            label, key = ("Edit note", "text") if self._card.is_note else ("Rename", "label")
            self._document.edit(label, lambda graph: edits.set_config(graph, self._card.node.id, {key: text}))
