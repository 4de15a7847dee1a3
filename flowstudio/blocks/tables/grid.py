"""A table as it lies in its file: rows of cells, and where among them the header is."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from flowstudio.blocks.limits import MAX_CELLS, MAX_COLUMNS, MAX_ITEMS
from flowstudio.engine.host import BlockError

_LINES_ABOVE_HEADER = 30
_FIGURE = re.compile(r"[-+(]?[$€£]?[0-9][0-9.,:/' T-]*[$€£%)]?")
_UNIT = re.compile(r"[\[(].+[\])]|[$€£%]|EUR|USD|GBP|CHF|k?[gm]")

# Trimmed text, "" when empty; a workbook also has numbers and booleans. A tuple, which unlike a list
# adds nothing to the garbage collector's pauses.
Cells = tuple[Any, ...]


class Row(NamedTuple):
    line: int  # from 1, as an editor or a spreadsheet shows it
    cells: Cells


class Rejection(NamedTuple):
    line: int
    reason: str
    text: str


@dataclass
class Grid:
    rows: list[Row] = field(default_factory=list)  # without the empty ones
    broken: list[Rejection] = field(default_factory=list)


def check_size(*, rows: int = 0, columns: int = 0, cells: int = 0) -> None:
    if rows > MAX_ITEMS or columns > MAX_COLUMNS or max(cells, rows * columns) > MAX_CELLS:
        limit = f"{MAX_ITEMS:,} rows, {MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells"
        raise BlockError(f"The table is too large: the limit is {limit}.", field="path")


def extent(cells: Cells) -> int:
    """The width without the empty cells at the end."""
    width = len(cells)
    while width and cells[width - 1] == "":
        width -= 1
    return width


def filled(cells: Cells) -> int:
    return len(cells) - cells.count("")


def figures(cells: Cells) -> int:
    """How many cells look like numbers or dates."""
    return sum(not isinstance(cell, str) or bool(_FIGURE.fullmatch(cell)) for cell in cells)


def find_header(rows: list[Row]) -> int:
    """The first row, unless it is a title: wider labels follow, with rows as wide below them."""
    header = 0
    for index in range(1, min(len(rows), _LINES_ABOVE_HEADER)):
        above, cells = rows[header].cells, rows[index].cells
        below = [row.cells for row in rows[index + 1 : index + 50]]
        if filled(cells) <= filled(above):
            continue
        if filled(above) == 1:
            # A header over an unnamed index column has one name too, but it is in the last place.
            names_last_column = extent(above) == extent(cells) > 1 and figures(cells)
            wider_below = sum(filled(row) > 1 for row in below)
            is_header = (
                not names_last_column and figures(cells) < filled(cells) and (wider_below or not below)
            )
        else:
            lacks_one_name = (
                rows[index].line == rows[header].line + 1
                and extent(cells) == extent(above) + 1
                and not (figures(above) or str(above[0]).endswith(":") or any(map(figures, below)))
            )
            wider_below = sum(extent(row) > extent(above) for row in below)
            is_header = not figures(cells) and not lacks_one_name and wider_below * 2 > len(below)
        if is_header:
            header = index
    return header


def is_units(cells: Cells, below: Cells) -> bool:
    """A second header line, such as `,,€,kg`, which has signs or units just where figures follow."""
    return (
        figures(cells) == 0
        and "" in cells
        and any(_UNIT.fullmatch(cell) for cell in cells)
        and all(
            cell == "" or (len(cell) <= 8 and figures((under,)))
            for cell, under in zip(cells, below, strict=True)
        )
    )


def column_names(cells: Iterable[Any]) -> list[str]:
    """A name for every column, so that none hides another: `column 3`, `amount 2`."""
    labels = [" ".join(str(cell).split()) for cell in cells]
    written, names = set(labels), dict[str, None]()
    counts: dict[str, int] = {}
    for position, label in enumerate(labels, 1):
        name = base = label or f"column {position}"
        while name in names or (name != label and name in written):
            counts[base] = counts.get(base, 1) + 1
            name = f"{base} {counts[base]}"
        names[name] = None
    return list(names)
