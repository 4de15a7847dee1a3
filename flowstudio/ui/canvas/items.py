"""The scene's items: one for each node, painted once and then cached."""

from typing import Literal, NamedTuple

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QGraphicsItem, QGraphicsRectItem, QStyleOptionGraphicsItem, QWidget

from flowstudio.graph.models import FlowNode, NoteNode
from flowstudio.graph.outlets import Outlet, has_inlet, outlets_of
from flowstudio.graph.values import remembered
from flowstudio.ui.canvas.cards import Look, paint_card, paint_distant_card, paint_note
from flowstudio.ui.canvas.geometry import INLET_Y, PLUS_OFFSET, WORLD, clamp, outlet_heights, size_of
from flowstudio.ui.canvas.inks import TEXT_ZOOM

_MARGIN = 12  # room for ports, badges and the selection's glow
REACH = PLUS_OFFSET + _MARGIN  # how far beyond its box a card paints, at most
_NO_LOOK = Look()


class Shape(NamedTuple):
    """All of a node that wires and tints depend on, besides its place."""

    size: tuple[float, float]
    outlets: tuple[Outlet, ...]
    type: str


Changed = Literal["content", "outlets", "box"]


class NodeItem(QGraphicsRectItem):
    """A rect item, so that Qt asks no Python for its bounds in each frame."""

    def __init__(self, node: FlowNode) -> None:
        super().__init__()
        self.node = node
        self.look = _NO_LOOK
        self.left = self.top = 0.0
        self.setData(0, node.id)
        self.setPen(Qt.PenStyle.NoPen)
        self.setFlag(QGraphicsItem.GraphicsItemFlag.ItemIsSelectable)
        self.setCacheMode(QGraphicsItem.CacheMode.DeviceCoordinateCache)
        self._take_shape(_shape_of(node))
        self.go_home()

    def show_node(self, node: FlowNode) -> Changed:
        before, self.node = self.node, node
        changed: Changed = "content"
        if node.config is not before.config or node.type != before.type:
            self.update()
            if (shape := _shape_of(node)) != self._shape:
                same_box = shape.size == self._shape.size and shape.type == self._shape.type
                changed = "outlets" if same_box else "box"
                self._take_shape(shape)
        if node.position != before.position:
            self.go_home()
            changed = "box"
        return changed

    def restyle(self, **changes: object) -> None:
        look = self.look._replace(**changes)  # type: ignore[arg-type]
        if look != self.look:
            self.look = look
            self.update()

    def place(self, x: float, y: float) -> None:
        self.left, self.top = x, y
        self.box = QRectF(x, y, self.width, self.height)
        self.setPos(x, y)

    def resize(self, width: float, height: float) -> None:
        self.width, self.height = width, height
        self.box = QRectF(self.left, self.top, width, height)
        right = REACH if self.outlet_y else _MARGIN
        self.setRect(-_MARGIN, -_MARGIN, width + _MARGIN + right, height + 2 * _MARGIN)

    def go_home(self) -> None:
        """Back to where the document has it."""
        position = self.node.position
        self.place(clamp(position.x, -WORLD, WORLD), clamp(position.y, -WORLD, WORLD))

    def inlet(self) -> QPointF:
        return QPointF(self.left, self.top + INLET_Y)

    def outlet(self, branch: str | None) -> QPointF:
        return QPointF(self.left + self.width, self.top + self.outlet_height(branch))

    def outlet_height(self, branch: str | None) -> float:
        """An edge whose label matches no outlet is drawn from the default one."""
        return self.outlet_y.get(branch) or self.outlet_y.get(None, INLET_Y)

    def paint(
        self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None
    ) -> None:
        node, look, selected = self.node, self.look, self.isSelected()
        if isinstance(node, NoteNode):
            paint_note(painter, QRectF(0, 0, self.width, self.height), node, look, selected)
        elif painter.worldTransform().m11() < TEXT_ZOOM:
            paint_distant_card(painter, self.height, node, look, selected)
        else:
            paint_card(painter, QRectF(0, 0, self.width, self.height), node, look, selected)

    def _take_shape(self, shape: Shape) -> None:
        self._shape = shape
        self.is_note = isinstance(self.node, NoteNode)
        self.has_inlet = has_inlet(self.node)
        self.outlet_y = outlet_heights(self.node)
        self.setZValue(-1 if self.is_note else 0)
        self.resize(*shape.size)


@remembered
def _shape_of(node: FlowNode) -> Shape:
    return Shape(size_of(node), outlets_of(node), node.type)
