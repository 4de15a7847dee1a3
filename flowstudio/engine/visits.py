"""A node-by-node view of a run, for the window and the debugger."""

from collections.abc import Awaitable
from dataclasses import dataclass
from typing import Any, Protocol

from flowstudio.engine.errors import FlowError, Iteration
from flowstudio.engine.frames import Position


@dataclass(slots=True)
class Visit:
    """One pass through a node. A loop, try or subflow node is visited again each time a body of it ends.

    The scopes map expression roots to values. They are shared with the run, which never mutates them.
    """

    node_id: str  # in the expanded graph, so `group::inner` inside a group
    calls: tuple[str, ...]  # the subflow nodes that lead here, outermost first
    place: str  # unique within the run, and equal across replays
    iterations: tuple[Iteration, ...]  # the enclosing loops, outermost first
    returning: bool  # a body of this node has just ended
    before: dict[str, Any]
    started_at: float
    position: Position | None  # from which a replay can start; there is none in a branch or an unwind
    # The rest is filled in by the time of `leave`.
    after: dict[str, Any] | None = None
    duration: float = 0
    outlet: str | None = None  # the branch of the outlet taken
    went_on: bool = False  # False if the node failed, suspended or jumped instead of taking an outlet
    interrupted: bool = False  # by a suspension, a cancel, or another node's error on its way out
    request: Any = None
    output: Any = None
    error: FlowError | None = None  # also set when an `error` outlet or `on_error` handled it
    skipped: str = ""  # "disabled" or "not configured"
    tries: int = 0
    recalled: bool = False  # the journal supplied the outcome, and its times


class Observer(Protocol):
    def enter(self, visit: Visit) -> Awaitable[None] | None:
        """Called before a node runs. The node waits for whatever is returned."""

    def leave(self, visit: Visit) -> None: ...
