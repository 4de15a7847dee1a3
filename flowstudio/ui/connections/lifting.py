"""Moves a credential that was typed into a flow to a connection, before the flow can go anywhere."""

import threading
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject

from flowstudio.graph.models import FlowGraph
from flowstudio.graph.nesting import all_nodes, node_at
from flowstudio.store.errors import StoreError
from flowstudio.ui.workspace import Workspace

if TYPE_CHECKING:
    from flowstudio.service.credentials import Found
    from flowstudio.ui.window import MainWindow

_NOTICE = "credentials"
_UNREADABLE_COMMAND = (
    "A curl command in a URL field could not be read. Finish it, or remove it. Until then its headers"
    " are left out of saves, exports, copies and runs, since they may hold a credential."
)


def _has_curl_command(graph: FlowGraph) -> bool:
    urls = (str(getattr(node.config, "url", "")) for _, node in all_nodes(graph))
    return any(url.lstrip("$ ").lower().startswith("curl") for url in urls)


def _found_in(graph: FlowGraph) -> "Found":
    from flowstudio.service.credentials import find_credentials

    return find_credentials(graph)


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
        if node is not None and getattr(node.config, "url", None) != "" and _found_in(root).credentials:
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
        window, root = self._window, workspace.document.root
        clean, found = _found_in(root)
        if workspace.read_only:
            return
        if clean is root:
            window.notices.withdraw(_NOTICE)
            return
        if not found and _has_curl_command(clean):
            # Amending would cut it short in the editor too, where it is still to be finished.
            window.notices.post(_NOTICE, _UNREADABLE_COMMAND, "warning")
            return
        try:
            workspace.document.amend(self._lifted)
        except StoreError as error:
            self._report(error)
            return
        window.notices.withdraw(_NOTICE)
        if not found:
            return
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
