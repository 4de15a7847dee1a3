"""The journal of one stored run. Every write checks the lease."""

import asyncio
import itertools
import json
import logging
from collections.abc import Awaitable, Callable
from dataclasses import replace
from sqlite3 import Connection
from typing import Any

import pydantic_core

from flowstudio.engine.errors import FlowError
from flowstudio.engine.journal import Entry, Outcome
from flowstudio.store import run_states, slices
from flowstudio.store.database import Database, to_json
from flowstudio.store.errors import LeaseLostError, StoreError

log = logging.getLogger(__name__)

# Without the lease the subquery gives NULL, which `journal.run` refuses with an IntegrityError.
_APPEND = (
    "INSERT INTO journal (run, place, entry, outcome)"
    " SELECT (SELECT number FROM runs WHERE id = column1 AND owner = column2), column3, column4, column5"
    " FROM (VALUES {rows})"
)
_SCALARS = frozenset({str, int, float, bool, type(None)})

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
            return Outcome(*json.loads(text))
        if entry.kind == "step":
            self.in_flight.add(entry.place)
        return self._once_created(self.created) if self.created else None

    async def _once_created(self, created: asyncio.Future[bool]) -> None:
        await asyncio.shield(created)
        self.created = None

    async def record(self, entry: Entry, outcome: Outcome) -> Outcome:
        if slices.is_large(outcome.value) or slices.is_large(entry.request):
            described, text, outcome = await asyncio.to_thread(_encode, entry, outcome, in_slices=True)
        else:
            described, text, outcome = _encode(entry, outcome, in_slices=False)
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


def _encode(entry: Entry, outcome: Outcome, *, in_slices: bool) -> tuple[str, str, Outcome]:
    """The entry's text, the outcome's, and the outcome as a replay will read it."""
    named = (entry.kind, entry.node_id, entry.calls, entry.request)
    described = slices.encode(named, _describe) if in_slices else _describe(named)
    fields = (
        outcome.value,
        outcome.error,
        outcome.outlet,
        outcome.tries,
        outcome.started_at,
        outcome.duration,
    )
    try:
        if in_slices:
            text, read = slices.round_trip(fields, to_json)
            return described, text, Outcome(*read)
        text = to_json(fields)
    except (TypeError, ValueError, RecursionError) as error:
        # Were this to abandon the run, every attempt to continue would repeat the node's effect.
        failure = FlowError(kind="step", message=f"The result is not JSON: {error}", node_id=entry.node_id)
        failed = replace(outcome, value=None, outlet=None, error=failure.to_dict())
        return _encode(entry, failed, in_slices=in_slices)
    is_unchanged = outcome.error is None and type(outcome.value) in _SCALARS
    return described, text, outcome if is_unchanged else Outcome(*json.loads(text))


def _describe(value: Any) -> str:
    try:
        # Several times faster than `json`. Unlike an outcome, a request is not read back into the run.
        return pydantic_core.to_json(value).decode()
    except ValueError:  # half of a surrogate pair, or nesting deeper than it allows
        return json.dumps(value, default=repr)
