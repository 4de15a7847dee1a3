"""xlsx."""

import io
import re
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from typing import Any

from flowstudio.blocks.pacing import paced
from flowstudio.blocks.tables.grid import Grid, Row, check_size
from flowstudio.blocks.tables.numbers import EXACT_DIGITS
from flowstudio.engine.context import BlockContext
from flowstudio.engine.host import BlockError
from flowstudio.expressions import to_text

# The format's own limit; past it the writer would cut text in silence.
_MAX_CELL_TEXT = 32_767
_ISO_DAY = re.compile(r"(19[1-9][0-9]|2[0-9]{3})-[0-9]{2}-[0-9]{2}")


def _read_cell(value: Any) -> Any:
    if type(value) is str:
        return value.strip()
    if type(value) is float:
        if value.is_integer() and abs(value) < 2**53:
            return int(value)
        # As the spreadsheet shows it: a formula's 0.30000000000000004 is 0.3.
        return float(f"{value:.{EXACT_DIGITS}g}")
    if isinstance(value, datetime | date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        minutes, seconds = divmod(abs(round(value.total_seconds())), 60)
        return f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return value if isinstance(value, int) else value.value


def _read_sheet(sheet: Any, padded: dict[int, dict[int, int]], context: BlockContext) -> Grid:
    check_size(rows=sheet.height - 1, columns=sheet.width)
    grid = Grid()
    for line, raw in paced(enumerate(sheet.iter_rows(preserve_errors=True), 1), context):
        cells = [_read_cell(value) for value in raw]
        for column, digits in padded.get(line, {}).items():
            at = column - 1 - sheet.start[1]
            if 0 <= at < len(cells) and type(cells[at]) is int and cells[at] >= 0:
                cells[at] = str(cells[at]).zfill(digits)
        if cells.count("") < len(cells):
            grid.rows.append(Row(line, tuple(cells)))
    return grid


def read_workbook(data: bytes, sheet_name: str, context: BlockContext) -> Grid:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    from flowstudio.blocks.tables.unpacking import check_workbook, zero_padded_cells

    check_workbook(data, context)
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        if not sheet_name:
            names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        elif not (names := [sheet.name for sheet in sheets if sheet.name.lower() == sheet_name.lower()]):
            known = ", ".join(f"“{sheet.name}”" for sheet in sheets)
            raise BlockError(f"It has no sheet “{sheet_name}”, only {known}.", field="sheet")
        filled_sheets = (
            found for name in names if (found := book.get_sheet_by_name(name, load_merged_cells=False)).start
        )
        if (sheet := next(filled_sheets, None)) is None:
            return Grid()
        if sheet.width == 1 and (other := next(filled_sheets, None)) and other.width > 1:
            raise BlockError(
                f"The sheet “{sheet.name}” may be just a cover for “{other.name}”. Name one under “Sheet”.",
                field="sheet",
            )
        return _read_sheet(sheet, zero_padded_cells(data, sheet.name, context), context)
    except CalamineError as error:
        raise BlockError(f"The workbook is damaged ({error}).") from error


def _as_day(text: str) -> date | None:
    try:
        return date.fromisoformat(text) if _ISO_DAY.fullmatch(text) else None
    except ValueError:
        return None


def write_workbook(rows: Iterable[list[Any]], names: list[str], sheet_name: str) -> bytes:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import InvalidWorksheetName

    file = io.BytesIO()
    book = Workbook(file, {"in_memory": True})
    # The same rows must give the same bytes, by which a replay knows its own file.
    book.set_properties({"created": datetime(2000, 1, 1)})
    try:
        sheet = book.add_worksheet(sheet_name or None)
    except InvalidWorksheetName as error:
        raise BlockError(str(error), field="sheet") from error
    bold, day_format = book.add_format({"bold": True}), book.add_format({"num_format": "yyyy-mm-dd"})
    whole_format = book.add_format({"num_format": "0"})
    widths = [0] * len(names)
    line = 0
    for line, row in enumerate(rows):
        for column, value in enumerate(row):
            kind = type(value)
            if value is None:
                continue
            if line < 200:
                widths[column] = max(widths[column], len(to_text(value)))
            if kind is bool:
                sheet.write_boolean(line, column, value)
            elif kind is float or (kind is int and abs(value) < 10**EXACT_DIGITS):
                # From twelve digits on, the general format shows 1.23457E+11.
                sheet.write_number(
                    line, column, value, whole_format if kind is int and value >= 1e11 else None
                )
            elif len(text := to_text(value)) > _MAX_CELL_TEXT:
                raise BlockError(
                    f"“{names[column]}” in row {line} has {len(text):,} characters, "
                    f"and an xlsx cell holds {_MAX_CELL_TEXT:,}. Write a CSV file instead.",
                    field="rows",
                )
            elif line and len(text) == 10 and (day := _as_day(text)):
                sheet.write_datetime(line, column, day, day_format)
            elif text.startswith("<r>") and text.endswith("</r>"):
                # The writer would take this for markup of its own, and paste it into the file.
                sheet.write_rich_string(line, column, text[0], text[1], text[2:])
            else:
                sheet.write_string(line, column, text, None if line else bold)
    for column, width in enumerate(widths):
        sheet.set_column(column, column, min(max(width + 3, 10), 60))
    if names:
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, line, len(names) - 1)
    book.close()
    return file.getvalue()
