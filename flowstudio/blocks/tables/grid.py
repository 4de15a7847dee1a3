"""A table as it lies in its file: rows of cells, and where among them the header is."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from flowstudio.blocks.limits import MAX_CELLS, MAX_COLUMNS, MAX_ITEMS
from flowstudio.blocks.tables.headings import is_address, is_usual_heading
from flowstudio.engine.host import BlockError

LINES_ABOVE_HEADER = 30
_TITLE_LINES = 6  # further down, an empty line more likely parts two groups of rows
_FIGURE = re.compile(r"[-+(]?[$€£]?[0-9][0-9.,:/' T-]*[$€£%)]?")
_REMARK = re.compile(r"^#|:$")
_NO_VALUE = re.compile(r"n[./]?a\.?|nan|null|none|nil|tb[ad]|unknown|#.*|\W+", re.IGNORECASE)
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
    spaced: set[int] = field(default_factory=set)  # early lines with a space after a separator, as in prose
    continued: set[int] = field(default_factory=set)  # early lines that go on with a quoted cell

    def has_gap(self, upper: Row, lower: Row) -> bool:
        return not self.continued.issuperset(range(upper.line + 1, lower.line))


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


def _is_title(upper: Row, lower: Row, below: list[Cells], grid: Grid) -> bool:
    """Whether `lower` is a better header than `upper`, judging by the rows `below` both."""
    title, cells = upper.cells, lower.cells
    marked = grid.has_gap(upper, lower) or figures(title) or _REMARK.search(str(title[0]))
    if filled(cells) <= filled(title):
        over_figures = below and not figures(cells) and all(map(figures, below))
        is_prose = upper.line in grid.spaced and lower.line not in grid.spaced
        return bool(filled(cells) == filled(title) and (marked or is_prose) and over_figures)
    if filled(title) == 1:
        # A header over an unnamed index column has one name too, but it is in the last place.
        if extent(title) == extent(cells) and figures(cells):
            return False
        return figures(cells) < filled(cells) and (not below or any(filled(row) > 1 for row in below))
    if extent(cells) == extent(title) + 1 and not marked and not any(map(figures, below)):
        return False  # more likely a header that lacks one name
    return not figures(cells) and sum(extent(row) > extent(title) for row in below) * 2 > len(below)


def _headings(cells: Cells) -> int:
    return sum(is_usual_heading(str(cell)) for cell in cells)


def _patterned(cells: Cells) -> int:
    return figures(cells) + sum(is_address(str(cell)) for cell in cells)


def _has_usual_names(cells: Cells) -> bool:
    return _headings(cells) * 2 > filled(cells) and not _patterned(cells)


def _heads_values(cells: Cells, below: list[Cells], count: Callable[[Cells], int], least: int) -> bool:
    """Whether the row has a word atop a column of at least `least` values, all of which `count` counts."""
    columns = zip(cells, *below, strict=False)
    words = [word for word, *rest in columns if count(tuple(rest)) == filled(tuple(rest)) >= least]
    return not count(cells) and any(word and not _NO_VALUE.fullmatch(word) for word in words)


def _may_be_a_title(rows: list[Row], grid: Grid) -> bool:
    """Whether the first row is set apart like a title, or an early one would head the rest better."""
    first, *rest = (row.cells for row in rows)
    if not rest or first == rest[0] or _has_usual_names(first):
        return False
    early = range(1, min(len(rows), _TITLE_LINES))
    after_gaps = [at for at in early if grid.has_gap(rows[at - 1], rows[at])]
    for at in early:
        cells, below = rows[at].cells, rest[at:]
        is_set_apart = at in (1, *after_gaps) or figures(first)
        stands_out = all(_headings(row) < _headings(cells) for row in (first, *below))
        if _has_usual_names(cells) and stands_out and (filled(cells) > 1 or (is_set_apart and below)):
            return True
        if is_set_apart and (at > 1 or not _headings(first)) and _heads_values(cells, below, _patterned, 2):
            return True
        if extent(first) < extent(cells) <= len(first) and not any(map(figures, (cells, *below))):
            return True  # or else a header that lacks its last name
    is_record = _patterned(rest[0]) and not _REMARK.search(str(rest[0][0]))
    if len(rest) < 2 or filled(rest[0]) != filled(first) or is_record or _headings(first):
        return False
    is_label = str(first[0]).endswith(":") and not str(first[extent(first) - 1]).endswith(":")
    return (1 in after_gaps and 2 not in after_gaps) or is_label or bool(re.match("#.*:", str(first[0])))


def _follows_its_like(between: list[Row], row: Row, below: list[Cells], grid: Grid) -> bool:
    """If rows like it were not the header, neither is this one. Among text, one more cell is no sign."""
    is_text = not any(map(figures, below))
    least = max(2, filled(row.cells) - is_text)
    return not grid.has_gap(between[-1], row) and any(
        filled(cells) >= least and not figures(cells) and not _REMARK.search(str(cells[0]))
        for _, cells in (between if is_text else between[-1:])
    )


def find_header(grid: Grid, expected: set[str]) -> int:
    """The first row that is not a title. `expected` holds names that the author has given, in lower case."""
    rows, header = grid.rows, 0
    for index in range(1, min(len(rows), LINES_ABOVE_HEADER)):
        upper, lower = rows[header], rows[index]
        below = [row.cells for row in rows[index + 1 : index + 50]]
        # Once rows as full as the header have begun, only a wider one can still prove it a title.
        between = rows[header + 1 : index]
        under_way = any(
            filled(row.cells) >= filled(upper.cells) and not _REMARK.search(str(row.cells[0]))
            for row in between
        )
        if under_way and (
            filled(lower.cells) <= filled(upper.cells) or _follows_its_like(between, lower, below, grid)
        ):
            continue
        if _is_title(upper, lower, below, grid):
            header = index
    both = _could_both_head([row.cells for row in rows[header : header + 50]])
    if both or _may_be_a_title(rows[header : header + 50], grid):
        named = [at for at in (header, header + 1) if expected & {str(c).lower() for c in rows[at].cells}]
        if not named:
            raise BlockError(
                f"Line {rows[header].line} and line {rows[header + 1].line} both look like column names. "
                "Set “Header line” to the one that is."
                if both
                else f"Line {rows[header].line} may be a title rather than column names. "
                "Set “Header line” to the header's line.",
                field="header_line",
            )
        header = named[0]
    if rows[header + 1 :] and _is_data(rows[header].cells, rows[header + 1].cells):
        raise BlockError(
            f"Line {rows[header].line} looks like data, not like column names. "
            "Set “Header line” to the header's line, or to 0 if there is none.",
            field="header_line",
        )
    return header


def _could_both_head(rows: list[Cells]) -> bool:
    """Whether the second row is as full as the first, and has a word wherever figures follow it."""
    if len(rows) < 3 or not 1 < filled(rows[1]) == filled(rows[0]) or rows[0] == rows[1]:
        return False
    return _heads_values(rows[1], rows[2:], figures, 1)


def _is_data(cells: Cells, below: Cells) -> bool:
    """Years, months and sizes do head columns, but not the first one; and amounts head none."""
    begins_with_figure = figures(cells[:1]) and not re.fullmatch("(19|20)[0-9]{2}", str(cells[0]))
    has_amount = any(re.fullmatch(r"-?[0-9.,]+[.,][0-9]{1,2}", str(cell)) for cell in cells)
    return bool(figures(cells) == figures(below) and (begins_with_figure or has_amount))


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
