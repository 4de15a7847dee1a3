"""The SQLite file of a data folder. Every method may be called from any thread."""

import asyncio
import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import closing, contextmanager, suppress
from importlib import resources
from pathlib import Path
from typing import Any, TypeVar

from flowstudio.store.errors import StoreError as StoreError
from flowstudio.store.errors import explained
from flowstudio.store.home import data_folder
from flowstudio.store.jobs import Job
from flowstudio.store.presence import Presence, try_lock
from flowstudio.store.writer import Writer

FILE_NAME = "flowstudio.db"
SCHEMA_VERSION = 1
APPLICATION_ID = 0x466C6F77  # "Flow"
BUSY_SECONDS = 5.0
OLDEST_SQLITE = (3, 33)  # for UPDATE FROM

T = TypeVar("T")
Work = Callable[[sqlite3.Connection], T]
Listener = Callable[[set[str]], object]

to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def connect(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(
        path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False, cached_statements=256
    )
    connection.row_factory = sqlite3.Row
    # LIKE and lower() know the case of ASCII letters only.
    connection.create_function("casefold", 1, str.casefold, deterministic=True)
    return connection


def check_version(connection: sqlite3.Connection, path: Path) -> int:
    """The schema version, 0 for an empty file. It only reads, so a file that is refused stays untouched."""
    version, application, tables = connection.execute(
        "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_master)"
        " FROM pragma_user_version, pragma_application_id"
    ).fetchone()
    if tables and application != APPLICATION_ID:
        raise StoreError(f"{path} is not a Flow Studio database.")
    if version > SCHEMA_VERSION:
        raise StoreError(f"{path} was written by a newer version of Flow Studio. Update to open it.")
    return int(version)


class Database:
    """Reads never wait for a writer. `write` waits for the disk, so an event loop uses `commit`."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = Path(folder or data_folder()).absolute()
        self.path = self.folder / FILE_NAME
        self.presence = Presence(self.folder / "processes", self._notify)
        self._listeners: list[Listener] = []
        self._readers: list[sqlite3.Connection] = []
        self._closed = False
        with explained(self.path):
            self.writer = Writer(self._open(), self.path, self.announce)

    def _open(self) -> sqlite3.Connection:
        if sqlite3.sqlite_version_info < OLDEST_SQLITE:
            needed = ".".join(map(str, OLDEST_SQLITE))
            raise StoreError(
                f"This Python has SQLite {sqlite3.sqlite_version}, and {needed} or later is needed."
            )
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        # A folder that was there already may be open to other users. SQLite's side files take this mode too.
        with suppress(FileExistsError):
            self.path.touch(mode=0o600, exist_ok=False)
        with closing(connect(self.path)) as probe:
            is_new = check_version(probe, self.path) == 0
        if is_new:
            self._create()
        connection = connect(self.path)
        connection.executescript(
            "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON;"
            "PRAGMA journal_size_limit = 16777216; PRAGMA temp_store = MEMORY; PRAGMA cache_size = -16000"
        )
        return connection

    def _create(self) -> None:
        lock = try_lock(self.folder / "setup.lock", timeout=30)
        if lock is None:
            raise StoreError(f"The database {self.path} is locked by another program.")
        try:
            with closing(connect(self.path)) as connection:
                if check_version(connection, self.path) == 0:
                    schema = resources.files("flowstudio.store").joinpath("schema.sql").read_text("utf-8")
                    connection.executescript(
                        f"PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; BEGIN; {schema};"
                        f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {SCHEMA_VERSION};"
                        "COMMIT"
                    )
        finally:
            lock.release()

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self.writer.close()
            self.presence.leave()
            while self._readers:
                self._readers.pop().close()

    @contextmanager
    def reader(self) -> Iterator[sqlite3.Connection]:
        with explained(self.path):
            try:
                connection = self._readers.pop()
            except IndexError:
                connection = connect(self.path)
            try:
                yield connection
            finally:
                if self._closed:
                    connection.close()
                else:
                    self._readers.append(connection)

    def rows(self, sql: str, parameters: Sequence[Any] | Mapping[str, Any] = ()) -> list[sqlite3.Row]:
        with self.reader() as connection:
            return connection.execute(sql, parameters).fetchall()

    def value(self, sql: str, parameters: Sequence[Any] | Mapping[str, Any] = ()) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(sql, parameters)
        return rows[0][0] if rows else None

    def write(self, work: Work[T], *topics: str) -> T:
        """Runs `work` in a transaction and returns once that is on disk. Listeners then hear of `topics`."""
        future: Future[T] = Future()
        self.writer.submit(Job(work, future, topics))
        return future.result()

    def commit(self, work: Work[T], *topics: str) -> asyncio.Future[T]:
        """`write` for an event loop. Writes land in the order of the calls, awaited or not."""
        future = asyncio.get_running_loop().create_future()
        self.writer.submit(Job(work, future, topics))
        return future

    def commit_together(
        self, work: Callable[[sqlite3.Connection, list[T]], object], item: T, *topics: str
    ) -> asyncio.Future[None]:
        """`commit` for `work(sql, items)`, which also gets the items of calls just before and after this.

        If it raises, it is undone and given fewer items, until the one at fault is found.
        """
        future = asyncio.get_running_loop().create_future()
        self.writer.submit(Job(work, future, topics, item))
        return future

    def append(
        self, statement: str, row: Sequence[Any], loop: asyncio.AbstractEventLoop
    ) -> asyncio.Future[None]:
        """`commit` for one row of an INSERT, which shares a statement with other rows where `{rows}` is."""
        future: asyncio.Future[None] = asyncio.Future(loop=loop)
        self.writer.submit(Job(statement, future, (), row))
        return future

    def append_unawaited(self, statement: str, row: Sequence[Any]) -> None:
        """`append` from any thread, for a row that nothing depends on."""
        self.writer.submit(Job(statement, None, (), row))

    def setting(self, name: str, default: Any = None) -> Any:
        text = self.value("SELECT value FROM settings WHERE name = ?", (name,))
        return default if text is None else json.loads(text)

    def set_setting(self, name: str, value: Any, topic: str = "settings") -> None:
        row = (name, to_json(value))
        self.write(lambda sql: sql.execute("REPLACE INTO settings VALUES (?, ?)", row).close(), topic)

    def listen(self, listener: Listener) -> Callable[[], None]:
        """Calls `listener(topics)`, on any thread, after changes by this process or another."""
        self._listeners.append(listener)
        return lambda: self._listeners.remove(listener)

    def announce(self, topics: set[str]) -> None:
        self._notify(topics)
        self.presence.tell(topics)

    def _notify(self, topics: Iterable[str]) -> None:
        for listener in list(self._listeners):
            listener(set(topics))
