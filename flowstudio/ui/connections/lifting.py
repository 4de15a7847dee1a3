"""Moves a credential that was typed into a flow to a connection, before the flow can go anywhere."""

import contextlib
import threading
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from time import monotonic
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, Qt, Signal

from flowstudio.graph.models import FlowGraph
from flowstudio.graph.nesting import all_nodes, node_at
from flowstudio.store.errors import StoreError
from flowstudio.ui.debug.feature import debugger_of
from flowstudio.ui.widgets import Callback
from flowstudio.ui.workspace import Workspace

if TYPE_CHECKING:
    from flowstudio.service.credentials import Credential, Found
    from flowstudio.ui.window import MainWindow

# An open keychain answers sooner. One that does not is showing a prompt, and the window goes on meanwhile.
PATIENCE_SECONDS = 1.0

_NOTICE = "credentials"
_WAITING = (
    "Unlock the keychain, so that a credential in this flow can be moved into a connection."
    " Until then it is only in this window, and a test run waits."
)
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


@dataclass
class _Keeping:
    """The credentials of a flow, and of its undo steps, on their way into connections."""

    root: FlowGraph
    patience_ends: float
    then: Callback | None
    twins: Future[dict[str, str]] = field(default_factory=Future)


class Lifter(QObject):
    """The keychain may ask to be unlocked, so only a thread touches it, and not the one that saves."""

    _ended: "Signal[Any]" = Signal(object)

    def __init__(self, window: "MainWindow") -> None:
        super().__init__(window)
        self._window = window
        self._one_at_a_time = threading.Lock()  # two would each make a connection for one credential
        self._keeping: dict[Workspace, _Keeping] = {}
        self._ended.connect(self._deliver, Qt.ConnectionType.QueuedConnection)
        window.inspector_sources["editing_finished"] = self._lift_soon
        window.workspace_opened.connect(self._attach)
        debugger_of(window).before_run.append(self._before_run)

    def _attach(self, workspace: Workspace) -> None:
        workspace.document.settling.connect(lambda: self._settle(workspace))

    def _settle(self, workspace: Workspace) -> None:
        for each in {workspace, *workspace.siblings.values()}:
            if each.is_open:
                self._lift_now(each)

    def _before_run(self, workspace: Workspace, proceed: Callback) -> None:
        """A run that went ahead of the keychain would fail half-way, for want of its connection."""
        for each in {workspace, *workspace.siblings.values()}:
            if each.is_open and not each.read_only and _found_in(each.document.root).credentials:
                self._keep(each).then = lambda: self._before_run(workspace, proceed)
                self._lift_now(each)
                return
        if workspace.is_open:
            proceed()

    def _lift_soon(self, workspace: Workspace, node_id: str) -> None:
        root = workspace.document.root
        node = node_at(root, node_id)
        # A connection is bound to the server in the URL, so it waits for one to be typed.
        is_ready = node is not None and getattr(node.config, "url", None) != "" and not workspace.read_only
        if is_ready and _found_in(root).credentials:
            self._keep(workspace)

    def _lift_now(self, workspace: Workspace) -> None:
        window, root = self._window, workspace.document.root
        clean, found = _found_in(root)
        if workspace.read_only:
            return
        if clean is root:
            window.notices.withdraw(_NOTICE)
        elif not found and _has_curl_command(clean):
            # Amending would cut it short in the editor too, where it is still to be finished.
            window.notices.post(_NOTICE, _UNREADABLE_COMMAND, "warning")
        elif wait([(keeping := self._keep(workspace)).twins], keeping.patience_ends - monotonic()).done:
            self._finish(workspace, keeping)
        else:
            window.notices.post(_NOTICE, _WAITING, "warning")

    def _keep(self, workspace: Workspace) -> _Keeping:
        from flowstudio.service.credentials import keep_credentials

        root, earlier = workspace.document.root, self._keeping.get(workspace)
        if earlier and earlier.root is root:
            return earlier
        keeping = _Keeping(root, monotonic() + PATIENCE_SECONDS, earlier.then if earlier else None)
        self._keeping[workspace] = keeping
        found = (_found_in(graph).credentials for graph in workspace.document.versions)
        typed = {tuple(each.row.id for each in some): some for some in found if some}

        def keep() -> None:
            twins: dict[str, str] = {}
            try:
                with self._one_at_a_time:
                    for some in typed.values():
                        twins |= keep_credentials(some, self._window.service.connections)
            except Exception as error:
                keeping.twins.set_exception(error)
            else:
                keeping.twins.set_result(twins)
            with contextlib.suppress(RuntimeError):  # the window has gone
                self._ended.emit((workspace, keeping))

        threading.Thread(target=keep, name="keychain", daemon=True).start()
        return keeping

    def _deliver(self, ended: tuple[Workspace, _Keeping]) -> None:
        if not self._window.has_ended:
            self._finish(*ended)

    def _finish(self, workspace: Workspace, keeping: _Keeping) -> None:
        from flowstudio.service.credentials import with_kept

        if self._keeping.get(workspace) is not keeping:
            return
        del self._keeping[workspace]
        try:
            twins = keeping.twins.result()
        except StoreError as error:
            self._report(error)
            return
        self._window.notices.withdraw(_NOTICE)
        if not workspace.is_open:
            return
        if workspace.document.root is keeping.root:  # or else it may hold what is still being typed
            workspace.document.amend(lambda graph: with_kept(graph, twins))
            if found := _found_in(keeping.root).credentials:
                self._announce(found)
        if keeping.then:
            keeping.then()

    def _announce(self, found: "tuple[Credential, ...]") -> None:
        window = self._window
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
