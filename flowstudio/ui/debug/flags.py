"""Pins and breakpoints: values that belong to nodes, and are no part of the graph."""

from typing import Any

from PySide6.QtCore import QObject, Signal

from flowstudio.graph.models import FlowNode
from flowstudio.graph.nesting import all_nodes
from flowstudio.ui.document import Document


class NodeValues(QObject):
    """A value follows its node into a group and back from an undo, but never passes to a new node."""

    edited = Signal()  # by the author
    changed = Signal()

    def __init__(self, document: Document, values: dict[str, Any], parent: QObject) -> None:
        super().__init__(parent)
        self._document = document
        self._nodes = dict(all_nodes(document.root)) if values else {}
        self._gone: list[tuple[FlowNode, Any]] = []
        # By full id. Always this one dict, since a run reads its breakpoints as it goes.
        self.values = {node_id: value for node_id, value in values.items() if node_id in self._nodes}
        document.changed.connect(self._follow_nodes)

    def __contains__(self, node_id: str) -> bool:
        return node_id in self.values

    def put(self, node_id: str, value: Any) -> None:
        self._nodes = dict(all_nodes(self._document.root))
        if node_id in self._nodes:
            self.values[node_id] = value
            self._announce()

    def remove(self, *node_ids: str) -> None:
        for node_id in node_ids:
            self.values.pop(node_id, None)
        self._announce()

    def _announce(self) -> None:
        self.changed.emit()
        self.edited.emit()

    def _follow_nodes(self) -> None:
        if not self.values and not self._gone:
            return
        before, nodes = self._nodes, dict(all_nodes(self._document.root))
        self._nodes, flagged = nodes, set(self.values)
        # A restored revision or a swap can give a node's id to another kind of block.
        kept = {
            node_id for node_id in before.keys() & nodes.keys() if before[node_id].type == nodes[node_id].type
        }
        for node_id in flagged - kept:
            self._gone.append((before[node_id], self.values.pop(node_id)))
        for node_id in nodes.keys() - kept:
            node = nodes[node_id]
            for index, (gone, value) in enumerate(self._gone):
                if (gone.type, gone.config) == (node.type, node.config):
                    self.values[node_id] = value
                    del self._gone[index]
                    break
        if flagged != self.values.keys():
            self.changed.emit()
