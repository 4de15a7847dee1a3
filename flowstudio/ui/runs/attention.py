"""What needs a person: active flows that cannot run, failed runs, and approvals."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer

from flowstudio.engine.host import now_ms
from flowstudio.service.notifications import Notification, failure_notice
from flowstudio.store.questions import Approval, pending_approvals
from flowstudio.store.runs import RunRow
from flowstudio.ui.debug.feature import debugger_of
from flowstudio.ui.runs.desktop import Desktop
from flowstudio.ui.runs.watching import Watch
from flowstudio.ui.wording import counted

if TYPE_CHECKING:
    from flowstudio.ui.window import MainWindow

_COUNTED = 100  # the sidebar's marks stop at "99+"
_AFTER_START_MS = 200
# More strips than this would push the canvas out of the window.
_MOST_NOTICES = 3


class Attention(QObject):
    def __init__(self, window: "MainWindow", desktop: Desktop) -> None:
        super().__init__(window)
        self._window, self._desktop = window, desktop
        self._posted: dict[str, str] = {}
        self._announced_until = self._failures_known_until = now_ms()
        self._runs_seen_at: int = window.session.get("runsSeenAt", 0)
        self._failures = Watch(window, self, {"runs"}, self._read_failures, self._show_failures)
        for watch in (
            self._failures,
            Watch(window, self, {"flows", "triggers"}, self._read_problems, self._show_problems),
            Watch(window, self, {"approvals", "runs"}, self._read_approvals, self._show_approvals),
        ):
            QTimer.singleShot(_AFTER_START_MS, watch, watch.refresh)
        window.sidebar.changed.connect(self._note_page)

    def _read_problems(self) -> dict[str, tuple[str, str]]:
        service = self._window.service
        problems = service.problems()
        return {
            flow.id: (flow.name, problems[flow.id]) for flow in service.flows.active() if flow.id in problems
        }

    def _show_problems(self, found: dict[str, tuple[str, str]]) -> None:
        window = self._window
        window.problems = {flow_id: problem for flow_id, (_, problem) in found.items()}
        texts = {
            flow_id: f"“{name}” is active, but cannot run. {problem}"
            for flow_id, (name, problem) in list(found.items())[:_MOST_NOTICES]
        }
        if rest := [f"“{name}”" for name, _ in list(found.values())[_MOST_NOTICES:]]:
            texts[""] = f"{counted(len(rest), 'more active flow')} cannot run: {', '.join(rest)}."
        for flow_id in self._posted.keys() - texts.keys():
            window.notices.withdraw(f"problem {flow_id}")
        for flow_id, text in texts.items():
            if text != self._posted.get(flow_id):  # one that was dismissed stays so until it changes
                self._post(flow_id, text)
        self._posted = texts
        window.problems_changed.emit()

    def _post(self, flow_id: str, text: str) -> None:
        actions = {"Open": lambda: self._window.open_flow(flow_id)} if flow_id else None
        self._window.notices.post(f"problem {flow_id}", text, "error", actions)

    def _read_failures(self) -> list[RunRow]:
        return self._window.service.runs.list(status="failed", test=False, limit=_COUNTED)

    def _show_failures(self, failed: list[RunRow]) -> None:
        window, known_until = self._window, self._failures_known_until
        window.sidebar.set_count("runs", sum((run.ended_at or 0) > self._runs_seen_at for run in failed))
        self._note_page()
        self._failures_known_until = max([known_until, *(run.ended_at or 0 for run in failed)])
        if not window.service.triggers.owned:  # triggered runs then fail in another process
            for run in reversed(failed):
                if run.cause != "manual" and (run.ended_at or 0) > known_until:
                    self._desktop.notify(failure_notice(run.name, run.message), relayed=True)

    def _note_page(self) -> None:
        window = self._window
        if window.sidebar.open_page == "runs" and window.isVisible():
            self._runs_seen_at = now_ms()
            window.session.set("runsSeenAt", self._runs_seen_at)
            window.sidebar.set_count("runs", 0)

    def _read_approvals(self) -> list[Approval]:
        return pending_approvals(self._window.service.db, _COUNTED, newest_first=True)

    def _show_approvals(self, waiting: list[Approval]) -> None:
        window = self._window
        window.sidebar.set_count("approvals", len(waiting))
        new = [each for each in waiting if each.asked_at > self._announced_until]
        if not new:
            return
        self._announced_until = max(each.asked_at for each in new)
        if window.isActiveWindow():
            new = [each for each in new if not self._is_in_view(each)]
        if new:
            more = f" (and {len(new) - 1} more)" if len(new) > 1 else ""
            notification = Notification(f"{new[0].flow_name} needs approval", new[0].title + more)
            self._desktop.notify(notification, "approvals")

    def _is_in_view(self, approval: Approval) -> bool:
        window, bench = self._window, debugger_of(self._window).bench
        run = bench.run if bench and window.bottom.open_page == "run" else None
        on_run_page = approval.test and run is not None and run.start.id == approval.run_id
        return on_run_page or window.sidebar.open_page == "approvals"
