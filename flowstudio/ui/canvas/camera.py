"""A view that pans and zooms over a flow's scene."""

from PySide6.QtCore import QEvent, QPoint, QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import (
    QHideEvent,
    QInputDevice,
    QNativeGestureEvent,
    QPainter,
    QPaintEvent,
    QPixmap,
    QPixmapCache,
    QRegion,
    QResizeEvent,
    QTransform,
    QWheelEvent,
)
from PySide6.QtWidgets import QFrame, QGraphicsView, QWidget

from flowstudio.ui.canvas.geometry import PLUS_OFFSET, clamp, padded
from flowstudio.ui.canvas.scene import FlowScene
from flowstudio.ui.canvas.tints import paint_tints
from flowstudio.ui.document import Document
from flowstudio.ui.theme import theme

MIN_ZOOM, MAX_ZOOM = 0.02, 3.0
_FIT_MARGIN = 48
_ROOM_AROUND = 64
_CLEARANCE = 16
_ZOOM_SETTLES_MS = 120
_CARD_CACHE_KB = 64 * 1024


class Camera(QGraphicsView):
    moved = Signal()  # panned, zoomed or resized

    def __init__(self, document: Document, parent: QWidget | None) -> None:
        super().__init__(parent)
        self.flow_scene = FlowScene(document, self)
        self.covered = QRectF()  # pixels that the minimap hides
        self.overlays: list[QWidget] = []  # what floats over the cards
        self._fit_pending = True  # until the first frame, before which the layout may still change
        self._snapshot: tuple[QPixmap, QRectF, float] | None = None
        self._taking_snapshot = False
        self._settle = QTimer(self, singleShot=True, interval=_ZOOM_SETTLES_MS)
        self._settle.timeout.connect(self.sharpen)
        QPixmapCache.setCacheLimit(max(QPixmapCache.cacheLimit(), _CARD_CACHE_KB))
        # To wrap a viewport that Qt made, PySide would first set up every widget class that it has.
        self.setViewport(QWidget())
        self.setScene(self.flow_scene)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setViewportUpdateMode(QGraphicsView.ViewportUpdateMode.BoundingRectViewportUpdate)
        self.setResizeAnchor(QGraphicsView.ViewportAnchor.AnchorViewCenter)
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)

    @property
    def zoom(self) -> float:
        return self.transform().m11()

    def scene_point(self, pixel: QPointF) -> QPointF:
        return self.viewportTransform().inverted()[0].map(pixel)

    def visible_area(self) -> QRectF:
        return self.viewportTransform().inverted()[0].mapRect(QRectF(self.viewport().rect()))

    def pan_by(self, dx: float, dy: float) -> None:
        """Moves the content by this many pixels."""
        for bar, pixels in ((self.horizontalScrollBar(), dx), (self.verticalScrollBar(), dy)):
            bar.setValue(bar.value() - round(pixels))

    def look_at(self, centre: QPointF, zoom: float) -> None:
        self.sharpen()
        self._pin(centre, QRectF(self.viewport().rect()).center(), zoom)

    def set_zoom(self, zoom: float) -> None:
        self.look_at(self.visible_area().center(), zoom)

    def zoom_at(self, pixel: QPointF, factor: float) -> None:
        """One step of a wheel or pinch. Until the steps stop, a picture of the view is scaled instead."""
        if self._snapshot is None or not 0.6 < self.zoom / self._snapshot[2] < 2:
            self._snapshot = None
            self._snapshot = (self._take_snapshot(), self.visible_area(), self.zoom)
        self._settle.start()
        self._pin(self.scene_point(pixel), pixel, self.zoom * factor)

    def sharpen(self) -> None:
        if self._snapshot is not None:
            self._snapshot = None
            self.viewport().update()

    def zoom_to_fit(self) -> None:
        whole = QRectF(self.viewport().rect())
        room = padded(whole, -min(_FIT_MARGIN, whole.height() / 8))
        self._fit_into(room)
        if self.flow_scene.card_boxes_in(self.viewportTransform().inverted()[0].mapRect(self.covered)):
            room.setBottom(self.covered.top() - 12)
            self._fit_into(room)

    def shows(self, box: QRectF) -> bool:
        return self.visible_area().contains(box) and not self._overlays_on(box)

    def bring_into_view(self, box: QRectF) -> None:
        seen = self.visible_area()
        if not seen.contains(box):
            # A margin that does not fit would push the box itself out at the other side.
            above = clamp((seen.height() - box.height()) / 2, 0, _ROOM_AROUND)
            self.ensureVisible(box.adjusted(-_ROOM_AROUND, -above, _ROOM_AROUND, above), 0, 0)
        for _ in self.overlays:  # getting clear of one can bring up the minimap
            if not (hiding := self._overlays_on(box)):
                break
            pixels, height = self.viewportTransform().mapRect(box), self.viewport().height()
            if hiding[0].center().y() > height / 2:
                room_above = max(pixels.top(), 0)
                self.pan_by(0, -min(pixels.bottom() + _CLEARANCE - hiding[0].top(), room_above))
            else:
                self.pan_by(0, hiding[0].bottom() + _CLEARANCE - pixels.top())

    def wheelEvent(self, event: QWheelEvent) -> None:
        angle, keys = event.angleDelta(), event.modifiers()
        notched = (
            event.phase() == Qt.ScrollPhase.NoScrollPhase
            and event.deviceType() != QInputDevice.DeviceType.TouchPad
            and angle.x() == angle.y() % 120 == 0
        )
        shifted = keys & Qt.KeyboardModifier.ShiftModifier
        if keys & Qt.KeyboardModifier.ControlModifier or (notched and not shifted and angle.y()):
            self.zoom_at(event.position(), 1.15 ** (angle.y() / 120))
        else:
            step = QPointF(angle) / 2 if event.pixelDelta().isNull() else QPointF(event.pixelDelta())
            self.pan_by(*((step.y(), 0) if shifted and not step.x() else (step.x(), step.y())))
        event.accept()

    def viewportEvent(self, event: QEvent) -> bool:
        if (
            isinstance(event, QNativeGestureEvent)
            and event.gestureType() == Qt.NativeGestureType.ZoomNativeGesture
        ):
            self.zoom_at(event.position(), 1 + event.value())
            return True
        return super().viewportEvent(event)

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        super().scrollContentsBy(dx, dy)
        self.moved.emit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.sharpen()
        if self._fit_pending:
            self.zoom_to_fit()
        self.moved.emit()

    def hideEvent(self, event: QHideEvent) -> None:
        super().hideEvent(event)
        self.flow_scene.backdrop.forget()  # or each tab in the background would hold a screenful of pixels

    def paintEvent(self, event: QPaintEvent) -> None:
        self._fit_pending = False
        if self._snapshot is None:
            super().paintEvent(event)
            return
        picture, area, _ = self._snapshot
        with QPainter(self.viewport()) as painter:
            painter.fillRect(event.rect(), theme().canvas)
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawPixmap(self.viewportTransform().mapRect(area), picture, QRectF(picture.rect()))

    def drawBackground(self, painter: QPainter, rect: QRectF) -> None:  # type: ignore[override]
        painter.save()
        if not self._taking_snapshot:
            self.flow_scene.backdrop.paint(painter, self.viewport().size(), self.devicePixelRatioF())
        paint_tints(painter, self.flow_scene.tints, rect)
        painter.restore()

    def _overlays_on(self, box: QRectF) -> list[QRectF]:
        pixels = self.viewportTransform().mapRect(box.adjusted(0, 0, PLUS_OFFSET + 9, 0))  # with its "+"
        shown = (QRectF(overlay.geometry()) for overlay in self.overlays if overlay.isVisible())
        return [area for area in shown if area.intersects(pixels)]

    def _take_snapshot(self) -> QPixmap:
        """Painted over the backdrop's own picture, which is of no use at another zoom."""
        viewport, ratio = self.viewport(), self.devicePixelRatioF()
        picture = self.flow_scene.backdrop.hand_over(self.viewportTransform(), viewport.size(), ratio)
        self._taking_snapshot = True
        try:
            viewport.render(picture, QPoint(), QRegion(), QWidget.RenderFlag(0))
        finally:
            self._taking_snapshot = False
        return picture

    def _fit_into(self, room: QRectF) -> None:
        bounds = self.flow_scene.bounds().adjusted(0, 0, PLUS_OFFSET, 1)
        self.sharpen()
        zoom = min(room.width() / bounds.width(), room.height() / bounds.height(), 1)
        self._pin(bounds.center(), room.center(), zoom)

    def _pin(self, point: QPointF, pixel: QPointF, zoom: float) -> None:
        """Zooms, with this point of the scene at this pixel."""
        zoom = clamp(zoom, MIN_ZOOM, MAX_ZOOM)
        if zoom != self.zoom:
            QPixmapCache.clear()  # a card's picture serves one zoom only, and would stay while out of view
        self.setTransform(QTransform.fromScale(zoom, zoom))
        offset = pixel - self.viewportTransform().map(point)
        self.pan_by(offset.x(), offset.y())
        self.moved.emit()
