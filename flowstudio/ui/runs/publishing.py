"""Publish, and the toolbar's word on whether the flow in front is active."""

import asyncio
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QMenu, QToolButton

from flowstudio.graph.canonical import graphs_differ
from flowstudio.graph.diff import only_moved
from flowstudio.graph.issues import FlowValidationError, Issue
from flowstudio.graph.json_text import UnreadableError
from flowstudio.graph.models import FlowGraph
from flowstudio.graph.validation import publish_blockers
from flowstudio.service.deployments import trigger_of
from flowstudio.store.flows import FlowRow
from flowstudio.ui.comparison import compare
from flowstudio.ui.debug.feature import debugger_of
from flowstudio.ui.debug.tasks import spawn
from flowstudio.ui.widgets import finish_typing, plain_tooltip, restyle
from flowstudio.ui.workspace import Workspace

if TYPE_CHECKING:
    from flowstudio.ui.window import MainWindow


class Publisher(QObject):
    def __init__(self, window: "MainWindow") -> None:
        super().__init__(window)
        self._window = window
        self._flow: FlowRow | None = None  # that of the tab in front
        self._published: FlowGraph | None = None  # None too if it cannot be read
        self._shown: tuple[str, ...] = ()
        add = window.menus.add
        self._publish = add(
            "Publish", "publish", "Publish", self._begin, shortcut="Ctrl+Shift+Return", icon="rocket"
        )
        self._compare = add(
            "Publish", "comparePublished", "Compare with the published revision", self._show_changes
        )
        self._revert = add("Publish", "revertToPublished", "Go back to the published revision", self._go_back)
        self._runs = add("Publish", "flowRuns", "Show this flow's runs", self._show_runs)
        self._stop = add("Publish", "deactivate", "Deactivate", self._deactivate)
        self.status = QToolButton(popupMode=QToolButton.ToolButtonPopupMode.InstantPopup)
        self.status.setObjectName("publishStatus")
        self.status.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        menu = QMenu(self.status)
        menu.addActions([self._compare, self._revert, self._runs, self._stop])
        self.status.setMenu(menu)
        window.toolbar.add_state(self.status)
        self._button = window.toolbar.add(self._publish)
        window.state_changed.connect(self._reload)
        window.library.changed.connect(self._hear)
        window.workspace_opened.connect(lambda workspace: workspace.edited.connect(self._show_status))
        window.problems_changed.connect(self._show_status)

    @property
    def _editing(self) -> Workspace | None:
        workspace = self._window.current
        return None if workspace is None or workspace.read_only else workspace

    def _hear(self, topics: set[str]) -> None:
        if "flows" in topics:
            self._reload()

    def _reload(self) -> None:
        tab, library, before = self._window.tabs.current, self._window.library, self._flow
        flow_id = tab.flow_id if tab and not tab.read_only else None
        flow = self._flow = library.read(lambda flows: flows.find(flow_id), None) if flow_id else None
        if flow is None or flow.active_revision is None:
            self._published = None
        elif before is None or (before.id, before.active_revision) != (flow.id, flow.active_revision):
            try:
                self._published = library.read(lambda flows: flows.load(flow.id, flow.active_revision), None)
            except UnreadableError:
                self._published = None  # the flow's problem says so
        self._show_status()

    def _show_status(self) -> None:
        workspace, flow, published = self._editing, self._flow, self._published
        revision = flow.active_revision if flow else None
        differs = bool(
            workspace and published is not None and graphs_differ(workspace.document.root, published)
        )
        self._publish.setEnabled(workspace is not None)
        self._button.setVisible(workspace is not None)
        self._runs.setEnabled(flow is not None)
        self._stop.setEnabled(revision is not None)
        self._compare.setEnabled(differs)
        self._revert.setEnabled(differs)
        self.status.setVisible(flow is not None)
        if flow is None or revision is None:
            state = (
                "Inactive",
                "muted",
                "Its triggers start nothing until you publish it.",
            )
        elif problem := self._window.problems.get(flow.id):
            state = ("Active, but cannot run", "error", problem)
        elif differs and workspace and published and only_moved(published, workspace.document.root):
            tip = f"Triggers run revision {revision}. You have only moved cards since, so it does the same."
            state = ("Active · cards moved", "success", tip)
        elif differs:
            tip = f"Triggers run revision {revision}. Publish to put your changes to work."
            state = ("Active · changes not published", "warning", tip)
        else:
            state = (
                "Active",
                "success",
                f"Triggers run revision {revision}, which is what you see.",
            )
        if state != self._shown:
            self._shown = text, tone, tip = state
            self.status.setText(text)
            self.status.setAccessibleName(text)
            restyle(self.status, "state", tone)
            self.status.setToolTip(plain_tooltip(tip))

    def _begin(self) -> None:
        window = self._window
        finish_typing(window)
        if (workspace := self._editing) is not None:
            window.save(workspace, lambda: spawn(self._check(workspace)))

    async def _check(self, workspace: Workspace) -> None:
        # What was saved is what gets checked and published, whatever is typed meanwhile.
        graph, revision = workspace.document.saved, workspace.revision
        service, debugger = self._window.service, debugger_of(self._window)

        def activate() -> None:
            spawn(self._activate(workspace, graph, revision))

        def test() -> None:
            debugger.check_tests(workspace, graph, activate, anyway="Publish anyway")

        if issues := await asyncio.to_thread(lambda: publish_blockers(graph, service.known())):
            self._refuse(workspace, issues)
        elif workspace.is_open:
            debugger.guard(workspace, test)

    async def _activate(self, workspace: Workspace, graph: FlowGraph, revision: int | None) -> None:
        assert workspace.flow_id is not None
        try:
            await self._window.service.publish(workspace.flow_id, revision)
        except FlowValidationError as refusal:
            self._refuse(workspace, refusal.issues)
        except UnreadableError as error:
            self._window.toast(
                f"Not published: a flow that it calls could not be read. {error}", tone="error"
            )
        else:
            text = f"Published revision {revision} of “{workspace.name}”."
            if (trigger := trigger_of(graph)) and (trigger.sources or trigger.event_types):
                self._window.toast(f"{text} It runs while Flow Studio does.", tone="success")
            else:
                self._window.toast(f"{text} To run by itself, its trigger needs a source or an event.")

    def _refuse(self, workspace: Workspace, issues: list[Issue]) -> None:
        from flowstudio.ui.runs.refusal import show_refusal

        if workspace.is_open:
            show_refusal(self._window, workspace, issues)

    def _show_changes(self) -> None:
        if self._flow and self._flow.active_revision:
            compare(self._window, self._flow.id, self._flow.active_revision, None)

    def _go_back(self) -> None:
        if self._flow and self._published is not None:
            number = self._flow.active_revision
            self._window.saver.restore(self._flow.id, self._published, f"Back to published revision {number}")
            self._window.toast(f"Back to revision {number}. Your changes are kept in the history.")

    def _show_runs(self) -> None:
        from flowstudio.ui.runs.run_list import RunList

        page = self._window.sidebar.show_page("runs")
        if isinstance(page, RunList) and self._flow:
            page.show_flow(self._flow.id)

    def _deactivate(self) -> None:
        window, flow = self._window, self._flow
        if flow is None:
            return

        def undo() -> None:
            window.library.write(lambda flows: flows.publish(flow.id, flow.active_revision))

        def done(_: None) -> None:
            window.toast(f"“{flow.name}” is inactive. Runs that have begun go on.", ("Undo", undo))

        window.library.write(lambda flows: flows.publish(flow.id, None), done)
