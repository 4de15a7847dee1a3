"""Every way in which a tab comes to be: a new flow, a saved one, a file, an example or a recovered draft."""

from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QFileDialog

from flowstudio.graph.edits import new_graph
from flowstudio.graph.json_text import UnreadableError
from flowstudio.graph.models import FlowGraph
from flowstudio.graph.names import unused
from flowstudio.graph.opening import Opened, flow_name, open_flow_file
from flowstudio.store.errors import StoreError
from flowstudio.store.flows import Draft, FlowRow
from flowstudio.ui.examples import Example, install_example
from flowstudio.ui.repair import LONGEST_TEXT, RepairTab, text_under_repair
from flowstudio.ui.tabs import Tab
from flowstudio.ui.welcome import Welcome
from flowstudio.ui.widgets import file_dialog
from flowstudio.ui.workspace import Workspace

if TYPE_CHECKING:
    from flowstudio.ui.window import MainWindow

UNTITLED = "Untitled flow"


class Opener:
    def __init__(self, window: "MainWindow") -> None:
        self._window = window
        self._blank: Workspace | None = None

    def new_flow(self) -> Workspace:
        workspace = self._window.add_workspace(
            new_graph(), unused(UNTITLED, {tab.name for tab in self._window.tabs}, " ")
        )
        self._show(workspace)
        return workspace

    def welcome(self) -> Workspace:
        """A new flow with the examples beside it. It gives way to whatever is opened, unless it was used."""
        workspace = self._blank = self.new_flow()
        workspace.show_beside(Welcome(self._window))
        workspace.document.changed.connect(lambda: workspace.show_beside(None))
        workspace.document.selection_changed.connect(lambda: workspace.show_beside(None))
        return workspace

    def flow(self, flow_id: str, *, show: bool = True) -> Tab | None:
        tab = next((tab for tab in self._window.tabs if tab.flow_id == flow_id and not tab.read_only), None)
        if tab is None:
            try:
                tab = self._stored(self._window.library.flows.get(flow_id))
            except StoreError as error:
                self._window.report_store_error(error)
                return None
        if show:
            self._show(tab)
        return tab

    def choose_file(self) -> None:
        session = self._window.session
        dialog = file_dialog(self._window, "Open a flow", session.folder, "Flows (*.json);;All files (*)")
        dialog.setFileMode(QFileDialog.FileMode.ExistingFiles)
        dialog.filesSelected.connect(self.files)
        dialog.filesSelected.connect(lambda names: session.remember_folder(Path(names[0]).parent))
        dialog.open()

    def files(self, paths: list[str] | list[Path]) -> None:
        for path in paths:
            self.file(Path(path))

    def called_flow(self, caller: Workspace, name: str) -> Workspace | None:
        """Shows the flow that a Subflow in `caller` means by this name."""
        window = self._window
        if (sibling := caller.siblings.get(name)) is not None and sibling.is_open:
            window.tabs.show(sibling)
            return sibling
        flow = window.library.read(lambda flows: flows.find(name), None)
        opened = self.flow(flow.id) if flow else None
        return opened if isinstance(opened, Workspace) else None

    def file(self, path: Path) -> Tab | None:
        path = path.absolute()
        same = [tab for tab in self._window.tabs if tab.file == path and tab.flow_id is None]
        if edited := next((tab for tab in same if tab.unsaved), None):
            self._show(edited)
            return edited
        tab: Tab
        try:
            tab = self.opened(open_flow_file(path), path)
        except UnreadableError as error:
            if error.text is None or len(error.text) > LONGEST_TEXT:
                self._window.toast(f"{path.name} could not be read. {error}", tone="error")
                return None
            tab = self._repair(error.text, flow_name(path), None, path)
        self._show(tab)
        for stale in same:  # the file may have changed since
            self._window.tabs.remove(stale)
        return tab

    def opened(self, opened: Opened, file: Path | None) -> Workspace:
        """Adds a tab for each flow, and returns the main one."""
        tabs = {
            name: self._window.add_workspace(graph, name, file=file) for name, graph in opened.flows.items()
        }
        if len(tabs) > 1:
            for workspace in tabs.values():
                workspace.siblings = tabs
        if left := [key for key, value in (opened.document or {}).items() if key != "flows" and value]:
            text = f"Only the file's flows are opened and saved. These stay in the file: {', '.join(left)}."
            self._window.toast(text, tone="warning")
        return tabs[opened.main]

    def example(self, example: Example) -> None:
        self._window.library.write(lambda flows: install_example(flows, example), self.flow)

    def draft(self, draft: Draft) -> Tab:
        window = self._window
        flow = window.library.read(lambda flows: flows.find(draft.flow_id or ""), None)
        unedited = [tab for tab in window.tabs if flow and tab.flow_id == flow.id and not tab.unsaved]
        flow_id, name = (flow.id, flow.name) if flow else (None, draft.title)
        tab: Tab
        if (text := text_under_repair(draft.graph)) is not None:
            tab = self._repair(text, name, flow_id, draft.file)
            tab.draft_id = draft.id
            tab.mark_unsaved()
        else:
            tab = window.add_workspace(draft.graph, name, flow_id=flow_id, file=draft.file)
            tab.draft_id = draft.id
            tab.document.mark_saved(self._saved_graph(flow))
        tab.revision = draft.base
        tab.trusted = flow.trusted if flow else draft.file is None and draft.flow_id is None
        self._show(tab)
        for other in unedited:
            window.tabs.remove(other)
        return tab

    def _saved_graph(self, flow: FlowRow | None) -> FlowGraph:
        try:
            return self._window.library.flows.load(flow.id) if flow else FlowGraph()
        except (UnreadableError, StoreError):
            return FlowGraph()

    def _stored(self, flow: FlowRow) -> Tab:
        tab: Tab
        try:
            graph = self._window.library.flows.load(flow.id, flow.head)
        except UnreadableError as error:
            tab = self._repair(error.text or "", flow.name, flow.id, None)
        else:
            tab = self._window.add_workspace(graph, flow.name, flow_id=flow.id)
        tab.revision, tab.trusted = flow.head, flow.trusted
        return tab

    def _repair(self, text: str, name: str, flow_id: str | None, file: Path | None) -> RepairTab:
        tab = RepairTab(self._window.tabs.stack, text, name, flow_id, file)
        tab.save_requested.connect(lambda: self._window.save(tab))
        self._window.add_tab(tab)
        return tab

    def _show(self, tab: Tab) -> None:
        self._window.tabs.show(tab)
        blank, self._blank = self._blank, None
        if blank and blank.is_open and blank.flow_id is None and blank.name.startswith(UNTITLED):
            used = blank.document.undo_label or blank.document.redo_label
            if not used and not self._window.saver.is_saving(blank):
                self._window.tabs.remove(blank)
