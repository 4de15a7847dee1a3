"""The journal of one stored run. Every write checks the lease."""

import asyncio
import itertools
import logging
from collections.abc import Awaitable, Callable
from sqlite3 import Connection

from flowstudio.engine.journal import Entry, Outcome
from flowstudio.store import run_states
from flowstudio.store.database import Database
from flowstudio.store.errors import LeaseLostError, StoreError
from flowstudio.store.journal_rows import encode_row, read_outcome

log = logging.getLogger(__name__)

# Without the lease the subquery gives NULL, which `journal.run` refuses with an IntegrityError.
_APPEND = (
    "INSERT INTO journal (run, place, entry, outcome)"
    " SELECT (SELECT number FROM runs WHERE id = column1 AND owner = column2), column3, column4, column5"
    " FROM (VALUES {rows})"
)

# Replaying this many rows takes a few milliseconds, so a base is not worth writing any sooner.
ROWS_PER_BASE = 1_000


# A write that fails is tried again, since giving up means that the step's effect is repeated later.
RETRY_SECONDS = (0.1, 0.5, 2.0)
PATIENT_RETRY_SECONDS = 10.0


class StoredJournal:
    def __init__(
        self,
        db: Database,
        run_id: str,
        owner: str,
        outcomes: dict[str, str],
        *,
        base_due: Callable[[], None],
        is_alone: Callable[[], bool],
    ) -> None:
        self._db = db
        self._run_id = run_id
        self._owner = owner
        self._outcomes = outcomes
        self._base_due = base_due
        self._is_alone = is_alone
        self.is_patient = False  # nobody is waiting for the run, so it holds on until the disk works again
        self.created: asyncio.Future[bool] | None = None  # of a new run's row, which no effect may precede
        self.in_flight: set[str] = set()  # the places of steps that have begun and have no outcome yet
        self.rows_until_base = ROWS_PER_BASE - len(outcomes) % ROWS_PER_BASE

    def recall(self, entry: Entry) -> Outcome | Awaitable[None] | None:
        text = self._outcomes.get(entry.place)
        if text is not None:
            return read_outcome(text)
        if entry.kind == "step":
            self.in_flight.add(entry.place)
        return self._once_created(self.created) if self.created else None

    async def _once_created(self, created: asyncio.Future[bool]) -> None:
        await asyncio.shield(created)
        self.created = None

    async def record(self, entry: Entry, outcome: Outcome) -> Outcome:
        described, text, outcome = await encode_row(entry, outcome)
        if entry.kind == "part":  # a retry of its block asks for it again
            self._outcomes[entry.place] = text
        row = (self._run_id, self._owner, entry.place, described, text)
        try:
            if pending := self._db.append(_APPEND, row, alone=self._is_alone()):
                await pending
        except StoreError as error:
            await self._insist(row, error)
        self.in_flight.discard(entry.place)
        self.rows_until_base -= 1
        if not self.rows_until_base:
            self._base_due()
        return outcome

    async def _insist(self, row: tuple[str, ...], error: StoreError) -> None:
        def add_unless_it_landed(sql: Connection) -> None:
            run = run_states.leased(sql, self._run_id, self._owner)
            if not sql.execute("SELECT 1 FROM journal WHERE run = ? AND place = ?", (run, row[2])).fetchone():
                sql.execute(_APPEND.format(rows="(?,?,?,?,?)"), row)

        log.error("The run %s is held up. %s", self._run_id, error)
        patience = itertools.repeat(PATIENT_RETRY_SECONDS) if self.is_patient else ()
        for seconds in itertools.chain(RETRY_SECONDS, patience):
            await asyncio.sleep(seconds)
            try:
                return await self._db.commit(add_unless_it_landed)
            except LeaseLostError:
                raise
            except StoreError as again:
                error = again
        raise error
