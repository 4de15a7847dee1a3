"""A list as a table, read straight from the value."""

from collections import deque
from collections.abc import Sequence
from itertools import chain, islice
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QMimeData, QModelIndex, QObject, QPersistentModelIndex, Qt
from PySide6.QtWidgets import QAbstractItemView, QTableView, QWidget

from flowstudio.ui.data.mime import field_mime
from flowstudio.ui.data.values import Path, brief, is_container, value_at
from flowstudio.ui.theme import theme

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
_ROOT = QModelIndex()
_DISPLAY, _BACKGROUND, _ALIGNMENT = (
    int(Role.DisplayRole),
    int(Role.BackgroundRole),
    int(Role.TextAlignmentRole),
)
_DRAGGABLE = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable | Qt.ItemFlag.ItemIsDragEnabled
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
# Looking further for rows would make opening the table as slow as the value is large.
MAX_LOOKED_AT = 500
# Measuring each of thousands of columns would do the same.
FITTED_COLUMNS = 30


def rows_within(value: Any, chosen: Path | None) -> Path:
    """Which part to tabulate: the list around the chosen path, or else the first list of objects."""
    for end in range(len(chosen or ()), 0, -1):
        if chosen and isinstance(value_at(value, chosen[:end]), list | tuple):
            return chosen[:end]
    waiting: deque[tuple[Path, Any]] = deque([((), value)])
    for _ in range(MAX_LOOKED_AT):
        if not waiting:
            break
        path, part = waiting.popleft()
        if isinstance(part, list | tuple) and part and is_container(part[0]):
            return path
        if isinstance(part, dict):
            waiting.extend(((*path, key), item) for key, item in islice(part.items(), MAX_LOOKED_AT))
    return ()


def _columns(rows: Sequence[Any]) -> list[Path]:
    """Each column as a path within a row. Every row is asked, so that a late column is not missed."""
    kinds = set(map(type, rows))
    if kinds == {dict}:
        return [(key,) for key in dict.fromkeys(chain.from_iterable(rows))] or [()]
    if kinds == {list}:
        return [(index,) for index in range(max(map(len, rows)))] or [()]
    return [()]


class RowsModel(QAbstractTableModel):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.rows_path: Path = ()
        self._value: Any = None
        self._base: Path = ()
        self._keys: Sequence[str | int | None] = ()
        self._columns: list[Path] = []
        self._changed: set[Path] = set()

    def show_value(self, value: Any, base: Path, rows_path: Path, changed: Sequence[Path]) -> None:
        self.beginResetModel()
        self._value, self._base, self.rows_path, self._changed = value, base, rows_path, set(changed)
        rows = value_at(value, rows_path)
        if isinstance(rows, dict):
            self._keys, self._columns = list(rows), _columns(list(rows.values()))
        elif is_container(rows):
            self._keys, self._columns = range(len(rows)), _columns(rows)
        else:
            self._keys, self._columns = [None], [()]
        self.endResetModel()

    def start_matches(self) -> None:
        self.beginResetModel()
        self._keys = []
        self.endResetModel()

    def add_matches(self, paths: Sequence[Path]) -> None:
        """`paths` are within the rows, in order."""
        keys = [
            key for key in dict.fromkeys(p[0] if p else None for p in paths) if key not in self._keys[-1:]
        ]
        if keys:
            self.beginInsertRows(_ROOT, len(self._keys), len(self._keys) + len(keys) - 1)
            self._keys = [*self._keys, *keys]
            self.endInsertRows()

    def path_of(self, index: Index) -> Path:
        key = self._keys[index.row()]
        return (*self.rows_path, *(() if key is None else (key,)), *self._columns[index.column()])

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self._keys)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self._columns)

    def flags(self, index: Index) -> Qt.ItemFlag:
        return _DRAGGABLE if index.isValid() else Qt.ItemFlag.NoItemFlags

    def data(self, index: Index, role: int = _DISPLAY) -> Any:
        if not index.isValid():
            return None
        if role == _DISPLAY:
            cell = value_at(self._value, self.path_of(index))
            if isinstance(cell, str):
                return " ".join(cell[:200].splitlines())
            return "" if cell is None else brief(cell)
        if role == _ALIGNMENT:
            return _RIGHT if type(value_at(self._value, self.path_of(index))) in (int, float) else None
        if role == _BACKGROUND and self._changed:
            path = self.path_of(index)
            if any(path[:end] in self._changed for end in range(len(path) + 1)):
                return theme().soft(theme().warning)
        return None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _DISPLAY) -> Any:
        if role == _ALIGNMENT and orientation == Qt.Orientation.Horizontal and self._keys:
            return self.data(self.index(0, section), role)
        across = orientation == Qt.Orientation.Horizontal
        if role != _DISPLAY or not 0 <= section < len(self._columns if across else self._keys):
            return None
        if across:
            return str(self._columns[section][0])[:80] if self._columns[section] else "value"
        return "" if self._keys[section] is None else str(self._keys[section])[:30]

    def mimeData(self, indexes: Sequence[QModelIndex]) -> QMimeData:
        return field_mime((*self._base, *self.path_of(indexes[0])))


class DataTable(QTableView):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setObjectName("dataTable")
        self.setAccessibleName("Data as a table")
        self.rows = RowsModel(self)
        self.setModel(self.rows)
        self.setWordWrap(False)
        self.setShowGrid(False)
        self.setAlternatingRowColors(True)
        self.setCornerButtonEnabled(False)
        self.setTabKeyNavigation(False)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setDragDropMode(QAbstractItemView.DragDropMode.DragOnly)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        self.verticalHeader().setResizeContentsPrecision(0)
        header = self.horizontalHeader()
        header.setDefaultSectionSize(120)
        header.setStretchLastSection(True)
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)

    def fit_columns(self) -> None:
        """By the first few rows, since asking Qt would measure a thousand."""
        rows, metrics = self.rows, self.fontMetrics()
        for column in range(min(rows.columnCount(), FITTED_COLUMNS)):
            texts = [rows.data(rows.index(row, column)) for row in range(min(rows.rowCount(), 12))]
            texts.append(rows.headerData(column, Qt.Orientation.Horizontal))
            self.setColumnWidth(column, min(260, max(64, max(map(metrics.horizontalAdvance, texts)) + 28)))

    def current_path(self) -> Path | None:
        return self.rows.path_of(self.currentIndex()) if self.currentIndex().isValid() else None
