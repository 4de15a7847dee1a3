"""Finds any command, saved flow or block by typing; and the sheet that lists the shortcuts."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QDialog, QFrame, QWidget

from flowstudio.ui.menus import Menus, shortcut_text
from flowstudio.ui.rows import Row, RowList, matches
from flowstudio.ui.theme import SPACE
from flowstudio.ui.widgets import Callback, EmptyState, column, plain_label, search_field

_ROW_HEIGHT = 8 * SPACE
_ROWS_IN_VIEW = 11
_GESTURES = (
    ("Pan", "Space + drag, or the middle button"),
    ("Zoom at the pointer", "Wheel or pinch"),
    ("Add a block", "Double-click the canvas"),
    ("Connect", "Drag from an outlet"),
    ("Insert between two nodes", "Drop a node on their wire"),
    ("Add to the selection", "Shift + click"),
    ("Move without snapping", "Alt + drag"),
    ("Open a group", "Double-click it"),
    ("Cancel, deselect, or leave a group", "Esc"),
)


def command_rows(menus: Menus, query: str) -> list[Row]:
    found = [
        Row(action.trigger, action.iconText(), menu, tag=shortcut_text(action))
        for menu, action in menus.commands()
        if action.isEnabled() and matches(query, action.iconText(), menu)
    ]
    return sorted(found, key=lambda row: not row.title.casefold().startswith(query.strip().casefold()))


class CommandPalette(QFrame):
    """`find` gives rows whose keys are what to call."""

    def __init__(self, window: QWidget, find: Callable[[str], Sequence[Row]]) -> None:
        super().__init__(window, Qt.WindowType.Popup)
        self.setObjectName("commandPalette")
        self.setAccessibleName("Command palette")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._find = find
        self.search = search_field("Search commands, flows and blocks")
        self.results = RowList("Results", height=_ROW_HEIGHT)
        self.results.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.results.steer_from(self.search)
        self._nothing = EmptyState("search", "Nothing matches", "Try fewer or shorter words.")
        self.setLayout(column(self.search, self.results, self._nothing, margins=(2, 2)))
        self.search.textChanged.connect(self._fill)
        self.results.chosen.connect(self._run)
        self.results.clicked.connect(lambda index: self._run(self.results.rows[index.row()].key))
        self._fill("")
        self.move(window.mapToGlobal(QPoint((window.width() - self.width()) // 2, 24 * SPACE)))
        self.show()
        self.search.setFocus()

    def _fill(self, query: str) -> None:
        self.results.set_rows(self._find(query))
        self.results.select_first()
        self.results.setVisible(bool(self.results.rows))
        self._nothing.setVisible(not self.results.rows)
        rows = min(len(self.results.rows), _ROWS_IN_VIEW) or 4
        self.setFixedSize(140 * SPACE, 14 * SPACE + rows * _ROW_HEIGHT)

    def _run(self, command: Callback) -> None:
        self.close()
        command()


class ShortcutSheet(QDialog):
    def __init__(self, window: QWidget, menus: Menus) -> None:
        super().__init__(window)
        self.setObjectName("shortcutSheet")
        self.setWindowTitle("Keyboard shortcuts")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._entries = [
            *((menu, a.iconText(), keys) for menu, a in menus.commands() if (keys := shortcut_text(a))),
            *(("Mouse and trackpad", what, how) for what, how in _GESTURES),
        ]
        search = search_field("Search shortcuts")
        self.list = RowList("Shortcuts", height=7 * SPACE, headings=True)
        self.list.steer_from(search)
        self.setLayout(column(plain_label("Keyboard shortcuts", "title"), search, self.list, margins=(4, 4)))
        search.textChanged.connect(self._fill)
        self._fill("")
        self.resize(130 * SPACE, 160 * SPACE)
        self.open()

    def _fill(self, query: str) -> None:
        groups: dict[str, list[Row]] = {}
        for group, what, how in self._entries:
            if matches(query, what, how):
                rows = groups.setdefault(group, [Row(None, group, heading=True)])
                rows.append(Row(None, what, tag=how, tag_tone="text_muted"))
        self.list.set_rows([each for rows in groups.values() for each in rows])
