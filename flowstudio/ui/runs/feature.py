"""Plugs publishing, runs and approvals into the window."""

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from flowstudio.graph.sources import ScheduleSource, Source, WebhookSource
from flowstudio.ui.runs.attention import Attention
from flowstudio.ui.runs.desktop import Desktop
from flowstudio.ui.runs.publishing import Publisher
from flowstudio.ui.workspace import Workspace

if TYPE_CHECKING:
    from flowstudio.ui.window import MainWindow


def install(window: "MainWindow") -> None:
    def runs() -> QWidget:
        from flowstudio.ui.runs.run_list import RunList

        return RunList(window)

    def approvals() -> QWidget:
        from flowstudio.ui.runs.inbox import Inbox

        return Inbox(window)

    def retention() -> None:
        from flowstudio.ui.runs.retention import ask_retention

        ask_retention(window)

    def source_panel(workspace: Workspace, parent: QWidget, source: Source, index: int) -> QWidget:
        from flowstudio.ui.runs.source_panels import FolderPanel, SchedulePanel
        from flowstudio.ui.runs.webhook_panel import WebhookPanel

        if isinstance(source, WebhookSource):
            return WebhookPanel(window, workspace, source, index)
        if isinstance(source, ScheduleSource):
            return SchedulePanel(window, workspace, source)
        return FolderPanel(window, workspace, source)

    window.add_sidebar_page("runs", "Runs", "activity", runs, "Ctrl+4")
    window.add_sidebar_page("approvals", "Approvals", "inbox", approvals, "Ctrl+5")
    window.inspector_sources["source_panel"] = source_panel
    Attention(window, Desktop(window))
    Publisher(window)
    window.menus.add("Publish", "retention", "Keep past runs for…", retention)
