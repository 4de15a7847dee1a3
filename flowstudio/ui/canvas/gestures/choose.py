"""Which gesture a press of the left button starts."""

from typing import TYPE_CHECKING

from flowstudio.ui.canvas.geometry import distance
from flowstudio.ui.canvas.gestures.base import Gesture, Pointer
from flowstudio.ui.canvas.gestures.connect import ConnectBackward, ConnectForward
from flowstudio.ui.canvas.gestures.marquee import Marquee
from flowstudio.ui.canvas.gestures.move import Move
from flowstudio.ui.canvas.gestures.resize import Resize
from flowstudio.ui.canvas.gestures.wire_button import PressWireButton
from flowstudio.ui.canvas.hits import CardHit, Hit, WireHit
from flowstudio.ui.canvas.wires import Wire

if TYPE_CHECKING:
    from flowstudio.ui.canvas.surface import Surface


def gesture_for(view: "Surface", start: Pointer, hit: Hit) -> Gesture:
    match hit:
        case CardHit(card, "outlet" | "plus", branch):
            return ConnectForward(view, start, card, branch)
        case CardHit(card, "inlet"):
            arriving = [wire for wire in view.flow_scene.wires.touching({card}) if wire.target is card]
            picked = [wire for wire in arriving if wire.edge.id in view.document.selected_edges] or arriving
            return _move_head(view, start, picked[-1]) if picked else ConnectBackward(view, start, card)
        case CardHit(card, "corner"):
            return Resize(view, start, card)
        case CardHit(card):
            return Move(view, start, card)
        case WireHit(wire, "line"):
            _select_wire(view, wire, start.additive)
            tail, head = wire.source.outlet(wire.edge.branch), wire.target.inlet()
            if distance(start.point, tail) < distance(start.point, head):
                return ConnectBackward(view, start, wire.target, wire)
            return _move_head(view, start, wire)
        case WireHit():
            return PressWireButton(view, start, hit)
        case _:
            return Marquee(view, start)


def _move_head(view: "Surface", start: Pointer, wire: Wire) -> Gesture:
    return ConnectForward(view, start, wire.source, wire.edge.branch, wire)


def _select_wire(view: "Surface", wire: Wire, additive: bool) -> None:
    document = view.document
    if additive:
        document.select(document.selection, document.selected_edges ^ {wire.edge.id})
    else:
        document.select((), [wire.edge.id])
