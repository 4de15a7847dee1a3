"""A short list of findings, for a dialog."""

import re
from collections.abc import Sequence

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QFrame, QPushButton, QScrollArea, QWidget

from flowstudio.ui.theme import SPACE
from flowstudio.ui.widgets import ElidedLabel, IconLabel, column, plain_label, row

_WIDTH = 120 * SPACE
_TALLEST = 90 * SPACE
_LONG_WORD = re.compile(r"\S{36,}")


def card(icon: str, tone: str, title: str, text: str, side: QWidget | None = None) -> QFrame:
    # A label wraps only between words, and the end of a long command must not be out of sight.
    lines = plain_label(_LONG_WORD.sub(lambda word: "\u200b".join(word[0]), text), "muted", wrap=True)
    words = column(ElidedLabel(title, "strong"), lines, gap=1)
    layout = row(column(IconLabel(icon, tone), None), words, gap=3, margins=(3, 3))
    layout.setStretchFactor(words, 1)
    if side is not None:
        layout.addWidget(side)
    if isinstance(side, QPushButton):
        side.setAutoDefault(False)
    frame = QFrame()
    frame.setProperty("role", "card")
    frame.setLayout(layout)
    return frame


class CardList(QScrollArea):
    """As tall as its cards, until that would not fit a small screen."""

    def __init__(self, cards: Sequence[QWidget]) -> None:
        super().__init__(widgetResizable=True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setMinimumWidth(_WIDTH)
        self._page = QWidget()
        self._page.setLayout(column(*cards))
        self.setWidget(self._page)

    def sizeHint(self) -> QSize:
        self._page.ensurePolished()
        height = max(self._page.heightForWidth(_WIDTH), self._page.minimumSizeHint().height())
        return QSize(_WIDTH, min(height, _TALLEST))

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()
