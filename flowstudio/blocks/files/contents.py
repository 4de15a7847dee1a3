"""Blocks that read and write what is in a file."""

import asyncio
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from flowstudio.blocks.disk import IF_EXISTS_TITLE, KEEP_BOTH_HINT, append_file, read_file, write_file
from flowstudio.blocks.limits import MAX_ITEMS
from flowstudio.blocks.text import decode_text, json_text, read_json, short_path, unfenced
from flowstudio.engine.context import BlockContext
from flowstudio.engine.declare import block
from flowstudio.engine.host import BlockError
from flowstudio.graph.configs import ActionConfig
from flowstudio.graph.fields import Expression, FilePath, Mark, ShownWhen, Text
from flowstudio.graph.json_text import UnreadableError

FAMILY = "Files"


class ReadConfig(ActionConfig):
    path: Annotated[FilePath, Mark.ESSENTIAL] = Field("", title="File", examples=["notes.txt"])
    format: Literal["text", "lines", "json"] = Field(
        "text", title="Read as", description="The result has the text, a list of lines, or the JSON's value."
    )


@block(
    "file.read",
    title="Read file",
    harmless=True,
    family=FAMILY,
    icon="file-text",
    summary=lambda config: short_path(config.path),
    access=("files",),
    keywords=("open", "load", "text", "json", "lines"),
)
def read(config: ReadConfig, context: BlockContext) -> dict[str, Any]:
    """Reads a text or JSON file. The result has `content`, `path`, `name` and `size`."""
    path = Path(config.path)
    data = read_file(path)
    try:
        text = decode_text(data).replace("\r\n", "\n").replace("\r", "\n")
        if "\0" in text:
            raise BlockError("It holds NUL characters, so it is not a text file.")
        if config.format == "lines" and text.count("\n") > MAX_ITEMS:
            raise BlockError(f"It has more than the limit of {MAX_ITEMS:,} lines.")
        content: Any = read_json(unfenced(text)) if config.format == "json" else text
    except (BlockError, UnreadableError) as error:
        raise BlockError(f"Cannot read {path.name}. {error}", field="path") from error
    if config.format == "lines":
        content = text.removesuffix("\n").split("\n") if text else []
    return {"content": content, "path": str(path), "name": path.name, "size": len(data)}


class WriteConfig(ActionConfig):
    path: Annotated[FilePath, Mark.ESSENTIAL, Mark.NEW_FILE] = Field(
        "", title="File", description="Missing folders are created.", examples=["reports/summary.txt"]
    )
    format: Literal["text", "json"] = Field("text", title="Write as")
    content: Annotated[Text, Mark.TALL, ShownWhen("format", "text")] = Field(
        "", examples=["Total: {{ vars.total }}"]
    )
    value: Annotated[Expression, ShownWhen("format", "json"), Mark.ESSENTIAL] = Field(
        "", examples=["steps.table_read.rows"]
    )
    if_exists: Literal["keep_both", "replace", "append", "fail"] = Field(
        "keep_both", title=IF_EXISTS_TITLE, description=f"{KEEP_BOTH_HINT} Append adds a line at the end."
    )


def _encode(config: WriteConfig, context: BlockContext) -> bytes:
    appending = config.if_exists == "append"
    if config.format == "json":
        return f"{json_text(config.value, context, indent=not appending)}\n".encode()
    return (config.content.removesuffix("\n") + "\n" if appending else config.content).encode()


@block(
    "file.write",
    title="Write file",
    family=FAMILY,
    icon="file-pen",
    summary=lambda config: short_path(config.path),
    access=("files",),
    keywords=("save", "append", "text", "json", "create"),
)
async def write(config: WriteConfig, context: BlockContext) -> dict[str, Any]:
    """Writes text or JSON to a file, as UTF-8. The result has the `path` and `name` that it got."""
    data = await asyncio.to_thread(_encode, config, context)
    if config.if_exists == "append":
        return await append_file(context, Path(config.path), data)
    return await write_file(context, Path(config.path), data, config.if_exists)
