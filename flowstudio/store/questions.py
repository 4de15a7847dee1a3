"""What runs wait for the outside world to answer: approvals, and events."""

import hashlib
import json
from dataclasses import dataclass
from sqlite3 import Connection
from typing import Any

from flowstudio.engine.host import Answer, Question, now_ms
from flowstudio.store import run_states
from flowstudio.store.database import Database, to_json
from flowstudio.store.errors import NotFoundError

_RECEIVED = "UPDATE questions SET outcome = 'received', event = ?, answer = ? WHERE id = ?"


@dataclass(frozen=True, slots=True)
class Approval:
    id: str
    run_id: str
    flow_id: str | None
    flow_name: str
    test: bool
    node_id: str
    title: str
    asked_at: int
    deadline: int
    details: Any


def pending_approvals(
    db: Database, limit: int | None = None, *, newest_first: bool = False, run_id: str | None = None
) -> list[Approval]:
    rows = db.rows(
        "SELECT questions.id, runs.id AS run_id, flow_id, name AS flow_name, test, node_id, title, asked_at,"
        " deadline, details FROM questions JOIN runs ON number = run"
        " WHERE kind = 'approval' AND outcome IS NULL AND deadline > ? AND runs.id = coalesce(?, runs.id)"
        f" ORDER BY questions.rowid {'DESC' if newest_first else 'ASC'} LIMIT ?",
        (now_ms(), run_id, limit or -1),
    )
    return [
        Approval(**{**row, "test": bool(row["test"]), "details": json.loads(row["details"])})
        for row in map(dict, rows)
    ]


def has_open_question(db: Database, run_id: str) -> bool:
    query = "SELECT 1 FROM questions JOIN runs ON number = run WHERE runs.id = ? AND outcome IS NULL"
    return bool(db.value(query, (run_id,)))


def ask(sql: Connection, run: int, execution_key: str, node_id: str, question: Question) -> Answer | int:
    """The answer, or else the deadline that was set when the question was first asked."""
    question_id = hashlib.sha256(execution_key.encode()).hexdigest()[:16]
    title, key = run_states.storable(question.title), run_states.storable(question.key)
    details = to_json(question.details)
    is_new = sql.execute(
        "INSERT OR IGNORE INTO questions (id, run, node_id, kind, title, key, asked_at, deadline, details)"
        " VALUES (?,?,?,?,?,?,?,?,?)",
        (question_id, run, node_id, question.kind, title, key, now_ms(), int(question.deadline), details),
    ).rowcount
    if is_new and question.kind == "event" and key:
        _take_early_event(sql, run, question_id, title, key)
    sql.execute(
        "UPDATE questions SET outcome = 'timeout', answer = 'null'"
        " WHERE id = ? AND outcome IS NULL AND deadline <= ?",
        (question_id, now_ms()),
    )
    stored = "SELECT outcome, answer, deadline FROM questions WHERE id = ?"
    outcome, answer, deadline = sql.execute(stored, (question_id,)).fetchone()
    return Answer(outcome=outcome, value=json.loads(answer)) if outcome else int(deadline)


def _take_early_event(sql: Connection, run: int, question_id: str, event_type: str, key: str) -> None:
    """A quick reply can arrive before the run that asked for it has reached its wait."""
    early = sql.execute(
        "SELECT number, payload FROM events WHERE type = :type AND key = :key"
        " AND number > (SELECT last_event FROM runs WHERE number = :run)"
        " AND NOT EXISTS (SELECT 1 FROM questions WHERE run = :run AND event = events.number)"
        " ORDER BY number LIMIT 1",
        {"type": event_type, "key": key, "run": run},
    ).fetchone()
    if early:
        sql.execute(_RECEIVED, (*early, question_id))


def decide(sql: Connection, approval_id: str, approved: bool, comment: str) -> bool:
    """False if the approval has been answered already, has timed out, or its run has ended."""
    found = "SELECT run, outcome, deadline FROM questions WHERE id = ? AND kind = 'approval'"
    row = sql.execute(found, (approval_id,)).fetchone()
    if row is None:
        raise NotFoundError(f"There is no approval {approval_id!r}.")
    if row["outcome"] or row["deadline"] <= now_ms():
        return False
    sql.execute(
        "UPDATE questions SET outcome = ?, answer = ? WHERE id = ?",
        ("approved" if approved else "rejected", to_json(comment), approval_id),
    )
    run_states.wake(sql, row["run"])
    return True


def receive(sql: Connection, event_type: str, key: str, payload: Any) -> int:
    """Answers every wait for this event, and says how many there were."""
    event_type, key, text = run_states.storable(event_type), run_states.storable(key), to_json(payload)
    event = None
    if key:
        row = (event_type, key, now_ms(), text)
        event = sql.execute("INSERT INTO events (type, key, at, payload) VALUES (?,?,?,?)", row).lastrowid
    waits = sql.execute(
        "SELECT id, run FROM questions"
        " WHERE kind = 'event' AND title = ? AND key IN (?, '') AND outcome IS NULL AND deadline > ?",
        (event_type, key, now_ms()),
    ).fetchall()
    for question_id, run in waits:
        sql.execute(_RECEIVED, (event, text, question_id))
        run_states.wake(sql, run)
    return len(waits)


def mark_emitted(sql: Connection, run: int, place: str) -> bool:
    """False if the run has emitted from this place before."""
    return bool(sql.execute("INSERT OR IGNORE INTO emitted VALUES (?, ?)", (run, place)).rowcount)


def repeats_caused_by(sql: Connection, origin: str) -> int:
    return int(sql.execute("SELECT count(*) FROM runs WHERE loop_origin = ?", (origin,)).fetchone()[0])
