"""Executes the turns that DBOS assigns to this worker."""

import asyncio
import contextlib
import json
import logging
from dataclasses import dataclass
from typing import Any
from weakref import WeakValueDictionary

from flowstudio.cluster import run_states
from flowstudio.cluster.database import Database, Sql
from flowstudio.cluster.deployed import deliver
from flowstudio.cluster.host import WorkerHost
from flowstudio.cluster.lease import Lease
from flowstudio.cluster.runs import outcomes_of, start_from
from flowstudio.engine.errors import FlowError
from flowstudio.engine.handle import FlowHandle
from flowstudio.engine.results import FlowResult
from flowstudio.engine.runner import create_flow_runner
from flowstudio.engine.setup import RunSetup
from flowstudio.graph.issues import FlowValidationError
from flowstudio.service.connections import Connections
from flowstudio.service.delivery import failure_of
from flowstudio.service.execution import ending_of
from flowstudio.service.stored_run import base_of
from flowstudio.store.errors import LeaseLostError
from flowstudio.store.runs import RunStart

log = logging.getLogger(__name__)

# A run that kills its worker, say by exhausting memory, would otherwise go on to kill every other for ever.
MAX_TAKEOVERS = 10


@dataclass(frozen=True)
class Execution:
    lease: Lease
    handle: FlowHandle


class Turns:
    def __init__(self, db: Database, connections: Connections, worker: str, max_runs: int) -> None:
        self.executing: dict[int, Execution] = {}
        self.draining = asyncio.Event()
        self._db = db
        self._connections = connections
        self._worker = worker
        self._slots = asyncio.Semaphore(max_runs)
        self._one_at_a_time: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()
        self._runner = create_flow_runner(lambda builder: builder.register_blocks())

    async def take(self, run: int, turn: int) -> None:
        """Returns only once the turn is over or is another worker's, since DBOS then forgets it."""
        # A run that was lost can come back while its first execution is still winding down.
        async with self._one_at_a_time.setdefault(run, asyncio.Lock()), self._slots:
            while not self.draining.is_set():
                try:
                    if await self._execute(run, turn):
                        return
                except LeaseLostError as error:
                    log.warning("%s", error)
                except Exception as error:  # DBOS would not try again, and the run would never end
                    return await self._give_up(run, turn, error)
            await self._db.insist(lambda sql: run_states.hand_over(sql, run, turn, self._worker))

    async def _give_up(self, run: int, turn: int, error: Exception) -> None:
        log.error("Run %s cannot go on.", run, exc_info=error)
        ending = ending_of(_failure(f"It cannot go on. {self._connections.mask(str(error))}"))
        with contextlib.suppress(LeaseLostError):
            await Lease(self._db, run, turn, self._worker, {}).write(
                lambda sql: run_states.end(sql, run, *ending)
            )

    async def _execute(self, run: int, turn: int) -> bool:
        """False if it was abandoned on the way."""
        row = await self._db.insist(lambda sql: run_states.claim(sql, run, turn, self._worker), once=True)
        if row is None:
            return True
        # The journal is read after the claim, from when no earlier owner can add to it.
        start, outcomes = await self._db.insist(
            lambda sql: (start_from(sql, row), outcomes_of(sql, row.id)), once=True
        )
        lease = Lease(self._db, run, turn, self._worker, outcomes)
        if (result := await self._walk(row, start, lease)) is None:
            return False
        await lease.write(lambda sql: _store(sql, run, start, result))
        if result.error:
            log.error("Run %s of %s failed. %s", run, start.name, result.error.message)
        return True

    async def _walk(self, row: Any, start: RunStart, lease: Lease) -> FlowResult | None:
        if row.recovery_attempts > MAX_TAKEOVERS + 1:
            return _failure(
                f"It was given up after more than {MAX_TAKEOVERS} workers stopped while running it."
            )
        if self.draining.is_set():
            return None
        try:
            handle = self._begin(start, row.base, lease)
        except FlowValidationError as invalid:
            issue = invalid.issues[0]
            return _failure(f"The flow cannot run on {self._worker}. {issue.message}", issue.node_id)
        self.executing[lease.run] = Execution(lease, handle)
        try:
            return await handle.get_result()
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            return None
        except LeaseLostError:
            raise
        except Exception as error:  # the database refuses an outcome; going on would only repeat it
            return _failure(str(error))
        finally:
            del self.executing[lease.run]

    def _begin(self, start: RunStart, base: str | None, lease: Lease) -> FlowHandle:
        self._connections.hide(self._db.address.password)
        program = start.program
        setup = RunSetup(
            run_id=start.id,
            started_at=start.started_at,
            flows=program.flows,
            host=WorkerHost(self._db, self._connections, start, lease),
            journal=lease,
        )
        if base is None:
            return self._runner.run(program.graph, start.input, setup=setup)
        snapshot = {**json.loads(base), "graph": program.graph, "flows": program.flows}
        return self._runner.restore(snapshot, setup=setup)

    async def drain(self, seconds: float) -> None:
        """Lets each step in flight end, within `seconds`, and then hands its run to the other workers."""
        self.draining.set()
        for execution in self.executing.values():
            execution.handle.pause()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while self.executing:
                    await asyncio.sleep(0.02)
                    for execution in self.executing.values():
                        if not execution.lease.in_flight:
                            execution.handle.abandon()
        for execution in self.executing.values():
            log.warning("A step of run %s has not ended in time, and will be repeated.", execution.lease.run)
            execution.handle.abandon()


def _failure(message: str, node_id: str | None = None) -> FlowResult:
    return FlowResult(status="failed", error=FlowError(kind="step", message=message, node_id=node_id))


def _store(sql: Sql, run: int, start: RunStart, result: FlowResult) -> None:
    if result.snapshot:
        base = base_of(result.snapshot)
        reason = str(result.reason or "")
        run_states.suspend(sql, run, wake_at=result.wake_at, reason=reason, base=json.dumps(base))
        return
    run_states.end(sql, run, *ending_of(result))
    if result.error:
        deliver(sql, failure_of(start, result.error.to_dict()))
