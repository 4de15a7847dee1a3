"""An error in full: the node, the loop item, the field, and the expression with the values that it saw."""

import re
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QFormLayout, QFrame, QLabel, QScrollArea, QWidget

from flowstudio.graph.fields import field_caption
from flowstudio.service.debug.locating import Cause
from flowstudio.ui.data.values import brief
from flowstudio.ui.debug.bench import Bench
from flowstudio.ui.debug.words import items_text
from flowstudio.ui.theme import SPACE, mono_font
from flowstudio.ui.widgets import column, plain_label, row, text_button

if TYPE_CHECKING:
    from flowstudio.ui.debug.feature import Debugger

# A server's whole error page would take seconds to lay out.
MAX_MESSAGE = 2_000
MAX_CAUSES = 10
_SIDE_BY_SIDE = 80 * SPACE


def go_to_failure(debugger: "Debugger", bench: Bench) -> None:
    if bench.run and (cause := bench.run.cause):
        if (position := bench.run.failure_position) is not None:
            bench.run.seek(position, rewind=False)
        debugger.show_run_panel()
        go_to_cause(bench, bench.run.explained(cause))


def go_to_cause(bench: Bench, cause: Cause) -> None:
    """Puts the cursor in the field at fault, in whichever flow that is."""
    found = bench.run.directory.locate(cause.node_id) if bench.run else None
    workspace = (
        bench.window.opener.called_flow(bench.workspace, found.flow)
        if found and found.flow
        else bench.workspace
    )
    if found is None or workspace is None or workspace is bench.workspace:
        bench.reveal(found.node_id if found and workspace else cause.node_id)
    else:
        workspace.document.reveal(found.node_id)
    if workspace is not None and cause.error.field:
        line = re.match(r"Line (\d{1,6}): ", cause.error.message)
        workspace.inspector.focus_field(_path_of(cause.error.field), int(line[1]) if line else None)


def _path_of(field: str) -> list[str | int]:
    return [int(part) if part.isdecimal() else part for part in field.split(".")]


class ErrorView(QScrollArea):
    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.setObjectName("errorView")
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._shown: list[Cause] = []

    def show_causes(self, bench: Bench, causes: list[Cause]) -> None:
        if [id(cause.error) for cause in causes] != [id(cause.error) for cause in self._shown]:
            self._shown = causes
            page = QWidget()
            page.setLayout(column(*(_card(bench, cause) for cause in causes[:MAX_CAUSES]), None))
            self.setWidget(page)
            self._turn_headings()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._turn_headings()

    def _turn_headings(self) -> None:
        """In a narrow panel the button goes below its heading."""
        ways = QBoxLayout.Direction
        for heading in self.findChildren(QBoxLayout, "heading"):
            heading.setDirection(ways.TopToBottom if self.width() < _SIDE_BY_SIDE else ways.LeftToRight)


def _card(bench: Bench, cause: Cause) -> QWidget:
    assert bench.run
    cause = bench.run.explained(cause)
    error, directory = cause.error, bench.run.directory
    found = directory.locate(cause.node_id)
    title = f"“{directory.title(cause.node_id)}”" if cause.node_id else "The run"
    title += f" in the subflow “{found.flow}”" if found and found.flow else ""
    items = items_text(directory, cause.node_id, error.iterations)
    heading = row(_text(f"{title} failed" + (f" on {items}" if items else ""), "strong"))
    heading.setObjectName("heading")
    heading.setStretch(0, 1)
    if cause.node_id:
        go = text_button(
            "Go to the field" if error.field else "Go to the node", lambda: go_to_cause(bench, cause)
        )
        heading.addWidget(go, 0, Qt.AlignmentFlag.AlignTop | Qt.AlignmentFlag.AlignLeft)
    facts = QFormLayout(horizontalSpacing=3 * SPACE, verticalSpacing=SPACE)
    seen = "\n".join(f"{path} = {brief(value, 200)}" for path, value in (error.values or {}).items())
    item = brief(error.iterations[-1].item, 200) if error.iterations and error.iterations[-1].item else ""
    for name, value in {
        "Field": field_caption(found.node.config, _path_of(error.field))
        if found and error.field
        else error.field,
        "Expression": error.expression,
        "It saw": seen,
        "Item": item,
    }.items():
        if value:
            label = _text(value)
            if name != "Field":
                label.setFont(mono_font())
            facts.addRow(plain_label(name, "muted"), label)
    layout = column(heading, _text(error.message, "error"), gap=1, margins=(3, 2))
    layout.addSpacing(SPACE)
    layout.addLayout(facts)
    card = QFrame()
    card.setProperty("role", "card")
    card.setLayout(layout)
    return card


def _text(text: str, role: str = "") -> QLabel:
    label = plain_label(text[:MAX_MESSAGE] + "…" * (len(text) > MAX_MESSAGE), role, wrap=True)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    label.setMinimumWidth(SPACE)  # or one long word would widen the panel
    return label
