"""Turns the mouse into gestures, and paints what they preview."""

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, QTimer
from PySide6.QtGui import QCursor, QFocusEvent, QKeyEvent, QMouseEvent, QPainter
from PySide6.QtWidgets import QWidget

from flowstudio.ui.canvas.adding import Adding
from flowstudio.ui.canvas.camera import Camera
from flowstudio.ui.canvas.geometry import clamp, padded
from flowstudio.ui.canvas.gestures.base import Gesture, Pointer
from flowstudio.ui.canvas.gestures.choose import gesture_for
from flowstudio.ui.canvas.gestures.pan import Pan
from flowstudio.ui.canvas.hits import WIRE_BUTTON_RADIUS, CardHit, Hit, WireHit, hit_at, wire_buttons
from flowstudio.ui.canvas.inks import draw_icon, pen
from flowstudio.ui.canvas.picker import Picker
from flowstudio.ui.canvas.wires import stroke
from flowstudio.ui.document import Document
from flowstudio.ui.theme import theme

_EDGE_PIXELS = 24
_CURSORS = {
    "inlet": Qt.CursorShape.CrossCursor,
    "outlet": Qt.CursorShape.CrossCursor,
    "corner": Qt.CursorShape.SizeFDiagCursor,
    **dict.fromkeys(("plus", "line", "insert", "remove"), Qt.CursorShape.PointingHandCursor),
}


class Surface(Camera):
    def __init__(self, document: Document, parent: QWidget | None) -> None:
        super().__init__(document, parent)
        self.document = document
        self.picker = Picker(self)
        self.adding = Adding(self, self.picker)
        self.gesture: Gesture | None = None
        self._button = Qt.MouseButton.NoButton
        self._pointer: Pointer | None = None
        self._hovered: Hit = None
        self._space_held = False
        self._edge_pan = QTimer(self, interval=16)
        self._edge_pan.timeout.connect(self._pan_at_the_edge)
        self.viewport().setMouseTracking(True)

    def hit_at_pixel(self, pixel: QPointF) -> Hit:
        return hit_at(self.flow_scene, self.scene_point(pixel), self.zoom)

    def point_of_interest(self) -> QPointF:
        """Where something new should appear: at the pointer if it is here, else in the middle."""
        pixel = self.viewport().mapFromGlobal(QCursor.pos())
        if self.viewport().underMouse() and self.viewport().rect().contains(pixel):
            return self.scene_point(QPointF(pixel))
        return self.visible_area().center()

    def cancel_gesture(self) -> None:
        if gesture := self._end_gesture():
            gesture.cancel()

    def hover(self, hit: Hit) -> None:
        before, self._hovered = self._hovered, hit
        if hit != before:
            for each, hovered in ((before, False), (hit, True)):
                if isinstance(each, CardHit):
                    each.card.restyle(hovered=hovered)
                elif each:
                    self.flow_scene.repaint_wires([each.wire])
        cursor = _CURSORS.get(hit.part if hit else "", Qt.CursorShape.ArrowCursor)
        self.viewport().setCursor(Qt.CursorShape.OpenHandCursor if self._space_held else cursor)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.setFocus()
        self.sharpen()
        self.cancel_gesture()
        pointer, button = self._track(event), event.button()
        if button == Qt.MouseButton.MiddleButton or (
            button == Qt.MouseButton.LeftButton and self._space_held
        ):
            self.gesture = Pan(self, pointer)
        elif button == Qt.MouseButton.LeftButton:
            self.gesture = gesture_for(self, pointer, self.hit_at_pixel(pointer.pixel))
        self._button = button

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        pointer = self._track(event)
        if self.gesture is None:
            self.hover(self.hit_at_pixel(pointer.pixel))
            return
        self.gesture.move(pointer)
        if self.gesture.dragging and self.gesture.pans_at_the_edge and not self._edge_pan.isActive():
            self._edge_pan.start()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() == self._button and (gesture := self._end_gesture()):
            gesture.release(self._track(event))
            self.hover(None)

    def leaveEvent(self, event: QEvent) -> None:
        self.hover(None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space:
            self._hold_space(True)
        else:
            event.ignore()

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space and not event.isAutoRepeat():
            self._hold_space(False)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self.cancel_gesture()
        self._hold_space(False)

    def drawBackground(self, painter: QPainter, rect: QRectF) -> None:  # type: ignore[override]
        super().drawBackground(painter, rect)
        painter.save()
        scene, tokens = self.flow_scene, theme()
        if isinstance(self._hovered, WireHit) and self._hovered.wire not in scene.wires.lifted:
            stroke(painter, [self._hovered.wire.path], tokens.text_muted, 2)
        if selected := [wire.path for wire in scene.selected_wires() if wire not in scene.wires.lifted]:
            stroke(painter, selected, tokens.accent, 2.5)
        if self.gesture and self.gesture.dragging:
            self.gesture.paint_under_cards(painter)
        painter.restore()

    def drawForeground(self, painter: QPainter, rect: QRectF) -> None:  # type: ignore[override]
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        tokens = theme()
        for button, centre in wire_buttons(self.flow_scene):
            painter.setPen(pen(tokens.border_strong))
            painter.setBrush(tokens.surface_hover if button == self._hovered else tokens.surface)
            painter.drawRoundedRect(padded(QRectF(centre, centre), WIRE_BUTTON_RADIUS - 0.5), 6, 6)
            name = "plus" if button.part == "insert" else "trash-2"
            draw_icon(painter, padded(QRectF(centre, centre), 7), name, tokens.text_muted)
        if self.gesture and self.gesture.dragging:
            self.gesture.paint_over_cards(painter)
        painter.restore()

    def _track(self, event: QMouseEvent) -> Pointer:
        self._pointer = Pointer(event.position(), self.scene_point(event.position()), event.modifiers())
        return self._pointer

    def _end_gesture(self) -> Gesture | None:
        gesture, self.gesture = self.gesture, None
        self._edge_pan.stop()
        return gesture

    def _hold_space(self, held: bool) -> None:
        self._space_held = held
        if self.gesture is None:
            self.hover(None)

    def _pan_at_the_edge(self) -> None:
        def push(position: float, length: int) -> float:
            return clamp(clamp(position, _EDGE_PIXELS, length - _EDGE_PIXELS) - position, -40, 40) / 2

        if self.gesture and (pointer := self._pointer):
            dx = push(pointer.pixel.x(), self.viewport().width())
            dy = push(pointer.pixel.y(), self.viewport().height())
            if dx or dy:
                self.pan_by(dx, dy)
                self.gesture.move(pointer._replace(point=self.scene_point(pointer.pixel)))
