"""Fix and continue: a new run of an edited graph, which reuses what a stopped run had already done."""

import dataclasses
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from flowstudio.engine.errors import FlowError, Iteration
from flowstudio.engine.journal import Entry, Outcome
from flowstudio.engine.visits import Visit
from flowstudio.service.debug.locating import Directory
from flowstudio.service.debug.replay import ReplayJournal, full_id, pinned, pins_of, replay, result_of
from flowstudio.service.debug.reuse import Repeat, Successes, per_run_nodes, repeated_effect
from flowstudio.store.programs import Program
from flowstudio.store.runs import RunStart


def continuation_of(earlier: RunStart, program: Program, reruns: Collection[str] = ()) -> RunStart:
    """A test run continues as a test run, and a live one as a live one."""
    options: dict[str, Any] = {
        **earlier.options,
        "continues": earlier.id,
        "reuses": [*earlier.options.get("reuses", ()), earlier.id],
        "reruns": list(reruns),
    }
    kept = {name: getattr(earlier, name) for name in ("input", "flow_id", "name", "folder", "test")}
    return RunStart(program=program, options=options, **kept)


@dataclass(frozen=True)
class NextStep:
    node_id: str
    iterations: tuple[Iteration, ...]
    request: Any
    repeat: Repeat | None


@dataclass
class Preview:
    """As far as can be known without running anything: up to the first new step of each branch."""

    reused: Counter[str] = field(default_factory=Counter)  # executions, by full id
    next_steps: list[NextStep] = field(default_factory=list)
    unreached: int = 0  # earlier successes beyond that point, to be reused if they still match
    error: FlowError | None = None  # the edited flow fails before it comes to any new step


async def preview(start: RunStart, successes: Successes) -> Preview:
    found, directory = Preview(), Directory(start.program)
    pins, reruns, per_run = pins_of(start), start.options["reruns"], per_run_nodes(start.program)
    entered: dict[str, tuple[Iteration, ...]] = {}
    reached = set()

    class Loops:
        def enter(self, visit: Visit) -> None:
            entered[visit.place] = visit.iterations

        def leave(self, visit: Visit) -> None:
            del entered[visit.place]

    def find(entry: Entry) -> Outcome | None:
        if entry.kind != "step":
            return None
        node_id = full_id(entry)
        reached.add(entry.place)
        outcome = pinned(pins, entry) or (None if node_id in reruns else successes.exact(entry))
        if outcome is None:
            repeat = None if node_id in reruns else repeated_effect(successes, directory, entry)
            found.next_steps.append(NextStep(node_id, entered[entry.place], entry.request, repeat))
        elif entry.node_id.rpartition("::")[2] not in per_run:
            found.reused[node_id] += 1
        return outcome

    error = (await result_of(replay(start, ReplayJournal(find, pins), Loops()))).error
    return dataclasses.replace(found, error=error, unreached=len(successes.by_place.keys() - reached))
