"""Every step of a run, with a bar for when it began and how long it took. Only rows in view are painted."""

from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QAbstractScrollArea, QFrame

from flowstudio.engine.host import now_ms
from flowstudio.ui.debug.shown_run import ShownRun
from flowstudio.ui.debug.words import LOOKS, outcome_text, step_title
from flowstudio.ui.icons import icon_pixmap
from flowstudio.ui.theme import SPACE, mix, theme, ui_font

ROW = 6 * SPACE
_INDENT, _DEEPEST = 3 * SPACE, 4
_LEAST_TITLE_WIDTH, _OUTCOME_WIDTH = 44 * SPACE, 12 * SPACE
_LEFT = Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignLeft
_RIGHT = Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignRight


class Waterfall(QAbstractScrollArea):
    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("waterfall")
        self.setAccessibleName("Steps of the run")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.viewport().setAutoFillBackground(False)
        self._run: ShownRun | None = None
        self._position: int | None = None

    def show_run(self, run: ShownRun | None) -> None:
        position = run.position if run else None
        moved = run is not self._run or position != self._position
        self._run, self._position = run, position
        self._fit(follow=moved)
        if run and position is not None:
            self.setAccessibleDescription(f"{step_title(run, position)}, {outcome_text(run, position)}")
        self.viewport().update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit(follow=True)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        position = self.verticalScrollBar().value() + int(event.position().y() - SPACE) // ROW
        if self._run and position < len(self._run.timeline):
            self._run.seek(position)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        run, key, page = self._run, Qt.Key, self._rows_in_view
        count = len(run.timeline) if run else 0
        moves = {key.Key_Up: -1, key.Key_Left: -1, key.Key_Down: 1, key.Key_Right: 1}
        moves |= {key.Key_PageUp: -page, key.Key_PageDown: page, key.Key_Home: -count, key.Key_End: count}
        if run and (move := moves.get(key(event.key()))):
            run.seek((self._position or 0) + move)
        else:
            event.ignore()

    def paintEvent(self, event: QPaintEvent) -> None:
        run = self._run
        if run is None or not len(run.timeline):
            return
        top = max(self.verticalScrollBar().value(), run.timeline.first)
        began, ended = run.timeline[run.timeline.first].started_at, run.timeline.reaches
        span = (
            began,
            max(began + 1, now_ms() - run.timeline.paused_for if run.status == "running" else ended),
        )
        with QPainter(self.viewport()) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for index, position in enumerate(range(top, len(run.timeline))[: self._rows_in_view + 1]):
                area = QRect(SPACE, SPACE + index * ROW, self.viewport().width() - 2 * SPACE, ROW)
                self._paint_row(painter, area, run, position, span)

    @property
    def _rows_in_view(self) -> int:
        return max(1, (self.viewport().height() - SPACE) // ROW)

    def _fit(self, *, follow: bool) -> None:
        bar, rows = self.verticalScrollBar(), self._rows_in_view
        first, count = (self._run.timeline.first, len(self._run.timeline)) if self._run else (0, 0)
        bar.setRange(first, max(first, count - rows))
        bar.setPageStep(rows)
        if follow and self._position is not None:
            bar.setValue(max(min(bar.value(), self._position), self._position - rows + 1))

    def _paint_row(
        self, painter: QPainter, area: QRect, run: ShownRun, position: int, span: tuple[float, float]
    ) -> None:
        tokens, moment, state = theme(), run.timeline[position], run.state_at(position)
        icon, tone = LOOKS[state]
        color = getattr(tokens, tone)
        if moment.returning and state == "done":
            icon, color = "corner-down-left", tokens.text_faint
        painter.setOpacity(0.45 if run.rewound and position > (self._position or 0) else 1)
        painter.setPen(Qt.PenStyle.NoPen)
        if position == self._position:
            painter.setBrush(tokens.accent_soft)
            painter.drawRoundedRect(area, 6, 6)
        area = area.adjusted(2 * SPACE, 0, -2 * SPACE, 0)
        left = area.left() + _INDENT * min(moment.place.count("#"), _DEEPEST)
        painter.drawPixmap(left, area.top() + 5, icon_pixmap(icon, color, 14, self.devicePixelRatioF()))
        track = QRectF(area.adjusted(0, 9, -_OUTCOME_WIDTH, -9))
        for_title = max(_LEAST_TITLE_WIDTH, area.width() * 0.55)
        track.setLeft(min(area.left() + for_title, track.right() - 4 * SPACE))
        if state != "skipped":
            scale = track.width() / (span[1] - span[0])
            length = span[1] - moment.started_at if moment.state == "running" else moment.duration
            width = min(track.width(), max(2, length * scale))
            x = max(0, min((moment.started_at - span[0]) * scale, track.width() - width))
            painter.setBrush(mix(tokens.panel, tokens.border, 0.55))
            painter.drawRoundedRect(track, 3, 3)
            quiet = moment.returning or moment.note
            painter.setBrush(color if state != "done" else tokens.text_faint if quiet else tokens.accent)
            painter.drawRoundedRect(QRectF(track.left() + x, track.top(), width, 6), 2, 2)
        painter.setFont(ui_font(11))
        painter.setPen(tokens.text_muted if state == "done" else color)
        outcome = outcome_text(run, position)
        painter.drawText(area, _RIGHT, outcome)
        right = min(track.left(), area.right() - painter.fontMetrics().horizontalAdvance(outcome))
        words = QRect(left + 20, area.top(), int(right) - left - 20 - SPACE, ROW)
        painter.setFont(ui_font(12))
        painter.setPen(tokens.text_muted if moment.returning else tokens.text)
        title = " ".join(step_title(run, position)[:200].split())
        painter.drawText(
            words, _LEFT, painter.fontMetrics().elidedText(title, Qt.TextElideMode.ElideMiddle, words.width())
        )
