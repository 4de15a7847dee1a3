"""Running regular expressions, within a time limit."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import islice
from time import monotonic, thread_time
from typing import Any, NamedTuple, TypeVar

from .errors import Fault
from .limits import (
    MAX_REGEX_SECONDS,
    MAX_STRING,
    MAX_WORK,
    NEW_CHARACTERS_PER_UNIT,
    allow_string,
    meter,
    spend,
)
from .regexp_syntax import LOOKALIKES, Capture, Translation, translate
from .values import UNDEFINED, Object, RegExp, scanned

# Slow searches are charged as work, or a callback could run one just under the limit for every item.
_UNITS_PER_SECOND = MAX_WORK / (1.5 * MAX_REGEX_SECONDS)
_SLOW_SECONDS = 0.0001
_TRIES, _MOST_STRETCH = 2, 5
_UNITS_PER_SEARCH = 16
_UNITS_PER_MATCH = 3
_Result = TypeVar("_Result")


class Found(NamedTuple):
    start: int
    end: int
    captures: tuple[Any, ...]
    groups: Any


# A compiled pattern can take megabytes.
@lru_cache(maxsize=128)
def _compiled(source: str, flags: str, meets_lookalikes: bool) -> tuple[Any, Translation]:
    import regex

    translation = translate(source, flags, meets_lookalikes)
    spend(10 * (len(translation.pattern) + translation.size))
    try:
        options = regex.VERSION0 | (regex.IGNORECASE if "i" in flags else 0)
        return regex.compile(translation.pattern, options, cache_pattern=False), translation
    except regex.error as error:
        raise Fault(f"Invalid regular expression: {error}") from None


def _prepare(expression: RegExp, text: str) -> tuple[Any, Translation]:
    meets = (
        "i" in expression.flags and not text.isascii() and any(map(scanned(text).__contains__, LOOKALIKES))
    )
    return _compiled(expression.source, expression.flags, meets)


def _timed(search: Callable[[float], _Result]) -> _Result:
    """Runs a search, which is given its timeout, and charges for the processor time that it took."""
    allowed = timeout = min(MAX_REGEX_SECONDS, max(meter.left, 1) / _UNITS_PER_SECOND)
    for _ in range(_TRIES):
        began = thread_time()
        try:
            result = search(timeout)
        except TimeoutError:
            used = thread_time() - began
            if used > allowed / 2:
                break
            # The timeout can run on the wall clock, and a busy machine must not fail a sound pattern.
            timeout *= min(allowed / max(used, _SLOW_SECONDS), _MOST_STRETCH)
            continue
        except MemoryError:
            break
        if (used := thread_time() - began) > _SLOW_SECONDS:
            meter.left -= int(used * _UNITS_PER_SECOND)
            if meter.left < 0:
                break
        spend(_UNITS_PER_SEARCH)
        return result
    raise Fault("The regular expression runs too long")


def _matches(pattern: Any, text: str, timeout: float) -> Iterator[Any]:
    deadline = monotonic() + timeout
    position = 0
    while position <= len(text):
        for match in pattern.finditer(text, position, timeout=timeout):
            yield match
            start, end = match.span()
            if start == end:
                # After an empty match JavaScript moves on a character, where finditer would retry in place.
                position = end + 1
                break
        else:
            return
        if (timeout := deadline - monotonic()) <= 0:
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
    spend(len(values) + sum(len(value) for value in values if value) // NEW_CHARACTERS_PER_UNIT)
    named = {capture.name: value for capture, value in zip(captures, values, strict=True) if capture.name}
    return Found(start, end, values, Object(named) if named else UNDEFINED)


def find(expression: RegExp, text: str, most: int | None = None) -> list[Found]:
    pattern, translation = _prepare(expression, text)

    affordable = meter.left // _UNITS_PER_MATCH + 1

    def search(timeout: float) -> list[Any]:
        if translation.may_be_empty:
            every = _matches(pattern, text, timeout)
        else:
            every = pattern.finditer(text, timeout=timeout)
        return list(islice(every, min(most or affordable, affordable)))

    result = _timed(search)
    spend(len(result) * _UNITS_PER_MATCH)
    return [_found(match, translation.captures) for match in result]


def matches(expression: RegExp, text: str) -> bool:
    pattern, _ = _prepare(expression, text)
    return _timed(lambda timeout: pattern.search(text, timeout=timeout) is not None)


def substitute(expression: RegExp, text: str, plain: str) -> str | None:
    """Replaces matches with fixed text in one pass. None if the result could differ from
    JavaScript's, which happens around empty matches, or be too long."""
    pattern, translation = _prepare(expression, text)
    if translation.may_be_empty or len(text) * len(plain) > MAX_STRING:
        return None
    template, count = plain.replace("\\", "\\\\"), int("g" not in expression.flags)
    result: str = _timed(lambda timeout: pattern.sub(template, text, count, timeout=timeout))
    allow_string(len(result))
    return result
