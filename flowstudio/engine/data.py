"""Plain data in a run's context, which is shared freely because nothing ever mutates it."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

Scope = dict[str, Any]  # expression roots by name

MISSING: Any = object()


def copy_data(value: Any) -> Any:
    """Copies dicts and lists at any depth, where data crosses to or from users' code."""
    if isinstance(value, dict):
        return {key: copy_data(item) for key, item in value.items()}
    if isinstance(value, list):
        return [copy_data(item) for item in value]
    return value


def context_of(scope: Scope) -> dict[str, Any]:
    return {"input": scope["input"], "steps": scope["steps"], "vars": scope["vars"]}


def _index_into(items: Any, key: str) -> int | None:
    return int(key) if isinstance(items, list) and key.isdecimal() and int(key) <= len(items) else None


def with_path(container: Any, path: Sequence[str], value: Any) -> Any:
    """A copy that holds `value` at `path`, sharing everything off that path."""
    key = path[0]
    if len(path) > 1:
        value = with_path(at_path(container, path[:1]), path[1:], value)
    if isinstance(container, dict):
        return {**container, key: value}
    index = _index_into(container, key)
    return {key: value} if index is None else [*container[:index], value, *container[index + 1 :]]


def at_path(value: Any, path: Sequence[str]) -> Any:
    for key in path:
        if isinstance(value, dict):
            value = value.get(key, MISSING)
        elif (index := _index_into(value, key)) is not None and index < len(value):
            value = value[index]
        else:
            return MISSING
    return value


def abridged(value: Any, depth: int = 3) -> Any:
    """Enough of a value to recognise it in an error, which must not carry a whole table along."""
    if isinstance(value, str):
        return value if len(value) <= 200 else value[:200] + "…"
    if not isinstance(value, dict | list):
        return value
    if depth == 0:
        return "…"
    if isinstance(value, list):
        rest = [f"… {len(value) - 5} more"] if len(value) > 5 else []
        return [abridged(item, depth - 1) for item in value[:5]] + rest
    shown = {key: abridged(item, depth - 1) for key, item in islice(value.items(), 20)}
    return shown | ({"…": f"{len(value) - 20} more"} if len(value) > 20 else {})
