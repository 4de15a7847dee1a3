"""What blocks can ask of a run on a worker."""

import asyncio
import logging
from collections.abc import Awaitable
from dataclasses import asdict
from typing import Any, TypeVar

from flowstudio.cluster import memory, questions
from flowstudio.cluster.database import Database, Sql, digest
from flowstudio.cluster.deployed import deliver, queue_unless_circling
from flowstudio.cluster.lease import Lease
from flowstudio.cluster.runs import keep_program
from flowstudio.engine.context import BlockContext
from flowstudio.engine.errors import Suspend
from flowstudio.engine.host import Answer, BlockError, Connection, Host, Question, flow_log, now_ms
from flowstudio.service.connections import Connections
from flowstudio.service.delivery import event_from
from flowstudio.service.host import MAX_LOG_LINE, sleep_if_short, waiting_for, waiting_until
from flowstudio.service.replies import Reply
from flowstudio.service.side_runs import side_run_of
from flowstudio.store.database import to_json
from flowstudio.store.errors import LeaseLostError
from flowstudio.store.runs import RunStart

T = TypeVar("T")


class WorkerHost(Host):
    def __init__(self, db: Database, connections: Connections, start: RunStart, lease: Lease) -> None:
        super().__init__()
        self._db = db
        self._connections = connections
        self._start = start
        self._lease = lease
        self._side_runs = 0

    def mask(self, value: Any) -> Any:
        return self._connections.mask(value)

    def hide(self, secret: str) -> None:
        self._connections.hide(secret)

    async def connection(self, connection_id: str) -> Connection:
        if connection_id.lower() in self._connections.ids():
            return await self._connections.get(connection_id)
        query = "SELECT name FROM connection_names WHERE id = lower(%s)"
        name = await self._db.insist(lambda sql: sql.value(query, connection_id), once=True)
        raise BlockError(
            f"The connection “{name or connection_id}” is missing from the worker's environment.",
            field="connection",
        )

    def log(self, context: BlockContext, level: str, message: str) -> None:
        message = self.mask(message)[:MAX_LOG_LINE]
        flow_log.log(logging.getLevelNamesMapping()[level.upper()], "%s: %s", self._start.name, message)
        line = (digest(context.place, message), now_ms(), context.node_id, level, message)
        self._lease.log_lines.append(line)

    async def wait_until(self, context: BlockContext, deadline: float) -> None:
        # A drain does not cut a short wait, since suspending would give up the run's place in its queue.
        if not await sleep_if_short(deadline, stopping=asyncio.Event()):
            raise self._suspension(context, waiting_until(deadline), deadline)

    async def ask(self, context: BlockContext, question: Question) -> Answer:
        key, node_id, run = context.execution_key, context.node_id, self._lease.run

        def ask(sql: Sql) -> Answer | int:
            questions.lock_event(sql, question.title, question.key)
            return questions.ask(sql, run, key, node_id, question)

        answer = await self._fenced(context, self._lease.write(ask))
        if isinstance(answer, Answer):
            return answer
        raise self._suspension(context, waiting_for(question), answer)

    async def emit(self, context: BlockContext, event_type: str, payload: Any, key: str) -> None:
        event, place = event_from(self._start, event_type, self.mask(payload), key), digest(context.place)

        def emit_once(sql: Sql) -> None:
            mark = "INSERT INTO emitted VALUES (%s, %s) ON CONFLICT DO NOTHING RETURNING run"
            if sql.row(mark, self._lease.run, place):
                deliver(sql, event)

        await self._fenced(context, self._lease.write(emit_once))

    def start_side_run(self, flow: Any, given: Any) -> bool:
        self._side_runs += 1
        side = side_run_of(self._start, self._side_runs, flow, given)

        def queue(sql: Sql) -> None:
            keep_program(sql, side.program)
            queue_unless_circling(sql, side, event_from(self._start, "guard", None))

        self._lease.with_next_outcome.append(queue)
        return True

    async def respond(self, context: BlockContext, status: int, headers: dict[str, str], body: Any) -> None:
        """Through the database, since the sender may be waiting at another worker."""
        reply = to_json(asdict(Reply(status, self.mask(body), self.mask(headers))))
        first = "UPDATE runs SET reply = %s WHERE number = %s AND reply IS NULL"
        await self._fenced(context, self._lease.write(lambda sql: sql.run(first, reply, self._lease.run)))

    async def memory_get(self, name: str) -> Any:
        return await self._db.insist(lambda sql: memory.recall(sql, self._start.scope, name), once=True)

    async def memory_set(self, context: BlockContext, name: str, value: Any) -> None:
        scope = self._start.scope
        await self._fenced(context, self._lease.write(lambda sql: memory.remember(sql, scope, name, value)))

    async def unseen(self, context: BlockContext, name: str, keys: list[str]) -> list[str]:
        where = (self._lease.run, self._start.scope, context.place)
        return await self._fenced(
            context, self._lease.write(lambda sql: memory.unseen(sql, *where, name, keys))
        )

    async def _fenced(self, context: BlockContext, write: Awaitable[T]) -> T:
        """A lost run is not the flow's error to catch or retry: it stops here."""
        try:
            return await write
        except LeaseLostError as error:
            raise self._suspension(context, str(error), now_ms()) from None

    def _suspension(self, context: BlockContext, reason: str, wake_at: float) -> Suspend:
        self._lease.in_flight.discard(context.place)
        return Suspend(reason, wake_at=wake_at)
