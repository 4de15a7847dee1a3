"""Evaluates any expression at the shown step."""

from typing import Any

from PySide6.QtWidgets import QLineEdit, QWidget

from flowstudio.expressions import ExpressionError, evaluate
from flowstudio.expressions.preview import preview
from flowstudio.ui.data.values import brief
from flowstudio.ui.icons import icon
from flowstudio.ui.theme import mono_font
from flowstudio.ui.widgets import ElidedLabel, plain_tooltip, restyle, row


class Watch(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._scope: dict[str, Any] | None = None
        self.field = QLineEdit(placeholderText="Watch an expression, such as loop.item.total * 2")
        self.field.setObjectName("watch")
        self.field.setAccessibleName("Watch an expression")
        self.field.addAction(icon("eye", "text_faint"), QLineEdit.ActionPosition.LeadingPosition)
        self.result = ElidedLabel()
        self.result.hide()
        self.result.setObjectName("watchResult")
        self.result.setFont(mono_font())
        layout = row()
        layout.addWidget(self.field, 1)
        layout.addWidget(self.result, 1)
        self.setLayout(layout)
        self.field.textChanged.connect(lambda: self._evaluate(in_full=False))
        self.field.returnPressed.connect(lambda: self._evaluate(in_full=True))

    def show_scope(self, scope: dict[str, Any] | None) -> None:
        if scope is not self._scope:
            self._scope = scope
            self._evaluate(in_full=False)

    def _evaluate(self, *, in_full: bool) -> None:
        source, scope = self.field.text().strip(), self._scope
        text, role = "", ""
        if source and scope is not None:
            try:
                text = "= " + brief(evaluate(source, scope) if in_full else preview(source, scope), 600)
            except ExpressionError as error:
                text, role = error.message, "error"
            except TimeoutError:
                text, role = "Press Enter to work this out.", "muted"
        self.result.setText(text)
        self.result.setVisible(bool(source))
        self.result.setToolTip(plain_tooltip(text))
        restyle(self.result, "role", role)
