"""One process of a cluster. DBOS is a singleton, so a process has one worker, once."""

import asyncio
import contextlib
import logging
import secrets
import socket
from collections.abc import Callable
from dataclasses import dataclass

from aiohttp import web
from dbos import DBOS, DBOSPortableJSONSerializer

from flowstudio.cluster import fitness, retention, run_states, schedules
from flowstudio.cluster.address import Address
from flowstudio.cluster.database import APPLICATION, APPLICATION_VERSION, Database, Sql, create_engine
from flowstudio.cluster.deployed import deployed
from flowstudio.cluster.membership import Membership
from flowstudio.cluster.run_states import (
    FREE_QUEUE,
    ORDERED_QUEUE,
    REJOIN_WORKFLOW,
    TIMER_QUEUE,
    TURN_WORKFLOW,
)
from flowstudio.cluster.turns import Turns
from flowstudio.cluster.webhooks import Webhooks
from flowstudio.engine.host import CLOCK_CHECK_SECONDS, now_ms
from flowstudio.service.connections import Connections
from flowstudio.service.routine import Routine
from flowstudio.service.webhook_server import WebhookServer
from flowstudio.store.errors import StoreError
from flowstudio.store.retention import EVERY_MS

log = logging.getLogger(__name__)

# How soon work that another process has enqueued is noticed. Polling is most of an idle worker's load.
POLL_SECONDS = 0.25

# After the steps in flight, a drain waits this long for the database to take the runs back.
HAND_OVER_SECONDS = 5


@dataclass(frozen=True, kw_only=True)
class WorkerOptions:
    max_runs: int
    host: str
    port: int  # of webhooks; 0 for any that is free
    health_port: int
    lease: float  # seconds of silence after which the others take over
    drain: float  # seconds that steps in flight get at shutdown
    keep_days: float


