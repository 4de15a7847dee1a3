"""Why the store could not do something, in a sentence for the user."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class StoreError(Exception):
    pass


class NotFoundError(StoreError):
    """No flow, revision or run goes by that name."""


class LeaseLostError(StoreError):
    """The run is no longer this process's to execute."""


_CAUSES = {
    sqlite3.SQLITE_BUSY: "is locked by another program",
    sqlite3.SQLITE_LOCKED: "is locked by another program",
    sqlite3.SQLITE_FULL: "cannot grow, because the disk is full",
    sqlite3.SQLITE_CORRUPT: "is damaged",
    sqlite3.SQLITE_NOTADB: "is damaged, or is not a database",
    sqlite3.SQLITE_READONLY: "is read-only",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened",
    sqlite3.SQLITE_IOERR: "cannot be read or written: the disk is full or failing",
}


def explain(error: sqlite3.Error | OSError, path: Path) -> StoreError:
    if isinstance(error, OSError):
        explained = StoreError(f"{error.filename or path} cannot be used: {error.strerror or error}.")
    else:
        cause = _CAUSES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, f"refused a request: {error}")
        explained = StoreError(f"The database {path} {cause}.")
    explained.__cause__ = error
    return explained


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        raise explain(error, path) from error
