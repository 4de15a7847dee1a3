"""A search box with a list of choices, floating over the canvas."""

from collections.abc import Callable
from typing import NamedTuple

from PySide6.QtCore import QEvent, QModelIndex, QObject, QPersistentModelIndex, QPoint, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFocusEvent, QKeyEvent, QPainter
from PySide6.QtWidgets import QFrame, QListWidget, QStyle, QStyledItemDelegate, QStyleOptionViewItem, QWidget

from flowstudio.ui.canvas.geometry import clamp, padded
from flowstudio.ui.canvas.inks import draw_icon, draw_line_of_text, faded, font
from flowstudio.ui.theme import theme
from flowstudio.ui.widgets import column, plain_label, search_field

_WIDTH = 360
_ROW = 44
_ROWS_SHOWN = 7


class Choice(NamedTuple):
    title: str
    detail: str
    icon: str
    color: QColor
    take: Callable[[], object]


class Picker(QFrame):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setObjectName("quickSearch")
        self.setProperty("role", "popup")
        self.setAttribute(Qt.WidgetAttribute.WA_NoMousePropagation)
        self.choices: list[Choice] = []
        self._canvas = parent
        self._search: Callable[[str], list[Choice]] = lambda text: []
        self._anchor = QPoint()
        self.field = search_field("")
        self.list = QListWidget()
        self._nothing = plain_label("Nothing matches.", "muted")
        self._nothing.setContentsMargins(8, 8, 8, 8)
        self.list.setAccessibleName("Matches")
        self.list.setItemDelegate(_ChoiceDelegate(self))
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.setFocusProxy(self.field)
        self.list.setFrameShape(QFrame.Shape.NoFrame)
        self.list.setUniformItemSizes(True)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setMouseTracking(True)
        self.list.entered.connect(self.list.setCurrentIndex)
        self.list.clicked.connect(self._take)
        self.field.textEdited.connect(self._refresh)
        self.field.installEventFilter(self)
        self.setLayout(column(self.field, self.list, self._nothing, gap=1, margins=(2, 2)))
        self.hide()

    def ask(self, prompt: str, search: Callable[[str], list[Choice]], near: QPoint | None = None) -> None:
        self._search = search
        self._anchor = QPoint((self._canvas.width() - _WIDTH) // 2, 48) if near is None else near
        self.field.clear()
        self.field.setPlaceholderText(prompt)
        self.field.setAccessibleName(prompt)
        self._refresh()
        self.show()
        self.raise_()
        self.field.setFocus()

    def dismiss(self) -> None:
        if not self.isHidden():
            if self._canvas.focusWidget() is self.field:
                self._canvas.setFocus()
            self.hide()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QFocusEvent) and event.lostFocus():
            if event.reason() != Qt.FocusReason.PopupFocusReason:
                self.hide()
        elif isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress:
            return self._press(event.key())
        return False

    def _press(self, key: int) -> bool:
        if key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._take()
        elif key == Qt.Key.Key_Escape:
            self.dismiss()
        elif key in (Qt.Key.Key_Down, Qt.Key.Key_Tab, Qt.Key.Key_Up, Qt.Key.Key_Backtab):
            step = 1 if key in (Qt.Key.Key_Down, Qt.Key.Key_Tab) else -1
            self.list.setCurrentRow((self.list.currentRow() + step) % max(len(self.choices), 1))
        else:
            return False
        return True

    def _refresh(self) -> None:
        self.list.clear()
        self.choices = self._search(self.field.text())
        self.list.addItems([choice.title[:200] for choice in self.choices])
        self.list.setCurrentRow(0)
        self.list.setVisible(bool(self.choices))
        self._nothing.setVisible(not self.choices)
        rows = int(clamp((self._canvas.height() - 80) // _ROW, 1, _ROWS_SHOWN))
        self.list.setFixedHeight(min(len(self.choices), rows) * _ROW + 4)
        # The tallest size decides the place, so that the field stays still while the list shrinks.
        x = clamp(self._anchor.x(), 8, self._canvas.width() - _WIDTH - 8)
        y = clamp(self._anchor.y(), 8, self._canvas.height() - rows * _ROW - 68)
        self.setGeometry(max(int(x), 0), max(int(y), 0), _WIDTH, self.sizeHint().height())

    def _take(self) -> None:
        if self.choices:
            choice = self.choices[self.list.currentRow()]
            self.dismiss()
            choice.take()


class _ChoiceDelegate(QStyledItemDelegate):
    def __init__(self, picker: Picker) -> None:
        super().__init__(picker)
        self._picker = picker

    def sizeHint(self, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex) -> QSize:
        return QSize(0, _ROW)

    def paint(
        self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> None:
        tokens, choice, box = theme(), self._picker.choices[index.row()], QRectF(option.rect)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        if option.state & QStyle.StateFlag.State_Selected:
            painter.setBrush(tokens.accent_soft)
            painter.drawRoundedRect(box, 6, 6)
        tile = QRectF(box.left() + 8, box.top() + 8, 28, 28)
        painter.setBrush(faded(choice.color, 0.15))
        painter.drawRoundedRect(tile, 7, 7)
        draw_icon(painter, padded(tile, -6), choice.icon, choice.color)
        line = QRectF(box.left() + 46, box.top() + 5, box.width() - 54, 17)
        draw_line_of_text(painter, line, choice.title, font(13, bold=True), tokens.text)
        draw_line_of_text(painter, line.translated(0, 17), choice.detail, font(12), tokens.text_muted)
        painter.restore()
