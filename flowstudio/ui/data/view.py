"""Shows any JSON value as a tree, a table or text, with search and copying."""

import time
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from PySide6.QtCore import QEvent, QPoint, Qt, QTimer
from PySide6.QtGui import QGuiApplication, QKeyEvent, QKeySequence, QShowEvent, QTextCursor
from PySide6.QtWidgets import (
    QHBoxLayout,
    QLineEdit,
    QMenu,
    QPlainTextEdit,
    QStackedLayout,
    QVBoxLayout,
    QWidget,
)

from flowstudio.expressions import format_path
from flowstudio.ui.code_editor import CodeEditor
from flowstudio.ui.data.segments import Segments, segments_sheet
from flowstudio.ui.data.table import DataTable, rows_within
from flowstudio.ui.data.tree import DataTree
from flowstudio.ui.data.values import (
    Path,
    beginning_as_json,
    clipboard_text,
    value_at,
    walk_matches,
)
from flowstudio.ui.theme import SPACE, theme, theme_signals
from flowstudio.ui.widgets import icon_button, plain_label
from flowstudio.ui.wording import counted

TREE, TABLE, RAW = "Tree", "Table", "Raw"
# Qt lays out and colours all of a text at once, so a longer one would not open at once.
MAX_RAW = 40_000
# The tree makes a row for each match, and nobody reads more.
MAX_TREE_MATCHES = 500
# Marking every cell of a list that was wholly replaced would stall a step through a run.
MAX_CHANGED = 1_000
_FITS_A_ROW = 30
SEARCH_SLICE_SECONDS = 0.006
_TABLE_SHEET = "DataTable::item { padding: 0 5px; } QHeaderView::section:vertical { border: 0; }"


