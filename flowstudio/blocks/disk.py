"""How blocks touch the disk: nothing is overwritten by chance, and a replayed effect happens once.

A process can be killed after an effect and before its outcome is journaled. So each effect first journals
what it is about to do, and a replay looks whether that has been done.
"""

import asyncio
import contextlib
import hashlib
import itertools
import os
import shutil
import stat
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, Literal

from flowstudio.blocks.limits import MAX_FILE_BYTES, MEGABYTE
from flowstudio.blocks.pacing import check_stop
from flowstudio.engine.context import BlockContext
from flowstudio.engine.host import BlockError
from flowstudio.graph.files import write_atomically

IfExists = Literal["keep_both", "replace", "fail"]
IF_EXISTS_TITLE = "If the file exists"
KEEP_BOTH_HINT = "Keep both gives the new file a numbered name, such as “report (2).txt”."

_STORE_FILES = ("flowstudio.db", "flowstudio.db-shm")

_lock = threading.Lock()
_promised: set[Path] = set()  # names that a running block has chosen but not yet filled


@contextlib.contextmanager
def explained(verb: str, path: Path, field: str = "path") -> Iterator[None]:
    """Turns the system's errors into a sentence that names the file."""
    try:
        yield
    except FileNotFoundError as error:
        raise BlockError(f"Cannot {verb} {path}: it does not exist.", field=field) from error
    except PermissionError as error:
        reason = "permission is denied, or another program has it open"
        raise BlockError(f"Cannot {verb} {path}: {reason}.", field=field) from error
    except OSError as error:
        raise BlockError(f"Cannot {verb} {path}: {error.strerror or error}.", field=field) from error


def file_status(path: Path, verb: str, field: str = "path") -> os.stat_result:
    """Refuses folders, and pipes and devices, which could be read for ever."""
    with explained(verb, path, field):
        status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        kind = "a folder" if stat.S_ISDIR(status.st_mode) else "not an ordinary file"
        raise BlockError(f"Cannot {verb} {path}: it is {kind}.", field=field)
    if _is_open_store(path.resolve()):
        reason = "it is Flow Studio's database, and in use. Run the command `flowstudio backup` instead"
        raise BlockError(f"Cannot {verb} {path}: {reason}.", field=field)
    return status


def _is_open_store(path: Path) -> bool:
    """Closing such a file drops all of this process's locks on it, and later commits can then be lost."""
    return path.name in _STORE_FILES and path.with_name(_STORE_FILES[1]).exists()


def read_file(path: Path) -> bytes:
    if (size := file_status(path, "read").st_size) > MAX_FILE_BYTES:
        raise BlockError(
            f"{path.name} holds {size / MEGABYTE:,.0f} MB, and the limit is {MAX_FILE_BYTES // MEGABYTE} MB.",
            field="path",
        )
    with explained("read", path):
        return path.read_bytes()


def describe(target: Path, wanted: Path) -> dict[str, Any]:
    result: dict[str, Any] = {"path": str(target), "name": target.name, "renamed": target != wanted}
    if target != wanted:
        result["note"] = f"{wanted.name} already exists, so this file is named {target.name}."
    return result


def prepare(target: Path, field: str) -> None:
    if target.is_dir():
        raise BlockError(f"{target} is a folder. Add a file name to the path.", field=field)
    with explained("create the folder", target.parent, field):
        target.parent.mkdir(parents=True, exist_ok=True)


@contextlib.contextmanager
def _staging(context: BlockContext, target: Path) -> Iterator[Path]:
    """A hidden name beside the target. A replay gets the same one, and so clears what a kill left."""
    mark = hashlib.sha256(context.execution_key.encode()).hexdigest()[:16]
    staged = target.with_name(f".{mark}.part")
    staged.unlink(missing_ok=True)
    try:
        yield staged
    finally:
        staged.unlink(missing_ok=True)


def _add_name(existing: Path, target: Path) -> None:
    """Gives a staged file its name, or raises FileExistsError; a rename would overwrite in silence."""
    try:
        os.link(existing, target)
    except OSError:
        # FAT drives and many network shares have no hard links.
        if os.path.lexists(target):
            raise FileExistsError(target) from None
        existing.rename(target)


