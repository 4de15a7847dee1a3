"""Test input that has the shape of what the flow's trigger gives a live run."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtWidgets import QFileDialog

from flowstudio.engine.host import now_ms
from flowstudio.graph.models import FlowGraph, TriggerNode
from flowstudio.graph.sources import FolderSource, ScheduleSource, WebhookSource
from flowstudio.service import timetable
from flowstudio.service.deployments import S, sources_of, trigger_of
from flowstudio.service.events import RUN_FAILED
from flowstudio.service.triggers import folders
from flowstudio.store.runs import RunRow
from flowstudio.ui.widgets import file_dialog
from flowstudio.ui.workspace import Workspace

if TYPE_CHECKING:
    from flowstudio.ui.debug.feature import Debugger


def first_source(graph: FlowGraph, kind: type[S]) -> S | None:
    return next(iter(sources_of(graph, kind)), None)


def default_input(graph: FlowGraph) -> dict[str, Any]:
    """For an empty test input. A file is never picked unasked, since the run may move or delete it."""
    if schedule := first_source(graph, ScheduleSource):
        return timetable.run_input(schedule, now_ms())
    if hook := first_source(graph, WebhookSource):
        return {
            "method": hook.method,
            "path": f"/hooks/{hook.route}",
            "query": {},
            "headers": {},
            "body": None,
        }
    if (trigger := trigger_of(graph)) and RUN_FAILED in trigger.event_types:
        error = {"kind": "step", "message": "This failure is made up for a test run.", "path": []}
        return {"run_id": "sample", "flow": "Sample flow", "flow_id": "sample", "error": error}
    return {}


def offer_real_input(debugger: "Debugger", workspace: Workspace) -> bool:
    """After a test run with an empty input. False if a live run would have had no data either."""
    graph, toast = workspace.document.root, debugger.window.toast
    if source := first_source(graph, FolderSource):
        choose = ("Choose a file…", lambda: choose_test_file(debugger, workspace, source))
        toast("A live run starts with a file, but this test run had none.", choose)
    elif first_source(graph, WebhookSource):
        trigger = next(node.id for node in graph.nodes if isinstance(node, TriggerNode))
        show = ("Show the trigger", lambda: workspace.document.reveal(trigger))
        toast("This test run had an empty request. For a real one, listen for a test event.", show)
    else:
        return False
    return True


def watched_folder(workspace: Workspace, source: FolderSource) -> Path | None:
    """None while it is relative to a folder that the flow does not have yet."""
    path, base = Path(os.path.expanduser(source.path.strip())), workspace.folder
    return path if path.is_absolute() else base and base / path


def choose_test_file(debugger: "Debugger", workspace: Workspace, source: FolderSource) -> None:
    def use(name: str) -> None:
        path = Path(name)
        try:
            status = path.stat()
        except OSError as error:
            debugger.window.toast(f"{path} cannot be read: {error.strerror}.", tone="error")
            return
        what = f"“{path.name}”, and really work on that file"
        _replace_input(debugger, workspace, folders.run_input(path, status), what)

    folder = watched_folder(workspace, source) or Path.home()
    dialog = file_dialog(workspace, "A file to test the flow with", str(folder))
    dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    dialog.fileSelected.connect(use)
    dialog.open()


def use_last_live_input(debugger: "Debugger", workspace: Workspace) -> None:
    window, runs = debugger.window, debugger.window.service.runs
    latest: list[RunRow] = window.library.read(
        lambda _: runs.list(flow_id=workspace.flow_id, test=False, limit=1), []
    )
    if not latest:
        window.toast("This flow has had no live run yet.")
    elif start := window.library.read(lambda _: runs.start_of(latest[0].id), None):
        _replace_input(debugger, workspace, start.input, f"the input of run #{latest[0].number}")


def _replace_input(debugger: "Debugger", workspace: Workspace, value: Any, what: str) -> None:
    bench = debugger.bench_of(workspace)
    before = bench.input_text
    debugger.set_test_input(workspace, value)
    undo = ("Undo", lambda: bench.set_input_text(before) if workspace.is_open else None)
    debugger.window.toast(f"Test runs now start with {what}.", undo)
