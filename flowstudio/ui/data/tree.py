"""A value as a tree whose rows are made when they are first shown."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any, NamedTuple

from PySide6.QtCore import QMimeData, Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QAbstractItemView, QTreeWidget, QTreeWidgetItem, QWidget

from flowstudio.expressions import format_path
from flowstudio.ui.data.mime import field_mime
from flowstudio.ui.data.values import Path, brief, entries, is_container, value_at
from flowstudio.ui.theme import theme

# A longer container is folded into ranges, so that opening a row never makes more rows than this.
PAGE = 100
# Rows are opened by themselves only while the tree stays short enough to take in.
OPEN_ROWS = 40


class _Place(NamedTuple):
    path: Path
    span: range | None = None  # for a row that stands for some of the entries at `path`


class _Row(QTreeWidgetItem):
    place: _Place
    filled = False


class DataTree(QTreeWidget):
    """Paths are relative to the value, and `base` is the path of the value itself."""

    picked = Signal(QMimeData)  # a field with nothing to unfold was double-clicked, or got Enter

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setObjectName("dataTree")
        self.setAccessibleName("Data as a tree")
        self.setColumnCount(2)
        self.setHeaderHidden(True)
        self.setUniformRowHeights(True)
        self.setIndentation(14)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setDragDropMode(QAbstractItemView.DragDropMode.DragOnly)
        self._value: Any = None
        self._base: Path = ()
        self._rows: dict[_Place, _Row] = {}
        self._opened: dict[_Place, bool] = {}  # what the user opened or closed outlasts a new value
        self._changed: set[Path] = set()
        self._above_changed: set[Path] = set()
        self._building = False
        self.itemExpanded.connect(self._on_toggled)
        self.itemCollapsed.connect(self._on_toggled)
        self.itemActivated.connect(self._pick)

    def show_value(self, value: Any, base: Path, changed: Sequence[Path]) -> None:
        scrolled = self.verticalScrollBar().value() if base == self._base else 0
        current = self.current_path()
        if base != self._base:
            self._opened.clear()
        self.start_matches(value, base)
        self._changed = set(changed)
        self._above_changed = {path[:end] for path in changed for end in range(len(path))}
        self._building = True
        if is_container(value) and value:
            level = self._fill(self.invisibleRootItem(), _Place(()))
        else:
            level = self._add(self.invisibleRootItem(), [(_Place(()), str(base[-1]) if base else "", value)])
        while level:
            level = [child for row in level if self._opens(row.place) for child in self._open(row)]
        self._building = False
        if current is not None and (row := self._rows.get(_Place(current))):
            self.setCurrentItem(row)
        self.doItemsLayout()
        self.verticalScrollBar().setValue(scrolled)

    def start_matches(self, value: Any, base: Path) -> None:
        self.clear()
        self._rows.clear()
        self._value, self._base = value, base

    def add_matches(self, paths: Iterable[Path]) -> None:
        rows = [(_Place(path), format_path(path), value_at(self._value, path)) for path in paths]
        self._add(self.invisibleRootItem(), rows)

    def current_path(self) -> Path | None:
        row = self.currentItem()
        return row.place.path if isinstance(row, _Row) else None

    def current_value(self) -> Any:
        """That of the current row, or else the whole."""
        return value_at(self._value, self.current_path() or ())

    def reveal(self, path: Path) -> QTreeWidgetItem | None:
        """Opens the rows above the path and makes its row the current one."""
        parent = self.invisibleRootItem()
        while row := next((row for row in _children(parent) if self._leads_to(row.place, path)), None):
            if row.place == _Place(path):
                self.setCurrentItem(row)
                return row
            row.setExpanded(True)
            parent = row
        return None

    def mimeData(self, items: Iterable[QTreeWidgetItem]) -> QMimeData:
        return field_mime((*self._base, *(self.current_path() or ())))

    def supportedDropActions(self) -> Qt.DropAction:
        return Qt.DropAction.CopyAction

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.setColumnWidth(0, min(280, self.viewport().width() * 48 // 100))

    def _pick(self, row: QTreeWidgetItem) -> None:
        if row.childIndicatorPolicy() != QTreeWidgetItem.ChildIndicatorPolicy.ShowIndicator:
            self.picked.emit(self.mimeData([row]))

    def _leads_to(self, place: _Place, path: Path) -> bool:
        depth = len(place.path)
        if path[:depth] != place.path or place.span is None:
            return path[:depth] == place.path
        if len(path) == depth:
            return False
        container = value_at(self._value, place.path)
        if isinstance(container, dict):
            return path[depth] in islice(container, place.span.start, place.span.stop)
        return path[depth] in place.span

    def _opens(self, place: _Place) -> bool:
        value = value_at(self._value, place.path)
        if not (is_container(value) and value):
            return False
        if place in self._opened:
            return self._opened[place]
        if place.span is not None:
            return False
        if place.path in self._above_changed and len(self._rows) < 10 * OPEN_ROWS:
            return True
        if place.path[-1:] == ("headers",):  # open, they would push the body out of sight
            return False
        later_item = bool(place.path) and isinstance(place.path[-1], int) and place.path[-1] > 0
        return not later_item and len(self._rows) + len(value) <= OPEN_ROWS

    def _open(self, row: _Row) -> list[_Row]:
        children = [] if row.filled else self._fill(row, row.place)
        row.filled = True
        row.setExpanded(True)
        return children

    def _on_toggled(self, row: QTreeWidgetItem) -> None:
        if isinstance(row, _Row) and not self._building:
            self._opened[row.place] = row.isExpanded()
            if row.isExpanded():
                self._open(row)

    def _fill(self, parent: QTreeWidgetItem, place: _Place) -> list[_Row]:
        container = value_at(self._value, place.path)
        span = place.span or range(len(container))
        if len(span) <= PAGE:
            shown = islice(entries(container), span.start, span.stop)
            return self._add(parent, [(_Place((*place.path, key)), str(key), item) for key, item in shown])
        step = PAGE
        while len(span) > step * PAGE:
            step *= PAGE
        parts = [span[start : start + step] for start in range(0, len(span), step)]
        return self._add(parent, [(_Place(place.path, p), f"{p[0]:,} – {p[-1]:,}", None) for p in parts])

    def _add(self, parent: QTreeWidgetItem, rows: list[tuple[_Place, str, Any]]) -> list[_Row]:
        tokens = theme()
        made = []
        for place, name, value in rows:
            row = _Row([" ".join(name[:200].splitlines()), "" if place.span else brief(value)])
            row.place = place
            if place.span or (is_container(value) and value):
                row.setChildIndicatorPolicy(QTreeWidgetItem.ChildIndicatorPolicy.ShowIndicator)
            if place.span:
                row.setFlags(Qt.ItemFlag.ItemIsEnabled)
                row.setForeground(0, tokens.text_muted)
            elif is_container(value) or value is None:
                row.setForeground(1, tokens.text_faint)
            else:
                kind = "string" if isinstance(value, str) else "keyword" if type(value) is bool else "number"
                row.setForeground(1, tokens.syntax_color(kind))
            self._mark_change(row)
            self._rows[place] = row
            made.append(row)
        parent.addChildren(made)
        return made

    def _mark_change(self, row: _Row) -> None:
        place = row.place
        if place.span is None and place.path in self._changed:
            row.setData(0, Qt.ItemDataRole.AccessibleDescriptionRole, "changed")
            for column in (0, 1):
                row.setBackground(column, theme().soft(theme().warning))
        elif place.path not in self._above_changed or (
            place.span and not any(self._leads_to(place, path) for path in self._changed)
        ):
            return
        font = self.font()
        font.setBold(True)
        row.setFont(0, font)
        row.setForeground(0, theme().warning)


def _children(parent: QTreeWidgetItem) -> list[_Row]:
    return [row for index in range(parent.childCount()) if isinstance(row := parent.child(index), _Row)]
