"""Lays out the window's parts, and puts them back as they were left."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QByteArray, Qt
from PySide6.QtWidgets import QFrame, QSplitter, QWidget

from flowstudio.ui.theme import SPACE
from flowstudio.ui.widgets import column, icon_button, row

if TYPE_CHECKING:
    from flowstudio.ui.window import MainWindow

# A window as tall as the screen would have its foot pushed off it by its own frame.
_TITLE_BAR = 40
_PANEL_WIDTH = 190 * SPACE  # what a run's steps and their data need side by side
_PAGES_THAT_MAKE_WAY = ("blocks", "flows", "history")  # the others open the panel themselves


class Arrangement:
    def __init__(self, window: "MainWindow") -> None:
        self._window = window
        self._panel_is_open = self._sidebar_made_way = False
        new = icon_button("plus", "New flow")
        new.clicked.connect(window.opener.new_flow)
        strip = QFrame()
        strip.setProperty("role", "bar")
        strip.setLayout(row(window.tabs.bar, new, None, gap=1))
        down = _splitter(Qt.Orientation.Vertical, window.tabs.stack, window.bottom, stretch=0)
        beside = _splitter(Qt.Orientation.Horizontal, down, window.tabs.sides, stretch=0)
        beside.setObjectName("inspectorSplitter")
        main = QWidget()
        lines = column(strip, window.toolbar, window.notices, beside, gap=0)
        lines.setStretchFactor(beside, 1)
        main.setLayout(lines)
        across = _splitter(Qt.Orientation.Horizontal, window.sidebar, main, stretch=1)
        centre = QWidget()
        centre.setLayout(row(window.sidebar.rail, across, gap=0))
        window.setCentralWidget(centre)
        self._keep(across, 0, "sidebarWidth", 58 * SPACE)
        self._keep(beside, 1, "inspectorWidth", 86 * SPACE)
        # On a laptop's screen the panel would otherwise leave the canvas a sliver.
        screen = window.screen().availableGeometry()
        self._keep(down, 1, "panelHeight", min(84 * SPACE, screen.height() * 3 // 8))
        geometry = QByteArray.fromHex(window.session.get("geometry", "").encode())
        if not window.restoreGeometry(geometry):
            window.resize(min(1440, screen.width()), min(900, screen.height()))
            if window.height() + _TITLE_BAR > screen.height():
                window.setWindowState(Qt.WindowState.WindowMaximized)
        window.bottom.changed.connect(self._make_room_for_panel)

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
        # No run is shown yet, so its page would take half the canvas to say so.
        if (page := window.session.get("panel", "")) in window.bottom and page != "run":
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

    def _make_room_for_panel(self) -> None:
        """In a narrow window the sidebar folds as the panel opens, and comes back as that closes."""
        window, sidebar = self._window, self._window.sidebar
        was_open, self._panel_is_open = self._panel_is_open, bool(window.bottom.open_page)
        if self._panel_is_open and not was_open:
            narrow = window.isVisible() and window.tabs.stack.width() < _PANEL_WIDTH
            self._sidebar_made_way = narrow and sidebar.open_page in _PAGES_THAT_MAKE_WAY
            if self._sidebar_made_way:
                sidebar.fold()
        elif was_open and not self._panel_is_open and self._sidebar_made_way and not sidebar.open_page:
            sidebar.toggle()

    def _keep(self, splitter: QSplitter, index: int, name: str, default: int) -> None:
        session = self._window.session
        size = session.get(name, default)
        # The other side stretches to whatever is left.
        splitter.setSizes([size, 1] if index == 0 else [1, size])
        splitter.splitterMoved.connect(lambda: session.set(name, splitter.sizes()[index]))


def _splitter(orientation: Qt.Orientation, first: QWidget, second: QWidget, *, stretch: int) -> QSplitter:
    splitter = QSplitter(orientation, handleWidth=1, childrenCollapsible=False)
    splitter.addWidget(first)
    splitter.addWidget(second)
    splitter.setStretchFactor(stretch, 1)
    return splitter
