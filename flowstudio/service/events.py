"""Which flows an event starts, and the brake on flows that start each other for ever. Nothing here stores."""

from dataclasses import dataclass
from typing import Any

RUN_FAILED = "run.failed"

# Flows that start each other in a circle would otherwise fill the disk with runs.
MAX_ROUNDS = 25
# A circle that emits twice a round doubles each time, so counting rounds alone would allow millions of runs.
MAX_REPEATS = 500


@dataclass(frozen=True, kw_only=True)
class Event:
    type: str
    payload: Any = None  # the input of the runs that it starts
    key: str = ""
    ancestors: tuple[str, ...] = ()  # the flows that led to it, its emitter last
    origin: str = ""  # the first run of that chain


def starts(event: Event, flow_id: str, event_types: list[str]) -> bool:
    # A flow that handles failures is not told of one that it caused, or one fault would never end.
    if event.type == RUN_FAILED and flow_id in event.ancestors:
        return False
    return event.type in map(str.strip, event_types)


def brake(event: Event, flow_id: str, repeats: int) -> str:
    """Why the event may not start the flow, or "". `repeats` counts the circling runs of its origin."""
    rounds = event.ancestors.count(flow_id)
    if rounds >= MAX_ROUNDS:
        reached = f"{MAX_ROUNDS} rounds"
    elif rounds and repeats >= MAX_REPEATS:
        reached = f"{MAX_REPEATS} runs"
    else:
        return ""
    return f"Not started: the event {event.type!r} keeps starting this flow in a circle, now for {reached}."
