"""The ways to add a block. Each places it, wires it and selects it as one undo step."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QPointF, QRectF

from flowstudio.graph import edits
from flowstudio.graph.catalog import CATALOG, Block
from flowstudio.graph.layout import CARD_WIDTH, COLUMN_STEP, ROW_GAP, moved_to
from flowstudio.graph.models import FlowEdge, FlowGraph, FlowNode, edges_by_source
from flowstudio.graph.outlets import has_inlet, outlets_of
from flowstudio.ui.canvas.block_search import search_blocks
from flowstudio.ui.canvas.camera import Camera
from flowstudio.ui.canvas.geometry import INLET_Y, Port, size_of, snapped
from flowstudio.ui.canvas.picker import Choice, Picker
from flowstudio.ui.canvas.wires import Wire
from flowstudio.ui.theme import theme
from flowstudio.ui.wording import unmarked

Wiring = Callable[[FlowGraph, FlowNode], FlowGraph]

_CARD_CENTRE = QPointF(CARD_WIDTH / 2, INLET_Y)


class Adding:
    def __init__(self, view: Camera, picker: Picker) -> None:
        self._view = view
        self._scene = view.flow_scene
        self._document = view.flow_scene.document
        self._picker = picker

    def add_at(self, point: QPointF, block_type: str, *, make_way: bool = False) -> None:
        self._add(point - _CARD_CENTRE, None, make_way, block_type)

    def add_after(self, port: Port, block_type: str) -> None:
        """Wires the block to this outlet, ahead of whatever that led to."""
        self._add_ahead_of(next(iter(self._edges_from(port)), None), port, block_type)

    def add_on_wire(self, wire: Wire, point: QPointF, block_type: str) -> None:
        self._add(point - _CARD_CENTRE, partial(_spliced, wire.edge.id), True, block_type)

    def ask_at(self, point: QPointF) -> None:
        self._ask("Add a block", point, partial(self.add_at, point, make_way=True))

    def ask_after(self, port: Port) -> None:
        near = self._scene.cards[port.node_id].outlet(port.branch) + QPointF(52, -24)
        self._ask("Add the next step", near, partial(self.add_after, port), wired=True)

    def ask_on_wire(self, wire: Wire) -> None:
        middle = wire.path.pointAtPercent(0.5)
        add = partial(self._add_ahead_of, wire.edge, Port(wire.edge.source, wire.edge.branch))
        self._ask("Insert a step", middle, add, wired=True)

    def ask_at_end_of_wire(self, port: Port, point: QPointF) -> None:
        add = partial(self._add, point - QPointF(0, INLET_Y), partial(_led_from, port), False)
        self._ask("Add the next step", point, add, wired=True)

    def ask_at_start_of_wire(self, target_id: str, point: QPointF) -> None:
        def wiring(graph: FlowGraph, node: FlowNode) -> FlowGraph:
            return edits.connect(graph, node.id, None, target_id) if outlets_of(node) else graph

        corner = point - QPointF(CARD_WIDTH, INLET_Y)
        self._ask("Add the step before", point, partial(self._add, corner, wiring, False))

    def _ask(self, prompt: str, near: QPointF, add: Callable[[str], None], *, wired: bool = False) -> None:
        def choice(block: Block) -> Choice:
            color = theme().family_color(block.family)
            return Choice(
                block.title, unmarked(block.description), block.icon, color, partial(add, block.type)
            )

        def search(text: str) -> list[Choice]:
            hidden = ("trigger", "note") if wired and not text.strip() else ()
            return [choice(block) for block in search_blocks(text) if block.type not in hidden]

        if not self._document.read_only:
            self._picker.ask(prompt, search, self._view.mapFromScene(near))

    def _add(self, corner: QPointF, wiring: Wiring | None, make_way: bool, block_type: str) -> None:
        trigger = next((each for each in self._document.graph.nodes if each.type == "trigger"), None)
        if block_type == "trigger" and trigger:  # the refusal below says to add to this one
            self._document.reveal(self._document.full_id(trigger.id))
        node = edits.new_node(self._document.root, block_type, snapped(corner.x()), snapped(corner.y()))
        if make_way:
            top = self._scene.free_top(QRectF(node.position.x, node.position.y, *size_of(node)))
            node = moved_to(node, node.position.x, top)

        def change(graph: FlowGraph) -> FlowGraph:
            graph = edits.add_node(graph, node)
            return wiring(graph, node) if wiring else graph

        if self._document.edit(f"Add {CATALOG[block_type].title}", change):
            self._document.select([node.id])
            self._view.bring_into_view(self._scene.cards[node.id].box)

    def _add_ahead_of(self, edge: FlowEdge | None, port: Port, block_type: str) -> None:
        """Where the wire is too short for a card, its target and all beyond it move to the right."""
        place = self._place_after(port)
        target = self._scene.cards[edge.target] if edge else None
        in_the_way = target and place.x() - COLUMN_STEP + CARD_WIDTH <= target.left < place.x() + COLUMN_STEP
        crowded = target.box.topLeft() if target and in_the_way else None

        def wiring(graph: FlowGraph, node: FlowNode) -> FlowGraph:
            if crowded is not None:
                graph = _pushed_right(graph, node, crowded.x(), place.x() + COLUMN_STEP - crowded.x())
            if edge and outlets_of(node):
                return _spliced(edge.id, graph, node)
            return _led_from(port, graph, node)

        if crowded is not None:
            place.setY(crowded.y())
        self._add(place, wiring, crowded is None, block_type)

    def _edges_from(self, port: Port) -> list[FlowEdge]:
        edges = edges_by_source(self._document.graph).get(port.node_id, [])
        return [edge for edge in edges if edge.branch == port.branch and edge.target in self._scene.cards]

    def _place_after(self, port: Port) -> QPointF:
        card = self._scene.cards[port.node_id]
        row = list(card.outlet_y).index(port.branch) if port.branch in card.outlet_y else 0
        place = QPointF(card.left + COLUMN_STEP, card.top + row * (2 * INLET_Y + ROW_GAP))
        for tint in self._scene.tints:  # what follows a body goes below it
            if tint.owner is card and tint.branch != port.branch and row:
                place.setY(max(place.y(), tint.box.bottom() + ROW_GAP))
        return place


def _pushed_right(graph: FlowGraph, new: FlowNode, left: float, distance: float) -> FlowGraph:
    def pushed(node: FlowNode) -> FlowNode:
        x, y = node.position.x, node.position.y
        return moved_to(node, x + distance, y) if x >= left and node.id != new.id else node

    return graph.replace(nodes=[pushed(node) for node in graph.nodes])


def _led_from(port: Port, graph: FlowGraph, node: FlowNode) -> FlowGraph:
    return edits.connect(graph, port.node_id, port.branch, node.id) if has_inlet(node) else graph


def _spliced(edge_id: str, graph: FlowGraph, node: FlowNode) -> FlowGraph:
    return edits.splice(graph, node.id, edge_id) if has_inlet(node) and outlets_of(node) else graph
