"""Says in a line each where two JSON values differ."""

import json
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from flowstudio.engine.data import MISSING, abridged
from flowstudio.expressions import format_path, values_equal


def shown(value: Any) -> str:
    return "nothing" if value is MISSING else json.dumps(abridged(value, 2), ensure_ascii=False)


def changed_paths(
    before: Any, after: Any, path: tuple[str | int, ...] = ()
) -> Iterator[tuple[tuple[str | int, ...], Any, Any]]:
    """Each path with its two values, of which one may be MISSING. Shared parts cost nothing."""
    if before is after:
        return
    if isinstance(before, dict) and isinstance(after, dict):
        for key in {**before, **after}:
            yield from changed_paths(before.get(key, MISSING), after.get(key, MISSING), (*path, key))
    elif isinstance(before, list) and isinstance(after, list):
        for index in range(max(len(before), len(after))):
            old, new = (items[index] if index < len(items) else MISSING for items in (before, after))
            yield from changed_paths(old, new, (*path, index))
    elif before is MISSING or after is MISSING or not values_equal(before, after):
        yield path, before, after


def differences(expected: Any, actual: Any) -> list[str]:
    return [
        _difference(format_path(path) if path else "it", old, new)
        for path, old, new in changed_paths(expected, actual)
    ]


def _difference(place: str, old: Any, new: Any) -> str:
    """Of a text of several lines, such as code, only the first line that differs."""
    if isinstance(old, str) and isinstance(new, str) and "\n" in old + new:
        pairs = enumerate(zip_longest(old.split("\n"), new.split("\n"), fillvalue=MISSING), 1)
        number, (old, new) = next((number, pair) for number, pair in pairs if pair[0] != pair[1])
        place = f"line {number} of {place}"
    return f"{place} is {shown(new)}, expected {shown(old)}"
