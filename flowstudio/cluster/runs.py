"""Reading a cluster's runs, in the shapes of the local store. Every method waits for the network."""

import builtins
import json
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

from flowstudio.cluster.database import Database, Sql
from flowstudio.engine.journal import Entry, Outcome
from flowstudio.store.errors import NotFoundError
from flowstudio.store.journal_rows import read_entry, read_outcome
from flowstudio.store.programs import Program, read_program
from flowstudio.store.runs import LogLine, RunRow, RunStart

_COLUMNS = ", ".join("false" if column.name == "test" else column.name for column in fields(RunRow))
_OF_RUN = "run = (SELECT number FROM runs WHERE id = %s)"

# Programs never change, but each deploy adds one, so a worker that kept them all would grow for ever.
MAX_KEPT_PROGRAMS = 256
_programs: dict[str, Program] = {}


def program_named(sql: Sql, program_hash: str) -> Program:
    """Raises UnreadableError if this version cannot read its graph."""
    if (program := _programs.get(program_hash)) is None:
        if len(_programs) >= MAX_KEPT_PROGRAMS:
            _programs.clear()
        body = sql.value("SELECT body FROM programs WHERE hash = %s", program_hash)
        program = _programs[program_hash] = read_program(body)
    return program


def keep_program(sql: Sql, program: Program) -> None:
    sql.run("INSERT INTO programs VALUES (%s, %s) ON CONFLICT DO NOTHING", program.hash, program.body)


def start_from(sql: Sql, row: Any) -> RunStart:
    start = json.loads(row.start)
    return RunStart(
        **{name: getattr(row, name) for name in ("id", "flow_id", "name", "revision", "cause", "started_at")},
        program=program_named(sql, row.program),
        input=start["input"],
        ancestors=tuple(start["ancestors"]),
        origin=start["origin"],
    )


def outcomes_of(sql: Sql, run_id: str) -> dict[str, str]:
    rows = sql.rows(f"SELECT place, outcome FROM journal WHERE {_OF_RUN} ORDER BY number", run_id)
    return {row.place: row.outcome for row in rows}


@dataclass(frozen=True)
class FetchedRun:
    """One run as it was at one moment. It answers like a store that holds it alone, without the network."""

    row: RunRow
    start: RunStart
    _result: dict[str, Any] | None
    _outcomes: dict[str, str]
    _logs: list[LogLine]

    def get(self, run_id: str) -> RunRow:
        return self.row

    find = get

    def result(self, run_id: str) -> dict[str, Any] | None:
        return self._result

    def outcomes(self, run_id: str) -> dict[str, str]:
        return self._outcomes

    def logs(self, run_id: str) -> list[LogLine]:
        return self._logs


class Runs:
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
        where, values = _filter(flow_id, status, test, text, before)
        return self._select(f"{where} ORDER BY number DESC LIMIT %s", *values, limit)

    def count(self, *, flow_id: str | None = None, status: str | Sequence[str] | None = None) -> int:
        where, values = _filter(flow_id, status, None, "", None)
        return int(self._db.value(f"SELECT count(*) FROM runs WHERE {where}", *values))

    def find(self, id_or_number: str | int) -> RunRow | None:
        key = str(id_or_number)
        digits = key.removeprefix("#")
        number = int(digits) if digits.isdecimal() and len(digits) < 19 else None
        return next(iter(self._select("id = %s OR number = %s", key, number)), None)

    def get(self, id_or_number: str | int) -> RunRow:
        if row := self.find(id_or_number):
            return row
        raise self._no_such_run(id_or_number)

    def _select(self, where: str, *values: Any) -> builtins.list[RunRow]:
        return [RunRow(*row) for row in self._db.rows(f"SELECT {_COLUMNS} FROM runs WHERE {where}", *values)]

    def _no_such_run(self, key: str | int) -> NotFoundError:
        return NotFoundError(f"There is no run {key} in {self._db.address}.")

    def start_of(self, run_id: str) -> RunStart:
        def read(sql: Sql) -> RunStart:
            if row := sql.row("SELECT * FROM runs WHERE id = %s", run_id):
                return start_from(sql, row)
            raise self._no_such_run(run_id)

        return self._db.once(read)

    def fetch(self, run_id: str) -> FetchedRun:
        row = self.get(run_id)  # first, so that a run that counts as ended has its whole journal
        result = self.result(row.id) if row.ended_at else None
        return FetchedRun(row, self.start_of(row.id), result, self.outcomes(row.id), self.logs(row.id))

    def result(self, run_id: str) -> dict[str, Any] | None:
        text = self._db.value("SELECT result FROM runs WHERE id = %s", run_id)
        return None if text is None else dict(json.loads(text))

    def entries(self, run_id: str) -> builtins.list[tuple[Entry, Outcome]]:
        query = f"SELECT place, entry, outcome FROM journal WHERE {_OF_RUN} ORDER BY number"
        rows = self._db.rows(query, run_id)
        return [(read_entry(row.place, row.entry), read_outcome(row.outcome)) for row in rows]

    def outcomes(self, run_id: str) -> dict[str, str]:
        return self._db.once(lambda sql: outcomes_of(sql, run_id))

    def logs(self, run_id: str) -> builtins.list[LogLine]:
        query = f"SELECT at, node_id, level, message FROM run_logs WHERE {_OF_RUN} ORDER BY number"
        return [LogLine(*row) for row in self._db.rows(query, run_id)]


def _filter(
    flow_id: str | None, status: str | Sequence[str] | None, test: bool | None, text: str, before: int | None
) -> tuple[str, list[Any]]:
    tests = {
        "flow_id = %s": flow_id,
        "status = ANY(%s)": [status] if isinstance(status, str) else list(status or ()) or None,
        "NOT %s": test,  # a cluster has no test runs
        "strpos(lower(name || ' ' || message || ' ' || id), lower(%s)) > 0": text or None,
        "number < %s": before,
    }
    used = {test: value for test, value in tests.items() if value is not None}
    return " AND ".join(used) or "true", list(used.values())
