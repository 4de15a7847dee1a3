"""What a run did, node by node: a small record of every visit, and the data of only the recent ones."""

from bisect import bisect_left, bisect_right
from collections import OrderedDict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple
from urllib.parse import unquote

from flowstudio.engine.frames import Position
from flowstudio.engine.visits import Visit
from flowstudio.service.debug.replay import full_id

State = Literal["running", "done", "failed", "skipped", "interrupted"]

# An endless test run must not fill memory, so past this many visits the oldest are forgotten.
MAX_MOMENTS = 250_000
# A visit holds whole contexts. Those of the rest are worked out again, from the nearest landmark.
KEPT_VISITS = 300
LANDMARK_EVERY = 500


@dataclass(slots=True)
class Moment:
    node_id: str  # the full id
    place: str
    returning: bool
    started_at: float
    duration: float = 0
    state: State = "running"
    outlet: str | None = None
    note: str = ""  # why it was skipped, or "pinned" or "reused" if it did not do the work itself
    resumed: bool = False  # it has come back from a wait

    @property
    def begins_pass(self) -> int | None:
        """The `loop.index` that a loop's own visit goes on to."""
        if self.outlet != "body":
            return None
        return int(self.place.rpartition("^")[2]) + 1 if self.returning else 0


@dataclass(slots=True)
class LoopPass:
    number: int  # loop.index
    position: int  # of its first visit
    count: int | None  # how many passes the loop set out to make, if it knew
    failed: bool = False


class LoopAt(NamedTuple):
    loop_id: str
    current: int | None  # None at the loop's end
    passes: list[LoopPass]


class NodeProgress(NamedTuple):
    state: State
    count: int  # type: ignore[assignment]
    position: int  # of its latest visit


@dataclass(slots=True)
class _Track:
    """Positions, in order, of the visits to one card."""

    visits: list[int] = field(default_factory=list)
    arrivals: list[int] = field(default_factory=list)  # without the returns from its bodies


def _enclosing(node_id: str) -> Iterator[str]:
    """The groups and inline subflows around a node."""
    while "::" in node_id:
        node_id = node_id.rpartition("::")[0]
        yield node_id


def _loops_in(place: str) -> Iterator[tuple[str, int]]:
    """The place and iteration of each enclosing loop, innermost first."""
    while "#" in place:
        place, _, rest = place.rpartition("#")
        yield place, int(rest.partition("/")[0])


