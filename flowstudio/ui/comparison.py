"""Two versions of a flow on one canvas, with the changed fields beside it."""

import json
from collections.abc import Iterator
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QModelIndex
from PySide6.QtWidgets import QFrame, QScrollArea, QWidget

from flowstudio.graph.diff import FieldChange, GraphDiff, diff_graphs, overlay
from flowstudio.graph.fields import field_caption
from flowstudio.graph.json_text import UnreadableError
from flowstudio.graph.models import FlowGraph
from flowstudio.graph.nesting import node_at
from flowstudio.ui.document import Document
from flowstudio.ui.rows import Row, RowList
from flowstudio.ui.theme import SPACE, mono_font
from flowstudio.ui.widgets import Callback, EmptyState, column, plain_label, row, text_button
from flowstudio.ui.workspace import Workspace

if TYPE_CHECKING:
    from flowstudio.ui.window import MainWindow

_ROW_HEIGHT = 8 * SPACE
_ROWS_IN_VIEW = 9
# Each field is several widgets, and a label lays out all of its text, so more would stall the window.
_FIELDS_SHOWN = 60
_CHARACTERS_SHOWN = 2000


def load_revision(window: "MainWindow", flow_id: str, number: int | None) -> FlowGraph | None:
    try:
        return window.library.read(lambda flows: flows.load(flow_id, number), None)
    except UnreadableError as error:
        window.toast(f"{_version(number).capitalize()} could not be read. {error}", tone="error")
        return None


def compare(window: "MainWindow", flow_id: str, older: int, newer: int | None) -> Workspace | None:
    """With None for `newer`, the flow as it stands in its tab."""
    editing = next((w for w in window.workspaces if w.flow_id == flow_id and not w.read_only), None)
    old = load_revision(window, flow_id, older)
    new = editing.document.root if editing and newer is None else load_revision(window, flow_id, newer)
    flow = window.library.read(lambda flows: flows.find(flow_id), None)
    if old is None or new is None or flow is None:
        return None
    earlier = [tab for tab in window.workspaces if tab.flow_id == flow_id and not tab.exportable]
    diff = diff_graphs(old, new)
    caption = f"From {_version(older)} to {_version(newer)}"
    tab = window.open_read_only(overlay(old, new), f"Changes: {flow.name}", caption=caption, flow_id=flow_id)
    tab.exportable = False
    tab.banners.hide()  # the two graphs merged have issues that neither has
    tab.canvas.show_diff(diff)

    def restore() -> None:
        window.saver.restore(flow_id, old, f"Restored revision {older}")
        window.close_tab(tab)

    tab.show_beside(Changes(tab.document, diff, (f"Restore revision {older}", restore)))
    tab.state_changed.emit()
    for other in earlier:
        window.close_tab(other)
    return tab


def _version(number: int | None) -> str:
    return "the draft" if number is None else f"revision {number}"


