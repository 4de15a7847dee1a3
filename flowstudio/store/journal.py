"""The journal of one stored run. Every write checks the lease."""

import asyncio
import itertools
import logging
from collections.abc import Callable, Sized
from sqlite3 import Connection

from flowstudio.engine.journal import Entry, Outcome
from flowstudio.engine.results import Snapshot
from flowstudio.store import run_states
from flowstudio.store.database import Database
from flowstudio.store.errors import LeaseLostError, StoreError
from flowstudio.store.journal_rows import encode_row, read_outcome
from flowstudio.store.statements import execute_for

log = logging.getLogger(__name__)

# Without the lease the subquery gives NULL, which `journal.run` refuses with an IntegrityError.
_APPEND = (
    "INSERT INTO journal (run, place, entry, outcome)"
    " SELECT (SELECT number FROM runs WHERE id = column1 AND owner = column2), column3, column4, column5"
    " FROM ({rows})"
)

# Replaying this many rows takes a few milliseconds, so a base is not worth writing any sooner.
ROWS_PER_BASE = 1_000

# A large context is written less often, so that bases never cost much more than the rows between them.
BASE_BYTES_PER_ROW = 100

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
        base: Callable[[], Snapshot | None],
        executing: Sized,
    ) -> None:
        """`base` gives a snapshot to go on from. `executing` has this process's runs, this one included."""
        self._db = db
        self._loop = asyncio.get_running_loop()
        self._run_id = run_id
        self._owner = owner
        self._outcomes = outcomes
        self._base = base
        self._executing = executing
        self._rows_until_base = ROWS_PER_BASE - len(outcomes) % ROWS_PER_BASE
        self.is_patient = False  # nobody is waiting for the run, so it holds on until the disk works again
        self.in_flight: set[str] = set()  # the places of steps that have begun and have no outcome yet

    def recall(self, entry: Entry) -> Outcome | None:
        if entry.place in self._outcomes:
            return read_outcome(self._outcomes[entry.place])
        if entry.kind == "step":
            self.in_flight.add(entry.place)
        return None

    async def record(self, entry: Entry, outcome: Outcome) -> Outcome:
        encoded = encode_row(entry, outcome)
        described, text, outcome = encoded if isinstance(encoded, tuple) else await encoded
        if entry.kind == "part":  # a retry of its block asks for it again
            self._outcomes[entry.place] = text
        row = (self._run_id, self._owner, entry.place, described, text)
        try:
            # With nobody to share a commit, handing the row to a thread would cost as much as the commit.
            # Joins have company within their own run: a recursion ends hundreds of them at once.
            has_company = len(self._executing) > 1 or entry.kind == "join"
            if has_company or not self._db.writer.try_in_place(_APPEND, row):
                await self._db.append(_APPEND, row, self._loop)
        except StoreError as error:
            await self._insist(row, error)
        self.in_flight.discard(entry.place)
        self._rows_until_base -= 1
        if not self._rows_until_base and (base := self._base()):
            self._save_base(base)
        return outcome

    def _save_base(self, base: Snapshot) -> None:
        def plan_the_next(saved: asyncio.Future[int]) -> None:
            size = 0 if saved.exception() else saved.result()  # without a base, a restore only takes longer
            self._rows_until_base = max(ROWS_PER_BASE, size // BASE_BYTES_PER_ROW)

        saved = self._db.commit(lambda sql: run_states.save_base(sql, self._run_id, self._owner, base))
        saved.add_done_callback(plan_the_next)

    async def _insist(self, row: tuple[str, ...], error: StoreError) -> None:
        def add_unless_it_landed(sql: Connection) -> None:
            run = run_states.leased(sql, self._run_id, self._owner)
            if not sql.execute("SELECT 1 FROM journal WHERE run = ? AND place = ?", (run, row[2])).fetchone():
                execute_for(sql, _APPEND, [row])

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
