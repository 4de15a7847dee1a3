"""Looks into JSON values of any size, at a cost that depends only on what is shown."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from flowstudio.expressions import to_text
from flowstudio.ui.wording import counted

Path = tuple[str | int, ...]


def is_container(value: Any) -> bool:
    return isinstance(value, dict | list | tuple)


def entries(value: Any) -> Iterable[tuple[Any, Any]]:
    return value.items() if isinstance(value, dict) else enumerate(value)


def value_at(value: Any, path: Iterable[str | int]) -> Any:
    """None where the path leads nowhere."""
    for key in path:
        if isinstance(value, dict):
            value = value.get(key)
        elif isinstance(value, list | tuple) and isinstance(key, int) and 0 <= key < len(value):
            value = value[key]
        else:
            return None
    return value


def _pieces(value: Any, limit: int) -> Iterator[str]:
    if not is_container(value):
        yield json.dumps(value[:limit] if isinstance(value, str) else value, ensure_ascii=False, default=str)
        return
    named = isinstance(value, dict)
    yield "{" if named else "["
    for index, (key, item) in enumerate(entries(value)):
        yield (", " if index else "") + (f"{str(key)[:limit]}: " if named else "")
        yield from _pieces(item, limit)
    yield "}" if named else "]"


def _first(pieces: Iterable[str], limit: int) -> tuple[str, bool]:
    kept, length = [], 0
    for piece in pieces:
        kept.append(piece)
        length += len(piece)
        if length > limit:
            return "".join(kept)[:limit], True
    return "".join(kept), False


def brief(value: Any, limit: int = 120) -> str:
    """One line that shows how the value begins."""
    text, cut = _first(_pieces(value, limit), limit)
    text += "…" if cut else ""
    return f"{counted(len(value), 'item')}  {text}" if isinstance(value, list | tuple) and value else text


def beginning_as_json(value: Any, limit: int) -> tuple[str, bool]:
    """Indented JSON, and whether it was cut at the limit."""
    return _first(json.JSONEncoder(indent=2, ensure_ascii=False, default=str).iterencode(value), limit)


def clipboard_text(value: Any) -> str:
    if is_container(value):
        return json.dumps(value, indent=2, ensure_ascii=False, default=str)
    return "null" if value is None else to_text(value)


def walk_matches(value: Any, wanted: str, path: Path = ()) -> Iterator[Path | None]:
    """The paths whose key or value contains the casefolded text, with a None wherever a caller may pause."""
    if not is_container(value):
        if wanted in (value if isinstance(value, str) else brief(value)).casefold():
            yield path
        return
    for index, (key, item) in enumerate(entries(value)):
        if index % 256 == 0:
            yield None
        if isinstance(key, str) and wanted in key.casefold():
            yield (*path, key)
        elif isinstance(item, str):
            if wanted in item.casefold():
                yield (*path, key)
        elif type(item) in (int, float):
            if wanted in repr(item):
                yield (*path, key)
        else:
            yield from walk_matches(item, wanted, (*path, key))


def changed_paths(before: Any, after: Any, path: Path = ()) -> Iterator[Path]:
    """The deepest paths in `after` that are new or differ, and containers that lost an entry."""
    if before is after:
        return
    if not (is_container(after) and type(before) is type(after)):
        if before != after or isinstance(before, bool) != isinstance(after, bool):
            yield path
        return
    named = isinstance(after, dict)
    if before.keys() - after.keys() if named else len(before) > len(after):
        yield path
    for key, item in entries(after):
        if not (key in before if named else key < len(before)):
            yield (*path, key)
        elif before[key] is not item:
            yield from changed_paths(before[key], item, (*path, key))
