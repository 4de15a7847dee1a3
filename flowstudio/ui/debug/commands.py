"""The Run and Debug menus, and the debugger's part of the toolbar and of a node's menu."""

import functools
from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu

from flowstudio.graph.models import ActionNode, GroupNode, NoteNode, StepNode
from flowstudio.graph.nesting import node_at
from flowstudio.ui.debug.bench import Bench
from flowstudio.ui.widgets import ask

if TYPE_CHECKING:
    from flowstudio.ui.debug.feature import Debugger
    from flowstudio.ui.debug.shown_run import ShownRun

_NODE_MENU = ("testNode", "runToHere", "toggleBreakpoint", "breakpointCondition", "togglePin", "editPin")
_REWINDING = ("firstStep", "previousStep", "nextStep", "lastStep")


class DebugCommands(QObject):
    def __init__(self, debugger: "Debugger") -> None:
        super().__init__(debugger)
        self._debugger = debugger
        self._actions: dict[str, QAction] = {}
        window, later, on_run = debugger.window, self._later, self._on_run
        add, section = self._filling("Run")
        test_run = later("launching", "test_run")
        add("testRun", "Test run", test_run, "play", ("Ctrl+Return", "Ctrl+Enter", "F5"), "accent_text")
        add("stopRun", "Stop", _stop, "square", "Shift+F5", "error")
        add("editTestInput", "Test input…", lambda _: debugger.show_input_error(), "braces", "Ctrl+I")
        add("testNode", "Test this node", lambda b: test_run(b, b.selected, alone=True), "play", "Ctrl+T")
        add("runToHere", "Run to here", lambda b: test_run(b, b.selected), "list-end", "Ctrl+Shift+T")
        section()
        add("togglePin", "Pin output", later("flag_editing", "toggle_pin"), "pin")
        add("editPin", "Edit and pin output…", later("flag_editing", "edit_pin"), "pencil")
        add("clearPins", "Unpin all", later("flag_editing", "unpin_all"))
        section()
        add("fixAndContinue", "Fix and continue…", later("continuing", "fix_and_continue"), "wrench")
        add("restoreRunGraph", "Restore this graph", later("past_runs", "restore_graph"), "rotate-ccw")
        add("saveAsTest", "Save as test…", later("saved_tests", "save_as_test"), "flask-conical")
        add, section = self._filling("Debug")
        add("pauseRun", "Pause", on_run(lambda run: run.inspection.stepper.pause()), "pause", "F7")
        add("continueRun", "Continue", on_run(lambda run: run.inspection.stepper.resume()), "play", "F8")
        add("stepRun", "Step", on_run(lambda run: run.inspection.stepper.step()), "step-forward", "F10")
        add("toggleBreakpoint", "Add breakpoint", _toggle_breakpoint, "circle-dot", "F9")
        add("breakpointCondition", "Break only if…", later("flag_editing", "ask_condition"), "", "Shift+F9")
        add("clearBreakpoints", "Remove all breakpoints", _clear_breakpoints)
        section()
        add("firstStep", "Rewind to the start", on_run(lambda run: run.seek(0)), "chevrons-left")
        add("previousStep", "One step back", on_run(lambda run: _move(run, -1)), "chevron-left", "Ctrl+[")
        add("nextStep", "One step forward", on_run(lambda run: _move(run, 1)), "chevron-right", "Ctrl+]")
        add("lastStep", "Go to the end", on_run(lambda run: run.seek(None)), "chevrons-right")
        add("goToError", "Go to the error", later("error_view", "go_to_failure"), "circle-alert", "F4")
        add("clearRun", "Clear the run", lambda bench: bench.show(None), "x")
        self["editTestInput"].setIconText("Input")
        window.toolbar.add(self["editTestInput"], primary=True).setProperty("role", "secondary")
        self._stop_button = window.toolbar.add(self["stopRun"], primary=True)
        self._stop_button.setProperty("role", "secondary")
        window.toolbar.add(self["testRun"], primary=True)
        debugger.changed.connect(self._refresh)
        self._refresh()

    def __getitem__(self, name: str) -> QAction:
        return self._actions[name]

    def extend_menu(self, menu: QMenu, node_id: str) -> None:
        self._refresh()
        if offered := [self[name] for name in _NODE_MENU if node_id and self[name].isEnabled()]:
            first = next(iter(menu.actions()), None)
            menu.insertActions(first, offered)  # type: ignore[arg-type]
            if first:
                menu.insertSeparator(first)

    def _filling(self, menu: str) -> tuple[Callable[..., None], Callable[[], object]]:
        return functools.partial(self._add, menu), lambda: self._debugger.window.menus[menu].addSeparator()

    def _add(
        self,
        menu: str,
        name: str,
        text: str,
        run: Callable[[Bench], object],
        icon: str = "",
        shortcut: str | tuple[str, ...] = (),
        color: str | None = None,
    ) -> None:
        def on_bench() -> None:
            if bench := self._debugger.bench:
                run(bench)

        menus = self._debugger.window.menus
        self._actions[name] = menus.add(
            menu, name, text, on_bench, shortcut=shortcut, icon=icon, icon_color=color
        )

    def _later(self, module: str, function: str) -> Callable[..., object]:
        """Imports at first use, so that the window opens without the engine's debugging parts."""

        def call(bench: Bench, *arguments: Any, **named: Any) -> object:
            found = getattr(import_module(f"flowstudio.ui.debug.{module}"), function)
            return found(self._debugger, bench, *arguments, **named)

        return call

    @staticmethod
    def _on_run(work: Callable[["ShownRun"], object]) -> Callable[[Bench], object]:
        return lambda bench: bench.run and work(bench.run)

    def _refresh(self) -> None:
        bench = self._debugger.bench
        enabled = _possible(bench) if bench else {}
        for name, action in self._actions.items():
            action.setEnabled(bool(enabled.get(name)))
        self._stop_button.setVisible(bool(enabled.get("stopRun")))
        node_id = bench.selected if bench else ""
        breaks, pinned = bench and node_id in bench.breakpoints, bench and node_id in bench.pins
        self["toggleBreakpoint"].setText("Remove breakpoint" if breaks else "Add breakpoint")
        self["togglePin"].setText("Unpin output" if pinned else "Pin output")


