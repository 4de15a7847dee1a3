"""One statement for many rows, since each call into SQLite has to win the interpreter lock back."""

import functools
from collections.abc import Sequence
from itertools import chain
from sqlite3 import Connection
from typing import Any

# Far below the limit on parameters. Preparing a statement of this many rows takes a few milliseconds.
ROWS_PER_STATEMENT = 512


@functools.cache
def spelled_out(statement: str, room: int, width: int) -> str:
    """With room for more than one row, a last parameter says how many there are."""
    values = "VALUES " + ",".join([f"({','.join('?' * width)})"] * room)
    return statement.format(rows=values if room == 1 else f"SELECT * FROM ({values}) LIMIT ?")


def execute_for(sql: Connection, statement: str, rows: Sequence[Sequence[Any]]) -> int:
    """`{rows}` in the statement stands for a VALUES clause of the rows. Returns how many it changed."""
    changed = 0
    for start in range(0, len(rows), ROWS_PER_STATEMENT):
        some = rows[start : start + ROWS_PER_STATEMENT]
        # A power of two, so that there are few statements and they stay prepared.
        room, width = 1 << (len(some) - 1).bit_length(), len(some[0])
        cells = list(chain.from_iterable(some))
        if room > 1:
            cells += [0] * ((room - len(some)) * width) + [len(some)]
        changed += sql.execute(spelled_out(statement, room, width), cells).rowcount
    return changed
