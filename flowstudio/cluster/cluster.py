"""A cluster as the window and the command line see it. It executes nothing itself."""

import asyncio
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Self

from flowstudio.cluster import deploying, fitness, questions, run_states
from flowstudio.cluster.address import Address
from flowstudio.cluster.database import Database, Sql
from flowstudio.cluster.deployed import Deployed, deliver, deployed
from flowstudio.cluster.deploying import Receipt, Release
from flowstudio.cluster.runs import Runs
from flowstudio.engine.host import now_ms
from flowstudio.graph.issues import FlowValidationError
from flowstudio.service.connections import Listed
from flowstudio.service.delivery import Delivered
from flowstudio.service.events import Event
from flowstudio.store.questions import Approval
from flowstudio.store.runs import new_run_id


class Cluster:
    """Plain methods wait for the network, so an event loop calls them on a thread. All raise StoreError."""

    def __init__(self, db: Database) -> None:
        self.db = db
        self.runs = Runs(db)

    @classmethod
    def connect(cls, address: Address, *, create: bool = False) -> Self:
        """With `create`, an empty database gets the cluster's tables."""
        db = Database(address)
        try:
            db.open(create=create)
        except BaseException:
            db.close()
            raise
        return cls(db)

    def close(self) -> None:
        self.db.close()

    def deploy(self, release: Release, connections: Iterable[Listed] = ()) -> Receipt:
        """Raises FlowValidationError with all that stands in the way."""
        if issues := fitness.obstacles(release.program):
            raise FlowValidationError(issues)
        by_id = {each.id: each for each in connections}
        return self.db.transact(lambda sql: deploying.deploy(sql, release, by_id))

    def remove(self, name: str) -> None:
        self.db.transact(lambda sql: deploying.remove(sql, name))

    def deployed(self) -> list[Deployed]:
        return self.db.once(deployed)

    def flow_id(self, name: str) -> str:
        return self.db.once(lambda sql: deploying.id_of(sql, name))

    def workers(self) -> list[str]:
        alive = self.db.rows("SELECT id FROM workers WHERE alive_until > now_ms() ORDER BY id")
        return [row.id for row in alive]

    def approvals(self, limit: int | None = None) -> list[Approval]:
        return self.db.once(lambda sql: questions.pending_approvals(sql, limit))

    async def answer(self, approval_id: str, approved: bool, comment: str = "") -> bool:
        """False, with nothing changed, if it has been answered already or is no longer asked."""
        return await self.db.attempt(lambda sql: questions.decide(sql, approval_id, approved, comment))

    async def emit(self, event_type: str, payload: Any = None, key: str = "") -> Delivered:
        """Returns once the runs that it starts and the waits that it ends are stored."""
        event = Event(type=event_type.strip(), payload=payload, key=key)
        return await self.db.attempt(lambda sql: deliver(sql, event))

    async def cancel(self, run_id: str) -> bool:
        """False if it has ended already."""

        def cancel(sql: Sql) -> bool:
            run = sql.value("SELECT number FROM runs WHERE id = %s FOR NO KEY UPDATE", run_id)
            return bool(run) and run_states.end(sql, run, {"status": "cancelled"}, "")

        return await self.db.attempt(cancel)

    async def run_again(self, run_id: str) -> int | None:
        """Queues a run of the same graph on the same input, and gives its number."""
        earlier = await asyncio.to_thread(self.runs.start_of, run_id)
        start = replace(
            earlier, id=new_run_id(), started_at=now_ms(), cause="manual", ancestors=(), origin=""
        )
        return await self.db.attempt(lambda sql: run_states.add(sql, start))
