"""One stretch of a stored run in this process: from its start, or a wait's end, until it next stops."""

import asyncio
import sqlite3
import weakref
from typing import TYPE_CHECKING, Any

from flowstudio.engine.errors import FlowError
from flowstudio.engine.results import FlowResult, Snapshot
from flowstudio.service.delivery import deliver, failure_of
from flowstudio.service.host import StoredHost, Surroundings
from flowstudio.service.replies import reply_without_respond
from flowstudio.service.stored_run import StoredRun
from flowstudio.store import run_states
from flowstudio.store.errors import LeaseLostError, StoreError
from flowstudio.store.journal import ROWS_PER_BASE, StoredJournal

if TYPE_CHECKING:
    from flowstudio.engine.handle import FlowHandle
    from flowstudio.engine.runner import FlowRunner

# A large context is written less often, so that bases never cost much more than the rows between them.
BASE_BYTES_PER_ROW = 100

# A base leaves these out, since the run's program holds them once for all runs.
PROGRAM_KEYS = ("graph", "flows")


def ending_of(result: FlowResult) -> tuple[dict[str, Any], str]:
    """What is stored of a run's result, and the line that lists show for it."""
    stored = {key: value for key, value in result.to_dict().items() if key != "context"}
    return stored, result.error.message if result.error else str(result.guard or result.reason or "")


class Execution:
    def __init__(self, run: StoredRun, around: Surroundings, owner: str, outcomes: dict[str, str]) -> None:
        self.run = run
        # Weakly, or a finished run's data would stay in memory until the collector's next full pass.
        save_base = weakref.WeakMethod(self._save_base)
        self.journal = StoredJournal(
            around.db,
            run.run_id,
            owner,
            outcomes,
            base_due=lambda: save() if (save := save_base()) else None,
            is_alone=lambda: len(around.executing) == 1,
        )
        self._start = run.start
        self._around = around
        self._owner = owner

    def begin(self, runner: "FlowRunner", base: Snapshot | None = None) -> "FlowHandle":
        """Raises FlowValidationError."""
        run, start, watchers = self.run, self._start, self.run.watchers
        from flowstudio.engine.setup import RunSetup

        setup = RunSetup(
            run_id=start.id,
            started_at=start.started_at,
            flows=start.program.flows,
            host=StoredHost(self._around, start, self._owner, self.journal),
            journal=watchers.wrap_journal(self.journal) if watchers.wrap_journal else self.journal,
            observer=watchers.observer,
        )
        if base:
            whole = {**base, "graph": start.program.graph, "flows": start.program.flows}
            run.handle = runner.restore(whole, on_event=watchers.on_event, setup=setup)
        else:
            run.handle = runner.run(start.program.graph, start.input, on_event=watchers.on_event, setup=setup)
        if run.paused:
            run.handle.pause()
        return run.handle

    def _save_base(self) -> None:
        def plan_the_next(saved: asyncio.Future[int]) -> None:
            size = 0 if saved.exception() else saved.result()  # without a base, a restore only takes longer
            self.journal.rows_until_base = max(ROWS_PER_BASE, size // BASE_BYTES_PER_ROW)

        if self.run.handle:
            whole = {**self.run.handle.get_snapshot(), "status": "running"}
            base = {key: value for key, value in whole.items() if key not in PROGRAM_KEYS}
            saved = self._around.db.commit(
                lambda sql: run_states.save_base(sql, self._start.id, self._owner, base)
            )
            saved.add_done_callback(plan_the_next)

    async def result(self, handle: "FlowHandle") -> FlowResult:
        try:
            if self.journal.created:
                await self.journal.created
            return await handle.get_result()
        except sqlite3.IntegrityError as error:
            raise LeaseLostError from error
        except StoreError:
            handle.abandon()
            raise
        except Exception as error:  # from a wrapper around the journal; going on would only repeat it
            return FlowResult(status="failed", error=FlowError(kind="step", message=str(error), cause=error))

    async def store(self, result: FlowResult, *, keep: bool) -> None:
        """`keep` leaves a waiting run with this process, whose caller is watching it."""
        start, around = self._start, self._around
        if result.status == "suspended":
            await around.db.commit(
                lambda sql: run_states.suspend(
                    sql,
                    start.id,
                    self._owner,
                    wake_at=result.wake_at,
                    reason=str(result.reason or ""),
                    keep=keep,
                ),
                "runs",
            )
        else:
            await self._end(result, unnoticed=not keep or self.run.latest is not None)
        if start.id in around.senders:
            around.reply(start.id, reply_without_respond(start.id, result.status))

    async def _end(self, result: FlowResult, *, unnoticed: bool) -> None:
        """`unnoticed` unless whoever started the run is still looking at it."""
        start, around = self._start, self._around
        stored, message = ending_of(result)
        is_news = result.status == "failed" and not start.test
        active = await asyncio.to_thread(around.deployments.current) if is_news else []

        def end(sql: sqlite3.Connection) -> None:
            run_states.end(sql, run_states.leased(sql, start.id, self._owner), stored, message)
            if is_news:
                deliver(sql, failure_of(start, stored["error"]), active)

        topics = [
            "runs",
            *(["approvals"] if result.status != "completed" else []),
            *(["due"] if is_news else []),
        ]
        await around.db.commit(end, *topics)
        if is_news and unnoticed:
            around.notify(f"{start.name or 'A flow'} failed", message)

    @property
    def is_busy(self) -> bool:
        """Whether stopping now would lose a step's outcome, or the run's."""
        handle = self.run.handle
        return bool(self.journal.in_flight) or handle is None or handle.status not in ("paused", "queued")
