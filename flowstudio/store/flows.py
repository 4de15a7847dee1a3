"""Saved flows, their revisions, and the drafts of open editors.

Methods that write wait for the disk: an event loop calls them through `asyncio.to_thread`.
"""

import builtins
import functools
import itertools
import logging
import sqlite3
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from flowstudio.engine.host import now_ms
from flowstudio.graph.canonical import graphs_differ
from flowstudio.graph.json_text import UnreadableError
from flowstudio.graph.models import FlowGraph
from flowstudio.graph.reading import dump_graph, read_graph
from flowstudio.store.database import Database, to_json
from flowstudio.store.errors import NotFoundError, StoreError, explained
from flowstudio.store.home import own_folder

log = logging.getLogger(__name__)

_FLOWS = "SELECT id, name, updated_at, head, active_revision, trusted, problem, published_at FROM flows"


@dataclass(frozen=True, slots=True)
class FlowRow:
    id: str
    name: str
    updated_at: int
    head: int
    active_revision: int | None
    trusted: bool
    problem: str
    published_at: int | None = None


@dataclass(frozen=True, slots=True)
class RevisionRow:
    number: int
    created_at: int
    name: str
    summary: str


@dataclass(frozen=True, slots=True)
class Saved:
    revision: int
    written: bool
    conflict: int | None = None  # the revision that someone else saved meanwhile; it stays in the history


@dataclass(frozen=True, slots=True)
class Draft:
    id: str
    flow_id: str | None
    base: int | None
    title: str
    file: Path | None
    updated_at: int
    graph: FlowGraph


