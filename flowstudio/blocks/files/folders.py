"""Blocks that list, move, copy and trash files."""

import asyncio
import filecmp
import fnmatch
import functools
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, BinaryIO, Literal

from pydantic import Field

from flowstudio.blocks import disk
from flowstudio.blocks.files.contents import FAMILY
from flowstudio.blocks.limits import MAX_LISTED_FILES, MEGABYTE
from flowstudio.blocks.moments import from_milliseconds, moment_text
from flowstudio.blocks.pacing import check_stop
from flowstudio.blocks.text import short_path, shorten
from flowstudio.engine.context import BlockContext
from flowstudio.engine.declare import block
from flowstudio.engine.host import BlockError
from flowstudio.graph.configs import ActionConfig
from flowstudio.graph.fields import FilePath, Mark, Text


class ListConfig(ActionConfig):
    path: Annotated[FilePath, Mark.ESSENTIAL, Mark.FOLDER] = Field("", title="Folder", examples=["inbox"])
    pattern: Text = Field(
        "", title="Names like", description="Upper and lower case are alike.", examples=["*.csv; *.xlsx"]
    )
    recursive: bool = Field(False, title="Look in subfolders")
    sort: Literal["name", "oldest_first", "newest_first"] = Field("name", title="Order")
    hidden: Annotated[bool, Mark.ADVANCED] = Field(
        False, title="Include hidden files", description="Names that begin with a dot, and Office's ~$ files."
    )


def _entries(config: ListConfig, context: BlockContext) -> Iterator[os.DirEntry[str]]:
    folders = [Path(config.path)]
    while folders:
        folder = folders.pop()
        with disk.explained("list", folder), os.scandir(folder) as entries:
            for entry in entries:
                check_stop(context)
                if entry.name.startswith((".", "~$")) and not config.hidden:
                    continue
                if entry.is_file():
                    yield entry
                elif config.recursive and entry.is_dir(follow_symlinks=False):
                    folders.append(Path(entry.path))


