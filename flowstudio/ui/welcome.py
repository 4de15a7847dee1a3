"""The page beside an empty canvas, which offers recent flows and the examples."""

import functools
import heapq
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPushButton, QScrollArea, QSizePolicy, QWidget

from flowstudio.store.flows import FlowRow
from flowstudio.ui.examples import list_examples
from flowstudio.ui.widgets import Callback, ElidedLabel, column, plain_label, text_button
from flowstudio.ui.wording import when

if TYPE_CHECKING:
    from flowstudio.ui.window import MainWindow

_RECENT = 3
_INTRODUCTION = "A flow begins at its trigger. Drag a block from the left onto the canvas, and wire it up."


class Welcome(QScrollArea):
    def __init__(self, window: "MainWindow") -> None:
        super().__init__()
        self.setObjectName("welcome")
        self.setAccessibleName("Welcome")
        self.setWidgetResizable(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        flows: list[FlowRow] = window.library.read(lambda flows: flows.list(), [])
        recent = [
            _card(
                "recentCard",
                flow.name,
                f"Saved {when(flow.updated_at)}",
                functools.partial(window.open_flow, flow.id),
            )
            for flow in heapq.nlargest(_RECENT, flows, key=lambda flow: flow.updated_at)
        ]
        examples = [
            _card("exampleCard", each.title, each.description, functools.partial(window.opener.example, each))
            for each in list_examples()
        ]
        title = plain_label("Welcome to Flow Studio", "title")
        layout = column(column(title, plain_label(_INTRODUCTION, "muted", wrap=True)), gap=5, margins=(4, 4))
        for heading, cards in (("Go on with a saved flow", recent), ("Start from an example", examples)):
            if cards:
                layout.addLayout(column(plain_label(heading, "section"), *cards))
        layout.addWidget(text_button("Open a file…", window.opener.choose_file))
        layout.addStretch()
        page = QWidget()
        page.setLayout(layout)
        self.setWidget(page)


def _card(name: str, title: str, description: str, clicked: Callback) -> QPushButton:
    card = text_button("", clicked, "card")
    card.setObjectName(name)
    card.setAccessibleName(title)
    card.setAccessibleDescription(description)
    card.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Preferred)
    card.setCursor(Qt.CursorShape.PointingHandCursor)
    words = (ElidedLabel(title, "strong"), plain_label(description, "muted", wrap=True))
    card.setLayout(column(*words, gap=1, margins=(3, 3)))
    return card