class FlowStore:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._parse = functools.lru_cache(maxsize=32)(read_graph)

    def list(self) -> builtins.list[FlowRow]:
        return self._select("ORDER BY name COLLATE NOCASE")

    def active(self) -> builtins.list[FlowRow]:
        return self._select("AND active_revision IS NOT NULL")

    def find(self, name_or_id: str) -> FlowRow | None:
        found = self._select("AND id = ?", name_or_id) or self._select("AND name = ?", name_or_id)
        return found[0] if found else None

    def exists(self, flow_id: str) -> bool:
        """Even as a deleted flow, which a save brings back."""
        return bool(self._db.value("SELECT 1 FROM flows WHERE id = ?", (flow_id,)))

    def get(self, flow_id: str) -> FlowRow:
        if flow := self.find(flow_id):
            return flow
        raise NotFoundError(f"There is no saved flow {flow_id!r}.")

    def _select(self, rest: str, *parameters: str) -> builtins.list[FlowRow]:
        rows = self._db.rows(f"{_FLOWS} WHERE deleted_at IS NULL {rest}", parameters)
        return [FlowRow(**{**row, "trusted": bool(row["trusted"])}) for row in map(dict, rows)]

    def create(self, name: str, graph: FlowGraph, folder: Path | None = None, trusted: bool = True) -> str:
        """A name that is taken gets a number after it."""
        flow_id, text = str(uuid.uuid4()), to_json(dump_graph(graph))

        def insert(sql: sqlite3.Connection) -> None:
            now = now_ms()
            sql.execute(
                "INSERT INTO flows (id, name, folder, trusted, head, updated_at) VALUES (?, ?, ?, ?, 1, ?)",
                (flow_id, _free_name(sql, name), folder and str(Path(folder).absolute()), trusted, now),
            )
            sql.execute("INSERT INTO revisions VALUES (?, 1, ?, '', 'Created', ?)", (flow_id, now, text))

        self._db.write(insert, "flows")
        return flow_id

    def rename(self, flow_id: str, name: str) -> None:
        name = " ".join(name.split())
        if not name:
            raise StoreError("A flow needs a name.")
        if (other := self.find(name)) and other.id != flow_id:
            raise StoreError(f"Another flow is already called {name!r}.")
        self._update(flow_id, "name = ?", name)
        self.claim_runs(flow_id, [])

    def claim_runs(self, flow_id: str, test_runs: Sequence[str]) -> None:
        """Lists the flow's runs under its present name, with test runs from before it was first saved."""
        statement = (
            "UPDATE runs SET flow_id = :flow, name = (SELECT name FROM flows WHERE id = :flow)"
            " WHERE flow_id = :flow OR id IN (SELECT value FROM json_each(:runs))"
        )
        values = {"flow": flow_id, "runs": to_json(test_runs)}
        self._db.write(lambda sql: sql.execute(statement, values).close(), "runs")

    def duplicate(self, flow_id: str) -> str:
        """The copy is inactive, and its relative paths lead to the same files."""
        flow = self.get(flow_id)
        return self.create(f"{flow.name} copy", self.load(flow_id), self.folder_of(flow_id), flow.trusted)

    def trust(self, flow_id: str, trusted: bool = True) -> None:
        self._update(flow_id, "trusted = ?", trusted)

    def delete(self, flow_id: str) -> None:
        self._update(flow_id, "deleted_at = ?", now_ms())

    def undelete(self, flow_id: str) -> None:
        def restore(sql: sqlite3.Connection) -> None:
            deleted = "SELECT name FROM flows WHERE id = ? AND deleted_at IS NOT NULL"
            for (name,) in sql.execute(deleted, (flow_id,)).fetchall():
                sql.execute(
                    "UPDATE flows SET deleted_at = NULL, name = ? WHERE id = ?",
                    (_free_name(sql, name), flow_id),
                )

        self._db.write(restore, "flows")

    def folder_of(self, flow_id: str) -> Path:
        """What the flow's relative paths are relative to."""
        if chosen := self.chosen_folder(flow_id):
            return chosen
        own = own_folder(self._db.folder, flow_id)
        with explained(own):
            own.mkdir(parents=True, exist_ok=True)
        return own

    def chosen_folder(self, flow_id: str) -> Path | None:
        chosen = self._db.value("SELECT folder FROM flows WHERE id = ?", (flow_id,))
        return Path(chosen) if chosen else None

    def set_folder(self, flow_id: str, folder: Path | None) -> None:
        self._update(flow_id, "folder = ?", folder and str(folder.absolute()))

    def text(self, flow_id: str, revision: int | None = None) -> str:
        """A revision as stored, for repairing one that cannot be read."""
        text: str | None = self._db.value(
            "SELECT graph FROM revisions WHERE flow_id = :id"
            " AND number = coalesce(:revision, (SELECT head FROM flows WHERE id = :id))",
            {"id": flow_id, "revision": revision},
        )
        if text is None:
            raise NotFoundError(f"The flow {self.get(flow_id).name!r} has no revision {revision}.")
        return text

    def load(self, flow_id: str, revision: int | None = None) -> FlowGraph:
        text = self.text(flow_id, revision)
        try:
            return self._parse(text)
        except UnreadableError as error:
            log.error("The saved flow %s could not be read: %s", flow_id, error)
            flow = self.find(flow_id)
            if flow and revision in (None, flow.head) and flow.problem != str(error):
                self._update(flow_id, "problem = ?", str(error))
            error.text = text
            raise

    def save(self, flow_id: str, graph: FlowGraph, *, base: int | None, name: str = "") -> Saved:
        """Writes a revision if `graph` differs from the head. `base` is the revision that was edited."""
        text = to_json(dump_graph(graph))

        def add(sql: sqlite3.Connection) -> Saved:
            stored = sql.execute(
                "SELECT head, graph, deleted_at, flows.name FROM flows"
                " JOIN revisions ON flow_id = id AND number = head WHERE id = ?",
                (flow_id,),
            ).fetchone()
            if stored is None:
                raise NotFoundError("This flow no longer exists. Export it, or save it as a new flow.")
            head = stored["head"]
            if stored["deleted_at"]:  # deleted elsewhere while it was being edited here
                revived = (_free_name(sql, stored["name"]), flow_id)
                sql.execute(
                    "UPDATE flows SET deleted_at = NULL, active_revision = NULL, name = ? WHERE id = ?",
                    revived,
                )
            summary = self._summarize(stored["graph"], graph)
            if summary is None:
                if name:
                    _name_revision(sql, flow_id, head, name)
                return Saved(head, written=False)
            now = now_ms()
            sql.execute(
                "INSERT INTO revisions VALUES (?, ?, ?, ?, ?, ?)",
                (flow_id, head + 1, now, name, summary, text),
            )
            sql.execute(
                "UPDATE flows SET head = ?, updated_at = ?, problem = '' WHERE id = ?",
                (head + 1, now, flow_id),
            )
            return Saved(head + 1, written=True, conflict=None if base in (None, head) else head)

        return self._db.write(add, "flows")

    def _summarize(self, stored: str, graph: FlowGraph) -> str | None:
        from flowstudio.graph.diff import diff_graphs

        try:
            before = read_graph(stored)  # not cached, or every save would leave a superseded graph behind
        except UnreadableError:
            return "Repaired"
        return diff_graphs(before, graph).summary() if graphs_differ(before, graph) else None

    def revisions(
        self, flow_id: str, limit: int = 100, before: int | None = None
    ) -> builtins.list[RevisionRow]:
        """Newest first."""
        rows = self._db.rows(
            "SELECT number, created_at, name, summary FROM revisions"
            " WHERE flow_id = ? AND number < coalesce(?, 1 << 62) ORDER BY number DESC LIMIT ?",
            (flow_id, before, limit),
        )
        return [RevisionRow(*row) for row in rows]

    def revision_at(self, flow_id: str, time: int) -> int:
        """What the head was at that time, or the first revision if the flow is younger."""
        return int(
            self._db.value(
                "SELECT coalesce(max(number), 1) FROM revisions WHERE flow_id = ? AND created_at <= ?",
                (flow_id, time),
            )
        )

    def name_revision(self, flow_id: str, revision: int, name: str) -> None:
        self._db.write(lambda sql: _name_revision(sql, flow_id, revision, name), "flows")

    def publish(self, flow_id: str, revision: int | None) -> None:
        """Makes a revision the active one, unchecked, or with None deactivates the flow."""
        if revision is not None:
            self.text(flow_id, revision)

        def activate(sql: sqlite3.Connection) -> None:
            sql.execute(
                "UPDATE flows SET active_revision = ?, published_at = ? WHERE id = ?",
                (revision, revision and now_ms(), flow_id),
            )
            if revision is None:  # time spent switched off is not to be caught up
                sql.execute("DELETE FROM schedules WHERE flow_id = ?", (flow_id,))

        self._db.write(activate, "flows")

    def _update(self, flow_id: str, assignment: str, *values: object) -> None:
        statement = f"UPDATE flows SET {assignment} WHERE id = ?"
        if not self._db.write(lambda sql: sql.execute(statement, (*values, flow_id)).rowcount, "flows"):
            raise NotFoundError(f"There is no saved flow {flow_id!r}.")

    def put_draft(
        self,
        draft_id: str,
        flow_id: str | None,
        graph: FlowGraph,
        base: int | None = None,
        title: str = "",
        file: Path | str | None = None,
    ) -> None:
        """Putting an orphan's id takes that draft over."""
        with explained(self._db.folder):
            owner = self._db.presence.join()
        row = (
            draft_id,
            owner,
            flow_id,
            base,
            title,
            file and str(file),
            now_ms(),
            to_json(dump_graph(graph)),
        )
        self._db.write(lambda sql: sql.execute("REPLACE INTO drafts VALUES (?,?,?,?,?,?,?,?)", row).close())

    def drop_draft(self, draft_id: str) -> None:
        self._db.write(lambda sql: sql.execute("DELETE FROM drafts WHERE id = ?", (draft_id,)).close())

    def orphaned_drafts(self) -> builtins.list[Draft]:
        """Drafts whose editor has died, newest first."""
        drafts = []
        for row in self._db.rows("SELECT * FROM drafts ORDER BY updated_at DESC"):
            if self._db.presence.is_alive(row["owner"]):
                continue
            try:
                graph = read_graph(row["graph"])
            except UnreadableError as error:
                log.error("The draft of %r could not be read: %s", row["title"], error)
                continue
            file = Path(row["file"]) if row["file"] else None
            drafts.append(
                Draft(row["id"], row["flow_id"], row["base"], row["title"], file, row["updated_at"], graph)
            )
        return drafts


def _name_revision(sql: sqlite3.Connection, flow_id: str, revision: int, name: str) -> None:
    sql.execute("UPDATE revisions SET name = ? WHERE flow_id = ? AND number = ?", (name, flow_id, revision))


def _free_name(sql: sqlite3.Connection, wanted: str) -> str:
    wanted = " ".join(wanted.split()) or "Untitled"
    # "!" sorts right after a space, so the range holds the name and all its numbered forms.
    similar = "SELECT name FROM flows WHERE name >= ? AND name < ? AND deleted_at IS NULL"
    taken = {name for (name,) in sql.execute(similar, (wanted, f"{wanted}!"))}
    candidates = itertools.chain([wanted], (f"{wanted} {number}" for number in itertools.count(2)))
    return next(name for name in candidates if name not in taken)
