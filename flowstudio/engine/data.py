"""Plain data in a run's context, which is shared freely because nothing ever mutates it."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

Scope = dict[str, Any]  # expression roots by name

MISSING: Any = object()
SCALARS: frozenset[type] = frozenset({str, int, float, bool, type(None)})

# Copying and saving recurse, so a much deeper value would leave the run with no result and no snapshot.
MAX_DATA_DEPTH = 200
TOO_DEEP = f"is nested more than {MAX_DATA_DEPTH} levels deep, or contains itself"


class UnfitData(ValueError):
    """Says what is wrong with a value, as the end of a sentence about it."""


def copy_data(value: Any, levels: int = -1) -> Any:
    """Copies containers where data crosses to or from users' code, refusing more than `levels` of them."""
    if type(value) in SCALARS:
        return value
    copy: Any
    if isinstance(value, list) or type(value) is tuple:
        copy = list(value)
        items: Any = enumerate(copy)
    elif type(value) is dict or isinstance(value, Mapping):
        copy = dict(value)
        items = copy.items()
    else:
        return value
    if levels == 0:
        raise UnfitData(TOO_DEEP)
    for key, item in items:
        if type(item) not in SCALARS:
            copy[key] = copy_data(item, levels - 1)
    return tuple(copy) if type(value) is tuple else copy


def context_of(scope: Scope) -> dict[str, Any]:
    return {"input": scope["input"], "steps": scope["steps"], "vars": scope["vars"]}


def _index_into(items: Any, key: str) -> int | None:
    is_index = isinstance(items, list | tuple) and key.isdecimal() and len(key) < 16
    return int(key) if is_index and int(key) <= len(items) else None


def misplaced_in_list(container: Any, path: Sequence[str]) -> int | None:
    """Where along `path` a list is asked for a key that it cannot have; writing there would discard it."""
    for position, key in enumerate(path):
        if isinstance(container, list | tuple) and container and _index_into(container, key) is None:
            return position
        container = at_path(container, (key,))
    return None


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
    if not isinstance(value, dict | list | tuple):
        return value
    if depth == 0:
        return "…"
    if not isinstance(value, dict):
        rest = [f"… {len(value) - 5} more"] if len(value) > 5 else []
        return [abridged(item, depth - 1) for item in value[:5]] + rest
    shown = {key: abridged(item, depth - 1) for key, item in islice(value.items(), 20)}
    return shown | ({"…": f"{len(value) - 20} more"} if len(value) > 20 else {})
