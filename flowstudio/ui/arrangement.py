"""Lays out the window's parts, and puts them back as they were left."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QByteArray, Qt
from PySide6.QtWidgets import QFrame, QSplitter, QWidget

from flowstudio.ui.theme import SPACE
from flowstudio.ui.widgets import column, icon_button, row
from flowstudio.ui.workspace import Workspace

if TYPE_CHECKING:
    from flowstudio.ui.window import MainWindow

_DEFAULT_SIZES = {"sidebarWidth": 62 * SPACE, "inspectorWidth": 88 * SPACE, "panelHeight": 84 * SPACE}


class Arrangement:
    def __init__(self, window: "MainWindow") -> None:
        self._window = window
        new = icon_button("plus", "New flow")
        new.clicked.connect(window.opener.new_flow)
        strip = QFrame()
        strip.setProperty("role", "bar")
        strip.setLayout(row(window.tabs.bar, new, None, gap=1))
        down = _splitter(Qt.Orientation.Vertical, window.tabs.stack, window.bottom, stretch=0)
        main = QWidget()
        main.setLayout(column(strip, window.toolbar, window.notices, down, gap=0))
        across = _splitter(Qt.Orientation.Horizontal, window.sidebar, main, stretch=1)
        centre = QWidget()
        centre.setLayout(row(window.sidebar.rail, across, gap=0))
        window.setCentralWidget(centre)
        self._keep(across, 0, "sidebarWidth")
        self._keep(down, 1, "panelHeight")
        geometry = QByteArray.fromHex(window.session.get("geometry", "").encode())
        if not window.restoreGeometry(geometry):
            screen = window.screen().availableGeometry()
            window.resize(min(1440, screen.width()), min(900, screen.height()))
        window.workspace_opened.connect(self._keep_inspector)
        window.current_changed.connect(self._size_inspector)

    def reopen(self) -> None:
        window, session = self._window, self._window.session
        for flow_id in map(str, session.get("tabs", list[str]())):
            if window.library.read(lambda flows: flows.find(flow_id), None):  # noqa: B023 (called at once)
                window.opener.flow(flow_id, show=False)
        page = session.get("sidebar", "blocks")
        if page and len(window.tabs):
            window.sidebar.show_page(page if page in window.sidebar else "blocks")
        elif len(window.tabs):
            window.sidebar.page("blocks")
            window.sidebar.fold()
        else:
            window.sidebar.show_page("blocks")

    def show_last_tab(self) -> None:
        window = self._window
        last = window.session.get("currentTab", "")
        window.tabs.show(next((tab for tab in window.tabs if tab.flow_id == last), next(iter(window.tabs))))
        if (page := window.session.get("panel", "")) in window.bottom:
            window.bottom.show_page(page)

    def remember(self) -> None:
        self._note_state()
        self._window.session.write()

    def remember_tabs(self) -> None:
        """As they change, so that they are there after a crash too."""
        window = self._window
        if window.library.available and self._stored_tabs() != window.session.get("tabs", list[str]()):
            self._note_state()
            window.library.write(lambda _: window.session.write())

    def _stored_tabs(self) -> list[str]:
        return [tab.flow_id for tab in self._window.tabs if tab.flow_id and not tab.read_only]

    def _note_state(self) -> None:
        window, session = self._window, self._window.session
        session.set("geometry", bytes(window.saveGeometry().toHex().data()).decode())
        if window.library.available:
            session.set("tabs", self._stored_tabs())
            session.set("currentTab", window.tabs.current and window.tabs.current.flow_id)
        session.set("sidebar", window.sidebar.open_page)
        session.set("panel", window.bottom.open_page)

    def _keep_inspector(self, workspace: Workspace) -> None:
        self._keep(workspace.splitter, 1, "inspectorWidth")

    def _size_inspector(self, workspace: Workspace | None) -> None:
        if workspace is not None:
            self._size(workspace.splitter, 1, "inspectorWidth")

    def _keep(self, splitter: QSplitter, index: int, name: str) -> None:
        self._size(splitter, index, name)
        splitter.splitterMoved.connect(lambda: self._window.session.set(name, splitter.sizes()[index]))

    def _size(self, splitter: QSplitter, index: int, name: str) -> None:
        size = self._window.session.get(name, _DEFAULT_SIZES[name])
        # The other side stretches to whatever is left.
        splitter.setSizes([size, 1] if index == 0 else [1, size])


def _splitter(orientation: Qt.Orientation, first: QWidget, second: QWidget, *, stretch: int) -> QSplitter:
    splitter = QSplitter(orientation, handleWidth=1, childrenCollapsible=False)
    splitter.addWidget(first)
    splitter.addWidget(second)
    splitter.setStretchFactor(stretch, 1)
    return splitter
