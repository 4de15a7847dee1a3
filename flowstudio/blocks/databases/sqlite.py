"""A transaction on an SQLite file."""

import contextlib
import json
import re
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from flowstudio.blocks.databases.sessions import INTEGER_RANGE, Outcome, Session, quoted
from flowstudio.blocks.disk import prepare
from flowstudio.engine.host import BlockError

LOCK_SECONDS = 10

_WRITES = re.compile(r"\b(insert|update|delete|replace\s+into)\b", re.I)
_QUOTED = re.compile(r"'[^']*'|\"[^\"]*\"")
# SQLite refuses or ignores some of these within a transaction, so they begin none.
_STANDS_ALONE = re.compile(r"pragma|vacuum|attach|detach", re.I)
_LONG_DIGITS = re.compile(r"-?[0-9]{16,300}")


class _Sqlite:
    # Not INTEGER, which as a key would refuse text. No type at all converts nothing, so 00123 stays.
    types = {"integer": "BIGINT", "number": "NUMERIC", "boolean": "BOOLEAN", "any": ""}
    types |= {"text": "TEXT", "json": "TEXT"}

    def __init__(self, connection: sqlite3.Connection, writes: bool) -> None:
        self._connection = connection
        self._writes = writes
        self._has_written = False

    def marker(self, number: int) -> str:
        return "?"

    def table_name(self, name: str) -> str:
        return quoted(name)

    def has_table(self, quoted_name: str) -> bool:
        return bool(self._connection.execute(f"PRAGMA table_info({quoted_name})").fetchall())

    def check_fit(self, quoted_name: str, rows: list[dict[str, Any]]) -> None:
        """SQLite would round a long id in silence, and so give two rows one key."""
        for names in {tuple(row) for row in rows}:
            _refuse_namesakes(names)
        declared = self._connection.execute(f"PRAGMA table_info({quoted_name})")
        exact = {name.lower(): _exact_range(kind) for _, name, kind, *_ in declared}
        for number, row in enumerate(rows, 1):
            for name, value in row.items():
                is_whole = type(value) is int or (type(value) is str and _LONG_DIGITS.fullmatch(value))
                if is_whole and (kept := exact.get(name.lower())) is not None and int(value) not in kept:
                    raise BlockError(
                        f"Row {number} has {value} in “{name}”, which SQLite would round in a column of "
                        "numbers. Nothing was saved. Make the column TEXT.",
                        field="rows",
                    )

    @contextlib.contextmanager
    def run(self, sql: str, values: Sequence[Any]) -> Iterator[Outcome]:
        if not _STANDS_ALONE.match(sql):
            self._begin()
            self._has_written |= not _only_reads(sql)
        elif not self._has_written:
            self._connection.commit()
        before = self._connection.total_changes
        with contextlib.closing(self._connection.execute(sql, [*map(_bindable, values)])) as cursor:
            columns = [column[0] for column in cursor.description or ()]
            yield Outcome(columns, cursor, lambda: self._connection.total_changes - before)

    def run_many(self, sql: str, rows: list[list[Any]]) -> int:
        self._begin()
        number = 0

        def counted() -> Iterator[list[Any]]:
            nonlocal number
            for row in rows:
                number += 1
                yield [*map(_bindable, row)]

        try:
            return self._connection.executemany(sql, counted()).rowcount
        except sqlite3.IntegrityError as error:
            shown = json.dumps(rows[number - 1], ensure_ascii=False)[:120]
            raise BlockError(f"SQLite refused the row {shown}, so none was saved: {error}.") from None

    def _begin(self) -> None:
        if not self._connection.in_transaction:
            # A transaction that began by reading would not wait for its turn to write, but fail.
            self._connection.execute("BEGIN IMMEDIATE" if self._writes else "BEGIN")

    def interrupt(self) -> None:
        """The progress handler has seen the step's signal by now."""


def _only_reads(sql: str) -> bool:
    if re.match("with", sql, re.I):
        return not _WRITES.search(_QUOTED.sub(" ", sql))
    return bool(re.match("select|values|explain", sql, re.I) or _STANDS_ALONE.match(sql))


def _refuse_namesakes(names: Sequence[str]) -> None:
    """SQLite takes names that differ in case for one column, and would drop one value in silence."""
    first: dict[bytes, str] = {}
    for name in names:
        if (other := first.setdefault(name.encode().lower(), name)) != name:  # it folds only ASCII
            raise BlockError(f"“{other}” and “{name}” are one column to SQLite. Rename one.", field="rows")


def _commit(connection: sqlite3.Connection, stop: threading.Event) -> None:
    """SQLite's own wait for readers cannot be stopped, and would commit after the step had timed out."""
    connection.execute("PRAGMA busy_timeout = 0")
    deadline = time.monotonic() + LOCK_SECONDS
    while True:
        try:
            return connection.commit()
        except sqlite3.OperationalError as error:
            is_busy = error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY
            if not is_busy or stop.wait(0.02) or time.monotonic() > deadline:
                raise


def _exact_range(column_type: str) -> range | None:
    """The whole numbers that a column of this type keeps. None if it converts nothing to a number."""
    if "INT" not in column_type.upper():
        if re.search("CHAR|CLOB|TEXT|BLOB|^(ANY)?$", column_type, re.I):
            return None
        if re.search("REAL|FLOA|DOUB", column_type, re.I):
            return range(-(2**53), 2**53 + 1)
    return INTEGER_RANGE


def _bindable(value: Any) -> Any:
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False)
    return str(value) if type(value) is int and value not in INTEGER_RANGE else value


@contextlib.contextmanager
def open_sqlite(path: Path, stop: threading.Event, statements: Sequence[str] | None) -> Iterator[Session]:
    """A step whose `statements` are known and only read takes no lock for writing."""
    prepare(path, "path")
    existed = path.exists()
    try:
        with contextlib.closing(
            sqlite3.connect(path, timeout=LOCK_SECONDS, isolation_level=None)
        ) as connection:
            connection.set_progress_handler(stop.is_set, 100_000)
            connection.execute("PRAGMA foreign_keys = ON")
            yield _Sqlite(connection, writes=statements is None or not all(map(_only_reads, statements)))
            _commit(connection, stop)
    except UnicodeEncodeError as error:
        raise BlockError(f"{error.object[:60]!a} is not valid Unicode text, so nothing was saved.") from None
    except sqlite3.Error as error:
        remark = "" if existed else " The file did not exist before this step."
        raise BlockError(f"SQLite, in {path.name}: {error}.{remark}") from None
