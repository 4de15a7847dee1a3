"""The sidebar page of a flow's revisions."""

from typing import TYPE_CHECKING

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QListView, QWidget

from flowstudio.store.flows import RevisionRow
from flowstudio.ui.comparison import compare, load_revision
from flowstudio.ui.exporting import export_graph
from flowstudio.ui.rows import Row, RowList, action_bar
from flowstudio.ui.widgets import EmptyState, ask_text, column, plain_label, row
from flowstudio.ui.wording import when

if TYPE_CHECKING:
    from flowstudio.ui.window import MainWindow

_PAGE = 200


class History(QWidget):
    def __init__(self, window: "MainWindow") -> None:
        super().__init__()
        self.setObjectName("history")
        self._window = window
        self._flow_id = ""
        self._name = ""
        self._published: int | None = None
        self._revisions: dict[int, RevisionRow] = {}
        self.list = RowList("Revisions")
        self.list.setSelectionMode(QListView.SelectionMode.ExtendedSelection)
        self._hint = plain_label(
            "Select one to compare with the draft, or two with each other.", "muted", wrap=True
        )
        self._empty = EmptyState(
            "history", "No revisions yet", "Each save that changes this flow is kept here."
        )
        self._compare = self.list.add_command(
            "compareRevisions", "Compare", "git-compare", self._show_changes
        )
        self._bar = action_bar(
            [
                self._compare,
                self.list.add_command(
                    "restoreRevision", "Restore as a new revision", "rotate-ccw", self._restore
                ),
                self.list.add_command("nameRevision", "Name…", "tag", self._name_revision, "F2"),
                self.list.add_command("exportRevision", "Export…", "download", self._export),
            ],
            captions=1,
        )
        self.setLayout(column(row(self._hint, margins=(2, 0)), self.list, self._empty, self._bar))
        self.setFocusProxy(self.list)
        self.list.chosen.connect(self._compare.trigger)
        self.list.selectionModel().selectionChanged.connect(self._enable)
        window.library.changed.connect(self._hear)
        window.state_changed.connect(self._follow_tab)

    def showEvent(self, event: QShowEvent) -> None:
        self._reload()

    def _hear(self, topics: set[str]) -> None:
        if "flows" in topics and self.isVisible():
            self._reload()

    def _follow_tab(self) -> None:
        if self.isVisible() and self._current_flow() != self._flow_id:
            self._reload()

    def _current_flow(self) -> str:
        tab = self._window.tabs.current
        return (tab.flow_id or "") if tab else ""

    def _reload(self) -> None:
        flow_id = self._current_flow()
        selected = self.list.selected_keys if flow_id == self._flow_id else []
        flow = self._window.library.read(lambda flows: flows.find(flow_id), None)
        self._flow_id, self._revisions = flow_id, {}
        self._name, self._published = (flow.name, flow.active_revision) if flow else ("", None)
        self.list.set_rows(self._next_page(), self._next_page)
        if selected:
            self.list.select_key(selected[-1])
        else:
            self.list.select_first()
        for widget in (self._hint, self.list, self._bar):
            widget.setVisible(bool(self.list.rows))
        self._empty.setVisible(not self.list.rows)
        self._enable()

    def _next_page(self) -> list[Row]:
        oldest = next(reversed(self._revisions), None)
        page: list[RevisionRow] = self._window.library.read(
            lambda flows: flows.revisions(self._flow_id, _PAGE, oldest), []
        )
        self._revisions |= {revision.number: revision for revision in page}
        return [self._row(revision) for revision in page]

    def _row(self, revision: RevisionRow) -> Row:
        number, time = revision.number, when(revision.created_at)
        published = number == self._published
        return Row(
            number,
            f"{number} · {revision.name}" if revision.name else f"Revision {number}",
            revision.summary or "Saved",
            tag="Published" if published else time,
            tag_tone="success" if published else "text_faint",
            tip="\n".join(filter(None, (f"Revision {number}, {time}", revision.name, revision.summary))),
        )

    def _enable(self) -> None:
        count = len(self.list.selectedIndexes())
        for action in self.list.actions():
            action.setEnabled(count == 1 or (count == 2 and action is self._compare))

    def _show_changes(self) -> None:
        numbers = sorted(self.list.selected_keys)
        compare(self._window, self._flow_id, numbers[0], numbers[1] if len(numbers) > 1 else None)

    def _restore(self) -> None:
        (number,) = self.list.selected_keys
        if (graph := load_revision(self._window, self._flow_id, number)) is not None:
            self._window.saver.restore(self._flow_id, graph, f"Restored revision {number}")

    def _name_revision(self) -> None:
        (number,), flow_id = self.list.selected_keys, self._flow_id
        ask_text(
            self._window,
            f"Name revision {number}",
            self._revisions[number].name,
            "Name",
            lambda name: self._window.library.write(lambda flows: flows.name_revision(flow_id, number, name)),
        )

    def _export(self) -> None:
        (number,) = self.list.selected_keys
        if (graph := load_revision(self._window, self._flow_id, number)) is not None:
            export_graph(self._window, graph, f"{self._name} revision {number}")
