"""Reading stored runs. `run_states` has the changes that they go through."""

import builtins
import json
import random
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, NamedTuple

from flowstudio.engine.host import now_ms
from flowstudio.engine.journal import Entry, Outcome
from flowstudio.store.database import Database
from flowstudio.store.errors import NotFoundError
from flowstudio.store.home import own_folder
from flowstudio.store.journal_rows import read_entry, read_outcome
from flowstudio.store.programs import Program, read_program

Status = Literal[
    "queued", "running", "waiting", "interrupted", "completed", "failed", "cancelled", "rejected"
]
Cause = Literal["manual", "schedule", "webhook", "folder", "event"]

# Seeded by the system once. Asking it for each id would hand the interpreter lock to the writer each time.
_CHANCE = random.Random()


def new_run_id() -> str:
    """Sorts by time, so that the index of ids grows at its end."""
    return f"{now_ms():011x}{_CHANCE.getrandbits(48):012x}"


@dataclass(kw_only=True, slots=True)  # never changed, but a frozen one takes four times as long to make
class RunStart:
    """Everything that a run begins with, and keeps however its flow is edited later."""

    id: str = field(default_factory=new_run_id)
    program: Program
    input: Any = None
    flow_id: str | None = None
    name: str = ""
    revision: int | None = None
    folder: Path | None = None
    test: bool = False
    cause: Cause = "manual"
    started_at: int = field(default_factory=now_ms)
    ancestors: tuple[str, ...] = ()  # the flows whose events led here, oldest first
    origin: str = ""  # the run that emitted the first of those events
    options: dict[str, Any] = field(default_factory=dict)  # the caller's own notes, as JSON

    @property
    def scope(self) -> str:
        """Names the flow across runs, whether it is saved or a file."""
        return self.flow_id or str(Path(self.folder or "", self.name))


@dataclass(frozen=True, slots=True)
class RunRow:
    number: int
    id: str
    flow_id: str | None
    name: str
    revision: int | None
    test: bool
    cause: Cause
    status: Status
    wake_at: int | None
    started_at: int
    ended_at: int | None
    message: str  # the error, or what it waits for


class LogLine(NamedTuple):
    at: int
    node_id: str
    level: str
    message: str


_ROWS = f"SELECT {', '.join(column.name for column in fields(RunRow))} FROM runs"
_OF_RUN = "run = (SELECT number FROM runs WHERE id = ?)"


