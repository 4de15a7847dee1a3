"""What the xlsx parser does not tell: whether a file fits in memory, and which numbers show leading zeros.

The parser aborts the process when memory runs out, so a file is measured first.
"""

import io
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator

from flowstudio.blocks.limits import MAX_CELLS, MAX_UNPACKED_BYTES, MEGABYTE
from flowstudio.blocks.pacing import check_stop
from flowstudio.blocks.tables.grid import check_size
from flowstudio.blocks.xml_text import parse_xml
from flowstudio.engine.context import BlockContext
from flowstudio.engine.host import BlockError

_PIECE = 256 * 1024
_COLUMN = re.compile(rb"""r\s*=\s*["']([A-Za-z]+)[0-9]""")
_ROW = re.compile(rb"""r\s*=\s*["'][A-Za-z]*([0-9]+)""")
_UNCALCULATED = re.compile(rb'<c r="(\w+)"(?: s="\d+")?><f[^<]*</f>(?:<v ?/>|<v></v>)?</c>')
_STYLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})([0-9]{1,7})" s="([0-9]{1,9})"[^<>/]*>')
_TOO_LARGE = f"The workbook unpacks to more than the limit of {MAX_UNPACKED_BYTES // MEGABYTE} MB."


def _pieces(archive: zipfile.ZipFile, name: str, end: bytes, context: BlockContext) -> Iterator[bytes]:
    """The part's XML, cut after `end`. Python stops at the declared size, and so notices a false one."""
    held: list[bytes] = []
    with archive.open(name) as part:
        while piece := part.read(_PIECE):
            check_stop(context)
            whole, found, rest = piece.rpartition(end)
            if found:
                yield b"".join([*held, whole, found])
                held.clear()
            held.append(rest)
            if len(held) * _PIECE > 16 * MEGABYTE:
                raise BlockError("One row or text in the workbook is larger than the limit of 16 MB.")
    yield b"".join(held)


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters.upper()[:8]:
        number = number * 26 + letter - 64
    return number


def _check_sheet(pieces: Iterator[bytes], text_sizes: list[int]) -> None:
    """The parser fills the whole rectangle around the values, and copies a shared text into each cell."""
    height = width = row_count = text = 0
    longest = max(text_sizes, default=0)
    for piece in pieces:
        row_count += piece.count(b"<row") + piece.count(b":row")
        # Cells that only have a style are empty elements, and take no room.
        valued = re.sub(rb"<(?:c|row) [^<>]*/>", b"", piece)
        count = valued.count(b"c>")
        if not count:
            continue
        if b"<f" in valued and (formula := _UNCALCULATED.search(valued)):
            raise BlockError(
                f"The formula in {formula[1].decode()} was never calculated. "
                "Open the workbook in a spreadsheet and save it."
            )
        columns = _COLUMN.findall(valued)
        width = max(width, *map(_column_number, {*columns, b"A"}))
        height = max(height, *(int(row[:12]) for row in {*_ROW.findall(valued), b"0"}))
        if len(columns) < count:
            # Cells without an address follow one another.
            rows = piece.split(b"row>")
            width = max(width, *(row.count(b"</c>") + row.count(b":c>") + row.count(b"/>") for row in rows))
            height = max(height, row_count)
        check_size(cells=width * height // 2)  # halved, since the values need not begin at A1
        if longest * MAX_CELLS > MAX_UNPACKED_BYTES:
            uses = Counter(re.findall(rb"""["']s["'][^<]*<[^<]*v>([0-9]{1,9})<""", valued))
            text += sum(
                text_sizes[int(at)] * times for at, times in uses.items() if int(at) < len(text_sizes)
            )
            if text > MAX_UNPACKED_BYTES:
                raise BlockError(_TOO_LARGE)


def check_workbook(data: bytes, context: BlockContext) -> None:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            names = archive.namelist()
            if "xl/workbook.xml" not in names:
                raise BlockError("It is not an xlsx workbook. Save it as xlsx or CSV.")
            if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise BlockError(_TOO_LARGE)
            for name in names:  # a quick count, which also proves each part's size and checksum
                rows = cells = 0
                for piece in (
                    _pieces(archive, name, b">", context) if name.endswith((".xml", ".rels")) else ()
                ):
                    rows, cells = rows + piece.count(b"</c></row>"), cells + piece.count(b"</c>")
                    check_size(rows=rows - 1, cells=cells)
            text_sizes: list[int] = []
            for name in sorted(names, key=lambda name: "sharedstrings" not in name.lower()):
                if "sharedstrings" in name.lower():
                    for piece in _pieces(archive, name, b"si>", context):
                        text_sizes += map(len, re.split(rb"</(?:\w+:)?si>|<(?:\w+:)?si/>", piece)[:-1])
                        check_size(cells=len(text_sizes))
                elif "worksheets/" in name.lower() and name.lower().endswith(".xml"):
                    _check_sheet(_pieces(archive, name, b"row>", context), text_sizes)
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError) as error:
        raise BlockError(f"The workbook is damaged, or was not copied to its end ({error}).") from error


def _sheet_part(archive: zipfile.ZipFile, sheet_name: str) -> str:
    sheets = parse_xml(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    sheet = next(sheet for sheet in sheets if sheet.get("name") == sheet_name)
    link = next(value for name, value in sheet.items() if name.endswith("}id"))
    links = parse_xml(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(entry.attrib["Target"] for entry in links if entry.get("Id") == link)
    return target[1:] if target.startswith("/") else f"xl/{target}"


def zero_padded_cells(data: bytes, sheet_name: str, context: BlockContext) -> dict[int, dict[int, int]]:
    """By line and column, the digits of cells with a format such as 00000, which shows 123 as 00123."""
    padded: dict[int, dict[int, int]] = {}
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "xl/styles.xml" not in archive.namelist():
            return padded
        styles = parse_xml(archive.read("xl/styles.xml"))
        formats = {
            entry.get("numFmtId"): len(code)
            for entry in styles.iterfind("{*}numFmts/*")
            if re.fullmatch("0{2,30}", code := entry.get("formatCode", ""))
        }
        digits = {
            str(number).encode(): formats[style.get("numFmtId")]
            for number, style in enumerate(styles.iterfind("{*}cellXfs/*"))
            if style.get("numFmtId") in formats
        }
        for piece in _pieces(archive, _sheet_part(archive, sheet_name), b"row>", context) if digits else ():
            for column, line, style in _STYLED_CELL.findall(piece):
                if style in digits:
                    padded.setdefault(int(line), {})[_column_number(column)] = digits[style]
    return padded
