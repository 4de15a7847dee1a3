"""The base of every part of a flow document: an immutable value that keeps unknown keys."""

import functools
from collections.abc import Callable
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

V = TypeVar("V", bound=Value)
T = TypeVar("T")


def remembered(derive: Callable[[V], T]) -> Callable[[V], T]:
    """Work out `derive(value)` once for each value, so that an edit pays only for what it replaced."""

    @functools.wraps(derive)
    def recall(value: V) -> T:
        try:
            memo: dict[object, T] = _MEMO.__get__(value)
        except AttributeError:
            memo = {}
            _MEMO.__set__(value, memo)
        if derive not in memo:
            memo[derive] = derive(value)
        return memo[derive]

    return recall
