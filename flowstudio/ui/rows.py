"""The one kind of list that the side panels use: an icon, a title, a second line and a tag."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from PySide6.QtCore import (
    QAbstractListModel,
    QEvent,
    QModelIndex,
    QObject,
    QPersistentModelIndex,
    QRect,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtGui import QAction, QColor, QContextMenuEvent, QFont, QKeyEvent, QKeySequence, QPainter
from PySide6.QtWidgets import (
    QApplication,
    QLineEdit,
    QListView,
    QMenu,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QWidget,
)

from flowstudio.ui import widgets
from flowstudio.ui.icons import icon, icon_pixmap
from flowstudio.ui.theme import SPACE, theme, ui_font
from flowstudio.ui.widgets import Callback, action_button, plain_tooltip

T = TypeVar("T")
Index = QModelIndex | QPersistentModelIndex
_TOP = QModelIndex()
_ENTER = (Qt.Key.Key_Return, Qt.Key.Key_Enter)
_STEPS = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)


@dataclass(frozen=True, slots=True)
class Row:
    key: Any
    title: str
    detail: str = ""
    icon: str = ""
    tone: str = "text_muted"  # the theme token that colours the icon
    family: str = ""  # a block's family, which puts the icon on a tile of its colour
    tag: str = ""
    tag_tone: str = "text_faint"
    tip: str = ""
    heading: bool = False


class RowsOf(Sequence[Row], Generic[T]):
    """Rows made only when they are looked at, for a long list that changes often."""

    def __init__(self, items: Sequence[T], make: Callable[[T], Row]) -> None:
        self._items = items
        self._make = make

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, number: Any) -> Any:
        return self._make(self._items[number])


class RowModel(QAbstractListModel):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.rows: Sequence[Row] = []
        self.more: Callable[[], Sequence[Row]] | None = None

    def rowCount(self, parent: Index = _TOP) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if not index.isValid():
            return None
        row = self.rows[index.row()]
        match role:
            case Qt.ItemDataRole.DisplayRole | Qt.ItemDataRole.AccessibleTextRole:
                return row.title
            case Qt.ItemDataRole.AccessibleDescriptionRole:
                return f"{row.detail} {row.tag}".strip()
            case Qt.ItemDataRole.ToolTipRole:
                return plain_tooltip(row.tip)
        return None

    def flags(self, index: Index) -> Qt.ItemFlag:
        if not index.isValid() or self.rows[index.row()].heading:
            return Qt.ItemFlag.NoItemFlags
        return Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable | Qt.ItemFlag.ItemIsDragEnabled

    def canFetchMore(self, parent: Index) -> bool:
        return self.more is not None and not parent.isValid()

    def fetchMore(self, parent: Index) -> None:
        # Whoever hears of the new rows may ask for more before they are in.
        more, self.more = self.more, None
        if more is None or not (rows := more()):
            return
        self.beginInsertRows(_TOP, len(self.rows), len(self.rows) + len(rows) - 1)
        self.rows = [*self.rows, *rows]
        self.endInsertRows()
        self.more = more


class RowList(QListView):
    chosen: "Signal[Any]" = Signal(object)  # the key of the row that got a double-click or Enter

    def __init__(self, name: str, *, height: int = 11 * SPACE, headings: bool = False) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self._model = RowModel(self)
        self.setModel(self._model)
        self.setItemDelegate(_RowPainter(self._model, height, self))
        self.setUniformItemSizes(not headings)
        self.setMouseTracking(True)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.doubleClicked.connect(self._choose)

    @property
    def rows(self) -> Sequence[Row]:
        return self._model.rows

    @property
    def selected_keys(self) -> list[Any]:
        return [self.rows[number].key for number in sorted(index.row() for index in self.selectedIndexes())]

    def set_rows(self, rows: Sequence[Row], more: Callable[[], Sequence[Row]] | None = None) -> None:
        """`more` gives the next page when the end scrolls into view, or nothing when there is none."""
        self._model.more = None
        self._model.beginResetModel()
        self._model.rows = rows
        self._model.endResetModel()
        self._model.more = more

    def update_rows(self, rows: Sequence[Row]) -> None:
        """`set_rows` that keeps the scroll position."""
        if len(rows) == len(self.rows):
            self._model.rows = rows
            if rows:
                self._model.dataChanged.emit(self._model.index(0), self._model.index(len(rows) - 1), [])
        else:
            position = self.verticalScrollBar().value()
            self.set_rows(rows)
            self.verticalScrollBar().setValue(position)

    def select_key(self, key: Any) -> None:
        self._select(lambda row: row.key == key)

    def select_first(self) -> None:
        self._select(lambda row: True)

    def add_command(self, name: str, text: str, icon_name: str, run: Callback, shortcut: str = "") -> QAction:
        """A command on the selected rows, for the context menu and an `action_bar`."""
        action = QAction(icon(icon_name), text, self)
        action.setObjectName(name)
        action.setShortcut(QKeySequence(shortcut))
        action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        action.triggered.connect(lambda: run())
        self.addAction(action)
        return action

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if self.actions() and self.selectedIndexes():
            menu = QMenu(self)
            menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            menu.addActions(self.actions())
            menu.popup(event.globalPos())

    def steer_from(self, field: QLineEdit) -> None:
        """The arrows and Enter work on the list while one types in `field`."""
        field.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if (
            isinstance(watched, QLineEdit)
            and isinstance(event, QKeyEvent)
            and event.type() == QEvent.Type.KeyPress
            and event.key() in (*_ENTER, *_STEPS)
        ):
            QApplication.sendEvent(self, event)
            return True
        return super().eventFilter(watched, event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in _ENTER:
            self._choose(self.currentIndex())
        else:
            super().keyPressEvent(event)

    def _select(self, wanted: Callable[[Row], bool]) -> None:
        found = next((n for n, row in enumerate(self.rows) if not row.heading and wanted(row)), -1)
        self.setCurrentIndex(self._model.index(found))

    def _choose(self, index: QModelIndex) -> None:
        if index.isValid() and not self.rows[index.row()].heading:
            self.chosen.emit(self.rows[index.row()].key)


def action_bar(actions: Sequence[QAction], captions: int = 0) -> QWidget:
    """Buttons for under a list. The first `captions` of them show their text."""
    buttons = [action_button(action, "secondary" if n < captions else "") for n, action in enumerate(actions)]
    bar = QWidget()
    bar.setLayout(widgets.row(*buttons[:captions], None, *buttons[captions:], gap=1, margins=(1, 2)))
    return bar


class _RowPainter(QStyledItemDelegate):
    def __init__(self, model: RowModel, height: int, parent: QWidget) -> None:
        super().__init__(parent)
        self._model = model
        self._height = height

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        row = self._model.rows[index.row()]
        return QSize(0, self._height if row.detail else min(self._height, 8 * SPACE))

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        row, tokens = self._model.rows[index.row()], theme()
        area = option.rect.adjusted(2 * SPACE, 0, -2 * SPACE, 0)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if row.heading:
            font = ui_font(11, QFont.Weight.DemiBold)
            _write(painter, area.adjusted(0, 2 * SPACE, 0, 0), row.title, font, tokens.text_muted)
            return
        if option.state & QStyle.StateFlag.State_Selected:
            _plate(painter, option.rect.adjusted(0, 1, 0, -1), tokens.accent_soft)
        elif option.state & QStyle.StateFlag.State_MouseOver:
            _plate(painter, option.rect.adjusted(0, 1, 0, -1), tokens.surface_hover)
        if row.icon:
            area.setLeft(area.left() + _draw_icon(painter, area, row) + 2 * SPACE + 2)
        first, second = QRect(area), QRect(area)
        stacked = bool(row.detail) and self._height >= 10 * SPACE
        if stacked:
            middle = area.center().y()
            first.setCoords(area.left(), middle - 16, area.right(), middle + 1)
            second.setCoords(area.left(), middle + 1, area.right(), middle + 17)
        if row.tag:
            font, color = ui_font(11, QFont.Weight.Medium), getattr(tokens, row.tag_tone)
            used = _write(painter, first, row.tag, font, color, Qt.AlignmentFlag.AlignRight)
            first.setRight(first.right() - used - 2 * SPACE)
        weight = QFont.Weight.Medium if stacked else QFont.Weight.Normal
        used = _write(painter, first, row.title, ui_font(13, weight), tokens.text)
        if not stacked:
            second = first.adjusted(used + 2 * SPACE, 0, 0, 0)
        _write(painter, second, row.detail, ui_font(12), tokens.text_muted)


def _plate(painter: QPainter, area: QRect, color: QColor) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(color)
    painter.drawRoundedRect(area, 6, 6)


def _draw_icon(painter: QPainter, area: QRect, row: Row) -> int:
    tokens = theme()
    side = min(7 * SPACE, area.height() - 2 * SPACE) if row.family else 16
    tile = QRect(area.left(), area.top() + (area.height() - side) // 2, side, side)
    color = tokens.family_color(row.family) if row.family else getattr(tokens, row.tone)
    if row.family:
        _plate(painter, tile, tokens.soft(color))
    inset = (side - 16) // 2
    pixmap = icon_pixmap(row.icon, color, 16, painter.device().devicePixelRatioF())
    painter.drawPixmap(tile.left() + inset, tile.top() + inset, pixmap)
    return side


def _write(
    painter: QPainter,
    area: QRect,
    text: str,
    font: QFont,
    color: QColor,
    side: Qt.AlignmentFlag = Qt.AlignmentFlag.AlignLeft,
) -> int:
    """Draws one elided line, and returns its width."""
    painter.setFont(font)
    painter.setPen(color)
    metrics = painter.fontMetrics()
    line = metrics.elidedText(" ".join(text[:600].split()), Qt.TextElideMode.ElideRight, area.width())
    painter.drawText(area, side | Qt.AlignmentFlag.AlignVCenter, line)
    return metrics.horizontalAdvance(line)


def matches(query: str, *texts: str) -> bool:
    """Whether each word of `query` is somewhere in `texts`."""
    haystack = " ".join(texts).casefold()
    return all(word in haystack for word in query.casefold().split())
