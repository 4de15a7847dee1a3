"""Saving to the library, following what others save there, and closing without losing work."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING

from flowstudio.graph.json_text import UnreadableError
from flowstudio.graph.models import FlowGraph, SubflowNode
from flowstudio.graph.nesting import all_nodes
from flowstudio.graph.opening import Opened
from flowstudio.store.errors import StoreError
from flowstudio.store.flows import FlowRow, FlowStore, Saved
from flowstudio.ui.callers import confirm_if_called
from flowstudio.ui.comparison import compare
from flowstudio.ui.exporting import export_graph
from flowstudio.ui.opening import UNTITLED
from flowstudio.ui.repair import RepairTab
from flowstudio.ui.tabs import Tab
from flowstudio.ui.widgets import Callback, ask, ask_text
from flowstudio.ui.workspace import Workspace

if TYPE_CHECKING:
    from flowstudio.ui.window import MainWindow


class Saver:
    def __init__(self, window: "MainWindow") -> None:
        self._window = window
        self._waiting: dict[Tab, list[Callback]] = {}  # for each save under way, those asked for meanwhile
        window.library.changed.connect(self._follow_library)

    def is_saving(self, tab: Tab) -> bool:
        return tab in self._waiting

    def save(self, tab: Tab, then: Callback | None = None, *, name: str = "") -> None:
        """`then` is called once the tab's graph is in the library, and never if that fails."""
        if tab.read_only:
            return
        if self.is_saving(tab):
            self._waiting[tab].append(lambda: self.save(tab, then, name=name))
        elif isinstance(tab, RepairTab):
            self._save_repaired(tab, then)
        elif isinstance(tab, Workspace) and tab.siblings:
            self._save_with_siblings(tab, then)
        elif isinstance(tab, Workspace):
            graph = tab.document.settled()
            if tab.flow_id is None or tab.unsaved:
                self._write(tab, graph, name, then)
            elif then is not None:
                then()

    def rename(self, name: str, flow_id: str | None, tab: Tab | None = None) -> None:
        def apply(new: str) -> None:
            stored = tab.flow_id if tab else flow_id  # a save may have ended while the question was open
            if stored is not None:
                store = functools.partial(self._window.library.write, lambda flows: flows.rename(stored, new))
                if new != name:
                    confirm_if_called(self._window, stored, "Rename", store)
            elif tab is not None and tab.is_open and new:
                tab.name = new
                tab.state_changed.emit()
                tab.edited.emit()

        ask_text(self._window, "Rename flow", name, "Rename", apply)

    def restore(self, flow_id: str, graph: FlowGraph, name: str) -> None:
        """Makes `graph` the flow's newest revision. Unsaved work becomes a revision of its own first."""
        tab = self._window.open_flow(flow_id)

        def put_back() -> None:
            if isinstance(tab, Workspace) and tab.document.edit_root("Restore", lambda _: graph):
                self.save(tab, name=name)

        if isinstance(tab, Workspace):
            self.save(tab, put_back, name="Before restoring")
        elif tab is not None:
            self._take_over(tab, Opened({tab.name: graph}, tab.name, "graph"), name, None)

    def close(self, tabs: Sequence[Tab], then: Callback) -> None:
        """Asks about each unsaved tab, and calls `then` unless the user cancels or a save fails."""
        unsaved = [tab for tab in tabs if tab.is_open and tab.unsaved]
        if not unsaved:
            then()
            return
        tab = unsaved[0]

        def go_on() -> None:
            self.close(unsaved[1:], then)

        def save() -> None:
            # It asks again if the save had to leave out a credential that the keychain has not taken.
            self.save(tab, lambda: self.close(unsaved, then))

        if self.is_saving(tab):
            self._waiting[tab].append(lambda: self.close(unsaved, then))
            return
        self._window.tabs.show(tab)
        text = (
            "Saving stores it in your library. The file is not changed."
            if tab.file and not tab.flow_id
            else ""
        )
        ask(
            self._window,
            f"Save the changes to “{tab.name}”?",
            text or "They will be lost if you discard them.",
            {"Save": save, "Cancel": None, "Discard": go_on},
        )

    def _write(self, tab: Workspace, graph: FlowGraph, name: str, then: Callback | None) -> None:
        flow_id, base, title, trusted = tab.flow_id, tab.revision, tab.name, tab.trusted
        folder = tab.file.parent if tab.file else None

        def work(flows: FlowStore) -> tuple[FlowRow, Saved]:
            if flow_id is None:
                return flows.get(flows.create(title, graph, folder, trusted)), Saved(1, written=True)
            saved = flows.save(flow_id, graph, base=base, name=name)
            return flows.get(flow_id), saved

        def done(outcome: tuple[FlowRow, Saved]) -> None:
            flow, saved = outcome
            waiting = self._waiting.pop(tab)
            tab.flow_id, tab.name, tab.revision = flow.id, flow.name, saved.revision
            if tab.is_open:
                tab.siblings = {}
                tab.document.mark_saved(graph)
                tab.state_changed.emit()
                tab.saved.emit()
                if flow_id is None and tab.file:
                    self._window.toast(
                        f"Saved to your library as “{flow.name}”. {tab.file.name} is unchanged."
                    )
                elif flow_id is None and title.startswith(UNTITLED):
                    rename = ("Name it…", lambda: self.rename(flow.name, flow.id))
                    self._window.toast(f"Saved as “{flow.name}”.", rename)
            self._window.notices.withdraw("save")
            self._tell_of_conflict(flow, saved)
            for callback in filter(None, (then, *waiting)):
                if tab.is_open:
                    callback()

        def failed(error: StoreError) -> None:
            del self._waiting[tab]
            text = f"“{title}” was not saved. {error} Your work is still in this window."
            export = {
                "Export…": lambda: export_graph(
                    self._window, tab.document.settled() if tab.is_open else graph, title
                )
            }
            self._window.notices.post("save", text, "error", export)

        self._waiting[tab] = []
        self._window.library.write(work, done, failed)

    def _save_with_siblings(self, tab: Workspace, then: Callback | None) -> None:
        """The flows of one file call each other by name, so they enter the library together."""
        called = {
            node.config.flow
            for graph in tab.sibling_flows.values()
            for _, node in all_nodes(graph)
            if isinstance(node, SubflowNode)
        }
        unstored = {name: each for name, each in tab.siblings.items() if each.flow_id is None}
        saved: list[FlowRow] = self._window.library.read(lambda flows: flows.list(), [])
        if taken := sorted(called & unstored.keys() & {flow.name for flow in saved}):
            text = f"Not saved: this file calls its own “{taken[0]}”, and a saved flow has that name too."
            self._window.toast(f"{text} Rename the saved one first.", tone="error")
            return
        for each in sorted({tab, *unstored.values()}, key=lambda each: each is tab):
            if not each.is_open:
                each = self._window.add_workspace(each.document.root, each.name, file=each.file)
            if not self.is_saving(each):
                each.activate()  # features attach to a tab when it is built
                self._write(each, each.document.settled(), "", then if each is tab else None)

    def _tell_of_conflict(self, flow: FlowRow, saved: Saved) -> None:
        if (other := saved.conflict) is not None:
            self._window.notices.post(
                f"conflict {flow.id}",
                f"“{flow.name}” was also saved elsewhere, as revision {other}. "
                f"Both versions are kept, and yours is revision {saved.revision}.",
                "warning",
                {"Compare": lambda: compare(self._window, flow.id, other, saved.revision)},
            )

    def _save_repaired(self, tab: RepairTab, then: Callback | None) -> None:
        opened = tab.check()
        if opened is None:
            tab.go_to_error()
            self._window.toast(f"The flow still cannot be read. {tab.error}", tone="warning")
            return

        self._take_over(tab, opened, "", then)

    def _take_over(self, repair: Tab, opened: Opened, name: str, then: Callback | None) -> None:
        """Puts a readable flow on the canvas in the place of one that could not be read, and saves it."""
        tab = self._window.opener.opened(opened, repair.file)
        tab.flow_id, tab.revision, tab.trusted = repair.flow_id, repair.revision, repair.trusted
        tab.name = tab.name if tab.siblings else repair.name
        self._window.tabs.show(tab)
        tab.document.mark_saved(FlowGraph())  # the repair is nowhere else yet
        tab.state_changed.emit()
        if tab.siblings:
            self._save_with_siblings(tab, then)
        else:
            self._write(tab, tab.document.settled(), name, then)
        self._window.tabs.remove(repair)

    def _follow_library(self, topics: set[str]) -> None:
        if "flows" in topics:
            for tab in self._window.tabs:
                if tab.flow_id is not None and not tab.read_only and not self.is_saving(tab):
                    self._follow(tab, tab.flow_id)

    def _follow(self, tab: Tab, flow_id: str) -> None:
        library = self._window.library
        flow = library.read(lambda flows: flows.find(flow_id), None)
        if flow is None:
            if isinstance(tab, Workspace) and not library.read(lambda flows: flows.exists(flow_id), True):
                tab.turn_unsaved()  # a backup from before it was made has been restored
                text = f"“{tab.name}” is no longer in your library. Save it to keep it."
                self._window.toast(text, tone="warning")
            return
        tab.name, tab.trusted = flow.name, flow.trusted
        if isinstance(tab, Workspace) and flow.head != tab.revision and not tab.unsaved:
            try:
                graph = library.read(lambda flows: flows.load(flow_id, flow.head), None)
            except UnreadableError:
                graph = None  # the readable version in this tab is the better one to keep
            if graph is not None and tab.document.edit_root(f"Load revision {flow.head}", lambda _: graph):
                tab.revision = flow.head
                tab.document.mark_saved(graph)
        tab.state_changed.emit()
