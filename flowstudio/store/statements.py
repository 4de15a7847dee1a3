"""One statement for many rows, since each call into SQLite has to win the interpreter lock back."""

import functools
from collections.abc import Iterator, Sequence
from itertools import chain
from sqlite3 import Connection
from typing import Any, TypeVar

# Keeps a statement well under SQLite's limit on parameters.
ROWS_PER_STATEMENT = 256

T = TypeVar("T")


def portions(rows: Sequence[T]) -> Iterator[Sequence[T]]:
    """Their lengths are powers of two, so that the few statements which they need stay prepared."""
    start = 0
    while left := len(rows) - start:
        length = min(ROWS_PER_STATEMENT, 1 << (left.bit_length() - 1))
        yield rows[start : start + length]
        start += length


@functools.cache
def spelled_out(statement: str, count: int, width: int) -> str:
    return statement.format(rows=",".join([f"({','.join('?' * width)})"] * count))


def execute_for(sql: Connection, statement: str, rows: Sequence[Sequence[Any]]) -> int:
    """`{rows}` in the statement stands for the rows. Returns how many it changed."""
    changed = 0
    for some in portions(rows):
        cells = list(chain.from_iterable(some))
        changed += sql.execute(spelled_out(statement, len(some), len(some[0])), cells).rowcount
    return changed
