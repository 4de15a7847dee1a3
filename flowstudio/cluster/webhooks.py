"""The webhooks of deployed flows. Any worker takes a request, and any other may run it."""

import asyncio
import contextlib
import functools
import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from flowstudio.cluster import run_states
from flowstudio.cluster.database import Database, Sql, digest
from flowstudio.cluster.deployed import Deployed, deployed
from flowstudio.engine.host import BlockError
from flowstudio.graph.sources import WebhookSource
from flowstudio.service.connections import Connections
from flowstudio.service.deployments import sources_of
from flowstudio.service.replies import Refused, Reply, accepted, reply_without_respond
from flowstudio.service.triggers.webhooks import MAX_BACKLOG, REPLY_SECONDS, TRY_LATER, path_of
from flowstudio.service.webhook_server import Endpoint
from flowstudio.store.errors import StoreError

# Senders that wait long are looked after less often, so that many of them do not swamp the database.
FIRST_LOOK_SECONDS, LAST_LOOK_SECONDS = 0.01, 0.25


class Webhooks:
    def __init__(
        self, db: Database, connections: Connections, draining: asyncio.Event, enqueued: Callable[[], None]
    ) -> None:
        self._db = db
        self._connections = connections
        self._draining = draining
        self._enqueued = enqueued

    async def find(self, path: str) -> dict[str, Endpoint]:
        endpoints: dict[str, Endpoint] = {}
        try:
            for flow in await self._db.attempt(
                lambda sql: deployed(sql, "%s = ANY(webhooks)", path), once=True
            ):
                for source in sources_of(flow.program.graph, WebhookSource):
                    if path_of(source) == path:
                        connection = await self._connections.get(source.connection)
                        endpoints[source.method] = Endpoint(
                            token=connection.secret if connection.kind == "webhook" else "",
                            accept=functools.partial(self._accept, flow, source),
                        )
        except (StoreError, BlockError):
            raise Refused(503, "This webhook is not ready.", TRY_LATER) from None
        return endpoints

    async def _accept(
        self, flow: Deployed, source: WebhookSource, received: dict[str, Any], idempotency_key: str
    ) -> Reply:
        start = flow.start(self._connections.mask(received), "webhook")
        if idempotency_key:
            start = replace(start, id=digest(flow.id, source.method, source.route, idempotency_key)[:23])

        def add(sql: Sql) -> int | None:
            if run_states.backlog(sql, flow.id) >= MAX_BACKLOG:
                raise Refused(429, "Too many requests are waiting for this flow.", TRY_LATER)
            return run_states.add(sql, start)

        try:
            run = await self._db.attempt(add)
        except StoreError:
            raise Refused(503, "The request could not be stored.", TRY_LATER) from None
        self._enqueued()
        if run and source.reply == "respond":
            with contextlib.suppress(TimeoutError, StoreError):
                async with asyncio.timeout(REPLY_SECONDS):
                    return await self._reply_of(start.id)
        return accepted(start.id)

    async def _reply_of(self, run_id: str) -> Reply:
        query = "SELECT reply, status, ended_at FROM runs WHERE id = %s"
        pause = FIRST_LOOK_SECONDS
        while not self._draining.is_set():
            await asyncio.sleep(pause)
            pause = min(pause * 1.3, LAST_LOOK_SECONDS)
            row = await self._db.attempt(lambda sql: sql.row(query, run_id), once=True)
            if row.reply:
                return Reply(**json.loads(row.reply))
            if row.ended_at:
                return reply_without_respond(run_id, row.status)
            if row.status == "waiting":
                break
        return accepted(run_id)
