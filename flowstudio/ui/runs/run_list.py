"""The sidebar page of stored runs."""

import asyncio
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QListView, QWidget

from flowstudio.graph.issues import FlowValidationError
from flowstudio.graph.json_text import UnreadableError
from flowstudio.store.flows import FlowRow
from flowstudio.store.runs import RunRow, RunStore
from flowstudio.ui.connections.trust import confirm_run_again
from flowstudio.ui.debug.feature import debugger_of
from flowstudio.ui.debug.tasks import spawn
from flowstudio.ui.debug.words import LOOKS, duration_text
from flowstudio.ui.inspector.controls import Dropdown
from flowstudio.ui.rows import Row, RowList, action_bar
from flowstudio.ui.runs.retention import ask_retention
from flowstudio.ui.runs.watching import Watch
from flowstudio.ui.widgets import EmptyState, ask, column, icon_button, plain_tooltip, row, search_field
from flowstudio.ui.wording import counted, when

if TYPE_CHECKING:
    from flowstudio.ui.window import MainWindow

PAGE = 100

STATUSES = ("queued", "running", "waiting", "interrupted", "completed", "failed", "cancelled", "rejected")
_CAUSES = {
    "manual": "By hand",
    "schedule": "Schedule",
    "webhook": "Webhook",
    "folder": "File",
    "event": "Event",
}


@dataclass(frozen=True)
class _Query:
    flow_id: str | None = None
    status: str | None = None
    text: str = ""
    before: int | None = None
    limit: int = PAGE

    def ask(self, runs: RunStore) -> list[RunRow]:
        if self.text.startswith("#") and self.text[1:].isdecimal():
            return [run] if (run := runs.find(self.text)) else []
        return runs.list(**vars(self))


def run_row(run: RunRow) -> Row:
    cause = "Test" if run.test else _CAUSES[run.cause]
    status = run.status.capitalize()
    took = duration_text(max(0, run.ended_at - run.started_at)) if run.ended_at else ""
    outcome = run.message or (took if run.status == "completed" else status)
    facts = [f"Run #{run.number}", status, cause, took, f"Revision {run.revision}" if run.revision else ""]
    tip = [run.name, " · ".join(filter(None, facts)), f"Started {when(run.started_at)}", run.message[:600]]
    day, _, time = when(run.started_at).rpartition(" ")
    return Row(
        run.id,
        f"#{run.number} {run.name}".strip(),
        f"{cause} · {outcome}",
        *LOOKS[run.status],
        tag=time if day == "today" else day,
        tip="\n".join(filter(None, tip)),
    )


