"""The Tests page: a flow's saved runs, whether it still does what they did, and how it differs."""

import asyncio
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QSplitter, QStackedLayout, QWidget

from flowstudio.graph.canonical import graphs_differ
from flowstudio.service.debug.flow_tests import Verdict
from flowstudio.service.debug.locating import Directory
from flowstudio.service.debug.suites import saved_tests
from flowstudio.ui.debug.bench import Bench
from flowstudio.ui.debug.page import Page, bar, filler
from flowstudio.ui.debug.saved_tests import VerdictView, suite_of
from flowstudio.ui.debug.tasks import spawn
from flowstudio.ui.debug.words import duration_text
from flowstudio.ui.exporting import export_text
from flowstudio.ui.rows import Row, RowList
from flowstudio.ui.theme import SPACE
from flowstudio.ui.widgets import (
    EmptyState,
    action_button,
    ask,
    column,
    plain_label,
    row,
    text_button,
)
from flowstudio.ui.wording import counted

if TYPE_CHECKING:
    from flowstudio.ui.debug.feature import Debugger


class TestsPanel(Page):
    __test__ = False  # to pytest, its name looks like that of a class of tests

    def __init__(self, debugger: "Debugger") -> None:
        super().__init__(debugger, "testsPanel", "Tests")
        self._window = debugger.window
        self._tests = saved_tests(self._window.service.db)
        self._running: asyncio.Task[None] | None = None
        self._shown: Verdict | None = None
        self.list = RowList("Tests", height=8 * SPACE)
        self.list.selectionModel().selectionChanged.connect(self._show_selected)
        self.list.chosen.connect(self._go_to_node)
        run = self.list.add_command("runTests", "Run tests", "play", self._run_all)
        export = self.list.add_command("exportTests", "Export…", "download", lambda: spawn(self._export()))
        delete = self.list.add_command("deleteTest", "Delete test", "trash-2", self._delete, "Del")
        self.summary, self._stale = plain_label("", "strong"), filler()
        self._go = text_button("Go to the node", self._go_to_node)
        head = bar()
        head.setFixedHeight(10 * SPACE)
        buttons = (self._go, action_button(run, "secondary"), action_button(export, "secondary"))
        head.setLayout(row(self.summary, self._stale, *buttons, action_button(delete), margins=(3, 0)))
        self.differences, self._verdict = VerdictView(), EmptyState("flask-conical", "", "")
        splitter = QSplitter(handleWidth=1, childrenCollapsible=False)
        for side in (
            column(self.list, margins=(1, 1)),
            column(self.differences, self._verdict, margins=(3, 3)),
        ):
            holder = QWidget()
            holder.setLayout(side)
            splitter.addWidget(holder)
        splitter.setSizes([4000, 6000])
        self._content = QWidget()
        self._content.setLayout(column(head, splitter, gap=0))
        hint = (
            "Run the flow, then choose Save as test. A test replays that run with no network and no effects."
        )
        self._empty = EmptyState("flask-conical", "No tests yet", hint)
        self._pages = QStackedLayout(self)
        self._pages.addWidget(self._empty)
        self._pages.addWidget(self._content)
        self._window.library.changed.connect(self._follow_store)

    def refresh(self) -> None:
        bench = self.debugger.bench
        flow_id = bench.workspace.flow_id if bench else None
        names: list[str] = self._window.library.read(lambda _: self._tests.names(flow_id or ""), [])
        self._pages.setCurrentWidget(self._content if names else self._empty)
        if bench is None:
            return
        verdicts = [bench.verdicts[name] for name in names if name in bench.verdicts]
        rows = [_row(name, bench.verdicts.get(name)) for name in names]
        failed = [verdict.name for verdict in verdicts if not verdict.passed]
        if rows != self.list.rows:
            self.list.set_rows(rows)
            self.list.select_key(next(iter(failed or names), None))
        passed = f"{len(verdicts) - len(failed):,} passed" + f", {len(failed):,} failed" * bool(failed)
        busy = self._running is not None
        self.summary.setText("Running…" if busy else passed if verdicts else counted(len(names), "test"))
        edited = verdicts and bench.tested and graphs_differ(bench.tested, bench.workspace.document.root)
        self._stale.setText("The flow has been edited since." if edited else "")
        self._show_selected()

    @property
    def _selected(self) -> Verdict | None:
        bench, keys = self.debugger.bench, self.list.selected_keys
        return bench.verdicts.get(keys[0]) if bench and keys else None

    def _follow_store(self, topics: set[str]) -> None:
        if "flow_tests" in topics:
            self._refresh_if_shown()

    def _show_selected(self) -> None:
        verdict = self._selected
        failed = verdict is not None and not verdict.passed
        self.differences.setVisible(failed)
        self._verdict.setVisible(not failed)
        self._go.setVisible(bool(verdict and verdict.node_id))
        if verdict is None:
            self._verdict.set_text("Not run yet", "Tests run on the flow as it is in this tab, saved or not.")
        elif verdict.passed:
            self._verdict.set_text(
                "Passed", "It took the same path, asked for the same things, and ended alike."
            )
        elif verdict is not self._shown:
            self._shown = verdict
            self.differences.show_verdicts([verdict])

    def _go_to_node(self) -> None:
        if (verdict := self._selected) and verdict.node_id and self.debugger.bench:
            self.debugger.bench.reveal(verdict.node_id)

    def _run_all(self) -> None:
        if self._running is None and self.debugger.bench and self.debugger.bench.workspace.flow_id:
            self._running = spawn(self._run(self.debugger.bench))
            self.refresh()

    async def _run(self, bench: Bench) -> None:
        try:
            graph = bench.workspace.document.settled()
            if suite := await suite_of(self._window, bench.workspace, graph):
                verdicts = await suite.run()
                if bench.workspace.is_open:
                    bench.note_verdicts(graph, verdicts)
        finally:
            self._running = None
            if not self._window.has_ended:
                self._refresh_if_shown()

    async def _export(self) -> None:
        window, workspace = self._window, self._window.current
        if workspace is None or not (
            suite := await suite_of(window, workspace, workspace.document.settled())
        ):
            return
        text = await asyncio.to_thread(suite.to_text)

        def choose_file() -> None:
            export_text(window, text, "Export the flow with its tests", suite.name, ".tests.json")

        holds = "It holds the flow, and each test's input and all that its steps sent and received."
        directory = Directory(suite.program)
        if pinned := sorted(
            {f"“{directory.title(node_id)}”" for test in suite.tests for node_id in test.pins}
        ):
            holds += f" That includes what was pinned on {', '.join(pinned)}."
        ask(window, "The file will hold recorded data", holds, {"Export…": choose_file, "Cancel": None})

    def _delete(self) -> None:
        bench, library = self.debugger.bench, self._window.library
        if not (bench and (flow_id := bench.workspace.flow_id) and self.list.selected_keys):
            return
        name = self.list.selected_keys[0]
        bench.verdicts.pop(name, None)

        def remove(_: object) -> object:
            test = self._tests.all(flow_id).get(name)
            self._tests.remove(flow_id, name)
            return test

        def offer_undo(test: object) -> None:
            undo = ("Undo", lambda: library.write(lambda _: self._tests.put(flow_id, name, test)))
            if test is not None:
                self._window.toast(f"Deleted the test “{name}”.", undo)

        library.write(remove, offer_undo)


def _row(name: str, verdict: Verdict | None) -> Row:
    if verdict is None:
        return Row(name, name, icon="circle-dashed", tone="text_faint")
    if verdict.passed:
        return Row(name, name, icon="circle-check", tone="success", tag=duration_text(verdict.seconds * 1000))
    return Row(name, name, icon="circle-x", tone="error", tag="failed", tag_tone="error")
