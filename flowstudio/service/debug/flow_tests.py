"""A run saved as a test: its recorded outcomes stand in for the outside world."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from flowstudio.engine.journal import Entry, Outcome
from flowstudio.engine.results import FlowResult
from flowstudio.engine.visits import Visit
from flowstudio.graph.issues import FlowValidationError
from flowstudio.graph.nesting import node_at
from flowstudio.graph.outlets import title_of
from flowstudio.service.debug.differences import differences, shown
from flowstudio.service.debug.replay import ReplayJournal, full_id, pins_of, replay
from flowstudio.store.programs import Program
from flowstudio.store.runs import RunStart, RunStore

# Stands for the flow's folder, so that a test passes wherever it is checked out. Nothing is read there.
FOLDER = "/flow"
# An edit that makes a loop endless must fail its test, not hang it.
MAX_EXTRA_VISITS = 100_000
MAX_DIFFERENCES = 20


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Call(_Part):
    node: str
    request: Any = None
    value: Any = None
    error: dict[str, Any] | None = None
    outlet: str | None = None


class FlowTest(_Part):
    name: str
    input: Any = None
    run: dict[str, Any]  # `id` and `startedAt`, as expressions see them
    pins: dict[str, Any] = {}
    calls: dict[str, Call]  # by place
    path: dict[str, tuple[str, str]]  # by place: the node, and how the run left it
    result: dict[str, Any]


@dataclass(frozen=True)
class Verdict:
    name: str
    differences: list[str]
    seconds: float
    node_id: str | None = None  # where the first difference is

    @property
    def passed(self) -> bool:
        return not self.differences


class NotRepeatable(Exception):
    pass


def _rewrite(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _rewrite(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_rewrite(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def _portable(value: Any, folder: Path | None = None) -> Any:
    def change(text: str) -> str:
        text = text.replace(str(folder), FOLDER) if folder and folder.name else text
        return text.replace("\\", "/") if text.replace("\\", "/").startswith(FOLDER) else text

    return _rewrite(value, change)


class _Observation:
    """What a graph does when it is given a test's input and outcomes."""

    def __init__(self, test: FlowTest, limit: int | None) -> None:
        self.requests: dict[str, tuple[str, Any]] = {}
        self.path: dict[str, tuple[str, str]] = {}
        self._test = test
        self._limit = limit

    async def run(self, program: Program) -> dict[str, Any]:
        test = self._test
        start = RunStart(
            id=test.run.get("id", "test"),
            started_at=test.run.get("startedAt", 0),
            program=program,
            input=test.input,
            folder=Path(FOLDER),
        )
        self._handle = replay(start, ReplayJournal(self._find, test.pins), self)
        return _summary(await self._handle.get_result())

    def _find(self, entry: Entry) -> Outcome | None:
        if entry.kind != "step":
            return None
        self.requests[entry.place] = (full_id(entry), _portable(entry.request))
        call = self._test.calls.get(entry.place)
        return Outcome(call.value, call.error, call.outlet) if call else None

    def enter(self, visit: Visit) -> None:
        if self._limit is not None and len(self.path) > self._limit:
            self._handle.cancel()

    def leave(self, visit: Visit) -> None:
        if not visit.interrupted:
            self.path[visit.place] = (full_id(visit), visit.outlet or ("failed" if visit.error else "next"))


def _summary(result: FlowResult) -> dict[str, Any]:
    if result.status == "completed":
        return {"status": "completed", "output": _portable(result.shared_output)}
    if result.error:
        return {"status": "failed", "node": result.error.node_id, "message": _portable(result.error.message)}
    return {"status": {"suspended": "stopped", "cancelled": "endless"}.get(result.status, result.status)}


async def record_test(runs: RunStore, run_id: str, name: str) -> FlowTest:
    """Raises NotRepeatable for a run that did not come to an end by itself."""
    status = (await asyncio.to_thread(runs.get, run_id)).status
    if status not in ("completed", "failed", "rejected"):
        raise NotRepeatable(
            f"Only a run that has come to its end can be saved as a test, and this one is {status}."
        )

    def read() -> tuple[RunStart, FlowTest]:
        start = runs.start_of(run_id)
        calls = {
            entry.place: Call(node=full_id(entry), **_portable(_recorded(outcome), start.folder))
            for entry, outcome in runs.entries(run_id)
            if entry.kind == "step"
        }
        given, pins = _portable([start.input, pins_of(start)], start.folder)
        identity = {"id": start.id, "startedAt": start.started_at}
        return start, FlowTest(
            name=name, input=given, run=identity, pins=pins, calls=calls, path={}, result={}
        )

    start, draft = await asyncio.to_thread(read)
    seen = _Observation(draft, None)
    result = await seen.run(start.program)
    if result["status"] != status:
        raise NotRepeatable("This run cannot be saved as a test: replaying it does not give the same ending.")
    calls = {
        place: draft.calls[place].model_copy(update={"request": request})
        for place, (_, request) in seen.requests.items()
        if place in draft.calls
    }
    return draft.model_copy(update={"calls": calls, "path": seen.path, "result": result})


def _recorded(outcome: Outcome) -> dict[str, Any]:
    return {name: getattr(outcome, name) for name in ("value", "error", "outlet")}


async def run_test(test: FlowTest, program: Program) -> Verdict:
    """Calls nothing: a step that the test has no outcome for is a difference, and ends the run."""
    began = time.perf_counter()
    seen = _Observation(test, len(test.path) + MAX_EXTRA_VISITS)
    found: list[tuple[str | None, str]]
    try:
        result = await seen.run(program)
    except FlowValidationError as invalid:
        found = [(issue.node_id, f"The flow cannot run: {issue.message}") for issue in invalid.issues]
    else:
        found = _compare(test, seen, program)
        found += [
            (result.get("node"), f"The result differs: {line}") for line in differences(test.result, result)
        ]
    lines = [line for _, line in found[:MAX_DIFFERENCES]]
    if len(found) > len(lines):
        lines.append(f"… and {len(found) - len(lines):,} more")
    return Verdict(
        test.name, lines, time.perf_counter() - began, next((node for node, _ in found if node), None)
    )


def _compare(test: FlowTest, seen: _Observation, program: Program) -> list[tuple[str | None, str]]:
    def named(node_id: str, place: str) -> str:
        node = node_at(program.graph, node_id)
        items = [str(int(part.partition("/")[0]) + 1) for part in place.split("#")[1:]]
        return f"“{title_of(node) if node else node_id}”" + (f" (item {'.'.join(items)})" if items else "")

    found: list[tuple[str | None, str]] = []
    # Only the first turning is reported, since everything after it follows from it.
    for place in {**test.path, **seen.path}:
        expected, actual = test.path.get(place), seen.path.get(place)
        if expected and actual and expected != actual:
            how = f"left by “{actual[1]}” instead of “{expected[1]}”"
        elif expected == actual:
            continue
        else:
            how = "was not reached" if expected else "was reached, which it was not before"
        node_id = (expected or actual or ("", ""))[0]
        found.append((node_id, f"The path differs: {named(node_id, place)} {how}."))
        break
    for place, (node_id, request) in seen.requests.items():
        if call := test.calls.get(place):
            lines = differences(call.request, request)
            found += [
                (node_id, f"{named(node_id, place)} is asked for something else: {line}") for line in lines
            ]
        elif test.result["status"] != "failed" or seen.path != test.path:
            found.append(
                (node_id, f"{named(node_id, place)} made a call that was not recorded: {shown(request)}")
            )
    return found
