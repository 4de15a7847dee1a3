"""The webhooks of active flows, and the test addresses on which an editor waits for a sample."""

import asyncio
import contextlib
import errno
import functools
import hashlib
import json
import os
import uuid
from collections.abc import Awaitable, Callable
from dataclasses import replace
from sqlite3 import Connection
from typing import TYPE_CHECKING, Any

from flowstudio.engine.host import BlockError
from flowstudio.graph.sources import WebhookSource
from flowstudio.service.deployments import Deployment
from flowstudio.service.host import Surroundings
from flowstudio.service.replies import Refused, Reply, accepted
from flowstudio.store import run_states
from flowstudio.store.database import Database, to_json
from flowstudio.store.errors import StoreError

if TYPE_CHECKING:
    from flowstudio.service.webhook_server import Endpoint, WebhookServer

DEFAULT_ADDRESS = ("127.0.0.1", 8760)

# A sender faster than its flow would otherwise fill the disk with runs that are hours from starting.
MAX_BACKLOG = 1_000

# Senders give up at about this time and send again, so they are told 202 while the run goes on.
REPLY_SECONDS = 25

# A keychain that waits to be unlocked would otherwise hold up the start, and with it every other trigger.
KEYCHAIN_SECONDS = 3

TRY_LATER = {"Retry-After": "10"}

Accept = Callable[[dict[str, Any], str], Awaitable[Reply]]


def configured_address(db: Database) -> tuple[str, int]:
    host, port = db.setting("webhook_address", DEFAULT_ADDRESS)
    chosen = os.environ.get("FLOWSTUDIO_WEBHOOK_PORT", "")
    return host, int(chosen) if chosen.isdecimal() else port


def path_of(source: WebhookSource, *, test: bool = False) -> str:
    return f"/{'test' if test else 'hooks'}/{source.route}"


def listening_address(db: Database) -> tuple[str, int] | None:
    """Where a living process on this data folder receives webhooks."""
    listening = db.setting("webhook_listener")
    if not (listening and db.presence.is_alive(listening["owner"])):
        return None
    host, port = listening["address"]
    return host, port


def url_of(db: Database, source: WebhookSource, *, test: bool = False) -> str:
    host, port = listening_address(db) or configured_address(db)
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://{f'[{host}]' if ':' in host else host}:{port}{path_of(source, test=test)}"


def listeners(active: list[Deployment]) -> dict[tuple[str, str], list[tuple[Deployment, WebhookSource]]]:
    """By path and method. Of flows that claim the same, the one published first comes first."""
    found: dict[tuple[str, str], list[tuple[Deployment, WebhookSource]]] = {}
    for deployment in sorted(active, key=lambda each: each.flow.published_at or 0):
        for source in deployment.sources(WebhookSource):
            found.setdefault((path_of(source), source.method), []).append((deployment, source))
    return found


async def wait_for_sample(db: Database, source: WebhookSource) -> dict[str, Any]:
    """The first request to the source's test address, whichever process receives it."""
    sample_id, loop, heard = uuid.uuid4().hex, asyncio.get_running_loop(), asyncio.Event()
    row = (sample_id, await asyncio.to_thread(db.presence.join), source.model_dump_json())
    unlisten = db.listen(lambda topics: loop.call_soon_threadsafe(heard.set) if "samples" in topics else None)
    try:
        await db.commit(
            lambda sql: sql.execute("INSERT INTO samples VALUES (?,?,?,NULL)", row).close(), "samples"
        )
        query = "SELECT sample FROM samples WHERE id = ?"
        while (text := await asyncio.to_thread(db.value, query, (sample_id,))) is None:
            await heard.wait()
            heard.clear()
        return dict(json.loads(text))
    finally:
        unlisten()
        with contextlib.suppress(StoreError):
            await db.commit(lambda sql: sql.execute("DELETE FROM samples WHERE id = ?", (sample_id,)).close())


