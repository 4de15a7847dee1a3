"""The data that reaches the selected node, to read and to drag into its fields."""

from typing import Any

from PySide6.QtWidgets import QWidget

from flowstudio.ui.data.view import DataView
from flowstudio.ui.icons import icon
from flowstudio.ui.inspector.controls import link_button
from flowstudio.ui.widgets import ElidedLabel, column, row


def _nearest_first(scope: dict[str, Any]) -> dict[str, Any]:
    """The list is short, and what a node wants is mostly the loop's item or the result just before."""
    if isinstance(steps := scope.get("steps"), dict):
        scope = scope | {"steps": dict(reversed(steps.items()))}
    ranks = {"error": 0, "loop": 1, "steps": 2, "run": 4}
    return {key: scope[key] for key in sorted(scope, key=lambda key: ranks.get(key, 3) if scope[key] else 5)}


class IncomingData(QWidget):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setObjectName("incomingData")
        self._scope: dict[str, Any] | None = None
        self._open = True
        self._toggle = link_button("chevron-down", "Incoming data", self._on_toggle)
        self._hint = ElidedLabel()
        self._hint.setProperty("note", "hint")
        self.view = DataView(self)
        self.setLayout(column(row(self._toggle, None, self._hint), self.view, gap=1, margins=(3, 2)))
        self._arrange()

    def show_scope(self, scope: dict[str, Any] | None) -> None:
        shown = self._scope
        # Comparing by identity keeps a refresh cheap however large the data is.
        if (
            scope
            and shown
            and scope.keys() == shown.keys()
            and all(scope[key] is shown[key] for key in scope)
        ):
            return
        self._scope = scope
        self.view.show_value(scope and _nearest_first(scope))
        self._arrange()

    def _on_toggle(self) -> None:
        self._open = not self._open
        self._arrange()

    def _arrange(self) -> None:
        shown = self._open and self._scope is not None
        self._toggle.setEnabled(self._scope is not None)
        self._toggle.setIcon(icon("chevron-down" if shown else "chevron-right"))
        self._hint.setText("Shown after a test run" if self._scope is None else "Drag a field into the form")
        if shown == self.view.isHidden():
            self.view.setVisible(shown)
        self.setMaximumHeight(2**24 - 1 if shown else self._toggle.sizeHint().height() + 16)
