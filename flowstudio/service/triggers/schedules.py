"""Fires the schedules of active flows. A run and the time that it stands for are stored in one commit."""

import asyncio
import contextlib
import functools
import logging
from sqlite3 import Connection

from flowstudio.engine.host import now_ms
from flowstudio.graph.sources import ScheduleSource
from flowstudio.service import timetable
from flowstudio.service.deployments import Deployment, Deployments
from flowstudio.store import run_states
from flowstudio.store.database import Database

log = logging.getLogger(__name__)

_ZONE_CHECK_MS = 60_000

Key = tuple[str, str]  # a flow's id and a schedule's identity


def handled_until(db: Database, flow_id: str, source: ScheduleSource) -> int | None:
    """The time from which an active schedule counts. None for one that is not active."""
    rows = db.rows(
        "SELECT * FROM schedules WHERE flow_id = ? AND source = ?", (flow_id, timetable.identity(source))
    )
    return next((int(until) for _, _, until in rows), None)


class Schedules:
    def __init__(self, db: Database, deployments: Deployments) -> None:
        self._db = db
        self._deployments = deployments
        self._firing = asyncio.Lock()
        self._zone_read_at = now_ms()
        self._began_at: int | None = None  # when this process first fired schedules

    async def fire_due(self) -> int | None:
        """Returns the next time at which one is due."""
        async with self._firing:
            return await asyncio.to_thread(self._fire_due)

    def _notice_a_new_zone(self) -> None:
        """tzlocal reads the computer's zone once, but a laptop travels."""
        if abs(now_ms() - self._zone_read_at) > _ZONE_CHECK_MS:
            import tzlocal

            self._zone_read_at = now_ms()
            with contextlib.suppress(LookupError, ValueError, OSError):  # the last known one then stays
                tzlocal.reload_localzone()

    def _fire_due(self) -> int | None:
        # The clock first, or a time that came after a publish could run the revision before it.
        now = now_ms()
        self._began_at = self._began_at or now
        missed_before = max(self._began_at, now - timetable.GRACE_MS)
        active = self._deployments.current()
        schedules = {
            (deployment.flow.id, timetable.identity(source)): (deployment, source)
            for deployment in active
            for source in deployment.sources(ScheduleSource)
        }
        if any(not source.timezone.strip() for _, source in schedules.values()):
            self._notice_a_new_zone()
        stored = {(flow, source): until for flow, source, until in self._db.rows("SELECT * FROM schedules")}
        readable = {deployment.flow.id for deployment in active if deployment.trigger}
        if stale := [key for key in stored if key[0] in readable and key not in schedules]:
            forget = "DELETE FROM schedules WHERE flow_id = ? AND source = ?"
            self._db.write(lambda sql: sql.executemany(forget, stale).close())
        coming = []
        for key, (deployment, source) in schedules.items():
            before = stored.get(key, deployment.flow.published_at or now)
            times, until = timetable.advance(source, before, now)
            if until != stored.get(key):
                late = next(timetable.times_after(source, before), now) < missed_before
                fire = functools.partial(
                    _fire, key=key, deployment=deployment, source=source, times=times, until=until, late=late
                )
                self._db.write(fire, *(("runs", "due") if times else ()))
            coming.append(next(timetable.times_after(source, until), None))
        return min(filter(None, coming), default=None)


def _fire(
    sql: Connection,
    *,
    key: Key,
    deployment: Deployment,
    source: ScheduleSource,
    times: list[int],
    until: int,
    late: bool,
) -> None:
    """A `late` time queues behind a run that is unfinished only because nothing was running."""
    sql.execute("REPLACE INTO schedules VALUES (?, ?, ?)", (*key, until))
    lane = None if source.overlap == "allow" else " ".join(key)
    if times and lane and source.overlap == "skip" and run_states.lane_is_busy(sql, lane, late):
        log.warning("%s: a scheduled run is skipped, as the one before has not ended.", deployment.flow.name)
        return
    for time in times:
        if run_states.backlog(sql, deployment.flow.id) >= timetable.MAX_CATCH_UP:
            log.warning("%s: a scheduled run is skipped, as too many are queued.", deployment.flow.name)
            return
        run_states.add(sql, deployment.start(timetable.run_input(source, time), "schedule"), lane=lane)
