"""Moves a credential that was typed into a flow to a connection, before the flow can go anywhere."""

import threading
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject

from flowstudio.graph.models import FlowGraph
from flowstudio.graph.nesting import node_at
from flowstudio.store.errors import StoreError
from flowstudio.ui.workspace import Workspace

if TYPE_CHECKING:
    from flowstudio.service.credentials import Credential
    from flowstudio.ui.window import MainWindow

_NOTICE = "credentials"


def _credentials_in(graph: FlowGraph) -> "tuple[Credential, ...]":
    from flowstudio.service.credentials import find_credentials

    return find_credentials(graph).credentials


class Lifter(QObject):
    def __init__(self, window: "MainWindow") -> None:
        super().__init__(window)
        self._window = window
        self._lifting = threading.Lock()  # two at once would each make a connection for one credential
        window.inspector_sources["editing_finished"] = self._lift_soon
        window.workspace_opened.connect(self._attach)

    def _attach(self, workspace: Workspace) -> None:
        workspace.document.settling.connect(lambda: self._settle(workspace))

    def _settle(self, workspace: Workspace) -> None:
        for each in {workspace, *workspace.siblings.values()}:
            if each.is_open:
                self._lift_now(each)

    def _lift_soon(self, workspace: Workspace, node_id: str) -> None:
        """The keychain may ask to be unlocked, so it is first written from a thread."""
        root = workspace.document.root
        node = node_at(root, node_id)
        # A connection is bound to the server in the URL, so it waits for one to be typed.
        if node is not None and getattr(node.config, "url", None) != "" and _credentials_in(root):
            self._window.library.write(
                lambda _: self._lifted(root), lambda _: self._lift_if_unchanged(workspace, root), self._report
            )

    def _lift_if_unchanged(self, workspace: Workspace, root: FlowGraph) -> None:
        if workspace.is_open and workspace.document.root is root:
            self._lift_now(workspace)

    def _lifted(self, graph: FlowGraph) -> FlowGraph:
        from flowstudio.service.credentials import lift_credentials

        with self._lifting:
            return lift_credentials(graph, self._window.service.connections)

    def _lift_now(self, workspace: Workspace) -> None:
        found = _credentials_in(workspace.document.root)
        if workspace.read_only or not found:
            return
        try:
            workspace.document.amend(self._lifted)
        except StoreError as error:
            self._report(error)
            return
        window = self._window
        window.notices.withdraw(_NOTICE)
        text = "A credential in this flow was moved into a connection, so that the flow is safe to share."
        unbound = any(not each.row.settings.get("origin") for each in found)
        if unbound:
            text += " Edit that connection, and name the server that it may be sent to."
        show = ("Show", lambda: window.sidebar.show_page("connections"))
        window.toast(text, show, tone="warning" if unbound else "info")

    def _report(self, error: StoreError) -> None:
        text = (
            f"A credential in this flow could not be moved into a connection. {error}"
            " It stays in this window, and is left out of saves, exports, copies and runs."
        )
        self._window.notices.post(_NOTICE, text, "error")
