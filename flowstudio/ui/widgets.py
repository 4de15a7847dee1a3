"""Small widgets that every panel shares. Whatever text they are given stays text."""

import html
from collections.abc import Callable, Mapping

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QDialog,
    QFileDialog,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QListView,
    QPlainTextEdit,
    QPushButton,
    QSizePolicy,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from flowstudio.ui.icons import Tint, icon
from flowstudio.ui.theme import SPACE

Callback = Callable[[], object]


def plain_label(text: str = "", role: str = "", *, wrap: bool = False) -> QLabel:
    label = QLabel()
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setText(text)
    label.setWordWrap(wrap)
    label.setProperty("role", role)
    return label


def plain_tooltip(text: str) -> str:
    """`text` in the form that `setToolTip` shows as it is."""
    wrapping = "pre-wrap" if len(text) > 60 else "pre"
    return f'<p style="white-space:{wrapping}">{html.escape(text)}</p>' if text else ""


def plain_caption(text: str) -> str:
    """`text` for a button, tab or menu item, where a lone & would mark a shortcut."""
    return text.replace("&", "&&")


def icon_button(icon_name: str, tip: str) -> QToolButton:
    button = QToolButton()
    button.setIcon(icon(icon_name))
    button.setIconSize(QSize(16, 16))
    button.setToolTip(plain_tooltip(tip))
    button.setAccessibleName(tip)
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return button


def action_button(action: QAction, role: str = "") -> QToolButton:
    """With a role, "primary" or "secondary", the button shows the action's text beside its icon."""
    button = QToolButton()
    button.setDefaultAction(action)
    button.setIconSize(QSize(16, 16))
    button.setAccessibleName(action.iconText())
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    button.setProperty("role", role)
    button.setMinimumSize(7 * SPACE, 7 * SPACE)
    if role:
        button.setIconSize(QSize(16 + SPACE, 16))  # Qt leaves no gap before the text
        style = Qt.ToolButtonStyle
        button.setToolButtonStyle(
            style.ToolButtonTextOnly if action.icon().isNull() else style.ToolButtonTextBesideIcon
        )
    return button


def text_button(text: str, clicked: Callback, role: str = "") -> QPushButton:
    button = QPushButton(plain_caption(text))
    button.setProperty("role", role)
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    button.clicked.connect(lambda: clicked())
    return button


def search_field(placeholder: str) -> QLineEdit:
    field = QLineEdit()
    field.setPlaceholderText(placeholder)
    field.setAccessibleName(placeholder)
    field.addAction(icon("search", "text_faint"), QLineEdit.ActionPosition.LeadingPosition)
    for picture in field.findChildren(QToolButton):
        picture.setAccessibleName("Search")
    return field


def finish_typing(within: QWidget) -> None:
    """Some fields take effect when they lose the focus, which a shortcut or a toolbar button leaves alone."""
    field = within.focusWidget()
    if isinstance(field, QLineEdit | QPlainTextEdit) and field.hasFocus():
        field.clearFocus()
        if field.isVisible():
            field.setFocus()


def restyle(widget: QWidget, name: str, value: object) -> None:
    """Sets a property that the style sheet selects on."""
    if widget.property(name) != value:
        widget.setProperty(name, value)
        widget.style().unpolish(widget)
        widget.style().polish(widget)
        widget.update()


def row(*items: QWidget | QBoxLayout | None, gap: int = 2, margins: tuple[int, int] = (0, 0)) -> QBoxLayout:
    """Items side by side. None is a stretch; `gap` and (horizontal, vertical) margins count SPACE units."""
    return _fill(QHBoxLayout(), items, gap, margins)


def column(
    *items: QWidget | QBoxLayout | None, gap: int = 2, margins: tuple[int, int] = (0, 0)
) -> QBoxLayout:
    return _fill(QVBoxLayout(), items, gap, margins)


def _fill(
    layout: QBoxLayout, items: tuple[QWidget | QBoxLayout | None, ...], gap: int, margins: tuple[int, int]
) -> QBoxLayout:
    across, down = (SPACE * units for units in margins)
    layout.setContentsMargins(across, down, across, down)
    layout.setSpacing(SPACE * gap)
    for item in items:
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, QWidget):
            layout.addWidget(item)
        else:
            layout.addLayout(item)
    return layout