class Changes(QWidget):
    def __init__(self, document: Document, diff: GraphDiff, restore: tuple[str, Callback]) -> None:
        super().__init__()
        self.setObjectName("changes")
        self.setAccessibleName("Changes")
        self._document = document
        self._diff = diff
        if not diff:
            self.setLayout(
                column(EmptyState("git-compare", "No changes", "These two versions are the same."))
            )
            return
        self.list = RowList("Changed nodes and connections", height=_ROW_HEIGHT)
        self.list.set_rows(list(_rows(diff)))
        self._fields = QScrollArea(self, widgetResizable=True)
        if diff.changed or diff.other:
            self.list.setFixedHeight(min(len(self.list.rows), _ROWS_IN_VIEW) * _ROW_HEIGHT + SPACE)
        else:
            self._fields.hide()
        self._fields.setAccessibleName("Changed fields")
        title = row(plain_label("Changes", "title"), margins=(2, 0))
        self.setLayout(column(title, self.list, self._fields, text_button(*restore), margins=(2, 3)))
        self.list.clicked.connect(self._reveal_row)
        self.list.chosen.connect(document.reveal)
        document.selection_changed.connect(self._show_fields)
        self._show_fields()

    def _reveal_row(self, index: QModelIndex) -> None:
        self._document.reveal(self.list.rows[index.row()].key)

    def _show_fields(self) -> None:
        """Those of the selected nodes, or else all."""
        diff = self._diff
        selected = [self._document.full_id(node_id) for node_id in self._document.selection]
        if selected:
            self.list.select_key(selected[0])
        ids = [full_id for full_id in selected if full_id in diff.changed] or list(diff.changed)
        changes = [(self._caption(each, change), change) for each in ids for change in diff.changed[each]]
        changes += [(f"Flow · {'.'.join(map(str, change.path))}", change) for change in diff.other]
        layout = column(*(_field(title, change) for title, change in changes[:_FIELDS_SHOWN]), margins=(1, 0))
        if len(changes) > _FIELDS_SHOWN:
            more = f"…and {len(changes) - _FIELDS_SHOWN} more. Select a node to see only its fields."
            layout.addWidget(plain_label(more, "muted", wrap=True))
        layout.addStretch()
        page = QWidget()
        page.setLayout(layout)
        self._fields.setWidget(page)

    def _caption(self, full_id: str, change: FieldChange) -> str:
        node = node_at(self._document.root, full_id)
        return f"{self._diff.titles[full_id]} · {field_caption(node.config if node else None, change.path)}"


def _rows(diff: GraphDiff) -> Iterator[Row]:
    for ids, icon, tone, tag in (
        (diff.added, "plus", "success", "Added"),
        (diff.removed, "minus", "error", "Removed"),
        (list(diff.changed), "pencil", "warning", "Changed"),
        (diff.moved, "move", "text_muted", "Moved"),
    ):
        for full_id in ids:
            if full_id in diff.regrouped:
                moved = "Ungrouped" if ids is diff.added else "Grouped"
                yield Row(full_id, diff.titles[full_id], icon="group", tag=moved, tag_tone="text_muted")
            else:
                yield Row(full_id, diff.titles[full_id], icon=icon, tone=tone, tag=tag, tag_tone=tone)
    for ids, tone, tag in ((diff.added_edges, "success", "Added"), (diff.removed_edges, "error", "Removed")):
        for edge in ids:
            title = diff.edge_titles[edge]
            yield Row("", title, icon="arrow-right", tone=tone, tag=tag, tag_tone=tone, tip=title)


def _field(caption: str, change: FieldChange) -> QFrame:
    card = QFrame()
    card.setProperty("role", "card")
    before, after = _changed_lines(change.before, change.after)
    name = plain_label(caption, "section", wrap=True)
    values = (_value(before, "before"), _value(after, "after"))
    card.setLayout(column(name, *values, gap=1, margins=(2, 2)))
    return card


def _shared(left: list[str], right: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, left, right)))


def _changed_lines(before: Any, after: Any) -> tuple[Any, Any]:
    """Two texts without the lines that they share at the start and at the end."""
    if not (isinstance(before, str) and isinstance(after, str)):
        return before, after
    sides = before.split("\n"), after.split("\n")
    head = _shared(*sides)
    tail = _shared(*(lines[head:][::-1] for lines in sides))
    old, new = (
        "\n".join(["…"] * bool(head) + lines[head : len(lines) - tail] + ["…"] * bool(tail))
        for lines in sides
    )
    return old, new


def _value(value: Any, side: str) -> QWidget:
    from flowstudio.ui.inspector.controls import TextBox

    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    text = "(none)" if value is None else text or "(empty)"
    box = TextBox(None)  # a label would not wrap a long expression
    box.setReadOnly(True)
    box.setProperty("role", side)
    box.setAccessibleName(side.capitalize())
    box.setFont(mono_font())
    box.setPlainText(text[:_CHARACTERS_SHOWN] + ("…" if len(text) > _CHARACTERS_SHOWN else ""))
    return box
