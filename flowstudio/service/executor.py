"""Executes stored runs: those started here, and those that fall due in the store."""

import asyncio
import contextlib
import functools
import logging
from collections import Counter
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import flowstudio  # loads the engine at the first run, which a starting window does without
from flowstudio.engine.errors import FlowError
from flowstudio.engine.host import now_ms
from flowstudio.engine.results import FlowResult, Snapshot
from flowstudio.graph.issues import FlowValidationError
from flowstudio.graph.json_text import UnreadableError
from flowstudio.service.execution import Execution, ending_of
from flowstudio.service.host import Surroundings
from flowstudio.service.queues import FolderQueues
from flowstudio.service.routine import RETRY_MS, Routine
from flowstudio.service.stored_run import StoredRun, Watchers
from flowstudio.store import run_states
from flowstudio.store.errors import LeaseLostError, NotFoundError, StoreError
from flowstudio.store.run_states import NewRun
from flowstudio.store.runs import RunStart, RunStore

if TYPE_CHECKING:
    from flowstudio.engine.handle import FlowHandle
    from flowstudio.engine.runner import FlowRunner

log = logging.getLogger(__name__)

# A burst of triggers would otherwise open a connection or a process for each run at once. The rest queue.
MAX_RUNNING_PER_FLOW = 64

# How long a step in flight may take to finish at shutdown, which spares it a repeat at the next start.
STOP_GRACE_SECONDS = 5.0

# Nobody announces a crash, so while other processes share the folder their locks are tried this often.
PEER_CHECK_MS = 1_000


@dataclass(frozen=True)
class Resumable:
    start: RunStart
    outcomes: dict[str, str]
    base: Snapshot | None


