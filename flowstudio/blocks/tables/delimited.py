"""CSV and TSV."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any

from flowstudio.blocks.limits import MAX_COLUMNS, MAX_FILE_BYTES
from flowstudio.blocks.pacing import paced
from flowstudio.blocks.tables.grid import LINES_ABOVE_HEADER, Grid, Rejection, Row, check_size, figures
from flowstudio.blocks.text import shorten, unfenced
from flowstudio.engine.context import BlockContext
from flowstudio.engine.host import BlockError
from flowstudio.expressions import to_text

SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|"}

_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*(?=[\r\n]|$)', re.IGNORECASE)
# Text that a spreadsheet would take for a formula, after any apostrophes that already guard it.
_FORMULA = re.compile(r"'*(?:\s*[-=+@＝＋－＠]|[\t\r])")
_SIGNED_NUMBER = re.compile(r"[-+][0-9][0-9.,]*|-")
_SAMPLE_LINES = 60


def _sniff(lines: list[str]) -> str:
    """The separator that gives the most lines of one width, or "" for a single column."""
    sample = [line[:4096] for line in lines[: _SAMPLE_LINES * 10] if line.strip()][:_SAMPLE_LINES]
    # One column of values such as `Smith, John`, straight under its name.
    is_prose = all(line.strip() for line in lines[:2]) and not re.search(r",(?! )", "".join(sample))

    def fit(separator: str) -> tuple[int, bool]:
        rows = [row for row in csv.reader(sample, delimiter=separator, skipinitialspace=True) if row]
        widths = [len(row) for row in rows]
        wide = [row for row in rows if len(row) > 1]
        if not wide or (widths[0] == 1 and figures(tuple(wide[0])) == len(wide[0])):
            return 0, False
        if separator == "," and widths[0] == 1 and not any(figures(tuple(row)) for row in wide) and is_prose:
            return 0, False
        # Commas are also in amounts and in prose, so the others win a tie.
        return max(widths.count(width) for width in widths if width > 1), separator != ","

    best = max(SEPARATORS.values(), key=fit)
    count = fit(best)[0]
    # An empty export may be no more than a title, an empty line and the header.
    is_short = len(lines) <= LINES_ABOVE_HEADER
    last_part = "".join(lines).rstrip().rpartition("\n\n")[2] if is_short else ""
    ends_in_header = "\n" not in last_part and best in last_part and f"{best} " not in last_part
    return best if count > 1 or (count and (best in sample[0] or ends_in_header)) else ""


def _records(lines: list[str], separator: str, grid: Grid) -> Iterator[tuple[int, list[str]]]:
    """A stray quote costs one line: reading goes on with the next, not with the end of the file."""
    done = wasted = 0
    while done < len(lines):
        start = done
        rest = map(lines.__getitem__, range(start, len(lines)))
        reader = csv.reader(rest, delimiter=separator or "\0", skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                first, done = done + 1, start + reader.line_num
                if done > first and len(grid.rows) <= LINES_ABOVE_HEADER:
                    grid.continued.update(range(first + 1, done + 1))
                yield first, cells
        except csv.Error:
            wasted += start + reader.line_num - done
            if wasted > 10 * len(lines):
                raise BlockError(f"From line {done + 1} on, too many quotes are not closed.") from None
            trimmed = re.sub(rf'" ++(?={re.escape(separator or chr(0))}|\s*$)', '"', lines[done])
            if trimmed != lines[done]:
                lines[done] = trimmed
                continue
            grid.broken.append(Rejection(done + 1, "a quote is not closed", shorten(lines[done], 500)))
            done += 1
            yield done, []


def _unguard(cell: str) -> str:
    if cell[0] == "'" and _FORMULA.match(cell):
        return cell[1:]
    # How exports keep a spreadsheet from dropping leading zeros.
    return cell[2:-1] if re.fullmatch(r'="[^"]*"', cell) else cell


def read_delimited(text: str, separator: str, context: BlockContext) -> Grid:
    csv.field_size_limit(MAX_FILE_BYTES)
    text = unfenced(text.rstrip("\x1a")).replace("\n\ufeff", "\n")  # as files joined end to end have
    check_size(rows=max(text.count("\n"), text.count("\r")) - 1)
    lines = list(paced(io.StringIO(text, newline=None), context))
    if declared := _SEPARATOR_LINE.match(text):
        separator, lines[0] = separator or declared[1], "\n"
    separator = separator or _sniff(lines)
    if separator:  # each line has one cell more than it has separators; the header's do not count
        check_size(cells=text.count(separator) + len(lines) - lines[0].count(separator) - 1)
    guarded = "'" in text or '="' in text
    early = enumerate(lines[:LINES_ABOVE_HEADER], 1)
    grid = Grid(spaced={line for line, written in early if separator and f"{separator} " in written})
    for line, raw in paced(_records(lines, separator, grid), context):
        if len(raw) > MAX_COLUMNS:
            check_size(columns=len(raw))
        cells = tuple(map(str.strip, raw))
        if any(cells):
            if guarded:
                cells = tuple(_unguard(cell) if cell.startswith(("'", "=")) else cell for cell in cells)
            grid.rows.append(Row(line, cells))
    return grid


def header_of(text: str, separator: str) -> list[str]:
    cells = next(csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True), [])
    return [cell and _unguard(cell) for cell in map(str.strip, cells)]


def write_delimited(rows: Iterable[list[Any]], separator: str, decimal_mark: str) -> bytes:
    def cell(value: Any) -> str:
        if type(value) is float:
            digits = format(Decimal(repr(value)), "f").removesuffix(".0")
            return digits.replace(".", decimal_mark)
        text = to_text(value)
        return f"'{text}" if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text) else text

    file = io.StringIO()
    plain = csv.writer(file, delimiter=separator)
    quoted = csv.writer(file, delimiter=separator, quoting=csv.QUOTE_ALL)
    # A spreadsheet that expects another separator would begin a new cell there.
    inner_formula = re.compile(r"[,;\t|]\s*[-=+@]")
    for row in rows:
        cells = [cell(value) for value in row]
        (quoted if inner_formula.search("\0".join(cells)) else plain).writerow(cells)
    text = file.getvalue()
    # Without the byte order mark, Excel garbles every accent.
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")
