"""What lies under the pointer."""

from typing import Literal, NamedTuple

from PySide6.QtCore import QPointF, QRectF

from flowstudio.graph.outlets import outlets_of
from flowstudio.ui.canvas.cards import shows_plus
from flowstudio.ui.canvas.geometry import PLUS_OFFSET, distance, padded
from flowstudio.ui.canvas.inks import TEXT_ZOOM
from flowstudio.ui.canvas.items import NodeItem
from flowstudio.ui.canvas.scene import FlowScene
from flowstudio.ui.canvas.wires import Wire

WIRE_BUTTON_RADIUS = 11
_PORT_REACH = 11
_WIRE_REACH_PIXELS = 7


class CardHit(NamedTuple):
    card: NodeItem
    part: Literal["body", "inlet", "outlet", "plus", "corner"] = "body"
    branch: str | None = None


class WireHit(NamedTuple):
    wire: Wire
    part: Literal["line", "insert", "remove"] = "line"


Hit = CardHit | WireHit | None


def wire_buttons(scene: FlowScene) -> list[tuple[WireHit, QPointF]]:
    """A lone selected wire offers two buttons above its middle."""
    wires = scene.selected_wires()
    if len(wires) != 1 or scene.document.read_only or wires[0] in scene.wires.lifted:
        return []
    middle = wires[0].path.pointAtPercent(0.5)
    return [
        (WireHit(wires[0], "insert"), middle + QPointF(-13, -22)),
        (WireHit(wires[0], "remove"), middle + QPointF(13, -22)),
    ]


def hit_at(scene: FlowScene, point: QPointF, zoom: float) -> Hit:
    for button, centre in wire_buttons(scene):
        if distance(point, centre) <= WIRE_BUTTON_RADIUS:
            return button
    near = scene.cards_in(padded(QRectF(point, point), 1))
    editable = not scene.document.read_only
    for card in near:
        if not card.is_note:
            if editable and zoom >= TEXT_ZOOM and (port := _port_at(card, point)):
                return port
            if card.box.contains(point):
                return CardHit(card)
    if wire := scene.wires.nearest(point, _WIRE_REACH_PIXELS / zoom):
        return WireHit(wire)
    for card in near:
        if card.box.contains(point):
            on_corner = editable and distance(point, card.box.bottomRight()) < 20
            return CardHit(card, "corner" if on_corner else "body")
    return None


def _port_at(card: NodeItem, point: QPointF) -> CardHit | None:
    for outlet in outlets_of(card.node):
        port = card.outlet(outlet.branch)
        if distance(point, port) <= _PORT_REACH:
            return CardHit(card, "outlet", outlet.branch)
        if shows_plus(outlet, card.look) and distance(point, port + QPointF(PLUS_OFFSET, 0)) <= _PORT_REACH:
            return CardHit(card, "plus", outlet.branch)
    if card.has_inlet and distance(point, card.inlet()) <= _PORT_REACH:
        return CardHit(card, "inlet")
    return None
