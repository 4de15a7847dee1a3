"""The one thread that writes. Whatever arrives while a commit is under way shares the next one."""

import contextlib
import itertools
import queue
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter
from pathlib import Path
from time import perf_counter
from typing import Any

from flowstudio.store.errors import StoreError, explain
from flowstudio.store.jobs import Job, answer
from flowstudio.store.statements import ROWS_PER_STATEMENT, execute_for, spelled_out

# On a slower disk, commits stay on the writer's thread, so that timers and webhooks are not held up.
QUICK_COMMIT_SECONDS = 0.01

# These are the fault of one row, whose sender is told as it is. Any other is the database's.
_REFUSALS = (sqlite3.IntegrityError, sqlite3.DataError, ValueError, OverflowError)


class Writer:
    def __init__(
        self, connection: sqlite3.Connection, path: Path, announce: Callable[[set[str]], None]
    ) -> None:
        self._connection = connection
        self._path = path
        self._announce = announce
        self._jobs: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
        self._in_use = threading.Lock()
        self._is_quick = False
        self._closed = False
        # For a process without a window, which a wait for the disk cannot freeze.
        self.commits_in_place = False
        self._thread = threading.Thread(target=self._serve, name="store writer", daemon=True)
        self._thread.start()

    def submit(self, job: Job) -> None:
        if self._closed:
            raise StoreError(f"The database {self._path} has been closed.")
        self._jobs.put(job)

    def close(self) -> None:
        self._closed, self.commits_in_place = True, False
        self._jobs.put(None)
        self._thread.join()
        with self.held() as connection:
            connection.close()

    @contextlib.contextmanager
    def held(self) -> Iterator[sqlite3.Connection]:
        """Its connection, for what cannot be part of a transaction. Writes wait meanwhile."""
        with self._in_use:
            yield self._connection

    def try_in_place(self, statement: str, row: Sequence[Any]) -> bool:
        """Commits one row on the caller's thread, unless that means waiting for others or a slow disk."""
        if not (
            self.commits_in_place and self._is_quick and self._jobs.empty() and self._in_use.acquire(False)
        ):
            return False
        began = perf_counter()
        try:
            self._connection.execute(spelled_out(statement, 1, len(row)), row)
        except _REFUSALS:
            raise
        except sqlite3.Error as error:
            raise explain(error, self._path) from error
        finally:
            self._is_quick = perf_counter() - began < QUICK_COMMIT_SECONDS
            self._in_use.release()
        return True

    def _serve(self) -> None:
        while True:
            taken = [self._jobs.get()]
            taken += [self._jobs.get() for _ in range(self._jobs.qsize())]
            if batch := list(filter(None, taken)):
                with self._in_use:
                    self._store(batch)
                if topics := {topic for job in batch if job.topics and not job.error for topic in job.topics}:
                    self._announce(topics)
                answer(batch)
            if len(batch) < len(taken):
                return

    def _store(self, batch: list[Job]) -> None:
        began = perf_counter()
        try:
            self.commit(batch)
        except sqlite3.Error as error:
            with contextlib.suppress(sqlite3.Error):
                self._connection.rollback()
            for job in batch:
                job.error = explain(error, self._path)
        self._is_quick = perf_counter() - began < QUICK_COMMIT_SECONDS

    def commit(self, batch: list[Job]) -> None:
        """One transaction, in which a job that fails takes back only its own changes."""
        groups = [list(jobs) for _, jobs in itertools.groupby(batch, attrgetter("work"))]
        if len(groups) == 1 and isinstance(batch[0].work, str) and len(batch) <= ROWS_PER_STATEMENT:
            self._insert(batch[0].work, batch)  # a lone statement is its own transaction
            return
        self._connection.execute("BEGIN IMMEDIATE")
        for jobs in groups:
            work = jobs[0].work
            if isinstance(work, str):
                for start in range(0, len(jobs), ROWS_PER_STATEMENT):
                    self._insert(work, jobs[start : start + ROWS_PER_STATEMENT])
            elif jobs[0].row is None:
                for job in jobs:
                    self._call(work, [job])
            else:
                self._call(work, jobs)
        self._connection.execute("COMMIT")

    def _insert(self, statement: str, jobs: Sequence[Job]) -> None:
        try:
            execute_for(self._connection, statement, [job.row for job in jobs])
        except _REFUSALS as error:
            for half in _halves(jobs, error):
                self._insert(statement, half)

    def _call(self, work: Callable[..., Any], jobs: Sequence[Job]) -> None:
        sql, again = self._connection, list[Sequence[Job]]()
        sql.execute("SAVEPOINT job")
        try:
            if jobs[0].row is None:
                jobs[0].result = work(sql)
            else:
                work(sql, [job.row for job in jobs])
        except Exception as error:
            if not sql.in_transaction:
                raise  # SQLite has rolled the whole batch back, as it does on a full disk
            sql.execute("ROLLBACK TO job")
            again = _halves(jobs, explain(error, self._path) if isinstance(error, sqlite3.Error) else error)
        sql.execute("RELEASE job")
        for half in again:
            self._call(work, half)


def _halves(jobs: Sequence[Job], error: Exception) -> list[Sequence[Job]]:
    """What to try again of jobs that failed together. One that failed alone is to blame."""
    if len(jobs) == 1:
        jobs[0].error = error
        return []
    return [jobs[: len(jobs) // 2], jobs[len(jobs) // 2 :]]
