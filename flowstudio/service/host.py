"""What blocks can ask of a stored run."""

import asyncio
import contextlib
import logging
import zlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from datetime import datetime
from sqlite3 import Connection as Sql
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

from flowstudio.engine.context import BlockContext
from flowstudio.engine.errors import Suspend
from flowstudio.engine.host import Answer, Connection, Host, Question, flow_log, now_ms
from flowstudio.service.connections import Connections
from flowstudio.service.delivery import deliver, event_from, queue_unless_circling
from flowstudio.service.deployments import Deployments
from flowstudio.service.notifications import Notification
from flowstudio.service.replies import Reply
from flowstudio.service.routine import RETRY_MS
from flowstudio.service.side_runs import side_run_of
from flowstudio.store import memory, questions, run_states
from flowstudio.store.database import Database
from flowstudio.store.errors import StoreError
from flowstudio.store.journal import StoredJournal
from flowstudio.store.runs import RunStart

if TYPE_CHECKING:
    from flowstudio.service.execution import Execution

# Storing a run and taking it up again costs more than sleeping through a wait as short as this.
SHORT_WAIT_MS = 5_000

# A message that holds a whole table would otherwise be stored twice, and freeze whatever shows the log.
MAX_LOG_LINE = 10_000

_LOG = (
    "INSERT OR IGNORE INTO run_logs SELECT number, column3, column4, column5, column6, column7, column8"
    " FROM ({rows}) CROSS JOIN runs ON id = column1 AND owner = column2"
)

T = TypeVar("T")


@dataclass(kw_only=True)
class Surroundings:
    """What all the runs of one service share."""

    db: Database
    deployments: Deployments
    connections: Connections
    notify: Callable[[Notification], None]
    senders: dict[str, asyncio.Future[Reply]] = field(default_factory=dict)  # webhooks that await a reply
    executing: dict[str, "Execution"] = field(default_factory=dict)
    stopping: asyncio.Event = field(default_factory=asyncio.Event)

    def reply(self, run_id: str, reply: Reply) -> None:
        """Only the first reply counts, and only while the sender is still there."""
        sender = self.senders.get(run_id)
        if sender and not sender.done():
            sender.set_result(reply)


async def sleep_if_short(deadline: float, stopping: asyncio.Event) -> bool:
    """False if the run should be suspended instead."""
    while (remaining := deadline - now_ms()) > 0:
        if remaining > SHORT_WAIT_MS or stopping.is_set():
            return False
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(remaining / 1000):
                await stopping.wait()
    return True


def waiting_until(deadline: float) -> str:
    return f"Waiting until {datetime.fromtimestamp(deadline / 1000):%Y-%m-%d %H:%M:%S}"


def waiting_for(question: Question) -> str:
    what = "approval" if question.kind == "approval" else "the event"
    return f"Waiting for {what}: {question.title} {question.key}".strip()


class StoredHost(Host):
    def __init__(self, around: Surroundings, start: RunStart, owner: str, journal: StoredJournal) -> None:
        super().__init__(start.folder)
        self._around = around
        self._db = around.db
        self._start = start
        self._owner = owner
        self._journal = journal
        self._side_runs = 0

    def mask(self, value: Any) -> Any:
        return self._around.connections.mask(value)

    def hide(self, secret: str) -> None:
        self._around.connections.hide(secret)

    async def connection(self, connection_id: str) -> Connection:
        return await self._around.connections.get(connection_id)

    def log(self, context: BlockContext, level: str, message: str) -> None:
        message = run_states.storable(self.mask(message)[:MAX_LOG_LINE])
        flow_log.log(logging.getLevelNamesMapping()[level.upper()], "%s: %s", self._start.name, message)
        line = (context.place, now_ms(), context.node_id, level, message, zlib.crc32(message.encode()))
        self._db.append_unawaited(_LOG, (self._start.id, self._owner, *line))

    async def notify(self, title: str, message: str) -> None:
        self._around.notify(Notification(self.mask(title), self.mask(message)))

    async def wait_until(self, context: BlockContext, deadline: float) -> None:
        if not await sleep_if_short(deadline, self._around.stopping):
            # A short wait that a stop has cut is due at once, and so keeps its place in its queue.
            is_short = deadline - now_ms() <= SHORT_WAIT_MS
            self._suspend(context, waiting_until(deadline), 0 if is_short else deadline)

    async def ask(self, context: BlockContext, question: Question) -> Answer:
        key, node_id = context.execution_key, context.node_id
        answer = await self._commit(
            context, lambda sql, run: questions.ask(sql, run, key, node_id, question), "approvals"
        )
        if isinstance(answer, Answer):
            return answer
        self._suspend(context, waiting_for(question), answer)

    async def emit(self, context: BlockContext, event_type: str, payload: Any, key: str) -> None:
        event, place = event_from(self._start, event_type, self.mask(payload), key), context.place
        listening = asyncio.to_thread(self._around.deployments.listening_to, event.type)
        active = await self._stored(context, listening)

        def emit_once(sql: Sql, run: int) -> None:
            if questions.mark_emitted(sql, run, place):
                deliver(sql, event, active)

        await self._commit(context, emit_once, "runs", "due")

    def start_side_run(self, flow: Any, given: Any) -> bool:
        self._side_runs += 1
        side = side_run_of(self._start, self._side_runs, flow, given)

        def queue_here(sql: Sql) -> None:
            run_states.leased(sql, self._start.id, self._owner)
            if queue_unless_circling(sql, side, event_from(self._start, "guard", None)):
                run_states.take_over(sql, side.id, self._owner)

        # Writes land in order, so this is on disk before the guards' outcome is.
        self._db.commit(queue_here, "runs", "due")
        return True

    async def respond(self, context: BlockContext, status: int, headers: dict[str, str], body: Any) -> None:
        self._around.reply(self._start.id, Reply(status, body, headers))

    async def memory_get(self, name: str) -> Any:
        return await asyncio.to_thread(memory.recall, self._db, self._start, name)

    async def memory_set(self, context: BlockContext, name: str, value: Any) -> None:
        await self._commit(context, lambda sql, _: memory.remember(sql, self._start, name, value))

    async def unseen(self, context: BlockContext, name: str, keys: list[str]) -> list[str]:
        scope, place = self._start.scope, context.place
        return await self._commit(context, lambda sql, run: memory.unseen(sql, run, scope, place, name, keys))

    async def _commit(self, context: BlockContext, work: Callable[[Sql, int], T], *topics: str) -> T:
        def under_lease(sql: Sql) -> T:
            return work(sql, run_states.leased(sql, self._start.id, self._owner))

        return await self._stored(context, self._db.commit(under_lease, *topics))

    async def _stored(self, context: BlockContext, pending: Awaitable[T]) -> T:
        """A failing store is not the flow's error to catch: the run stops here and tries again soon."""
        try:
            return await pending
        except StoreError as error:
            self._suspend(context, str(error), now_ms() + RETRY_MS)

    def _suspend(self, context: BlockContext, reason: str, wake_at: float) -> NoReturn:
        self._journal.in_flight.discard(context.place)
        raise Suspend(reason, wake_at=wake_at)
