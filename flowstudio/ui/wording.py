"""Counts and times as people say them."""

from datetime import date, datetime


def unmarked(description: str) -> str:
    """Descriptions are Markdown for the reference, and plain text in the window."""
    return description.replace("`", "")


def clipped(text: str, characters: int, lines: int) -> str:
    kept = "".join(text[:characters].splitlines(keepends=True)[:lines])
    return text if kept == text else kept.rstrip() + "…"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def when(ms: int) -> str:
    """A past moment in local time, such as "today 14:05" or "3 Mar 09:30"."""
    moment, today = datetime.fromtimestamp(ms / 1000), date.today()
    match (today - moment.date()).days:
        case 0:
            day = "today"
        case 1:
            day = "yesterday"
        case _:
            day = f"{moment.day} {moment:%b}" + ("" if moment.year == today.year else f" {moment.year}")
    return f"{day} {moment:%H:%M}"
