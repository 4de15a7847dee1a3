"""Plugs connections, and the questions about an imported flow, into the window."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from flowstudio.service.connections import Listed
from flowstudio.ui.connections.lifting import Lifter
from flowstudio.ui.debug.feature import debugger_of
from flowstudio.ui.widgets import Callback
from flowstudio.ui.wording import counted
from flowstudio.ui.workspace import Workspace

if TYPE_CHECKING:
    from flowstudio.service.access import Reference
    from flowstudio.ui.window import MainWindow

_AFTER_FIRST_FRAME_MS = 100


def install(window: "MainWindow") -> None:
    def page() -> QWidget:
        from flowstudio.ui.connections.manager import ConnectionList

        return ConnectionList(window)

    def listed(workspace: Workspace) -> list[tuple[str, str, str]]:
        every: list[Listed] = window.library.read(lambda _: window.service.connections.list(), [])
        return [(each.id, each.name, each.kind) for each in every]

    def manage(workspace: Workspace, kinds: tuple[str, ...]) -> None:
        from flowstudio.ui.connections.field_menu import show_field_menu

        show_field_menu(window, workspace, kinds)

    def create(workspace: Workspace, kinds: tuple[str, ...]) -> None:
        from flowstudio.ui.connections.field_menu import ask_for_connection

        ask_for_connection(window, workspace, kinds)

    def confirm(workspace: Workspace, proceed: Callback) -> None:
        from flowstudio.ui.connections.trust import confirm_workspace

        confirm_workspace(window, workspace, proceed)

    def follow_store(topics: set[str]) -> None:
        if "connections" in topics and window.current is not None and window.current.document.selection:
            window.current.inspector.refresh_data()

    def follow_opening(workspace: Workspace) -> None:
        QTimer.singleShot(_AFTER_FIRST_FRAME_MS, workspace, lambda: _mention_missing(window, workspace))

    window.add_sidebar_page("connections", "Connections", "key-round", page, "Ctrl+6")
    window.menus.add(
        "Edit",
        "missingConnections",
        "Choose missing connections…",
        lambda: _choose_missing(window, window.current),
    )
    window.inspector_sources |= {
        "connections": listed,
        "manage_connections": manage,
        "new_connection": create,
    }
    window.library.changed.connect(follow_store)
    window.workspace_opened.connect(follow_opening)
    debugger_of(window).before_run.append(confirm)
    Lifter(window)


def _missing_in(window: "MainWindow", workspace: Workspace | None) -> "list[Reference]":
    from flowstudio.service.access import missing_connections

    if workspace is None or not workspace.is_open or workspace.read_only or window.has_ended:
        return []
    root = workspace.document.root
    return window.library.read(lambda _: missing_connections(root, window.service.connections.ids()), [])


def _choose_missing(window: "MainWindow", workspace: Workspace | None) -> None:
    from flowstudio.ui.connections.missing import ask_for_stand_ins

    if workspace is not None and (missing := _missing_in(window, workspace)):
        ask_for_stand_ins(window, workspace, missing)
    else:
        window.toast("No connection is missing here.")


def _mention_missing(window: "MainWindow", workspace: Workspace) -> None:
    """Only a flow that has just come from outside, and is in front, interrupts with the question."""
    if not (missing := _missing_in(window, workspace)):
        return
    if not workspace.trusted and workspace is window.current:
        _choose_missing(window, workspace)
    else:
        text = f"“{workspace.name}” names {counted(len(missing), 'connection')} that this computer lacks."
        window.toast(text, ("Choose…", lambda: _choose_missing(window, workspace)), tone="warning")
