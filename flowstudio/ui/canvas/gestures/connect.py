"""Drawing a wire, or moving one of its ends. One end is held and the other follows the pointer."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter, QPainterPath

from flowstudio.graph import edits
from flowstudio.graph.models import FlowGraph
from flowstudio.ui.canvas.geometry import Port, backward_path, distance, forward_path, padded, runs_backward
from flowstudio.ui.canvas.gestures.base import Gesture, Pointer
from flowstudio.ui.canvas.inks import faded, pen
from flowstudio.ui.canvas.items import NodeItem
from flowstudio.ui.canvas.wires import Wire, stroke
from flowstudio.ui.theme import theme

if TYPE_CHECKING:
    from flowstudio.ui.canvas.surface import Surface

_MAGNET_PIXELS = 28

# A wire that the gesture could make: source, branch, target.
Link = tuple[NodeItem, str | None, NodeItem]


class _Connect(Gesture):
    def __init__(self, view: "Surface", start: Pointer, moved: Wire | None) -> None:
        super().__init__(view, start)
        self._moved = moved
        self._link: Link | None = None
        self._path = QPainterPath()
        self._allowed: dict[Link, bool] = {}

    def links_with(self, card: NodeItem) -> list[Link]:
        raise NotImplementedError

    def free_card(self, link: Link) -> NodeItem:
        raise NotImplementedError

    def free_port(self, link: Link) -> QPointF:
        raise NotImplementedError

    def loose_path(self, point: QPointF) -> QPainterPath:
        raise NotImplementedError

    def drop_on_nothing(self, pointer: Pointer) -> None:
        """Leaves the flow as it was, unless a subclass has a better idea."""

    def move(self, pointer: Pointer) -> None:
        if not self.document.read_only:
            super().move(pointer)

    def begin(self) -> None:
        self.scene.wires.lift([self._moved] if self._moved else [])
        self.view.viewport().update()

    def drag(self, pointer: Pointer) -> None:
        before = self._extent()
        self._link = self._link_near(pointer.point)
        self._path = self._path_of(self._link) if self._link else self.loose_path(pointer.point)
        self.scene.repaint_area(before.united(self._extent()))

    def drop(self, pointer: Pointer) -> None:
        if self._link is None:
            near = self.scene.cards_in(padded(QRectF(pointer.point, pointer.point), 1))
            if not any(card.box.contains(pointer.point) and not card.is_note for card in near):
                self.drop_on_nothing(pointer)
            return
        source, branch, target = self._link
        moved = self._moved
        if moved and (moved.source, moved.edge.branch, moved.target) == self._link:
            return

        def change(graph: FlowGraph) -> FlowGraph:
            graph = edits.delete(graph, [], [moved.edge.id]) if moved else graph
            return edits.connect(graph, source.node.id, branch, target.node.id)

        self.document.edit("Reconnect" if moved else "Connect", change)

    def clear_preview(self) -> None:
        self.scene.wires.put_down()
        self.view.viewport().update()

    def paint_over_cards(self, painter: QPainter) -> None:
        accent = theme().accent
        stroke(painter, [self._path], accent, 2, dashed=self._link is None)
        painter.setPen(pen(faded(accent, 0.7), 1.2))
        painter.setBrush(faded(accent, 0.16))
        for link in self._links_in(self.view.visible_area()):
            painter.drawEllipse(self.free_port(link), 8, 8)
        if self._link:
            painter.setPen(pen(faded(accent, 0.3), 6))
            painter.setBrush(accent)
            painter.drawEllipse(self.free_port(self._link), 6, 6)

    def _path_of(self, link: Link) -> QPainterPath:
        source, branch, target = link
        start, end = source.outlet(branch), target.inlet()
        if runs_backward(start.x(), end.x()):
            return backward_path(start, end, source.box, target.box, self.scene.card_boxes_in)
        return forward_path(start.x(), start.y(), end.x(), end.y())

    def _extent(self) -> QRectF:
        return padded(self._path.controlPointRect(), 12) if self._path.elementCount() else QRectF()

    def _links_in(self, area: QRectF) -> Iterator[Link]:
        for card in self.scene.cards_in(area):
            for link in self.links_with(card):
                if link not in self._allowed:
                    source, branch, target = link
                    self._allowed[link] = edits.can_connect(
                        self.document.graph, source.node.id, branch, target.node.id
                    )
                if self._allowed[link]:
                    yield link

    def _link_near(self, point: QPointF) -> Link | None:
        """The nearest valid port that is within the magnet's reach, or on the card under the pointer."""
        reach = min(_MAGNET_PIXELS / self.view.zoom, 60)
        found = []
        for link in self._links_in(padded(QRectF(point, point), reach)):
            gap = distance(point, self.free_port(link))
            if gap <= reach:
                found.append((gap, link))
            elif self.free_card(link).box.contains(point):
                # A drop on a card's body means its usual outlet, however near `error` is.
                found.append((gap + 1_000 * (link[1] == "error"), link))
        return min(found, key=lambda entry: entry[0])[1] if found else None


class ConnectForward(_Connect):
    """From an outlet towards an inlet."""

    def __init__(
        self, view: "Surface", start: Pointer, source: NodeItem, branch: str | None, moved: Wire | None = None
    ) -> None:
        super().__init__(view, start, moved)
        self._source = source
        self._port = Port(source.node.id, branch if branch in source.outlet_y else None)

    def links_with(self, card: NodeItem) -> list[Link]:
        return [(self._source, self._port.branch, card)]

    def free_card(self, link: Link) -> NodeItem:
        return link[2]

    def free_port(self, link: Link) -> QPointF:
        return link[2].inlet()

    def loose_path(self, point: QPointF) -> QPainterPath:
        start = self._source.outlet(self._port.branch)
        return forward_path(start.x(), start.y(), point.x(), point.y())

    def click(self) -> None:
        if not self._moved and self._port.branch not in self._source.look.wired:
            self.view.adding.ask_after(self._port)

    def drop_on_nothing(self, pointer: Pointer) -> None:
        self.view.adding.ask_at_end_of_wire(self._port, pointer.point)


class ConnectBackward(_Connect):
    """From an inlet towards an outlet."""

    def __init__(self, view: "Surface", start: Pointer, target: NodeItem, moved: Wire | None = None) -> None:
        super().__init__(view, start, moved)
        self._target = target

    def links_with(self, card: NodeItem) -> list[Link]:
        return [(card, branch, self._target) for branch in card.outlet_y]

    def free_card(self, link: Link) -> NodeItem:
        return link[0]

    def free_port(self, link: Link) -> QPointF:
        return link[0].outlet(link[1])

    def loose_path(self, point: QPointF) -> QPainterPath:
        end = self._target.inlet()
        return forward_path(point.x(), point.y(), end.x(), end.y())

    def drop_on_nothing(self, pointer: Pointer) -> None:
        if not self._moved:
            self.view.adding.ask_at_start_of_wire(self._target.node.id, pointer.point)
