"""A run's log: its last lines while it goes on, and all of them, a page at a time, once it has ended."""

import asyncio
import time
from datetime import datetime
from itertools import islice

from PySide6.QtCore import Signal

from flowstudio.store.runs import LogLine
from flowstudio.ui.debug.shown_run import ShownRun
from flowstudio.ui.debug.tasks import spawn
from flowstudio.ui.rows import Row, RowList
from flowstudio.ui.theme import SPACE

PAGE = 300
_LEVELS = {"error": ("circle-alert", "error"), "warning": ("triangle-alert", "warning")}


class LogView(RowList):
    filled = Signal()

    def __init__(self) -> None:
        super().__init__("Log", height=6 * SPACE)
        self._run: ShownRun | None = None
        self._covers: object = None
        self._reading: asyncio.Task[None] | None = None

    def follow(self, run: ShownRun | None) -> None:
        if self._reading:
            self._reading.cancel()
        self._run, self._covers, self._reading = run, None, None
        self.set_rows([])

    def catch_up(self) -> None:
        if run := self._run:
            covers = (run.status != "loading" and run.timeline.version, run.status)
            if covers != self._covers and self._reading is None:
                self._covers = covers
                self._reading = spawn(self._read(run))

    async def _read(self, run: ShownRun) -> None:
        began, tails = time.perf_counter(), run.is_unfinished
        lines = await asyncio.to_thread(run.inspection.runs.logs, run.start.id)
        rows = (_row(run, line) for line in (lines[-PAGE:] if tails else lines))
        self.set_rows(list(islice(rows, PAGE)), lambda: list(islice(rows, PAGE)))
        if tails:
            self.scrollToBottom()
        self.filled.emit()
        if tails:  # reading a long log at every frame would hold up the run that writes it
            await asyncio.sleep(0.2 + 10 * (time.perf_counter() - began))
        self._reading = None
        self.filled.emit()


def _row(run: ShownRun, line: LogLine) -> Row:
    name, tone = _LEVELS.get(line.level, ("info", "text_faint"))
    tag = f"{run.directory.title(line.node_id)[:40]} · {datetime.fromtimestamp(line.at / 1000):%H:%M:%S}"
    return Row(line.node_id, line.message, icon=name, tone=tone, tag=tag, tip=line.message[:2000])
