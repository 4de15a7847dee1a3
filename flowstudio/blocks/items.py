"""Lists of items as blocks receive them, and the fields of those items."""

from collections.abc import Hashable
from typing import Annotated, Any

from pydantic import Field

from flowstudio.blocks.pacing import paced
from flowstudio.blocks.text import kind_of, shorten
from flowstudio.engine.context import BlockContext
from flowstudio.engine.host import BlockError
from flowstudio.graph.configs import ActionConfig
from flowstudio.graph.fields import Expression, Mark

_ABSENT = object()


class ItemsConfig(ActionConfig):
    items: Annotated[Expression, Mark.ESSENTIAL] = Field("", title="List", examples=["steps.table_read.rows"])


def as_list(value: Any, field: str) -> list[Any]:
    if isinstance(value, list):
        return value
    hint = ""
    if isinstance(value, dict) and (
        inner := next((k for k, v in value.items() if isinstance(v, list)), None)
    ):
        hint = f" Add .{inner} to use the list inside it."
    raise BlockError(f"Expected a list, but got {kind_of(value)}.{hint}", field=field)


def as_objects(value: Any, field: str) -> list[dict[str, Any]]:
    items = as_list(value, field)
    for number, item in enumerate(items, 1):
        if not isinstance(item, dict):
            raise BlockError(
                f"Expected a list of objects, but item {number} is {kind_of(item)}.", field=field
            )
    return items


def _dig(item: Any, parts: list[str]) -> Any:
    for part in parts:
        if not isinstance(item, dict) or part not in item:
            return _ABSENT
        item = item[part]
    return item


def field_values(items: list[Any], name: str, field: str, context: BlockContext) -> list[Any]:
    """Each item's value for a name such as `amount` or `customer.id`; the item itself for no name.

    A name that no item has is a mistake, which would otherwise sum to 0 or make all items equal.
    """
    name = name.strip()
    if not name:
        return items
    parts = name.split(".")
    values = [
        item[name] if type(item) is dict and name in item else _dig(item, parts)
        for item in paced(items, context)
    ]
    if values and all(value is _ABSENT for value in values):
        first = items[0]
        known = (
            f"has: {shorten(', '.join(first), 300)}" if isinstance(first, dict) else f"is {kind_of(first)}"
        )
        raise BlockError(f"No item has a field “{name}”. The first item {known}.", field=field)
    return [None if value is _ABSENT else value for value in values]


def identity(value: Any) -> Hashable:
    """Equal for values that `===` finds equal."""
    if isinstance(value, dict):
        return frozenset((key, identity(inner)) for key, inner in value.items())
    if isinstance(value, list):
        return tuple(map(identity, value))
    same: Hashable = (bool, value) if type(value) is bool else value
    return same
