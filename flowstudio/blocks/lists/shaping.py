"""Blocks that pick, change, order and split the items of one list."""

import functools
import re
import unicodedata
from collections.abc import Hashable
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import Field

from flowstudio.blocks.items import ItemsConfig, as_list, as_objects, field_values, identity
from flowstudio.blocks.pacing import paced, paced_sort
from flowstudio.blocks.text import kind_of, shorten
from flowstudio.engine.context import BlockContext
from flowstudio.engine.declare import block
from flowstudio.engine.host import BlockError
from flowstudio.expressions import to_text, truthy
from flowstudio.graph.fields import Expression, ItemExpression, Mark, ShownWhen
from flowstudio.graph.values import Value

list_block = functools.partial(block, family="Lists", pure=True, heavy=True)

_NUMERAL = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_ACCENT = re.compile("[\u0300-\u036f]")


class FilterConfig(ItemsConfig):
    where: Annotated[ItemExpression, Mark.ESSENTIAL, Mark.YES_OR_NO] = Field(
        "", title="Keep an item if", examples=["item.amount > 100"]
    )


@list_block(
    "list.filter",
    title="Filter",
    icon="funnel",
    summary=lambda config: shorten(config.where),
    keywords=("where", "keep", "select", "remove"),
)
def filter_items(config: FilterConfig, context: BlockContext) -> list[Any]:
    """Keeps the items for which a condition holds."""
    where, items = config.where, as_list(config.items, "items")
    return [item for index, item in paced(enumerate(items), context) if truthy(where(item, index))]


class NewField(Value):
    name: str = Field("", examples=["total"])
    value: ItemExpression = Field("", examples=["item.price * item.quantity"])


class MapConfig(ItemsConfig):
    mode: Literal["add_fields", "only_these_fields", "one_value"] = Field("add_fields", title="For each item")
    fields: Annotated[
        list[NewField], ShownWhen("mode", "add_fields", "only_these_fields"), Mark.ESSENTIAL
    ] = []
    value: Annotated[ItemExpression, ShownWhen("mode", "one_value"), Mark.ESSENTIAL] = Field(
        "", examples=["item.email"]
    )


def _map_summary(config: MapConfig) -> str:
    if config.mode == "one_value":
        return shorten(config.value)
    return shorten(", ".join(field.name for field in config.fields if field.name))


@list_block(
    "list.map",
    title="Map",
    icon="replace",
    summary=_map_summary,
    keywords=("transform", "rename", "calculate", "column", "pick", "set"),
)
def map_items(config: MapConfig, context: BlockContext) -> list[Any]:
    """Works out fields for each item, or turns each item into one value."""
    adding = config.mode == "add_fields"
    items = paced(enumerate((as_objects if adding else as_list)(config.items, "items")), context)
    if config.mode == "one_value":
        return [config.value(item, index) for index, item in items]
    fields = [
        (field.name.strip(), field.value) for field in config.fields if field.name.strip() and field.value
    ]
    mapped = []
    for index, item in items:
        new = dict(item) if adding else {}
        for name, value in fields:
            new[name] = value(item, index)
        mapped.append(new)
    return mapped


def rank(value: Any) -> tuple[int, Any]:
    """Numbers, also as text, come before other text, in which case and accents do not count."""
    if isinstance(value, int | float):
        return 0, value
    text = to_text(value)
    if _NUMERAL.fullmatch(text):
        return 0, Decimal(text)
    return 1, (text if text.isascii() else _ACCENT.sub("", unicodedata.normalize("NFKD", text))).casefold()


class SortKey(Value):
    field: str = Field("", description="Empty means the item itself.", examples=["amount"])
    order: Literal["ascending", "descending"] = "ascending"


class SortConfig(ItemsConfig):
    by: list[SortKey] = Field([], title="Sort by", description="Items without a value come last.")


