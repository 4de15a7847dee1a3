"""The base of every part of a flow document: an immutable value that keeps unknown keys."""

import functools
import itertools
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict


class Value(BaseModel):
    """Never mutated, lists and dicts included: edits build new values that share what is unchanged."""

    # A slot, unlike a cached property, is left behind by a copy and so cannot go stale.
    __slots__ = ("_memo",)

    model_config = ConfigDict(
        frozen=True, extra="allow", defer_build=True, serialize_by_alias=True, allow_inf_nan=False
    )

    def replace(self, **fields: Any) -> Self:
        """A copy with other values for some fields. It does not validate them."""
        return self.model_copy(update=fields)


_MEMO = Value.__dict__["_memo"]
_memo_of = _MEMO.__get__

V = TypeVar("V", bound=Value)
T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)

_set_fields, _set_given, _set_extra, _set_private = (
    vars(BaseModel)[slot].__set__
    for slot in ("__dict__", "__pydantic_fields_set__", "__pydantic_extra__", "__pydantic_private__")
)


def with_fields(model: M, fields: dict[str, Any]) -> M:
    """A model like this one that holds `fields`, all of them. A fifth of the cost of `model_copy`."""
    copy = object.__new__(type(model))
    _set_fields(copy, fields)
    _set_given(copy, model.__pydantic_fields_set__)
    _set_extra(copy, model.__pydantic_extra__)
    _set_private(copy, model.__pydantic_private__)
    return copy


def remembered(derive: Callable[[V], T]) -> Callable[[V], T]:
    """Work out `derive(value)` once for each value, so that an edit pays only for what it replaced."""

    @functools.wraps(derive)
    def recall(value: V) -> T:
        try:
            memo: dict[object, T] = _memo_of(value)
        except AttributeError:
            memo = {}
            _MEMO.__set__(value, memo)
        if derive not in memo:
            memo[derive] = derive(value)
        return memo[derive]

    return recall


def difference(before: Sequence[T], after: Sequence[T]) -> tuple[list[T], list[T]]:
    """The objects that an edit took out of a list, and those that it put in. Neither is looked into."""
    start = _shared_length(before, after, min(len(before), len(after)))
    end = _shared_length(reversed(before), reversed(after), min(len(before), len(after)) - start)
    old, new = before[start : len(before) - end], after[start : len(after) - end]
    kept = set(map(id, old)).intersection(map(id, new))
    return [each for each in old if id(each) not in kept], [each for each in new if id(each) not in kept]


def _shared_length(ours: Iterable[T], theirs: Iterable[T], most: int) -> int:
    return next(itertools.compress(range(most), map(operator.is_not, ours, theirs)), most)


def forget(value: Value) -> None:
    """Drops what was remembered about a value, though not about its parts."""
    _MEMO.__set__(value, {})
