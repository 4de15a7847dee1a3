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
        moment = timeline[progress.position]
        is_group = moment.node_id != node_id
        has_news = state != "done" or moment.note or moment.duration >= 1
        text = outcome_text(run, progress.position) if has_news and not is_group else ""
        count = 1 if state == "skipped" else progress.count  # the reason needs the room
        states[node_id] = NodeMark("skipped" if state == "stopped" else state, count, text)
    active = {node_id for node_id, mark in states.items() if mark.state in ("running", "paused")}
    return RunMarks(states, timeline.taken(upto), {run.node_id} if run.rewound else active)
