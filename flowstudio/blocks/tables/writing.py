"""The block that writes a table."""

import asyncio
import itertools
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath
from typing import Annotated, Any, Literal

from pydantic import Field

from flowstudio.blocks.disk import (
    IF_EXISTS_TITLE,
    KEEP_BOTH_HINT,
    append_file,
    describe,
    explained,
    file_status,
    prepare,
    read_file,
    write_file,
)
from flowstudio.blocks.items import as_objects
from flowstudio.blocks.pacing import paced
from flowstudio.blocks.tables.delimited import SEPARATORS, header_of, write_delimited
from flowstudio.blocks.tables.grid import check_size
from flowstudio.blocks.tables.reading import FAMILY
from flowstudio.blocks.tables.workbook import write_workbook
from flowstudio.blocks.text import short_path, shorten
from flowstudio.engine.context import BlockContext
from flowstudio.engine.declare import block
from flowstudio.engine.host import BlockError
from flowstudio.graph.configs import ActionConfig
from flowstudio.graph.fields import Expression, FilePath, Mark, Text

_EXTENSIONS = (".csv", ".tsv", ".txt", ".xlsx")
# What a table, a query, a feed and a request give. The list inside one was meant, not a row of JSON.
_WHOLE_RESULTS = ({"rows"}, {"title", "link", "items"}, {"status", "headers", "body"})


class WriteConfig(ActionConfig):
    rows: Annotated[Expression, Mark.ESSENTIAL] = Field(
        "", description="A list of objects.", examples=["steps.table_read.rows"]
    )
    path: Annotated[FilePath, Mark.ESSENTIAL, Mark.NEW_FILE] = Field(
        "", title="File", description="Ends in .csv, .tsv or .xlsx.", examples=["reports/totals.xlsx"]
    )
    columns: list[str] = Field(
        [], description="Which to write, in order. Empty means all.", examples=["name"]
    )
    if_exists: Literal["keep_both", "replace", "append", "fail"] = Field(
        "keep_both", title=IF_EXISTS_TITLE, description=f"{KEEP_BOTH_HINT} Append adds rows to a CSV file."
    )
    sheet: Annotated[Text, Mark.ADVANCED] = Field(
        "", description="Its name in a workbook.", examples=["Totals"]
    )
    separator: Annotated[Literal["comma", "semicolon", "pipe"], Mark.ADVANCED] = Field(
        "comma", description="Of a CSV file."
    )
    decimal: Annotated[Literal["point", "comma"], Mark.ADVANCED] = Field(
        "point", title="Decimal mark", description="Of a CSV or TSV file."
    )


def _extension(config: WriteConfig) -> str:
    return PurePath(config.path.strip()).suffix.lower()


def _problem_with_name(config: WriteConfig) -> str:
    if _extension(config) not in _EXTENSIONS:
        return "End the file's name in .csv, .tsv or .xlsx, which decides its format."
    if _extension(config) == ".xlsx" and config.if_exists == "append":
        return "Rows can be appended to a CSV or TSV file, but not to a workbook."
    return ""


def _check(config: WriteConfig) -> Iterator[str]:
    path = config.path.strip()
    if path and not path.endswith("}}") and (problem := _problem_with_name(config)):
        yield problem


def _is_one_row(value: Any) -> bool:
    """By its keys alone, so that a flow which passed its test takes every later record too."""
    return isinstance(value, dict) and not any(value.keys() >= keys for keys in _WHOLE_RESULTS)


def _table(config: WriteConfig, context: BlockContext) -> tuple[list[str], list[dict[str, Any]]]:
    if problem := _problem_with_name(config):
        raise BlockError(problem, field="path")
    rows = as_objects([config.rows] if _is_one_row(config.rows) else config.rows, "rows")
    present = {name: None for row in paced(rows, context) for name in row}
    names = [name.strip() for name in config.columns if name.strip()] or list(present)
    if rows and (missing := next((name for name in names if name not in present), None)):
        known = shorten(", ".join(present), 300)
        raise BlockError(f"No row has a column “{missing}”. The rows have: {known}.", field="columns")
    check_size(rows=len(rows), columns=len(names))
    return names, rows


def _separator(config: WriteConfig) -> str:
    return SEPARATORS["tab" if _extension(config) == ".tsv" else config.separator]


def _delimited(config: WriteConfig, cells: Iterable[list[Any]]) -> bytes:
    return write_delimited(cells, _separator(config), "," if config.decimal == "comma" else ".")


def _encode(config: WriteConfig, context: BlockContext) -> bytes:
    names, rows = _table(config, context)
    header: list[list[Any]] = [names] if names else []
    cells = itertools.chain(header, ([row.get(name) for name in names] for row in paced(rows, context)))
    if _extension(config) == ".xlsx":
        return write_workbook(cells, names, config.sheet.strip())
    return _delimited(config, cells)


def _encode_for_append(config: WriteConfig, context: BlockContext) -> bytes:
    """The rows under the file's own columns. A file that is not there yet gets its header first."""
    names, rows = _table(config, context)
    path = Path(config.path)
    if not rows or not names:
        return b""
    # Always with the mark that Excel needs, since any later row may bring an accent.
    first_line = BOM_UTF8 + _delimited(config, [names]).removeprefix(BOM_UTF8)
    with explained("append to", path):
        prepare(path, "path")
        if not path.exists() or not file_status(path, "append to").st_size:
            # In place: a new file would replace the rows that another run has added meanwhile.
            path.touch()
            with path.open("r+b") as file:
                if not file.read(1):
                    file.write(first_line)
    try:
        header = header_of(read_file(path).decode("utf-8-sig"), _separator(config))
    except UnicodeDecodeError:
        raise BlockError(f"Cannot append to {path.name}: save it as UTF-8 first.", field="path") from None
    by_heading = {name.strip(): name for name in names}
    if (extra := next((name for name in by_heading if name not in header), None)) is not None:
        known = shorten(" | ".join(header), 300)
        raise BlockError(
            f"{path.name} has no column “{extra}”. Its first line has: {known}.", field="columns"
        )
    cells = (
        [row.get(by_heading[name]) if name in by_heading else None for name in header]
        for row in paced(rows, context)
    )
    return _delimited(config, cells).removeprefix(BOM_UTF8)


@block(
    "table.write",
    title="Write table",
    family=FAMILY,
    icon="sheet",
    summary=lambda config: short_path(config.path),
    check=_check,
    access=("files",),
    keywords=("csv", "tsv", "xlsx", "excel", "spreadsheet", "export", "report", "save", "append"),
)
async def write(config: WriteConfig, context: BlockContext) -> dict[str, Any]:
    """Writes rows to a CSV, TSV or xlsx file. No cell becomes a formula. The result has `path` and `name`."""
    path = Path(config.path)
    if config.if_exists != "append":
        data = await asyncio.to_thread(_encode, config, context)
        written = await write_file(context, path, data, config.if_exists)
    elif data := await asyncio.to_thread(_encode_for_append, config, context):
        written = await append_file(context, path, data)
    else:
        written = describe(path, path)
    return {**written, "count": 1 if _is_one_row(config.rows) else len(config.rows)}
