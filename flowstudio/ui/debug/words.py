"""How the debugger words times, steps and loop items."""

from collections.abc import Sequence
from datetime import datetime

from flowstudio.engine.errors import Iteration
from flowstudio.service.debug.locating import Directory
from flowstudio.service.debug.replay import full_id
from flowstudio.ui.debug.shown_run import ShownRun
from flowstudio.ui.wording import counted

# The icon and colour of each state of a step, and of each status of a run.
LOOKS = {
    **dict.fromkeys(("done", "completed", "reached"), ("circle-check", "success")),
    **dict.fromkeys(("running", "loading", "queued"), ("loader", "accent")),
    **dict.fromkeys(("stopped", "cancelled", "interrupted"), ("circle-slash", "text_muted")),
    "failed": ("circle-x", "error"),
    "unavailable": ("circle-alert", "error"),
    "rejected": ("shield", "warning"),
    "skipped": ("circle-dashed", "warning"),
    "waiting": ("hourglass", "warning"),
    "paused": ("circle-pause", "warning"),
}


def duration_text(ms: float) -> str:
    if ms < 1:
        return "<1 ms"
    if ms < 1000:
        return f"{ms:.0f} ms"
    if ms < 60_000:
        return f"{ms / 1000:.1f} s"
    minutes, seconds = divmod(round(ms / 1000), 60)
    return f"{minutes} min {seconds} s" if minutes < 60 else f"{minutes // 60:,} h {minutes % 60} min"


def dated(ms: float) -> str:
    """For a name that is kept, where "today" would soon be wrong."""
    return f"{datetime.fromtimestamp(ms / 1000):%Y-%m-%d %H:%M}"


def outcome_text(run: ShownRun, position: int) -> str:
    moment, state = run.timeline[position], run.state_at(position)
    if state == "skipped":
        return f"skipped: {moment.note}"
    return moment.note or duration_text(moment.duration) if state == "done" else state


def items_text(directory: Directory, node_id: str, iterations: Sequence[Iteration]) -> str:
    """Such as "item 2 of “Customers”, item 3 of “Invoices”"."""
    return ", ".join(
        f"item {each.number + 1:,} of “{directory.title(directory.loop_around(node_id, each.loop_id))}”"
        for each in iterations
    )


def step_title(run: ShownRun, position: int) -> str:
    moment = run.timeline[position]
    title = run.directory.title(moment.node_id)
    found = run.directory.locate(moment.node_id)
    if moment.begins_pass is not None:
        return f"{title} · item {moment.begins_pass + 1:,}"
    if found and found.node.type == "if" and moment.state == "done":
        return f"{title} · {moment.outlet or 'else'}"
    if moment.outlet:
        return f"{title} · {moment.outlet}"
    return f"{title} · end" if moment.returning and moment.state != "running" else title


def status_text(run: ShownRun) -> tuple[str, str]:
    """A word or two, and what there is to add."""
    title, steps = run.directory.title, counted(len(run.timeline), "step")
    match run.status:
        case "paused":
            held = run.inspection.stepper.held
            assert held
            items = items_text(run.directory, full_id(held), held.iterations)
            where = f"before “{title(full_id(held))}”" + (f", on {items}" if items else "")
            return "Paused", f"{where}. {run.inspection.stepper.problem}".strip()
        case "completed":
            took = duration_text((run.ended_at or 0) - run.start.started_at - run.timeline.paused_for)
            skipped, failed = run.timeline.unconfigured, run.timeline.failures
            notes = [
                f"{steps} in {took}",
                f"{counted(len(failed), 'step')} failed on the way" * bool(failed),
                f"{counted(len(skipped), 'node')} skipped: not configured" * bool(skipped),
            ]
            notes.append(f"it never came to “{title(run.target)}”" if run.target else "")
            return "Completed", "  ·  ".join(filter(None, notes))
        case "reached":
            return (f"Ran as far as “{title(run.target)[:40]}”" if run.target else "Ran in part"), steps
        case "failed" if cause := run.cause:
            where = f"at “{title(cause.node_id)}”: " if cause.node_id else ""
            return "Failed", f"{where}{cause.error.message}"
        case "running" | "loading" | "queued":
            return run.status.capitalize(), steps
        case "cancelled":
            return "Stopped", run.reason or f"after {steps}"
        case _:
            return run.status.capitalize(), run.reason.removeprefix("Waiting ")
