"""What the inspector shows under a trigger's schedule or folder."""

import os
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer, QUrl
from PySide6.QtGui import QDesktopServices, QHideEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from flowstudio.engine.host import now_ms
from flowstudio.graph.sources import FolderSource, ScheduleSource, source_problem
from flowstudio.service import timetable
from flowstudio.service.triggers.folders import matches
from flowstudio.service.triggers.schedules import handled_until
from flowstudio.ui.debug.feature import debugger_of
from flowstudio.ui.debug.samples import choose_test_file, watched_folder
from flowstudio.ui.inspector.controls import link_button
from flowstudio.ui.inspector.editor import note_label, set_note
from flowstudio.ui.widgets import column, plain_label, row
from flowstudio.ui.wording import counted
from flowstudio.ui.workspace import Workspace

if TYPE_CHECKING:
    from flowstudio.ui.window import MainWindow

# The window waits while a folder is listed.
_MOST_COUNTED = 2000
_COUNT_AFTER_MS = 300  # each keystroke builds the panel anew
_SOONEST_MS = 1000
_LATEST_MS = 3_600_000


def _time_text(moment: datetime, seconds: bool) -> str:
    year = "" if moment.year == datetime.now().year else f" {moment.year}"
    return f"{moment:%a} {moment.day} {moment:%b}{year}, {moment:%H:%M}" + (
        f":{moment:%S}" if seconds else ""
    )


class SchedulePanel(QWidget):
    def __init__(self, window: "MainWindow", workspace: Workspace, source: ScheduleSource) -> None:
        super().__init__()
        self._window, self._workspace, self._source = window, workspace, source
        self._passing = QTimer(self, singleShot=True)
        self._passing.timeout.connect(self._refresh)
        self._heading = plain_label("", "field")
        self.times = plain_label("", "muted")
        words = note_label()
        set_note(words, timetable.describe(source), "")
        words.setProperty("role", "strong")
        words.setStyleSheet("font-size: 13px; color: palette(text);")
        # The form itself says what is missing or wrong.
        self._usable = not source_problem(source)
        self.setLayout(
            column(*((words, self._heading, self.times) if self._usable else ()), gap=1, margins=(0, 1))
        )
        window.library.changed.connect(self._hear)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def hideEvent(self, event: QHideEvent) -> None:
        self._passing.stop()

    def _hear(self, topics: set[str]) -> None:
        if "flows" in topics and self.isVisible():
            self._passing.start(_SOONEST_MS)  # by then the scheduler has taken it up

    def _refresh(self) -> None:
        if not self._usable or self._window.has_ended:
            return
        source, service, now = self._source, self._window.service, now_ms()
        flow_id = self._workspace.flow_id or ""
        since = self._window.library.read(lambda _: handled_until(service.db, flow_id, source), None)
        # An interval keeps the rhythm that it was published with.
        after = now if since is None else timetable.advance(source, since, now)[1]
        times = timetable.next_times(source, 5, after)
        zone = f" ({times[0]:%Z})" if times else ""
        self._heading.setText(f"Next times{zone}" + (", once published" if since is None else ""))
        seconds = len({moment.second for moment in times}) > 1
        self.times.setText("\n".join(_time_text(moment, seconds) for moment in times) or "Never")
        if times:
            self._passing.start(min(max(round(times[0].timestamp() * 1000) - now, _SOONEST_MS), _LATEST_MS))


def _files_waiting(folder: Path, pattern: str) -> str:
    try:
        with os.scandir(folder) as entries:
            count = sum(
                each.is_file() and matches(each.name, pattern) for each in islice(entries, _MOST_COUNTED)
            )
            return counted(count, "file") + " or more" * any(entries) if count else ""
    except (OSError, ValueError):
        return ""


class FolderPanel(QWidget):
    def __init__(self, window: "MainWindow", workspace: Workspace, source: FolderSource) -> None:
        super().__init__()
        self._workspace, self._source = workspace, source
        self._place = note_label()
        self._open = link_button("folder-open", "Open the folder", self._open_folder)
        self._try = link_button(
            "flask-conical",
            "Test with a file…",
            lambda: choose_test_file(debugger_of(window), workspace, source),
        )
        self.setLayout(column(self._place, row(self._open, self._try, None), gap=1))
        workspace.saved.connect(self._refresh)
        self._refresh(counts=False)
        QTimer.singleShot(_COUNT_AFTER_MS, self, self._refresh)

    def _refresh(self, *, counts: bool = True) -> None:
        usable = not source_problem(self._source)
        folder = watched_folder(self._workspace, self._source) if usable else None
        text = f"Watches {folder}" if folder else "The folder is inside the flow's own, which saving creates."
        if counts and folder and (files := _files_waiting(folder, self._source.pattern)):
            text += f". It holds {files} now, and publishing starts a run for each that has had none."
        set_note(self._place, text, "hint")
        self._try.setVisible(usable)
        self._place.setVisible(usable)
        self._open.setVisible(folder is not None and folder.is_dir())

    def _open_folder(self) -> None:
        if folder := watched_folder(self._workspace, self._source):
            QDesktopServices.openUrl(QUrl.fromLocalFile(folder))
