"""The canvas: shows one level of a document, and edits it by mouse, keyboard and drops."""

from collections.abc import Set

from PySide6.QtCore import QEvent, QMimeData, QPointF, Qt, QTimer, Signal
from PySide6.QtGui import (
    QAction,
    QContextMenuEvent,
    QDragEnterEvent,
    QDragLeaveEvent,
    QDragMoveEvent,
    QDropEvent,
    QFocusEvent,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QResizeEvent,
    QShowEvent,
)
from PySide6.QtWidgets import QMenu, QToolTip, QWidget

from flowstudio.graph.catalog import CATALOG
from flowstudio.graph.diff import GraphDiff
from flowstudio.graph.models import GroupNode, SubflowNode
from flowstudio.graph.outlets import title_of
from flowstudio.ui.canvas.annotations import Annotations
from flowstudio.ui.canvas.chrome import Chrome
from flowstudio.ui.canvas.commands import NODE_MENU, SPACE_MENU, WIRE_MENU, Commands
from flowstudio.ui.canvas.editing import Editing
from flowstudio.ui.canvas.gestures.move import SPLICE_REACH
from flowstudio.ui.canvas.hits import CardHit, WireHit
from flowstudio.ui.canvas.inks import TEXT_ZOOM
from flowstudio.ui.canvas.marks import RunMarks
from flowstudio.ui.canvas.mime import BLOCK_MIME
from flowstudio.ui.canvas.surface import Surface
from flowstudio.ui.canvas.walking import Walking
from flowstudio.ui.canvas.wires import Wire
from flowstudio.ui.document import Document
from flowstudio.ui.theme import theme_signals
from flowstudio.ui.widgets import plain_tooltip

_ARROWS = (Qt.Key.Key_Left, Qt.Key.Key_Right, Qt.Key.Key_Up, Qt.Key.Key_Down)


