"""What runs wait for the outside world to answer: approvals, and events."""

import json
from typing import Any

from flowstudio.cluster import run_states
from flowstudio.cluster.database import Sql, digest
from flowstudio.engine.host import Answer, Question, now_ms
from flowstudio.store.database import to_json
from flowstudio.store.errors import NotFoundError
from flowstudio.store.questions import Approval


def pending_approvals(sql: Sql, limit: int | None) -> list[Approval]:
    """Oldest first."""
    rows = sql.rows(
        "SELECT questions.id, runs.id AS run_id, flow_id, name AS flow_name, false AS test, node_id, title,"
        " asked_at, deadline, details FROM questions JOIN runs ON number = run"
        " WHERE kind = 'approval' AND outcome IS NULL AND deadline > %s ORDER BY asked_at, run LIMIT %s",
        *(now_ms(), limit),
    )
    return [Approval(**{**row._mapping, "details": json.loads(row.details)}) for row in rows]


def lock_event(sql: Sql, event_type: str, key: str) -> None:
    """A wait and its event that are stored at the same moment would otherwise each miss the other."""
    if key:
        sql.lock(digest(event_type, key))


def ask(sql: Sql, run: int, execution_key: str, node_id: str, question: Question) -> Answer | int:
    """The answer, or else the deadline that was set when the question was first asked."""
    question_id, wanted = digest(execution_key)[:16], digest(question.title, question.key)
    is_new = sql.row(
        "INSERT INTO questions (id, run, node_id, kind, title, digest, asked_at, deadline, details)"
        " VALUES (%s,%s,%s,%s,%s,%s,%s,%s,%s) ON CONFLICT DO NOTHING RETURNING id",
        *(question_id, run, node_id, question.kind, question.title, wanted),
        *(now_ms(), int(question.deadline), to_json(question.details)),
    )
    if is_new and question.kind == "event" and question.key:
        # A quick reply can arrive before the run that asked for it has reached its wait.
        sql.run(
            "UPDATE questions SET outcome = 'received', event = early.number, answer = early.payload FROM ("
            " SELECT number, payload FROM events WHERE digest = %s"
            " AND number > (SELECT last_event FROM runs WHERE number = %s)"
            " AND NOT EXISTS (SELECT FROM questions WHERE run = %s AND event = events.number)"
            " ORDER BY number LIMIT 1) AS early WHERE id = %s",
            *(wanted, run, run, question_id),
        )
    sql.run(
        "UPDATE questions SET outcome = 'timeout', answer = 'null'"
        " WHERE id = %s AND outcome IS NULL AND deadline <= %s",
        *(question_id, now_ms()),
    )
    row = sql.row("SELECT outcome, answer, deadline FROM questions WHERE id = %s", question_id)
    return Answer(outcome=row.outcome, value=json.loads(row.answer)) if row.outcome else int(row.deadline)


def decide(sql: Sql, approval_id: str, approved: bool, comment: str) -> bool:
    """False if the approval has been answered already, has timed out, or its run has ended."""
    run = sql.value(
        "SELECT run FROM questions JOIN runs ON number = run WHERE questions.id = %s AND kind = 'approval'"
        " FOR NO KEY UPDATE OF runs",
        approval_id,
    )
    if run is None:
        raise NotFoundError(f"There is no approval {approval_id!r}.")
    decided = sql.row(
        "UPDATE questions SET outcome = %s, answer = %s WHERE id = %s AND outcome IS NULL AND deadline > %s"
        " RETURNING id",
        *("approved" if approved else "rejected", to_json(comment), approval_id, now_ms()),
    )
    if decided:
        run_states.wake(sql, run)
    return decided is not None


def receive(sql: Sql, event_type: str, key: str, payload: Any) -> int:
    """Answers every wait for this event, and says how many there were."""
    lock_event(sql, event_type, key)
    exact, text, event = digest(event_type, key), to_json(payload), None
    if key:
        keep = "INSERT INTO events (digest, at, payload) VALUES (%s, %s, %s) RETURNING number"
        event = sql.value(keep, exact, now_ms(), text)
    waits = sql.rows(
        "UPDATE questions SET outcome = 'received', event = %s, answer = %s"
        " WHERE kind = 'event' AND digest IN (%s, %s) AND outcome IS NULL AND deadline > %s RETURNING run",
        *(event, text, exact, digest(event_type, ""), now_ms()),
    )
    for (run,) in sorted(waits):
        run_states.wake(sql, run)
    return len(waits)
