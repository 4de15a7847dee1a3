"""The connections of a data folder. Their settings are in the database, and their secrets in the vault."""

import json
import logging
import sqlite3
from dataclasses import dataclass
from typing import Any

from flowstudio.store.database import Database, to_json
from flowstudio.store.errors import StoreError
from flowstudio.store.vault import SERVICE, Place, Vault

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class ConnectionRow:
    id: str
    name: str
    kind: str
    settings: dict[str, Any]
    secret_in: Place = ""
    version: int = 0


def _row(row: sqlite3.Row) -> ConnectionRow:
    return ConnectionRow(**{**dict(row), "settings": json.loads(row["settings"])})


class ConnectionStore:
    def __init__(self, db: Database) -> None:
        self._db = db
        self.vault = Vault(db.folder)

    def all(self) -> list[ConnectionRow]:
        return [_row(row) for row in self._db.rows("SELECT * FROM connections ORDER BY name")]

    def get(self, connection_id: str) -> ConnectionRow | None:
        rows = self._db.rows("SELECT * FROM connections WHERE id = ?", (connection_id,))
        return _row(rows[0]) if rows else None

    def save(self, row: ConnectionRow, secret: str | None) -> None:
        """A secret of None keeps the one that is stored."""
        old = self.get(row.id)
        place = before = old.secret_in if old else ""
        if secret is not None:
            place = self.vault.put(row.id, secret) if secret else ""
        statement = (
            "INSERT INTO connections VALUES (?, ?, ?, ?, ?, random()) ON CONFLICT (id) DO UPDATE SET"
            " (name, kind, settings, secret_in, version) ="
            " (excluded.name, excluded.kind, excluded.settings, excluded.secret_in, excluded.version)"
        )
        values = (row.id, row.name, row.kind, to_json(row.settings), place)
        self._db.write(lambda sql: sql.execute(statement, values).close(), "connections")
        if place != before:
            try:
                self.vault.remove(row.id, before)
            except StoreError as error:
                log.warning("The earlier secret of “%s” %s", row.name, _left_behind(row.id, before, error))

    def delete(self, connection_id: str) -> None:
        """The connection goes even if its secret cannot, since that keychain may never come back."""
        if row := self.get(connection_id):
            statement = "DELETE FROM connections WHERE id = ?"
            self._db.write(lambda sql: sql.execute(statement, (row.id,)).close(), "connections")
            try:
                self.vault.remove(row.id, row.secret_in)
            except StoreError as error:
                left = _left_behind(row.id, row.secret_in, error)
                raise StoreError(f"“{row.name}” has been removed, but its secret {left}") from error


def _left_behind(connection_id: str, place: Place, error: StoreError) -> str:
    entry = f" Delete its entry {connection_id}, under “{SERVICE}”." if place == "keychain" else ""
    return f"could not be erased. {error}{entry}"
