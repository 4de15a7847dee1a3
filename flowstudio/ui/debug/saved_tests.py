"""Saving a run as a test, and running a flow's tests before something is done with it."""

import asyncio
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QScrollArea, QWidget

from flowstudio.graph.json_text import UnreadableError
from flowstudio.graph.models import FlowGraph
from flowstudio.graph.names import unused
from flowstudio.service.debug.flow_tests import NotRepeatable, Verdict, record_test
from flowstudio.service.debug.suites import Suite, saved_tests, stored_suite
from flowstudio.ui.debug.bench import Bench
from flowstudio.ui.debug.past_runs import saved_flow_exists
from flowstudio.ui.debug.tasks import spawn
from flowstudio.ui.debug.words import dated
from flowstudio.ui.theme import SPACE
from flowstudio.ui.widgets import Callback, IconLabel, ask, ask_text, column, plain_label, row
from flowstudio.ui.wording import counted
from flowstudio.ui.workspace import Workspace

if TYPE_CHECKING:
    from flowstudio.ui.debug.feature import Debugger
    from flowstudio.ui.window import MainWindow


def save_as_test(debugger: "Debugger", bench: Bench) -> None:
    assert bench.run
    window, workspace, start = bench.window, bench.workspace, bench.run.start
    if workspace.read_only and not (workspace.flow_id and saved_flow_exists(window, workspace.flow_id)):
        window.toast("A test belongs to a saved flow. Restore this graph and save it first.", tone="warning")
        return
    suggested = f"Run of {dated(start.started_at)}"

    def keep(name: str) -> None:
        def record() -> None:
            assert workspace.flow_id
            spawn(_record(window, workspace.flow_id, start.id, name or suggested))

        if workspace.flow_id:
            record()
        else:
            window.save(workspace, record)

    ask_text(
        window, "Name this test", suggested, "Save test" if workspace.flow_id else "Save flow and test", keep
    )


async def _record(window: "MainWindow", flow_id: str, run_id: str, name: str) -> None:
    tests = saved_tests(window.service.db)
    try:
        test = await record_test(window.service.runs, run_id, unused(name, set(tests.names(flow_id))))
    except NotRepeatable as refusal:
        window.toast(str(refusal), tone="warning")
        return
    await asyncio.to_thread(lambda: tests.put(flow_id, test.name, test.model_dump()))
    window.bottom.show_page("tests")
    window.findChild(QAction, "runTests").trigger()
    pins = f" It keeps {counted(len(test.pins), 'pinned output')}, also when exported." * bool(test.pins)
    text = f"Saved the test “{test.name}”. It needs no network, and has no effects.{pins}"
    window.toast(text, tone="success")


async def suite_of(window: "MainWindow", workspace: Workspace, graph: FlowGraph) -> Suite | None:
    """None, with the reason shown, if it cannot be put together."""
    assert workspace.flow_id
    try:
        return await asyncio.to_thread(stored_suite, window.service.db, workspace.flow_id, graph)
    except UnreadableError as error:
        window.toast(f"A flow that this one calls could not be read. {error}", tone="error")
        return None


def check_before(
    debugger: "Debugger", workspace: Workspace, graph: FlowGraph, proceed: Callback, anyway: str
) -> None:
    window = debugger.window

    async def check() -> None:
        if (suite := await suite_of(window, workspace, graph)) is None:
            return
        verdicts = await suite.run()
        if not workspace.is_open:
            return
        debugger.bench_of(workspace).note_verdicts(graph, verdicts)
        if broken := [verdict for verdict in verdicts if not verdict.passed]:
            view = VerdictView()
            view.show_verdicts(broken)
            view.setMinimumSize(140 * SPACE, 50 * SPACE)
            ask(
                window,
                f"{len(broken):,} of {counted(len(verdicts), 'test')} failed",
                "The flow no longer does what these saved runs did.",
                {"Show the tests": lambda: window.bottom.show_page("tests"), "Cancel": None, anyway: proceed},
                body=view,
            )
        else:
            proceed()

    if workspace.flow_id:
        spawn(check())
    else:
        proceed()


class VerdictView(QScrollArea):
    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.setObjectName("verdicts")
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def show_verdicts(self, verdicts: list[Verdict]) -> None:
        layout = column()
        for verdict in verdicts:
            name = plain_label(verdict.name, "strong", wrap=True)
            heading = row(IconLabel("circle-x", "error"), name)
            layout.addLayout(heading)
            for line in verdict.differences:
                label = plain_label(line, wrap=True)
                label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
                label.setContentsMargins(6 * SPACE, 0, 0, 0)
                label.setMinimumWidth(SPACE)
                layout.addWidget(label)
        advice = "If you meant the change, save a new run as a test and delete the old test."
        layout.addWidget(plain_label(advice, "muted", wrap=True))
        layout.addStretch(1)
        page = QWidget()
        page.setLayout(layout)
        self.setWidget(page)
