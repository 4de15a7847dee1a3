"""Starts test runs, and says why when one cannot start."""

from typing import TYPE_CHECKING, Any

from flowstudio.graph.issues import FlowValidationError
from flowstudio.graph.json_text import UnreadableError
from flowstudio.service.debug.inspection import start_test_run
from flowstudio.service.debug.reuse import Target
from flowstudio.ui.debug.bench import Bench
from flowstudio.ui.debug.samples import offer_real_input
from flowstudio.ui.wording import counted

if TYPE_CHECKING:
    from flowstudio.ui.debug.feature import Debugger


def test_run(debugger: "Debugger", bench: Bench, node_id: str = "", *, alone: bool = False) -> None:
    """With a node, the run ends there and reuses earlier results. If `alone`, it calls nothing upstream."""
    window, workspace, shown = bench.window, bench.workspace, bench.run
    try:
        given = shown.start.input if node_id and shown and bench.shows_live_run else bench.read_input()
    except UnreadableError as error:
        debugger.show_input_error()
        window.toast(f"Nothing was run, because the test input cannot be read. {error}", tone="warning")
        return
    target = Target(node_id=node_id, place=_place_shown(bench, node_id), alone=alone) if node_id else None
    if not refuse_if_invalid(bench):
        debugger.guard(workspace, lambda: _start(debugger, bench, given, target))


def refuse_if_invalid(bench: Bench) -> bool:
    errors = [issue for issue in bench.workspace.document.issues if issue.level == "error"]
    if errors:
        report_invalid(bench, FlowValidationError(errors))
    return bool(errors)


def report_invalid(bench: Bench, invalid: FlowValidationError) -> None:
    errors = [issue for issue in invalid.issues if issue.level == "error"] or invalid.issues
    first = errors[0]
    if first.node_id:
        bench.reveal(first.node_id)
    text = f"Nothing was run, because the flow has {counted(len(errors), 'error')}. {first.message}"
    bench.window.toast(text, tone="warning")


def _place_shown(bench: Bench, node_id: str) -> str | None:
    """In a loop, the pass that the author is looking at is the one to test."""
    run = bench.run
    if run is None or run.position is None or run.node_id != node_id:
        return None
    moment = run.timeline[run.position]
    return moment.place if "#" in moment.place and not moment.returning else None


def _start(debugger: "Debugger", bench: Bench, given: Any, target: Target | None) -> None:
    workspace = bench.workspace
    if not workspace.is_open or bench.is_busy:
        return
    try:
        inspection = start_test_run(
            bench.window.service,
            workspace.document.settled(),
            given,
            flow_id=workspace.flow_id,
            name=workspace.name,
            revision=None if workspace.unsaved else workspace.revision,
            folder=bench.folder(),
            flows=workspace.sibling_flows,
            pins=bench.pins.values,
            breakpoints=bench.breakpoints.values,
            target=target,
            reuses=bench.recent_runs,
        )
    except FlowValidationError as invalid:
        report_invalid(bench, invalid)
    else:
        bench.show(inspection, target.node_id if target else "")
        debugger.show_run_panel()
        if target is None and not bench.input_text.strip() and not bench.told_of_empty_input:
            bench.told_of_empty_input = offer_real_input(debugger, workspace)
