"""Pens, fonts, text and icons for painting on the canvas."""

import functools

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter, QPen

from flowstudio.ui.icons import icon_pixmap
from flowstudio.ui.theme import ui_font

# Below this zoom text cannot be read, and costs most of a frame.
TEXT_ZOOM = 0.4
# Down to this one, a card still has room for its title alone, in large letters.
TITLE_ZOOM = 0.25


def faded(color: QColor, opacity: float) -> QColor:
    result = QColor(color)
    result.setAlphaF(opacity)
    return result


def pen(color: QColor, width: float = 1, *, dashed: bool = False, cosmetic: bool = False) -> QPen:
    result = QPen(color, width, Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine)
    result.setCosmetic(cosmetic)
    return result


@functools.cache
def font(pixels: int, *, bold: bool = False) -> QFont:
    result = ui_font(pixels, QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    # Hinted glyphs change their spacing with the zoom.
    result.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    return result


def text_width(text: str, face: QFont) -> float:
    return QFontMetricsF(face).horizontalAdvance(text)


def draw_line_of_text(
    painter: QPainter,
    box: QRectF,
    text: str,
    face: QFont,
    color: QColor,
    align: Qt.AlignmentFlag = Qt.AlignmentFlag.AlignLeft,
) -> None:
    painter.setFont(face)
    painter.setPen(color)
    painter.drawText(box, align | Qt.AlignmentFlag.AlignVCenter, _elided(text[:200], face, box.width()))


@functools.lru_cache(maxsize=4096)
def _elided(text: str, face: QFont, width: float) -> str:
    return QFontMetricsF(face).elidedText(" ".join(text.split()), Qt.TextElideMode.ElideRight, width)


def draw_icon(painter: QPainter, box: QRectF, name: str, color: QColor) -> None:
    # Whole pixel sizes keep the icon sharp, and its cache small, at any zoom.
    pixels = max(1, round(box.width() * painter.deviceTransform().m11()))
    pixmap = icon_pixmap(name, color, pixels, 1)
    painter.drawPixmap(box, pixmap, QRectF(pixmap.rect()))
