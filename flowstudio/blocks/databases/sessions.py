"""What the blocks need from a database, and how its values become JSON."""

import base64
import datetime
import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from decimal import Decimal
from typing import Any, NamedTuple, Protocol

from flowstudio.blocks.limits import MAX_CELLS, MAX_UNPACKED_BYTES, MEGABYTE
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
    rows: list[dict[str, Any]] = []
    size = 0
    for values in paced(outcome.rows, context):
        rows.append(dict(zip(columns, map(_as_json, values), strict=True)))
        size += sum(len(value) for value in values if isinstance(value, str | bytes))
        if len(rows) * len(columns) > MAX_CELLS or size > MAX_UNPACKED_BYTES:
            limit = f"{MAX_CELLS:,} values or {MAX_UNPACKED_BYTES // MEGABYTE} MB"
            raise BlockError(f"The result passes the limit of {limit}. Add a LIMIT.", field="sql")
    return columns, rows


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
