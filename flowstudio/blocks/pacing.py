"""Long work on a thread, in pieces: between them the window gets a turn, and a cancelled step stops."""

import heapq
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from flowstudio.engine.context import BlockContext
from flowstudio.engine.host import BlockError

T = TypeVar("T")

_PIECE = 500
_SORTED_AT_ONCE = 8192


def check_stop(context: BlockContext) -> None:
    if context.signal.is_set():
        raise BlockError("The step was stopped.")


def paced(items: Iterable[T], context: BlockContext) -> Iterator[T]:
    remaining = iter(items)
    for first in remaining:
        check_stop(context)
        yield first
        yield from itertools.islice(remaining, _PIECE)


def paced_sort(items: list[T], key: Callable[[T], Any], context: BlockContext, *, reverse: bool) -> list[T]:
    """Stable, like `sorted`, which would hold the interpreter's lock from start to end."""
    runs = []
    for start in range(0, len(items), _SORTED_AT_ONCE):
        check_stop(context)
        runs.append(sorted(items[start : start + _SORTED_AT_ONCE], key=key, reverse=reverse))
    return list(paced(heapq.merge(*runs, key=key, reverse=reverse), context))
