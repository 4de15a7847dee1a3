"""The menu bar, which is also the one list of commands that the command palette and shortcut sheet read."""

from collections.abc import Iterator, Sequence

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu

from flowstudio.ui import icons
from flowstudio.ui.widgets import Callback, finish_typing, plain_tooltip

# The name of a separator after which a menu's entries stay last, whatever features add.
CLOSING = "closingEntries"
Shortcut = str | QKeySequence.StandardKey


def shortcut_text(action: QAction) -> str:
    return action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)


class Menus:
    def __init__(self, window: QMainWindow) -> None:
        self._window = window
        self._menus: dict[str, QMenu] = {}
        for title in ("&File", "&Edit", "&Select", "&Canvas", "&View", "&Run", "&Debug", "&Publish", "&Help"):
            menu = self._menus[title.replace("&", "")] = QMenu(title, window)
            window.menuBar().addMenu(menu).setVisible(False)

    def __getitem__(self, title: str) -> QMenu:
        menu = self._menus[title]
        menu.menuAction().setVisible(True)
        return menu

    def add(
        self,
        menu: str,
        name: str,
        text: str,
        run: Callback,
        *,
        shortcut: Shortcut | Sequence[Shortcut] = (),
        icon: str = "",
        icon_color: icons.Tint | None = None,
    ) -> QAction:
        action = QAction(text, self._window)
        action.setObjectName(name)
        keys: list[QKeySequence] = []
        for each in [shortcut] if isinstance(shortcut, str | QKeySequence.StandardKey) else shortcut:
            bound = [QKeySequence(each)] if isinstance(each, str) else QKeySequence.keyBindings(each)
            keys += [key for key in bound if key not in keys]  # a key bound twice would be ambiguous
        action.setShortcuts(keys)
        if icon:
            action.setIcon(icons.icon(icon, icon_color))
            action.setIconVisibleInMenu(False)
        action.setToolTip(plain_tooltip(f"{action.iconText()}   {shortcut_text(action)}".strip()))
        action.triggered.connect(lambda: finish_typing(self._window))
        action.triggered.connect(lambda: run())
        if closing := next((each for each in self[menu].actions() if each.objectName() == CLOSING), None):
            self[menu].insertAction(closing, action)
        else:
            self[menu].addAction(action)
        return action

    def commands(self) -> Iterator[tuple[str, QAction]]:
        """Every command, with the title of its menu."""
        for title, menu in self._menus.items():
            for action in menu.actions():
                if action.isVisible() and not action.isSeparator():
                    yield title, action
