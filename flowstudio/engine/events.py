"""What listeners are told. Events are built only while someone listens."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from inspect import isawaitable
from typing import Any, Literal

from flowstudio.engine.data import copy_data
from flowstudio.engine.errors import FlowError
from flowstudio.engine.results import FlowResult, Snapshot
from flowstudio.graph.issues import FlowPath

log = logging.getLogger(__name__)

EventType = Literal[
    "flowStart",
    "flowRestore",
    "queued",
    "stepStart",
    "stepEnd",
    "stepRetry",
    "stepError",
    "branch",
    "loopIteration",
    "checkpoint",
    "paused",
    "resumed",
    "suspended",
    "heartbeat",
    "flowEnd",
]


@dataclass
class FlowEvent:
    """Fields that do not apply to the type are None."""

    type: EventType
    run_id: str
    path: FlowPath = ()
    node_id: str | None = None
    flow_name: str | None = None
    queue: str | None = None
    step_id: str | None = None
    attempt: int | None = None
    delay: float | None = None  # stepRetry: milliseconds until the next try
    skipped: str | None = None  # stepEnd: why the step did not run
    index: int | None = None  # loopIteration; branch, where None is the else
    branch: str | None = None
    error: FlowError | None = None
    result: FlowResult | None = None  # flowEnd and suspended
    reason: Any = None
    shared_input: Any = field(default=None, repr=False)
    shared_output: Any = field(default=None, repr=False)
    build_snapshot: Callable[[], Snapshot] | None = field(default=None, repr=False)

    @cached_property
    def input(self) -> Any:
        return copy_data(self.shared_input)

    @cached_property
    def output(self) -> Any:
        return copy_data(self.shared_output)

    @cached_property
    def snapshot(self) -> Any:
        """For checkpoint, paused and suspended: the run as it was then, however late this is read."""
        return self.build_snapshot() if self.build_snapshot else None


Listener = Callable[[FlowEvent], object]

# The event loop holds tasks only weakly.
_ASYNC_LISTENERS: set[asyncio.Task[None]] = set()


def deliver(event: FlowEvent, listeners: Iterable[Listener]) -> None:
    """A listener, plain or async, can never break a run."""
    for listener in listeners:
        try:
            pending = listener(event)
        except Exception:
            log.exception("A listener failed on %s.", event.type)
        else:
            if pending is not None and isawaitable(pending):
                task = asyncio.create_task(_contained(pending, event))
                _ASYNC_LISTENERS.add(task)
                task.add_done_callback(_ASYNC_LISTENERS.discard)


async def _contained(pending: Awaitable[object], event: FlowEvent) -> None:
    try:
        await pending
    except Exception:
        log.exception("A listener failed on %s.", event.type)