class RunStore:
    def __init__(self, db: Database) -> None:
        self._db = db

    def list(
        self,
        *,
        flow_id: str | None = None,
        status: str | Sequence[str] | None = None,
        test: bool | None = None,
        text: str = "",
        before: int | None = None,
        limit: int = 100,
    ) -> builtins.list[RunRow]:
        """Newest first. For the next page, `before` is the last row's number."""
        found: builtins.list[RunRow] = []
        # A query for each status reads an index in order, where one for all would sort every match.
        for one in _each(status):
            where, values = _filter(flow_id, one, test, text, before)
            found += self._select(f"{where} ORDER BY number DESC LIMIT ?", *values, limit)
        return sorted(found, key=lambda row: -row.number)[:limit]

    def count(self, *, flow_id: str | None = None, status: str | Sequence[str] | None = None) -> int:
        filters = (_filter(flow_id, one, None, "", None) for one in _each(status))
        return sum(
            self._db.value(f"SELECT count(*) FROM runs WHERE {where}", values) for where, values in filters
        )

    def find(self, id_or_number: str | int) -> RunRow | None:
        key = str(id_or_number)
        found = self._select("id = ?", key) or self._select("number = ?", key.removeprefix("#"))
        return found[0] if found else None

    def get(self, id_or_number: str | int) -> RunRow:
        if row := self.find(id_or_number):
            return row
        raise _no_such_run(id_or_number)

    def _select(self, where: str, *values: Any) -> builtins.list[RunRow]:
        rows = self._db.rows(f"{_ROWS} WHERE {where}", values)
        return [RunRow(**{**row, "test": bool(row["test"])}) for row in map(dict, rows)]

    def start_of(self, run_id: str) -> RunStart:
        """Raises UnreadableError if this version cannot read the run's graph."""
        rows = self._db.rows(
            "SELECT runs.*, start, body FROM runs JOIN run_starts ON run = number"
            " JOIN programs ON hash = program WHERE id = ?",
            (run_id,),
        )
        if not rows:
            raise _no_such_run(run_id)
        row, start = rows[0], json.loads(rows[0]["start"])
        own = own_folder(self._db.folder, row["flow_id"]) if row["flow_id"] else None
        return RunStart(
            **{name: row[name] for name in ("id", "flow_id", "name", "revision", "cause", "started_at")},
            **{name: start[name] for name in ("input", "origin", "options")},
            program=read_program(row["body"]),
            test=bool(row["test"]),
            folder=Path(start["folder"]) if start["folder"] else own,
            ancestors=tuple(start["ancestors"]),
        )

    def reusers_of(self, run_id: str) -> builtins.list[str]:
        """The later runs that were started to reuse this one's results, oldest first."""
        query = (
            "SELECT runs.id FROM runs JOIN run_starts ON run = number, json_each(start, '$.options.reuses')"
            " WHERE number > (SELECT number FROM runs WHERE id = :id) AND cause = 'manual' AND value = :id"
            " ORDER BY number"
        )
        return [found for (found,) in self._db.rows(query, {"id": run_id})]

    def result(self, run_id: str) -> dict[str, Any] | None:
        """The FlowResult of a run that has ended, as JSON and without its context."""
        return self._json(f"SELECT result FROM run_results WHERE {_OF_RUN}", run_id)

    def base(self, run_id: str) -> dict[str, Any] | None:
        """A snapshot from which an unfinished run can go on, rather than replay from its trigger."""
        return self._json(f"SELECT snapshot FROM run_bases WHERE {_OF_RUN}", run_id)

    def _json(self, query: str, run_id: str) -> dict[str, Any] | None:
        text = self._db.value(query, (run_id,))
        return None if text is None else dict(json.loads(text))

    def entries(self, run_id: str) -> builtins.list[tuple[Entry, Outcome]]:
        """The run's journal, in the order in which it was written."""
        query = f"SELECT place, entry, outcome FROM journal WHERE {_OF_RUN} ORDER BY number"
        return [
            (read_entry(row["place"], row["entry"]), read_outcome(row["outcome"]))
            for row in self._db.rows(query, (run_id,))
        ]

    def outcomes(self, run_id: str) -> dict[str, str]:
        """Outcomes by place, still encoded, since a run that goes on from a base needs few of them."""
        query = f"SELECT place, outcome FROM journal WHERE {_OF_RUN} ORDER BY number"
        return {row[0]: row[1] for row in self._db.rows(query, (run_id,))}

    def logs(self, run_id: str) -> builtins.list[LogLine]:
        query = f"SELECT at, node_id, level, message FROM run_logs WHERE {_OF_RUN} ORDER BY rowid"
        return [LogLine(*row) for row in self._db.rows(query, (run_id,))]


def _each(status: str | Sequence[str] | None) -> Sequence[str | None]:
    return [status] if isinstance(status, str) else list(set(status)) if status else [None]


def _no_such_run(key: str | int) -> NotFoundError:
    return NotFoundError(f"There is no run {key}.")


def _filter(
    flow_id: str | None, status: str | None, test: bool | None, text: str, before: int | None
) -> tuple[str, list[Any]]:
    # A call into Python for each run is slow, so only a search beyond ASCII pays for it.
    fold = "lower" if text.isascii() else "casefold"
    tests = {
        "flow_id = ?": flow_id,
        "status = ?": status,
        "test = ?": test,
        f"instr({fold}(name || ' ' || message || ' ' || id), ?)": text.casefold() or None,
        "number < ?": before,
    }
    used = {test: value for test, value in tests.items() if value is not None}
    return " AND ".join(used) or "1", list(used.values())
