"""The engine's side of a journal: every outcome that a replay could not work out again passes through it."""

from collections.abc import Awaitable
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from flowstudio.engine.errors import FlowError

# `part` is something that a block settles on its way, such as a deadline or one page of many.
# `pure` is a pure action: it can be recalled, so that its output can be pinned, but is never recorded.
EntryKind = Literal["step", "pure", "part", "predicate", "join", "guards"]


@dataclass(slots=True)
class Entry:
    """Names one outcome within a run."""

    kind: EntryKind
    place: str  # the execution key without the run id; unique within a run, and equal across replays
    node_id: str
    calls: tuple[str, ...] = ()  # the subflow nodes that lead here, outermost first
    request: Any = None  # for a step, its resolved input and config, as JSON


@dataclass(slots=True)
class Outcome:
    value: Any = None
    error: dict[str, Any] | None = None  # FlowError.to_dict()
    outlet: str | None = None  # one of the block's own outlets
    tries: int = 1
    started_at: float = 0  # milliseconds since the epoch
    duration: float = 0  # milliseconds
    # Never stored. Unlike `error`, it still has its cause.
    live_error: FlowError | None = field(default=None, compare=False)


class Journal(Protocol):
    """An exception from either method abandons the run: no `catch` sees it and no later node runs."""

    def recall(self, entry: Entry) -> Outcome | Awaitable[Outcome | None] | None:
        """The outcome to use instead of doing the work, if there is one."""

    def record(self, entry: Entry, outcome: Outcome) -> Awaitable[Outcome]:
        """Stores an outcome, and gives it back as a replay would read it."""
