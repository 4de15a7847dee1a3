"""The whole level in small, with a frame around what is in view. Clicking or dragging goes there."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QPixmap, QTransform
from PySide6.QtWidgets import QWidget

from flowstudio.ui.canvas.camera import Camera
from flowstudio.ui.canvas.cards import family_color
from flowstudio.ui.canvas.geometry import padded
from flowstudio.ui.canvas.inks import faded, pen
from flowstudio.ui.theme import mix, theme


class Minimap(QWidget):
    def __init__(self, view: Camera) -> None:
        super().__init__(view)
        self.setObjectName("minimap")
        self.setAccessibleName("Minimap")
        self.setFixedSize(160, 96)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAttribute(Qt.WidgetAttribute.WA_NoMousePropagation)
        self._view = view
        self._picture: QPixmap | None = None
        self._from_scene = QTransform()
        view.moved.connect(self.update)

    def redraw(self) -> None:
        self._picture = None
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._picture is None or self._picture.devicePixelRatio() != self.devicePixelRatioF():
            self._picture = self._draw()
        seen = self._from_scene.mapRect(self._view.visible_area()).intersected(
            padded(QRectF(self.rect()), -4)
        )
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._picture)
            painter.setPen(pen(faded(theme().accent, 0.7)))
            painter.setBrush(faded(theme().accent, 0.07))
            painter.drawRect(seen.toRect())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._view.centerOn(self._from_scene.inverted()[0].map(event.position()))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def _draw(self) -> QPixmap:
        tokens, scene, frame = theme(), self._view.flow_scene, QRectF(self.rect())
        bounds = padded(scene.bounds(), 120)
        scale = min((frame.width() - 12) / bounds.width(), (frame.height() - 12) / bounds.height())
        shift = frame.center() - bounds.center() * scale
        self._from_scene = QTransform(scale, 0, 0, scale, shift.x(), shift.y())
        picture = QPixmap(self.size() * self.devicePixelRatioF())
        picture.setDevicePixelRatio(self.devicePixelRatioF())
        picture.fill(Qt.GlobalColor.transparent)
        with QPainter(picture) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(pen(tokens.border))
            painter.setBrush(tokens.surface)
            painter.drawRoundedRect(padded(frame, -0.5), 8, 8)
            painter.setWorldTransform(self._from_scene)
            colors = {}
            for card in scene.cards.values():
                node = card.node
                if node.type not in colors:
                    color = (
                        faded(tokens.text, 0.08)
                        if card.is_note
                        else mix(tokens.surface, family_color(node), 0.6)
                    )
                    colors[node.type] = color
                painter.fillRect(card.box, colors[node.type])
        return picture
