"""A worker's right to one run. Every write of a run goes through here, and is refused once that is lost."""

from collections import deque
from collections.abc import Callable
from typing import TypeVar

from flowstudio.cluster.database import Database, Sql
from flowstudio.engine.journal import Entry, Outcome
from flowstudio.store.errors import LeaseLostError
from flowstudio.store.journal_rows import encode_row, read_outcome

T = TypeVar("T")

# It locks the run's row, so that no other worker can claim the run between the check and the write.
_LEASED = "SELECT number FROM runs WHERE number = %s AND turn = %s AND owner = %s FOR NO KEY UPDATE"


def lost(run: int) -> LeaseLostError:
    return LeaseLostError(f"Run {run} is no longer this worker's to execute.")


class Lease:
    """Also the run's journal."""

    def __init__(self, db: Database, run: int, turn: int, worker: str, outcomes: dict[str, str]) -> None:
        self.run = run
        self.in_flight: set[str] = set()  # the places of steps that have begun and have no outcome yet
        # Digest, time, node, level and message. Blocks add them from any thread; the next write takes them.
        self.log_lines: deque[tuple[str, int, str, str, str]] = deque()
        self.with_next_outcome: list[
            Callable[[Sql], object]
        ] = []  # writes that must land with it, or not at all
        self._db = db
        self._holder = (run, turn, worker)
        self._outcomes = outcomes

    async def write(self, work: Callable[[Sql], T]) -> T:
        """One transaction, for which it waits through any outage. Raises LeaseLostError."""
        lines = [self.log_lines.popleft() for _ in range(len(self.log_lines))]

        def fenced(sql: Sql) -> T:
            self._check(sql.value(_LEASED, *self._holder))
            if lines:
                sql.run(
                    "INSERT INTO run_logs (run, digest, at, node_id, level, message) SELECT %s, * FROM"
                    " unnest(%s::text[], %s::bigint[], %s::text[], %s::text[], %s::text[])"
                    " ON CONFLICT DO NOTHING",
                    self.run,
                    *map(list, zip(*lines, strict=True)),
                )
            return work(sql)

        return await self._db.insist(fenced)

    def _check(self, leased: object) -> None:
        if not leased:
            raise lost(self.run)

    def recall(self, entry: Entry) -> Outcome | None:
        if (text := self._outcomes.get(entry.place)) is not None:
            return read_outcome(text)
        if entry.kind == "step":
            self.in_flight.add(entry.place)
        return None

    async def record(self, entry: Entry, outcome: Outcome) -> Outcome:
        encoded = encode_row(entry, outcome)
        described, text, outcome = encoded if isinstance(encoded, tuple) else await encoded
        if entry.kind == "part":  # a retry of its block asks for it again
            self._outcomes[entry.place] = text
        row = (entry.place, described, text)
        companions, self.with_next_outcome = self.with_next_outcome, []

        def append(sql: Sql) -> None:
            for write in companions:
                write(sql)
            appended = sql.value(
                f"INSERT INTO journal (run, place, entry, outcome) SELECT number, %s, %s, %s FROM ({_LEASED})"
                " AS leased ON CONFLICT (run, md5(place)) DO UPDATE SET outcome = excluded.outcome"
                " RETURNING run",
                *row,
                *self._holder,
            )
            self._check(appended)

        await (self.write(append) if self.log_lines or companions else self._db.insist(append, once=True))
        self.in_flight.discard(entry.place)
        return outcome
