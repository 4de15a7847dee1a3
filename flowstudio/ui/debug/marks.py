"""What the canvas shows of a run."""

from flowstudio.ui.canvas.marks import NodeMark, RunMarks
from flowstudio.ui.debug.shown_run import ShownRun
from flowstudio.ui.debug.words import outcome_text


def marks_of(run: ShownRun) -> RunMarks:
    timeline, position = run.timeline, run.position
    upto = position if run.rewound else None
    states = {}
    for node_id, progress in timeline.progress(upto).items():
        state = run.state_at(progress.position)
        is_group = timeline[progress.position].node_id != node_id
        text = "" if is_group else outcome_text(run, progress.position)
        states[node_id] = NodeMark("skipped" if state == "stopped" else state, progress.count, text)
    active = {node_id for node_id, mark in states.items() if mark.state in ("running", "paused")}
    return RunMarks(states, timeline.taken(upto), {run.node_id} if run.rewound else active)