class CanvasView(Surface):
    files_dropped = Signal(list)  # of paths, as text
    context_menu_building = Signal(QMenu, str)  # with the node's full id, or ""
    node_activated = Signal(str)  # a node of the shown level, by Enter or a double click

    def __init__(self, document: Document, parent: QWidget | None = None) -> None:
        super().__init__(document, parent)
        self.setObjectName("canvas")
        self.setAccessibleName("Flow canvas")
        self.setAcceptDrops(True)
        self.editing = Editing(self)
        self.walking = Walking(self)
        self._annotations = Annotations(self.flow_scene)
        self._commands = Commands(self)
        self.chrome = Chrome(self, self._commands.actions)
        self._path = document.path
        self._cameras: dict[tuple[str, ...], tuple[QPointF, float]] = {}
        self._menu_point: QPointF | None = None
        # One validation serves a burst of edits.
        self._issues_due = QTimer(self, singleShot=True, interval=0)
        self._issues_due.timeout.connect(self.refresh_issues)
        self.flow_scene.rearranged.connect(self._annotate)
        self.flow_scene.rewired.connect(self._tone_wires)
        document.changed.connect(self._follow_document)
        document.selection_changed.connect(self._follow_selection)
        document.reveal_requested.connect(self._reveal)
        theme_signals().changed.connect(self._follow_theme)
        self._follow_document()

    def commands(self) -> list[QAction]:
        """Each has a `category` property: Build, Edit, Select or View."""
        self._commands.refresh()
        return list(self._commands.actions.values())

    def add_block(self, block_type: str) -> None:
        """After the selected node and wired to it, or else in the middle of the view."""
        if port := self.walking.port():
            self.adding.add_after(port, block_type)
        else:
            self.adding.add_at(self.visible_area().center(), block_type, make_way=True)

    def show_run(self, marks: RunMarks | None) -> None:
        self._annotations.run = marks
        self._annotations.show_run()

    def show_diff(self, diff: GraphDiff | None) -> None:
        self._annotations.diff = diff
        self._annotations.show_diff()

    def show_flags(self, breakpoints: Set[str], pins: Set[str]) -> None:
        self._annotations.breakpoints, self._annotations.pins = breakpoints, pins
        self._annotations.show_flags()

    def refresh_issues(self) -> None:
        self._annotations.show_issues()

    def point_of_interest(self) -> QPointF:
        return super().point_of_interest() if self._menu_point is None else self._menu_point

    def ask_for_block(self) -> None:
        cards, wires = list(self.flow_scene.cards.values()), self.flow_scene.selected_wires()
        if len(cards) == 1 and cards[0].node.type == "trigger" and self._menu_point is None:
            self.document.select([cards[0].node.id])
        if port := self.walking.port():
            self.adding.ask_after(port)
        elif len(wires) == 1:
            self.adding.ask_on_wire(wires[0])
        else:
            self.adding.ask_at(self.point_of_interest())

    def add_note(self) -> None:
        before = self.document.root
        self.adding.add_at(self.point_of_interest(), "note", make_way=True)
        if self.document.root is not before:
            self.rename()

    def rename(self) -> None:
        if (card := self.walking.card()) and not self.document.read_only:
            from flowstudio.ui.canvas.inline_editor import InlineEditor

            InlineEditor(self, card)

    def open_selected(self) -> None:
        if card := self.walking.card():
            node = card.node
            if isinstance(node, GroupNode | SubflowNode) and node.config.graph is not None:
                self.document.show_level((*self.document.path, node.id))
            elif card.is_note:
                self.rename()
            else:
                self.node_activated.emit(node.id)

    def leave_group(self) -> None:
        self.document.reveal("::".join(self.document.path))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        hit = self.hit_at_pixel(event.position())
        if event.button() != Qt.MouseButton.LeftButton or event.modifiers() or self._space_held:
            self.mousePressEvent(event)
        elif hit is None:
            self.adding.ask_at(self.scene_point(event.position()))
        elif isinstance(hit, WireHit):
            self.adding.ask_on_wire(hit.wire)
        elif hit.part == "body":
            self.document.select([hit.card.node.id])
            self.open_selected()
        else:
            self.mousePressEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in _ARROWS and self.hasFocus() and not self.document.selection:
            self.walking.step(1, 0)
        elif event.key() != Qt.Key.Key_Escape:
            super().keyPressEvent(event)
        elif self.gesture:
            self.cancel_gesture()
        elif self.document.selection or self.document.selected_edges:
            self.document.select()
        elif self.document.path:
            self.leave_group()
        else:
            event.ignore()

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self.cancel_gesture()
        document = self.document
        if event.reason() == QContextMenuEvent.Reason.Keyboard:
            hit = next((CardHit(card) for card in self.flow_scene.selected_cards()), None)
        else:
            hit = self.hit_at_pixel(QPointF(event.pos()))  # type: ignore[assignment]
        names: tuple[str | None, ...]
        if isinstance(hit, CardHit):
            names, full_id = NODE_MENU, document.full_id(hit.card.node.id)
            if hit.card.node.id not in document.selection:
                document.select([hit.card.node.id])
        else:
            names, full_id = WIRE_MENU if hit else SPACE_MENU, ""
            document.select((), [hit.wire.edge.id] if hit else [])
        self._commands.refresh()
        menu = QMenu(self)
        menu.setObjectName("canvasMenu")
        for name in names:
            if name is None:
                menu.addSeparator()
            elif self._commands.actions[name].isEnabled():
                menu.addAction(self._commands.actions[name])
        self.context_menu_building.emit(menu, full_id)
        self._menu_point = self.scene_point(QPointF(event.pos()))
        # A menu hides before its action runs, so the point is kept until the menu is gone.
        menu.aboutToHide.connect(menu.deleteLater)
        menu.destroyed.connect(self._forget_menu_point)
        menu.popup(event.globalPos())

    def viewportEvent(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ToolTip and isinstance(event, QHelpEvent):
            hit = self.hit_at_pixel(QPointF(event.pos()))
            text = (
                self._annotations.tooltip(hit.card)
                if isinstance(hit, CardHit) and not hit.card.is_note
                else ""
            )
            QToolTip.showText(event.globalPos(), plain_tooltip(text), self)
            return True
        return super().viewportEvent(event)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        self.dragMoveEvent(event)

    def dragMoveEvent(self, event: QDragMoveEvent) -> None:
        if self._block_in(event.mimeData()):
            self.hover(self._wire_under(event))
            event.acceptProposedAction()
        else:
            event.setAccepted(bool(_files_in(event.mimeData())))

    def dragLeaveEvent(self, event: QDragLeaveEvent) -> None:
        self.hover(None)

    def dropEvent(self, event: QDropEvent) -> None:
        point = self.scene_point(event.position())
        if block_type := self._block_in(event.mimeData()):
            if hit := self._wire_under(event):
                self.adding.add_on_wire(hit.wire, point, block_type)
            else:
                self.adding.add_at(point, block_type)
            self.setFocus()
            event.acceptProposedAction()
        elif files := _files_in(event.mimeData()):
            # Accepting a proposed move would have the file manager delete the original.
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()
            self.files_dropped.emit(files)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.chrome.lay_out()
        super().resizeEvent(event)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._annotate()
        self.chrome.refresh()
        self._follow_selection()

    def focusInEvent(self, event: QFocusEvent) -> None:
        self._commands.refresh()

    def _block_in(self, data: QMimeData) -> str | None:
        block_type = bytes(data.data(BLOCK_MIME).data()).decode(errors="replace")
        return block_type if block_type and CATALOG.get(block_type) and not self.document.read_only else None

    def _wire_under(self, event: QDropEvent) -> WireHit | None:
        wire = self.flow_scene.wires.nearest(self.scene_point(event.position()), SPLICE_REACH)
        return WireHit(wire) if wire else None

    def _forget_menu_point(self) -> None:
        self._menu_point = None

    def _annotate(self) -> None:
        self._annotations.show_all()

    def _tone_wires(self, wires: list[Wire]) -> None:
        self._annotations.show_tones(wires)

    def _follow_document(self) -> None:
        self._issues_due.start()
        if self.flow_scene.graph is self.document.graph and self._path == self.document.path:
            return  # only the issues have changed, which must not interrupt a drag or a search
        self.cancel_gesture()
        self.hover(None)
        self.sharpen()
        self.picker.dismiss()
        left, self._path = self._path, self.document.path
        self.flow_scene.reconcile()
        if left != self._path:
            self._cameras[left] = (self.visible_area().center(), self.zoom)
            self._annotate()
            if self._path in self._cameras:
                self.look_at(*self._cameras[self._path])
            else:
                self.zoom_to_fit()
        self.chrome.refresh()
        self._follow_selection()

    def _follow_selection(self) -> None:
        self.walking.mark_outlet()
        card = self.walking.card()
        self.setAccessibleDescription(f"Selected: {title_of(card.node)}" if card else "")
        self._commands.refresh()

    def _follow_theme(self) -> None:
        self.sharpen()
        self.flow_scene.restyle_all()
        self.chrome.minimap.redraw()

    def _reveal(self, node_id: str) -> None:
        box = self.flow_scene.cards[node_id].box
        if self.zoom < TEXT_ZOOM:
            self.look_at(box.center(), 1)
        elif not self.shows(box):
            self.look_at(box.center(), self.zoom)


def _files_in(data: QMimeData) -> list[str]:
    return [url.toLocalFile() for url in data.urls() if url.isLocalFile()]
