"""What a flow remembers from run to run. A test run reads it, but what it writes ends with the run."""

import json
from sqlite3 import Connection
from typing import Any

from flowstudio.store.database import Database, to_json
from flowstudio.store.runs import RunStart


def recall(db: Database, start: RunStart, name: str) -> Any:
    text = db.value(
        "SELECT value FROM memory WHERE scope IN (:run, :flow) AND name = :name ORDER BY scope = :run DESC",
        {"run": start.id, "flow": start.scope, "name": name},
    )
    return None if text is None else json.loads(text)


def remember(sql: Connection, start: RunStart, name: str, value: Any) -> None:
    row = (start.id if start.test else start.scope, name, to_json(value))
    sql.execute("REPLACE INTO memory VALUES (?, ?, ?)", row)


def unseen(sql: Connection, run: int, scope: str, place: str, name: str, keys: list[str]) -> list[str]:
    """The keys that no completed run has seen, and that no unfinished one holds elsewhere, each once."""
    encoded = {to_json(key): key for key in keys}
    values = {"run": run, "scope": scope, "name": name, "place": place, "keys": to_json(list(encoded))}
    sql.execute(
        "INSERT OR IGNORE INTO seeing SELECT :run, :scope, :name, value, :place"
        " FROM json_each(:keys) AS given"
        " WHERE NOT EXISTS (SELECT 1 FROM seen WHERE scope = :scope AND name = :name AND key = given.value)"
        " AND given.value NOT IN (SELECT key FROM seeing CROSS JOIN runs ON number = run"
        " WHERE scope = :scope AND seeing.name = :name AND NOT test)",
        values,
    )
    (found,) = sql.execute(
        "SELECT json_group_array(value) FROM json_each(:keys) AS given WHERE EXISTS ("
        "SELECT 1 FROM seeing WHERE run = :run AND name = :name AND key = given.value AND place = :place)",
        values,
    ).fetchone()
    return [encoded[key] for key in json.loads(found)]


def forget(db: Database, scope: str) -> None:
    def delete(sql: Connection) -> None:
        sql.execute("DELETE FROM memory WHERE scope = ?", (scope,))
        sql.execute("DELETE FROM seen WHERE scope = ?", (scope,))

    db.write(delete)