class Executor:
    def __init__(self, around: Surroundings, runs: RunStore) -> None:
        self.adopts = False  # whether it also takes up runs that no process owns
        self.on_taken: Callable[[str], object] = lambda run_id: None
        self.routine = Routine("Taking up runs", self.look)
        self.executing = around.executing
        self.next_due: int | None = None
        self._around = around
        self._db = around.db
        self._runs = runs
        self._queues = FolderQueues(self._db.folder / "queues")
        self._watched: dict[str, StoredRun] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._looking = asyncio.Lock()
        self._stranded = False

    @functools.cached_property
    def owner(self) -> str:
        return self._db.presence.join()

    @functools.cached_property
    def _shared_runner(self) -> "FlowRunner":
        return flowstudio.create_flow_runner(
            lambda builder: builder.register_blocks(), queue_adapter=self._queues
        )

    def _runner(self, start: RunStart) -> "FlowRunner":
        if "document" not in start.options:
            return self._shared_runner
        runner = flowstudio.create_flow_runner(
            lambda builder: builder.register_blocks(folder=start.folder), queue_adapter=self._queues
        )
        runner.apply_config(start.options["document"])
        return runner

    def watchers_for(self, start: RunStart, **given: Any) -> Watchers:
        """For a run that was set up earlier, perhaps by a process that has since ended."""
        from flowstudio.service.debug.reuse import Reuse

        return Watchers(**{"wrap_journal": Reuse.if_needed(self._runs, start), **given})

    def start(self, start: RunStart, watchers: Watchers) -> StoredRun:
        if self._around.stopping.is_set():
            raise StoreError("Flow Studio is stopping, so no run can start.")
        run = StoredRun(start, watchers, self._cancel_soon)
        execution = Execution(run, self._around, self.owner, {})
        handle = execution.begin(self._runner(start))
        # No effect may precede the run's row.
        handle.start_after(self._db.commit_together(run_states.add_all, NewRun(start, self.owner), "runs"))
        self._watched[start.id] = run
        self._supervise(execution, handle)
        return run

    async def take_over(self, start: RunStart, watchers: Watchers) -> StoredRun:
        """Continues an unfinished run here, which is how an interrupted test run goes on."""
        run_id = start.id
        async with self._looking:
            take = functools.partial(run_states.take_over, run_id=run_id, owner=self.owner)
            if not await self._db.commit(take, "due", "leases"):
                raise StoreError(f"The run {run_id} is running already, or has ended.")
            run = self._watched[run_id] = StoredRun(start, watchers, self._cancel_soon)
        return run

    def _supervise(self, execution: Execution, outcome: "FlowHandle | FlowResult") -> None:
        self.executing[execution.run.run_id] = execution
        execution.journal.is_patient = execution.run.run_id not in self._watched
        self._spawn(self._see_through(execution, outcome))

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.get_running_loop().create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _see_through(self, execution: Execution, outcome: "FlowHandle | FlowResult") -> None:
        run = execution.run
        stop: FlowResult | StoreError
        try:
            stop = outcome if isinstance(outcome, FlowResult) else await execution.result(outcome)
            await execution.store(stop, keep=run.run_id in self._watched)
        except LeaseLostError:
            stop = FlowResult(status="cancelled", reason=await self._why_lost(run.run_id))
        except StoreError as error:
            log.error("The run %s of %r is interrupted. %s", run.run_id, run.start.name, error)
            stop, self._stranded = error, True
        finally:
            del self.executing[run.run_id]
        waits = isinstance(stop, FlowResult) and stop.status == "suspended"
        if waits or self._stranded or self.next_due is not None or run.start.cause == "schedule":
            self.routine.poke()
        if not waits:
            self._watched.pop(run.run_id, None)
        run.report(stop)

    async def _why_lost(self, run_id: str) -> str | None:
        with contextlib.suppress(StoreError):
            row = await asyncio.to_thread(self._runs.find, run_id)
            if row and row.status == "cancelled":
                return row.message or None
        return "The run was taken from this process."

    def _cancel_soon(self, run: StoredRun, reason: Any) -> None:
        async def cancel() -> None:
            try:
                await self.cancel(run.run_id, reason)
            except StoreError as error:
                log.error("The run %s could not be cancelled. %s", run.run_id, error)

        if run.handle:
            run.handle.cancel(reason)
        # It may be on its way into a wait, where the handle no longer reaches it.
        if run.handle is None or run.handle.status == "suspended":
            self._spawn(cancel())

    async def cancel(self, run_id: str, reason: Any = None) -> bool:
        stored, message = ending_of(FlowResult(status="cancelled", reason=reason))
        ended = self._db.commit(
            lambda sql: run_states.end_unfinished(sql, run_id, stored, message),
            *("runs", "approvals", "due", "leases"),
        )
        if (execution := self.executing.get(run_id)) and execution.run.handle:
            execution.run.handle.cancel(reason)
        return await ended

    def check_leases(self) -> None:
        """Stops whatever another process has cancelled or taken."""
        if self.executing or self._watched or self._looking.locked():
            self._spawn(self._check_leases())

    async def _check_leases(self) -> None:
        async with self._looking:  # so that runs which are being taken up are included
            mine = self._unfinished()
        with contextlib.suppress(StoreError):  # then each run's next write finds out
            # Asked of the writer, so that the answer includes every run whose start is still on its way.
            held = await self._db.commit(functools.partial(run_states.held_by, owner=self.owner))
            for run_id in mine.keys() - held:
                run = mine[run_id]
                if run.handle:
                    run.handle.cancel()
                elif self._watched.pop(run_id, None):
                    run.report(FlowResult(status="cancelled", reason=await self._why_lost(run_id)))

    def _unfinished(self) -> dict[str, StoredRun]:
        return {**self._watched, **{run_id: each.run for run_id, each in self.executing.items()}}

    async def look(self) -> int | None:
        """Frees the runs of dead processes, and takes up what is due. Returns when to look again."""
        async with self._looking:
            dead, has_peers = await asyncio.to_thread(self._find_the_dead)
            for owner in dead:
                await self._db.commit(functools.partial(run_states.release, owner=owner), "runs", "due")
            try:
                await self._retry_stranded()
                self.next_due = await asyncio.to_thread(self._read_next_due, 0)
                if self.next_due is not None and self.next_due <= now_ms():
                    began = now_ms()
                    await self._take_up()
                    # Whatever is still due has to wait for a run of its flow to stop, which pokes.
                    again = await asyncio.to_thread(self._read_next_due, began + 1)
                else:
                    again = self.next_due
            except StoreError:
                self._stranded = True  # a claim may have landed although its commit was reported as failed
                raise
        return min(filter(None, [again, has_peers and now_ms() + PEER_CHECK_MS]), default=None)

    def _find_the_dead(self) -> tuple[list[str], bool]:
        presence = self._db.presence
        owners = self._db.rows(
            "SELECT owner FROM runs WHERE owner IS NOT NULL UNION SELECT owner FROM samples"
        )
        # Peers are listed first: one that dies between the two looks is then looked for again.
        has_peers = bool(presence.others())
        return [owner for (owner,) in owners if not presence.is_alive(owner)], has_peers

    def _read_next_due(self, earliest: int) -> int | None:
        due: int | None = self._db.value(
            f"SELECT wake_at FROM runs INDEXED BY runs_by_wake WHERE wake_at >= :earliest"
            f" AND {run_states.CLAIMABLE} ORDER BY wake_at LIMIT 1",
            {"owner": self.owner, "adopts": self.adopts, "earliest": earliest},
        )
        return due

    async def _retry_stranded(self) -> None:
        if self._stranded:
            self._stranded = False
            executing, at = list(self.executing), now_ms() + RETRY_MS
            await self._db.commit(
                lambda sql: run_states.retry_stranded(sql, self.owner, executing, at), "runs"
            )

    async def _take_up(self) -> None:
        if self._around.stopping.is_set():
            return
        busy = Counter(each.run.start.flow_id for each in self.executing.values())
        claim = functools.partial(
            run_states.claim,
            owner=self.owner,
            adopts=self.adopts,
            executing=set(self.executing),
            busy=busy,
            per_flow=MAX_RUNNING_PER_FLOW,
        )
        taken = await self._db.commit(claim, "runs")
        for run_id, found in await asyncio.to_thread(lambda: [(each, self._load(each)) for each in taken]):
            self.on_taken(run_id)
            if isinstance(found, Resumable):
                self._resume(found)
            elif found:
                await self._fail_unreadable(run_id, found)

    def _load(self, run_id: str) -> Resumable | str | None:
        try:
            return Resumable(
                self._runs.start_of(run_id), self._runs.outcomes(run_id), self._runs.base(run_id)
            )
        except UnreadableError as error:
            return f"Its graph could not be read. {error}"
        except NotFoundError:
            return None  # a backup was restored meanwhile

    async def _fail_unreadable(self, run_id: str, message: str) -> None:
        log.error("The run %s cannot go on. %s", run_id, message)
        result = {"status": "failed", "error": FlowError(kind="step", message=message).to_dict()}
        await self._db.commit(lambda sql: run_states.end_unfinished(sql, run_id, result, message), "runs")

    def _resume(self, found: Resumable) -> None:
        start = found.start
        run = self._watched.get(start.id)
        if run is None:
            run = StoredRun(start, self.watchers_for(start), self._cancel_soon)
        execution = Execution(run, self._around, self.owner, found.outcomes)
        # From its own snapshot, a watched run does not show its observer the finished nodes again.
        base = run.latest.snapshot if run.latest else found.base
        try:
            self._supervise(execution, execution.begin(self._runner(start), base))
        except FlowValidationError as invalid:
            issue = invalid.issues[0]
            error = FlowError(
                kind="step", message=f"The flow cannot run. {issue.message}", node_id=issue.node_id
            )
            self._supervise(execution, FlowResult(status="failed", error=error))

    async def idle(self) -> None:
        while self._tasks:
            await asyncio.wait(self._tasks)

    async def stop(self) -> None:
        """Leaves unfinished runs for the next process, once their steps in flight have had time to end."""
        self._around.stopping.set()
        await self.routine.stop()
        for execution in self.executing.values():
            execution.run.pause()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(STOP_GRACE_SECONDS):
                while any(each.is_busy for each in self.executing.values()):
                    await asyncio.sleep(0.01)
        unfinished = self._unfinished()
        for run in unfinished.values():
            if run.handle:
                run.handle.abandon()
        for task in self._tasks:
            task.cancel()
        await self.idle()
        for run in unfinished.values():
            run.report(StoreError("Flow Studio stopped before the run ended."))
        if "owner" in vars(self):
            await self._db.commit(functools.partial(run_states.release, owner=self.owner), "runs", "due")
