"""What a flow remembers from run to run."""

import json
from typing import Any

from flowstudio.cluster.database import Sql, digest
from flowstudio.store.database import to_json


def recall(sql: Sql, scope: str, name: str) -> Any:
    text = sql.value("SELECT value FROM memory WHERE digest = %s", digest(scope, name))
    return None if text is None else json.loads(text)


def remember(sql: Sql, scope: str, name: str, value: Any) -> None:
    sql.run(
        "INSERT INTO memory VALUES (%s, %s) ON CONFLICT (digest) DO UPDATE SET value = excluded.value",
        *(digest(scope, name), to_json(value)),
    )


def unseen(sql: Sql, run: int, scope: str, place: str, name: str, keys: list[str]) -> list[str]:
    """The keys that no completed run has seen, and that no unfinished one holds elsewhere, each once."""
    by_digest = {digest(scope, name, key): key for key in keys}
    # Without the lock, two workers could each find a key free before the other's claim is committed.
    sql.run("SELECT pg_advisory_xact_lock(hashtext(%s))", digest(scope, name))
    sql.run(
        "INSERT INTO seeing SELECT %s, given, %s FROM unnest(%s::text[]) AS given"
        " WHERE NOT EXISTS (SELECT FROM seen WHERE digest = given)"
        " AND NOT EXISTS (SELECT FROM seeing WHERE digest = given)",
        *(run, place, list(by_digest)),
    )
    new = {
        row.digest for row in sql.rows("SELECT digest FROM seeing WHERE run = %s AND place = %s", run, place)
    }
    return [key for each, key in by_digest.items() if each in new]
