"""The inputs that editors are made of."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

from PySide6.QtCore import QCoreApplication, QEvent, QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import (
    QAbstractButton,
    QComboBox,
    QLineEdit,
    QMenu,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QToolButton,
    QWidget,
)

from flowstudio.ui.code_editor import TextArea
from flowstudio.ui.icons import icon
from flowstudio.ui.widgets import icon_button, plain_caption, text_button

MAX_LINES = 14


def grow_with_text(box: TextArea, min_lines: int) -> None:
    def fit() -> None:
        lines = min(MAX_LINES, max(min_lines, int(box.document().size().height())))
        margins = box.contentsMargins()
        around = margins.top() + margins.bottom() + 2 * box.document().documentMargin()
        line = max(box.fontMetrics().lineSpacing(), box.fontMetrics().height())
        height = max(28, math.ceil(lines * line + around) + 1)
        if height != box.maximumHeight():
            box.setFixedHeight(height)
            scrolls = Qt.ScrollBarPolicy.ScrollBarAsNeeded
            box.setVerticalScrollBarPolicy(
                scrolls if lines == MAX_LINES else Qt.ScrollBarPolicy.ScrollBarAlwaysOff
            )

    box.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
    box.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    box.document().documentLayout().documentSizeChanged.connect(fit)
    box.shown.connect(fit)
    box.rewrapped.connect(fit)
    fit()


class TextBox(TextArea):
    """A field that wraps and grows, so that no part of its text is out of sight or cut off."""

    def __init__(self, parent: QWidget | None, lines: int = 1) -> None:
        super().__init__(parent)
        self.single_line = lines == 1
        self.offer_paste: Callable[[str], bool] = lambda text: False
        self.list_choices: Callable[[], None] | None = None
        self._hint = ""
        self.setTabChangesFocus(True)
        grow_with_text(self, lines)

    def setPlaceholderText(self, text: str) -> None:
        """Qt would wrap a long one, and show the top half of its second line."""
        self._hint = text
        if self.single_line:
            room = self.viewport().width() - 2 * round(self.document().documentMargin()) - 2
            text = self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, room)
        super().setPlaceholderText(text)
        self.viewport().update()  # Qt does not, and the old text would stay on screen

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.setPlaceholderText(self._hint)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Down and self.list_choices and not self.isReadOnly():
            self.list_choices()
        elif event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            super().keyPressEvent(event)
        elif self.single_line and not event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.left.emit()
            event.ignore()
        elif not self.isReadOnly():
            self.break_line()

    def paste_text(self, text: str) -> None:
        if not self.single_line:
            super().paste_text(text)
        elif not self.offer_paste(text):
            # A copied line or spreadsheet cell brings its line ending along.
            super().paste_text(text.rstrip("\r\n"))


class Dropdown(QComboBox):
    opening = Signal()

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.values: list[Any] = []
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setMaxVisibleItems(16)

    def offer(self, options: Sequence[tuple[str, Any]]) -> None:
        captions = [caption for caption, _ in options]
        self.values = [value for _, value in options]
        if captions != [self.itemText(index) for index in range(self.count())]:
            blocked = self.blockSignals(True)
            self.clear()
            self.addItems(captions)
            self.blockSignals(blocked)

    def choose(self, value: Any) -> None:
        blocked = self.blockSignals(True)
        self.setCurrentIndex(self.values.index(value) if value in self.values else -1)
        self.blockSignals(blocked)

    @property
    def chosen(self) -> Any:
        return self.values[self.currentIndex()]

    def showPopup(self) -> None:
        self.opening.emit()
        super().showPopup()

    def wheelEvent(self, event: QWheelEvent) -> None:
        # The wheel scrolls the form, and a field that passes under the pointer must not change.
        event.ignore()


def small_button(icon_name: str, tip: str, clicked: Callable[[], object]) -> QToolButton:
    button = icon_button(icon_name, tip)
    button.setIconSize(QSize(14, 14))
    button.setFixedSize(22, 22)
    button.setProperty("edits", True)
    button.clicked.connect(lambda: clicked())
    return button


def link_button(icon_name: str, text: str, clicked: Callable[[], object]) -> QPushButton:
    button = text_button(text, clicked, "ghost")
    button.setIcon(icon(icon_name))
    button.setIconSize(QSize(14, 14))
    button.setProperty("link", True)
    button.setProperty("edits", True)
    button.setAutoDefault(False)
    return button


def show_menu(below: QWidget, options: Sequence[tuple[str, Any]], chosen: Callable[[Any], object]) -> None:
    menu = QMenu(below)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    menu.setStyleSheet("QMenu { menu-scrollable: 1; }")
    for caption, value in options:
        menu.addAction(plain_caption(caption), partial(chosen, value))
    if not options:
        menu.addAction("Nothing to choose from yet").setEnabled(False)
    menu.popup(below.mapToGlobal(below.rect().bottomLeft()))
    menu.setActiveAction(menu.actions()[0])


def scroll_to(widget: QWidget) -> None:
    QCoreApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)  # a new widget has no place yet
    area = widget.parentWidget()
    while area is not None and not isinstance(area, QScrollArea):
        area = area.parentWidget()
    if area is not None:
        area.ensureWidgetVisible(widget, 0, 32)


def lock(widget: QWidget, read_only: bool) -> None:
    """Text can still be read, selected and copied."""
    for child in widget.findChildren(QWidget):
        if isinstance(child, TextArea | QLineEdit):
            child.setReadOnly(read_only)
        elif isinstance(child, Dropdown) or (isinstance(child, QAbstractButton) and child.property("edits")):
            child.setEnabled(not read_only)


def order_tabs(widget: QWidget) -> None:
    """Rows are made when needed, so the order of creation is not the order on screen."""
    stops: list[QWidget] = []

    def visit(part: Any) -> None:
        if isinstance(part, QWidget):
            if part.focusPolicy() & Qt.FocusPolicy.TabFocus:
                stops.append(part)
            elif part.layout():
                visit(part.layout())
            return
        for item in map(part.itemAt, range(part.count())):
            if inner := item.widget() or item.layout():
                visit(inner)

    visit(widget.layout())
    for first, second in pairwise(stops):
        QWidget.setTabOrder(first, second)
