"""Reading and writing whole files safely."""

import os
import secrets
import shutil
from pathlib import Path

from flowstudio.graph.json_text import UnreadableError

# Parsed JSON takes many times its size in memory, and the window stands still while it is read.
MAX_FILE_MB = 20


def read_limited(path: str | Path) -> bytes:
    limit = MAX_FILE_MB * 1024 * 1024
    if os.path.isdir(path):
        raise UnreadableError("It is a folder, not a file.")
    try:
        with open(path, "rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise UnreadableError(f"It cannot be opened: {error.strerror}.") from error
    if len(data) > limit:
        raise UnreadableError(f"It is larger than the limit of {MAX_FILE_MB} MB.")
    return data


def write_atomically(path: str | Path, data: str | bytes) -> None:
    """Afterwards the file is whole: the new one, or on an OSError the old one. Text is written as UTF-8."""
    content = data.encode() if isinstance(data, str) else data
    if os.path.exists(path) and not os.path.isfile(path):
        Path(path).write_bytes(content)  # a pipe or a device must be written to, not replaced
        return
    target = Path(os.path.realpath(path))  # a link stays a link
    partial = target.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with partial.open("xb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        partial.unlink(missing_ok=True)
