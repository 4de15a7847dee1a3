"""One stretch of a stored run in this process: from its start, or a wait's end, until it next stops."""

import asyncio
import sqlite3
from typing import TYPE_CHECKING, Any

from flowstudio.engine.errors import FlowError
from flowstudio.engine.results import FlowResult, Snapshot
from flowstudio.engine.setup import RunSetup
from flowstudio.service.delivery import deliver, failure_of
from flowstudio.service.events import RUN_FAILED
from flowstudio.service.host import StoredHost, Surroundings
from flowstudio.service.notifications import failure_notice
from flowstudio.service.replies import reply_without_respond
from flowstudio.service.stored_run import StoredRun
from flowstudio.store import run_states
from flowstudio.store.errors import LeaseLostError, StoreError
from flowstudio.store.journal import StoredJournal

if TYPE_CHECKING:
    from flowstudio.engine.handle import FlowHandle
    from flowstudio.engine.runner import FlowRunner


def ending_of(result: FlowResult) -> tuple[dict[str, Any], str]:
    """What is stored of a run's result, and the line that lists show for it."""
    stored = result.to_dict()
    del stored["context"]
    return stored, result.error.message if result.error else str(result.guard or result.reason or "")


class Execution:
    def __init__(self, run: StoredRun, around: Surroundings, owner: str, outcomes: dict[str, str]) -> None:
        self.run = run
        self.journal = StoredJournal(around.db, run.run_id, owner, outcomes, run.base, around.executing)
        self._start = run.start
        self._around = around
        self._owner = owner

    def begin(self, runner: "FlowRunner", base: Snapshot | None = None) -> "FlowHandle":
        """Raises FlowValidationError."""
        run, start, watchers = self.run, self._start, self.run.watchers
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

    async def result(self, handle: "FlowHandle") -> FlowResult:
        try:
            return await handle.result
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
        ending = run_states.Ending(start.id, self._owner, *ending_of(result))
        is_news = result.status == "failed" and not start.test
        if not is_news:
            topics = ("runs",) if result.status == "completed" else ("runs", "approvals")
            return await around.db.commit_together(run_states.end_all, ending, *topics)
        active = await asyncio.to_thread(around.deployments.listening_to, RUN_FAILED)

        def end_and_tell(sql: sqlite3.Connection) -> None:
            run_states.end_all(sql, [ending])
            deliver(sql, failure_of(start, ending.result["error"]), active)

        await around.db.commit(end_and_tell, "runs", "approvals", "due")
        if unnoticed:
            around.notify(failure_notice(start.name, ending.message))

    @property
    def is_busy(self) -> bool:
        """Whether stopping now would lose a step's outcome, or the run's."""
        handle = self.run.handle
        return bool(self.journal.in_flight) or handle is None or handle.status not in ("paused", "queued")
