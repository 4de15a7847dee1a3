"""Runs a child process to its end. A cancel, a timeout or too much output ends all that it started."""

import asyncio
import atexit
import contextlib
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from types import ModuleType
from typing import IO, NamedTuple

from flowstudio.blocks.code import GUARD_ARGUMENT, guard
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
_NO_WINDOW = getattr(subprocess, "CREATE_NO_WINDOW", 0)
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


def own_command(module: ModuleType, argument: str) -> list[str]:
    """A frozen build has no interpreter beside it, and so starts itself again with the argument."""
    frozen = getattr(sys, "frozen", False)
    return [sys.executable, argument] if frozen else [sys.executable, "-P", str(module.__file__)]


class _Guard:
    """Starts the guard with the first process, and tells it which are running. Nothing waits for it."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._begin_afresh()
        atexit.register(self._dismiss)
        if sys.platform != "win32":
            # A fork would hold the pipe open. The guard would act late, when the ids may be others'.
            os.register_at_fork(after_in_child=self._begin_afresh)

    def _begin_afresh(self) -> None:
        self._lock = threading.Lock()
        self._running: set[int] = set()
        if self._process and self._process.stdin:
            self._process.stdin.close()
            self._process.poll()  # it is no child of this process, and so counts as ended

    def _dismiss(self) -> None:
        if self._process and self._process.stdin:
            self._process.stdin.close()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(1)

    @contextlib.contextmanager
    def answering_for(self, process: "subprocess.Popen[bytes]") -> Iterator[None]:
        """The process outlives neither this block of code nor the program."""
        try:
            self._tell(self._running.add, process.pid)
            yield
        finally:
            if process.returncode is None:
                guard.end_tree(process.pid)
                process.wait()
            with contextlib.suppress(OSError):  # the step has had its effect, and must keep its result
                self._tell(self._running.discard, process.pid)

    def _tell(self, change: Callable[[int], None], pid: int) -> None:
        with self._lock:
            change(pid)
            if self._process is None or self._process.poll() is not None:
                self._dismiss()
                self._process = subprocess.Popen(
                    own_command(guard, GUARD_ARGUMENT),
                    bufsize=0,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    env=_inherited(sys.executable),
                    start_new_session=True,  # out of reach of a signal to the program's group
                    creationflags=_NO_WINDOW,
                )
            assert self._process.stdin
            self._process.stdin.write(f"{' '.join(map(str, self._running))}\n".encode())


_guard = _Guard()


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
                    creationflags=_NO_WINDOW,
                )
            except (OSError, ValueError) as error:
                reason = getattr(error, "strerror", None) or error
                raise BlockError(f"{Path(command[0]).name} cannot be started: {reason}.") from None
            with _guard.answering_for(process):
                problem = _watch(process, stop, deadline, (out, err))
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
