"""Plain-text editing that keeps every character, and a code editor on top of it."""

import keyword
import re
from collections.abc import Callable
from typing import Literal

from PySide6.QtCore import QMimeData, QRect, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QDropEvent,
    QFocusEvent,
    QKeyEvent,
    QKeySequence,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QShowEvent,
    QSyntaxHighlighter,
    QTextCharFormat,
    QTextCursor,
    QTextDocument,
)
from PySide6.QtWidgets import QPlainTextEdit, QTextEdit, QWidget

from flowstudio.ui.data.mime import FIELD_MIME
from flowstudio.ui.theme import mono_font, theme, theme_signals

Language = Literal["json", "python"]

# Colouring a minified file, which is one long line, would stall every keystroke in it.
MAX_COLOURED_LINE = 2_000

_STRING = r'"(?:[^"\\]|\\.)*"?'
_NUMBER = r"(?P<number>\b\d[\d_]*(?:\.\d+)?(?:[eE][+-]?\d+)?)"
_TOKENS = {
    "json": rf"(?P<property>{_STRING}(?<=\")(?=\s*:))|(?P<string>{_STRING})|{_NUMBER}"
    r"|(?P<keyword>\b(?:true|false|null)\b)",
    "python": rf"(?P<comment>#.*)|(?P<string>{_STRING}|'(?:[^'\\]|\\.)*'?)|{_NUMBER}"
    rf"|(?P<keyword>\b(?:{'|'.join(keyword.kwlist)})\b)|(?P<function>\b\w+(?=\())",
}


def qt_offset(text: str, index: int) -> int:
    """Qt counts UTF-16 units, where Python counts code points."""
    return index if text.isascii() else len(text[:index].encode("utf-16-le", "surrogatepass")) // 2


def error_underline() -> QTextCharFormat:
    style = QTextCharFormat()
    style.setUnderlineStyle(QTextCharFormat.UnderlineStyle.WaveUnderline)
    style.setUnderlineColor(theme().error)
    return style


class TextArea(QPlainTextEdit):
    left = Signal()  # the user is done with it
    rewrapped = Signal()  # at a new width, of which the document's own signal says nothing
    shown = Signal()

    def __init__(self, parent: QWidget | None) -> None:
        super().__init__(parent)
        self.spell_field: Callable[[str], str] = str
        self._history: tuple[Callable[[], None], Callable[[], None]] | None = None

    def text(self) -> str:
        """Unlike `toPlainText`, this keeps no-break spaces."""
        return self.document().toRawText().replace("\u2029", "\n")

    def set_text(self, text: str) -> None:
        """Does not signal. Where undo is what replaces the text, the cursor stays as far from the end."""
        if text == self.text():
            return
        from_end = self.document().characterCount() - self.textCursor().position()
        blocked = self.blockSignals(True)
        self.setPlainText(text)
        if self._history and self.hasFocus():
            cursor = self.textCursor()
            cursor.setPosition(max(0, self.document().characterCount() - from_end))
            self.setTextCursor(cursor)
        self.blockSignals(blocked)

    def use_history(self, undo: Callable[[], None], redo: Callable[[], None]) -> None:
        """Hands the undo and redo keys to whoever holds the history of what this text is part of."""
        self._history = (undo, redo)
        self.setUndoRedoEnabled(False)

    def marked(self, text: str, start: int, end: int, style: QTextCharFormat) -> QTextEdit.ExtraSelection:
        cursor = QTextCursor(self.document())
        cursor.setPosition(qt_offset(text, min(start, len(text))))
        cursor.setPosition(qt_offset(text, min(end, len(text))), QTextCursor.MoveMode.KeepAnchor)
        selection = QTextEdit.ExtraSelection()
        selection.cursor, selection.format = cursor, style
        return selection

    def before_cursor(self) -> str:
        cursor = self.textCursor()
        cursor.setPosition(cursor.selectionStart())
        cursor.setPosition(0, QTextCursor.MoveMode.KeepAnchor)
        return cursor.selectedText().replace("\u2029", "\n")

    def field_text(self, source: str) -> str:
        """What to insert for a field that is dragged from a data view."""
        return self.spell_field(source)

    def paste_text(self, text: str) -> None:
        self.insertPlainText(text)

    def break_line(self) -> None:
        self.insertPlainText("\n")
        self.ensureCursorVisible()

    def insertFromMimeData(self, source: QMimeData) -> None:
        if source.hasFormat(FIELD_MIME):
            self.insertPlainText(self.field_text(source.text()))
        elif source.hasText():  # a picture would otherwise replace the selection with nothing
            self.paste_text(source.text())
        self.ensureCursorVisible()

    def dropEvent(self, event: QDropEvent) -> None:
        super().dropEvent(event)
        if event.mimeData().hasFormat(FIELD_MIME) and not self.isReadOnly():
            self.setFocus()
            # Qt leaves dropped text selected, and the next key would replace it.
            cursor = self.textCursor()
            cursor.setPosition(cursor.selectionEnd())
            self.setTextCursor(cursor)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if event.size().width() != event.oldSize().width():
            self.rewrapped.emit()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.shown.emit()

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        if event.reason() != Qt.FocusReason.PopupFocusReason:
            self.left.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self._history and event.matches(QKeySequence.StandardKey.Undo):
            self._history[0]()
        elif self._history and event.matches(QKeySequence.StandardKey.Redo):
            self._history[1]()
        elif event.matches(QKeySequence.StandardKey.InsertLineSeparator) and not self.isReadOnly():
            self.break_line()  # Qt would insert U+2028, which no reader of the text takes for a new line
        else:
            super().keyPressEvent(event)


