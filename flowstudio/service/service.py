"""Saved flows, durable runs and triggers on one data folder, the same for window and command line."""

import asyncio
import contextlib
import functools
import logging
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from flowstudio.engine.events import Listener
from flowstudio.engine.host import now_ms
from flowstudio.engine.visits import Observer
from flowstudio.graph.issues import FlowValidationError, Issue
from flowstudio.graph.known import Known
from flowstudio.graph.models import FlowGraph
from flowstudio.graph.sources import WebhookSource, source_problem
from flowstudio.service.connections import Connections
from flowstudio.service.credentials import has_credentials, lift_credentials
from flowstudio.service.delivery import Delivered, deliver
from flowstudio.service.deployments import Deployments, blockers, gather, sources_of
from flowstudio.service.events import Event
from flowstudio.service.executor import Executor
from flowstudio.service.host import Surroundings
from flowstudio.service.notifications import Notification, log_notification
from flowstudio.service.stored_run import StoredRun, Watchers, WrapJournal
from flowstudio.service.triggers import webhooks
from flowstudio.service.triggers.ownership import Triggers
from flowstudio.store import questions
from flowstudio.store.database import Database
from flowstudio.store.errors import StoreError, explained
from flowstudio.store.flows import FlowStore
from flowstudio.store.questions import Approval
from flowstudio.store.runs import RunStart, RunStore

log = logging.getLogger(__name__)

_REUSING_OPTIONS = ("continues", "reuses", "reruns")

ChangeListener = Callable[[set[str]], object]


