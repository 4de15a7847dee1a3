"""What the inspector shows under a trigger's webhook: its address, its token, and a way to catch a sample."""

import asyncio
from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from flowstudio.graph import edits
from flowstudio.graph.models import FlowGraph, TriggerNode
from flowstudio.graph.sources import WebhookSource, source_problem
from flowstudio.service.connections import Listed, new_token
from flowstudio.service.triggers.webhooks import listening_address
from flowstudio.store.errors import StoreError
from flowstudio.ui.connections.copying import CopyField, copy_text, show_new_token
from flowstudio.ui.connections.naming import free_name
from flowstudio.ui.debug.feature import debugger_of
from flowstudio.ui.debug.tasks import spawn
from flowstudio.ui.inspector.controls import link_button
from flowstudio.ui.inspector.editor import note_label, set_note
from flowstudio.ui.widgets import column, plain_label, row, text_button
from flowstudio.ui.workspace import Workspace

if TYPE_CHECKING:
    from flowstudio.ui.window import MainWindow

_LISTEN = "Listen for a test event"
_PATIENCE_MS = 2000


def curl_example(source: WebhookSource, url: str, token: str = "YOUR_TOKEN") -> str:
    """In double quotes, which shells on every system read alike."""
    command = f'curl -X {source.method} "{url}" -H "Authorization: Bearer {token}"'
    if source.method in ("GET", "DELETE"):
        return command
    return command + r' -H "Content-Type: application/json" -d "{\"id\": 1}"'


class WebhookPanel(QWidget):
    def __init__(self, window: "MainWindow", workspace: Workspace, source: WebhookSource, index: int) -> None:
        super().__init__()
        self._window, self._workspace, self._source, self._index = window, workspace, source, index
        self._listening: asyncio.Task[None] | None = None
        self._patience = QTimer(self, singleShot=True, interval=_PATIENCE_MS)
        self._patience.timeout.connect(self._refresh)
        self._create = text_button("Create a token", self._create_token)
        self._caption = plain_label("", "field")
        self.url = CopyField(window, "Webhook URL")
        self.note = note_label()
        self._curl = link_button("terminal", "Copy a curl example", self._copy_example)
        self.listen = text_button(_LISTEN, self._toggle_listening)
        address = column(self._caption, self.url, self.note, row(self._curl, None), gap=1)
        self.setLayout(column(self._create, address, self.listen, margins=(0, 2)))
        window.library.changed.connect(self._hear)
        self._refresh()

    def _hear(self, topics: set[str]) -> None:
        if topics & {"triggers", "connections", "flows"}:
            self._window.library.read(lambda _: self._refresh(), None)

    def _refresh(self) -> None:
        source, service, editable = self._source, self._window.service, not self._workspace.read_only
        has_token, listening = (
            source.connection.lower() in service.connections.ids(),
            self._listening is not None,
        )
        has_path = not source_problem(source.replace(connection="any"))
        self._create.setVisible(editable and not has_token)
        for widget in (self._caption, self.url, self.note, self._curl):
            widget.setVisible(has_path)
        self.listen.setVisible(editable and has_token and has_path)
        self.listen.setText("Stop listening" if listening else _LISTEN)
        self._caption.setText("Test URL" if listening else "URL")
        self.url.set_text(service.webhook_url(source, test=listening))
        self._create.setEnabled(not self._patience.isActive())
        if listening and listening_address(service.db) is None:
            if self._patience.isActive():
                set_note(self.note, "Starting to listen…", "hint")
            else:
                text = "This port cannot be opened, perhaps because another program uses it."
                set_note(self.note, f"{text} FLOWSTUDIO_WEBHOOK_PORT chooses another.", "error")
        elif listening:
            set_note(
                self.note, f"Listening. Send one {source.method} request here, with the token.", "preview"
            )
        else:
            hint = "It answers while the flow is active. Send the token as a bearer token, or as ?token=."
            set_note(self.note, hint, "hint")

    def _copy_example(self) -> None:
        text = curl_example(self._source, self.url.text())
        copy_text(self._window, text, "Copied. Put your token in the place of YOUR_TOKEN.")

    def _create_token(self) -> None:
        window, document, source, index = self._window, self._workspace.document, self._source, self._index
        workspace, connections, token = self._workspace, window.service.connections, new_token()
        name = f"{source.route or workspace.name} webhook"

        def choose(graph: FlowGraph, connection_id: str) -> FlowGraph:
            for node in graph.nodes:
                if isinstance(node, TriggerNode) and node.config.sources[index : index + 1] == [source]:
                    sources = [each.model_dump() for each in node.config.sources]
                    sources[index]["connection"] = connection_id
                    return edits.set_config(graph, node.id, {"sources": sources})
            return graph

        def done(made: Listed) -> None:
            if workspace.is_open:
                document.edit("Create a token", lambda graph: choose(graph, made.id))
            example = curl_example(source, window.service.webhook_url(source), token) if source.route else ""
            show_new_token(window, token, connections.storage_note(made), example)

        self._patience.start()
        self._refresh()
        window.library.write(
            lambda _: connections.save(free_name(connections, name), "webhook", {}, token), done
        )

    def _toggle_listening(self) -> None:
        if self._listening is not None:
            self._listening.cancel()
            self._listening = None
        else:
            task = self._listening = spawn(self._wait_for_sample())
            self.destroyed.connect(lambda: task.cancel())
            self._patience.start()
        self._refresh()

    async def _wait_for_sample(self) -> None:
        window = self._window
        try:
            sample = await window.service.listen_for_test_event(self._source)
        except StoreError as error:
            window.report_store_error(error)
        else:
            debugger_of(window).set_test_input(self._workspace, sample)
            window.toast("A request arrived. It is now this flow's test input.", tone="success")
        self._listening = None
        self._refresh()
