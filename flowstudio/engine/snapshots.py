"""A run's position as self-contained JSON, and back."""

from typing import Any

from flowstudio.engine.data import Scope, context_of
from flowstudio.engine.flows import Flows
from flowstudio.engine.frames import Frame, Position, outermost_first
from flowstudio.engine.ops.base import BodyOp, Op
from flowstudio.engine.ops.subflow import SubflowOp
from flowstudio.engine.program import Program

SNAPSHOT_VERSION = 1
_BODY_ROOTS = ("loop", "error")


def dump_position(position: Position) -> dict[str, Any]:
    """`context` is the outermost flow's. `cursor` has a level for each frame, and one for the next node."""
    op, innermost, laps, scope = position
    dumped: dict[str, Any] = {"context": None, "cursor": []}
    holder = dumped  # where the context of the flow now being dumped belongs
    for frame in outermost_first(innermost):
        owner = frame.owner
        enter = {"kind": owner.kind, "index": frame.number, **owner.dump_state(frame.state)}
        dumped["cursor"].append({**_level(owner, frame.laps, frame.outer), "enter": enter})
        if owner.calls:
            holder["context"] = context_of(frame.outer)
            holder = enter
    holder["context"] = context_of(scope)
    dumped["cursor"].append(_level(op, laps, scope))
    return dumped


def _level(op: Op | None, laps: int, scope: Scope) -> dict[str, Any]:
    roots = {name: scope[name] for name in _BODY_ROOTS if name in scope}
    return {"next": op and op.id, "laps": laps, "roots": roots}


def load_position(snapshot: dict[str, Any], program: Program, flows: Flows) -> Position:
    """Raises KeyError, TypeError or ValueError if the snapshot does not fit its own flow."""
    run = {"id": snapshot["runId"], "startedAt": snapshot["createdAt"]}
    context = snapshot["context"]

    def scope_at(level: dict[str, Any]) -> Scope:
        if not isinstance(context["steps"], dict) or not isinstance(context["vars"], dict):
            raise TypeError("steps and vars must be objects")
        return {**context_of(context), "run": run, **level["roots"]}

    frame = None
    *entered, last = snapshot["cursor"]
    for level in entered:
        owner, enter = program.ops[level["next"]], level["enter"]
        if not isinstance(owner, BodyOp) or owner.kind != enter["kind"]:
            raise ValueError(f"{owner.id} is no {enter['kind']} node")
        frame = Frame(
            owner, frame, int(level["laps"]), scope_at(level), owner.load_state(enter), int(enter["index"])
        )
        if isinstance(owner, SubflowOp):
            program, context = owner.callee(flows), enter["context"]
    op = None if last["next"] is None else program.ops[last["next"]]
    return op, frame, int(last["laps"]), scope_at(last)
