"""Heartbeats, by which workers know each other to be alive, and the takeover of those that are not."""

import asyncio
import logging
import time

from dbos import DBOS

from flowstudio.cluster.database import APPLICATION, Database, Sql
from flowstudio.cluster.lease import lost
from flowstudio.cluster.turns import Turns
from flowstudio.engine.host import now_ms
from flowstudio.graph.catalog import CATALOG
from flowstudio.service.connections import Connections
from flowstudio.store.errors import StoreError

log = logging.getLogger(__name__)


class Membership:
    def __init__(
        self, db: Database, connections: Connections, turns: Turns, worker: str, max_runs: int, lease: float
    ) -> None:
        self._db = db
        self._connections = connections
        self._turns = turns
        self._worker = worker
        self._max_runs = max_runs
        self._lease = lease
        self._blocks = sorted(block.type for block in CATALOG)
        self._interval = min(1.0, lease / 5)
        self._last_beat = self._steady_since = float("-inf")

    @property
    def is_in_touch(self) -> bool:
        return time.monotonic() - self._last_beat < self._lease

    async def beat(self) -> float:
        """Also stops the runs that were cancelled or taken meanwhile. Returns when to beat again."""
        executing = dict(self._turns.executing)
        try:
            held = await self._db.attempt(self._announce, once=True)
        except StoreError as error:
            if self._steady_since != float("inf"):
                log.error("%s", error)
            self._steady_since = float("inf")
            return self._next()
        now = time.monotonic()
        self._steady_since = min(self._steady_since, now) if self.is_in_touch else now
        self._last_beat = now
        for run, execution in executing.items():
            if run not in held and self._turns.executing.get(run) is execution:
                log.warning("%s", lost(run))
                execution.handle.abandon()
        return self._next()

    def _next(self) -> float:
        return now_ms() + self._interval * 1000

    def _announce(self, sql: Sql) -> set[int]:
        sql.run(
            "INSERT INTO workers VALUES (%s, now_ms() + %s, %s, %s, %s) ON CONFLICT (id)"
            " DO UPDATE SET alive_until = excluded.alive_until, connections = excluded.connections",
            *(self._worker, round(self._lease * 1000), self._max_runs),
            *(self._blocks, sorted(self._connections.ids())),
        )
        return {row.number for row in sql.rows("SELECT number FROM runs WHERE owner = %s", self._worker)}

    async def take_over(self) -> float:
        """Has DBOS enqueue again whatever a silent worker held. Returns when to look again."""
        # After an outage every heartbeat is late, so the others get a whole lease to come back.
        may_judge = self.is_in_touch and time.monotonic() - self._steady_since > self._lease
        if may_judge and (dead := await self._db.attempt(_fence_the_dead)):
            log.warning("Taking over from %s.", ", ".join(dead))
            with self._db.explained():
                await asyncio.to_thread(DBOS.recover_workflows, dead)
        return self._next()

    def leave(self, sql: Sql) -> None:
        sql.run("DELETE FROM workers WHERE id = %s", self._worker)


def _fence_the_dead(sql: Sql) -> list[str]:
    """They are found by what DBOS has on them, so a takeover that is itself cut short is done again."""
    sql.run("DELETE FROM workers WHERE alive_until < now_ms()")
    rows = sql.rows(
        "SELECT DISTINCT executor_id FROM dbos.workflow_status WHERE status = 'PENDING'"
        " AND application_name = %s AND executor_id NOT IN (SELECT id FROM workers)",
        APPLICATION,
    )
    if dead := [row.executor_id for row in rows]:
        sql.run("UPDATE runs SET owner = NULL, status = 'interrupted' WHERE owner = ANY(%s)", dead)
    return dead
