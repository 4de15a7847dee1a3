"""The SVG icons of resources/icons, in any colour and crisp at any scale."""

import functools

from PySide6.QtCore import QRect, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QIcon, QIconEngine, QPainter, QPixmap
from PySide6.QtSvg import QSvgRenderer

from flowstudio.ui.theme import RESOURCES, theme

# A fixed colour, or the name of a theme token, which then follows the theme.
Tint = QColor | str

# Qt takes over an engine's clone, but PySide would still delete it along with its last reference.
_clones: list[QIconEngine] = []


def icon(name: str, color: Tint | None = None) -> QIcon:
    return QIcon(_TintedIcon(name, color))


def icon_pixmap(name: str, color: Tint, size: int, ratio: float) -> QPixmap:
    return _render(name, _resolve(color).name(), size, ratio)


def _resolve(color: Tint) -> QColor:
    return color if isinstance(color, QColor) else QColor(getattr(theme(), color))


@functools.lru_cache(maxsize=1024)
def _render(name: str, color: str, size: int, ratio: float) -> QPixmap:
    path = RESOURCES / "icons" / f"{name}.svg"
    if not path.is_file():  # a plugin's block may name an icon that is not shipped
        path = RESOURCES / "icons" / "box.svg"
    pixels = max(1, round(size * ratio))
    pixmap = QPixmap(pixels, pixels)
    pixmap.fill(Qt.GlobalColor.transparent)
    # Qt draws `currentColor` black.
    renderer = QSvgRenderer(path.read_bytes().replace(b"currentColor", color.encode()))
    with QPainter(pixmap) as painter:
        renderer.render(painter, QRectF(0, 0, pixels, pixels))
    pixmap.setDevicePixelRatio(ratio)
    return pixmap


class _TintedIcon(QIconEngine):
    def __init__(self, name: str, color: Tint | None) -> None:
        super().__init__()
        self._name = name
        self._color = color

    def scaledPixmap(self, size: QSize, mode: QIcon.Mode, state: QIcon.State, scale: float) -> QPixmap:
        if mode == QIcon.Mode.Disabled:
            color: Tint = "border_strong"
        elif self._color is not None:
            color = self._color
        else:
            color = "accent" if state == QIcon.State.On else "text_muted"
        square = icon_pixmap(self._name, color, min(size.width(), size.height()), scale)
        if not 0 < size.height() < size.width():
            return square
        # Asked for a wider one, it leaves the rest as a gap before a button's text.
        wide = QPixmap(size * scale)
        wide.setDevicePixelRatio(scale)
        wide.fill(Qt.GlobalColor.transparent)
        with QPainter(wide) as painter:
            painter.drawPixmap(0, 0, square)
        return wide

    def pixmap(self, size: QSize, mode: QIcon.Mode, state: QIcon.State) -> QPixmap:
        return self.scaledPixmap(size, mode, state, 1.0)

    def paint(self, painter: QPainter, rect: QRect, mode: QIcon.Mode, state: QIcon.State) -> None:
        side = min(rect.width(), rect.height())
        painter.drawPixmap(
            rect.x() + (rect.width() - side) // 2,
            rect.y() + (rect.height() - side) // 2,
            self.scaledPixmap(QSize(side, side), mode, state, painter.device().devicePixelRatioF()),
        )

    def clone(self) -> QIconEngine:
        _clones.append(_TintedIcon(self._name, self._color))
        return _clones[-1]
