"""Messages that do not interrupt: toasts that pass, and strips that stay until their cause is gone."""

from collections.abc import Mapping
from typing import Literal

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtGui import QAccessible, QAccessibleAnnouncementEvent
from PySide6.QtWidgets import QFrame, QWidget

from flowstudio.ui.theme import SPACE
from flowstudio.ui.widgets import Callback, IconLabel, column, icon_button, plain_label, row, text_button
from flowstudio.ui.wording import clipped

Tone = Literal["info", "success", "warning", "error"]

_ICONS = {
    "info": ("info", "accent"),
    "success": ("circle-check", "success"),
    "warning": ("triangle-alert", "warning"),
    "error": ("circle-alert", "error"),
}
# A fault that repeats would otherwise bury the canvas.
_MOST_TOASTS = 3
_LONGEST_TEXT, _MOST_LINES = 600, 5


class Message(QFrame):
    def __init__(self, text: str, tone: Tone, actions: Mapping[str, Callback], dismiss: Callback) -> None:
        super().__init__()
        self.text, self.tone = text, tone
        self.setAccessibleName(text)
        self.label = plain_label(clipped(text, _LONGEST_TEXT, _MOST_LINES), wrap=True)
        self.label.setMinimumWidth(20 * SPACE)  # or a long path would widen the window
        self.label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.buttons = {caption: text_button(caption, action) for caption, action in actions.items()}
        close = icon_button("x", "Dismiss")
        close.clicked.connect(lambda: dismiss())
        layout = row(IconLabel(*_ICONS[tone]), self.label, *self.buttons.values(), close)
        layout.setContentsMargins(3 * SPACE, 2 * SPACE, 2 * SPACE, 2 * SPACE)
        layout.setStretchFactor(self.label, 1)
        self.setLayout(layout)
        QAccessible.updateAccessibility(QAccessibleAnnouncementEvent(self, text))


class Toasts(QObject):
    def __init__(self, over: QWidget) -> None:
        super().__init__(over)
        self._over = over
        self.shown: list[Message] = []
        over.installEventFilter(self)

    def show(self, text: str, tone: Tone, actions: Mapping[str, Callback]) -> None:
        for old in [each for each in self.shown if each.text == text] or self.shown[: 1 - _MOST_TOASTS]:
            self._remove(old)
        toast: Message = Message(text, tone, actions, lambda: self._remove(toast))
        toast.setObjectName("toast")
        toast.setProperty("role", "popup")
        toast.setParent(self._over)
        for button in toast.buttons.values():
            button.clicked.connect(lambda: self._remove(toast))
        if tone != "error":
            QTimer.singleShot(
                12_000 if actions else 2500 + 40 * len(text), toast, lambda: self._remove(toast)
            )
        self.shown.append(toast)
        toast.show()
        self._arrange()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._arrange()
        return False

    def _remove(self, toast: Message) -> None:
        if toast in self.shown:
            self.shown.remove(toast)
            toast.hide()
            toast.deleteLater()
            self._arrange()

    def _arrange(self) -> None:
        bottom = self._over.height() - 14 * SPACE
        for toast in reversed(self.shown):
            label = toast.label
            one_line = label.fontMetrics().horizontalAdvance(label.text()) + SPACE
            around = toast.sizeHint().width() - label.sizeHint().width()
            width = min(around + one_line, 140 * SPACE, self._over.width() - 8 * SPACE)
            height = toast.heightForWidth(width)
            toast.setGeometry((self._over.width() - width) // 2, bottom - height, width, height)
            toast.raise_()
            bottom -= height + 2 * SPACE


class Notices(QWidget):
    """Strips above the tabs, one for each key."""

    def __init__(self) -> None:
        super().__init__()
        self.shown: dict[str, Message] = {}
        self._layout = column(gap=0)
        self.setLayout(self._layout)

    def post(self, key: str, text: str, tone: Tone, actions: Mapping[str, Callback] | None = None) -> None:
        if key in self.shown and self.shown[key].text == text:
            return
        self.withdraw(key)
        notice = self.shown[key] = Message(text, tone, actions or {}, lambda: self.withdraw(key))
        notice.setObjectName("notice")
        notice.setProperty("tone", "info" if tone == "success" else tone)
        self._layout.addWidget(notice)

    def withdraw(self, key: str) -> None:
        if notice := self.shown.pop(key, None):
            notice.hide()
            notice.deleteLater()
            self._layout.activate()  # at once, or a tab that its button opens is fitted to a sliver
