"""Fix and continue: the preview of what will be reused, and the question before an effect is repeated."""

import asyncio
import functools
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt

from flowstudio.engine.journal import Entry
from flowstudio.graph.issues import FlowValidationError
from flowstudio.service.debug.continuing import Preview
from flowstudio.service.debug.inspection import Inspection, plan_continuation
from flowstudio.service.debug.locating import Directory
from flowstudio.service.debug.replay import full_id
from flowstudio.service.debug.reuse import Repeat
from flowstudio.ui.data.values import brief
from flowstudio.ui.debug.bench import Bench
from flowstudio.ui.debug.continue_preview import ContinuePreview
from flowstudio.ui.debug.error_view import go_to_failure
from flowstudio.ui.debug.launching import refuse_if_invalid, report_invalid
from flowstudio.ui.debug.past_runs import editable_flow_of
from flowstudio.ui.debug.shown_run import ShownRun
from flowstudio.ui.debug.tasks import spawn
from flowstudio.ui.theme import SPACE, mono_font
from flowstudio.ui.widgets import ask, plain_label

if TYPE_CHECKING:
    from flowstudio.ui.debug.feature import Debugger

_WHY = {
    "changed": "It already ran at this point of the earlier run, with other values.",
    "moved": "It already did exactly this in the earlier run, at another point.",
}


def fix_and_continue(debugger: "Debugger", bench: Bench) -> None:
    run = bench.run
    assert run
    if bench.workspace.read_only:
        _take_to_the_flow(debugger, run)
    elif not refuse_if_invalid(bench):
        debugger.guard(bench.workspace, lambda: spawn(_preview(debugger, bench, run)))


def skip_wait(debugger: "Debugger", bench: Bench, node_id: str) -> None:
    """A pinned node is not called, so the run is stopped and continued with that pin."""
    run = bench.run
    assert run
    bench.pins.put(node_id, {})
    run.stopped.connect(lambda: fix_and_continue(debugger, bench), Qt.ConnectionType.SingleShotConnection)
    run.stop()


def _take_to_the_flow(debugger: "Debugger", run: ShownRun) -> None:
    window = debugger.window
    workspace = editable_flow_of(window, run.start)
    if workspace is None:
        return
    bench = debugger.bench_of(workspace)
    if bench.is_busy:
        window.toast("This flow is running here. Stop that run first.", tone="warning")
        return
    bench.show(Inspection(window.service, run.start))
    assert bench.run
    once = Qt.ConnectionType.SingleShotConnection
    bench.run.stopped.connect(lambda: go_to_failure(debugger, bench), once)
    window.toast("This is the flow as it is now. Make your fix, then choose Fix and continue.")


async def _preview(debugger: "Debugger", bench: Bench, earlier: ShownRun) -> None:
    workspace, start = bench.workspace, earlier.start
    if not workspace.is_open:
        return
    plan = functools.partial(
        plan_continuation,
        bench.window.service,
        start,
        workspace.document.settled(),
        flows=workspace.sibling_flows,
        breakpoints=bench.breakpoints.values,
        pins=bench.pins.values,
    )
    try:
        inspection, preview = await plan()
    except FlowValidationError as invalid:
        report_invalid(bench, invalid)
        return
    if not workspace.is_open or bench.run is not earlier:
        return
    directory = Directory(inspection.start.program)

    async def foresee(reruns: list[str]) -> Preview:
        return (await plan(reruns=reruns))[1]

    def go_on() -> None:
        if workspace.is_open and bench.run is earlier:
            inspection.start.options["reruns"] = view.reruns
            bench.show(inspection.launch(confirm=functools.partial(_confirm, bench, directory)))
            debugger.show_run_panel()

    view = ContinuePreview(preview, directory, foresee)
    ask(
        bench.window,
        "Continue this test run?" if start.test else "Continue this live run, with real effects?",
        "It goes on with the flow as it is now, and the same input. What already succeeded with the same "
        "values is reused, and you are asked before an effect is repeated.",
        {"Continue": go_on, "Cancel": None},
        body=view,
    )


async def _confirm(bench: Bench, directory: Directory, entry: Entry, repeat: Repeat) -> bool:
    if not bench.workspace.is_open:
        return False
    answer: asyncio.Future[bool] = asyncio.get_running_loop().create_future()

    def say(yes: bool) -> None:
        if not answer.done():
            answer.set_result(yes)

    request = plain_label(brief(entry.request, 400), wrap=True)
    request.setFont(mono_font())
    request.setFixedWidth(120 * SPACE)
    dialog = ask(
        bench.window,
        f"Let “{directory.title(full_id(entry))}” run again?",
        f"{_WHY[repeat]} Your answer also holds for this node's other such calls in this run.",
        {"Stop the run": lambda: say(False), "Run it again": lambda: say(True)},
        body=request,
    )
    dialog.rejected.connect(lambda: say(False))
    bench.window.ended.connect(dialog.reject)  # or quitting would wait for the answer
    try:
        return await answer
    except asyncio.CancelledError:
        if answer.cancelled():
            dialog.close()
        raise
