"""What the debugger's bottom pages have in common."""

from typing import TYPE_CHECKING

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame, QSizePolicy, QWidget

from flowstudio.ui.widgets import ElidedLabel

if TYPE_CHECKING:
    from flowstudio.ui.debug.feature import Debugger


class Page(QWidget):
    """Follows the tab in front, and does no work while it is hidden."""

    def __init__(self, debugger: "Debugger", name: str, title: str) -> None:
        super().__init__()
        self.setObjectName(name)
        self.setAccessibleName(title)
        self.debugger = debugger
        debugger.changed.connect(self._refresh_if_shown)

    def refresh(self) -> None:
        raise NotImplementedError

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def _refresh_if_shown(self) -> None:
        if self.isVisible():
            self.refresh()


def filler(role: str = "muted") -> ElidedLabel:
    """A line that takes whatever room its neighbours leave, and never any of theirs."""
    label = ElidedLabel("", role)
    policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
    policy.setHorizontalStretch(1)
    label.setSizePolicy(policy)
    return label


def bar() -> QFrame:
    frame = QFrame()
    frame.setProperty("role", "bar")
    return frame