class _Highlighter(QSyntaxHighlighter):
    def __init__(self, document: QTextDocument, language: Language) -> None:
        super().__init__(document)
        self._tokens = re.compile(_TOKENS[language])

    def highlightBlock(self, text: str) -> None:
        tokens = theme()
        for match in self._tokens.finditer(text, 0, MAX_COLOURED_LINE):
            kind = match.lastgroup or ""
            color: QColor = tokens.text_faint if kind == "comment" else tokens.syntax_color(kind)
            start = qt_offset(text, match.start())
            self.setFormat(start, qt_offset(text, match.end()) - start, color)


class _Gutter(QWidget):
    def __init__(self, editor: "CodeEditor") -> None:
        super().__init__(editor)
        self._editor = editor

    def paintEvent(self, event: QPaintEvent) -> None:
        editor = self._editor
        block = editor.firstVisibleBlock()
        with QPainter(self) as painter:
            painter.setFont(editor.font())
            painter.setPen(theme().text_faint)
            while block.isValid():
                top = round(editor.blockBoundingGeometry(block).translated(editor.contentOffset()).top())
                if top > self.height():
                    break
                line = QRect(0, top, self.width() - 6, editor.fontMetrics().height())
                painter.drawText(line, Qt.AlignmentFlag.AlignRight, str(block.blockNumber() + 1))
                block = block.next()


class CodeEditor(TextArea):
    """Line numbers, colours and indentation. `textChanged` tells of the user's edits only."""

    def __init__(self, parent: QWidget | None = None, language: Language = "json") -> None:
        super().__init__(parent)
        self._indent = " " * (4 if language == "python" else 2)
        self.setFont(mono_font())
        self.setAccessibleName("Python code" if language == "python" else "JSON")
        self._gutter = _Gutter(self)
        self._highlighter = _Highlighter(self.document(), language)
        self._recolour()
        self.document().blockCountChanged.connect(self._place_gutter)
        self.updateRequest.connect(self._repaint_gutter)
        self.textChanged.connect(self.clear_error)
        theme_signals().changed.connect(self._recolour)

    def set_text(self, text: str) -> None:
        super().set_text(text)
        self._repaint_gutter()  # the request for that was among the signals held back
        self.clear_error()

    def show_error(self, line: int, column: int = 1, *, go_there: bool = False) -> None:
        """Underlines from this place, counted from 1, to the end of its line, until the next edit."""
        text = self.text()
        lines = text.split("\n")
        line = max(1, min(line, len(lines)))
        first = sum(map(len, lines[: line - 1])) + line - 1
        end = first + len(lines[line - 1])
        start = max(0, min(first + column - 1, end - 1))
        mark = self.marked(text, start, end, error_underline())
        self.setExtraSelections([mark])
        if go_there:
            cursor = self.textCursor()
            cursor.setPosition(mark.cursor.selectionStart())
            self.setTextCursor(cursor)
            self.centerCursor()

    def clear_error(self) -> None:
        self.setExtraSelections([])

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = event.key()
        plain = event.modifiers() in (Qt.KeyboardModifier.NoModifier, Qt.KeyboardModifier.KeypadModifier)
        if self.isReadOnly():
            super().keyPressEvent(event)
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and plain:
            self.break_line()
        elif key == Qt.Key.Key_Tab and plain and not self.textCursor().hasSelection():
            self.insertPlainText(self._indent)
        elif key == Qt.Key.Key_Backtab or (key == Qt.Key.Key_Tab and plain):
            self._shift_lines(deeper=key == Qt.Key.Key_Tab)
        elif key == Qt.Key.Key_Escape:
            # Tab indents here, so the keyboard needs another way out.
            QWidget.focusNextPrevChild(self, True)
            event.ignore()
        else:
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._place_gutter()

    def break_line(self) -> None:
        cursor = self.textCursor()
        cursor.setPosition(cursor.selectionStart())
        cursor.movePosition(QTextCursor.MoveOperation.StartOfBlock, QTextCursor.MoveMode.KeepAnchor)
        before = cursor.selectedText()
        indent = before[: len(before) - len(before.lstrip(" \t"))]
        opens = before.rstrip().endswith((":", "{", "[", "("))
        self.insertPlainText("\n" + indent + (self._indent if opens else ""))
        self.ensureCursorVisible()

    def _shift_lines(self, *, deeper: bool) -> None:
        chosen = self.textCursor()
        block = self.document().findBlock(chosen.selectionStart())
        last = self.document().findBlock(max(chosen.selectionStart(), chosen.selectionEnd() - 1))
        chosen.beginEditBlock()
        for _ in range(last.blockNumber() - block.blockNumber() + 1):
            cursor = QTextCursor(block)
            if deeper:
                cursor.insertText(self._indent)
            else:
                for _ in range(min(len(self._indent), len(block.text()) - len(block.text().lstrip(" ")))):
                    cursor.deleteChar()
            block = block.next()
        chosen.endEditBlock()

    def _place_gutter(self) -> None:
        width = self.fontMetrics().horizontalAdvance("9" * max(2, len(str(self.blockCount())))) + 8
        if width != self.viewportMargins().left():
            self.setViewportMargins(width, 0, 0, 0)
        area = self.viewport().geometry()
        self._gutter.setGeometry(area.left() - width, area.top(), width, area.height())

    def _repaint_gutter(self) -> None:
        self._gutter.update()

    def _recolour(self) -> None:
        # Qt reports a change of colours as a change of text.
        blocked = self.blockSignals(True)
        self._highlighter.rehighlight()
        self.blockSignals(blocked)
