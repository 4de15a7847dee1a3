"""Turns bytes from a file or a server into text, and values into words for messages and cards."""

import io
import json
import math
import re
from typing import Any

from flowstudio.blocks.limits import MAX_CELLS, MAX_DEPTH, MAX_FILE_BYTES, MEGABYTE
from flowstudio.blocks.pacing import paced
from flowstudio.engine.context import BlockContext
from flowstudio.engine.host import BlockError
from flowstudio.graph.json_text import UnreadableError, decode, load_json


def decode_text(data: bytes) -> str:
    """Reads UTF-8, UTF-16 or Windows-1252, with or without a byte order mark."""
    from charset_normalizer import from_bytes

    # The library's own ranking goes by how tidy a reading looks, and takes UTF-8 with a € for Windows-1252.
    matches = from_bytes(
        data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=math.inf, preemptive_behaviour=False
    )
    match = max(matches, key=lambda match: (match.bom, "utf_8" in match.could_be_from_charset), default=None)
    if match is None:
        raise BlockError("This is not text in UTF-8, UTF-16 or Windows-1252.")
    return str(match)


def read_json(data: str | bytes) -> Any:
    """Raises UnreadableError. Values are counted first: three bytes of JSON can take eighty of memory."""
    text = decode(data)
    if len(text) > MAX_CELLS and max(text.count(","), text.count("[") + text.count("{")) > MAX_CELLS:
        raise UnreadableError(f"It holds more than the limit of {MAX_CELLS:,} values.")
    return load_json(text, MAX_DEPTH)


def unfenced(text: str) -> str:
    """Without the ``` lines around text that was copied from a chat. Line numbers stay as they are."""
    opening = re.match(r"\s*```\w*", text)
    if opening and (inner := text[opening.end() :].rstrip()).endswith("```"):
        return "\n" * opening[0].count("\n") + inner.removesuffix("```")
    return text


def shorten(text: str, length: int = 60) -> str:
    """One line of at most `length` characters."""
    line = " ".join(text[: length * 4].split())
    return line if len(line) <= length else f"{line[: length - 1]}…"


def short_path(path: str, length: int = 26) -> str:
    """Without its first folders if it is long, since the end says most."""
    cuts = (at for at, character in enumerate(path) if character in "/\\" and len(path) - at < length)
    cut = next(cuts, max(path.rfind("/"), path.rfind("\\"))) if len(path) > length else 0
    return shorten(f"…{path[cut:]}" if cut > 0 else path)


def kind_of(value: object) -> str:
    """What a JSON value is, as a message would say it."""
    match value:
        case None:
            return "nothing (null)"
        case bool():
            return f"the value {str(value).lower()}"
        case int() | float():
            return f"the number {value}"
        case str():
            return f"the text “{shorten(value, 40)}”"
        case dict():
            return "an object"
        case _:
            return "a list"


def json_text(value: object, context: BlockContext, *, indent: bool, limit: int = MAX_FILE_BYTES) -> str:
    """In pieces, since a value that holds one list many times is small in memory and huge as text."""
    encoder = json.JSONEncoder(
        ensure_ascii=False, indent=2 if indent else None, separators=(",", ": " if indent else ":")
    )
    text = io.StringIO()
    for piece in paced(encoder.iterencode(value), context):
        text.write(piece)
        if text.tell() > limit:
            raise BlockError(f"As text, the value passes the limit of {limit // MEGABYTE} MB.", field="value")
    return text.getvalue()