class Webhooks:
    def __init__(self, around: Surroundings) -> None:
        self.address: tuple[str, int] | None = None  # instead of the configured one
        self.problems: dict[str, str] = {}
        self._around = around
        self._db = around.db
        self._server: WebhookServer | None = None
        self._serving: tuple[str, int] | None = None
        # By path, with the active flows that they were worked out from.
        self._routes: tuple[list[Deployment], dict[str, list[tuple[WebhookSource, Accept]]]] = ([], {})

    async def refresh(self) -> bool:
        """Listens once something needs it. False if the port cannot be had yet."""
        claims = listeners(await asyncio.to_thread(self._around.deployments.current))
        samples = await asyncio.to_thread(self._samples_wanted)
        trouble = await self._listen() if claims or samples else ""
        needed = list({source.connection for rivals in claims.values() for _, source in rivals})
        lacking = dict(zip(needed, await asyncio.gather(*map(self._token_problem, needed)), strict=True))
        problems = {}
        for (path, method), rivals in claims.items():
            first = rivals[0][0].flow
            for deployment, source in rivals:
                if deployment.flow.id != first.id:
                    problems[deployment.flow.id] = f"“{first.name}” already listens for {method} {path}."
                elif problem := trouble or lacking[source.connection]:
                    problems[first.id] = problem
        self.problems = problems
        return not trouble

    async def _listen(self) -> str:
        address = host, port = self.address or await asyncio.to_thread(configured_address, self._db)
        if address == self._serving:
            return ""
        await self.stop()
        server = await asyncio.to_thread(self._new_server)
        try:
            port = await server.start(host, port)
        except (OSError, OverflowError) as error:
            is_taken = getattr(error, "errno", None) == errno.EADDRINUSE
            cause = "another program uses that port" if is_taken else error
            return f"Webhooks cannot be received on {host}:{port}: {cause}."
        self._server = server
        listener = {"owner": self._db.presence.join(), "address": [host, port]}
        await asyncio.to_thread(self._db.set_setting, "webhook_listener", listener, "triggers")
        self._serving = address
        return ""

    def _new_server(self) -> "WebhookServer":
        from flowstudio.service.webhook_server import WebhookServer

        return WebhookServer(self._find)

    async def stop(self) -> None:
        for run_id in self._around.senders:
            self._around.reply(run_id, accepted(run_id))
        if self._server:
            await self._server.stop()
        self._server = self._serving = None

    async def _token(self, connection_id: str, *, ask_again: bool = True) -> str:
        try:
            async with asyncio.timeout(KEYCHAIN_SECONDS):
                connection = await self._around.connections.get(connection_id, ask_again=ask_again)
        except TimeoutError:
            raise BlockError("The keychain is waiting to be unlocked.") from None
        return connection.secret if connection.kind == "webhook" else ""

    async def _token_problem(self, connection_id: str) -> str:
        try:
            return "" if await self._token(connection_id, ask_again=False) else "The webhook has no token."
        except BlockError as error:
            return f"The webhook's token is missing. {error}"

    def _samples_wanted(self) -> list[tuple[str, WebhookSource]]:
        rows = self._db.rows("SELECT id, source FROM samples WHERE sample IS NULL ORDER BY rowid")
        return [(sample_id, WebhookSource.model_validate_json(source)) for sample_id, source in rows]

    def _receivers(self, path: str) -> list[tuple[WebhookSource, Accept]]:
        if path.startswith("/test/"):
            wanted = [pair for pair in self._samples_wanted() if path_of(pair[1], test=True) == path]
            return [(source, functools.partial(self._capture, sample_id)) for sample_id, source in wanted]
        active, (known, routes) = self._around.deployments.current(), self._routes
        if active is not known:
            routes = {}
            for (claimed, _), [(flow, source), *_] in listeners(active).items():
                accept = functools.partial(self._accept, flow, source)
                routes.setdefault(claimed, []).append((source, accept))
            self._routes = active, routes
        return routes.get(path, [])

    async def _find(self, path: str) -> dict[str, "Endpoint"]:
        from flowstudio.service.webhook_server import Endpoint

        endpoints: dict[str, Endpoint] = {}
        try:
            for source, accept in await asyncio.to_thread(self._receivers, path):
                endpoints[source.method] = Endpoint(token=await self._token(source.connection), accept=accept)
        except (StoreError, BlockError):
            raise Refused(503, "This webhook is not ready.", TRY_LATER) from None
        return endpoints

    async def _accept(
        self, deployment: Deployment, source: WebhookSource, received: dict[str, Any], idempotency_key: str
    ) -> Reply:
        start = deployment.start(self._around.connections.mask(received), "webhook")
        if idempotency_key:
            named = to_json([deployment.flow.id, source.method, source.route, idempotency_key])
            start = replace(start, id=hashlib.sha256(named.encode()).hexdigest()[:23])

        def add(sql: Connection) -> bool:
            if run_states.backlog(sql, deployment.flow.id) >= MAX_BACKLOG:
                raise Refused(429, "Too many requests are waiting for this flow.", TRY_LATER)
            return run_states.add(sql, start)

        senders = self._around.senders
        reply: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()
        waits = source.reply == "respond" and senders.setdefault(start.id, reply) is reply
        try:
            if await self._store(add, "runs", "due") and waits:
                await asyncio.wait([reply], timeout=REPLY_SECONDS)
        finally:
            if waits:
                del senders[start.id]
        return reply.result() if reply.done() else accepted(start.id)

    async def _capture(self, sample_id: str, received: dict[str, Any], _: str) -> Reply:
        row = (to_json(self._around.connections.mask(received)), sample_id)
        await self._store(
            lambda sql: sql.execute("UPDATE samples SET sample = ? WHERE id = ?", row).rowcount > 0, "samples"
        )
        return Reply(200, {"captured": True})

    async def _store(self, work: Callable[[Connection], bool], *topics: str) -> bool:
        try:
            return await self._db.commit(work, *topics)
        except StoreError:
            raise Refused(503, "The request could not be stored.", TRY_LATER) from None
