"""Reads the parts of an engine config, reporting whatever has the wrong shape at its exact path."""

import difflib
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from flowstudio.graph.issues import FlowPath, Issue

# Deeper than this, a config overflows the stack of whatever copies, runs or stores it.
MAX_CONFIG_DEPTH = 200
# Lists that share parts can unfold to billions of values, and reading them would never end.
MAX_CONFIG_VALUES = 2_000_000


def nearest(name: str, names: object) -> str | None:
    """The name that was probably meant, if `names` can be listed and one is close."""
    by_lower = {str(n).lower(): str(n) for n in names} if isinstance(names, Iterable) else {}
    close = difflib.get_close_matches(name.lower(), by_lower, n=1)
    return by_lower[close[0]] if close else None


def did_you_mean(name: str, names: object) -> str:
    close = nearest(name, names)
    return "" if close is None else f" Did you mean “{close}”?"


def size_problem(raw: object) -> str:
    """Why the value is too much to read; else empty."""
    # One level's containers by identity, each with how often it occurs, so shared parts are walked once.
    level: dict[int, tuple[Any, int]] = {0: ([raw], 1)}
    count = 0
    for _ in range(MAX_CONFIG_DEPTH + 1):
        below: dict[int, tuple[Any, int]] = {}
        for value, times in level.values():
            count += len(value) * times
            if count > MAX_CONFIG_VALUES:
                return f"The config holds more than {MAX_CONFIG_VALUES:,} values, or contains itself."
            for part in value.values() if isinstance(value, Mapping) else value:
                if type(part) is not str and isinstance(part, (dict, list, tuple, Mapping)):
                    below[id(part)] = part, times + below.get(id(part), (part, 0))[1]
        if not below:
            return ""
        level = below
    return f"The config nests more than {MAX_CONFIG_DEPTH} levels deep, or contains itself."


def copied(value: Any) -> Any:
    """A graph never changes, whatever the caller later does to its config."""
    if isinstance(value, dict | Mapping):
        return {key: copied(part) for key, part in value.items()}
    return [copied(part) for part in value] if isinstance(value, list | tuple) else value


def as_plain(raw: object) -> Any:
    """A config as a private copy of dicts and lists, unless it is too large, which reading it reports."""
    return raw if size_problem(raw) else copied(raw)


def _subject(path: FlowPath) -> str:
    if not path:
        return "A config"
    named = next(key for key in reversed(path) if isinstance(key, str))
    return f"“{named}”" if isinstance(path[-1], str) else f"Each entry of “{named}”"


class ShapeReader:
    """Each method gives a usable value even after a complaint, so one pass finds every mistake."""

    def __init__(self, code: str) -> None:
        self.code = code
        self.issues: list[Issue] = []

    def complain(self, path: FlowPath, message: str, code: str = "") -> None:
        self.issues.append(Issue(level="error", code=code or self.code, message=message, path=path))

    def expect(self, path: FlowPath, wanted: str) -> None:
        self.complain(path, f"{_subject(path)} must be {wanted}.")

    def fits(self, raw: object) -> bool:
        if problem := size_problem(raw):
            self.complain((), problem, "too-large")
        return not problem

    def mapping(self, raw: object, path: FlowPath) -> dict[str, Any]:
        if isinstance(raw, dict) and all(isinstance(key, str) for key in raw):
            return raw
        self.expect(path, "an object whose keys are text" if isinstance(raw, dict) else "an object")
        return {}

    def record(
        self, raw: object, path: FlowPath, keys: Collection[str], required: Collection[str] = ()
    ) -> dict[str, Any]:
        """An object with only these keys. A null counts as left out."""
        given = self.mapping(raw, path)
        for key in given:
            if key not in keys:
                hint = did_you_mean(key, keys) or f" The keys here are {', '.join(keys)}."
                self.complain((*path, key), f"Unknown key “{key}”.{hint}")
        for key in required:
            if given is raw and given.get(key) is None:
                self.complain((*path, key), f"“{key}” is missing.")
        return {key: value for key, value in given.items() if value is not None and key in keys}

    def entries(self, raw: object, path: FlowPath) -> Iterator[tuple[FlowPath, Any]]:
        if not isinstance(raw, list | tuple):
            self.expect(path, "a list")
            return iter(())
        return (((*path, index), entry) for index, entry in enumerate(raw))

    def text(self, record: dict[str, Any], path: FlowPath, key: str) -> str:
        value = record.get(key, "")
        if isinstance(value, str):
            return value
        self.expect((*path, key), "text")
        return ""

    def name(self, record: dict[str, Any], path: FlowPath, key: str) -> str:
        if isinstance(record.get(key), str) and not record[key].strip():
            self.expect((*path, key), "a name, not blank")
        return self.text(record, path, key)

    def expression(self, record: dict[str, Any], path: FlowPath, key: str) -> str:
        if isinstance(record.get(key, ""), str):
            self.expressions(record.get(key), (*path, key))
            return self.text(record, path, key)
        self.expect((*path, key), "an expression, written as text")
        return ""

    def expressions(self, raw: Any, path: FlowPath) -> Any:
        """A value whose strings are expressions at any depth."""
        if isinstance(raw, dict):
            return {key: self.expressions(v, (*path, key)) for key, v in self.mapping(raw, path).items()}
        if isinstance(raw, list | tuple):
            return [self.expressions(part, place) for place, part in self.entries(raw, path)]
        if isinstance(raw, str) and not raw.strip():
            self.complain(path, "The expression is blank. Empty text is written ''.", "bad-expression")
        return raw

    def choice(self, record: dict[str, Any], path: FlowPath, key: str, options: tuple[str, ...]) -> str:
        """The first option is the default."""
        value = record.get(key, options[0])
        if isinstance(value, str) and value in options:
            return value
        self.expect((*path, key), " or ".join(f"“{option}”" for option in options))
        return options[0]

    def number(self, record: dict[str, Any], path: FlowPath, key: str, *, whole: bool = False) -> Any:
        value = record.get(key)
        if value is None:
            return None
        is_number = isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value <= 2**53
        if is_number and not (whole and value % 1):
            return int(value) if whole else value
        self.expect((*path, key), f"a {'whole ' if whole else ''}number, zero or more")
        return None
