"""Blocks that read and write SQLite and PostgreSQL databases."""

import asyncio
import contextlib
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import Field

from flowstudio.blocks.connection_kinds import connection_of
from flowstudio.blocks.databases.inserting import insert_rows
from flowstudio.blocks.databases.sessions import Session, read_rows
from flowstudio.blocks.databases.statements import split_statements
from flowstudio.blocks.items import as_objects
from flowstudio.blocks.text import shorten
from flowstudio.engine.calling import on_thread
from flowstudio.engine.context import BlockContext
from flowstudio.engine.declare import block
from flowstudio.engine.host import BlockError
from flowstudio.graph.configs import ActionConfig
from flowstudio.graph.fields import (
    ConnectionKinds,
    ConnectionRef,
    Expression,
    FilePath,
    Kind,
    Mark,
    Multiline,
    ShownWhen,
    Text,
)

FAMILY = "Databases"

# A query that runs away, or waits for a lock, would hold its run for ever. A step's timeout replaces this.
DEFAULT_SECONDS = 300

_TEMPLATE = re.compile(r"\{\{\s*(\w+\(|input\b|(vars|steps|loop|error)\.)")

T = TypeVar("T")


class DatabaseConfig(ActionConfig):
    database: Literal["sqlite", "postgresql"] = "sqlite"
    path: Annotated[FilePath, Mark.ESSENTIAL, Mark.NEW_FILE, ShownWhen("database", "sqlite")] = Field(
        "", title="File", examples=["orders.db"]
    )
    connection: Annotated[
        ConnectionRef, ConnectionKinds(("database",)), Mark.ESSENTIAL, ShownWhen("database", "postgresql")
    ] = ""


async def _in_transaction(
    config: DatabaseConfig, context: BlockContext, work: Callable[[Session], T], sql: str | None = None
) -> T:
    """All of the work is committed or, after an error, a timeout or a cancel, none of it."""
    is_file = config.database == "sqlite"
    connection = None if is_file else await connection_of(context, config.connection, ("database",))
    opened: list[Session] = []

    def run() -> T:
        if connection:
            from flowstudio.blocks.databases.postgres import open_postgres

            opening = open_postgres(connection)
        else:
            from flowstudio.blocks.databases.sqlite import open_sqlite

            statements = None if sql is None else [each.text for each in split_statements(sql)]
            opening = open_sqlite(Path(config.path), context.signal, statements)
        with opening as session:
            opened.append(session)
            if not context.signal.is_set():
                result = work(session)
                if not context.signal.is_set():
                    return result
            raise BlockError("The step was stopped.")

    try:
        async with asyncio.timeout(None if config.timeout else DEFAULT_SECONDS):
            result: T = await on_thread(run)
            return result
    except (TimeoutError, asyncio.CancelledError) as error:
        context.signal.set()
        for session in opened:
            with contextlib.suppress(RuntimeError):  # the program is ending
                asyncio.get_running_loop().run_in_executor(None, session.interrupt)
        if isinstance(error, TimeoutError):
            raise BlockError("The database timed out. Set a longer Timeout to wait for it.") from None
        raise


class QueryConfig(DatabaseConfig):
    sql: Annotated[Multiline, Mark.ESSENTIAL] = Field(
        "",
        title="SQL",
        description="Write :name where a value goes. Several statements succeed or fail together.",
        examples=["SELECT * FROM orders WHERE total > :least"],
    )
    parameters: Annotated[dict[str, Any], Kind.DATA] = Field({}, description="The value of each :name.")


def _query_problems(config: QueryConfig) -> Iterator[str]:
    if any(_TEMPLATE.search(statement.text) for statement in split_statements(config.sql)):
        yield "Values do not go into SQL with {{ }}. Write :name there, and add it under Parameters."


@block(
    "sql.query",
    title="Run SQL",
    family=FAMILY,
    icon="database",
    summary=lambda config: shorten(config.sql),
    check=_query_problems,
    keywords=("sqlite", "postgres", "select", "update", "delete", "database", "query"),
)
async def query(config: QueryConfig, context: BlockContext) -> dict[str, Any]:
    """Runs SQL with bound parameters. The result has `rows`, `columns`, and how many rows `changed`."""

    def work(session: Session) -> dict[str, Any]:
        result: dict[str, Any] = {"rows": [], "columns": [], "changed": 0}
        for statement in split_statements(config.sql):
            text, values = statement.bound(config.parameters, session.marker)
            with session.run(text, values) as outcome:
                if outcome.columns:
                    result["columns"], result["rows"] = read_rows(outcome, context)
                result["changed"] += outcome.changed()
        return result

    return await _in_transaction(config, context, work, config.sql)


class InsertConfig(DatabaseConfig):
    table: Annotated[Text, Mark.ESSENTIAL] = Field("", examples=["orders"])
    rows: Annotated[Expression, Mark.ESSENTIAL] = Field(
        "", description="Objects whose fields are the columns.", examples=["steps.orders.body"]
    )
    key: list[str] = Field([], title="Key columns", description="They identify a row.", examples=["id"])
    if_exists: Literal["update", "skip", "fail"] = Field(
        "update", title="If the key exists", description="Without key columns, every row is added."
    )
    create: bool = Field(True, title="Create the table if it is missing")


@block(
    "sql.insert",
    title="Insert rows",
    family=FAMILY,
    icon="database-zap",
    summary=lambda config: shorten(f"into {config.table}") if config.table else "",
    keywords=("sqlite", "postgres", "upsert", "bulk", "database", "save"),
)
async def insert(config: InsertConfig, context: BlockContext) -> dict[str, Any]:
    """Adds rows to a table, or updates those whose key is there. The result says how many `changed`."""

    def work(session: Session) -> dict[str, Any]:
        rows = as_objects([config.rows] if isinstance(config.rows, dict) else config.rows, "rows")
        key = [name.strip() for name in config.key if name.strip()]
        changed = insert_rows(session, config.table.strip(), rows, key, config.if_exists, config.create)
        return {"count": len(rows), "changed": changed}

    return await _in_transaction(config, context, work)
