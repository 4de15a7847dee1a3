"""One flow in a tab: its document, canvas, banners and inspector."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QEnterEvent
from PySide6.QtWidgets import QStackedWidget, QWidget

from flowstudio.graph.models import FlowGraph
from flowstudio.ui.banners import BannerStrip
from flowstudio.ui.canvas.view import CanvasView
from flowstudio.ui.document import Document
from flowstudio.ui.inspector.no_node import NoNode
from flowstudio.ui.library import Library
from flowstudio.ui.tabs import Tab
from flowstudio.ui.theme import SPACE
from flowstudio.ui.widgets import column

if TYPE_CHECKING:
    from flowstudio.ui.inspector.inspector import Inspector

# A flow that opens under the pointer is painted first.
_AFTER_A_FRAME_MS = 100


class Workspace(Tab):
    """Its widgets are built when it is first shown, so that reopening many tabs costs little."""

    built = Signal()

    canvas: CanvasView
    banners: BannerStrip
    _beside: QStackedWidget
    _no_node: NoNode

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
        self._has_inspector = False
        self.document.changed.connect(self._note_change)
        self.document.saved_changed.connect(self._note_change)
        self._chosen_folder: Path | None = None  # as last seen, since a restore may take the flow away
        self.state_changed.connect(self._note_folder)
        self._note_folder()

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
        self._has_inspector = True
        self._beside.setCurrentWidget(self._side or inspector)
        return inspector

    def draft(self) -> FlowGraph:
        from flowstudio.service.credentials import without_half_typed

        return without_half_typed(self.document.censored)

    def turn_unsaved(self) -> None:
        """For a flow that has gone from the library. Its relative paths keep their meaning."""
        self.test_folder = self._chosen_folder or self.folder
        self.flow_id = self.revision = None
        self.document.mark_saved(FlowGraph())
        self.state_changed.emit()

    def activate(self) -> None:
        if not self.is_built:
            self._build()
            self.built.emit()

    def enterEvent(self, event: QEnterEvent) -> None:
        """Builds the inspector while the pointer is still on its way, so that the first click need not."""
        if self.is_built and not self._has_inspector:
            QTimer.singleShot(_AFTER_A_FRAME_MS, self, lambda: self.inspector)

    def show_beside(self, widget: QWidget | None) -> None:
        """Puts `widget` in the inspector's place, or with None brings the inspector back."""
        if self._side is not None:
            self._beside.removeWidget(self._side)
            self._side.deleteLater()
        self._side = widget
        if widget is not None:
            self._beside.addWidget(widget)
        self._fill_beside()

    def _fill_beside(self) -> None:
        """The inspector is not built at first: a flow opens a third sooner without."""
        if self._side is not None:
            self._beside.setCurrentWidget(self._side)
        elif self._has_inspector or len(self.document.selection) == 1:
            self._beside.setCurrentWidget(self.inspector)
        else:
            self._no_node.refresh()
            self._beside.setCurrentWidget(self._no_node)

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
        self._no_node = NoNode(self.document, self._beside)
        self._beside.addWidget(self._no_node)
        self.canvas.node_activated.connect(self._focus_beside)
        self.document.selection_changed.connect(self._fill_beside)
        self.setLayout(column(self.banners, self.canvas, gap=0))
        self.setFocusProxy(self.canvas)
        self._fill_beside()

    def _note_folder(self) -> None:
        flow_id = self.flow_id or ""
        if flow_id and self._library.read(lambda flows: flows.exists(flow_id), False):
            self._chosen_folder = self._library.read(lambda flows: flows.chosen_folder(flow_id), None)

    def _note_change(self) -> None:
        unsaved = self.document.unsaved
        if unsaved != self._unsaved:
            self._unsaved = unsaved
            self.state_changed.emit()
        self.edited.emit()
