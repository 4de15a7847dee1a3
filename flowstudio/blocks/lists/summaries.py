"""Blocks that group items and total them."""

import decimal
from collections.abc import Hashable, Iterator
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import Field

from flowstudio.blocks.items import ItemsConfig, as_list, field_values, identity
from flowstudio.blocks.lists.shaping import list_block, rank
from flowstudio.blocks.pacing import paced
from flowstudio.blocks.tables.numbers import MARKS, read_number
from flowstudio.blocks.text import kind_of, shorten
from flowstudio.engine.context import BlockContext
from flowstudio.engine.host import BlockError
from flowstudio.graph.fields import Mark
from flowstudio.graph.values import Value

Operation = Literal["sum", "count", "average", "min", "max", "count_distinct", "first", "last", "list"]
# Enough digits for the sum of any doubles, so that adding never rounds.
_EXACT = decimal.Context(prec=700)


def _groups(
    items: list[Any], names: list[str], context: BlockContext
) -> list[tuple[dict[str, Any], list[int]]]:
    """Each group's fields and the places of its items, in order of first appearance."""
    columns = [field_values(items, name, "by", context) for name in names]
    places: dict[Hashable, list[int]] = {}
    for at, values in paced(enumerate(zip(*columns, strict=True)), context):
        places.setdefault(tuple(map(identity, values)), []).append(at)
    return [
        ({name: column[group[0]] for name, column in zip(names, columns, strict=True)}, group)
        for group in paced(places.values(), context)
    ]


def _named(names: list[str]) -> list[str]:
    return [name.strip() for name in names if name.strip()]


class GroupConfig(ItemsConfig):
    by: Annotated[str, Mark.ESSENTIAL] = Field("", title="Group by field", examples=["customer"])


@list_block(
    "list.group",
    title="Group by",
    icon="boxes",
    summary=lambda config: shorten(f"by {config.by}") if config.by else "",
    keywords=("bucket", "partition", "per"),
)
def group_items(config: GroupConfig, context: BlockContext) -> list[dict[str, Any]]:
    """Gathers the items that share a value. Each group has `key`, `count` and `items`."""
    items = as_list(config.items, "items")
    return [
        {"key": fields[config.by], "count": len(group), "items": [items[at] for at in group]}
        for fields, group in paced(_groups(items, [config.by], context), context)
    ]


class Total(Value):
    operation: Operation = "sum"
    field: str = Field("", description="Empty means the item itself.", examples=["amount"])
    name: str = Field("", title="Call it", examples=["total"])

    @property
    def heading(self) -> str:
        return self.name.strip() or "_".join(filter(None, (self.operation, self.field.strip())))


class SummarizeConfig(ItemsConfig):
    by: list[str] = Field(
        [], title="Group by fields", description="Empty gives one row for all items.", examples=["category"]
    )
    totals: Annotated[list[Total], Mark.ESSENTIAL] = Field([], description="Empty values are left out.")


def _check(config: SummarizeConfig) -> Iterator[str]:
    names = [*_named(config.by), *(total.heading for total in config.totals)]
    for name in dict.fromkeys(name for name in names if names.count(name) > 1):
        yield f"Two columns of the summary are called “{name}”. Give one another name."


def _amount(value: Any, number: int, total: Total) -> Decimal | None:
    """By way of its printed digits, so that 0.1 is a tenth."""
    if type(value) is int or type(value) is float:
        return Decimal(repr(value))
    if value is None or value == "":
        return None
    problem = "is not a number"
    if type(value) is str:
        readings = {read_number(value.strip(), mark, lossless=False) for mark in MARKS} - {None}
        if len(readings) == 1:
            return Decimal(repr(readings.pop()))
        if readings:
            problem = "could have a decimal or a thousands mark. Turn it into a number first"
    place = f"“{total.field}” of item {number}" if total.field else f"Item {number}"
    raise BlockError(f"{place} is {kind_of(value)}, which {problem}.", field="totals")


def _number(amount: Decimal) -> int | float:
    return int(amount) if amount == amount.to_integral_value() else float(amount)


def _reduce(operation: Operation, values: list[Any]) -> Any:
    match operation:
        case "count":
            return len(values)
        case "count_distinct":
            return len({identity(value) for value in values})
        case "list":
            return values
        case "sum":
            return _number(sum(values, Decimal(0)))
        case _ if not values:
            return None
        case "average":
            return _number(sum(values, Decimal(0)) / len(values))
        case "min" | "max":
            return (min if operation == "min" else max)(values, key=rank)
        case _:
            return values[0 if operation == "first" else -1]


@list_block(
    "list.summarize",
    title="Summarize",
    icon="sigma",
    summary=lambda config: shorten(
        " by ".join(filter(None, (", ".join(total.heading for total in config.totals), ", ".join(config.by))))
    ),
    check=_check,
    starter={"totals": [{"operation": "count"}]},
    keywords=("sum", "total", "count", "average", "aggregate", "pivot", "group"),
)
def summarize(config: SummarizeConfig, context: BlockContext) -> list[dict[str, Any]]:
    """Totals items, as one row for each group. Sums are exact: 0.1 and 0.2 make 0.3."""
    items, names = as_list(config.items, "items"), _named(config.by)
    groups = _groups(items, names, context) if names else [({}, list(range(len(items))))]
    for total in config.totals:
        values, heading = field_values(items, total.field, "totals", context), total.heading
        if total.operation in ("sum", "average"):
            values = [_amount(value, number, total) for number, value in paced(enumerate(values, 1), context)]
        else:
            values = [None if value == "" else value for value in values]
        with decimal.localcontext(_EXACT):
            for row, group in paced(groups, context):
                row[heading] = _reduce(
                    total.operation, [values[at] for at in group if values[at] is not None]
                )
    return [row for row, _ in groups]
