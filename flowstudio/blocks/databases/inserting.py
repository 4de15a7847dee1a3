"""Inserts many rows at once."""

import itertools
from collections.abc import Iterable
from typing import Any

from flowstudio.blocks.databases.sessions import INTEGER_RANGE, Session, quoted
from flowstudio.engine.host import BlockError


def insert_rows(
    session: Session, table: str, rows: list[dict[str, Any]], key: list[str], if_exists: str, create: bool
) -> int:
    for number, row in enumerate(rows, 1):
        if not row:
            raise BlockError(f"Row {number} has no fields.", field="rows")
        if lacking := [name for name in key if row.get(name) is None]:
            raise BlockError(f"Row {number} has no value for the key “{lacking[0]}”.", field="rows")
    name = session.table_name(table)
    if rows and create and not session.has_table(name):
        _create(session, name, rows, key)
    session.check_fit(name, rows)
    changed = 0
    # A field that a row lacks keeps its default, or on an update its value, rather than becoming null.
    for columns, alike in itertools.groupby(rows, tuple):
        markers = ", ".join(session.marker(number + 1) for number in range(len(columns)))
        sql = f"INSERT INTO {name} ({_listed(columns)}) VALUES ({markers})"
        if key and if_exists != "fail":
            updates = ", ".join(f"{quoted(c)} = excluded.{quoted(c)}" for c in columns if c not in key)
            action = f"UPDATE SET {updates}" if updates and if_exists == "update" else "NOTHING"
            sql += f" ON CONFLICT ({_listed(key)}) DO {action}"
        changed += session.run_many(sql, [list(row.values()) for row in alike])
    return changed


def _listed(names: Iterable[str]) -> str:
    return ", ".join(map(quoted, names))


def _create(session: Session, name: str, rows: list[dict[str, Any]], key: list[str]) -> None:
    kinds: dict[str, set[str]] = {}
    for row in rows:
        for column, value in row.items():
            kinds.setdefault(column, set()).add(_kind(value))
    parts = [f"{quoted(column)} {session.types[_common(seen - {''})]}" for column, seen in kinds.items()]
    parts += [f"PRIMARY KEY ({_listed(key)})"] if key else []
    with session.run(f"CREATE TABLE IF NOT EXISTS {name} ({', '.join(parts)})", ()):
        pass


def _kind(value: Any) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "boolean"
        case int():
            return "integer" if value in INTEGER_RANGE else "any"
        case float():
            return "number"
    return "text" if isinstance(value, str) else "json"


def _common(kinds: set[str]) -> str:
    return "number" if kinds == {"integer", "number"} else kinds.pop() if len(kinds) == 1 else "any"
