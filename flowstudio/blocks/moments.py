"""Reads and writes dates, times and durations. In a flow's data a moment is ISO 8601 text."""

import re
from datetime import UTC, datetime, timedelta, tzinfo

from flowstudio.blocks.text import kind_of
from flowstudio.engine.host import BlockError

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_UNITS = (("day", 86_400_000), ("hour", 3_600_000), ("minute", 60_000), ("second", 1000))
# Shorter runs of digits could as well be seconds, or a date without dashes.
_MILLISECONDS = re.compile(r"-?[0-9]{12,14}(\.[0-9]+)?")
_DESCRIBED = re.compile(r'\s*\{"iso":"([^"]+)"')


def duration_text(milliseconds: float) -> str:
    for unit, size in _UNITS:
        if milliseconds >= size and milliseconds % size == 0:
            count = int(milliseconds // size)
            return f"{count} {unit}{'s' * (count != 1)}"
    return f"{milliseconds / 1000:g} seconds" if milliseconds > 1000 else f"{milliseconds:g} ms"


def from_milliseconds(milliseconds: float) -> datetime:
    return _EPOCH + timedelta(milliseconds=milliseconds)


def moment_text(moment: datetime) -> str:
    return moment.isoformat(timespec="milliseconds" if moment.microsecond else "seconds")


def in_zone(moment: datetime, zone: tzinfo | None) -> datetime:
    """A moment with no offset is taken to be in the zone already. None is this computer's zone."""
    if moment.tzinfo is None and zone is not None:
        # By way of UTC, so that a time which a clock change skipped becomes one that exists.
        moment = moment.replace(tzinfo=zone).astimezone(UTC)
    return moment.astimezone(zone)


def read_moment(
    text: str, zone: tzinfo | None = None, *, field: str, hint: str = "“Parse date” reads other forms."
) -> datetime:
    """Reads ISO 8601, the dates of mail and feeds, milliseconds since 1970, or a date block's result."""
    from email.utils import parsedate_to_datetime

    text = described[1] if (described := _DESCRIBED.match(text)) else text.strip()
    try:
        if _MILLISECONDS.fullmatch(text):
            return in_zone(from_milliseconds(float(text)), zone)
        if re.match(r"[0-9]{4}-|[0-9]{8}(T|$)", text):
            return in_zone(datetime.fromisoformat(text), zone)
        moment = parsedate_to_datetime(text)
        if moment.tzinfo is not None or text.endswith("-0000"):
            return in_zone(moment.replace(tzinfo=moment.tzinfo or UTC), zone)
    except (ValueError, OverflowError, OSError):
        pass
    raise BlockError(
        f"Expected a date such as 2030-01-31 or 2030-01-31 09:00, but got {kind_of(text)}. {hint}",
        field=field,
    )
