"""The main window. Its public methods and signals are what features plug into."""

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from PySide6.QtCore import QMimeData, Qt, QUrl, Signal
from PySide6.QtGui import QAction, QCloseEvent, QDesktopServices, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow, QWidget

from flowstudio.graph.issues import Issue
from flowstudio.graph.known import Known
from flowstudio.graph.models import FlowGraph
from flowstudio.graph.validation import validate_graph
from flowstudio.service.service import Service
from flowstudio.store.errors import StoreError
from flowstudio.store.home import data_folder
from flowstudio.ui.arrangement import Arrangement
from flowstudio.ui.commands import Commands, use_theme
from flowstudio.ui.drafts import Drafts
from flowstudio.ui.exporting import Form, export_graph
from flowstudio.ui.features import install_features
from flowstudio.ui.flow_list import FlowList
from flowstudio.ui.history import History
from flowstudio.ui.library import Library
from flowstudio.ui.menus import Menus
from flowstudio.ui.notices import Notices, Toasts, Tone
from flowstudio.ui.opening import Opener
from flowstudio.ui.palette import Palette
from flowstudio.ui.panels import BottomPanel, Build, Sidebar
from flowstudio.ui.saving import Saver
from flowstudio.ui.session import Session
from flowstudio.ui.tabs import Tab, Tabs
from flowstudio.ui.toolbar import Toolbar
from flowstudio.ui.widgets import Callback, finish_typing
from flowstudio.ui.workspace import Workspace


