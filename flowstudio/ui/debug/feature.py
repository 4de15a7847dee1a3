"""Plugs the debugger into the window. Other features reach it through `debugger_of`."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QCoreApplication, QEvent, QObject, Signal
from PySide6.QtWidgets import QWidget

from flowstudio.graph.json_text import dump_json
from flowstudio.graph.models import FlowGraph
from flowstudio.ui.debug.bench import READABLE_ZOOM, Bench
from flowstudio.ui.debug.commands import DebugCommands
from flowstudio.ui.debug.tasks import cancel_all
from flowstudio.ui.widgets import Callback
from flowstudio.ui.workspace import Workspace

if TYPE_CHECKING:
    from flowstudio.service.debug.inspection import Inspection
    from flowstudio.ui.window import MainWindow

Guard = Callable[[Workspace, Callback], object]


def install(window: "MainWindow") -> None:
    Debugger(window)


def debugger_of(window: "MainWindow") -> "Debugger":
    debugger = window.findChild(Debugger)
    assert debugger is not None
    return debugger


def _shows_whole_flow(workspace: Workspace) -> bool:
    return workspace.canvas.visible_area().contains(workspace.canvas.flow_scene.bounds())


class Debugger(QObject):
    changed = Signal()  # another tab is in front, or something changed on its bench

    def __init__(self, window: "MainWindow") -> None:
        super().__init__(window)
        self.window = window
        # Each is asked, in order, before any run that has effects, and calls `proceed` if it may start.
        self.before_run: list[Guard] = []
        self._benches: dict[Workspace, Bench] = {}
        self.commands = DebugCommands(self)
        window.add_bottom_page("run", "Run", self._build_run_panel)
        window.add_bottom_page("input", "Test input", self._build_input_panel)
        window.add_bottom_page("tests", "Tests", self._build_tests_panel)
        window.inspector_sources["scope_at"] = self._scope_at
        window.workspace_opened.connect(self.bench_of)
        window.state_changed.connect(self.changed)
        window.library.changed.connect(self._follow_store)
        window.ended.connect(cancel_all)

    @property
    def bench(self) -> Bench | None:
        """That of the tab in front."""
        workspace = self.window.current
        return self._benches.get(workspace) if workspace is not None else None

    def bench_of(self, workspace: Workspace) -> Bench:
        workspace.activate()
        if workspace not in self._benches:
            bench = self._benches[workspace] = Bench(self.window, workspace)
            bench.changed.connect(self.changed)
            bench.input_changed.connect(self.changed)
            workspace.closed.connect(lambda: self._benches.pop(workspace))
            workspace.canvas.context_menu_building.connect(self.commands.extend_menu)
        return self._benches[workspace]

    def guard(self, workspace: Workspace, proceed: Callback, passed: int = 0) -> None:
        """Calls `proceed` once every guard in `before_run` has."""
        if passed < len(self.before_run):
            self.before_run[passed](workspace, lambda: self.guard(workspace, proceed, passed + 1))
        else:
            proceed()

    def set_test_input(self, workspace: Workspace, value: Any) -> None:
        self.bench_of(workspace).set_input_text(dump_json(value))
        self.window.bottom.show_page("input")

    def open_run(self, run_id: str) -> None:
        """Shows a stored run in a read-only tab, on the graph that it used."""
        from flowstudio.ui.debug.past_runs import open_past_run

        open_past_run(self, run_id)

    def open_inspection(self, inspection: "Inspection", name: str) -> None:
        """As `open_run`, for a run that may be stored elsewhere."""
        from flowstudio.ui.debug.past_runs import show_read_only

        show_read_only(self, inspection, name)

    def check_tests(self, workspace: Workspace, graph: FlowGraph, proceed: Callback, *, anyway: str) -> None:
        """Runs the flow's saved tests on `graph`. If any broke, shows how, with a button `anyway`."""
        from flowstudio.ui.debug.saved_tests import check_before

        check_before(self, workspace, graph, proceed, anyway)

    def show_run_panel(self) -> None:
        workspace = self.window.current
        refits = workspace is not None and not self.window.bottom.open_page and _shows_whole_flow(workspace)
        focused = self.window.focusWidget()
        leaving = self.window.bottom.open_page not in ("", "run")
        if workspace is not None and leaving and focused and self.window.bottom.isAncestorOf(focused):
            workspace.canvas.setFocus()  # or the page that goes away would hand it to some button
        self.window.bottom.show_page("run")
        if workspace is not None and refits:
            # The panel takes its room from the canvas, which would otherwise cut off the flow.
            QCoreApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
            canvas, least = workspace.canvas, min(workspace.canvas.zoom, READABLE_ZOOM)
            canvas.zoom_to_fit()
            if canvas.zoom < least:
                canvas.look_at(canvas.flow_scene.bounds().center(), least)

    def show_input_error(self) -> None:
        self.window.bottom.show_page("input").setFocus()

    def _scope_at(self, workspace: Workspace, node_id: str) -> dict[str, Any] | None:
        return self._benches[workspace].scope_at(node_id) if workspace in self._benches else None

    def _follow_store(self, topics: set[str]) -> None:
        if "runs" in topics:
            for bench in self._benches.values():
                if bench.run:
                    bench.run.reload_if_changed()
        if "approvals" in topics:
            self.changed.emit()

    def _build_run_panel(self) -> QWidget:
        from flowstudio.ui.debug.run_panel import RunPanel

        return RunPanel(self)

    def _build_input_panel(self) -> QWidget:
        from flowstudio.ui.debug.input_panel import InputPanel

        return InputPanel(self)

    def _build_tests_panel(self) -> QWidget:
        from flowstudio.ui.debug.tests_panel import TestsPanel

        return TestsPanel(self)
