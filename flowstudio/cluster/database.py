"""The cluster's PostgreSQL database, in whose transactions DBOS workflows are enqueued too."""

import asyncio
import hashlib
import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib.resources import files
from typing import Any, TypeVar

import psycopg
import sqlalchemy
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions
from sqlalchemy.exc import DBAPIError, InterfaceError, OperationalError

from flowstudio.cluster.address import Address
from flowstudio.store.database import to_json
from flowstudio.store.errors import StoreError
from flowstudio.store.run_states import storable

log = logging.getLogger(__name__)

SCHEMA_VERSION = 1
APPLICATION = "flowstudio"
# DBOS would otherwise derive it from the source, and an upgraded worker would ignore the runs of older ones.
APPLICATION_VERSION = f"flowstudio-{SCHEMA_VERSION}"

CONNECTIONS = 6
RETRY_SECONDS = (0.1, 0.2, 0.5, 1.0, 2.0)  # and then the last, for as long as it takes

T = TypeVar("T")


class UnavailableError(StoreError):
    """The database is down, full, read-only or out of reach. The same request may succeed later."""


def digest(*parts: object) -> str:
    return hashlib.sha256(to_json(parts).encode()).hexdigest()[:32]


def _storable(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_storable, value))
    return storable(value).replace("\0", "\ufffd") if isinstance(value, str) else value


class Sql:
    """One connection, inside a transaction unless it came from `Database.once`."""

    def __init__(self, connection: sqlalchemy.Connection, dbos: DBOSClient) -> None:
        self._connection = connection
        self._dbos = dbos

    def rows(self, query: str, *values: Any) -> Sequence[Any]:
        result = self._connection.exec_driver_sql(query, tuple(map(_storable, values)))
        return result.all() if result.returns_rows else ()

    def row(self, query: str, *values: Any) -> Any:
        return next(iter(self.rows(query, *values)), None)

    def value(self, query: str, *values: Any) -> Any:
        row = self.row(query, *values)
        return row and row[0]

    def run(self, query: str, *values: Any) -> None:
        self.rows(query, *values)

    def lock(self, name: str, *, shared: bool = False) -> None:
        """Held until the transaction ends."""
        self.run(f"SELECT pg_advisory_xact_lock{'_shared' * shared}(hashtextextended(%s, 0))", name)

    def enqueue(self, options: EnqueueOptions, *arguments: Any) -> None:
        options["app_version"] = APPLICATION_VERSION
        self._dbos.enqueue_in_transaction(self._connection, options, *arguments)


def create_engine(address: Address, *, idle_seconds: float, search_path: bool = True) -> sqlalchemy.Engine:
    engine = sqlalchemy.create_engine(
        address.url,
        pool_size=CONNECTIONS,
        max_overflow=CONNECTIONS,
        pool_pre_ping=True,
        hide_parameters=True,
        # Without these, a request to a server that has vanished would hang for a quarter of an hour.
        connect_args={"tcp_user_timeout": 30_000, "keepalives_idle": 15, "keepalives_interval": 5},
    )

    @sqlalchemy.event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        # A process that freezes in a transaction would otherwise keep its runs locked against their heir.
        connection.execute(f"SET idle_in_transaction_session_timeout = {round(idle_seconds * 1000)}")
        connection.execute("SET default_transaction_isolation = 'read committed'")
        if search_path:
            connection.execute("SET search_path = flowstudio")
        connection.commit()

    @sqlalchemy.event.listens_for(engine, "handle_error")
    def reconnect_if_read_only(context: sqlalchemy.engine.ExceptionContext) -> None:
        # As in a failover. DBOS retries only after a lost connection, and would leave a named queue blocked.
        if isinstance(context.original_exception, psycopg.errors.ReadOnlySqlTransaction):
            context.is_disconnect = True

    return engine