class MainWindow(QMainWindow):
    """Given the error that kept the store from opening, it still edits, opens files and exports."""

    workspace_opened: "Signal[Any]" = Signal(
        object
    )  # a Workspace, once, when its canvas and inspector have been built
    current_changed: "Signal[Any]" = Signal(
        object
    )  # the Workspace in front, or None for a tab that is not one
    state_changed = Signal()  # another tab is in front, or its name, revision or `unsaved` changed
    problems_changed = Signal()
    retry_requested = Signal()  # the user asks to open the store again
    ended = Signal()

    def __init__(self, service: Service | StoreError, files: Sequence[Path] = ()) -> None:
        super().__init__()
        self.session = Session(service.db.folder if isinstance(service, Service) else data_folder())
        use_theme(self.session.get("theme", "system"))
        self.setAcceptDrops(True)
        self.quitting = False  # the user chose Quit, rather than closing the window
        self.has_ended = False
        self.problems: dict[str, str] = {}  # why an active flow cannot run, by its id
        # InspectorSources' fields; each function takes the Workspace before that field's own arguments.
        self.inspector_sources: dict[str, Callable[..., Any]] = {
            "folder": lambda workspace: workspace.folder,
            "flows": self._flow_names,
            "open_flow": lambda workspace, name: self.opener.called_flow(workspace, name),
        }
        self._close_guards: list[Callable[[Callback], object]] = []
        self._known: Known | None = None
        self.library = Library(service, self)
        self.menus = Menus(self)
        self.tabs = Tabs(self)
        self.toolbar = Toolbar()
        self.notices = Notices()
        self.sidebar = Sidebar()
        self.bottom = BottomPanel()
        self.opener = Opener(self)
        self.saver = Saver(self)
        self.drafts = Drafts(self)
        self._arrangement = Arrangement(self)
        self.toasts = Toasts(self.centralWidget())
        self._commands = Commands(self)
        self.add_sidebar_page("blocks", "Blocks", "blocks", self._build_palette, "Ctrl+1")
        self.add_sidebar_page("flows", "Flows", "library", lambda: FlowList(self), "Ctrl+2")
        self.add_sidebar_page("history", "History", "history", lambda: History(self), "Ctrl+3")
        self.library.changed.connect(self._revalidate)
        self.library.failed.connect(self.report_store_error)
        self.tabs.current_changed.connect(self._follow_current)
        self.tabs.close_requested.connect(self.close_tab)
        self._begin_with(service)
        self._commands.add_last()
        self._arrangement.reopen()
        self.opener.files(list(files))
        if not len(self.tabs):
            self.opener.welcome()
        elif self.tabs.current is None:
            self._arrangement.show_last_tab()
        self.state_changed.connect(self._arrangement.remember_tabs)

    @property
    def service(self) -> Service:
        return self.library.service

    @property
    def current(self) -> Workspace | None:
        return self.tabs.current if isinstance(self.tabs.current, Workspace) else None

    @property
    def workspaces(self) -> list[Workspace]:
        """Those that have been shown, and so have a canvas and an inspector."""
        return [tab for tab in self.tabs if isinstance(tab, Workspace) and tab.is_built]

    def add_sidebar_page(self, name: str, title: str, icon: str, build: Build, shortcut: str = "") -> QAction:
        def show() -> None:
            self.sidebar.show_page(name).setFocus()

        action = self.menus.add("View", f"{name}Page", title, show, shortcut=shortcut or (), icon=icon)
        self.sidebar.add_page(name, action, build)
        return action

    def add_bottom_page(self, name: str, title: str, build: Build) -> QAction:
        self.bottom.add_page(name, title, build)
        return self.menus.add("View", f"{name}Panel", title, lambda: self.bottom.show_page(name))

    def add_close_guard(self, guard: Callable[[Callback], object]) -> None:
        """`guard(proceed)` is asked before the window closes, and calls `proceed` when, and if, it may."""
        self._close_guards.append(guard)

    def toast(self, text: str, action: tuple[str, Callback] | None = None, *, tone: Tone = "info") -> None:
        self.toasts.show(text, tone, dict([action]) if action else {})

    def open_flow(self, flow_id: str) -> Tab | None:
        return self.opener.flow(flow_id)

    def open_file(self, path: Path | str) -> Tab | None:
        return self.opener.file(Path(path))

    def open_read_only(
        self, graph: FlowGraph, name: str, *, caption: str = "", flow_id: str | None = None
    ) -> Workspace:
        workspace = self.add_workspace(graph, name, flow_id=flow_id)
        workspace.read_only = workspace.document.read_only = True
        workspace.caption = caption
        flow = self.library.read(lambda flows: flows.find(flow_id or ""), None)
        workspace.trusted = flow is not None and flow.trusted
        self.tabs.show(workspace)
        return workspace

    def add_workspace(
        self, graph: FlowGraph, name: str, *, flow_id: str | None = None, file: Path | None = None
    ) -> Workspace:
        """A tab in the background; `tabs.show` brings it to the front."""
        workspace = Workspace(
            self.tabs.stack, self.library, self.inspector_sources, graph, name, flow_id=flow_id, file=file
        )
        workspace.document.validate = functools.partial(self._validate, workspace)
        workspace.document.refused.connect(lambda reason: self.toast(reason, tone="warning"))
        workspace.document.changed.connect(self._commands.follow_history)
        workspace.built.connect(lambda: self._adopt(workspace))
        self.add_tab(workspace)
        return workspace

    def add_tab(self, tab: Tab) -> None:
        self.tabs.add(tab)
        self.drafts.watch(tab)
        tab.state_changed.connect(self._follow_state)

    def add_block(self, block_type: str) -> None:
        if self.current is not None:
            self.current.canvas.add_block(block_type)
            self.current.canvas.setFocus()

    def save(self, tab: Tab, then: Callback | None = None) -> None:
        self.saver.save(tab, then)

    def export(self, form: Form = "graph") -> None:
        if self.current is not None and self.current.exportable:
            export_graph(self, self.current.document.settled(), self.current.name, form)

    def close_tab(self, tab: Tab) -> None:
        def remove() -> None:
            if tab.is_open:
                self.tabs.remove(tab)
            if not len(self.tabs):
                self.opener.welcome()

        finish_typing(self)
        self.saver.close([tab], remove)

    def use_store(self, service: Service | StoreError) -> None:
        """The outcome of another try at opening the store."""
        self.library.use(service)
        self.notices.withdraw("store")
        self._begin_with(service)
        if self.library.available:
            self._revalidate({"flows"})
            self.drafts.flush()
            for workspace in self.workspaces:
                self.workspace_opened.emit(workspace)
            self._follow_current()

    def report_store_error(self, error: StoreError) -> None:
        self.toast(str(error), tone="error")

    def report_unexpected(self, error: BaseException, log_file: Path | None) -> None:
        if isinstance(error, StoreError):
            self.report_store_error(error)
            return
        text = f"Something went wrong, but your work is still here. {type(error).__name__}: {error}"
        url = QUrl.fromLocalFile(log_file) if log_file else None
        self.toast(
            text, ("Open the log", lambda: QDesktopServices.openUrl(url)) if url else None, tone="error"
        )

    def quit(self) -> None:
        self.quitting = True
        self._ask_to_end()
        self.quitting = False

    def end_keeping_drafts(self) -> None:
        """Ends at once. Unsaved work is offered back at the next launch."""
        if not self.has_ended:
            finish_typing(self)
            self.has_ended = True
            self.drafts.flush()
            self.library.close()
            self._arrangement.remember()
            self.hide()
            self.ended.emit()

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self.has_ended:
            self._ask_to_end()
        event.setAccepted(self.has_ended)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setDropAction(Qt.DropAction.CopyAction)  # or a file manager might take it for a move
        event.setAccepted(bool(_local_files(event.mimeData())))

    def dropEvent(self, event: QDropEvent) -> None:
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        self.opener.files(_local_files(event.mimeData()))

    def _begin_with(self, service: Service | StoreError) -> None:
        if isinstance(service, StoreError):
            text = f"Saving and running are off. {service} You can still edit, open files and export."
            self.notices.post("store", text, "error", {"Try again": self.retry_requested.emit})
        else:
            install_features(self)
            self.drafts.offer_orphans()

    def _ask_to_end(self, guards_passed: int = 0) -> None:
        if guards_passed < len(self._close_guards):
            self._close_guards[guards_passed](lambda: self._ask_to_end(guards_passed + 1))
            return
        finish_typing(self)
        if self.isHidden() and any(tab.unsaved for tab in self.tabs):
            self.show()
        self.saver.close(list(self.tabs), self._end_dropping_drafts)

    def _end_dropping_drafts(self) -> None:
        for tab in self.tabs:
            self.drafts.drop(tab)
        self.end_keeping_drafts()

    def _build_palette(self) -> QWidget:
        palette = Palette()
        palette.block_chosen.connect(self.add_block)
        return palette

    def _adopt(self, workspace: Workspace) -> None:
        workspace.canvas.files_dropped.connect(self.opener.files)
        self.workspace_opened.emit(workspace)

    def _follow_current(self) -> None:
        self.current_changed.emit(self.current)
        self._follow_state()

    def _follow_state(self) -> None:
        if (tab := self.tabs.current) is not None:
            self.toolbar.show_tab(tab)
            self.setWindowTitle(f"{tab.name}{' •' if tab.unsaved else ''} – Flow Studio")
        self.state_changed.emit()

    def _flow_names(self, workspace: Workspace) -> list[str]:
        saved: list[str] = self.library.read(lambda flows: [flow.name for flow in flows.list()], [])
        return list(dict.fromkeys([*workspace.siblings, *saved]))

    def _validate(self, workspace: Workspace, graph: FlowGraph) -> list[Issue]:
        known = self._known = self._known or self._read_known()
        if workspace.siblings and isinstance(known.flows, Iterable):
            known = replace(known, flows=frozenset((*known.flows, *workspace.siblings)))
        return validate_graph(graph, known)

    def _read_known(self) -> Known:
        return self.library.read(lambda _: self.service.known(), Known())

    def _revalidate(self, topics: set[str]) -> None:
        if topics & {"flows", "connections"} and (known := self._read_known()) != self._known:
            self._known = known
            for workspace in self.workspaces:
                workspace.document.revalidate()


def _local_files(payload: QMimeData) -> list[str]:
    return [url.toLocalFile() for url in payload.urls() if url.isLocalFile()]