def _possible(bench: Bench) -> dict[str, object]:
    run, editable, node_id = bench.run, not bench.workspace.read_only, bench.selected
    status = run.status if run else ""
    node = node_at(bench.workspace.document.root, node_id) if node_id and editable else None
    runs = node is not None and not isinstance(node, NoteNode)
    pinnable = isinstance(node, ActionNode | StepNode) and not bench.shows_live_run
    is_local = run and run.inspection.is_local
    can_start = editable and not bench.is_busy
    return {
        "testRun": can_start,
        "stopRun": is_local and run and run.is_unfinished,
        "editTestInput": editable,
        **dict.fromkeys(("testNode", "runToHere"), can_start and runs and not isinstance(node, GroupNode)),
        "pauseRun": bench.is_busy and status != "paused",
        **dict.fromkeys(("continueRun", "stepRun"), status == "paused"),
        **dict.fromkeys(("toggleBreakpoint", "breakpointCondition"), runs),
        "clearBreakpoints": bench.breakpoints.values,
        **dict.fromkeys(_REWINDING, run and len(run.timeline)),
        "goToError": run and run.cause and run.cause.node_id,
        "clearRun": run and can_start,
        **dict.fromkeys(("togglePin", "editPin"), pinnable),
        "clearPins": bench.pins.values,
        "fixAndContinue": is_local
        and run
        and (status in ("failed", "cancelled", "reached") or (status == "interrupted" and run.start.test)),
        "restoreRunGraph": run and not editable,
        "saveAsTest": is_local and status in ("completed", "failed", "rejected"),
    }


def _stop(bench: Bench) -> None:
    if (run := bench.run) is None:
        return
    if run.start.test or run.is_controlled:
        run.stop()
    else:  # its tab was opened only to look at it
        buttons = {"Stop the run": run.stop, "Keep going": None}
        ask(bench.window, "Stop this live run?", "What it has done stays done.", buttons)


def _toggle_breakpoint(bench: Bench) -> None:
    if bench.selected in bench.breakpoints:
        bench.breakpoints.remove(bench.selected)
    else:
        bench.breakpoints.put(bench.selected, "")


def _clear_breakpoints(bench: Bench) -> None:
    bench.breakpoints.remove(*bench.breakpoints.values)


def _move(run: "ShownRun", distance: int) -> None:
    run.seek((run.position or 0) + distance)