class RunList(QWidget):
    def __init__(self, window: "MainWindow") -> None:
        super().__init__()
        self.setObjectName("runList")
        self._window = window
        self._query = _Query()
        self._runs: dict[str, RunRow] = {}  # those listed, newest first
        self.search = search_field("Search runs")
        self.search.setToolTip(plain_tooltip("By the flow's name, the error, or #number"))
        keeping = icon_button("archive", "How long past runs are kept")
        keeping.clicked.connect(lambda: ask_retention(window))
        self.flow, self.status = Dropdown(self), Dropdown(self)
        self.flow.setAccessibleName("Flow")
        self.status.setAccessibleName("Status")
        self.status.offer([("All runs", None), *((status.capitalize(), status) for status in STATUSES)])
        self._offer_flows()
        self.list = RowList("Runs")
        self.list.setSelectionMode(QListView.SelectionMode.ExtendedSelection)
        self.list.steer_from(self.search)
        self._empty = EmptyState("activity", "", "")
        self._empty.hide()
        self._inspect = self.list.add_command("inspectRun", "Inspect", "eye", self._open)
        self._again = self.list.add_command("runAgain", "Run again…", "repeat", self._ask_to_repeat)
        self._cancel = self.list.add_command(
            "cancelRun", "Cancel the run…", "circle-stop", self._ask_to_cancel
        )
        self._bar = action_bar([self._inspect, self._again, self._cancel], captions=1)
        filters = column(row(self.search, keeping, gap=1), row(self.flow, self.status, gap=1), margins=(1, 0))
        self.setLayout(column(filters, self.list, self._empty, self._bar))
        self.setFocusProxy(self.search)
        self._watch = Watch(window, self, {"runs"}, lambda: self._query.ask(window.service.runs), self._show)
        self.search.textChanged.connect(self._filter)
        window.library.changed.connect(self._hear)
        self.flow.currentIndexChanged.connect(self._filter)
        self.status.currentIndexChanged.connect(self._filter)
        self.list.chosen.connect(debugger_of(window).open_run)
        self.list.selectionModel().selectionChanged.connect(self._enable)
        self.list.verticalScrollBar().valueChanged.connect(self._hold_still)
        self._enable()

    def show_flow(self, flow_id: str) -> None:
        self._offer_flows()
        self.flow.choose(flow_id)
        self.status.choose(None)
        self.search.clear()
        self._filter()

    def showEvent(self, event: QShowEvent) -> None:
        self._offer_flows()
        self._watch.refresh()

    def _hear(self, topics: set[str]) -> None:
        if "flows" in topics and self.isVisible():
            self._offer_flows()

    def _offer_flows(self) -> None:
        flows: list[FlowRow] = self._window.library.read(lambda flows: flows.list(), [])
        options = {flow.id: flow.name for flow in sorted(flows, key=lambda flow: flow.name.casefold())}
        if chosen := self._query.flow_id:
            options.setdefault(chosen, "A deleted flow")
        self.flow.offer([("All flows", None), *((name, flow_id) for flow_id, name in options.items())])
        self.flow.choose(chosen)

    def _filter(self) -> None:
        self.list.scrollToTop()
        self._query = _Query(self.flow.chosen, self.status.chosen, self.search.text().strip())
        self._watch.refresh()

    def _hold_still(self, position: int) -> None:
        """New runs wait while the list is scrolled down, or they would push away what is being read."""
        if position and self._runs and self._query.before is None:
            self._query = replace(self._query, before=next(iter(self._runs.values())).number + 1)
            self._watch.refresh()
        elif not position and self._query.before is not None:
            self._query = replace(self._query, before=None, limit=PAGE)
            self._watch.refresh()

    def _show(self, runs: list[RunRow]) -> None:
        if runs and runs == list(self._runs.values()):
            return
        selected, bar = set(self.list.selected_keys), self.list.verticalScrollBar()
        position = bar.value()
        self._runs = {run.id: run for run in runs}
        bar.valueChanged.disconnect(self._hold_still)  # what moves the bar now is not the user
        self.list.set_rows(list(map(run_row, runs)), self._next_page if len(runs) >= PAGE else None)
        choice = self.list.selectionModel()
        for number, run in enumerate(runs):
            if run.id in selected:
                choice.setCurrentIndex(self.list.model().index(number, 0), choice.SelectionFlag.Select)
        if self._query.text and not self.list.selected_keys:
            self.list.select_first()  # for Enter in the search field
        self.list.doItemsLayout()
        bar.setValue(position)
        bar.valueChanged.connect(self._hold_still)
        query = self._query
        if query.flow_id or query.status or query.text:
            self._empty.set_text("No run matches", "Try another flow, status or word.")
        else:
            self._empty.set_text("No runs yet", "Test a flow or publish it, and each run is listed here.")
        for widget in (self.list, self._bar):
            widget.setVisible(bool(runs))
        self._empty.setVisible(not runs)
        self._enable()

    def _next_page(self) -> list[Row]:
        query = replace(self._query, before=next(reversed(self._runs.values())).number, limit=PAGE)
        page: list[RunRow] = self._window.library.read(lambda _: query.ask(self._window.service.runs), [])
        self._runs |= {run.id: run for run in page}
        self._query = replace(self._query, limit=len(self._runs))
        self._watch.refresh()  # an answer on its way would be a page short
        return list(map(run_row, page))

    def _selected(self) -> list[RunRow]:
        return [self._runs[run_id] for run_id in self.list.selected_keys]

    def _enable(self) -> None:
        runs = self._selected()
        self._inspect.setEnabled(len(runs) == 1)
        self._again.setEnabled(len(runs) == 1)
        self._cancel.setEnabled(any(run.ended_at is None for run in runs))

    def _open(self) -> None:
        debugger_of(self._window).open_run(self._selected()[0].id)

    def _ask_to_repeat(self) -> None:
        (run,) = self._selected()
        text = (
            f"A new run of “{run.name}” starts with the same input, on the graph that this one used,"
            " not on later edits. Whatever it sends or writes is done again."
        )
        buttons = {"Run again": lambda: spawn(self._confirm(run)), "Cancel": None}
        ask(self._window, f"Run #{run.number} again?", text, buttons)

    async def _confirm(self, run: RunRow) -> None:
        try:
            start = await asyncio.to_thread(self._window.service.runs.start_of, run.id)
        except UnreadableError as error:
            self._window.toast(f"The graph of run #{run.number} could not be read. {error}", tone="error")
        else:
            confirm_run_again(self._window, start, lambda: spawn(self._repeat(run)))

    async def _repeat(self, run: RunRow) -> None:
        window = self._window
        try:
            started = await window.service.run_again(run.id)
        except FlowValidationError as error:
            window.toast(f"Run #{run.number} cannot run again. {error.issues[0].message}", tone="error")
        else:
            inspect = ("Inspect", lambda: debugger_of(window).open_run(started.run_id))
            window.toast(f"Started “{run.name}” again.", inspect)

    def _ask_to_cancel(self) -> None:
        runs = [run for run in self._selected() if run.ended_at is None]
        which = f"run #{runs[0].number}" if len(runs) == 1 else counted(len(runs), "run")
        buttons = {f"Cancel {which}": lambda: spawn(self._stop(runs)), "Keep going": None}
        ask(
            self._window,
            f"Cancel {which}?",
            "A cancelled run cannot go on. What it has done stays done.",
            buttons,
        )

    async def _stop(self, runs: list[RunRow]) -> None:
        cancelled = await asyncio.gather(*(self._window.service.cancel(run.id) for run in runs))
        if late := cancelled.count(False):
            self._window.toast(f"{counted(late, 'run')} had already ended.")
