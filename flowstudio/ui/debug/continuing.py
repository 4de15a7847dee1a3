"""Fix and continue: the preview of what will be reused, and the question before an effect is repeated."""

import asyncio
import functools
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractItemView, QWidget

from flowstudio.engine.journal import Entry
from flowstudio.graph.issues import FlowValidationError
from flowstudio.service.debug.continuing import Preview
from flowstudio.service.debug.inspection import Inspection, plan_continuation
from flowstudio.service.debug.locating import Directory, causes
from flowstudio.service.debug.replay import full_id
from flowstudio.service.debug.reuse import Repeat
from flowstudio.ui.data.values import brief
from flowstudio.ui.debug.bench import Bench
from flowstudio.ui.debug.error_view import go_to_failure
from flowstudio.ui.debug.launching import refuse_if_invalid, report_invalid
from flowstudio.ui.debug.past_runs import editable_flow_of
from flowstudio.ui.debug.shown_run import ShownRun
from flowstudio.ui.debug.tasks import spawn
from flowstudio.ui.debug.words import items_text
from flowstudio.ui.rows import Row, RowList
from flowstudio.ui.theme import SPACE, mono_font
from flowstudio.ui.widgets import ask, plain_label
from flowstudio.ui.wording import counted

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
    try:
        inspection, preview = await plan_continuation(
            bench.window.service,
            start,
            workspace.document.settled(),
            flows=workspace.sibling_flows,
            breakpoints=bench.breakpoints.values,
            pins=bench.pins.values,
        )
    except FlowValidationError as invalid:
        report_invalid(bench, invalid)
        return
    directory = Directory(inspection.start.program)

    def go_on() -> None:
        if workspace.is_open and bench.run is earlier:
            bench.show(inspection.launch(confirm=functools.partial(_confirm, bench, directory)))
            debugger.show_run_panel()

    if workspace.is_open and bench.run is earlier:
        kind = "test" if start.test else "live"
        ask(
            bench.window,
            f"Continue this {kind} run on the edited flow?",
            "A new run starts from the same input. What already succeeded with the same values is reused, "
            "and you are asked before anything is done a second time.",
            {"Continue": go_on, "Cancel": None},
            body=_preview_list(preview, directory),
        )


def _preview_list(preview: Preview, directory: Directory) -> QWidget:
    title = directory.title
    reused = [
        Row(node_id, title(node_id), icon="circle-check", tone="success", tag=counted(count, "result"))
        for node_id, count in preview.reused.items()
    ]
    rows = [Row("", "Reused, not run again", heading=True), *(reused or [Row("", "Nothing", icon="minus")])]
    rows.append(Row("", "Runs next", heading=True))
    for step in preview.next_steps:
        items = items_text(directory, step.node_id, step.iterations)
        request = brief(step.request, 600)
        icon, tone, tag = (
            ("triangle-alert", "warning", "ran before") if step.repeat else ("play", "accent", "")
        )
        words = f"{title(step.node_id)}, {items}" if items else title(step.node_id)
        rows.append(Row(step.node_id, words, request, icon, tone, tag=tag, tag_tone="warning", tip=request))
    for node_id, error in causes(preview.error) if preview.error else ():
        words = f"It would still fail at “{title(node_id)}”" if node_id else "It would still fail"
        rows.append(Row(node_id, words, error.message, "circle-x", "error", tip=error.message[:2000]))
    if not preview.next_steps and not preview.error:
        rows.append(Row("", "Nothing with an effect. The run completes.", icon="flag"))
    elif preview.next_steps:
        later = f", reusing {counted(preview.unreached, 'more result')} where they still match"
        rows.append(Row("", "Then the rest of the flow" + later * bool(preview.unreached), icon="ellipsis"))
    view = RowList("What will be reused, and what will run", headings=True)
    view.setObjectName("continuePreview")
    view.setSelectionMode(QAbstractItemView.SelectionMode.NoSelection)
    view.set_rows(rows)
    height = sum(view.sizeHintForRow(number) for number in range(len(rows)))
    view.setFixedSize(140 * SPACE, min(height + SPACE, 90 * SPACE))
    view.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    return view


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
        f"{_WHY[repeat]} Your answer holds for this node for the rest of the run.",
        {"Stop the run": lambda: say(False), "Run it again": lambda: say(True)},
        body=request,
    )
    dialog.rejected.connect(lambda: say(False))
    try:
        return await answer
    except asyncio.CancelledError:
        if answer.cancelled():
            dialog.close()
        raise