class Timeline:
    """An engine observer. Positions count visits from 0, and stay valid when old ones are forgotten."""

    def __init__(self, started_at: float = 0) -> None:
        self.started_at = self.reaches = started_at  # the second is when its last visit so far ended
        self.paused_for = 0.0  # time spent at breakpoints, which the moments' times leave out
        self.replayed = False  # then only recalled visits know when they really happened
        self.on_change: Callable[[], object] = lambda: None  # at every visit, so it must be cheap
        self.first = 0  # the oldest position still known
        self.version = 0  # changes with every visit
        self.failures: list[int] = []  # in order
        self.unconfigured: set[str] = set()
        self.arrived: dict[str, Visit] = {}  # by full id, the latest that was no return from a body
        self.latest: dict[str, Visit] = {}  # by full id
        self._moments: list[Moment] = []
        self._positions: dict[str, int] = {}
        self._tracks: dict[str, _Track] = {}
        self._taken: dict[tuple[str, str | None], int] = {}
        self._loops: dict[str, dict[int, LoopPass]] = {}
        self._landmarks: list[tuple[int, Position]] = []
        self._visits: OrderedDict[str, Visit] = OrderedDict()
        self._left_last = ""

    def __len__(self) -> int:
        return self.first + len(self._moments)

    def __getitem__(self, position: int) -> Moment:
        if position < self.first:
            raise IndexError(position)
        return self._moments[position - self.first]

    def position_of(self, place: str) -> int | None:
        return self._positions.get(place)

    def enter(self, visit: Visit) -> None:
        self.version += 1
        node_id = full_id(visit)
        self.on_change()
        if not visit.returning or node_id not in self.latest:
            self.latest[node_id] = self.arrived[node_id] = visit
        self.keep(visit)
        if visit.place in self._positions:  # the run has come back from a wait
            moment = self[self._positions[visit.place]]
            moment.resumed, moment.state = moment.state == "interrupted", "running"
            return
        position = self._positions[visit.place] = len(self)
        started_at = self.reaches if self.replayed else visit.started_at - self.paused_for
        self._moments.append(Moment(node_id, visit.place, visit.returning, started_at))
        self._track(node_id, position, arrives=not visit.returning)
        if "::" in node_id or "::" in self._left_last:
            self._cross_groups(node_id, position)
        for loop, number in _loops_in(visit.place):
            passes = self._loops.setdefault(loop, {})
            if number not in passes:
                passes[number] = LoopPass(number, position, visit.before.get("loop", {}).get("count"))
            break
        if visit.position and position >= (self._landmarks[-1][0] if self._landmarks else 0) + LANDMARK_EVERY:
            self._landmarks.append((position, visit.position))
        if len(self._moments) > MAX_MOMENTS:
            self._forget(MAX_MOMENTS // 10)

    def leave(self, visit: Visit) -> None:
        self.version += 1
        self.on_change()
        position = self._positions.get(visit.place)
        if position is None:
            return
        moment = self[position]
        moment.outlet, moment.note = visit.outlet, visit.skipped
        self._time(moment, visit)
        if visit.skipped == "not configured":
            self.unconfigured.add(moment.node_id)
        moment.state = "interrupted" if visit.interrupted else "skipped" if visit.skipped else "done"
        self._left_last = moment.node_id if visit.went_on else ""
        if visit.went_on:
            self._taken.setdefault((moment.node_id, visit.outlet), position)
        if visit.returning and (visit.output is not None or visit.error):
            self.latest[moment.node_id] = visit
        if visit.error:
            moment.state = "failed"
            index = bisect_left(self.failures, position)
            if position not in self.failures[index : index + 1]:
                self.failures.insert(index, position)
            for loop, number in _loops_in(visit.place):
                if failed := self._loops.get(loop, {}).get(number):
                    failed.failed = True

    def _time(self, moment: Moment, visit: Visit) -> None:
        if visit.recalled and visit.started_at < self.started_at:
            moment.note = "reused" if visit.started_at else "pinned"
        elif self.replayed and not visit.recalled:
            moment.duration = moment.duration or max(visit.duration, self.reaches - moment.started_at)
            return
        elif self.replayed:
            moment.started_at, moment.duration = visit.started_at, visit.duration
        elif not (visit.recalled and moment.duration and not moment.resumed):  # or it was timed before a wait
            moment.duration = max(0, visit.started_at + visit.duration - self.paused_for - moment.started_at)
        self.reaches = max(self.reaches, moment.started_at + moment.duration)

    def _track(self, node_id: str, position: int, *, arrives: bool) -> None:
        track = self._tracks.get(node_id) or self._tracks.setdefault(node_id, _Track())
        track.visits.append(position)
        if arrives:
            track.arrivals.append(position)

    def _cross_groups(self, node_id: str, position: int) -> None:
        """A group is inlined before the run, so its card's progress is that of the nodes in it."""
        before, now = set(_enclosing(self._left_last)), set(_enclosing(node_id))
        for group in now:
            self._track(group, position, arrives=group not in before and group not in self.latest)
        for group in before - now:
            self._taken.setdefault((group, None), position - 1)

    def _forget(self, count: int) -> None:
        for moment in self._moments[:count]:
            del self._positions[moment.place]
        del self._moments[:count]
        first = self.first = self.first + count
        for positions in (
            self.failures,
            *(each for t in self._tracks.values() for each in (t.visits, t.arrivals)),
        ):
            del positions[: bisect_left(positions, first)]
        del self._landmarks[: max(0, bisect_right(self._landmarks, first, key=lambda mark: mark[0]) - 1)]
        self._loops = {
            loop: kept
            for loop, passes in self._loops.items()
            if (kept := {number: each for number, each in passes.items() if each.position >= first})
        }

    def keep(self, visit: Visit) -> None:
        self._visits[visit.place] = visit
        self._visits.move_to_end(visit.place)
        if len(self._visits) > KEPT_VISITS:
            self._visits.popitem(last=False)

    def kept_visit(self, position: int) -> Visit | None:
        return self._visits.get(self[position].place)

    def landmark_before(self, position: int) -> Position | None:
        index = bisect_right(self._landmarks, position, key=lambda mark: mark[0])
        return self._landmarks[index - 1][1] if index else None

    def progress(self, position: int | None = None) -> dict[str, NodeProgress]:
        """Every card visited up to and including a position, by default the last."""
        last = len(self) - 1 if position is None else position
        found = {}
        for node_id, track in self._tracks.items():
            if seen := bisect_right(track.visits, last):
                latest = track.visits[seen - 1]
                found[node_id] = NodeProgress(self[latest].state, bisect_right(track.arrivals, last), latest)
        return found

    def taken(self, position: int | None = None) -> set[tuple[str, str | None]]:
        """The outlets by which the run had left when it reached a position, by default its end."""
        return {outlet for outlet, first in self._taken.items() if position is None or first < position}

    def visits_to(self, node_id: str) -> list[int]:
        return self._tracks[node_id].arrivals if node_id in self._tracks else []

    def loops_at(self, position: int) -> list[LoopAt]:
        """The loops around a position, outermost first, with every pass that each made."""
        moment = self[position]
        place = moment.place.partition("^")[0]
        begun = moment.begins_pass if moment.begins_pass in self._loops.get(place, ()) else None
        levels: list[tuple[str, int | None]] = [*reversed(list(_loops_in(place))), (place, begun)]
        return [
            LoopAt(
                unquote(loop.rpartition("/")[2].partition("~")[0]), number, list(self._loops[loop].values())
            )
            for loop, number in levels
            if loop in self._loops
        ]
