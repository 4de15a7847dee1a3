"""The sidebar page of a cluster's runs. It connects only when asked to."""

import asyncio
from typing import TYPE_CHECKING, get_args

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from flowstudio.graph.json_text import UnreadableError
from flowstudio.service.debug.inspection import Inspection
from flowstudio.store.errors import StoreError
from flowstudio.store.runs import RunRow, Status
from flowstudio.ui.cluster.choice import ClusterChoice, connect
from flowstudio.ui.debug.feature import debugger_of
from flowstudio.ui.debug.tasks import spawn
from flowstudio.ui.inspector.controls import Dropdown
from flowstudio.ui.rows import Row, RowList, action_bar
from flowstudio.ui.runs.run_list import PAGE, run_row
from flowstudio.ui.runs.watching import Watch
from flowstudio.ui.widgets import EmptyState, column, plain_label, search_field
from flowstudio.ui.wording import counted

if TYPE_CHECKING:
    from flowstudio.cluster.cluster import Cluster
    from flowstudio.ui.window import MainWindow

POLL_MS = 2_000

Found = tuple[list[RunRow], int] | StoreError | None  # the runs and the number of workers, or why not


class ClusterPage(QWidget):
    def __init__(self, window: "MainWindow") -> None:
        super().__init__()
        self.setObjectName("clusterPage")
        self._window = window
        self._cluster: Cluster | None = None
        self._runs: list[RunRow] = []
        self._wanted: tuple[str | None, str] = (None, "")  # a status and a text
        self._limit = PAGE
        self.choice = ClusterChoice(window)
        self.search = search_field("Search runs")
        self.status = Dropdown(self)
        self.status.setAccessibleName("Status")
        self.status.offer(
            [("Any status", None), *((status.capitalize(), status) for status in get_args(Status))]
        )
        self.workers = plain_label("", "muted")
        self._filters = QWidget()
        self._filters.setLayout(column(self.search, self.status, self.workers))
        self.list = RowList("The cluster's runs")
        self.list.steer_from(self.search)
        self._inspect = self.list.add_command(
            "inspectClusterRun", "Inspect", "eye", lambda: self._open(self.list.selected_keys[0])
        )
        self._bar = action_bar([self._inspect], captions=1)
        self.empty = EmptyState("server", "", "")
        self._add = self.empty.add_button("Add its database…", self.choice.add, "primary")
        self._connect = self.empty.add_button("Connect", lambda: spawn(self._join()), "primary")
        self.setLayout(
            column(column(self.choice, self._filters, margins=(1, 0)), self.list, self.empty, self._bar)
        )
        self.setFocusProxy(self.choice)
        self._watch = Watch(window, self, set(), self._read, self._show)
        self._poll = QTimer(self, singleShot=True, interval=POLL_MS)
        self._poll.timeout.connect(lambda: self._watch.refresh() if self.isVisible() else self._poll.start())
        self.choice.changed.connect(self._disconnect)
        self.search.textChanged.connect(self._filter)
        self.status.currentIndexChanged.connect(self._filter)
        self.list.chosen.connect(self._open)
        self.list.selectionModel().selectionChanged.connect(self._enable)
        window.ended.connect(self._disconnect)
        self._disconnect()

    def _disconnect(self) -> None:
        if self._cluster:
            self._cluster.close()
        self._cluster = None
        self._poll.stop()
        if self.choice.connection_id:
            self._say("Not connected", "Connect to list the cluster's runs, and rewind any of them.")
        else:
            self._say(
                "No cluster yet", "A cluster runs flows on several machines that share a PostgreSQL database."
            )

    def _say(self, title: str, hint: str, *, busy: bool = False) -> None:
        """In place of the list."""
        self._runs = []
        self.list.set_rows([])
        self.empty.set_text(title, hint)
        self._add.setVisible(not self.choice.connection_id)
        self._connect.setVisible(bool(self.choice.connection_id) and not self._cluster and not busy)
        self._arrange()

    def _arrange(self) -> None:
        self._filters.setVisible(self._cluster is not None)
        self.empty.setVisible(not self._runs)
        for widget in (self.list, self._bar):
            widget.setVisible(bool(self._runs))
        self._enable()

    def _enable(self) -> None:
        self._inspect.setEnabled(bool(self.list.selected_keys))

    async def _join(self) -> None:
        window, connection_id = self._window, self.choice.connection_id or ""
        self._say("Connecting…", "", busy=True)
        try:
            cluster = await asyncio.to_thread(connect, window.service.connections, connection_id)
        except StoreError as error:
            if not window.has_ended and connection_id == self.choice.connection_id:
                self._say("Not connected", str(error))
            return
        if window.has_ended or self._cluster or connection_id != self.choice.connection_id:
            cluster.close()
            return
        self._cluster = cluster
        self.choice.remember()
        self._filter()

    def _filter(self) -> None:
        self._wanted, self._limit = (self.status.chosen, self.search.text().strip()), PAGE
        self.list.scrollToTop()
        self._watch.refresh()

    def _read(self) -> Found:
        cluster, (status, text) = self._cluster, self._wanted
        if cluster is None:
            return None
        try:
            return cluster.runs.list(status=status, text=text, limit=self._limit), len(cluster.workers())
        except StoreError as error:
            return error

    def _show(self, found: Found) -> None:
        if found is None or self._cluster is None:
            return
        self._poll.start()
        if isinstance(found, StoreError):
            self.workers.clear()
            self._say("Trying to reach the cluster", str(found))
            return
        runs, workers = found
        self.workers.setText(f"{counted(workers, 'worker')} running" if workers else "No worker is running")
        if not runs and any(self._wanted):
            self._say("No run matches", "Try another status or word.")
        elif not runs:
            self._say("No runs yet", "Choose Run ▸ Deploy to a cluster, and each run is listed here.")
        elif runs != self._runs:
            self._list(runs)

    def _list(self, runs: list[RunRow]) -> None:
        selected, bar = self.list.selected_keys, self.list.verticalScrollBar()
        position = bar.value()
        # New runs come in at the top, and must not push away what is being read.
        newer = sum(run.number > self._runs[0].number for run in runs) if self._runs and position else 0
        self._runs = runs
        self.list.set_rows(list(map(run_row, runs)), self._lengthen if len(runs) == self._limit else None)
        for key in selected:
            self.list.select_key(key)
        self._arrange()
        self.list.doItemsLayout()
        bar.setValue(position + newer * self.list.sizeHintForRow(0))

    def _lengthen(self) -> list[Row]:
        """The rows come over the network, so later."""
        self._limit += PAGE
        self._watch.refresh()
        return []

    def _open(self, run_id: str) -> None:
        if self._cluster:
            spawn(self._rewind(self._cluster, run_id))

    async def _rewind(self, cluster: "Cluster", run_id: str) -> None:
        window = self._window
        try:
            run = await asyncio.to_thread(cluster.runs.fetch, run_id)
        except (StoreError, UnreadableError) as error:
            window.toast(f"The run could not be read. {error}", tone="error")
            return
        if not window.has_ended:
            debugger, inspection = debugger_of(window), Inspection(window.service, run.start, elsewhere=run)
            debugger.open_inspection(inspection, f"{run.start.name} #{run.row.number} on the cluster")
            # A tab that was open already has the run as it was then.
            if (bench := debugger.bench) and bench.run and bench.run.inspection is not inspection:
                bench.show(inspection)