def _respect_read_only(target: Path) -> None:
    """Unix lets a rename replace a file that may not be written."""
    if target.exists() and not os.access(target, os.W_OK):
        raise BlockError(f"{target} is read-only, and was left as it is.", field="path")


def put_file(
    context: BlockContext,
    target: Path,
    write: Callable[[BinaryIO], object],
    is_same: Callable[[], bool],
    *,
    replace: bool = False,
    like: Path | None = None,
) -> bool:
    """The file appears whole or not at all. False if the name is held by a file that is not this one."""
    with _staging(context, target) as staged:
        if os.path.lexists(target) and not replace:
            return target.is_file() and is_same()
        _respect_read_only(target)
        with staged.open("xb") as file:
            write(file)
            file.flush()
            os.fsync(file.fileno())
        if like:
            shutil.copystat(like, staged)
        check_stop(context)
        (os.replace if replace else _add_name)(staged, target)
    return True


async def claim_name(
    context: BlockContext, wanted: Path, if_exists: IfExists, field: str, fill: Callable[[Path], bool]
) -> Path:
    """Journals a free name, then calls `fill`, which returns False if another file has taken it since."""
    mine: list[Path] = []

    def choose() -> str:
        prepare(wanted, field)
        with _lock:
            free = next(
                name for name in _numbered(wanted) if not (name in _promised or os.path.lexists(name))
            )
            if free != wanted and if_exists == "fail":
                raise BlockError(f"{wanted} already exists, and was left as it is.", field=field)
            _promised.add(free)
            mine.append(free)
        return free.name

    try:
        turn = 0
        while True:
            turn += 1
            target = wanted.with_name(await context.once(f"name {turn}", lambda: asyncio.to_thread(choose)))
            with explained("write", target, field), contextlib.suppress(FileExistsError):
                if await asyncio.to_thread(fill, target):
                    return target
    finally:
        _promised.difference_update(mine)


def _numbered(path: Path) -> Iterator[Path]:
    yield path
    for number in itertools.count(2):
        yield path.with_stem(f"{path.stem} ({number})")


async def write_file(context: BlockContext, wanted: Path, data: bytes, if_exists: IfExists) -> dict[str, Any]:
    def replace() -> Path:
        check_stop(context)
        prepare(wanted, "path")
        with explained("write", wanted):
            _respect_read_only(wanted)
            write_atomically(wanted, data)
        return wanted

    def fill(target: Path) -> bool:
        return put_file(
            context,
            target,
            lambda file: file.write(data),
            lambda: target.stat().st_size == len(data) and target.read_bytes() == data,
        )

    if if_exists == "replace":
        target = await asyncio.to_thread(replace)
    else:
        target = await claim_name(context, wanted, if_exists, "path", fill)
    return {**describe(target, wanted), "size": len(data)}


async def append_file(context: BlockContext, path: Path, data: bytes) -> dict[str, Any]:
    """Adds whole lines: `data` ends in a line break, and begins on a line of its own."""
    first_try = False

    def measure() -> int:
        nonlocal first_try
        first_try = True
        prepare(path, "path")
        return file_status(path, "append to").st_size if path.exists() else 0

    def append(start: int) -> int:
        with _lock, path.open("a+b") as file:
            file.seek(start)
            since = b"" if first_try else file.read(MAX_FILE_BYTES + len(data))
            if since.startswith(data) or b"\n" + data in since:
                return file.seek(0, os.SEEK_END)
            written = since.removeprefix(b"\n")
            if written and data.startswith(written):
                file.write(data[len(written) :])
            else:
                file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
                file.write(data if file.read(1) in (b"", b"\n") else b"\n" + data)
            file.flush()
            os.fsync(file.fileno())
            return file.tell()

    with explained("append to", path):
        start = await context.once("start", lambda: asyncio.to_thread(measure))
        return {**describe(path, path), "size": await asyncio.to_thread(append, start)}
