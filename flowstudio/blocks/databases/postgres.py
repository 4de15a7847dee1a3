"""A transaction on a PostgreSQL server."""

import contextlib
import itertools
import json
import re
from collections.abc import Generator, Iterator, Sequence
from typing import Any, cast

import psycopg
from psycopg.types.string import TextLoader

from flowstudio.blocks.connection_kinds import DatabaseSettings
from flowstudio.blocks.databases.sessions import Outcome, Session, quoted
from flowstudio.blocks.network import is_this_computer
from flowstudio.engine.host import BlockError, Connection
from flowstudio.expressions import to_text

CONNECT_SECONDS = 15

_SSL_MODES = {"verify": "verify-full", "encrypt": "require", "none": "disable"}


class _Postgres:
    # Not BIGINT: a column of whole prices today has cents tomorrow.
    types = {"integer": "NUMERIC", "number": "NUMERIC", "boolean": "BOOLEAN", "any": "TEXT"}
    types |= {"text": "TEXT", "json": "JSONB"}

    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self._connection = connection

    def marker(self, number: int) -> str:
        return f"${number}"

    def table_name(self, name: str) -> str:
        return ".".join(map(quoted, name.split(".", 1)))

    def has_table(self, quoted_name: str) -> bool:
        return bool(
            self._connection.execute("SELECT 1 WHERE to_regclass($1) IS NOT NULL", [quoted_name]).rowcount
        )

    def check_fit(self, quoted_name: str, rows: list[dict[str, Any]]) -> None:
        """The server refuses a whole number that its column cannot hold."""

    @contextlib.contextmanager
    def run(self, sql: str, values: Sequence[Any]) -> Iterator[Outcome]:
        # Numbers and booleans keep their type here, for SELECT :n and for arithmetic.
        bound = [value if isinstance(value, int | float) else _as_text(value) for value in values]
        sql = _without_empty_lists(sql)
        with self._connection.cursor() as cursor:
            if re.match(r"select\b(?!.*\binto\b)", sql, re.I | re.DOTALL):
                # Row by row, so that a result past the limit is refused before it fills memory.
                with contextlib.closing(
                    cast(Generator[Any, None, None], cursor.stream(sql, bound))
                ) as stream:
                    if (first := next(stream, None)) is not None:
                        yield Outcome(_columns(cursor), itertools.chain([first], stream), lambda: 0)
                        return
                yield Outcome(self._described(), (), lambda: 0)
                return
            cursor.execute(sql, bound)
            writes = (cursor.statusmessage or "").startswith(("INSERT", "UPDATE", "DELETE", "MERGE"))
            yield Outcome(_columns(cursor), cursor, lambda: cursor.rowcount if writes else 0)

    def _described(self) -> list[str]:
        """The columns of the last statement, which a stream without rows does not report."""
        result = self._connection.pgconn.describe_prepared(b"")
        return [(result.fname(number) or b"").decode() for number in range(result.nfields)]

    def run_many(self, sql: str, rows: list[list[Any]]) -> int:
        with self._connection.cursor() as cursor:
            # As text, which the server reads as the column's own type, and refuses rather than rounds.
            cursor.executemany(sql, ([*map(_as_text, row)] for row in rows))
            return cursor.rowcount

    def interrupt(self) -> None:
        with contextlib.suppress(psycopg.Error):
            self._connection.cancel_safe(timeout=CONNECT_SECONDS)


def _columns(cursor: psycopg.Cursor[Any]) -> list[str]:
    return [column.name for column in cursor.description or ()]


def _without_empty_lists(sql: str) -> str:
    """SQLite reads IN (), and PostgreSQL needs it spelled otherwise."""

    def spelled(found: re.Match[str]) -> str:
        return found[1] or ("<> ALL('{}')" if found[2] else "= ANY('{}')")

    return re.sub(r"""('[^']*'|"[^"]*")|\b(not\s+)?in\s*\(\s*\)""", spelled, sql, flags=re.I)


def _as_text(value: Any) -> str | None:
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False)
    return None if value is None else to_text(value)


def libpq_parameters(connection: Connection) -> dict[str, Any]:
    settings = DatabaseSettings.model_validate(connection.settings)
    local = is_this_computer(settings.host) or settings.host.startswith("/")
    mode = _SSL_MODES.get(settings.security, "prefer" if local else "verify-full")
    return {
        "host": settings.host,
        "port": settings.port or 5432,
        "dbname": settings.database,
        "user": settings.username,
        "password": connection.secret,
        "sslmode": mode,
        "sslrootcert": (settings.ca_file or _system_authorities()) if mode == "verify-full" else None,
    }


@contextlib.contextmanager
def open_postgres(connection: Connection) -> Iterator[Session]:
    try:
        with psycopg.connect(
            **libpq_parameters(connection),
            connect_timeout=CONNECT_SECONDS,
            application_name="Flow Studio",
            client_encoding="utf8",
            cursor_factory=psycopg.RawCursor,
            prepare_threshold=None,  # connection poolers do not keep prepared statements
        ) as opened:
            opened.adapters.register_loader("interval", TextLoader)
            yield _Postgres(opened)
    except psycopg.Error as error:
        said = filter(None, (error.diag.message_primary, error.diag.message_detail, error.diag.message_hint))
        text = ". ".join(part.rstrip(".") for part in said) or " ".join(str(error).split())
        raise BlockError(f"PostgreSQL, on “{connection.name}”: {text.rstrip('.')}.") from None


def _system_authorities() -> str:
    """The driver has an OpenSSL of its own, which does not know where this system keeps them."""
    import ssl

    return ssl.get_default_verify_paths().cafile or "system"
