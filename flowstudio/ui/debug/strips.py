"""The two painted sliders: one through a run's steps, and one through a loop's items."""

from bisect import bisect_left
from collections.abc import Sequence

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QSizePolicy, QWidget

from flowstudio.ui.theme import SPACE, mix, theme

Key = Qt.Key
_KEY_STEPS = {Key.Key_Left: -1, Key.Key_Up: -1, Key.Key_Right: 1, Key.Key_Down: 1}
_PAGES = {Key.Key_PageUp: -1, Key.Key_PageDown: 1}


class _Strip(QWidget):
    chosen = Signal(int)

    def __init__(self, name: str, title: str) -> None:
        super().__init__()
        self.setObjectName(name)
        self.setAccessibleName(title)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setMinimumWidth(15 * SPACE)
        self.setFixedHeight(6 * SPACE)
        self.values = range(0)
        self.value: int | None = None
        self.failed: Sequence[int] = ()  # in order

    def show_values(self, values: range, value: int | None, failed: Sequence[int]) -> None:
        self.values, self.value, self.failed = values, value, failed
        self.update()

    def x_of(self, value: int) -> float:
        raise NotImplementedError

    def value_at(self, x: float) -> int:
        raise NotImplementedError

    def first_failure(self, start: int, stop: int) -> int | None:
        index = bisect_left(self.failed, start)
        return self.failed[index] if index < len(self.failed) and self.failed[index] < stop else None

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and self.values:
            self._choose(self.value_at(event.position().x()))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.values and (value := self.value_at(event.position().x())) != self.value:
            self._choose(value)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, values = Key(event.key()), self.values
        at = values.start - 1 if self.value is None else self.value
        if key in _KEY_STEPS:
            self._choose(at + _KEY_STEPS[key])
        elif key in _PAGES:
            self._choose(at + _PAGES[key] * max(1, len(values) // 10))
        elif key in (Key.Key_Home, Key.Key_End):
            self._choose(values.start if key == Key.Key_Home else values.stop)
        else:
            super().keyPressEvent(event)

    def _choose(self, value: int) -> None:
        if self.values:
            self.chosen.emit(max(self.values[0], min(value, self.values[-1])))


class Scrubber(_Strip):
    _KNOB = 7

    def __init__(self) -> None:
        super().__init__("scrubber", "Position in the run")

    def x_of(self, value: int) -> float:
        share = (value - self.values.start) / (len(self.values) - 1) if len(self.values) > 1 else 1
        return self._KNOB + 1 + share * self._length

    def value_at(self, x: float) -> int:
        return self.values.start + round((x - self._KNOB - 1) / self._length * (len(self.values) - 1))

    @property
    def _length(self) -> int:
        return self.width() - 2 * self._KNOB - 2

    def paintEvent(self, event: QPaintEvent) -> None:
        tokens, middle, left = theme(), self.height() / 2, self._KNOB + 1
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(tokens.border)
            painter.drawRoundedRect(QRectF(left, middle - 2, self._length, 4), 2, 2)
            if self.value is None:
                return
            x = self.x_of(self.value)
            painter.setBrush(tokens.accent)
            painter.drawRoundedRect(QRectF(left, middle - 2, x - left, 4), 2, 2)
            painter.setBrush(tokens.error)
            at = self.values.start
            while (failure := self.first_failure(at, self.values.stop)) is not None:
                painter.drawRoundedRect(QRectF(self.x_of(failure) - 1.5, middle - 6, 3, 12), 1, 1)
                at = max(failure + 1, self.value_at(self.x_of(failure) + 2))
            fails = self.first_failure(self.value, self.value + 1) is not None
            color = tokens.error if fails else tokens.accent
            painter.setPen(QPen(color, 2))
            painter.setBrush(color if self.hasFocus() else tokens.surface)
            painter.drawEllipse(QPointF(x, middle), self._KNOB - 1, self._KNOB - 1)


class ItemStrip(_Strip):
    """A cell for each item, or for each few of them when they would not fit."""

    _WIDEST, _NARROWEST = 6 * SPACE, 5

    def __init__(self) -> None:
        super().__init__("itemStrip", "Loop item")

    def x_of(self, value: int) -> float:
        width, share = self._cell
        return ((value - self.values.start) // share + 0.5) * width

    def value_at(self, x: float) -> int:
        width, share = self._cell
        start = self.values.start + int(x // width) * share
        failure = self.first_failure(start, start + share)
        return start if failure is None else failure

    @property
    def _cell(self) -> tuple[float, int]:
        """Its width, and how many items share it."""
        count = max(1, len(self.values))
        share = -(-count // max(1, self.width() // self._NARROWEST))
        return min(self._WIDEST, self.width() / -(-count // share)), share

    def paintEvent(self, event: QPaintEvent) -> None:
        tokens, (width, share) = theme(), self._cell
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            font = painter.font()
            font.setPixelSize(10)
            painter.setFont(font)
            for cell, start in enumerate(self.values[::share]):
                failed = self.first_failure(start, start + share) is not None
                current = self.value is not None and start <= self.value < start + share
                color = tokens.error if failed else tokens.accent if current else tokens.text_faint
                box = QRectF(cell * width, 3, width - (3 if width > 12 else 1), self.height() - 6)
                painter.setPen(Qt.PenStyle.NoPen)
                strong = current or (failed and width <= 18)
                painter.setBrush(color if strong else mix(tokens.panel, color, 0.22))
                painter.drawRoundedRect(box, min(4, width / 4), min(4, width / 4))
                if width > 18 and start < 99:
                    painter.setPen(tokens.panel if current else color if failed else tokens.text_muted)
                    painter.drawText(box, Qt.AlignmentFlag.AlignCenter, str(start + 1))
