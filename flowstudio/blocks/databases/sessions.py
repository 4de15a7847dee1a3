"""What the blocks need from a database, and how its values become JSON."""

import base64
import datetime
import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from decimal import Decimal
from operator import length_hint
from typing import Any, NamedTuple, Protocol

from flowstudio.blocks.limits import MAX_CELLS, MAX_ITEMS, MAX_UNPACKED_BYTES, MEGABYTE
from flowstudio.blocks.pacing import paced
from flowstudio.engine.context import BlockContext
from flowstudio.engine.host import BlockError

INTEGER_RANGE = range(-(2**63), 2**63)


class Outcome(NamedTuple):
    columns: list[str]
    rows: Iterable[Sequence[Any]]
    changed: Callable[[], int]  # known once the rows have been read


class Session(Protocol):
    """One open transaction. Its errors are BlockErrors."""

    types: dict[str, str]  # column types for: integer, number, boolean, text, json, any

    def marker(self, number: int) -> str: ...
    def run(self, sql: str, values: Sequence[Any]) -> AbstractContextManager[Outcome]: ...
    def run_many(self, sql: str, rows: list[list[Any]]) -> int: ...
    def table_name(self, name: str) -> str: ...
    def has_table(self, quoted_name: str) -> bool: ...
    def check_fit(self, quoted_name: str, rows: list[dict[str, Any]]) -> None: ...
    def interrupt(self) -> None: ...


def quoted(name: str) -> str:
    if not name or "\0" in name:
        raise BlockError(f"{name!r} cannot be the name of a table or column.")
    return '"' + name.replace('"', '""') + '"'


def read_rows(outcome: Outcome, context: BlockContext) -> tuple[list[str], list[dict[str, Any]]]:
    columns: list[str] = []
    for name in outcome.columns:  # a join often gives two columns one name
        numbered = (f"{name} {number}" for number in range(2, len(outcome.columns) + 2))
        columns.append(next(each for each in (name, *numbered) if each not in columns))
    # Converted only once they are known to fit, so that a runaway query is refused quickly.
    rows: list[Sequence[Any]] = []
    most, size = min(MAX_ITEMS, MAX_CELLS // len(columns)), 0
    for values in paced(outcome.rows, context):
        rows.append(values)
        size += sum(map(length_hint, values))
        if len(rows) > most or size > MAX_UNPACKED_BYTES:
            limit = f"{MAX_ITEMS:,} rows, {MAX_CELLS:,} values or {MAX_UNPACKED_BYTES // MEGABYTE} MB"
            raise BlockError(f"The result passes the limit of {limit}. Add a LIMIT.", field="sql")
    return columns, [dict(zip(columns, map(_as_json, row), strict=True)) for row in paced(rows, context)]


def _as_json(value: Any) -> Any:
    match value:
        case None | str() | int():
            return value
        case float():
            return value if math.isfinite(value) else str(value)
        case Decimal() if value.is_finite() and value == value.to_integral_value():
            return int(value)
        case Decimal() if value.is_finite() and Decimal(repr(float(value))) == value:
            return float(value)
        case bytes():
            return base64.b64encode(value).decode()
        case datetime.date() | datetime.time():
            return value.isoformat()
        case list() | tuple():
            return [_as_json(item) for item in value]
        case dict():
            return {key: _as_json(item) for key, item in value.items()}
    return str(value)  # also a decimal that a number could not hold exactly
