"""The sidebar page of connections."""

import asyncio
from typing import TYPE_CHECKING

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from flowstudio.blocks.connection_kinds import KINDS
from flowstudio.service.connections import Listed
from flowstudio.store.flows import FlowStore
from flowstudio.ui.connections.editor import ConnectionDialog
from flowstudio.ui.connections.naming import description
from flowstudio.ui.debug.tasks import spawn
from flowstudio.ui.rows import Row, RowList, action_bar, matches
from flowstudio.ui.widgets import EmptyState, ask, column, icon_button, row, search_field

if TYPE_CHECKING:
    from flowstudio.ui.window import MainWindow

_ICONS = {"smtp": "mail", "database": "database", "webhook": "radio"}
_NAMES_SHOWN = 8


class ConnectionList(QWidget):
    def __init__(self, window: "MainWindow") -> None:
        super().__init__()
        self.setObjectName("connectionList")
        self._window = window
        self._connections = window.service.connections
        self._listed: dict[str, Listed] = {}
        self.search = search_field("Search connections")
        new = icon_button("plus", "New connection")
        new.clicked.connect(self._add)
        self.list = RowList("Connections")
        self.list.steer_from(self.search)
        self._empty = EmptyState("key-round", "", "")
        self._first = self._empty.add_button("New connection", self._add, "primary")
        self._edit = self.list.add_command("editConnection", "Edit…", "pencil", self._change, "F2")
        self._test = self.list.add_command("testConnection", "Test", "plug", self._begin_test)
        self._delete = self.list.add_command(
            "deleteConnection", "Delete…", "trash-2", self._begin_delete, "Del"
        )
        self._bar = action_bar([self._edit, self._test, self._delete], captions=2)
        self.setLayout(
            column(row(self.search, new, gap=1, margins=(1, 0)), self.list, self._empty, self._bar)
        )
        self.setFocusProxy(self.search)
        self.search.textChanged.connect(self._reload)
        self.list.chosen.connect(self._edit.trigger)
        self.list.selectionModel().selectionChanged.connect(self._enable)
        window.library.changed.connect(self._hear)

    def showEvent(self, event: QShowEvent) -> None:
        self._reload()

    def _hear(self, topics: set[str]) -> None:
        if "connections" in topics and self.isVisible():
            self._reload()

    def _reload(self) -> None:
        every: list[Listed] = self._window.library.read(lambda _: self._connections.list(), [])
        selected, query = self.list.selected_keys, self.search.text()
        self._listed = {listed.id: listed for listed in every}
        self.list.set_rows(
            [self._row(each) for each in every if matches(query, each.name, description(each))]
        )
        self.list.select_key(selected[0] if selected else None)
        if not self.list.selected_keys:
            self.list.select_first()
        if every:
            self._empty.set_text("No connection matches", "Try a word of its name or its server.")
        else:
            hint = "A connection holds a key or password outside your flows, so that sharing one is safe."
            self._empty.set_text("No connections yet", hint)
        for widget in (self.list, self._bar):
            widget.setVisible(bool(self.list.rows))
        self._empty.setVisible(not self.list.rows)
        self._first.setVisible(not every)
        self._enable()

    def _row(self, listed: Listed) -> Row:
        lacks = KINDS[listed.kind].needs_secret and not listed.secret_in
        return Row(
            listed.id,
            listed.name,
            description(listed),
            _ICONS.get(listed.kind, "key-round"),
            tag="No secret" if lacks else "" if listed.editable else "Environment",
            tag_tone="warning" if lacks else "text_faint",
            tip=f"{listed.name}\n{description(listed)}\n{self._connections.storage_note(listed)}",
        )

    def _selected(self) -> Listed:
        return self._listed[self.list.selected_keys[0]]

    def _enable(self) -> None:
        listed = self._selected() if self.list.selected_keys else None
        self._test.setEnabled(listed is not None and listed.kind != "webhook")
        for action in (self._edit, self._delete):
            action.setEnabled(listed is not None and listed.editable)

    def _add(self) -> None:
        ConnectionDialog(self._window)

    def _change(self) -> None:
        if self._selected().editable:
            ConnectionDialog(self._window, self._selected())

    def _begin_test(self) -> None:
        self._test.setEnabled(False)
        spawn(self._run_test(self._selected()))

    async def _run_test(self, listed: Listed) -> None:
        verdict = await self._connections.test(listed.id)
        self._window.toast(f"“{listed.name}”: {verdict.message}", tone="success" if verdict.ok else "error")
        self._enable()

    def _begin_delete(self) -> None:
        spawn(self._ask_to_delete(self._selected()))

    async def _ask_to_delete(self, listed: Listed) -> None:
        window = self._window
        users = await asyncio.to_thread(_flows_using, window.service.flows, listed.id)
        text = "Its secret is erased, and cannot be brought back."
        if users:
            more = f" and {len(users) - _NAMES_SHOWN:,} more" if len(users) > _NAMES_SHOWN else ""
            text += f" These flows use it, and will fail without it: {', '.join(users[:_NAMES_SHOWN])}{more}."

        def delete() -> None:
            window.library.write(lambda _: self._connections.delete(listed.id))

        ask(window, f"Delete “{listed.name}”?", text, {"Delete": delete, "Cancel": None})


def _flows_using(flows: FlowStore, connection_id: str) -> list[str]:
    """By their text, which also finds it in a flow or a node that cannot be read."""
    return [
        f"“{flow.name}”{' (active)' if flow.active_revision else ''}"
        for flow in flows.list()
        if any(
            connection_id in flows.text(flow.id, number).lower()
            for number in {flow.head, flow.active_revision or flow.head}
        )
    ]
