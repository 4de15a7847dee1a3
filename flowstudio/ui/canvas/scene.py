"""The shown level of a document as items, reconciled by id so that an edit touches only what it changed."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from PySide6.QtCore import QObject, QRectF, Qt, Signal
from PySide6.QtWidgets import QGraphicsScene

from flowstudio.graph.layout import ROW_GAP
from flowstudio.graph.models import FlowGraph, nodes_by_id
from flowstudio.ui.canvas.backdrop import Backdrop
from flowstudio.ui.canvas.geometry import WORLD, bounds_of, padded, snapped
from flowstudio.ui.canvas.items import REACH, NodeItem
from flowstudio.ui.canvas.tints import Tint, exclude_strangers, keep_unchanged, measure_tints, tints_of
from flowstudio.ui.canvas.wires import Wire, WireLayer
from flowstudio.ui.document import Document


class FlowScene(QGraphicsScene):
    rearranged = Signal()  # cards came, went, moved or changed size
    rewired: "Signal[Any]" = Signal(object)  # no card did: the wires of those whose wiring changed

    def __init__(self, document: Document, parent: QObject) -> None:
        super().__init__(padded(QRectF(), 1.1 * WORLD), parent)
        self.setItemIndexMethod(QGraphicsScene.ItemIndexMethod.NoIndex)
        self.document = document
        self.cards: dict[str, NodeItem] = {}
        self.wires = WireLayer(self._spoil, self.card_boxes_in)
        self.backdrop = Backdrop(self.wires)
        self.tints: list[Tint] = []
        self.graph = FlowGraph()
        self._selected_wires: list[Wire] = []
        self._last_removed: dict[str, NodeItem] = {}  # an undo, or leaving a group, wants them back
        self._following = False
        self.selectionChanged.connect(self._tell_document_the_selection)
        document.selection_changed.connect(self._show_selection)

    def reconcile(self) -> None:
        captions = {tint: tint.caption() for tint in self.tints}
        self._reconcile_items()
        renamed = [tint for tint in self.tints if captions.get(tint) != tint.caption()]
        self.repaint_area(bounds_of(tint.caption_box() for tint in renamed))

    def selected_cards(self) -> list[NodeItem]:
        return [card for node_id, card in self.cards.items() if node_id in self.document.selection]

    def selected_wires(self) -> list[Wire]:
        return self._selected_wires

    def cards_in(self, area: QRectF) -> list[NodeItem]:
        """Those whose painted extent meets the area, topmost first."""
        found = self.items(area, Qt.ItemSelectionMode.IntersectsItemBoundingRect)
        return [item for item in found if isinstance(item, NodeItem)]

    def free_top(self, box: QRectF, ignoring: NodeItem | None = None) -> float:
        """How far down a card must go to cover no other. Those never move unless their author asks."""
        box = QRectF(box)
        while in_the_way := self.card_boxes_in(padded(box, 16), ignoring):
            box.moveTop(snapped(max(other.bottom() for other in in_the_way) + ROW_GAP))
        return round(box.top())

    def card_boxes_in(self, area: QRectF, ignoring: NodeItem | None = None) -> list[QRectF]:
        cards = [card for card in self.cards_in(area) if not card.is_note and card is not ignoring]
        return [card.box for card in cards if card.box.intersects(area)]

    def bounds(self) -> QRectF:
        return bounds_of([card.box for card in self.cards.values()] + [tint.box for tint in self.tints])

    def follow_lifted_wires(self) -> None:
        """Brings wires and tints up to date with cards that a gesture has displaced."""
        lifted = self.wires.lifted
        before = bounds_of([wire.box for wire in lifted])
        for wire in lifted:
            wire.follow()
        self.repaint_area(bounds_of([before, *[wire.box for wire in lifted], measure_tints(self.tints)]))

    def repaint_area(self, area: QRectF) -> None:
        if not area.isNull():
            self.update(padded(area, 2))

    @contextmanager
    def vacating(self, cards: Iterable[NodeItem]) -> Iterator[None]:
        """Around a move. An update asked for before the move would cost a frame of its own."""
        boxes = [card.box for card in cards]
        yield
        self._repaint_vacated(boxes)

    def _repaint_vacated(self, boxes: list[QRectF]) -> None:
        """Qt forgets where an item was if a frame comes between its move and the scene's next update."""
        if boxes:
            self.update(padded(bounds_of(boxes), REACH))

    def repaint_wires(self, wires: Iterable[Wire]) -> None:
        """Includes the handles and buttons of a selected wire."""
        self.repaint_area(bounds_of(padded(wire.box, 40) for wire in wires))

    def highlight(self, node_ids: frozenset[str]) -> None:
        """Shows these cards as selected without telling the document."""
        self._following = True
        for node_id in node_ids ^ self._highlighted():
            if card := self.cards.get(node_id):
                card.setSelected(node_id in node_ids)
        self._following = False

    def restyle_all(self) -> None:
        self.backdrop.forget()
        for card in self.cards.values():
            card.update()
        self.update()

    def _reconcile_items(self) -> None:
        graph = self.graph = self.document.graph
        self._following = True
        recast, moved, reshaped = self._reconcile_cards(graph)
        self._following = False
        rearranged = recast or bool(moved)
        touched = moved | reshaped | self.wires.reconcile(graph.edges, self.cards, recast)
        if not (rearranged or touched):
            return
        wires = list(self.wires.by_id.values()) if rearranged else self.wires.touching(touched)
        self.wires.reroute(self.wires.touching(moved | reshaped), moved)
        self.wires.steer(wires)
        self._show_wiring(self.cards.values() if recast else touched, wires)
        self._reconcile_tints(rearranged)
        self._show_selection()
        if rearranged:
            self.rearranged.emit()
        else:
            self.rewired.emit(wires)

    def _reconcile_cards(self, graph: FlowGraph) -> tuple[bool, set[NodeItem], set[NodeItem]]:
        """Whether any came or went, those with another box, and those with only other outlets."""
        nodes, cards = nodes_by_id(graph), self.cards
        gone = cards.keys() - nodes.keys()
        spare = self._last_removed
        if gone:
            self._last_removed = {node_id: cards.pop(node_id) for node_id in gone}
            for removed in self._last_removed.values():
                self.removeItem(removed)
        recast = bool(gone)
        moved: dict[NodeItem, QRectF] = {}  # with the box that each had
        reshaped: set[NodeItem] = set()
        for node_id, node in nodes.items():
            card = cards.get(node_id)
            if card is None:
                card = spare.pop(node_id, None)
                cards[node_id] = card = card if card and card.node is node else NodeItem(node)
                self.addItem(card)
                recast = True
            elif card.node is not node:
                box, changed = card.box, card.show_node(node)
                if changed == "box":
                    moved[card] = box
                elif changed == "outlets":
                    reshaped.add(card)
        self._repaint_vacated(list(moved.values()))
        return recast, set(moved), reshaped

    def _reconcile_tints(self, rearranged: bool) -> None:
        before = set(self.tints)
        self.tints = keep_unchanged(tints_of(self.graph, self.cards), self.tints)
        self.repaint_area(bounds_of(tint.box for tint in before.difference(self.tints)))
        due = [tint for tint in self.tints if rearranged or tint not in before]
        self.repaint_area(measure_tints(due))
        self.repaint_area(exclude_strangers(due, self.cards_in))

    def _show_wiring(self, cards: Iterable[NodeItem], their_wires: Iterable[Wire]) -> None:
        wired: dict[NodeItem, set[str | None]] = {card: set() for card in cards}
        fed = set()
        for wire in their_wires:
            if (branches := wired.get(wire.source)) is not None:
                branch = wire.edge.branch
                branches.add(branch if branch in wire.source.outlet_y else None)
            fed.add(wire.target)
        for card, branches in wired.items():
            if card.look.wired != branches or card.look.fed != (card in fed):
                card.restyle(wired=frozenset(branches), fed=card in fed)

    def _highlighted(self) -> frozenset[str]:
        return frozenset(item.node.id for item in self.selectedItems() if isinstance(item, NodeItem))

    def _show_selection(self) -> None:
        self.highlight(self.document.selection)
        by_id = self.wires.by_id
        wires = [by_id[edge_id] for edge_id in self.document.selected_edges if edge_id in by_id]
        self.repaint_wires(self._selected_wires + wires)
        self._selected_wires = wires

    def _tell_document_the_selection(self) -> None:
        if not self._following:
            self.document.select(self._highlighted())

    def _spoil(self, area: QRectF) -> None:
        if not area.isNull():
            self.backdrop.spoil(area)
            self.repaint_area(area)
