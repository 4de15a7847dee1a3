"""Running regular expressions, within a time limit."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from time import thread_time
from typing import Any, NamedTuple

from .errors import Fault
from .limits import CHARACTERS_PER_UNIT, MAX_REGEX_SECONDS, MAX_WORK, meter, spend
from .regexp_syntax import Capture, translate
from .values import UNDEFINED, Object, RegExp

# Slow searches are charged as work, or a callback could run one just under the limit for every item.
_UNITS_PER_SECOND = MAX_WORK / (2 * MAX_REGEX_SECONDS)
_SLOW_SECONDS = 0.0001
_UNITS_PER_SEARCH = 4


class Found(NamedTuple):
    start: int
    end: int
    captures: tuple[Any, ...]
    groups: Any


@lru_cache(maxsize=256)
def prepare(source: str, flags: str) -> tuple[Any, list[Capture]]:
    import regex

    pattern, captures = translate(source, flags)
    spend(len(pattern) * 10)
    try:
        options = regex.VERSION0 | (regex.IGNORECASE if "i" in flags else 0)
        return regex.compile(pattern, options, cache_pattern=False), captures
    except regex.error as error:
        raise Fault(f"Invalid regular expression: {error}") from None


def _matches(pattern: Any, text: str, deadline: float) -> Iterator[Any]:
    position = 0
    while position <= len(text):
        for match in pattern.finditer(text, position, timeout=MAX_REGEX_SECONDS):
            yield match
            start, end = match.span()
            if start == end:
                # After an empty match JavaScript moves on a character, where finditer would retry in place.
                position = end + 1
                break
        else:
            return
        if thread_time() > deadline:
            raise TimeoutError


def _captured(match: Any, capture: Capture) -> Any:
    start, end = match.span(capture.label)
    for label in capture.repeats:
        # JavaScript forgets a capture at each turn of a repeat.
        first, last = match.span(label)
        if not first <= start <= end <= last:
            return UNDEFINED
    return UNDEFINED if start < 0 else match.string[start:end]


def _found(match: Any, captures: list[Capture]) -> Found:
    start, end = match.span()
    if not captures:
        return Found(start, end, (), UNDEFINED)
    values = tuple([_captured(match, capture) for capture in captures])
    spend(len(values) + sum(len(value) for value in values if value) // CHARACTERS_PER_UNIT)
    named = {capture.name: value for capture, value in zip(captures, values, strict=True) if capture.name}
    return Found(start, end, values, Object(named) if named else UNDEFINED)


def find(expression: RegExp, text: str, most: int | None = None) -> list[Found]:
    pattern, captures = prepare(expression.source, expression.flags)
    began = thread_time()
    try:
        matches = islice(_matches(pattern, text, began + MAX_REGEX_SECONDS), most)
        result = [_found(match, captures) for match in matches]
        elapsed = thread_time() - began
        if elapsed > _SLOW_SECONDS:
            meter.left -= int(elapsed * _UNITS_PER_SECOND)
            if meter.left < 0:
                raise TimeoutError
    except (TimeoutError, MemoryError):
        raise Fault("The regular expression runs too long") from None
    spend(_UNITS_PER_SEARCH + len(result))
    return result
