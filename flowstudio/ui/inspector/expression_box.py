"""The input for expressions and templates: colours, underlines, completion and dropped fields."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtGui import QInputMethodEvent, QKeyEvent, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QAbstractScrollArea, QTreeWidget, QTreeWidgetItem, QWidget

from flowstudio.expressions import ExpressionError, highlight
from flowstudio.ui.code_editor import error_underline, qt_offset
from flowstudio.ui.inspector.completion import Completion, in_expression
from flowstudio.ui.inspector.controls import TextBox
from flowstudio.ui.theme import mono_font, theme, theme_signals

# Every keystroke colours the text again, so a pasted document is coloured only this far.
MAX_SPANS = 200
VISIBLE_COMPLETIONS = 7
Key = Qt.Key


class CompletionList(QTreeWidget):
    """Floats inside the window, so that it never takes the focus or swallows a click elsewhere."""

    def __init__(self, box: "ExpressionBox") -> None:
        super().__init__(box)
        self._box = box
        self.completions: list[Completion] = []
        self.setAccessibleName("Completions")
        self.setColumnCount(2)
        self.setHeaderHidden(True)
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.setFont(mono_font())
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setFocusProxy(box)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.itemClicked.connect(box.accept_completion)
        self.hide()

    def offer(self, completions: list[Completion]) -> None:
        self.completions = completions
        self.clear()
        items = [QTreeWidgetItem([completion.label, completion.detail]) for completion in completions]
        for item in items:
            item.setForeground(1, theme().text_faint)
        self.addTopLevelItems(items)
        self.setCurrentItem(items[0])
        box = self._box
        host = _host_of(box)
        if self.parentWidget() is not host:
            self.setParent(host)
            box.destroyed.connect(self.deleteLater)
        self.ensurePolished()
        height = self.sizeHintForRow(0) * min(len(items), VISIBLE_COMPLETIONS) + 2 * self.frameWidth()
        width = min(max(box.width(), 260), host.width())
        line = box.cursorRect()
        below = box.mapTo(host, QPoint(0, min(box.height(), line.bottom() + 8) + 2))
        above = box.mapTo(host, QPoint(0, line.top() - 6 - height)).y()
        top = below.y() if below.y() + height <= host.height() or above < 0 else above
        self.setGeometry(min(below.x(), host.width() - width), top, width, height)
        self.setColumnWidth(0, width // 2)
        self.raise_()
        self.show()

    @property
    def current(self) -> Completion:
        return self.completions[self.currentIndex().row()]

    def step(self, by: int) -> None:
        row = (self.currentIndex().row() + by) % len(self.completions)
        self.setCurrentIndex(self.model().index(row, 0))


def _host_of(box: QWidget) -> QWidget:
    """What scrolls with the box, or else its window."""
    host = box
    while not host.isWindow() and (parent := host.parentWidget()):
        if isinstance(parent.parentWidget(), QAbstractScrollArea):
            return parent
        host = parent
    return host


class ExpressionBox(TextBox):
    def __init__(self, parent: QWidget, lines: int, template: bool) -> None:
        super().__init__(parent, lines)
        self.template = template
        self.complete: Callable[[str], list[Completion]] = lambda before: []
        self.popup: CompletionList | None = None
        self._error: ExpressionError | None = None
        if not template:
            self.setFont(mono_font())
        self.left.connect(self.close_completions)
        self.cursorPositionChanged.connect(self._follow_cursor)
        self._typing = False
        theme_signals().changed.connect(self._recolour)

    @property
    def completing(self) -> bool:
        return self.popup is not None and not self.popup.isHidden()

    def decorate(self, error: ExpressionError | None) -> None:
        self._error = error
        self._recolour()

    def close_completions(self) -> None:
        if self.popup is not None:
            self.popup.hide()

    def accept_completion(self) -> None:
        assert self.popup is not None
        chosen = self.popup.current
        self.close_completions()
        cursor = self.textCursor()
        cursor.setPosition(qt_offset(self.text(), chosen.start), QTextCursor.MoveMode.KeepAnchor)
        cursor.insertText(chosen.text)
        self.setTextCursor(cursor)

    def event(self, event: QEvent) -> bool:
        # Tab and Escape are claimed before keyPressEvent, by the focus chain and by shortcuts.
        if isinstance(event, QKeyEvent) and self.completing:
            if event.type() == QEvent.Type.ShortcutOverride and event.key() == Key.Key_Escape:
                event.accept()
                return True
            if event.type() == QEvent.Type.KeyPress and self._steer_popup(event.key()):
                return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        asking = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.MetaModifier
        if event.key() == Key.Key_Space and event.modifiers() & asking:
            self._show_completions()
            return
        typed = event.text()
        self._typing = bool(typed) and (typed.isprintable() or (typed == "\b" and self.completing))
        super().keyPressEvent(event)
        self._follow_typing()

    def inputMethodEvent(self, event: QInputMethodEvent) -> None:
        # Accents from dead keys arrive this way, as does all that an input method composes.
        self._typing = bool(event.commitString()) and self.hasFocus()
        super().inputMethodEvent(event)
        self._follow_typing()

    def field_text(self, source: str) -> str:
        source = super().field_text(source)
        return source if in_expression(self.before_cursor(), self.template) else f"{{{{ {source} }}}}"

    def _steer_popup(self, key: int) -> bool:
        assert self.popup is not None
        if key in (Key.Key_Up, Key.Key_Down):
            self.popup.step(1 if key == Key.Key_Down else -1)
        elif key == Key.Key_Escape:
            self.close_completions()
        elif key not in (Key.Key_Tab, Key.Key_Return, Key.Key_Enter):
            return False
        elif self.before_cursor()[self.popup.current.start :] == self.popup.current.text:
            self.close_completions()
            return False
        else:
            self.accept_completion()
        return True

    def _follow_typing(self) -> None:
        if self._typing:
            self._typing = False
            before = self.before_cursor()
            if before[-1:].isalnum() or before.endswith((".", "_", "$", "{{", "{{ ")):
                self._show_completions()
            else:
                self.close_completions()

    def _follow_cursor(self) -> None:
        if not self._typing:
            self.close_completions()

    def _show_completions(self) -> None:
        before = self.before_cursor()
        found = [] if self.isReadOnly() else self.complete(before)
        if not found or (len(found) == 1 and before[found[0].start :] == found[0].text):
            self.close_completions()
            return
        self.popup = self.popup or CompletionList(self)
        self.popup.offer(found)

    def _recolour(self) -> None:
        text, tokens = self.text(), theme()
        marks = []
        for span in highlight(text, self.template)[:MAX_SPANS]:
            style = QTextCharFormat()
            style.setForeground(tokens.syntax_color(span.kind))
            marks.append(self.marked(text, span.start, span.end, style))
        if self._error:
            start = max(0, min(self._error.column - 1, len(text.rstrip()) - 1))
            marks.append(self.marked(text, start, max(self._error.end, start + 1), error_underline()))
        self.setExtraSelections(marks)
