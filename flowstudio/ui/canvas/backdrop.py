"""The dotted grid and the resting wires, kept as one picture the size of the view.

A pan slides the picture and paints the strip that it uncovers. A drag paints only the wires that move.
"""

import math

from PySide6.QtCore import QRect, QRectF, QSize, Qt
from PySide6.QtGui import QPainter, QPixmap, QRegion, QTransform

from flowstudio.ui.canvas.geometry import GRID, padded
from flowstudio.ui.canvas.wires import WireLayer, paint_wires
from flowstudio.ui.theme import theme

_DOT_PITCH = 3 * GRID


class Backdrop:
    def __init__(self, wires: WireLayer) -> None:
        self._wires = wires
        self._picture = QPixmap()
        self._to_pixels = QTransform()
        self._spoiled = QRegion()

    def spoil(self, area: QRectF) -> None:
        pixels = padded(self._to_pixels.mapRect(area), 2).intersected(QRectF(self._picture.rect()))
        self._spoiled = QRegion(self._spoiled.boundingRect().united(pixels.toAlignedRect()))

    def forget(self) -> None:
        self._picture = QPixmap()

    def hand_over(self, world: QTransform, size: QSize, ratio: float) -> QPixmap:
        """The picture, up to date, for the caller to keep and paint on."""
        self._refresh(world, size, ratio)
        picture = self._picture
        self.forget()
        picture.setDevicePixelRatio(ratio)
        return picture

    def paint(self, painter: QPainter, size: QSize, ratio: float) -> None:
        world = painter.worldTransform()
        self._refresh(world, size, ratio)
        whole = QRectF(self._picture.rect())
        painter.setWorldTransform(QTransform())
        painter.drawPixmap(QRectF(0, 0, whole.width() / ratio, whole.height() / ratio), self._picture, whole)
        painter.setWorldTransform(world)

    def _refresh(self, world: QTransform, size: QSize, ratio: float) -> None:
        self._follow(size * ratio, world.m11() * ratio, round(world.dx() * ratio), round(world.dy() * ratio))
        if not self._spoiled.isEmpty():
            with QPainter(self._picture) as repair:
                for pixels in map(self._spoiled.__getitem__, range(self._spoiled.rectCount())):
                    self._repair(repair, pixels, ratio)
            self._spoiled = QRegion()

    def _follow(self, size: QSize, scale: float, x: int, y: int) -> None:
        before, self._to_pixels = self._to_pixels, QTransform(scale, 0, 0, scale, x, y)
        whole = QRect(0, 0, size.width(), size.height())
        if self._picture.size() != size:
            self._picture = QPixmap(size)
            self._spoiled = QRegion(whole)
        elif before.m11() != scale:
            self._spoiled = QRegion(whole)
        elif before != self._to_pixels:
            dx, dy = x - round(before.dx()), y - round(before.dy())
            self._picture.scroll(dx, dy, whole)
            kept = QRegion(whole).subtracted(self._spoiled).translated(dx, dy)
            self._spoiled = QRegion(whole).subtracted(kept)

    def _repair(self, painter: QPainter, pixels: QRect, ratio: float) -> None:
        painter.resetTransform()
        painter.setClipRect(pixels)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        painter.fillRect(pixels, theme().canvas)
        self._paint_dots(painter, pixels, ratio)
        painter.setWorldTransform(self._to_pixels)
        area = self._to_pixels.inverted()[0].mapRect(padded(QRectF(pixels), 2))
        paint_wires(painter, self._wires.resting_in(area))

    def _paint_dots(self, painter: QPainter, pixels: QRect, ratio: float) -> None:
        pitch = _DOT_PITCH * self._to_pixels.m11()
        while pitch < 16 * ratio:
            pitch *= 2
        size = round(1.5 * ratio)

        def places(origin: float, first: int, last: int) -> list[int]:
            steps = range(math.floor((first - origin) / pitch), math.ceil((last - origin) / pitch) + 1)
            return [int(origin) + round(step * pitch) - size // 2 for step in steps]

        row = [QRect(x, 0, size, size) for x in places(self._to_pixels.dx(), pixels.left(), pixels.right())]
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(theme().grid)
        for y in places(self._to_pixels.dy(), pixels.top(), pixels.bottom()):
            painter.setWorldTransform(QTransform.fromTranslate(0, y))
            painter.drawRects(row)
