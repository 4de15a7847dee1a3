"""What a connection field offers besides its list."""

import contextlib
import functools
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QCursor
from PySide6.QtWidgets import QMenu

from flowstudio.blocks.connection_kinds import origin_of
from flowstudio.service.connections import Listed
from flowstudio.ui.connections.editor import ConnectionDialog
from flowstudio.ui.inspector.scalars import ConnectionEditor
from flowstudio.ui.widgets import plain_caption
from flowstudio.ui.workspace import Workspace

if TYPE_CHECKING:
    from flowstudio.ui.window import MainWindow


def _field_for(window: "MainWindow", workspace: Workspace, kinds: tuple[str, ...]) -> ConnectionEditor | None:
    form = workspace.inspector.form
    fields = [each for each in form.findChildren(ConnectionEditor) if each.isVisible()] if form else []
    fields = [each for each in fields if each.slot.spec.connection_kinds == kinds]
    field = next(
        (each for each in fields if each.underMouse() or each.isAncestorOf(window.focusWidget())), None
    )
    return field or (fields[0] if fields else None)


def ask_for_connection(window: "MainWindow", workspace: Workspace, kinds: tuple[str, ...]) -> None:
    """The field that asked gets the new connection."""
    form, field = workspace.inspector.form, _field_for(window, workspace, kinds)
    node_id = workspace.inspector.context.full_id

    def choose(listed: Listed) -> None:
        if field is not None and workspace.is_open and workspace.inspector.context.full_id == node_id:
            field.refresh_data()
            field.dropdown.choose(listed.id)
            field.commit()

    ConnectionDialog(window, kinds=kinds, server=_server_in(form.data if form else {}), saved=choose)


def show_field_menu(window: "MainWindow", workspace: Workspace, kinds: tuple[str, ...]) -> None:
    field = _field_for(window, workspace, kinds)
    menu = QMenu(window)
    menu.setObjectName("connectionMenu")
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    menu.addAction("New connection…", lambda: ask_for_connection(window, workspace, kinds))
    for listed in window.service.connections.list():
        if field is not None and listed.id == field.value and listed.editable:
            edit = functools.partial(ConnectionDialog, window, listed)
            menu.addAction(plain_caption(f"Edit “{listed.name}”…"), edit)
    menu.addAction("Show all connections", lambda: window.sidebar.show_page("connections"))
    menu.popup(field.mapToGlobal(field.rect().bottomLeft()) if field else QCursor.pos())


def _server_in(config: dict[str, object]) -> str:
    with contextlib.suppress(ValueError):
        return origin_of(str(config.get("url") or config.get("base_url") or "").strip())
    return ""
