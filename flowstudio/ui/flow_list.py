"""The sidebar page of saved flows."""

from contextlib import suppress
from typing import TYPE_CHECKING

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from flowstudio.graph.json_text import UnreadableError
from flowstudio.store.errors import StoreError
from flowstudio.store.flows import FlowRow, FlowStore
from flowstudio.ui.callers import confirm_if_called
from flowstudio.ui.rows import Row, RowList, action_bar, matches
from flowstudio.ui.widgets import EmptyState, ask, column, icon_button, row, search_field
from flowstudio.ui.wording import when

if TYPE_CHECKING:
    from flowstudio.ui.window import MainWindow


def flow_row(flow: FlowRow, cannot_run: str | None) -> Row:
    if flow.problem:
        return Row(flow.id, flow.name, "Could not be read", "file-warning", "error", tip=flow.problem)
    if cannot_run and flow.active_revision:
        return Row(flow.id, flow.name, "Active, but cannot run", "circle-alert", "error", tip=cannot_run)
    tag = "Active" if flow.active_revision else ""
    detail = f"Saved {when(flow.updated_at)}"
    return Row(flow.id, flow.name, detail, "workflow", tag=tag, tag_tone="success", tip=flow.name)


class FlowList(QWidget):
    def __init__(self, window: "MainWindow") -> None:
        super().__init__()
        self.setObjectName("flowList")
        self._window = window
        self._all: list[Row] = []
        self._unchecked: list[FlowRow] = []
        self._checked: set[tuple[str, int]] = set()
        self.search = search_field("Search flows")
        new = icon_button("plus", "New flow")
        new.clicked.connect(window.opener.new_flow)
        self.list = RowList("Saved flows")
        self.list.steer_from(self.search)
        self._empty = EmptyState("library", "", "")
        commands = [
            self.list.add_command("openListed", "Open", "arrow-right", self._open),
            self.list.add_command("renameListed", "Rename…", "pencil", self._rename, "F2"),
            self.list.add_command("duplicateListed", "Duplicate", "copy", self._duplicate),
            self.list.add_command("deleteListed", "Delete", "trash-2", self._delete, "Del"),
        ]
        self._bar = action_bar(commands, captions=1)
        head = row(self.search, new, gap=1, margins=(1, 0))
        self.setLayout(column(head, self.list, self._empty, self._bar, gap=2))
        self.setFocusProxy(self.search)
        self.search.textChanged.connect(self._filter)
        self.list.chosen.connect(window.open_flow)
        self.list.selectionModel().selectionChanged.connect(self._enable)
        window.library.changed.connect(self._hear)
        window.problems_changed.connect(lambda: self._hear({"flows"}))
        window.current_changed.connect(self._select_current)

    def showEvent(self, event: QShowEvent) -> None:
        self._reload()

    def _hear(self, topics: set[str]) -> None:
        if "flows" in topics and self.isVisible():
            self._reload()

    def _reload(self) -> None:
        flows: list[FlowRow] = self._window.library.read(lambda flows: flows.list(), [])
        self._all = [flow_row(flow, self._window.problems.get(flow.id)) for flow in flows]
        selected, scroll = self.list.selected_keys, self.list.verticalScrollBar().value()
        self._filter()
        if selected:
            self.list.select_key(selected[0])
            self.list.verticalScrollBar().setValue(scroll)
        idle = not self._unchecked
        fresh = [flow for flow in flows if (flow.id, flow.head) not in self._checked and not flow.problem]
        self._checked.update((flow.id, flow.head) for flow in fresh)
        self._unchecked += fresh
        if idle:
            self._check_next()

    def _check_next(self) -> None:
        """Loading flags a flow that cannot be read. One at a time, so that a save never waits for all."""

        def load(flows: FlowStore) -> None:
            with suppress(UnreadableError, StoreError):
                flows.load(flow.id)

        def loaded(_: None) -> None:
            self._unchecked.remove(flow)
            self._check_next()

        if self._unchecked:
            flow = self._unchecked[0]
            self._window.library.write(load, loaded)

    def _filter(self) -> None:
        query = self.search.text()
        self.list.set_rows([each for each in self._all if matches(query, each.title)])
        if query:
            self.list.select_first()
        else:
            self._select_current()
        if self._all:
            self._empty.set_text("No flow matches", "Try another word of its name.")
        else:
            self._empty.set_text("No saved flows yet", "Save the flow on the canvas, and it is listed here.")
        for widget in (self.list, self._bar):
            widget.setVisible(bool(self.list.rows))
        self._empty.setVisible(not self.list.rows)
        self._enable()

    def _select_current(self) -> None:
        tab = self._window.tabs.current
        self.list.select_key(tab and tab.flow_id)

    def _enable(self) -> None:
        for action in self.list.actions():
            action.setEnabled(bool(self.list.selected_keys))

    def _selected(self) -> Row:
        return self.list.rows[self.list.selectedIndexes()[0].row()]

    def _open(self) -> None:
        self._window.open_flow(self._selected().key)

    def _rename(self) -> None:
        self._window.saver.rename(self._selected().title, self._selected().key)

    def _duplicate(self) -> None:
        flow = self._selected()

        def duplicate(flows: FlowStore) -> str:
            try:
                return flows.duplicate(flow.key)
            except UnreadableError:
                raise StoreError(f"“{flow.title}” could not be read. Open it and fix it first.") from None

        self._window.library.write(duplicate, self._window.open_flow)

    def _delete(self) -> None:
        window, flow = self._window, self._selected()

        def undo() -> None:
            window.library.write(lambda flows: flows.undelete(flow.key))

        def deleted(_: None) -> None:
            for tab in window.tabs:  # unsaved work stays open, and saving it brings the flow back
                if tab.flow_id == flow.key and not tab.unsaved:
                    window.close_tab(tab)
            window.toast(f"Deleted “{flow.title}”", ("Undo", undo))

        def delete() -> None:
            window.library.write(lambda flows: flows.delete(flow.key), deleted)

        def ask_if_active() -> None:
            stored = window.library.read(lambda flows: flows.find(flow.key), None)
            if stored is None or stored.active_revision is None:
                delete()
            else:
                text = "It is active, and its triggers will stop. Runs that have begun go on."
                ask(window, f"Delete “{flow.title}”?", text, {"Cancel": None, "Delete": delete})

        confirm_if_called(window, flow.key, "Delete", ask_if_active)
