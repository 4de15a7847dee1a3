"""A transaction on an SQLite file."""

import contextlib
import json
import re
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from flowstudio.blocks.databases.sessions import INTEGER_RANGE, Outcome, Session, quoted
from flowstudio.blocks.disk import prepare
from flowstudio.engine.host import BlockError

LOCK_SECONDS = 10

_LONG_DIGITS = re.compile(r"-?[0-9]{16,300}")


class _Sqlite:
    # Not INTEGER, which as a key would refuse text. No type at all converts nothing, so 00123 stays.
    types = {"integer": "BIGINT", "number": "NUMERIC", "boolean": "BOOLEAN", "any": ""}
    types |= {"text": "TEXT", "json": "TEXT"}

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def marker(self, number: int) -> str:
        return "?"

    def table_name(self, name: str) -> str:
        return quoted(name)

    def has_table(self, quoted_name: str) -> bool:
        return bool(self._connection.execute(f"PRAGMA table_info({quoted_name})").fetchall())

    def check_fit(self, quoted_name: str, rows: list[dict[str, Any]]) -> None:
        """SQLite would round a long id in silence, and so give two rows one key."""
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
        if not re.match(r"select|pragma|vacuum|attach|explain", sql, re.I):
            self._begin()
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
            self._connection.execute("BEGIN IMMEDIATE")

    def interrupt(self) -> None:
        """The progress handler has seen the step's signal by now."""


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
def open_sqlite(path: Path, stop: threading.Event) -> Iterator[Session]:
    prepare(path, "path")
    existed = path.exists()
    try:
        with contextlib.closing(
            sqlite3.connect(path, timeout=LOCK_SECONDS, isolation_level=None)
        ) as connection:
            connection.set_progress_handler(stop.is_set, 100_000)
            connection.execute("PRAGMA foreign_keys = ON")
            yield _Sqlite(connection)
            connection.commit()
    except sqlite3.Error as error:
        remark = "" if existed else " The file did not exist before this step."
        raise BlockError(f"SQLite, in {path.name}: {error}.{remark}") from None
