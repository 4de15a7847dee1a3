"""The processes that share a data folder: which are alive, and telling them that something changed.

Each holds an OS lock on a file of its own, which the system releases however the process ends. The file's
name holds the loopback port on which it hears of changes, so nobody has to poll the database.
"""

import contextlib
import socket
import threading
import time
import uuid
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from filelock import BaseFileLock

LOOPBACK = "127.0.0.1"

# A younger file may belong to a process that is just about to lock it.
STALE_SECONDS = 10


def try_lock(path: Path, timeout: float = 0) -> "BaseFileLock | None":
    from filelock import FileLock, Timeout

    lock = FileLock(path, thread_local=False)
    try:
        lock.acquire(timeout=timeout)
    except Timeout:
        return None
    return lock


class Presence:
    def __init__(self, folder: Path, hear: Callable[[list[str]], None]) -> None:
        self._folder = folder
        self._hear = hear
        self._joining = threading.Lock()
        self._id = ""
        self._lock: BaseFileLock | None = None
        self._listener: threading.Thread | None = None

    def join(self) -> str:
        """This process's id as an owner of runs and drafts. From the first call on, it hears of changes."""
        with self._joining:
            if not self._id:
                bell = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
                bell.bind((LOOPBACK, 0))
                owner = f"{uuid.uuid4().hex[:12]}-{bell.getsockname()[1]}"
                self._lock = try_lock(self._file(owner), timeout=STALE_SECONDS)
                self._id = owner
                self._listener = threading.Thread(target=self._listen, args=(bell,), daemon=True)
                self._listener.start()
                self.tell(["processes"])
        return self._id

    def leave(self) -> None:
        if self._lock and self._listener:
            owner, self._id = self._id, ""
            _send(owner, b"")
            self._listener.join(timeout=1)
            self._lock.release()
            self._lock = None
            self._remove(owner)
            self.tell(["processes"])

    def is_alive(self, owner: str) -> bool:
        if owner == self._id:
            return True
        try:
            age = time.time() - self._file(owner).stat().st_mtime
        except FileNotFoundError:
            return False
        lock = try_lock(self._file(owner))
        if lock is None:
            return True
        lock.release()
        if age > STALE_SECONDS:
            self._remove(owner)
        return False

    def others(self) -> list[str]:
        owners = [file.stem for file in self._folder.glob("*-*.lock")]
        return [owner for owner in owners if owner != self._id and self.is_alive(owner)]

    def tell(self, topics: Iterable[str]) -> None:
        # What is not heard now is found at the listener's next look at the clock.
        with contextlib.suppress(OSError):
            for owner in self.others():
                _send(owner, " ".join(topics).encode())

    def _listen(self, bell: socket.socket) -> None:
        with bell:
            while self._id:
                if topics := bell.recv(65_536).decode("ascii", "ignore").split():
                    self._hear(topics)

    def _file(self, owner: str) -> Path:
        return self._folder / f"{owner}.lock"

    def _remove(self, owner: str) -> None:
        with contextlib.suppress(OSError):
            self._file(owner).unlink()


def _send(owner: str, message: bytes) -> None:
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as bell:
        bell.sendto(message, (LOOPBACK, int(owner.rpartition("-")[2])))
