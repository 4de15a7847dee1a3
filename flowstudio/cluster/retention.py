"""Removes old runs. An unfinished run is never touched."""

from datetime import UTC, datetime

from flowstudio.cluster.database import Database
from flowstudio.engine.host import now_ms
from flowstudio.graph.limits import MAX_WAIT_MS
from flowstudio.store.retention import DAY_MS

# One long transaction would hold its locks, and the worker's thread, for as long as it took.
BATCH = 1_000


def prune_some(db: Database, days: float) -> bool:
    """True if it should be called again."""
    runs = db.rows(
        "DELETE FROM runs WHERE number IN ("
        "SELECT number FROM runs WHERE ended_at < %s LIMIT %s FOR UPDATE SKIP LOCKED) RETURNING number",
        *(round(now_ms() - days * DAY_MS), BATCH),
    )
    # An event is kept only for runs that began before it and may yet reach a wait for it.
    db.rows(
        "DELETE FROM events WHERE at < %s OR at < %s"
        " AND number <= coalesce((SELECT min(last_event) FROM runs WHERE ended_at IS NULL), number)",
        *(now_ms() - MAX_WAIT_MS, now_ms() - DAY_MS),
    )
    before = datetime.fromtimestamp((now_ms() - min(days, 1) * DAY_MS) / 1000, UTC).isoformat()
    with db.explained():
        over = db.dbos.list_workflows(
            status="SUCCESS", end_time=before, limit=BATCH, load_input=False, load_output=False
        )
        db.dbos.delete_workflows([each.workflow_id for each in over])
    return BATCH in (len(runs), len(over))
