"""The bar above the canvas: the flow's name and state, and the commands used most."""

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame, QSizePolicy, QWidget

from flowstudio.ui.captions import CaptionFitter
from flowstudio.ui.tabs import Tab
from flowstudio.ui.theme import SPACE
from flowstudio.ui.widgets import ElidedLabel, action_button, plain_label, plain_tooltip, row

_LEAST_NAME = 40 * SPACE


class Toolbar(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Toolbar")
        self.setProperty("role", "bar")
        self.setFixedHeight(12 * SPACE)
        self._name = ElidedLabel("", "title")
        self._place = ElidedLabel("", "muted")
        # They take what the buttons leave: first the name, then the place, and neither more than it needs.
        for label, stretch in ((self._name, 255), (self._place, 16)):
            policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            policy.setHorizontalStretch(stretch)
            label.setSizePolicy(policy)
        CaptionFitter(self, _LEAST_NAME)
        self.badge = plain_label("Unsaved", "badge")
        self.badge.setObjectName("unsavedBadge")
        self.badge.setAccessibleName("Unsaved")
        self._by_name, self._states = row(gap=1), row()
        self._commands, self._primary = row(), row()
        self.setLayout(
            row(
                self._name,
                self._by_name,
                self._place,
                self._states,
                self.badge,
                None,
                self._commands,
                self._primary,
                margins=(3, 0),
            )
        )

    def add_by_name(self, action: QAction) -> None:
        self._by_name.addWidget(action_button(action))

    def add_state(self, widget: QWidget) -> None:
        """Beside the name, where a change of width moves no command from under the pointer."""
        self._states.addWidget(widget)

    def add(self, item: QWidget | QAction, *, primary: bool = False, role: str = "secondary") -> QWidget:
        """An action becomes a button, with only its icon if `role` is "". The primary place is the last."""
        widget = action_button(item, "primary" if primary else role) if isinstance(item, QAction) else item
        (self._primary if primary else self._commands).addWidget(widget)
        return widget

    def show_tab(self, tab: Tab) -> None:
        self._name.setText(tab.name)
        self._place.setText(_place(tab))
        for label in (self._name, self._place):
            label.ensurePolished()
            label.setMaximumWidth(label.sizeHint().width())
        self._place.setToolTip(plain_tooltip(str(tab.file or "")))
        self.badge.setVisible(tab.unsaved)


def _place(tab: Tab) -> str:
    if tab.read_only:
        return tab.caption or "Read-only"
    if tab.flow_id is not None:
        return f"Revision {tab.revision}"
    return f"Opened from {tab.file.name}" if tab.file else "New"
