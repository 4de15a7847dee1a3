"""Dates as people write them, turned into ISO 8601."""

import re
from datetime import date, time
from typing import Literal

Order = Literal["day_first", "month_first"]
ORDERS: tuple[Order, ...] = ("day_first", "month_first")

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {name[:size]: number for number, name in enumerate(_MONTHS.split(), 1) for size in (3, 4, 9)}
_TIME = r"(?:,?[ T](?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d))?\s?(?P<half>[AaPp][Mm])?)?"
_FORMS = [
    re.compile(form + _TIME)
    for form in (
        r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
        r"(?P<first>\d\d?)(?P<mark>[-/.])(?P<next>\d\d?)(?P=mark)(?P<year>\d{4})",
        r"(?P<first>\d\d?)/(?P<next>\d\d?)/(?P<year>\d\d)",
        r"(?P<first>\d\d)(?P<mark>[-.])(?P<next>\d\d)(?P=mark)(?P<year>\d\d)",
        r"(?P<day>\d\d?)\.?[- ](?P<name>[A-Za-z]{3,9})\.?[- ](?P<year>\d{4}|\d\d)",
        r"(?P<name>[A-Za-z]{3,9})\.? (?P<day>\d\d?),? (?P<year>\d{4})",
    )
]
_ISO = re.compile(r"([0-9]{4}-[0-9]{2}-[0-9]{2})(?:[T ][0-9]{2}:[0-9:.]+(?:Z|[-+][0-9:]+)?)?")
# With two digits, 26 could be the year or the day, and of either century.
SHORT_YEAR = re.compile(r"\d\d?[-/.]\d\d?[-/.]\d\d(?!\d)")
# Wherever dates are written with dots, the day comes first.
DOTTED = re.compile(r"\d\d?\.\d\d?\.\d{4}")


def read_date(text: str, order: Order) -> str | None:
    """None unless the text is a date. `order` matters only where day and month are both digits."""
    try:
        if iso := _ISO.fullmatch(text):
            date.fromisoformat(iso[1])
            return text
        parts = next((found.groupdict() for form in _FORMS if (found := form.fullmatch(text))), None)
        return _assemble(parts, order) if parts else None
    except (ValueError, KeyError):
        return None


def _assemble(parts: dict[str, str], order: Order) -> str:
    if "first" in parts:
        day, month = int(parts["first"]), int(parts["next"])
        if order == "month_first":
            day, month = month, day
    else:
        day = int(parts["day"])
        month = _MONTH_NUMBERS[parts["name"].lower()] if "name" in parts else int(parts["month"])
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        year += 1900 if year >= 69 else 2000
    text = date(year, month, day).isoformat()
    if not parts["hour"]:
        return text
    hour = int(parts["hour"])
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"].lower() == "pm")
    return f"{text}T{time(hour, int(parts['minute']), int(parts['second'] or 0))}"