class Database:
    """Its plain methods wait for the network, so an event loop uses the others."""

    def __init__(self, address: Address, *, idle_seconds: float = 15) -> None:
        self.address = address
        self._engine = create_engine(address, idle_seconds=idle_seconds)
        self._autocommit = self._engine.execution_options(isolation_level="AUTOCOMMIT")
        # Its own, so that slow blocks cannot hold up a heartbeat, and no workflow's context leaks in.
        self._threads = ThreadPoolExecutor(CONNECTIONS, "flowstudio-cluster")
        self.dbos = DBOSClient(
            system_database_engine=self._engine,
            serializer=DBOSPortableJSONSerializer(),
            application_name=APPLICATION,
            lazy=True,
            retry_connection_errors=False,
        )

    def open(self, *, create: bool) -> None:
        version = self.once(_version)
        if version is None and not create:
            raise StoreError(f"There is no cluster in {self.address}. Start a worker there, or deploy to it.")
        if version is None:
            with self.explained():
                DBOS.migrate(self.address.url.render_as_string(hide_password=False))
            version = self.transact(_create)
        if version > SCHEMA_VERSION:
            raise StoreError(
                f"The cluster in {self.address} was set up by a newer Flow Studio (its tables have version"
                f" {version}, and this one knows {SCHEMA_VERSION}). Upgrade to use it."
            )

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._engine.dispose()

    def once(self, work: Callable[[Sql], T]) -> T:
        """For reading, or for a single statement, which then needs no round trips to begin and commit."""
        with self.explained(), self._autocommit.connect() as connection:
            return work(Sql(connection, self.dbos))

    def rows(self, query: str, *values: Any) -> Sequence[Any]:
        return self.once(lambda sql: sql.rows(query, *values))

    def value(self, query: str, *values: Any) -> Any:
        return self.once(lambda sql: sql.value(query, *values))

    def transact(self, work: Callable[[Sql], T]) -> T:
        with self.explained():
            while True:
                try:
                    with self._engine.begin() as connection:
                        return work(Sql(connection, self.dbos))
                except DBAPIError as error:
                    if not isinstance(error.orig, psycopg.errors.DeadlockDetected):
                        raise

    async def attempt(self, work: Callable[[Sql], T], *, once: bool = False) -> T:
        call = self.once if once else self.transact
        return await asyncio.get_running_loop().run_in_executor(self._threads, call, work)

    async def insist(self, work: Callable[[Sql], T], *, once: bool = False) -> T:
        """Waits out an outage. `work` must be harmless to repeat, since a commit can land unconfirmed."""
        failures = 0
        while True:
            try:
                return await self.attempt(work, once=once)
            except UnavailableError as error:
                if not failures:
                    log.warning("Waiting for the database. %s", error)
            await asyncio.sleep(RETRY_SECONDS[min(failures, len(RETRY_SECONDS) - 1)])
            failures += 1

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except sqlalchemy.exc.TimeoutError:
            raise UnavailableError(f"The database {self.address} is too busy to answer.") from None
        except DBAPIError as error:
            cause = (
                str(error.orig).partition("\n")[0].rpartition("failed: ")[2].removeprefix("FATAL:").strip()
            )
            passes = error.connection_invalidated or isinstance(error, OperationalError | InterfaceError)
            if passes and not isinstance(error.orig, psycopg.errors.ProgramLimitExceeded):
                raise UnavailableError(f"The database {self.address} is not available: {cause}.") from None
            raise StoreError(f"The database {self.address} refused a request: {cause}.") from None


def _version(sql: Sql) -> int | None:
    exists = sql.value("SELECT 1 FROM pg_tables WHERE schemaname = 'flowstudio' AND tablename = 'version'")
    return int(sql.value("SELECT number FROM flowstudio.version")) if exists else None


def _create(sql: Sql) -> int:
    sql.lock("flowstudio schema")
    if (version := _version(sql)) is not None:
        return version
    sql.run(files(__package__).joinpath("schema.sql").read_text())
    sql.run("INSERT INTO version VALUES (%s)", SCHEMA_VERSION)
    return SCHEMA_VERSION
