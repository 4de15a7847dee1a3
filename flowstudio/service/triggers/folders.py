"""Starts a run for each file that arrives in a watched folder.

The system's change notices only say when to look. What is new is decided by comparing the folder with the
files stored as handled, so a file that came while nothing was running is found the same way.
"""

import asyncio
import fnmatch
import logging
import os
import re
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from sqlite3 import Connection
from typing import Any

from flowstudio.engine.host import now_ms
from flowstudio.graph.sources import FolderSource
from flowstudio.service.deployments import Deployment, Deployments
from flowstudio.store import run_states
from flowstudio.store.database import Database

log = logging.getLogger(__name__)

# Names under which editors, browsers and copy tools keep a file until it is whole.
_UNFINISHED = (".*", "~$*", "*~", "*.part", "*.partial", "*.crdownload", "*.download", "*.tmp", "thumbs.db")
_LOOK_AGAIN_MS = 250
_WATCH_AGAIN_SECONDS = 2
_LIKE_A_SEMICOLON = re.compile(r"(\*\.\w+)[,\s]+(?=\*)")  # as in "*.csv, *.txt"


@dataclass(frozen=True)
class Sighting:
    stamp: str
    since: float  # on the monotonic clock, in seconds


def matches(name: str, pattern: str) -> bool:
    """Ignores case. Several patterns may be given, with `;` between them."""
    name = name.lower()
    parts = _LIKE_A_SEMICOLON.sub(r"\1;", pattern.lower()).split(";")
    patterns = [part.strip() for part in parts if part.strip()] or ["*"]
    hiding = [rule for rule in _UNFINISHED if fnmatch.fnmatchcase(name, rule)]
    return any(
        fnmatch.fnmatchcase(name, one) and all(fnmatch.fnmatchcase(one, rule) for rule in hiding)
        for one in patterns
    )


def run_input(path: Path, status: os.stat_result) -> dict[str, Any]:
    modified_at = status.st_mtime_ns // 1_000_000
    return {"path": str(path), "name": path.name, "size": status.st_size, "modified_at": modified_at}


class Folders:
    def __init__(
        self, db: Database, deployments: Deployments, mask: Callable[[Any], Any], changed: Callable[[], None]
    ) -> None:
        self._db = db
        self._deployments = deployments
        self._mask = mask
        self._watcher = Watcher(changed)
        self._sightings: dict[tuple[str, Path], Sighting] = {}
        self.problems: dict[str, str] = {}

    async def look(self) -> int | None:
        """Returns when to look again for files that are not complete yet."""
        return await asyncio.to_thread(self._look)

    async def stop(self) -> None:
        await asyncio.to_thread(self._watcher.watch, set())

    def _look(self) -> int | None:
        earlier, self._sightings = self._sightings, {}
        problems, folders = {}, set()
        for deployment in self._deployments.current():
            for source in deployment.sources(FolderSource):
                folder = deployment.folder / os.path.expanduser(source.path.strip())
                try:
                    self._scan(deployment, source, folder, earlier)
                    folders.add(folder)
                except (OSError, ValueError) as error:
                    cause = getattr(error, "strerror", error)
                    problems[deployment.flow.id] = f"The folder {folder} cannot be watched: {cause}."
        self.problems = problems
        started = self._watcher.watch(folders)
        return now_ms() + _LOOK_AGAIN_MS if self._sightings or started else None

    def _scan(
        self,
        deployment: Deployment,
        source: FolderSource,
        folder: Path,
        earlier: dict[tuple[str, Path], Sighting],
    ) -> None:
        key = (deployment.flow.id, str(folder))
        stored = "SELECT name, stamp FROM handled_files WHERE flow_id = ? AND folder = ?"
        handled = {os.fsdecode(name): stamp for name, stamp in self._db.rows(stored, key)}
        # One that held files before may be on a drive that is away, and must not be taken for empty.
        if not handled and not folder.exists() and folder.parent.exists():
            folder.mkdir()
        present = _files_in(folder)
        complete = []
        for name, status in present.items():
            stamp = f"{status.st_size} {status.st_mtime_ns}"
            is_placeholder = f"{name}.part" in present  # a browser's, for a download under way
            if handled.get(name) == stamp or is_placeholder or not matches(name, source.pattern):
                continue
            where = (deployment.flow.id, folder / name)
            seen = earlier.get(where)
            if seen is None or seen.stamp != stamp:
                self._sightings[where] = Sighting(stamp, time.monotonic())
            elif (time.monotonic() - seen.since) * 1000 < (source.quiet or 0) or _is_held(folder / name):
                self._sightings[where] = seen
            else:
                complete.append((status.st_mtime_ns, name, stamp))
        gone = [(*key, os.fsencode(name)) for name in handled if name not in present]

        def store(sql: Connection) -> None:
            sql.executemany("DELETE FROM handled_files WHERE flow_id = ? AND folder = ? AND name = ?", gone)
            for _, name, stamp in sorted(complete):
                sql.execute("REPLACE INTO handled_files VALUES (?,?,?,?)", (*key, os.fsencode(name), stamp))
                described = self._mask(run_input(folder / name, present[name]))
                run_states.add(sql, deployment.start(described, "folder"))

        if complete or gone:
            self._db.write(store, *(("runs", "due") if complete else ()))


def _files_in(folder: Path) -> dict[str, os.stat_result]:
    files = {}
    with os.scandir(folder) as entries:
        for entry in entries:
            try:
                if entry.is_file():
                    files[entry.name] = entry.stat()
            except OSError:
                continue  # moved away since it was listed, or a link that leads nowhere
    return files


def _is_held(path: Path) -> bool:
    """Windows gives a copy its full size at once, and keeps others from reading it until it is done."""
    if os.name != "nt":  # elsewhere, closing a database would drop this process's locks on it
        return False
    try:
        path.open("rb").close()
    except OSError:
        return True
    return False


class Watcher:
    """Calls `changed`, on a thread, when something happens in one of the folders."""

    def __init__(self, changed: Callable[[], None]) -> None:
        self._changed = changed
        self._watching: set[tuple[Path, int]] = set()
        self._stop = threading.Event()
        self._thread: threading.Thread | None = None

    def watch(self, folders: set[Path]) -> bool:
        """True if a new watch began, which may have missed a change while it was being set up."""
        # A folder that was replaced under the same name needs a new watch.
        wanted = {(folder, folder.stat().st_ino) for folder in folders if folder.exists()}
        if wanted == self._watching:
            return False
        if self._thread:
            self._stop.set()
            self._thread.join()
        self._watching, self._stop, self._thread = wanted, threading.Event(), None
        if wanted:
            self._thread = threading.Thread(target=self._run, args=(folders, self._stop), daemon=True)
            self._thread.start()
        return bool(wanted)

    def _run(self, folders: set[Path], stop: threading.Event) -> None:
        import watchfiles

        logging.getLogger("watchfiles").setLevel(logging.WARNING)
        while not stop.is_set():
            try:
                for changes in watchfiles.watch(
                    *folders, watch_filter=None, recursive=False, step=200, stop_event=stop
                ):
                    self._changed()
                    # A watch ends with its folder, and a new folder may get the same inode number.
                    if any(kind is watchfiles.Change.deleted and Path(at) in folders for kind, at in changes):
                        break
            except (OSError, RuntimeError) as error:  # even for one file whose name is not valid text
                log.debug("Changes could not be watched: %s", error)
                if not stop.wait(_WATCH_AGAIN_SECONDS):
                    self._changed()