class Service:
    """Plain methods that read are safe on any thread. Everything else belongs on the event loop."""

    def __init__(self, folder: Path | None = None) -> None:
        self.db = Database(folder)
        self.flows = FlowStore(self.db)
        self.runs = RunStore(self.db)
        self.connections = Connections(self.db)
        # Shows a desktop notification, where there is a desktop.
        self.notifier: Callable[[Notification], object] = log_notification
        self.deployments = Deployments(self.flows, lambda: self.db.setting("flows_version"))
        around = Surroundings(
            db=self.db, deployments=self.deployments, connections=self.connections, notify=self._notify
        )
        self.executor = Executor(around, self.runs)
        self.triggers = Triggers(around, self._adopt)
        self._listeners: list[ChangeListener] = []
        self._loop: asyncio.AbstractEventLoop | None = None
        self._stopped = False

    async def start(self, own_triggers: bool = True) -> None:
        """With `own_triggers`, this process fires triggers and takes up runs whenever no other one does."""
        with explained(self.db.folder):
            await asyncio.to_thread(self.db.presence.join)
        self._attach()
        if own_triggers:
            await self.triggers.start()
        await self.executor.look()

    def _attach(self) -> None:
        if self._loop is None:
            self._loop = asyncio.get_running_loop()
            self.db.listen(self._heard)
            self.executor.routine.start()

    async def stop(self) -> None:
        """Unfinished runs go on at the next start, or at once in another process on the same folder."""
        if self._stopped:
            return
        self._stopped = True
        try:
            await self.triggers.stop()
            await self.executor.stop()
        except StoreError as error:
            log.error("%s", error)  # the lock that ends with this process frees its runs all the same
        finally:
            self.triggers.release()
            await asyncio.to_thread(self.db.close)

    def _adopt(self) -> None:
        self.executor.adopts = True
        self.executor.routine.poke()
        self._heard({"triggers"})

    def check_clock(self) -> None:
        """Looks at every deadline now, rather than within the next seconds. For after a sleep."""
        self.executor.routine.poke()
        self.triggers.poke()

    def subscribe(self, listener: ChangeListener) -> Callable[[], None]:
        """`listener(topics)` is called on the loop after any process changes flows, runs, approvals,
        triggers or connections. Returns the function that unsubscribes."""
        self._listeners.append(listener)
        return lambda: self._listeners.remove(listener)

    def _heard(self, topics: set[str]) -> None:
        if self._loop:
            with contextlib.suppress(RuntimeError):  # the loop has closed
                self._loop.call_soon_threadsafe(self._changed, topics)

    def _changed(self, topics: set[str]) -> None:
        if self._stopped:
            return
        if topics & {"due", "processes"}:
            self.executor.routine.poke()
        if topics & {"flows", "processes", "samples", "connections", "settings"}:
            self.triggers.poke()
        if "leases" in topics:
            self.executor.check_leases()
        for listener in list(self._listeners):
            try:
                listener(topics)
            except Exception:
                log.exception("A listener failed on a change.")

    def _notify(self, notification: Notification) -> None:
        try:
            self.notifier(notification)
        except Exception:
            log.exception("A notification could not be shown.")

    def known(self) -> Known:
        """The names that a stored run can use, for validation."""
        flows = frozenset(name for flow in self.flows.list() for name in (flow.name, flow.id))
        return Known(steps=(), conditions=(), guards=(), flows=flows, connections=self.connections.ids())

    def start_run(
        self,
        graph: FlowGraph,
        input: Any = None,
        *,
        flow_id: str | None = None,
        name: str = "",
        revision: int | None = None,
        folder: Path | None = None,
        test: bool = False,
        observer: Observer | None = None,
        on_event: Listener | None = None,
        wrap_journal: WrapJournal | None = None,
        flows: Mapping[str, FlowGraph] | None = None,
        options: dict[str, Any] | None = None,
    ) -> StoredRun:
        """Raises FlowValidationError. `flows` are subflows that take precedence over saved ones."""
        self._attach()
        saved = self.flows.find(flow_id) if flow_id else None
        is_published = saved and not test and revision is not None and revision == saved.active_revision
        published_at = saved.published_at if saved and is_published else None
        # The graph is stored with the run. Only one that holds a typed credential waits for the keychain.
        graph = lift_credentials(graph, self.connections) if has_credentials(graph) else graph
        flows = {name: lift_credentials(each, self.connections) for name, each in (flows or {}).items()}
        start = RunStart(
            program=gather(graph, self.flows, given=flows, published_at=published_at),
            input=self.connections.mask(input),
            flow_id=flow_id,
            name=name or (saved.name if saved else ""),
            revision=revision,
            folder=folder or (self.flows.folder_of(saved.id) if saved else None),
            test=test,
            options=options or {},
        )
        watchers = Watchers(observer, on_event, wrap_journal)
        return self.executor.start(start, watchers)

    async def run_again(self, run_id: str, **watchers: Any) -> StoredRun:
        """A new run of the same graph on the same input, with the `Watchers` given."""
        self._attach()
        earlier = await asyncio.to_thread(self.runs.start_of, run_id)
        same = ("program", "input", "flow_id", "name", "revision", "folder", "test")
        options = {key: value for key, value in earlier.options.items() if key not in _REUSING_OPTIONS}
        start = RunStart(**{name: getattr(earlier, name) for name in same}, options=options)
        return self.executor.start(start, self.executor.watchers_for(start, **watchers))

    async def resume(self, run_id: str, **watchers: Any) -> StoredRun:
        """Continues one unfinished run in this process. An interrupted test run needs this."""
        self._attach()
        start = await asyncio.to_thread(self.runs.start_of, run_id)
        return await self.executor.take_over(start, self.executor.watchers_for(start, **watchers))

    async def cancel(self, run_id: str, reason: str | None = None) -> bool:
        """Whichever process executes it. False if it has ended already."""
        return await self.executor.cancel(run_id, reason)

    async def publish(self, flow_id: str, revision: int | None) -> None:
        """None deactivates. Raises FlowValidationError with all that stands in the way."""
        if revision is not None and (issues := await asyncio.to_thread(self._blockers, flow_id, revision)):
            raise FlowValidationError(issues)
        await asyncio.to_thread(self.flows.publish, flow_id, revision)

    def _blockers(self, flow_id: str, revision: int) -> list[Issue]:
        program = gather(self.flows.load(flow_id, revision), self.flows, published_at=now_ms())
        issues = list(blockers(program, self.connections.ids()))
        taken = webhooks.listeners([each for each in self.deployments.current() if each.flow.id != flow_id])
        for source in sources_of(program.graph, WebhookSource):
            for rival, _ in taken.get((webhooks.path_of(source), source.method), ())[:1]:
                message = f"“{rival.flow.name}” already listens for {source.method} {source.route}."
                issues.append(Issue(level="error", code="webhook-taken", message=message))
        return issues

    def problems(self) -> dict[str, str]:
        """By flow id, why an active flow cannot run or be triggered. Call it on a thread."""
        found = self.db.setting("trigger_problems", {})
        problems = {
            each.flow.id: each.problem or found.get(each.flow.id) for each in self.deployments.current()
        }
        return {flow_id: problem for flow_id, problem in problems.items() if problem}

    async def emit(self, event_type: str, payload: Any = None, key: str = "") -> Delivered:
        """Returns once the runs that it starts and the waits that it ends are stored."""
        event = Event(type=event_type.strip(), payload=self.connections.mask(payload), key=key.strip())
        active = await asyncio.to_thread(self.deployments.listening_to, event.type)
        return await self.db.commit(lambda sql: deliver(sql, event, active), "runs", "due")

    def approvals(self, limit: int | None = None) -> list[Approval]:
        return questions.pending_approvals(self.db, limit)

    async def answer(self, approval_id: str, approved: bool, comment: str = "") -> bool:
        """False, with nothing changed, if it has been answered already or is no longer asked."""
        decide = functools.partial(
            questions.decide,
            approval_id=approval_id,
            approved=approved,
            comment=self.connections.mask(comment),
        )
        return await self.db.commit(decide, "approvals", "due")

    def webhook_url(self, source: WebhookSource, *, test: bool = False) -> str:
        return webhooks.url_of(self.db, source, test=test)

    async def listen_for_test_event(self, source: WebhookSource) -> dict[str, Any]:
        """Waits for one request to the test URL, and gives the input that a run would get. Cancel to stop."""
        if problem := source_problem(source):
            raise FlowValidationError([Issue(level="error", code="bad-config", message=problem)])
        return await webhooks.wait_for_sample(self.db, source)