class Worker:
    def __init__(self, address: Address, connections: Connections, options: WorkerOptions) -> None:
        self.id = f"{socket.gethostname()}-{secrets.token_hex(3)}"
        self._options = options
        self._db = db = Database(address, idle_seconds=options.lease)
        self._turns = turns = Turns(db, connections, self.id, options.max_runs)
        self._membership = Membership(db, connections, turns, self.id, options.max_runs, options.lease)
        self._webhooks = WebhookServer(Webhooks(db, connections, turns.draining, self._poll_now).find)
        self._heartbeat = Routine("The heartbeat", self._membership.beat)
        self._chores = [
            Routine("Taking over", self._membership.take_over),
            Routine("Storing logs", self._store_logs),
            Routine("Removing old runs", self._prune),
        ]
        self._pruned_at = 0
        self._is_launched = False

    async def start(self) -> None:
        """Raises StoreError."""
        db, options = self._db, self._options
        await asyncio.to_thread(db.open, create=True)
        port, health_port = await self._listen()
        await self._membership.beat()  # before DBOS assigns it anything, or that would count as orphaned
        self._heartbeat.start()
        with db.explained():
            await self._launch()
        for routine in self._chores:
            routine.start()
        for problem in await db.attempt(self._problems, once=True):
            log.error("%s", problem)
        site = f"http://{f'[{options.host}]' if ':' in options.host else options.host}"
        log.info(
            "Worker %s is serving %s, %s runs at a time. Webhooks: %s:%s/hooks/ Health: %s:%s/health",
            *(self.id, db.address, options.max_runs, site, port, site, health_port),
        )

    async def _listen(self) -> tuple[int, int]:
        host, port = self._options.host, self._options.port
        app = web.Application()
        app.router.add_get("/health", self._health)
        health = web.AppRunner(app, access_log=None)
        await health.setup()
        try:
            webhook_port = await self._webhooks.start(host, port)
            port = self._options.health_port
            await web.TCPSite(health, host, port).start()
        except OSError as error:
            raise StoreError(
                f"Cannot listen on {host}:{port} ({error.strerror}). Each worker on a machine needs"
                " its own --port and --health-port."
            ) from None
        return webhook_port, health.addresses[0][1]

    async def _health(self, _: web.Request) -> web.Response:
        status = "ok" if self._membership.is_in_touch else "no database"
        status = "draining" if self._turns.draining.is_set() else status
        body = {"status": status, "worker": self.id, "running": len(self._turns.executing)}
        return web.json_response(body, status=200 if status == "ok" else 503)

    async def _launch(self) -> None:
        @DBOS.workflow(name=TURN_WORKFLOW, max_recovery_attempts=None)
        async def turn(run: int, turn: int) -> None:
            if task := asyncio.current_task():  # DBOS frees the slot as the task ends
                task.add_done_callback(lambda _: self._poll_now())
            await self._turns.take(run, turn)

        @DBOS.workflow(name=schedules.TICK_WORKFLOW, max_recovery_attempts=None)
        async def tick(schedule_id: str, tick: str, due: int) -> None:
            await asyncio.sleep(min(due - now_ms() + 1, schedules.EARLY_MS) / 1000)
            await self._fire(lambda sql: schedules.fire(sql, schedule_id, tick))

        @DBOS.workflow(name=REJOIN_WORKFLOW, max_recovery_attempts=None)
        async def rejoin(run: int, turn: int) -> None:
            await self._fire(lambda sql: run_states.rejoin(sql, run, turn))

        engine = create_engine(self._db.address, idle_seconds=self._options.lease, search_path=False)
        DBOS(
            config={
                "name": APPLICATION,
                "application_version": APPLICATION_VERSION,
                "executor_id": self.id,
                "system_database_engine": engine,
                "serializer": DBOSPortableJSONSerializer(),
                "log_level": "ERROR",
            }
        )
        DBOS.launch()  # on this loop, which workflows then run on
        self._is_launched = True
        # DBOS has one limit for all workers, so it gets the highest, and each keeps to its own below that.
        highest = "SELECT max(max_runs) FROM workers WHERE alive_until > now_ms()"
        limit = await self._db.attempt(lambda sql: sql.value(highest), once=True) or self._options.max_runs
        for name, runs, in_partition in (
            (FREE_QUEUE, limit, None),
            (ORDERED_QUEUE, limit, 1),
            (TIMER_QUEUE, None, None),
        ):
            await DBOS.register_queue_async(
                name,
                worker_concurrency=runs,
                partition_concurrency=in_partition,
                polling_interval_sec=POLL_SECONDS,
                on_conflict="always_update",
            )

    async def _fire(self, timer: Callable[[Sql], None]) -> None:
        """Never gives up, since a timer that ended in an error would strand its schedule or its run."""
        while True:
            try:
                await self._db.insist(timer)
                break
            except Exception:
                log.exception("A timer could not fire.")
                await asyncio.sleep(CLOCK_CHECK_SECONDS)
        self._poll_now()

    def _poll_now(self) -> None:
        if self._is_launched and not self._turns.draining.is_set():
            DBOS.wake_queue(FREE_QUEUE)
            DBOS.wake_queue(ORDERED_QUEUE)

    def _problems(self, sql: Sql) -> list[str]:
        me = sql.rows("SELECT id, blocks, connections FROM workers WHERE id = %s", self.id)
        names = dict(map(tuple, sql.rows("SELECT id, name FROM connection_names")))
        return [
            f"“{flow.name}” cannot run here. {problem}"
            for flow in deployed(sql)
            for problem in fitness.lacking_on(me, flow.program, names)
        ]

    async def _store_logs(self) -> float:
        """For runs whose next write is far off."""
        for execution in list(self._turns.executing.values()):
            if execution.lease.log_lines:
                with contextlib.suppress(StoreError):
                    await execution.lease.write(lambda sql: None)
        return now_ms() + 1_000

    async def _prune(self) -> float | None:
        if abs(now_ms() - self._pruned_at) > EVERY_MS:
            if await asyncio.to_thread(retention.prune_some, self._db, self._options.keep_days):
                return now_ms()
            self._pruned_at = now_ms()
        return None

    async def drain(self) -> None:
        """Takes nothing new, lets steps in flight end, and hands their runs over. Exit the process next."""
        seconds = self._options.drain
        self._turns.draining.set()
        # It stops dequeuing at once, and returns when the last workflow has.
        stopped = asyncio.get_running_loop().run_in_executor(
            None, lambda: DBOS.destroy(workflow_completion_timeout_sec=round(seconds) + HAND_OVER_SECONDS)
        )
        with contextlib.suppress(TimeoutError, StoreError):
            async with asyncio.timeout(seconds + HAND_OVER_SECONDS):
                await asyncio.gather(self._webhooks.stop(), self._turns.drain(seconds), stopped)
                await self._heartbeat.stop()
                await self._db.attempt(self._membership.leave)
