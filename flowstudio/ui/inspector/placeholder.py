"""Repairs a node that could not be read, by its JSON or by swapping it for a known block."""

from typing import Any

from pydantic import ValidationError
from PySide6.QtWidgets import QWidget

from flowstudio.graph import edits
from flowstudio.graph.catalog import CATALOG
from flowstudio.graph.json_text import UnreadableError, dump_json, load_json
from flowstudio.graph.models import FlowGraph, PlaceholderNode, nodes_by_id, with_data_as_config
from flowstudio.graph.nesting import EditRefused
from flowstudio.ui.code_editor import CodeEditor
from flowstudio.ui.document import Document
from flowstudio.ui.inspector.controls import Dropdown, grow_with_text, lock
from flowstudio.ui.inspector.editor import note_label, set_note
from flowstudio.ui.widgets import column, plain_label, row, text_button


def _fitting(node: PlaceholderNode, block_type: str) -> tuple[dict[str, Any], list[str]]:
    """The settings that the block can read, and the keys of those that it cannot."""
    config = with_data_as_config(node.raw)["config"]
    kept = dict(config) if isinstance(config, dict) else {}
    try:
        CATALOG[block_type].config.model_validate(kept)
    except ValidationError as error:
        faulty = {each["loc"][0] if each["loc"] else None for each in error.errors()}
        dropped = [key for key in kept if key in faulty or None in faulty]
        return {key: value for key, value in kept.items() if key not in dropped}, dropped
    return kept, []


class PlaceholderPage(QWidget):
    def __init__(self, document: Document, parent: QWidget) -> None:
        super().__init__(parent)
        self._document = document
        self._node: PlaceholderNode | None = None
        self._full_id = ""
        self._drafts: dict[str, str] = {}  # by full id, so that selecting another node loses nothing
        self.problem = note_label()
        self.problem.setProperty("callout", True)
        self.editor = CodeEditor(self, "json")
        self.editor.setObjectName("nodeJson")
        self.editor.textChanged.connect(self._on_typed)
        grow_with_text(self.editor, 8)
        self.message = note_label()
        self.apply = text_button("Apply JSON", self._apply, "primary")
        self.apply.setObjectName("applyJson")
        self.blocks = Dropdown(self)
        self.blocks.setObjectName("swapBlock")
        self.blocks.setAccessibleName("Block to swap it for")
        self.blocks.setPlaceholderText("Choose a block")
        self.blocks.currentIndexChanged.connect(self._describe_swap)
        self.swap = text_button("Swap", self._swap)
        self.swap.setObjectName("swap")
        self.swap_note = note_label()
        self.apply.setProperty("edits", True)
        choice = row(self.blocks, self.swap, gap=1)
        choice.setStretch(0, 1)
        swapping = column(plain_label("Swap it for a block", "field"), choice, self.swap_note, gap=1)
        repairing = column(plain_label("Or repair its JSON", "field"), self.editor, self.message, gap=1)
        self.setLayout(column(self.problem, swapping, repairing, row(self.apply, None), gap=3))

    def show_node(self, node: PlaceholderNode, full_id: str) -> None:
        lock(self, self._document.read_only)
        if node is not self._node or full_id != self._full_id:
            self._node, self._full_id = node, full_id
            set_note(self.problem, f"This node could not be read. {node.problem}", "error")
            self.editor.set_text(self._drafts.get(full_id, self._written()))
            blocks = sorted(CATALOG, key=lambda block: block.title)
            self.blocks.offer(
                [(b.title, b.type) for b in blocks if b.type != "trigger" or b.type == node.type]
            )
            self.blocks.choose(node.type)
            self._check()
        self._describe_swap()

    def _written(self) -> str:
        assert self._node is not None
        raw = {key: value for key, value in self._node.raw.items() if key not in ("id", "position")}
        return dump_json(raw).rstrip()

    def _on_typed(self) -> None:
        self._drafts[self._full_id] = self.editor.text()
        if self.editor.text() == self._written():  # no draft, or it would hide the node after an undo
            del self._drafts[self._full_id]
        self._check()

    def _check(self) -> None:
        text = self.editor.text()
        try:
            load_json(text)
        except UnreadableError as error:
            self.editor.show_error(error.line or 1, error.column or 1)
            set_note(self.message, str(error), "error")
        else:
            set_note(self.message, "" if text == self._written() else "Not applied yet.", "warning")
        self.message.setVisible(bool(self.message.text()))

    def _apply(self) -> None:
        self._replace("Repair node", self.editor.text())

    def _describe_swap(self) -> None:
        chosen = self.blocks.currentIndex() >= 0
        self.swap.setEnabled(chosen and not self._document.read_only)
        dropped = _fitting(self._node, self.blocks.chosen)[1] if chosen and self._node else []
        if dropped:
            set_note(
                self.swap_note, f"These settings do not fit and are reset: {', '.join(dropped)}.", "warning"
            )
        else:
            set_note(self.swap_note, "It keeps its place, its wires and its settings.", "hint")

    def _swap(self) -> None:
        assert self._node is not None
        block = CATALOG[self.blocks.chosen]
        # A starter's result name may be taken here, and the node then keeps its own, or none.
        starter = {key: value for key, value in block.starter.items() if key != "output_key"}
        config = starter | _fitting(self._node, block.type)[0]
        raw = with_data_as_config(self._node.raw) | {"type": block.type, "config": config}
        self._replace(f"Swap for {block.title}", raw)

    def _replace(self, label: str, raw: Any) -> None:
        assert self._node is not None
        node_id = self._node.id
        try:
            graph: FlowGraph = edits.replace_node_json(self._document.graph, node_id, raw)
        except EditRefused as refusal:
            set_note(self.message, f"Not applied: {refusal}", "error")
            self.message.show()
            return
        if not isinstance(nodes_by_id(graph)[node_id], PlaceholderNode) or isinstance(raw, str):
            self._drafts.pop(self._full_id, None)
        self._document.edit(label, lambda _: graph)
