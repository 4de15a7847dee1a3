"""Getting about without a mouse: moving the selection, choosing an outlet, connecting and finding."""

from collections.abc import Callable
from functools import partial

from flowstudio.graph import edits
from flowstudio.graph.models import FlowNode
from flowstudio.graph.nesting import all_nodes
from flowstudio.graph.outlets import Outlet, outlets_of, summary_of, title_of
from flowstudio.ui.canvas.cards import family_color, icon_of
from flowstudio.ui.canvas.geometry import Port, caption_of, distance
from flowstudio.ui.canvas.items import NodeItem
from flowstudio.ui.canvas.picker import Choice
from flowstudio.ui.canvas.surface import Surface
from flowstudio.ui.canvas.wires import Wire


class Walking:
    def __init__(self, view: Surface) -> None:
        self._view = view
        self._scene = view.flow_scene
        self._document = view.document
        self._chosen: Outlet | None = None
        self._marked: NodeItem | None = None

    def card(self) -> NodeItem | None:
        """The selected card, if it is the only one."""
        selection = self._document.selection
        return self._scene.cards.get(next(iter(selection))) if len(selection) == 1 else None

    def outlet(self) -> Outlet | None:
        """The one chosen with the keyboard; else the first that is free, not counting `error`."""
        card = self.card()
        if card is None or not (outlets := outlets_of(card.node)):
            return None
        if card is self._marked and self._chosen in outlets:
            return self._chosen
        free = (each for each in outlets if each.branch not in card.look.wired and each.role != "error")
        return next(free, outlets[0])

    def port(self) -> Port | None:
        card, outlet = self.card(), self.outlet()
        return Port(card.node.id, outlet.branch) if card and outlet else None

    def mark_outlet(self) -> None:
        card, outlet = self.card(), self.outlet()
        if card is not self._marked:
            if self._marked:
                self._marked.restyle(chosen_outlet=None)
            self._marked, self._chosen = card, None
        if card:
            card.restyle(chosen_outlet=None if self._document.read_only else outlet)

    def choose_next_outlet(self) -> None:
        if (card := self.card()) and (outlet := self.outlet()):
            outlets = outlets_of(card.node)
            self._chosen = outlets[(outlets.index(outlet) + 1) % len(outlets)]
            self.mark_outlet()

    def wires_from_outlet(self) -> list[Wire]:
        port = self.port()
        wires = self._scene.wires.by_id.values()
        return [wire for wire in wires if (wire.edge.source, wire.edge.branch) == port]

    def disconnect(self) -> None:
        ids = [wire.edge.id for wire in self.wires_from_outlet()]
        self._document.edit("Disconnect", lambda graph: edits.delete(graph, [], ids))

    def ask_what_to_connect(self) -> None:
        card, outlet = self.card(), self.outlet()
        if card is None or outlet is None:
            return
        source, branch, start = card.node.id, outlet.branch, card.outlet(outlet.branch)

        def connect(target: str) -> None:
            self._document.edit("Connect", lambda graph: edits.connect(graph, source, branch, target))

        def search(text: str) -> list[Choice]:
            graph = self._document.graph
            found = set(edits.find_nodes(graph, text)) if text.strip() else self._scene.cards
            nearest = sorted(self._scene.cards.values(), key=lambda other: distance(start, other.inlet()))
            return [
                _choice(other.node, partial(connect, other.node.id))
                for other in nearest
                if other.node.id in found and edits.can_connect(graph, source, branch, other.node.id)
            ]

        self._view.picker.ask(f"Connect “{caption_of(outlet)}” to", search, self._view.mapFromScene(start))

    def ask_what_to_find(self) -> None:
        def search(text: str) -> list[Choice]:
            nodes = dict(all_nodes(self._document.root))
            found = edits.find_nodes(self._document.root, text) if text.strip() else nodes
            return [_choice(nodes[full_id], partial(self._document.reveal, full_id)) for full_id in found]

        self._view.picker.ask("Find a node by its title or settings", search)

    def step(self, dx: int, dy: int) -> None:
        """Selects the next card in a direction, preferring one that a wire leads to."""
        cards = list(self._scene.cards.values())
        origin = next(iter(self._scene.selected_cards()), None)
        if origin is None:
            target = min(cards, key=lambda card: (card.node.type != "trigger", card.left), default=None)
        else:
            wires = self._scene.wires.touching({origin}) if dx else []
            linked = {wire.target if dx > 0 else wire.source for wire in wires}

            def ahead(card: NodeItem) -> float:
                return (card.left - origin.left) * dx + (card.top - origin.top) * dy

            def cost(card: NodeItem) -> tuple[bool, float]:
                aside = abs((card.left - origin.left) * dy + (card.top - origin.top) * dx)
                return card not in linked, ahead(card) + 3 * aside

            target = min((card for card in cards if ahead(card) > 0), key=cost, default=None)
        if target:
            self._document.select([target.node.id])
            self._view.bring_into_view(target.box)


def _choice(node: FlowNode, take: Callable[[], object]) -> Choice:
    return Choice(title_of(node), summary_of(node), icon_of(node), family_color(node), take)