class DataView(QWidget):
    def __init__(self, parent: QWidget | None = None, *, unfolds_text: bool = False) -> None:
        """With `unfolds_text`, a selected text that its row cannot hold is shown in full below the tree."""
        super().__init__(parent)
        self._unfolds_text = unfolds_text
        self.value: Any = None
        self.path: Path = ()
        self._changed: list[Path] = []
        self._stale = True
        self._matches: Iterator[Path | None] = iter(())
        self._found = 0
        self._searching = QTimer(self, interval=0)
        self._searching.timeout.connect(self._search_on)

        self.search = QLineEdit(self, placeholderText="Search", clearButtonEnabled=True)
        self.search.setObjectName("dataSearch")
        self.search.setAccessibleName("Search the data")
        self.search.textChanged.connect(self._refresh)
        self.search.returnPressed.connect(self._find_in_raw)
        self.modes = Segments([TREE, TABLE, RAW], self)
        self.modes.chosen.connect(self.set_mode)
        copy = icon_button("copy", "Copy all as JSON")
        copy.clicked.connect(self._copy_all)
        self.tree = DataTree(self)
        self.table = DataTable(self)
        self.raw = CodeEditor(self, "json")
        self.raw.setReadOnly(True)
        self.raw.setObjectName("dataRaw")
        self.text = QPlainTextEdit(self, readOnly=True, tabChangesFocus=True)
        self.text.setAccessibleName("The selected text in full")
        self.text.hide()
        self.tree.currentItemChanged.connect(self._unfold_text)
        self.status = plain_label("", "muted")
        self.status.setWordWrap(True)

        bar = QHBoxLayout()
        bar.setSpacing(SPACE)
        bar.addWidget(self.search, 1)
        bar.addWidget(self.modes)
        bar.addWidget(copy)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(SPACE)
        column.addLayout(bar)
        self._pages = QStackedLayout()
        column.addLayout(self._pages, 1)
        column.addWidget(self.text, 2)
        column.addWidget(self.status)
        self.status.hide()
        for page in (self.tree, self.table, self.raw):
            self._pages.addWidget(page)
        for view in (self.tree, self.table):
            view.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
            view.customContextMenuRequested.connect(self._show_menu)
            view.installEventFilter(self)
        self._restyle()
        theme_signals().changed.connect(self._restyle)

    def show_value(self, value: Any, path: Path = (), changed: Iterable[Path] = ()) -> None:
        """`path` is how an expression reaches the value. `changed` paths, within it, are highlighted."""
        self.value, self.path, self._changed = value, tuple(path), list(islice(changed, MAX_CHANGED))
        self._refresh()

    def set_mode(self, mode: str) -> None:
        self.modes.choose(mode)
        self._pages.setCurrentIndex((TREE, TABLE, RAW).index(mode))
        self._refresh()

    @property
    def searching(self) -> bool:
        return self._searching.isActive()

    def copy_value(self) -> None:
        QGuiApplication.clipboard().setText(clipboard_text(value_at(self.value, self._current_path())))

    def copy_path(self) -> None:
        QGuiApplication.clipboard().setText(format_path((*self.path, *self._current_path())))

    def showEvent(self, event: QShowEvent) -> None:
        if self._stale:
            self._refresh()

    def eventFilter(self, watched: Any, event: QEvent) -> bool:
        # Claiming the shortcut keeps the canvas from copying its nodes instead.
        if isinstance(event, QKeyEvent) and event.matches(QKeySequence.StandardKey.Copy):
            if event.type() == QEvent.Type.KeyPress:
                self.copy_value()
            event.accept()
            return True
        return False

    def _current_path(self) -> Path:
        return (self.table if self.modes.current == TABLE else self.tree).current_path() or ()

    def _copy_all(self) -> None:
        QGuiApplication.clipboard().setText(clipboard_text(self.value))

    def _show_menu(self, at: QPoint) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction("Copy value", self.copy_value)
        menu.addAction("Copy path", self.copy_path)
        menu.popup((self.table if self.modes.current == TABLE else self.tree).viewport().mapToGlobal(at))

    def _refresh(self) -> None:
        self._searching.stop()
        self._stale = not self.isVisible()
        if self._stale:
            return
        self.text.hide()
        wanted = self.search.text().casefold()
        searched, status = self.value, ""
        if self.modes.current == RAW:
            text, cut = beginning_as_json(self.value, MAX_RAW)
            self.raw.set_text(text)
            self.raw.moveCursor(QTextCursor.MoveOperation.Start)
            self._find_in_raw()
            self._say("This is the beginning. Tree, Table and Copy have all of it." if cut else "")
            return
        if self.modes.current == TABLE:
            rows_path = rows_within(self.value, self.tree.current_path())
            self.table.rows.show_value(self.value, self.path, rows_path, self._changed)
            self.table.fit_columns()
            searched = value_at(self.value, rows_path)
            status = f"{counted(self.table.rows.rowCount(), 'row')}  {format_path((*self.path, *rows_path))}"
            if wanted:
                self.table.rows.start_matches()
        elif wanted:
            self.tree.start_matches(self.value, self.path)
        else:
            self.tree.show_value(self.value, self.path, self._changed)
            self._unfold_text()
        self._say(status)
        if wanted:
            self._matches, self._found = walk_matches(searched, wanted), 0
            self._searching.start()

    def _unfold_text(self) -> None:
        if not self._unfolds_text:
            return
        value = self.tree.current_value()
        text = value if isinstance(value, str) and ("\n" in value or len(value) > _FITS_A_ROW) else ""
        self.text.setPlainText(text[:MAX_RAW] + "…" * (len(text) > MAX_RAW))
        self.text.setVisible(bool(text))

    def _search_on(self) -> None:
        """Searches for a few milliseconds at a time, so that typing goes on meanwhile."""
        in_tree = self.modes.current == TREE
        deadline = time.perf_counter() + SEARCH_SLICE_SECONDS
        found: list[Path] = []
        ending = ""
        for path in self._matches:
            if path is None:
                if time.perf_counter() > deadline:
                    ending = " so far…"
                    break
            elif in_tree and self._found + len(found) == MAX_TREE_MATCHES:
                ending = " of more. Table shows every matching row."
                self._searching.stop()
                break
            else:
                found.append(path)
        else:
            self._searching.stop()
        (self.tree if in_tree else self.table.rows).add_matches(found)
        self._found = self._found + len(found) if in_tree else self.table.rows.rowCount()
        self._say(counted(self._found, "result" if in_tree else "matching row") + ending)

    def _find_in_raw(self) -> None:
        wanted = self.search.text()
        if self.modes.current == RAW and wanted and not self.raw.find(wanted):
            self.raw.moveCursor(QTextCursor.MoveOperation.Start)
            self.raw.find(wanted)

    def _say(self, status: str) -> None:
        self.status.setText(status)
        self.status.setVisible(bool(status))

    def _restyle(self) -> None:
        self.setStyleSheet(segments_sheet(theme()) + _TABLE_SHEET)
        self._refresh()
