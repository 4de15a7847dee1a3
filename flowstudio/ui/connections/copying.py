"""Text that is shown in order to be copied."""

from typing import TYPE_CHECKING

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QLineEdit, QWidget

from flowstudio.ui.theme import SPACE, mono_font
from flowstudio.ui.widgets import ask, column, icon_button, plain_label, row

if TYPE_CHECKING:
    from flowstudio.ui.window import MainWindow


def copy_text(window: "MainWindow", text: str, said: str = "Copied.") -> None:
    QGuiApplication.clipboard().setText(text)
    window.toast(said, tone="success")


class CopyField(QWidget):
    def __init__(self, window: "MainWindow", name: str, text: str = "") -> None:
        super().__init__()
        self.field = QLineEdit(readOnly=True)
        self.field.setAccessibleName(name)
        self.field.setFont(mono_font())
        self.button = icon_button("copy", f"Copy the {name}")
        self.button.clicked.connect(lambda: copy_text(window, self.text()))
        self.setLayout(row(self.field, self.button, gap=1))
        self.setFocusProxy(self.button)
        self.set_text(text)

    def text(self) -> str:
        return self.field.text()

    def set_text(self, text: str) -> None:
        if text != self.text():
            self.field.setText(text)
            self.field.setCursorPosition(0)


def show_new_token(window: "MainWindow", token: str, kept_where: str, curl: str = "") -> None:
    """The one time that a secret is shown: it was made here, and the sender has to be told."""
    layout = column(plain_label("Token", "section"), CopyField(window, "token", token), gap=1)
    if curl:
        layout.addSpacing(2 * SPACE)
        layout.addWidget(plain_label("A request that uses it", "section"))
        layout.addWidget(CopyField(window, "curl command", curl))
    layout.addSpacing(2 * SPACE)
    layout.addWidget(plain_label(kept_where, "muted", wrap=True))
    body = QWidget()
    body.setLayout(layout)
    body.setMinimumWidth(110 * SPACE)
    text = (
        "Give it to whoever sends the requests. It is not shown again, but you can replace it in Connections."
    )
    ask(window, "Copy this token now", text, {"Done": None}, body=body)
