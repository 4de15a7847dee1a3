"""When a schedule fires. Times are milliseconds since the epoch, and nothing here stores or sleeps."""

import itertools
from collections import deque
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from flowstudio.engine.host import now_ms
from flowstudio.graph.sources import WEEKDAYS, ScheduleSource, source_problem

# A time that is noticed this late still counts as on time: the clock is looked at only so often after sleep.
GRACE_MS = 60_000

# A minutely schedule that slept for a month would otherwise start 43,000 runs at once.
MAX_CATCH_UP = 1_000

_DAY_NAMES = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_LAST_TIME = 32_503_680_000_000  # the year 3000; dates cannot be shown much beyond it


def times_after(source: ScheduleSource, after: int) -> Iterator[int]:
    """An interval counts from `after`. A fixed time that a clock change skips or repeats comes once."""
    if source.mode == "interval":
        return iter(range(after + _every(source), _LAST_TIME, _every(source)))
    from cronsim import CronSim

    # cronsim minds clock changes only in a line of five fields, so the seconds of a sixth are added here.
    fields = source.as_cron().split()
    minutes = CronSim(" ".join(fields[-5:]), local_time(source, after - 60_000))
    seconds = _seconds(fields[0]) if len(fields) == 6 else [0]
    times = (round(minute.timestamp() + second) * 1000 for minute in minutes for second in seconds)
    return (time for time in times if time > after)


def _seconds(field: str) -> list[int]:
    from cronsim import CronSim

    moments = CronSim(f"{field} * * * * *", datetime(2000, 1, 1, 0, 0, 59))
    return [moment.second for moment in itertools.takewhile(lambda moment: moment.minute == 1, moments)]


def next_times(source: ScheduleSource, count: int = 5, after: int | None = None) -> list[datetime]:
    """In the schedule's own zone. Empty while it is unfilled or wrong."""
    if source_problem(source):
        return []
    times = times_after(source, now_ms() if after is None else after)
    return [local_time(source, time) for time in itertools.islice(times, count)]


def local_time(source: ScheduleSource, time: int) -> datetime:
    return datetime.fromtimestamp(time / 1000, source.zone())


def advance(source: ScheduleSource, handled_until: int, now: int) -> tuple[list[int], int]:
    """The times to run now, under the policy for missed runs, and the new `handled_until`."""
    if handled_until > now:
        return [], now if _clock_was_wrong(source, handled_until, now) else handled_until
    passed = _latest(source, handled_until, now, MAX_CATCH_UP if source.missed == "all" else 1)
    if not passed:
        return [], handled_until
    too_late = source.missed == "skip" and now - passed[-1] > GRACE_MS
    return [] if too_late else passed, passed[-1]


def _clock_was_wrong(source: ScheduleSource, handled_until: int, now: int) -> bool:
    """A small step back must not repeat a daily job, and a large one must not silence the schedule."""
    if source.mode == "interval":
        return True
    coming = list(itertools.islice(times_after(source, now), 2))
    return len(coming) == 2 and coming[1] <= handled_until


def _latest(source: ScheduleSource, after: int, now: int, count: int) -> list[int]:
    if source.mode == "interval":
        return list(range(after + _every(source), now + 1, _every(source))[-count:])
    # Looking back in growing spans keeps a long sleep as cheap as a short one.
    span = GRACE_MS
    while True:
        start = max(after, now - span)
        found = deque(itertools.takewhile(lambda time: time <= now, times_after(source, start)), count)
        if len(found) == count or start == after:
            return list(found)
        span *= 4


def _every(source: ScheduleSource) -> int:
    return round(source.every or 0)


def identity(source: ScheduleSource) -> str:
    """Stays the same while a flow is edited, unless the times change."""
    return f"every {_every(source)}" if source.mode == "interval" else f"{source.as_cron()} {source.timezone}"


def run_input(source: ScheduleSource, time: int) -> dict[str, Any]:
    return {"scheduled_at": time, "time": local_time(source, time).isoformat(timespec="seconds")}


def describe(source: ScheduleSource) -> str:
    """The schedule in plain words, or what is wrong with it."""
    if problem := source_problem(source):
        return problem
    if source.mode == "interval":
        return source.summary().capitalize()
    zone = f" ({source.timezone.strip()})" if source.timezone.strip() else ""
    if source.mode == "cron":
        from cronsim import CronSim

        return CronSim(source.as_cron(), local_time(source, now_ms())).explain() + zone
    hour, minute = source.time_of_day()
    return f"Every {_days(source)} at {hour:02}:{minute:02}{zone}"


def _days(source: ScheduleSource) -> str:
    names = [name for day, name in zip(WEEKDAYS, _DAY_NAMES, strict=True) if day in source.days]
    if source.mode == "daily" or len(names) == len(WEEKDAYS):
        return "day"
    if tuple(names) == _DAY_NAMES[:5]:
        return "weekday"
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
