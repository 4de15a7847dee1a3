"""The block that writes a table."""

import asyncio
import itertools
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import Annotated, Any, Literal

from pydantic import Field

from flowstudio.blocks.disk import IF_EXISTS_TITLE, KEEP_BOTH_HINT, IfExists, write_file
from flowstudio.blocks.items import as_objects
from flowstudio.blocks.pacing import paced
from flowstudio.blocks.tables.delimited import SEPARATORS, write_delimited
from flowstudio.blocks.tables.grid import check_size
from flowstudio.blocks.tables.reading import FAMILY
from flowstudio.blocks.tables.workbook import write_workbook
from flowstudio.blocks.text import shorten
from flowstudio.engine.context import BlockContext
from flowstudio.engine.declare import block
from flowstudio.engine.host import BlockError
from flowstudio.graph.configs import ActionConfig
from flowstudio.graph.fields import Expression, FilePath, Mark, Text

_EXTENSIONS = (".csv", ".tsv", ".txt", ".xlsx")
_WRONG_EXTENSION = "End the file's name in .csv, .tsv or .xlsx, which decides its format."


class WriteConfig(ActionConfig):
    rows: Annotated[Expression, Mark.ESSENTIAL] = Field(
        "", description="A list of objects.", examples=["steps.table.rows"]
    )
    path: Annotated[FilePath, Mark.ESSENTIAL, Mark.NEW_FILE] = Field(
        "", title="File", description="Ends in .csv, .tsv or .xlsx.", examples=["reports/totals.xlsx"]
    )
    columns: list[str] = Field(
        [], description="Which to write, in order. Empty means all.", examples=["name"]
    )
    if_exists: IfExists = Field("keep_both", title=IF_EXISTS_TITLE, description=KEEP_BOTH_HINT)
    sheet: Annotated[Text, Mark.ADVANCED] = Field(
        "", description="Its name in a workbook.", examples=["Totals"]
    )
    separator: Annotated[Literal["comma", "semicolon", "pipe"], Mark.ADVANCED] = Field(
        "comma", description="Of a CSV file."
    )
    decimal: Annotated[Literal["point", "comma"], Mark.ADVANCED] = Field(
        "point", title="Decimal mark", description="Of a CSV or TSV file."
    )


def _check(config: WriteConfig) -> Iterator[str]:
    path = config.path.strip()
    if path and not path.endswith("}}") and PurePath(path).suffix.lower() not in _EXTENSIONS:
        yield _WRONG_EXTENSION


def _encode(config: WriteConfig, context: BlockContext) -> bytes:
    extension = Path(config.path).suffix.lower()
    if extension not in _EXTENSIONS:
        raise BlockError(_WRONG_EXTENSION, field="path")
    rows = as_objects(config.rows, "rows")
    present = {name: None for row in paced(rows, context) for name in row}
    names = [name.strip() for name in config.columns if name.strip()] or list(present)
    if rows and (missing := next((name for name in names if name not in present), None)):
        known = shorten(", ".join(present), 300)
        raise BlockError(f"No row has a column “{missing}”. The rows have: {known}.", field="columns")
    check_size(rows=len(rows), columns=len(names))
    header: list[list[Any]] = [names] if names else []
    cells = itertools.chain(header, ([row.get(name) for name in names] for row in paced(rows, context)))
    if extension == ".xlsx":
        return write_workbook(cells, names, config.sheet.strip())
    separator = SEPARATORS["tab" if extension == ".tsv" else config.separator]
    return write_delimited(cells, separator, "," if config.decimal == "comma" else ".")


@block(
    "table.write",
    title="Write table",
    family=FAMILY,
    icon="sheet",
    summary=lambda config: shorten(config.path),
    check=_check,
    access=("files",),
    keywords=("csv", "tsv", "xlsx", "excel", "spreadsheet", "export", "report", "save"),
)
async def write(config: WriteConfig, context: BlockContext) -> dict[str, Any]:
    """Writes rows to a CSV, TSV or xlsx file. No cell becomes a formula. The result has `path` and `name`."""
    data = await asyncio.to_thread(_encode, config, context)
    return {**await write_file(context, Path(config.path), data, config.if_exists), "count": len(config.rows)}
