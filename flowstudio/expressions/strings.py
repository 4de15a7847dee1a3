"""The methods of strings, indexed by code point."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

from . import regexp
from .arrays import at, sliced
from .errors import Fault
from .limits import CHARACTERS_PER_UNIT, MAX_ARRAY, NEW_CHARACTERS_PER_UNIT, allow_string, check_array, spend
from .operators import to_uint32
from .regexp import Found
from .values import (
    UNDEFINED,
    Array,
    Callback,
    MatchArray,
    RegExp,
    concatenate,
    scanned,
    to_integer,
    to_number,
    to_string,
    trim,
)

_REPLACEMENT_TOKEN = re.compile(r"(\$(?:[$&`']|[0-9]{1,2}|<))")


def _paid(text: str) -> str:
    allow_string(len(text))
    return text


def _position(text: str, value: Any) -> int:
    return max(0, min(len(text), to_integer(value)))


def _plain(search: Any) -> str:
    if type(search) is RegExp:
        raise Fault("Expected text, but got a regular expression. Use /pattern/.test(text) instead")
    return scanned(search)


def _char_at(text: str, index: Any = 0, *_: Any) -> str:
    position = to_integer(index)
    return text[position] if 0 <= position < len(text) else ""


def _index_of(text: str, search: Any = UNDEFINED, start: Any = UNDEFINED, *_: Any) -> int:
    begin = 0 if start is UNDEFINED else _position(text, start)
    index = text.find(scanned(search), begin)
    if len(text) >= CHARACTERS_PER_UNIT:
        spend(((len(text) if index < 0 else index) - begin) // CHARACTERS_PER_UNIT)
    return index


def _last_index_of(text: str, search: Any = UNDEFINED, start: Any = UNDEFINED, *_: Any) -> int:
    wanted, number = scanned(search), to_number(start)
    last = len(text) if number != number else _position(text, number)
    # rfind is quadratic on repetitive text, where find is linear.
    head = scanned(text[: last + len(wanted)])
    index = head[::-1].find(wanted[::-1])
    return index if index < 0 else len(head) - index - len(wanted)


def _starts_with(text: str, search: Any = UNDEFINED, start: Any = UNDEFINED, *_: Any) -> bool:
    if start is UNDEFINED and type(search) is str and len(search) < CHARACTERS_PER_UNIT:
        return text.startswith(search)
    return text.startswith(_plain(search), 0 if start is UNDEFINED else _position(text, start))


def _ends_with(text: str, search: Any = UNDEFINED, end: Any = UNDEFINED, *_: Any) -> bool:
    return text.endswith(_plain(search), 0, None if end is UNDEFINED else _position(text, end))


def _substring(text: str, start: Any = 0, end: Any = UNDEFINED, *_: Any) -> str:
    first, second = _position(text, start), len(text) if end is UNDEFINED else _position(text, end)
    return _paid(text[min(first, second) : max(first, second)])


def _split_by_pattern(text: str, separator: RegExp) -> Iterator[Any]:
    everywhere = RegExp(separator.source, separator.flags.replace("y", ""))
    if not text:
        yield from () if regexp.matches(everywhere, text) else ("",)
        return
    done = 0
    for found in regexp.find(everywhere, text):
        if found.end != done and found.start < len(text):
            yield text[done : found.start]
            yield from found.captures
            done = found.end
    yield text[done:]


def _split(text: str, separator: Any = UNDEFINED, limit: Any = UNDEFINED, *_: Any) -> Array:
    # One item past the cap is enough to refuse the result.
    most = MAX_ARRAY + 1 if limit is UNDEFINED else min(to_uint32(limit), MAX_ARRAY + 1)
    pieces: Iterable[Any]
    if separator is UNDEFINED:
        pieces = (text,)
    elif type(separator) is RegExp:
        pieces = _split_by_pattern(text, separator)
    else:
        mark = scanned(separator)
        pieces = scanned(text).split(mark, most) if mark else text
    result = Array(islice(pieces, most))
    check_array(len(result))
    spend(len(result) + (len(text) // NEW_CHARACTERS_PER_UNIT if len(result) > 1 else 0))
    return result


def _occurrences(text: str, wanted: str, every: bool) -> Iterator[Found]:
    index = text.find(wanted)
    while index >= 0:
        spend(6)
        yield Found(index, index + len(wanted), (), UNDEFINED)
        index = text.find(wanted, index + max(1, len(wanted))) if every else -1


def _expand(parts: list[str], text: str, found: Found) -> Iterator[Any]:
    """A replacement, from its text and $ tokens in alternation."""
    spend(2 * len(parts))
    index = 0
    while index < len(parts):
        part = parts[index]
        value: Any = part
        if index % 2:
            mark = part[1:]
            if mark == "$":
                value = "$"
            elif mark == "&":
                value = text[found.start : found.end]
            elif mark == "`":
                value = text[: found.start]
            elif mark == "'":
                value = text[found.end :]
            elif mark == "<":
                name, closed, rest = "".join(parts[index + 1 :]).partition(">")
                if closed and found.groups is not UNDEFINED:
                    value = found.groups.get(name, "")
                    parts, index = _REPLACEMENT_TOKEN.split(rest), -1
            elif 0 < int(mark) <= len(found.captures):
                value = found.captures[int(mark) - 1]
            elif int(mark) > len(found.captures) and 0 < int(mark[0]) <= len(found.captures):
                value = (found.captures[int(mark[0]) - 1] or "") + mark[1:]
        yield value or ""
        index += 1


def _replace(text: str, search: Any, replacement: Any, every: bool) -> str:
    if type(replacement) is not Callback:
        replacement = scanned(replacement)
    literal = type(replacement) is str and "$" not in replacement
    matches: Iterable[Found]
    if type(search) is RegExp:
        if every and "g" not in search.flags:
            raise Fault("replaceAll needs a regular expression with the g flag")
        if literal and (result := regexp.substitute(search, text, replacement)) is not None:
            return result
        matches = regexp.find(search, text, None if "g" in search.flags else 1)
    else:
        wanted = scanned(search)
        if literal:
            count = scanned(text).count(wanted) if every else int(wanted in scanned(text))
            allow_string(len(text) + count * (len(replacement) - len(wanted)))
            spend(count // 32)
            return text.replace(wanted, replacement, count)
        matches = _occurrences(scanned(text), wanted, every)

    def pieces() -> Iterator[Any]:
        spend(8)
        parts = _REPLACEMENT_TOKEN.split(replacement) if type(replacement) is str else []
        done = 0
        for found in matches:
            yield text[done : found.start]
            done = found.end
            if literal:
                yield replacement
            elif parts:
                yield from _expand(parts, text, found)
            else:
                spend(replacement.cost)
                named = () if found.groups is UNDEFINED else (found.groups,)
                yield replacement.call(text[found.start : done], *found.captures, found.start, text, *named)
        yield text[done:]

    return concatenate(pieces())


def _match(text: str, pattern: Any = UNDEFINED, *_: Any) -> Array | None:
    if type(pattern) is not RegExp:
        pattern = RegExp("" if pattern is UNDEFINED else to_string(pattern), "")
    every = "g" in pattern.flags
    matches = regexp.find(pattern, text, MAX_ARRAY + 1 if every else 1)
    if not matches:
        return None
    spend(sum(found.end - found.start for found in matches) // NEW_CHARACTERS_PER_UNIT)
    if every:
        check_array(len(matches))
        return Array([text[found.start : found.end] for found in matches])
    found = matches[0]
    result = MatchArray([text[found.start : found.end], *found.captures])
    result.details = {"index": found.start, "input": text, "groups": found.groups}
    return result


METHODS: dict[str, Callable[..., Any]] = {
    "at": at,
    "charAt": _char_at,
    "concat": lambda *values: concatenate(values),
    "includes": lambda text, search=UNDEFINED, *rest: _index_of(text, _plain(search), *rest) >= 0,
    "indexOf": _index_of,
    "lastIndexOf": _last_index_of,
    "startsWith": _starts_with,
    "endsWith": _ends_with,
    "slice": lambda text, start=0, end=UNDEFINED, *_: _paid(sliced(text, start, end)),
    "substring": _substring,
    "split": _split,
    "trim": lambda text, *_: trim(text, str.strip),
    "trimStart": lambda text, *_: trim(text, str.lstrip),
    "trimEnd": lambda text, *_: trim(text, str.rstrip),
    "toLowerCase": lambda text, *_: _paid(text.lower()),
    "toUpperCase": lambda text, *_: _paid(text.upper()),
    "replace": lambda text, search=UNDEFINED, new=UNDEFINED, *_: _replace(text, search, new, False),
    "replaceAll": lambda text, search=UNDEFINED, new=UNDEFINED, *_: _replace(text, search, new, True),
    "match": _match,
}
