"""Blocks for dates and times. None is pure: each depends on the clock or on this computer's zone rules."""

import calendar
import functools
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Annotated, Any, Literal

from pydantic import Field

from flowstudio.blocks.moments import from_milliseconds, in_zone, moment_text, read_moment
from flowstudio.blocks.tables.dates import DOTTED, ORDERS, SHORT_YEAR, read_date
from flowstudio.blocks.text import kind_of, shorten
from flowstudio.blocks.values.texts import FAMILY
from flowstudio.engine.context import BlockContext
from flowstudio.engine.declare import block
from flowstudio.engine.host import BlockError, now_ms
from flowstudio.graph.configs import ActionConfig
from flowstudio.graph.fields import Expression, Mark, Text

date_block = functools.partial(block, family=FAMILY)

_PATTERNS: dict[str, Any] = {
    "suggestions": ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%d %B %Y", "%Y-%m-%d %H:%M"]
}
# What every system's strftime knows; the others print differently, or fail, on Windows.
_DIRECTIVES = "YymdHIMSfpBbAajzZGVu%"
_DAYS = {"days": 1, "weeks": 7}
_MONTHS = {"months": 1, "years": 12}
_SECONDS = {"seconds": 1, "minutes": 60, "hours": 3600}

Zone = Annotated[
    Text, Field(title="Time zone", description="Empty means this computer's.", examples=["Europe/Berlin"])
]
Moment = Annotated[
    Text,
    Mark.ESSENTIAL,
    Field(
        description="ISO text, milliseconds since 1970, or another date block's result.",
        examples=["{{ run.startedAt }}"],
    ),
]


def _zone(name: str) -> tzinfo | None:
    import zoneinfo

    if not (name := name.strip()):
        return None
    try:
        return zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        problem = f"“{shorten(name)}” is not a time zone. Write one like Europe/Berlin or UTC."
        raise BlockError(problem, field="timezone") from None


def _check(config: Any) -> Iterator[str]:
    try:
        if "{{" not in config.timezone:
            _zone(config.timezone)
    except BlockError as error:
        yield str(error)
    pattern = getattr(config, "pattern", "")
    for directive in re.findall("%(.?)", pattern):
        if not directive or directive not in _DIRECTIVES:
            yield f"The pattern has %{directive}, which is not one of %{' %'.join(_DIRECTIVES)}."
    if pattern.strip() and "%" not in pattern:
        yield "A pattern marks the parts of a date with %, as in %Y-%m-%d %H:%M."


def _describe(moment: datetime) -> dict[str, Any]:
    return {
        "iso": moment_text(moment),
        "date": moment.date().isoformat(),
        "time": moment.time().isoformat("seconds"),
        **{part: getattr(moment, part) for part in ("year", "month", "day", "hour", "minute")},
        "weekday": moment.isoweekday(),
        "ms": round(moment.timestamp() * 1000),
    }


class NowConfig(ActionConfig):
    timezone: Zone = ""


@date_block(
    "date.now",
    title="Now",
    harmless=True,
    icon="clock",
    summary=lambda config: shorten(config.timezone),
    check=_check,
    keywords=("date", "time", "today", "current", "timestamp"),
)
def now(config: NowConfig, context: BlockContext) -> dict[str, Any]:
    """The date and time, as `iso`, `date`, `time`, their parts, `weekday` (Monday is 1) and `ms`."""
    return _describe(in_zone(from_milliseconds(now_ms()), _zone(config.timezone)))


class ParseConfig(ActionConfig):
    text: Annotated[Text, Mark.ESSENTIAL] = Field("", examples=["{{ input.due }}"])
    pattern: str = Field(
        "",
        description="Empty reads any form that has one meaning.",
        examples=["%d.%m.%Y"],
        json_schema_extra=_PATTERNS,
    )
    timezone: Zone = ""


