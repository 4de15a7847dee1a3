"""Named JSON values kept beside a saved flow: its pinned outputs, or its tests."""

import json
from typing import Any, Literal

from flowstudio.store.database import Database, to_json


class BesideFlow:
    """Writes wait for the disk."""

    def __init__(self, db: Database, table: Literal["pins", "flow_tests"]) -> None:
        self._db = db
        self._table = table

    def names(self, flow_id: str) -> list[str]:
        query = f"SELECT name FROM {self._table} WHERE flow_id = ? ORDER BY name"
        return [name for (name,) in self._db.rows(query, (flow_id,))]

    def all(self, flow_id: str) -> dict[str, Any]:
        query = f"SELECT name, value FROM {self._table} WHERE flow_id = ? ORDER BY name"
        return {name: json.loads(value) for name, value in self._db.rows(query, (flow_id,))}

    def put(self, flow_id: str, name: str, value: Any) -> None:
        row = (flow_id, name, to_json(value))
        self._db.write(
            lambda sql: sql.execute(f"REPLACE INTO {self._table} VALUES (?, ?, ?)", row), self._table
        )

    def remove(self, flow_id: str, name: str) -> None:
        statement = f"DELETE FROM {self._table} WHERE flow_id = ? AND name = ?"
        self._db.write(lambda sql: sql.execute(statement, (flow_id, name)), self._table)
