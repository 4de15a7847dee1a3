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


_WHAT_NOW = (
    "Put a sound backup in place with `flowstudio restore FILE`, or move the file aside to start afresh"
)
_CAUSES = {
    sqlite3.SQLITE_BUSY: "is locked by another program",
    sqlite3.SQLITE_LOCKED: "is locked by another program",
    sqlite3.SQLITE_FULL: "cannot grow, because the disk is full",
    sqlite3.SQLITE_CORRUPT: f"is damaged. {_WHAT_NOW}",
    sqlite3.SQLITE_NOTADB: f"is damaged, or is not a database. {_WHAT_NOW}",
    sqlite3.SQLITE_READONLY: "is read-only. Check its folder's permissions, and its -wal and -shm files too",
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
    except UnicodeEncodeError as error:
        raise StoreError(f"{error.object[:60]!a} is not valid Unicode text.") from error
