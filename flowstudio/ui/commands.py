"""The window's own commands, and which of them the current tab allows."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QPoint, Qt, QUrl
from PySide6.QtGui import QAction, QActionGroup, QDesktopServices, QKeySequence
from PySide6.QtWidgets import QApplication, QFileDialog, QMenu

from flowstudio.store.flows import FlowRow
from flowstudio.ui.canvas.block_search import search_blocks
from flowstudio.ui.command_palette import CommandPalette, ShortcutSheet, command_rows
from flowstudio.ui.examples import list_examples
from flowstudio.ui.menus import CLOSING
from flowstudio.ui.rows import Row, matches
from flowstudio.ui.tabs import Tab
from flowstudio.ui.theme import Mode, apply_theme
from flowstudio.ui.widgets import Callback, action_button, ask, ask_text, file_dialog, plain_caption
from flowstudio.ui.workspace import Workspace

if TYPE_CHECKING:
    from flowstudio.ui.window import MainWindow

Key = QKeySequence.StandardKey
THEMES: dict[Mode, str] = {
    "system": "Theme: follow the system",
    "light": "Theme: light",
    "dark": "Theme: dark",
}
_MENU_OF_CATEGORY = {"Build": "Canvas", "View": "Canvas", "Edit": "Edit", "Select": "Select"}
_FLOWS_SUGGESTED = 20


def use_theme(mode: str) -> None:
    app = QApplication.instance()
    assert isinstance(app, QApplication)
    apply_theme(app, next((each for each in THEMES if each == mode), "system"))


class Commands:
    def __init__(self, window: "MainWindow") -> None:
        self._window = window
        self._canvas_commands: list[tuple[QMenu, QAction]] = []
        self._add_file_menu()
        add = window.menus.add
        undo, redo = (
            self._on_workspace(lambda w: w.document.undo()),
            self._on_workspace(lambda w: w.document.redo()),
        )
        self._undo = add("Edit", "undo", "Undo", undo, shortcut=Key.Undo, icon="undo-2")
        self._redo = add("Edit", "redo", "Redo", redo, shortcut=("Ctrl+Shift+Z", "Ctrl+Y"), icon="redo-2")
        window.menus["Edit"].addSeparator()
        window.toolbar.add_by_name(self._rename)
        window.toolbar.add(self._undo, role="")
        window.toolbar.add(self._redo, role="")
        window.toolbar.add(self._save)
        window.state_changed.connect(self._enable)
        window.current_changed.connect(self._list_canvas_commands)

    def add_last(self) -> None:
        """What belongs after the entries that pages and features add."""
        window = self._window
        add, view = window.menus.add, window.menus["View"]
        view.addSeparator()
        add("View", "toggleSidebar", "Show or hide the sidebar", window.sidebar.toggle, shortcut="Ctrl+B")
        add("View", "togglePanel", "Show or hide the bottom panel", window.bottom.toggle, shortcut="Ctrl+J")
        add("View", "nextTab", "Next tab", lambda: window.tabs.step(1), shortcut=("Ctrl+Tab", "Ctrl+PgDown"))
        add(
            "View",
            "previousTab",
            "Previous tab",
            lambda: window.tabs.step(-1),
            shortcut=("Ctrl+Shift+Tab", "Ctrl+PgUp"),
        )
        focus_canvas = self._on_workspace(lambda workspace: workspace.canvas.setFocus())
        add("View", "focusCanvas", "Go to the canvas", focus_canvas, shortcut="F6")
        view.addSeparator()
        themes = QActionGroup(window)
        for mode, text in THEMES.items():
            action = add("View", f"{mode}Theme", text, functools.partial(self._choose_theme, mode))
            action.setCheckable(True)
            action.setChecked(mode == window.session.get("theme", "system"))
            themes.addAction(action)
        for action in (
            add(
                "Help",
                "commands",
                "Command palette…",
                self._find,
                shortcut=("Ctrl+K", "Ctrl+Shift+P"),
                icon="command",
            ),
            add(
                "Help",
                "shortcuts",
                "Keyboard shortcuts",
                self._list_shortcuts,
                shortcut=("F1", "Ctrl+/"),
                icon="keyboard",
            ),
        ):
            window.sidebar.add_to_foot(action_button(action))
        add("Help", "about", "About Flow Studio", self._about).setMenuRole(QAction.MenuRole.AboutRole)

    def follow_history(self) -> None:
        document = self._window.current.document if self._window.current else None
        for action, verb, label in (
            (self._undo, "Undo", document and document.undo_label),
            (self._redo, "Redo", document and document.redo_label),
        ):
            action.setEnabled(label is not None)
            action.setText(plain_caption(f"{verb}: {label}") if label else verb)

    def _add_file_menu(self) -> None:
        window = self._window
        add, menu = window.menus.add, window.menus["File"]
        add("File", "newFlow", "New flow", window.opener.new_flow, shortcut=Key.New)
        add("File", "open", "Open file…", window.opener.choose_file, shortcut=Key.Open)
        add("File", "examples", "Start from an example…", window.opener.welcome)
        menu.addSeparator()
        self._save = add("File", "save", "Save", self._on_tab(window.save), shortcut=Key.Save)
        named = add(
            "File",
            "saveNamed",
            "Save and name the revision…",
            self._on_tab(self._save_named),
            shortcut="Ctrl+Shift+S",
        )
        rename = self._on_tab(lambda tab: window.saver.rename(tab.name, tab.flow_id, tab))
        self._rename = add("File", "rename", "Rename flow…", rename, icon="pencil")
        self._folder = add("File", "showFolder", "Show the flow's folder", self._on_workspace(_show_folder))
        move = add(
            "File", "chooseFolder", "Choose the flow's folder…", self._on_workspace(self._choose_folder)
        )
        menu.addSeparator()
        self._for_editable = [self._save, self._rename, move]
        self._for_stored = [named]
        self._for_graphs = [
            add("File", "export", "Export flow JSON…", window.export, shortcut="Ctrl+Shift+E"),
            add("File", "exportConfig", "Export engine config…", lambda: window.export("config")),
        ]
        closing = menu.addSeparator()
        self._for_tabs = [
            add(
                "File",
                "closeTab",
                "Close tab",
                self._on_tab(window.close_tab),
                shortcut=("Ctrl+W", Key.Close),
            ),
            add("File", "closeOthers", "Close the other tabs", self._on_tab(self._close_others)),
        ]
        window.tabs.bar.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        window.tabs.bar.customContextMenuRequested.connect(self._show_tab_menu)
        add("File", "quit", "Quit", window.quit, shortcut="Ctrl+Q").setMenuRole(QAction.MenuRole.QuitRole)
        closing.setObjectName(CLOSING)

    def _close_others(self, kept: Tab) -> None:
        window = self._window
        others = [tab for tab in window.tabs if tab is not kept]

        def remove() -> None:
            if kept.is_open:
                window.tabs.show(kept)  # first, so that no other tab is built only to be closed
            for tab in others:
                if tab.is_open:
                    window.tabs.remove(tab)

        window.saver.close(others, remove)

    def _show_tab_menu(self, point: QPoint) -> None:
        bar = self._window.tabs.bar
        if (index := bar.tabAt(point)) >= 0:
            bar.setCurrentIndex(index)
            menu = QMenu(bar)
            menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            menu.addActions([self._rename, *self._for_tabs])
            menu.popup(bar.mapToGlobal(point))

    def _on_tab(self, run: Callable[[Tab], object]) -> Callback:
        return lambda: (tab := self._window.tabs.current) is not None and run(tab)

    def _on_workspace(self, run: Callable[[Workspace], object]) -> Callback:
        return lambda: (workspace := self._window.current) is not None and run(workspace)

    def _enable(self) -> None:
        tab, workspace = self._window.tabs.current, self._window.current
        editable = tab is not None and not tab.read_only
        stored = workspace is not None and workspace.flow_id is not None
        for actions, enabled in (
            (self._for_editable, editable),
            (self._for_stored, editable and stored),
            (self._for_graphs, workspace is not None and workspace.exportable),
            ([self._folder], stored or (workspace is not None and workspace.folder is not None)),
        ):
            for action in actions:
                action.setEnabled(enabled)
        self.follow_history()

    def _list_canvas_commands(self, workspace: Workspace | None) -> None:
        menus = self._window.menus
        for menu, action in self._canvas_commands:
            menu.removeAction(action)
        self._canvas_commands = [
            (menus[_MENU_OF_CATEGORY[action.property("category")]], action)
            for action in (workspace.canvas.commands() if workspace else [])
        ]
        for menu, action in self._canvas_commands:
            menu.addAction(action)

    def _save_named(self, tab: Tab) -> None:
        window, flow_id = self._window, tab.flow_id or ""

        def name_it(name: str) -> None:
            window.library.write(lambda flows: flows.name_revision(flow_id, tab.revision or 1, name))

        ask_text(
            window, "Name this revision", "", "Save", lambda name: window.save(tab, lambda: name_it(name))
        )

    def _choose_folder(self, workspace: Workspace) -> None:
        window = self._window

        def use(name: str) -> None:
            flow_id = workspace.flow_id or ""
            window.library.write(
                lambda flows: flows.set_folder(flow_id, Path(name)),
                lambda _: window.toast(f"Relative paths in “{workspace.name}” now start at {name}"),
            )

        dialog = file_dialog(window, "The folder that relative paths start at", window.session.folder)
        dialog.setFileMode(QFileDialog.FileMode.Directory)
        # The folder is kept with the flow in the library, so a new flow is saved first.
        dialog.fileSelected.connect(
            lambda name: use(name) if workspace.flow_id else window.save(workspace, lambda: use(name))
        )
        dialog.open()

    def _choose_theme(self, mode: Mode) -> None:
        self._window.session.set("theme", mode)
        use_theme(mode)

    def _about(self) -> None:
        from importlib.metadata import version

        folder = self._window.service.db.folder
        text = f"Your flows, their runs and the log, flowstudio.log, are in the data folder:\n{folder}"
        buttons = {
            "Close": None,
            "Show the data folder": lambda: QDesktopServices.openUrl(QUrl.fromLocalFile(folder)),
        }
        ask(self._window, f"Flow Studio {version('flowstudio')}", text, buttons)

    def _list_shortcuts(self) -> None:
        ShortcutSheet(self._window, self._window.menus)

    def _find(self) -> None:
        window, call = self._window, functools.partial
        flows: list[FlowRow] = window.library.read(lambda flows: flows.list(), [])
        examples = list_examples()

        def find(query: str) -> list[Row]:
            fixes = window.current.banners.offered_fixes() if window.current else {}
            rows = [Row(fix, title, "Fix") for title, fix in fixes.items() if matches(query, "fix", title)]
            rows += command_rows(window.menus, query)
            named = [flow for flow in flows if matches(query, "open", flow.name)][:_FLOWS_SUGGESTED]
            rows += [Row(call(window.open_flow, flow.id), flow.name, "Saved flow") for flow in named]
            if window.current and not window.current.read_only:
                blocks = search_blocks(query.casefold().removeprefix("add "))
                rows += [
                    Row(call(window.add_block, block.type), f"Add {block.title}", "Block") for block in blocks
                ]
            found = [example for example in examples if matches(query, "example", example.title)]
            return rows + [Row(call(window.opener.example, each), each.title, "Example") for each in found]

        CommandPalette(window, find)


def _show_folder(workspace: Workspace) -> None:
    if folder := workspace.folder:
        QDesktopServices.openUrl(QUrl.fromLocalFile(folder))
