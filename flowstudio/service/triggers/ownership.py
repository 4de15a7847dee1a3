"""One process on a data folder owns the triggers. Another takes them over when it ends."""

import asyncio
import logging
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from flowstudio.engine.host import now_ms
from flowstudio.service.executor import PEER_CHECK_MS
from flowstudio.service.host import Surroundings
from flowstudio.service.routine import RETRY_MS, Routine
from flowstudio.service.triggers.folders import Folders
from flowstudio.service.triggers.schedules import Schedules
from flowstudio.service.triggers.webhooks import Webhooks
from flowstudio.store import retention
from flowstudio.store.errors import explained
from flowstudio.store.flows import FlowStore
from flowstudio.store.presence import try_lock

if TYPE_CHECKING:
    from filelock import BaseFileLock

log = logging.getLogger(__name__)


def _is_held(path: Path) -> bool:
    if lock := try_lock(path):
        lock.release()
    return lock is None


class Triggers:
    def __init__(self, around: Surroundings, on_owned: Callable[[], None]) -> None:
        self.webhooks = Webhooks(around)
        self.schedules = Schedules(around.db, around.deployments)
        self._db = around.db
        self._on_owned = on_owned
        self._lock_file = around.db.folder / "triggers.lock"
        self._lock: BaseFileLock | None = None
        self._standby_file = around.db.folder / "standby.lock"  # held by one who waits to take over
        self._standby: BaseFileLock | None = None
        self._loop: asyncio.AbstractEventLoop | None = None
        self._problems: dict[str, str] | None = None
        self._folders = Folders(around.db, around.deployments, around.connections.mask, self._files_changed)
        self._claiming = Routine("Taking over the triggers", self._claim)
        self._watching = Routine("Watching folders", self._watch)
        self._routines = [
            Routine("Firing schedules", self.schedules.fire_due),
            Routine("Listening for webhooks", self._listen),
            Routine("Removing old runs", self._prune),
            self._watching,
        ]

    @property
    def owned(self) -> bool:
        return self._lock is not None

    def have_an_owner(self) -> bool:
        """In any process."""
        return _is_held(self._lock_file)

    def have_a_standby(self) -> bool:
        return _is_held(self._standby_file)

    async def start(self) -> None:
        self._loop = asyncio.get_running_loop()
        await self._claim()
        self._claiming.start()

    def poke(self) -> None:
        for routine in (self._claiming, *self._routines):
            routine.poke()

    async def stop(self) -> None:
        for routine in (self._claiming, *self._routines):
            await routine.stop()
        await self.webhooks.stop()
        await self._folders.stop()

    def release(self) -> None:
        if self._lock:
            self._lock.release()
            self._lock = None
        self._stand_down()

    def _stand_down(self) -> None:
        if self._standby:
            self._standby.release()
            self._standby = None

    async def _claim(self) -> int | None:
        if self.owned:
            return None
        with explained(self._db.folder):
            self._lock = await asyncio.to_thread(try_lock, self._lock_file)
            if not self.owned:
                self._standby = self._standby or await asyncio.to_thread(try_lock, self._standby_file)
                return now_ms() + PEER_CHECK_MS
        self._stand_down()
        self._on_owned()
        try:
            await self.webhooks.refresh()  # so that a caller of `start` can send at once
        finally:
            for routine in self._routines:
                routine.start()
        return None

    def _files_changed(self) -> None:
        if self._loop:
            self._loop.call_soon_threadsafe(self._watching.poke)

    async def _watch(self) -> int | None:
        again = await self._folders.look()
        await self._share_problems()
        return again

    async def _listen(self) -> int | None:
        is_listening = await self.webhooks.refresh()
        await self._share_problems()
        return None if is_listening else now_ms() + RETRY_MS

    async def _prune(self) -> int | None:
        has_more = await asyncio.to_thread(retention.prune_if_due, self._db)
        return now_ms() if has_more else None

    async def _share_problems(self) -> None:
        """Through the store, so that a window shows what `serve` has found."""
        problems, before = {**self._folders.problems, **self.webhooks.problems}, self._problems
        if problems != before:
            for flow_id, problem in problems.items() - (before or {}).items():
                flow = await asyncio.to_thread(FlowStore(self._db).find, flow_id)
                log.error("The active flow %r cannot be triggered. %s", flow and flow.name, problem)
            await asyncio.to_thread(self._db.set_setting, "trigger_problems", problems, "triggers")
            self._problems = problems
