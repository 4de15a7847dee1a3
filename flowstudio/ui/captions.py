"""Where a bar runs short of room, its secondary buttons keep only their icons. Their tooltips name them."""

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtWidgets import QToolButton, QWidget

from flowstudio.ui.theme import SPACE

_ICON_ONLY, _CAPTIONED = Qt.ToolButtonStyle.ToolButtonIconOnly, Qt.ToolButtonStyle.ToolButtonTextBesideIcon
# More than Qt puts around a caption, or captions that only just fit would come and go for ever.
_AROUND_CAPTION = 6 * SPACE


class CaptionFitter(QObject):
    def __init__(self, bar: QWidget, spare: int) -> None:
        """`spare` is the room to leave for the bar's own words."""
        super().__init__(bar)
        self._bar, self._spare = bar, spare
        bar.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Resize, QEvent.Type.LayoutRequest):
            self._fit()
        return False

    def _fit(self) -> None:
        buttons = [
            button
            for button in self._bar.findChildren(QToolButton)
            if button.property("role") == "secondary" and not button.icon().isNull()
        ]
        bare = (each for each in buttons if each.toolButtonStyle() == _ICON_ONLY and not each.isHidden())
        missing = sum(each.fontMetrics().horizontalAdvance(each.text()) + _AROUND_CAPTION for each in bare)
        fits = self._bar.sizeHint().width() + missing + self._spare <= self._bar.width()
        for button in buttons:
            button.setToolButtonStyle(_CAPTIONED if fits else _ICON_ONLY)
