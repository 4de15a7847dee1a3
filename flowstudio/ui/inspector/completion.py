"""What could come next in a half-typed expression."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple

from flowstudio.expressions import FUNCTION_NAMES, format_path, highlight, references
from flowstudio.expressions.library import method_names_of
from flowstudio.ui.data.values import brief, value_at

# Nobody scrolls further, and an object may have a key for each of a million records.
MAX_COMPLETIONS = 40
MAX_KEYS_SEARCHED = 5_000
_LOOK_BACK = 300

_NAME = r"(?:[^\W\d]|\$)[\w$]*"
_STEP = rf"""\??\.{_NAME}|(?:\?\.)?\[(?:\d+|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')\]"""
_TAIL = re.compile(rf"(?<![\w$.\])])(?:(?P<path>{_NAME}(?:{_STEP})*)(?P<dot>\??\.))?(?P<word>{_NAME})?\Z")


class Completion(NamedTuple):
    label: str
    detail: str
    start: int  # the text from here to the cursor is replaced
    text: str


def in_expression(before: str, template: bool) -> bool:
    """Whether the place that follows this text is code, rather than a template's own text."""
    if not template:
        return True
    braces = [span for span in highlight(before, True) if span.kind == "brace"]
    return bool(braces) and before[braces[-1].start] == "{"


def completions(
    before: str, template: bool, roots: frozenset[str], scope: Mapping[str, Any], known: Mapping[str, Any]
) -> list[Completion]:
    """`scope` has real values from a run, and `known` the names that the graph will give."""
    tail = _TAIL.search(before, max(0, len(before) - _LOOK_BACK))
    if not tail or not in_expression(before, template) or _in_string(before, template):
        return []
    word = tail["word"] or ""
    start = len(before) - len(word)
    if tail["path"]:
        found = _members(tail["path"], tail["dot"], start, word, scope, known)
    else:
        names = [*sorted(roots), *(dict.fromkeys(name.partition(".")[0] for name in FUNCTION_NAMES))]
        found = (
            Completion(name, brief(scope[name], 40) if name in scope else "", start, name)
            for name in (names if word else names[: len(roots)])
            if name.startswith(word)
        )
    return sorted(islice(found, MAX_COMPLETIONS), key=lambda completion: completion.label != word)


def _in_string(before: str, template: bool) -> bool:
    spans = highlight(before, template)
    last = spans[-1] if spans else None
    return bool(last and last.kind in ("string", "regex") and last.end >= len(before))


def _members(
    source: str, dot: str, start: int, word: str, scope: Mapping[str, Any], known: Mapping[str, Any]
) -> Iterator[Completion]:
    wanted = word.casefold()
    for owner, _, name in (name.partition(".") for name in FUNCTION_NAMES):
        if owner == source and name and name.casefold().startswith(wanted):
            yield Completion(name, "function", start, name)
    if not (read := references(source)):
        return
    value, shape = value_at(scope, read[0].path), value_at(known, read[0].path)
    details: dict[str | int, Any] = {}
    for holder in (value, shape):
        for key in islice(holder, MAX_KEYS_SEARCHED) if isinstance(holder, dict) else ():
            if key.casefold().startswith(wanted):
                details.setdefault(key, holder)
    if isinstance(value, list) and value and not word:
        details[0] = value
    for key, holder in details.items():
        step = format_path(("", key))
        detail = brief(holder[key], 40) if holder is value else ""
        if step.startswith("."):
            yield Completion(str(key), detail, start, str(key))
        else:
            yield Completion(key if isinstance(key, str) else step, detail, start - (dot == "."), step)
    if isinstance(value, list | str) and "length".startswith(wanted):
        yield Completion("length", str(len(value)), start, "length")
    for name in method_names_of(value):
        if name.casefold().startswith(wanted):
            yield Completion(name, "method", start, f"{name}(")
