"""A row for each loop around the shown step, to go to another of its items."""

from bisect import bisect_left

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractSpinBox, QSpinBox, QWidget

from flowstudio.service.debug.timeline import LoopAt
from flowstudio.ui.debug.page import filler
from flowstudio.ui.debug.shown_run import ShownRun
from flowstudio.ui.debug.strips import ItemStrip
from flowstudio.ui.widgets import IconLabel, column, plain_label, row

# Deep recursion would otherwise push the steps out of the panel. The innermost are shown.
MAX_ROWS = 3


class LoopPicker(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("loopPicker")
        self.rows = [_LoopRow() for _ in range(MAX_ROWS)]
        self.setLayout(column(*self.rows, gap=0, margins=(3, 1)))

    def show_run(self, run: ShownRun) -> None:
        loops = [] if run.position is None else run.timeline.loops_at(run.position)[-MAX_ROWS:]
        self.setVisible(bool(loops))
        for index, each in enumerate(self.rows):
            each.setVisible(index < len(loops))
            if index < len(loops):
                each.show_loop(run, loops[index])


class _LoopRow(QWidget):
    _run: ShownRun
    _loop: LoopAt

    def __init__(self) -> None:
        super().__init__()
        self.title = filler("")
        self.strip = ItemStrip()
        self.number = QSpinBox(keyboardTracking=False)
        self.number.setAccessibleName("Loop item number")
        self.number.setButtonSymbols(QAbstractSpinBox.ButtonSymbols.NoButtons)
        self.number.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.number.setStyleSheet("padding: 0 2px; min-height: 18px;")
        self._count = plain_label("", "muted")
        line = row(IconLabel("repeat", size=14), self.title, self.strip, self.number, self._count)
        line.setStretchFactor(self.strip, 1)
        self.setLayout(line)
        self.strip.chosen.connect(self._go_to)
        self.number.valueChanged.connect(lambda number: self._go_to(number - 1))

    def show_loop(self, run: ShownRun, loop: LoopAt) -> None:
        self._run, self._loop = run, loop
        numbers = range(loop.passes[0].number, loop.passes[-1].number + 1)
        failed = [each.number for each in loop.passes if each.failed]
        self.title.setText(run.directory.title(run.directory.loop_around(run.node_id, loop.loop_id)))
        self.strip.show_values(numbers, loop.current, failed)
        self._count.setText(f"of {loop.passes[0].count or numbers.stop:,}")
        if not self.number.hasFocus():
            self.number.blockSignals(True)
            self.number.setSpecialValueText("end" if loop.current is None else "")
            self.number.setRange(numbers.start + (loop.current is not None), numbers.stop)
            self.number.setValue(0 if loop.current is None else loop.current + 1)
            self.number.blockSignals(False)

    def _go_to(self, number: int) -> None:
        """To that item's failure if it has one, else to the node that is shown now, else to its start."""
        timeline, passes = self._run.timeline, self._loop.passes
        index = min(bisect_left(passes, number, key=lambda each: each.number), len(passes) - 1)
        begins = passes[index].position
        if begins < timeline.first:
            return
        place = timeline[begins].place
        inside = place[: place.index("/", place.rindex("#")) + 1]
        same_node = timeline.visits_to(self._run.node_id)
        for positions in (timeline.failures if passes[index].failed else [], same_node):
            found = bisect_left(positions, begins)
            if found < len(positions) and timeline[positions[found]].place.startswith(inside):
                begins = positions[found]
                break
        self._run.seek(begins)
