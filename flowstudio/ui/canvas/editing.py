"""Commands that change the selection's nodes. Each is one undo step."""

from collections.abc import Callable

from PySide6.QtCore import QPointF
from PySide6.QtGui import QGuiApplication

from flowstudio.graph import edits
from flowstudio.graph.configs import ActionConfig
from flowstudio.graph.edits.grouping import group, ungroup
from flowstudio.graph.models import FlowGraph, GroupNode
from flowstudio.graph.nesting import graph_at
from flowstudio.ui.canvas.cards import is_disabled
from flowstudio.ui.canvas.geometry import bounds_of, snapped
from flowstudio.ui.canvas.items import NodeItem
from flowstudio.ui.canvas.surface import Surface

_PASTE_STEP = 32


class Editing:
    def __init__(self, view: Surface) -> None:
        self._view = view
        self._scene = view.flow_scene
        self._document = view.document

    def delete(self, *, heal: bool = False, label: str = "Delete") -> None:
        nodes, edges = self._document.selection, self._document.selected_edges
        self._document.edit(label, lambda graph: edits.delete(graph, nodes, edges, heal=heal))

    def nudge(self, dx: int, dy: int) -> None:
        cards = self._scene.selected_cards()
        places = {card.node.id: (card.left + dx, card.top + dy) for card in cards}
        key = ("nudge", self._document.selection)
        self._document.edit("Move", lambda graph: edits.move_nodes(graph, places), merge_key=key)

    def copy(self) -> None:
        graph = graph_at(self._document.settled(), self._document.path)
        QGuiApplication.clipboard().setText(edits.copy_nodes(graph, self._document.selection))

    def cut(self) -> None:
        self.copy()
        self.delete(label="Cut")

    def paste(self, point: QPointF) -> None:
        self._paste("Paste", QGuiApplication.clipboard().text(), point)

    def duplicate(self) -> None:
        bounds = bounds_of(card.box for card in self._scene.selected_cards())
        text = edits.copy_nodes(self._document.graph, self._document.selection)
        self._paste("Duplicate", text, bounds.bottomLeft() + QPointF(0, _PASTE_STEP))

    def can_be_disabled(self) -> list[NodeItem]:
        cards = self._scene.selected_cards()
        return [card for card in cards if isinstance(card.node.config, ActionConfig)]

    def toggle_disabled(self) -> None:
        cards = self.can_be_disabled()
        disable = not all(is_disabled(card.node) for card in cards)
        ids = [card.node.id for card in cards]
        self._document.edit(
            "Disable" if disable else "Enable", lambda graph: edits.set_disabled(graph, ids, disable)
        )

    def tidy(self) -> None:
        ids = self._document.selection if len(self._document.selection) > 1 else None
        if self._document.edit("Tidy", lambda graph: edits.tidy(graph, ids)) and ids is None:
            self._view.zoom_to_fit()

    def group(self) -> None:
        def change(graph: FlowGraph) -> tuple[FlowGraph, list[str]]:
            graph, group_id = group(graph, self._document.selection)
            return graph, [group_id]

        self._edit_and_select(self._document.edit, "Group", change)

    def selected_groups(self) -> list[str]:
        return [card.node.id for card in self._scene.selected_cards() if isinstance(card.node, GroupNode)]

    def ungroup(self) -> None:
        def change(graph: FlowGraph) -> tuple[FlowGraph, list[str]]:
            freed: list[str] = []
            for group_id in self.selected_groups():
                graph, ids = ungroup(graph, group_id)
                freed += ids
            return graph, freed

        self._edit_and_select(self._document.edit, "Ungroup", change)

    def _paste(self, label: str, text: str, corner: QPointF) -> None:
        x, y = snapped(corner.x()), snapped(corner.y())
        taken = {(card.left, card.top) for card in self._scene.cards.values()}
        while (x, y) in taken:  # a copy exactly over a card would look like nothing happened
            x, y = x + _PASTE_STEP, y + _PASTE_STEP

        def change(root: FlowGraph) -> tuple[FlowGraph, list[str]]:
            root, ids = edits.paste(root, self._document.path, text, x, y)
            return root, list(ids)

        self._edit_and_select(self._document.edit_root, label, change)

    def _edit_and_select(
        self,
        edit: Callable[[str, Callable[[FlowGraph], FlowGraph]], bool],
        label: str,
        change: Callable[[FlowGraph], tuple[FlowGraph, list[str]]],
    ) -> None:
        made: list[str] = []

        def apply(graph: FlowGraph) -> FlowGraph:
            graph, made[:] = change(graph)
            return graph

        if edit(label, apply):
            self._document.select(made)
            if cards := self._scene.selected_cards():
                self._view.bring_into_view(cards[0].box)