@date_block(
    "date.parse",
    title="Parse date",
    harmless=True,
    icon="calendar-search",
    summary=lambda config: shorten(config.text),
    check=_check,
    keywords=("time", "read", "convert", "zone"),
)
def parse(config: ParseConfig, context: BlockContext) -> dict[str, Any]:
    """Reads a date from text and gives it in a time zone, with the same parts as Now."""
    text, zone = config.text.strip(), _zone(config.timezone)
    if config.pattern.strip():
        try:
            return _describe(in_zone(datetime.strptime(text, config.pattern.strip()), zone))
        except (ValueError, OverflowError, OSError, re.error):
            raise BlockError(
                f"“{shorten(text)}” is not a date like {config.pattern}.", field="text"
            ) from None
    readings = [reading for order in ORDERS if (reading := read_date(text, order))]
    if readings and (SHORT_YEAR.match(text) or (readings[0] != readings[-1] and not DOTTED.match(text))):
        problem = (
            f"“{text}” can be read in several ways. Set “Pattern”, for instance to %d/%m/%Y or %m/%d/%y."
        )
        raise BlockError(problem, field="pattern")
    hint = "Set “Pattern” to say how it is written."
    return _describe(read_moment(readings[0] if readings else text, zone, field="text", hint=hint))


class FormatConfig(ActionConfig):
    date: Moment = ""
    pattern: str = Field(
        "",
        description="%Y year, %m month, %d day, %H:%M time, %B and %A names. Empty means ISO 8601.",
        examples=["%d %B %Y"],
        json_schema_extra=_PATTERNS,
    )
    timezone: Zone = ""


@date_block(
    "date.format",
    title="Format date",
    harmless=True,
    icon="calendar",
    summary=lambda config: shorten(config.pattern or config.date),
    check=_check,
    keywords=("time", "write", "convert", "zone", "strftime"),
)
def format_date(config: FormatConfig, context: BlockContext) -> str:
    """Writes a date as text, in a time zone and a pattern of your choice."""
    moment = read_moment(config.date, _zone(config.timezone), field="date")
    return moment.strftime(config.pattern) if config.pattern.strip() else moment_text(moment)


class ShiftConfig(ActionConfig):
    date: Moment = ""
    by: Annotated[Expression, Mark.ESSENTIAL] = Field("", description="Negative goes back.", examples=["-7"])
    unit: Literal["seconds", "minutes", "hours", "days", "weeks", "months", "years"] = "days"
    timezone: Zone = ""


def _shifted(moment: datetime, amount: float, unit: str) -> datetime:
    if unit in _SECONDS:
        return moment.astimezone(UTC) + timedelta(seconds=amount * _SECONDS[unit])
    on_the_clock = moment.replace(tzinfo=None)
    if unit in _DAYS:
        return on_the_clock + timedelta(days=amount * _DAYS[unit])
    year, month = divmod(moment.year * 12 + moment.month - 1 + int(amount) * _MONTHS[unit], 12)
    return on_the_clock.replace(year, month + 1, min(moment.day, calendar.monthrange(year, month + 1)[1]))


@date_block(
    "date.shift",
    title="Shift date",
    harmless=True,
    icon="calendar-plus",
    summary=lambda config: shorten(f"by {config.by} {config.unit}") if config.by else "",
    check=_check,
    keywords=("time", "add", "subtract", "tomorrow", "yesterday", "due", "ago"),
)
def shift(config: ShiftConfig, context: BlockContext) -> dict[str, Any]:
    """Moves a date. Days keep the time on the clock; 31 January plus a month is the end of February."""
    zone = _zone(config.timezone)
    moment = read_moment(config.date, zone, field="date")
    if type(config.by) not in (int, float) or (config.unit in _MONTHS and config.by % 1):
        wanted = "a whole number" if config.unit in _MONTHS else "a number"
        raise BlockError(f"Expected {wanted} of {config.unit}, but got {kind_of(config.by)}.", field="by")
    try:
        return _describe(in_zone(_shifted(moment, config.by, config.unit), zone))
    except (ValueError, OverflowError, OSError):
        raise BlockError("That leads outside the years 1 to 9999.", field="by") from None
