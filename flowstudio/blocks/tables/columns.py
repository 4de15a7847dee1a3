"""Gives each column its type. A reading is chosen only on evidence from the table, or by the author."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

from flowstudio.blocks.pacing import paced
from flowstudio.blocks.tables.dates import DOTTED, ORDERS, SHORT_YEAR, read_date
from flowstudio.blocks.tables.numbers import CURRENCY, MARKS, read_number
from flowstudio.engine.context import BlockContext
from flowstudio.engine.host import BlockError
from flowstudio.expressions import to_text

ColumnType = Literal["auto", "text", "number", "date"]
Reading = dict[str, Any]  # the value of each text that could be read

_BOOLEANS = {"true": True, "false": False}


@dataclass
class Column:
    name: str
    cells: list[Any]
    declared: ColumnType
    kind: Literal["text", "number", "date", "boolean"] = "text"
    # By decimal mark or date order. With more than one, they differ and the column cannot tell which holds.
    readings: dict[str, Reading] = field(default_factory=dict)
    evidence: str = ""  # the mark or order that this column proves the file to have


def _read_all(texts: Iterable[str], read: Callable[[str], Any], *, give_up: bool) -> Reading | None:
    reading = {}
    for text in texts:
        if (value := read(text)) is not None:
            reading[text] = value
        elif give_up:
            return None
    return reading


def _try_kind(
    column: Column, texts: list[str], readers: dict[str, Callable[[str], Any]], context: BlockContext
) -> bool:
    tried = {
        style: _read_all(paced(texts, context), read, give_up=column.declared == "auto")
        for style, read in readers.items()
    }
    readings = {style: reading for style, reading in tried.items() if reading is not None}
    if len(readings) == 2:
        (style, first), (other_style, second) = readings.items()
        # In a declared column, where each reading has texts that only it explains, neither is proved.
        if first == second or second.keys() < first.keys():
            del readings[other_style]
            column.evidence = "" if first == second else style
        elif first.keys() < second.keys():
            del readings[style]
            column.evidence = other_style
    else:
        column.evidence = next(iter(readings), "")
    column.readings = readings
    return bool(readings)


def examine(column: Column, decimal: str, date_order: str, context: BlockContext) -> None:
    if column.declared == "text":
        return
    texts = list({cell: None for cell in paced(column.cells, context) if type(cell) is str and cell})
    native = {type(cell) for cell in paced(column.cells, context)} - {str}
    auto = column.declared == "auto"
    if auto and native <= {bool} and all(text.lower() in _BOOLEANS for text in texts):
        column.kind, column.readings = "boolean", {"": {text: _BOOLEANS[text.lower()] for text in texts}}
        return
    if column.declared == "number" or (auto and bool not in native):
        marks = [mark for mark in MARKS if decimal in ("auto", mark)]
        readers: dict[str, Callable[[str], Any]] = {
            mark: partial(read_number, mark=mark, lossless=auto) for mark in marks
        }
        if _try_kind(column, texts, readers, context):
            currencies = {sign for text in paced(texts, context) for sign in CURRENCY.findall(text)}
            if len(currencies) <= 1:
                column.kind = "number"
                return
            if not auto:
                mixed = " and ".join(sorted(currencies))
                raise BlockError(f"The column “{column.name}” mixes {mixed}. Read it as text.", field="types")
    if column.declared == "date" or (auto and not native):
        readers = {
            order: partial(read_date, order=order) for order in ORDERS if date_order in ("auto", order)
        }
        if _try_kind(column, texts, readers, context):
            column.kind = "date"
            if len(column.readings) == 2 and all(DOTTED.match(text) for text in _disputed(column)):
                del column.readings["month_first"]
            read = (text for reading in column.readings.values() for text in reading)
            if date_order == "auto" and (short := next(filter(SHORT_YEAR.match, read), None)):
                raise _unsettled(column, short, "has a year of two digits, which could also be the day")
            return
    column.readings, column.evidence = {}, ""


def _disputed(column: Column) -> list[str]:
    first, second = column.readings.values()
    return [text for text in first if text in second and first[text] != second[text]]


def _unsettled(column: Column, text: str, doubt: str) -> BlockError:
    option, key = ("Decimal mark", "decimal") if column.kind == "number" else ("Date order", "date_order")
    return BlockError(
        f"In the column “{column.name}”, “{text}” {doubt}. "
        f"Set “{option}” ({key}), or read the column as text under “Column types”.",
        field=key,
    )


def settle(columns: list[Column]) -> None:
    """A column that cannot tell follows the others, if they all agree."""
    for column in columns:
        if len(column.readings) < 2:
            continue
        first, second = column.readings.values()
        proved = {other.evidence for other in columns if other.kind == column.kind and other.evidence}
        if len(proved) == 1 and first.keys() == second.keys():
            style = proved.pop()
            column.readings = {style: column.readings[style]}
        elif disputed := _disputed(column):
            text = disputed[0]
            raise _unsettled(column, text, f"could be {to_text(first[text])} or {to_text(second[text])}")
        else:
            column.readings = {"": first | second}


def convert(column: Column, context: BlockContext) -> list[Any]:
    """The column's values; None where a cell is empty or cannot be read as the declared type."""
    cells = paced(column.cells, context)
    if column.kind == "text":
        return [(cell if type(cell) is str else to_text(cell)) or None for cell in cells]
    (reading,) = column.readings.values()
    native = {"number": (int, float), "boolean": (bool,), "date": ()}[column.kind]
    return [cell if type(cell) in native else reading.get(cell) for cell in cells]
