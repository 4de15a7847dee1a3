"""A walk's position: one node and a stack of frames.

Frames and scopes are replaced, never changed, so keeping a position costs four references.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from flowstudio.engine.data import Scope, abridged
from flowstudio.engine.errors import Iteration
from flowstudio.graph.issues import FlowPath

if TYPE_CHECKING:
    from flowstudio.engine.ops.base import BodyOp, Op


@dataclass(slots=True)
class Frame:
    owner: "BodyOp"
    parent: "Frame | None"
    laps: int  # backward edges taken in the owner's own body, when it was entered
    outer: Scope  # the scope when the owner was entered
    state: Any  # the owner's own
    number: int = 0  # which of the owner's bodies this is: a loop's iteration, or a try's section


# The next node (None at the end of a body), the innermost frame, laps in this body, and the scope.
Position = tuple["Op | None", Frame | None, int, Scope]


def outermost_first(frame: Frame | None) -> Iterator[Frame]:
    stack = []
    while frame is not None:
        stack.append(frame)
        frame = frame.parent
    return reversed(stack)


def place_of(op: "Op", frame: Frame | None, laps: int) -> str:
    """Differs for every execution in a run. Wrapping a node in a try or a parallel leaves it as it was."""
    place = f"{op.key}~{laps}" if laps else op.key
    while frame is not None:
        owner = frame.owner
        if frame.laps or owner.repeats or owner.calls:
            lap = f"~{frame.laps}" if frame.laps else ""
            number = f"#{frame.number}" if owner.repeats else ""
            place = f"{owner.key}{lap}{number}/{place}"
        frame = frame.parent
    return place


def calls_of(frame: Frame | None) -> tuple[str, ...]:
    calls: tuple[str, ...] = ()
    while frame is not None:
        if frame.owner.calls:
            calls = (frame.owner.id, *calls)
        frame = frame.parent
    return calls


def path_of(op: "Op", frame: Frame | None) -> FlowPath:
    path = op.path
    while frame is not None:
        if frame.owner.calls:
            path = (*frame.owner.path, "subflow", *path)
        frame = frame.parent
    return path


def iterations_of(frame: Frame | None, *, brief: bool = False) -> tuple[Iteration, ...]:
    found = []
    for each in outermost_first(frame):
        if each.owner.repeats:
            item = None if each.state.items is None else each.state.items[each.number]
            found.append(Iteration(each.owner.id, each.number, abridged(item) if brief else item))
    return tuple(found)


def root_scope(frame: Frame | None, scope: Scope) -> Scope:
    """The outermost flow's scope, however deep in subflows the walk is."""
    while frame is not None:
        if frame.owner.calls:
            scope = frame.outer
        frame = frame.parent
    return scope