@list_block(
    "list.sort",
    title="Sort",
    icon="arrow-down-a-z",
    summary=lambda config: shorten(
        ", ".join(f"{key.field or 'value'} {'↓' if key.order == 'descending' else '↑'}" for key in config.by)
    ),
    starter={"by": [{}]},
    keywords=("order", "rank"),
)
def sort_items(config: SortConfig, context: BlockContext) -> list[Any]:
    """Orders items by one field or several. Equal items keep their order."""
    items = as_list(config.items, "items")
    keys = [key for key in config.by if key.field.strip()] or config.by[:1] or [SortKey()]
    order = list(range(len(items)))
    for key in reversed(keys):
        values = field_values(items, key.field, "by", context)
        if values and all(isinstance(value, dict) for value in values):
            raise BlockError("Objects have no order. Name a field under “Sort by”.", field="by")
        ranks = [None if value in (None, "") else rank(value) for value in paced(values, context)]
        empty = [at for at in order if ranks[at] is None]
        order = [at for at in order if ranks[at] is not None]
        order = paced_sort(order, ranks.__getitem__, context, reverse=key.order == "descending") + empty
    return [items[at] for at in order]


def _whole_number(value: Any, least: int, field: str) -> int:
    if type(value) not in (int, float) or value != int(value) or value < least:
        raise BlockError(
            f"Expected a whole number of {least} or more, but got {kind_of(value)}.", field=field
        )
    return int(value)


class LimitConfig(ItemsConfig):
    take: Literal["first", "last"] = "first"
    count: Annotated[Expression, Mark.ESSENTIAL] = Field("", title="How many", examples=["10"])
    skip: Annotated[Expression, Mark.ADVANCED] = Field("", title="After skipping", examples=["1"])


@list_block(
    "list.limit",
    title="Limit",
    icon="list-end",
    summary=lambda config: shorten(f"{config.take} {config.count}") if config.count else "",
    starter={"count": "10"},
    keywords=("top", "first", "last", "take", "slice"),
)
def limit_items(config: LimitConfig, context: BlockContext) -> list[Any]:
    """Keeps the first or the last few items."""
    items = as_list(config.items, "items")
    count, skip = _whole_number(config.count, 0, "count"), _whole_number(config.skip or 0, 0, "skip")
    if config.take == "first":
        return items[skip : skip + count]
    end = max(len(items) - skip, 0)
    return items[max(end - count, 0) : end]


class UniqueConfig(ItemsConfig):
    by: list[str] = Field(
        [],
        title="Compare fields",
        description="Empty compares whole items. Items with nothing in these fields are all kept.",
        examples=["email"],
    )
    keep: Literal["first", "last"] = "first"


@list_block(
    "list.unique",
    title="Remove duplicates",
    icon="copy-minus",
    summary=lambda config: shorten(", ".join(config.by)),
    keywords=("unique", "distinct", "dedupe"),
)
def unique_items(config: UniqueConfig, context: BlockContext) -> list[Any]:
    """Keeps one of each set of equal items."""
    items, names = as_list(config.items, "items"), [name for name in config.by if name.strip()]
    columns = [field_values(items, name, "by", context) for name in names or [""]]
    kept: dict[Hashable, int] = {}
    for at, values in paced(enumerate(zip(*columns, strict=True)), context):
        key = at if names and all(value in (None, "") for value in values) else tuple(map(identity, values))
        if config.keep == "last":
            kept.pop(key, None)
        kept.setdefault(key, at)
    return [items[at] for at in kept.values()]


class BatchConfig(ItemsConfig):
    size: Annotated[Expression, Mark.ESSENTIAL] = Field("", title="Items in a batch", examples=["100"])


@list_block(
    "list.batch",
    title="Batch",
    icon="layers",
    summary=lambda config: shorten(f"{config.size} at a time") if config.size else "",
    starter={"size": "100"},
    keywords=("chunk", "split", "page"),
)
def batch_items(config: BatchConfig, context: BlockContext) -> list[list[Any]]:
    """Splits a list into shorter lists, for a loop to handle one at a time."""
    items, size = as_list(config.items, "items"), _whole_number(config.size, 1, "size")
    return [items[start : start + size] for start in paced(range(0, len(items), size), context)]
