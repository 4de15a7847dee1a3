"""The one thread that writes. Whatever arrives while a commit is under way shares the next one."""

import asyncio
import contextlib
import itertools
import queue
import sqlite3
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from flowstudio.store.errors import explain

# Keeps a statement well under SQLite's limit on parameters, and the number of distinct statements small.
ROWS_PER_STATEMENT = 100

# On a slower disk, commits stay on the writer's thread, so that timers and webhooks are not held up.
QUICK_COMMIT_SECONDS = 0.01


@dataclass(slots=True)
class Job:
    """A function of the connection, or an INSERT whose `{rows}` stands for `row` and its neighbours."""

    work: Callable[[sqlite3.Connection], Any] | str
    future: "asyncio.Future[Any] | Future[Any] | None"
    topics: Sequence[str] = ()
    row: Sequence[Any] = ()
    result: Any = None
    error: BaseException | None = None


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
        self.submit = self._jobs.put
        self._thread = threading.Thread(target=self._serve, name="store writer", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._jobs.put(None)
        self._thread.join()
        self._connection.close()

    def try_in_place(self, statement: str, row: Sequence[Any]) -> bool:
        """Commits one row on the caller's thread, unless that means waiting for others or a slow disk."""
        if not (self._is_quick and self._jobs.empty() and self._in_use.acquire(blocking=False)):
            return False
        job = Job(statement, None, (), row)
        try:
            self._store([job])
        finally:
            self._in_use.release()
        if job.error:
            raise job.error
        return True

    def _serve(self) -> None:
        while True:
            taken = [self._jobs.get()]
            while not self._jobs.empty():
                taken.append(self._jobs.get())
            if batch := [job for job in taken if job]:
                with self._in_use:
                    self._store(batch)
                if topics := {topic for job in batch if job.topics and not job.error for topic in job.topics}:
                    self._announce(topics)
                _deliver(batch)
            if len(batch) < len(taken):
                return

    def _store(self, batch: list[Job]) -> None:
        began = time.perf_counter()
        try:
            self.commit(batch)
        except sqlite3.Error as error:
            with contextlib.suppress(sqlite3.Error):
                self._connection.rollback()
            for job in batch:
                job.error = explain(error, self._path)
        self._is_quick = time.perf_counter() - began < QUICK_COMMIT_SECONDS

    def commit(self, batch: list[Job]) -> None:
        """One transaction, in which a job that fails takes back only its own changes."""
        first = batch[0]
        if len(batch) == 1 and isinstance(first.work, str):
            self._insert(first.work, batch)  # a lone statement is its own transaction
            return
        self._connection.execute("BEGIN IMMEDIATE")
        for work, group in itertools.groupby(batch, lambda job: job.work):
            jobs = list(group)
            if isinstance(work, str):
                for start in range(0, len(jobs), ROWS_PER_STATEMENT):
                    self._insert(work, jobs[start : start + ROWS_PER_STATEMENT])
            else:
                for job in jobs:
                    self._call(work, job)
        self._connection.execute("COMMIT")

    def _insert(self, statement: str, jobs: list[Job]) -> None:
        # One statement for many rows: each call into SQLite has to win the interpreter lock back.
        rows = ",".join([f"({','.join('?' * len(jobs[0].row))})"] * len(jobs))
        try:
            self._connection.execute(statement.format(rows=rows), [cell for job in jobs for cell in job.row])
        except (sqlite3.IntegrityError, sqlite3.DataError, ValueError, OverflowError) as error:
            if len(jobs) == 1:
                jobs[0].error = error
            else:
                for job in jobs:
                    self._insert(statement, [job])

    def _call(self, work: Callable[[sqlite3.Connection], Any], job: Job) -> None:
        self._connection.execute("SAVEPOINT job")
        try:
            job.result = work(self._connection)
        except Exception as error:
            if not self._connection.in_transaction:
                raise  # SQLite has rolled the whole batch back, as it does on a full disk
            self._connection.execute("ROLLBACK TO job")
            job.error = explain(error, self._path) if isinstance(error, sqlite3.Error) else error
        self._connection.execute("RELEASE job")


def _deliver(batch: list[Job]) -> None:
    by_loop: dict[asyncio.AbstractEventLoop, list[Job]] = {}
    for job in batch:
        if isinstance(job.future, Future):
            if job.future.set_running_or_notify_cancel():
                _settle([job])
        elif job.future is not None:
            by_loop.setdefault(job.future.get_loop(), []).append(job)
    for loop, jobs in by_loop.items():
        with contextlib.suppress(RuntimeError):  # the loop has closed, so nobody is waiting
            loop.call_soon_threadsafe(_settle, jobs)


def _settle(jobs: list[Job]) -> None:
    for job in jobs:
        if job.future is None or job.future.done():
            continue
        if job.error:
            job.future.set_exception(job.error)
        else:
            job.future.set_result(job.result)
