"""One flow in a tab: its document, canvas, banners and inspector."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QPaintEvent
from PySide6.QtWidgets import QStackedWidget, QWidget

from flowstudio.graph.models import FlowGraph
from flowstudio.ui.banners import BannerStrip
from flowstudio.ui.canvas.view import CanvasView
from flowstudio.ui.document import Document
from flowstudio.ui.library import Library
from flowstudio.ui.tabs import Tab
from flowstudio.ui.theme import SPACE
from flowstudio.ui.widgets import column

if TYPE_CHECKING:
    from flowstudio.ui.inspector.inspector import Inspector

_AFTER_FIRST_FRAME_MS = 50


class Workspace(Tab):
    """Its widgets are built when it is first shown, so that reopening many tabs costs little."""

    built = Signal()

    canvas: CanvasView
    banners: BannerStrip
    _beside: QStackedWidget

    def __init__(
        self,
        parent: QWidget,
        library: Library,
        sources: dict[str, Callable[..., Any]],
        graph: FlowGraph,
        name: str,
        *,
        flow_id: str | None = None,
        file: Path | None = None,
    ) -> None:
        super().__init__(parent, name, flow_id, file)
        self.document = Document(graph, self)
        self.is_built = False
        self.test_folder: Path | None = None  # made for the test runs of a flow that was never saved
        self.exportable = True  # a comparison shows two graphs merged, which is no flow of its own
        self.siblings: dict[str, Workspace] = {}  # until saved, the flows of its file, which it may call
        self._library = library
        self._sources = sources
        self._side: QWidget | None = None
        self._unsaved = False
        self._painted = False
        self.document.changed.connect(self._note_change)
        self.document.saved_changed.connect(self._note_change)

    @property
    def unsaved(self) -> bool:
        return self._unsaved

    @property
    def folder(self) -> Path | None:
        """What the flow's relative paths are relative to. A new flow has none until it is run or saved."""
        if (flow_id := self.flow_id) is not None:
            return self._library.read(lambda flows: flows.folder_of(flow_id), None)
        return self.file.parent if self.file else self.test_folder

    @property
    def sibling_flows(self) -> dict[str, FlowGraph]:
        return {name: sibling.document.censored for name, sibling in self.siblings.items()}

    @functools.cached_property
    def inspector(self) -> "Inspector":
        from flowstudio.ui.inspector.inspector import Inspector, InspectorSources

        sources: dict[str, Any] = {
            name: functools.partial(give, self) for name, give in self._sources.items()
        }
        inspector = Inspector(self.document, self._beside, InspectorSources(**sources))
        inspector.escaped.connect(self.canvas.setFocus)
        self._beside.addWidget(inspector)
        return inspector

    def draft(self) -> FlowGraph:
        from flowstudio.service.credentials import without_half_typed

        return without_half_typed(self.document.censored)

    def activate(self) -> None:
        if not self.is_built:
            self._build()
            self.built.emit()

    def show_beside(self, widget: QWidget | None) -> None:
        """Puts `widget` in the inspector's place, or with None brings the inspector back."""
        if self._side is not None:
            self._beside.removeWidget(self._side)
            self._side.deleteLater()
        self._side = widget
        if widget is not None:
            self._beside.addWidget(widget)
        self._fill_beside()

    def paintEvent(self, event: QPaintEvent) -> None:
        # The canvas is drawn first: the inspector has nothing to show until a node is selected.
        if not self._painted:
            self._painted = True
            QTimer.singleShot(_AFTER_FIRST_FRAME_MS, self, self._fill_beside)

    def _fill_beside(self) -> None:
        self._beside.setCurrentWidget(self._side or self.inspector)

    def _focus_beside(self) -> None:
        if self._side is not None:
            self._side.setFocus()
        else:
            self.inspector.focus_first_field()

    def _build(self) -> None:
        self.is_built = True
        self.banners = BannerStrip(self.document)
        self.canvas = CanvasView(self.document, self)
        self.beside = self._beside = QStackedWidget()
        self._beside.setMinimumWidth(75 * SPACE)
        self.canvas.node_activated.connect(self._focus_beside)
        self.document.selection_changed.connect(self._fill_beside)
        self.setLayout(column(self.banners, self.canvas, gap=0))
        self.setFocusProxy(self.canvas)

    def _note_change(self) -> None:
        unsaved = self.document.unsaved
        if unsaved != self._unsaved:
            self._unsaved = unsaved
            self.state_changed.emit()
        self.edited.emit()
