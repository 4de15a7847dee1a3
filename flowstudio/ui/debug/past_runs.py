"""A stored run in a tab of its own, on the graph that it used."""

from typing import TYPE_CHECKING

from flowstudio.graph.json_text import UnreadableError
from flowstudio.service.debug.inspection import Inspection
from flowstudio.store.errors import StoreError
from flowstudio.store.runs import RunStart
from flowstudio.ui.debug.bench import Bench
from flowstudio.ui.debug.words import dated
from flowstudio.ui.wording import when
from flowstudio.ui.workspace import Workspace

if TYPE_CHECKING:
    from flowstudio.ui.debug.feature import Debugger
    from flowstudio.ui.window import MainWindow


def open_past_run(debugger: "Debugger", run_id: str) -> None:
    window, runs = debugger.window, debugger.window.service.runs
    try:
        row, start = runs.get(run_id), runs.start_of(run_id)
    except UnreadableError as error:
        window.toast(f"The graph of this run could not be read. {error}", tone="error")
    except StoreError as error:
        window.report_store_error(error)
    else:
        debugger.open_inspection(Inspection(window.service, start), f"{start.name or 'Run'} #{row.number}")


def show_read_only(debugger: "Debugger", inspection: Inspection, name: str) -> None:
    window, start = debugger.window, inspection.start
    for workspace in window.workspaces:
        run = debugger.bench_of(workspace).run
        if workspace.read_only and run and run.start.id == start.id:
            window.tabs.show(workspace)
            break
    else:
        caption = f"{'Test' if start.test else 'Live'} run of {when(start.started_at)}"
        flow_id = start.flow_id if inspection.is_local else None
        workspace = window.open_read_only(start.program.graph, name, caption=caption, flow_id=flow_id)
        debugger.bench_of(workspace).show(inspection)
    debugger.show_run_panel()


def restore_graph(debugger: "Debugger", bench: Bench) -> None:
    assert bench.run
    window, start = bench.window, bench.run.start
    if start.flow_id and saved_flow_exists(window, start.flow_id):
        window.saver.restore(
            start.flow_id, start.program.graph, f"Restored from a run of {dated(start.started_at)}"
        )
    else:
        _open_copy(window, start)


def editable_flow_of(window: "MainWindow", start: RunStart) -> Workspace | None:
    """The run's flow as it is today or, where the library has none, a copy of the graph that it used."""
    if start.flow_id and saved_flow_exists(window, start.flow_id):
        tab = window.open_flow(start.flow_id)
        return tab if isinstance(tab, Workspace) else None
    return _open_copy(window, start)


def saved_flow_exists(window: "MainWindow", flow_id: str) -> bool:
    return window.library.read(lambda flows: flows.find(flow_id), None) is not None


def _open_copy(window: "MainWindow", start: RunStart) -> Workspace:
    name = start.name or "Restored flow"
    # As if opened from a file there, so that its relative paths mean what they meant to the run.
    file = start.folder / name.replace("/", " ").replace("\\", " ") if start.folder else None
    workspace = window.add_workspace(start.program.graph, name, file=file)
    window.tabs.show(workspace)
    return workspace
