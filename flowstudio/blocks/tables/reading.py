"""The block that reads a table."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from flowstudio.blocks.disk import read_file
from flowstudio.blocks.pacing import paced
from flowstudio.blocks.tables.columns import Column, ColumnType, convert, examine, settle
from flowstudio.blocks.tables.delimited import SEPARATORS, read_delimited
from flowstudio.blocks.tables.footers import footer_start
from flowstudio.blocks.tables.grid import (
    Cells,
    Grid,
    Rejection,
    Row,
    check_size,
    column_names,
    extent,
    find_header,
    is_units,
)
from flowstudio.blocks.tables.workbook import read_workbook
from flowstudio.blocks.text import decode_text, short_path, shorten
from flowstudio.engine.context import BlockContext
from flowstudio.engine.declare import block
from flowstudio.engine.host import BlockError
from flowstudio.expressions import to_text
from flowstudio.graph.configs import ActionConfig
from flowstudio.graph.fields import UNFILLED_IS_NONE, FilePath, Mark, Text
from flowstudio.graph.values import Value

FAMILY = "Tables"
_PAGE_NUMBER = re.compile(r"(page|seite) \d+( ?(of|von|/) ?\d+)?", re.IGNORECASE)


class ColumnRule(Value):
    column: str = Field("", examples=["Amount"])
    type: ColumnType = "auto"
    required: bool = Field(False, description="A row without a value here is a bad row.")


class ReadConfig(ActionConfig):
    path: Annotated[FilePath, Mark.ESSENTIAL] = Field(
        "", title="File", description="CSV, TSV or xlsx.", examples=["orders.csv"]
    )
    sheet: Text = Field("", description="Of a workbook. Empty means the first.", examples=["Orders"])
    decimal: Literal["auto", "point", "comma"] = Field(
        "auto", title="Decimal mark", description="Settles whether 1.234 is about one or over a thousand."
    )
    date_order: Literal["auto", "day_first", "month_first"] = Field(
        "auto", description="Settles whether 03/04/2026 is in April or in March."
    )
    types: list[ColumnRule] = Field(
        [], title="Column types", description="Other columns become numbers or dates if nothing is lost."
    )
    bad_rows: Literal["fail", "set_aside"] = Field(
        "fail", description="Rows that are set aside are listed by line in the result's `rejected`."
    )
    separator: Annotated[Literal["auto", "comma", "semicolon", "tab", "pipe"], Mark.ADVANCED] = "auto"
    header_line: Annotated[Annotated[int, Field(ge=0)] | None, UNFILLED_IS_NONE, Mark.ADVANCED] = Field(
        None, description="Empty finds it, below any title. 0 means that the table has no header."
    )
    line_column: Annotated[str, Mark.ADVANCED] = Field(
        "", title="Line numbers in", description="Adds a column with each row's line.", examples=["line"]
    )


def _load(path: Path, data: bytes, config: ReadConfig, context: BlockContext) -> Grid:
    if data.startswith(b"PK\x03\x04"):
        return read_workbook(data, config.sheet.strip(), context)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise BlockError("It is an old xls workbook, or has a password. Save it as plain xlsx or CSV.")
    if path.suffix.lower() == ".xlsx" and not data:
        raise BlockError("The workbook is an empty file.")
    text = decode_text(data)
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise BlockError(f"It is not a CSV file: line {line} has a NUL character.")
    if text[:1000].lstrip().lower().startswith(("%pdf", "<!doctype", "<html", "<?xml", "<table")):
        raise BlockError("It is not a CSV, TSV or xlsx file.")
    return read_delimited(text, SEPARATORS.get(config.separator, ""), context)


def _split_header(grid: Grid, config: ReadConfig) -> tuple[Cells, list[Row]]:
    rows, header_line = grid.rows, config.header_line
    if not rows or header_line == 0:
        return ("",) * max((len(row.cells) for row in rows), default=0), rows
    if header_line is None:
        at = find_header(grid, {rule.column.strip().lower() for rule in config.types} - {""})
    elif (at := next((at for at, row in enumerate(rows) if row.line == header_line), -1)) < 0:
        raise BlockError(f"Line {header_line} is empty, so it cannot be the header.", field="header_line")
    return rows[at].cells, rows[at + 1 :]


def _text(row: Row) -> str:
    return shorten(" | ".join(map(to_text, row.cells[: extent(row.cells)])), 500)


def _reject(row: Row, reason: str) -> Rejection:
    return Rejection(row.line, reason, _text(row))


def _fitting(grid: Grid, header: Cells, rows: list[Row], context: BlockContext) -> list[Row]:
    """The rows that fit under the header, padded to its width, without its repeats or units."""
    width, labels = len(header), header[: extent(header)]
    titles = {_text(row) for row in grid.rows[: len(grid.rows) - len(rows)]}
    check_size(rows=len(rows), columns=width)
    kept: list[Row] = []
    for row in paced(rows, context):
        cells = row.cells
        if len(cells) > width and (count := extent(cells)) > width:
            grid.broken.append(_reject(row, f"it has {count} cells, but the header has {width}"))
        elif width > 1 and cells[0] == header[0] and cells[: extent(cells)] == labels:
            while kept and ((text := _text(kept[-1])) in titles or _PAGE_NUMBER.fullmatch(text)):
                kept.pop()
        else:
            kept.append(row if len(cells) == width else Row(row.line, (cells + ("",) * width)[:width]))
    return kept[1:] if len(kept) > 1 and is_units(kept[0].cells, kept[1].cells) else kept


def _match_rules(names: list[str], rules: list[ColumnRule]) -> dict[str, ColumnRule]:
    """Case does not matter, and the result spells the column as the rule does."""
    matched = {}
    for rule in rules:
        if wanted := rule.column.strip():
            spelling = (
                wanted if wanted in names else next((n for n in names if n.lower() == wanted.lower()), "")
            )
            if not spelling:
                known = shorten(", ".join(f"“{name}”" for name in names), 300) or "none"
                raise BlockError(f"It has no column “{wanted}”. Its columns are {known}.", field="types")
            names[names.index(spelling)] = wanted
            matched[wanted] = rule
    return matched


def _faults(column: Column, values: list[Any], rule: ColumnRule) -> dict[int, str]:
    faults = {}
    for at, cell in enumerate(column.cells):
        if values[at] is None and cell != "":
            faults[at] = f"“{shorten(to_text(cell))}” in “{column.name}” is not a {column.kind}"
        elif values[at] is None and rule.required:
            faults[at] = f"“{column.name}” is empty"
    return faults


def _table(grid: Grid, config: ReadConfig, context: BlockContext) -> dict[str, Any]:
    header, body = _split_header(grid, config)
    rows = _fitting(grid, header, body, context)
    rejected = grid.broken
    end = footer_start(rows)
    rows, footer = rows[:end], rows[end:]
    names = column_names(header)
    rules = _match_rules(names, config.types)
    columns = []
    for at, name in enumerate(names):
        cells = [row.cells[at] for row in paced(rows, context)]
        if header[at] != "" or cells.count("") < len(cells):
            columns.append(Column(name, cells, rules[name].type if name in rules else "auto"))
            examine(columns[-1], config.decimal, config.date_order, context)
    settle(columns)
    values = {column.name: convert(column, context) for column in columns}
    faults: dict[int, str] = {}
    for column in reversed(columns):
        if column.name in rules:
            faults |= _faults(column, values[column.name], rules[column.name])
    rejected += (_reject(rows[at], reason) for at, reason in paced(faults.items(), context))
    rejected.sort()
    if rejected and config.bad_rows == "fail":
        raise _bad_rows(rejected)
    if line_column := config.line_column.strip():
        if line_column in values:
            raise BlockError(f"It already has a column “{line_column}”.", field="line_column")
        values[line_column] = [row.line for row in rows]
    records = paced(enumerate(zip(*values.values(), strict=True)), context)
    table: dict[str, Any] = {
        "rows": [dict(zip(values, record, strict=True)) for at, record in records if at not in faults],
        "columns": list(values),
    }
    if config.bad_rows == "set_aside":
        table["rejected"] = [rejection._asdict() for rejection in rejected]
    if footer:
        table["footer"] = [{"line": row.line, "text": _text(row)} for row in footer]
    return table


def _bad_rows(rejected: list[Rejection]) -> BlockError:
    listed = " ".join(f"Line {line}: {reason}." for line, reason, _ in rejected[:5])
    more = f" And {len(rejected) - 5:,} more." if len(rejected) > 5 else ""
    hint = "Correct the file, check “Separator” and “Header line”, or set “Bad rows” to set aside."
    return BlockError(f"{listed}{more} {hint}", field="bad_rows")


@block(
    "table.read",
    title="Read table",
    harmless=True,
    family=FAMILY,
    icon="table",
    summary=lambda config: short_path(config.path),
    access=("files",),
    keywords=("csv", "tsv", "xlsx", "excel", "spreadsheet", "import"),
)
def read(config: ReadConfig, context: BlockContext) -> dict[str, Any]:
    """Reads a CSV, TSV or xlsx file into `rows` and `columns`. Empty cells are null, dates are ISO text."""
    path = Path(config.path)
    data = read_file(path)
    try:
        return _table(_load(path, data, config, context), config, context)
    except BlockError as error:
        raise BlockError(f"Cannot read {path.name}. {error}", field=error.field or "path") from error