@block(
    "file.list",
    title="List files",
    harmless=True,
    family=FAMILY,
    icon="folder-open",
    summary=lambda config: shorten(" · ".join(filter(None, (short_path(config.path), config.pattern)))),
    access=("files",),
    keywords=("folder", "directory", "glob", "find"),
)
def list_files(config: ListConfig, context: BlockContext) -> list[dict[str, Any]]:
    """Lists the files in a folder, each with `path`, `name`, `stem`, `extension`, `size` and `modified`."""
    patterns = [part.strip().lower() for part in re.split("[,;]", config.pattern) if part.strip()] or ["*"]
    found = []
    for entry in _entries(config, context):
        if any(fnmatch.fnmatchcase(entry.name.lower(), pattern) for pattern in patterns):
            try:
                found.append((Path(entry.path), entry.stat()))
            except FileNotFoundError:
                continue
        if len(found) > MAX_LISTED_FILES:
            raise BlockError(
                f"More than {MAX_LISTED_FILES:,} files match. Narrow “Names like”.", field="pattern"
            )
    found.sort(key=lambda file: str(file[0]).casefold())
    if config.sort != "name":
        found.sort(key=lambda file: file[1].st_mtime_ns, reverse=config.sort == "newest_first")
    return [
        {
            "path": str(path),
            "name": path.name,
            "stem": path.stem,
            "extension": path.suffix.removeprefix("."),
            "size": status.st_size,
            "modified": moment_text(from_milliseconds(status.st_mtime_ns // 1_000_000)),
        }
        for path, status in found
    ]


class TransferConfig(ActionConfig):
    path: Annotated[FilePath, Mark.ESSENTIAL] = Field("", title="File", examples=["{{ input.path }}"])
    folder: Annotated[FilePath, Mark.ESSENTIAL, Mark.FOLDER] = Field(
        "", title="To folder", description="It is created if it is missing.", examples=["archive"]
    )
    name: Text = Field("", title="New name", description="Empty keeps the name.", examples=["done.csv"])
    if_exists: disk.IfExists = Field("keep_both", title=disk.IF_EXISTS_TITLE, description=disk.KEEP_BOTH_HINT)


def _transfer_summary(config: TransferConfig) -> str:
    return f"{short_path(config.path)} → {short_path(config.folder)}" if config.path else ""


def _destination(config: TransferConfig) -> Path:
    name = config.name.strip()
    if name in (".", "..") or set(name) & set("/\\\0") or Path(name).drive:
        raise BlockError(f"“{shorten(name)}” is not a file name. Folders go in “To folder”.", field="name")
    return Path(config.folder) / (name or Path(config.path).name)


def _fingerprint(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns}"


def _has_gone(path: Path, fingerprint: str) -> bool:
    """Another file may have arrived under the same name, and must not be taken for the first."""
    return not path.exists() or _fingerprint(path.stat()) != fingerprint


def _copy(context: BlockContext, source: Path, target: Path, *, replace: bool) -> bool:
    def write(file: BinaryIO) -> None:
        with source.open("rb") as original:
            while piece := original.read(MEGABYTE):
                check_stop(context)
                file.write(piece)

    is_same = functools.partial(filecmp.cmp, source, target, shallow=False)
    return disk.put_file(context, target, write, is_same, replace=replace, like=source)


async def _transfer(config: TransferConfig, context: BlockContext, *, moving: bool) -> dict[str, Any]:
    source, wanted, replace = Path(config.path), _destination(config), config.if_exists == "replace"
    verb = "move" if moving else "copy"

    def look() -> dict[str, Any]:
        status = disk.file_status(source, verb)
        with disk.explained(verb, source):
            source.open("rb").close()
            if moving and not os.access(source.parent, os.W_OK):  # each try would leave one more copy
                raise PermissionError
        # Not by name: where upper and lower case are alike, a file would replace itself and then be removed.
        return {"fingerprint": _fingerprint(status), "there": wanted.exists() and source.samefile(wanted)}

    seen = await context.once("source", lambda: asyncio.to_thread(look))

    def fill(target: Path) -> bool:
        if _has_gone(source, seen["fingerprint"]):
            if not target.exists():
                raise BlockError(f"Cannot {verb} {source}: it changed or vanished meanwhile.", field="path")
            return True
        disk.prepare(target, "folder")
        if not _copy(context, source, target, replace=replace):
            return False
        if moving:
            with disk.explained("remove", source):
                if _has_gone(source, seen["fingerprint"]):
                    raise BlockError(f"{source} changed while it was moved, so it was kept.", field="path")
                source.unlink()
        return True

    if seen["there"] and (moving or replace):
        return disk.describe(wanted, wanted)
    if replace:
        with disk.explained("write", wanted, "folder"):
            await asyncio.to_thread(fill, wanted)
        return disk.describe(wanted, wanted)
    return disk.describe(await disk.claim_name(context, wanted, config.if_exists, "folder", fill), wanted)


@block(
    "file.move",
    title="Move file",
    family=FAMILY,
    icon="folder-input",
    summary=_transfer_summary,
    access=("files",),
    keywords=("rename", "archive"),
)
async def move(config: TransferConfig, context: BlockContext) -> dict[str, Any]:
    """Moves or renames a file. The result has its new `path` and `name`."""
    return await _transfer(config, context, moving=True)


@block(
    "file.copy",
    title="Copy file",
    family=FAMILY,
    icon="copy",
    summary=_transfer_summary,
    access=("files",),
    keywords=("duplicate", "backup"),
)
async def copy(config: TransferConfig, context: BlockContext) -> dict[str, Any]:
    """Copies a file. The result has the copy's `path` and `name`."""
    return await _transfer(config, context, moving=False)


class TrashConfig(ActionConfig):
    path: Annotated[FilePath, Mark.ESSENTIAL] = Field("", title="File", examples=["{{ loop.item.path }}"])


@block(
    "file.trash",
    title="Move to trash",
    family=FAMILY,
    icon="trash-2",
    summary=lambda config: short_path(config.path),
    access=("files",),
    keywords=("delete", "remove", "recycle"),
)
async def trash(config: TrashConfig, context: BlockContext) -> dict[str, Any]:
    """Moves a file to the system's trash, from where it can be restored."""
    path = Path(config.path)

    def discard(fingerprint: str) -> None:
        from send2trash import send2trash

        with disk.explained("trash", path):
            if not _has_gone(path, fingerprint):
                send2trash(path)

    fingerprint = await context.once(
        "source", lambda: asyncio.to_thread(lambda: _fingerprint(disk.file_status(path, "trash")))
    )
    await asyncio.to_thread(discard, fingerprint)
    return {"path": str(path), "name": path.name}
