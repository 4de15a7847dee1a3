"""A row of small buttons of which one is chosen."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QHBoxLayout, QToolButton, QWidget

from flowstudio.ui.theme import Theme


def segments_sheet(tokens: Theme) -> str:
    return f"""
    Segments QToolButton {{ border: 1px solid transparent; border-radius: 5px; padding: 1px 4px;
        font-size: 11px; min-height: 16px; background: transparent; color: {tokens.text_muted.name()}; }}
    Segments QToolButton:hover {{ color: {tokens.text.name()}; }}
    Segments QToolButton:checked {{ background: {tokens.surface_hover.name()}; color: {tokens.text.name()};
        border-color: {tokens.border.name()}; }}
    Segments QToolButton:focus {{ border-color: {tokens.accent.name()}; }}
    Segments QToolButton:disabled {{ color: {tokens.border_strong.name()}; }}
    """


class Segments(QWidget):
    chosen = Signal(str)  # by the user

    def __init__(self, names: Sequence[str], parent: QWidget) -> None:
        super().__init__(parent)
        self.current = names[0]
        self.buttons: dict[str, QToolButton] = {}
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.setSpacing(2)
        for name in names:
            button = self.buttons[name] = QToolButton(self)
            button.setText(name)
            button.setAccessibleName(name)
            button.setCheckable(True)
            button.setAutoExclusive(True)
            button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            button.clicked.connect(self._on_clicked)
            row.addWidget(button)
        self.choose(names[0])

    def choose(self, name: str) -> None:
        self.current = name
        self.buttons[name].setChecked(True)

    def _on_clicked(self) -> None:
        name = next(name for name, button in self.buttons.items() if button.isChecked())
        if name != self.current:
            self.current = name
            self.chosen.emit(name)
