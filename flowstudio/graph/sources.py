"""What can start a flow, besides a person or an event."""

import functools
import re
from collections.abc import Iterator
from datetime import datetime, tzinfo
from pathlib import PurePath
from typing import Annotated, Literal, get_args

from pydantic import Field

from flowstudio.graph.fields import (
    ConnectionKinds,
    ConnectionRef,
    Duration,
    Mark,
    ShownWhen,
    missing_essentials,
)
from flowstudio.graph.values import Value

Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
WEEKDAYS: tuple[Weekday, ...] = get_args(Weekday)

# Every run is written to disk, so a shorter interval would mostly store the runs that it had to skip.
MIN_INTERVAL_MS = 100

_UNITS = {"day": 86_400_000, "hour": 3_600_000, "minute": 60_000, "second": 1000, "millisecond": 1}
_CRON_SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_TIME_OF_DAY = re.compile(r"([01]?\d|2[0-3])(?:[:.]([0-5]\d))?\s*([ap]m)?", re.ASCII)
_WEBHOOK_PATH = re.compile(r"[\w-][\w.-]*(/[\w-][\w.-]*)*", re.ASCII)


@functools.cache
def _zones_by_city() -> dict[str, str]:
    import zoneinfo

    return {zone.rpartition("/")[2].casefold(): zone for zone in sorted(zoneinfo.available_timezones())}


class ScheduleSource(Value):
    type: Literal["schedule"] = "schedule"
    mode: Literal["interval", "daily", "weekly", "cron"] = Field("daily", title="Repeat")
    every: Annotated[Duration, ShownWhen("mode", "interval"), Mark.ESSENTIAL] = None
    days: Annotated[list[Weekday], ShownWhen("mode", "weekly"), Mark.ESSENTIAL] = []
    at: Annotated[str, ShownWhen("mode", "daily", "weekly"), Mark.ESSENTIAL] = Field("", examples=["08:30"])
    cron: Annotated[str, ShownWhen("mode", "cron"), Mark.ESSENTIAL] = Field(
        "", examples=["*/15 9-17 * * 1-5"]
    )
    timezone: str = Field(
        "", title="Time zone", description="Empty means this computer's.", examples=["Europe/Berlin"]
    )
    missed: Annotated[Literal["once", "all", "skip"], Mark.ADVANCED] = Field(
        "once", title="Missed runs", description="What to catch up after sleep or while closed."
    )
    overlap: Annotated[Literal["skip", "queue", "allow"], Mark.ADVANCED] = Field(
        "skip", title="While still running"
    )

    def summary(self) -> str:
        if self.mode == "interval":
            every = round(self.every or 0)
            unit, size = next(pair for pair in _UNITS.items() if every % pair[1] == 0)
            return f"every {unit}" if every == size else f"every {every // size} {unit}s"
        if self.mode == "cron":
            return f"cron {self.cron}"
        days = ", ".join(day.capitalize() for day in self.days) if self.mode == "weekly" else "daily"
        return f"{days} at {self.at}"

    def time_of_day(self) -> tuple[int, int]:
        found = _TIME_OF_DAY.fullmatch(self.at.strip().lower())
        if not found or (found[3] and not 1 <= int(found[1]) <= 12):
            raise ValueError(f"{self.at!r} is not a time of day, such as 08:30.")
        hour = int(found[1]) % 12 + 12 * (found[3] == "pm") if found[3] else int(found[1])
        return hour, int(found[2] or 0)

    def as_cron(self) -> str:
        if self.mode == "cron":
            return _CRON_SHORTHANDS.get(self.cron.strip().lower(), self.cron.strip())
        hour, minute = self.time_of_day()
        return f"{minute} {hour} * * {','.join(self.days) if self.mode == 'weekly' else '*'}"

    def zone(self) -> tzinfo:
        import zoneinfo

        import tzlocal

        name = self.timezone.strip()
        try:
            return zoneinfo.ZoneInfo(name) if name else tzlocal.get_localzone()
        except (KeyError, ValueError, OSError):
            what = f"There is no time zone {name!r}" if name else "This computer's time zone is unknown"
            meant = _zones_by_city().get(name.rpartition("/")[2].replace(" ", "_").casefold())
            advice = f"Did you mean {meant}?" if meant else "Name one such as Europe/Berlin."
            raise ValueError(f"{what}. {advice}") from None

    def check(self) -> None:
        if self.mode == "interval":
            if (self.every or 0) < MIN_INTERVAL_MS:
                raise ValueError(f"The interval must be at least {MIN_INTERVAL_MS} ms.")
            self.zone()
            return
        from cronsim import CronSim, CronSimError

        try:
            times = CronSim(self.as_cron(), datetime.now(self.zone()))
        except CronSimError as error:
            raise ValueError(f"{self.cron!r} is not a cron expression: {str(error).lower()}.") from None
        if next(times, None) is None:
            raise ValueError(f"{self.cron!r} matches no date.")


class WebhookSource(Value):
    type: Literal["webhook"] = "webhook"
    path: Annotated[str, Mark.ESSENTIAL] = Field("", examples=["orders"])
    method: Literal["POST", "GET", "PUT", "PATCH", "DELETE"] = "POST"
    connection: Annotated[ConnectionRef, ConnectionKinds(("webhook",)), Mark.ESSENTIAL] = Field(
        "", title="Token"
    )
    reply: Literal["immediately", "respond"] = Field(
        "immediately", description="Answer 202 at once, or wait for a Respond block."
    )

    @property
    def route(self) -> str:
        return self.path.strip().strip("/")

    def summary(self) -> str:
        return f"on {self.method} /{self.route}"

    def check(self) -> None:
        if not _WEBHOOK_PATH.fullmatch(self.route):
            raise ValueError(f"A webhook's path takes letters, digits, - _ . and /, unlike {self.path!r}.")


class FolderSource(Value):
    type: Literal["folder"] = "folder"
    path: Annotated[str, Mark.FOLDER, Mark.ESSENTIAL] = Field("", title="Folder", examples=["inbox"])
    pattern: str = Field(
        "", description="Empty means every file. Put `;` between several.", examples=["*.csv"]
    )
    quiet: Annotated[Duration, Mark.ADVANCED] = Field(
        2000, title="Complete after", description="How long a file must stay unchanged."
    )

    def summary(self) -> str:
        return f"{self.pattern.strip() or 'files'} in {PurePath(self.path.strip()).name or self.path}"

    def check(self) -> None:
        if "/" in self.pattern:
            raise ValueError("A pattern matches file names only. Put the subfolder in Folder.")


Source = Annotated[ScheduleSource | WebhookSource | FolderSource, Field(discriminator="type")]


def source_errors(sources: list[Source]) -> Iterator[str]:
    """Mistakes in sources that are filled in. One that is half-built is no mistake."""
    for source in sources:
        if not missing_essentials(source):
            try:
                source.check()
            except ValueError as error:
                yield str(error)


def source_problem(source: Source) -> str:
    """Why the source cannot start anything, or ""."""
    if missing := missing_essentials(source):
        return f"The {source.type} needs: {', '.join(spec.title for spec in missing)}."
    return next(source_errors([source]), "")
