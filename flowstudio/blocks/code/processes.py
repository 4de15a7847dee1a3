"""Runs a child process to its end. A cancel, a timeout or too much output ends all that it started."""

import asyncio
import contextlib
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import IO, NamedTuple

from flowstudio.blocks.connection_kinds import CONNECTION_VARIABLE, SECRET_VARIABLE
from flowstudio.blocks.limits import MAX_FILE_BYTES, MEGABYTE
from flowstudio.blocks.moments import duration_text
from flowstudio.engine.calling import on_thread
from flowstudio.engine.context import BlockContext
from flowstudio.engine.host import BlockError
from flowstudio.graph.configs import ActionConfig

# Code that never ends would hold its run for ever. A step's own timeout replaces this.
DEFAULT_SECONDS = 300

_CHECK_SECONDS = 0.02
_SECRET_NAME = re.compile(
    rf"^({SECRET_VARIABLE}|{CONNECTION_VARIABLE})|SECRET|PASSWORD|(^|_)(TOKEN|API_?KEY|ACCESS_KEY)(_|$)", re.I
)
_URL_WITH_PASSWORD = re.compile(r"://[^/@\s]*:[^/@\s]+@|\bpassword=")


class Ended(NamedTuple):
    exit_code: int
    stdout: bytes
    stderr: bytes


def _inherited(program: str) -> dict[str, str]:
    variables = dict(os.environ)
    if getattr(sys, "frozen", False) and program != sys.executable:
        # A frozen build points this at its own libraries, which other programs must not load.
        variables.pop("LD_LIBRARY_PATH", None)
        if original := variables.pop("LD_LIBRARY_PATH_ORIG", None):
            variables["LD_LIBRARY_PATH"] = original
    return {
        name: value
        for name, value in variables.items()
        if not _SECRET_NAME.search(name)
        and (name.lower().endswith("_proxy") or not _URL_WITH_PASSWORD.search(value))
    }


async def run_process(
    command: list[str],
    config: ActionConfig,
    context: BlockContext,
    *,
    stdin: bytes,
    folder: Path | None = None,
    environment: Mapping[str, str] | None = None,
    on_stderr: Callable[[bytes], None] = lambda printed: None,
) -> Ended:
    """`on_stderr` is called however the process ends."""
    folder = folder or context.host.folder
    deadline = None if config.timeout else time.monotonic() + DEFAULT_SECONDS
    stop = context.signal

    def run() -> Ended:
        # Files, not pipes: nothing can block on a full one, or wait for a grandchild to close it.
        with (
            tempfile.TemporaryFile() as given,
            tempfile.TemporaryFile() as out,
            tempfile.TemporaryFile() as err,
        ):
            given.write(stdin)
            given.seek(0)
            if folder:
                folder.mkdir(parents=True, exist_ok=True)
            try:
                process = subprocess.Popen(
                    command,
                    stdin=given,
                    stdout=out,
                    stderr=err,
                    cwd=folder,
                    env={**_inherited(command[0]), **(environment or {})},
                    start_new_session=True,
                    creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
                )
            except (OSError, ValueError) as error:
                reason = getattr(error, "strerror", None) or error
                raise BlockError(f"{Path(command[0]).name} cannot be started: {reason}.") from None
            try:
                problem = _watch(process, stop, deadline, (out, err))
            finally:
                if process.returncode is None:
                    _end_tree(process)
            on_stderr(printed := _contents(err))
            if problem:
                raise BlockError(problem)
            return Ended(process.returncode, _contents(out), printed)

    running = asyncio.ensure_future(on_thread(run))
    try:
        ended: Ended = await asyncio.shield(running)
    except asyncio.CancelledError:
        stop.set()
        with contextlib.suppress(BlockError):
            await running  # so that a retry never overlaps the process that it replaces
        raise
    return ended


def _watch(
    process: "subprocess.Popen[bytes]",
    stop: threading.Event,
    deadline: float | None,
    outputs: tuple[IO[bytes], ...],
) -> str:
    """Why the process has to be ended, or "" once it has ended by itself."""
    while True:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(_CHECK_SECONDS)
        if sum(os.fstat(file.fileno()).st_size for file in outputs) > MAX_FILE_BYTES:
            return f"Its output passes the limit of {MAX_FILE_BYTES // MEGABYTE} MB."
        if process.returncode is not None:
            return ""
        if stop.is_set():
            return "The step was stopped."
        if deadline and time.monotonic() > deadline:
            return f"It was ended after {duration_text(DEFAULT_SECONDS * 1000)}. Set a longer Timeout."


def _contents(file: IO[bytes]) -> bytes:
    file.seek(0)
    return file.read(MAX_FILE_BYTES)


def _end_tree(process: "subprocess.Popen[bytes]") -> None:
    import psutil

    family = []
    with contextlib.suppress(psutil.Error):
        family = psutil.Process(process.pid).children(recursive=True)
    if sys.platform != "win32":  # the group also holds those whose parent has ended
        with contextlib.suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    for member in family:
        with contextlib.suppress(psutil.Error):
            member.kill()
    process.wait()