class IconLabel(QWidget):
    """An icon that follows the theme and the screen's scale."""

    def __init__(self, name: str, color: Tint | None = None, size: int = 16) -> None:
        super().__init__()
        self.setFixedSize(size, size)
        self.set_icon(name, color)

    def set_icon(self, name: str, color: Tint | None = None) -> None:
        self._icon = icon(name, color)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self._icon.paint(painter, self.rect())


class ElidedLabel(QLabel):
    """One line that gives way to its neighbours, ending in an ellipsis."""

    def __init__(self, text: str = "", role: str = "") -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setText(text)
        self.setProperty("role", role)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)

    def minimumSizeHint(self) -> QSize:
        return QSize(0, self.fontMetrics().height())

    def sizeHint(self) -> QSize:
        return QSize(self.fontMetrics().horizontalAdvance(self._line()) + 2, self.fontMetrics().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        area = self.contentsRect()
        shown = self.fontMetrics().elidedText(self._line(), Qt.TextElideMode.ElideRight, area.width())
        with QPainter(self) as painter:
            painter.drawText(area, self.alignment(), shown)

    def _line(self) -> str:
        # Measuring a megabyte of text would stall the window, and no screen shows more than this.
        return " ".join(self.text()[:600].split())


class EmptyState(QWidget):
    """Says why a panel is empty, and what to do next."""

    def __init__(self, icon: str, title: str, hint: str, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.title = plain_label(title, "strong", wrap=True)
        self.hint = plain_label(hint, "muted", wrap=True)
        for label in (self.title, self.hint):
            label.setAlignment(Qt.AlignmentFlag.AlignHCenter)
        self._buttons = row(None, None)
        picture = row(None, IconLabel(icon, "text_faint", 28), None, margins=(0, 1))
        self.setLayout(column(None, picture, self.title, self.hint, self._buttons, None, margins=(6, 4)))

    def set_text(self, title: str, hint: str) -> None:
        self.title.setText(title)
        self.hint.setText(hint)

    def add_button(self, text: str, clicked: Callback, role: str = "") -> QPushButton:
        button = text_button(text, clicked, role)
        self._buttons.insertWidget(self._buttons.count() - 1, button)
        return button


def file_dialog(parent: QWidget, title: str, start: str, filters: str = "") -> QFileDialog:
    dialog = QFileDialog(parent, title, start, filters)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    # Qt's own dialog leaves a folder along a typed path selected, and Enter then opens that instead.
    if (name := dialog.findChild(QLineEdit, "fileNameEdit")) and (
        files := dialog.findChild(QListView, "listView")
    ):
        name.textEdited.connect(files.clearSelection)
    return dialog


def ask(
    parent: QWidget,
    title: str,
    text: str,
    buttons: Mapping[str, Callback | None],
    *,
    body: QWidget | None = None,
) -> QDialog:
    """Opens a question and returns at once, since a nested event loop would hold up running tasks.

    The first button is the default. Escape picks the one named Cancel, if there is one.
    """
    dialog = QDialog(parent)
    dialog.setObjectName("question")
    dialog.setWindowTitle(title)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setMinimumWidth(SPACE * 105)
    message = plain_label(text, "muted", wrap=True)
    message.setObjectName("questionText")
    message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    choices = row(None)
    layout = column(plain_label(title, "title", wrap=True), message, gap=3, margins=(6, 5))
    if body is not None:
        layout.addWidget(body)
    layout.addSpacing(SPACE)
    layout.addLayout(choices)
    dialog.setLayout(layout)
    message.setVisible(bool(text))

    def choose(callback: Callback | None) -> None:
        dialog.accept()
        if callback is not None:
            callback()

    for index, (caption, callback) in enumerate(buttons.items()):
        button = QPushButton(plain_caption(caption))
        button.clicked.connect(lambda _=False, callback=callback: choose(callback))
        choices.insertWidget(1, button)
        if index == 0:
            button.setProperty("role", "primary")
            button.setDefault(True)
            (body or button).setFocus()
    if (cancel := buttons.get("Cancel")) is not None:
        dialog.rejected.connect(cancel)
    # Qt measures wrapped text at a width of its own choosing, which leaves gaps at the real one.
    width = max(dialog.minimumWidth(), dialog.sizeHint().width())
    dialog.resize(width, dialog.heightForWidth(width))
    dialog.open()
    return dialog


def ask_text(parent: QWidget, title: str, value: str, button: str, done: Callable[[str], object]) -> QDialog:
    field = QLineEdit(value)
    field.setAccessibleName(title)
    field.selectAll()
    return ask(parent, title, "", {button: lambda: done(field.text().strip()), "Cancel": None}, body=field)
