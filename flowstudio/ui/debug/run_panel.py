"""The Run page: how the run stands, the controls to step and rewind it, its steps, and their data."""

import functools
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter, QStackedLayout, QWidget

from flowstudio.store.questions import pending_approvals
from flowstudio.ui.captions import CaptionFitter
from flowstudio.ui.debug.details import Details
from flowstudio.ui.debug.flag_editing import can_pin
from flowstudio.ui.debug.loop_picker import LoopPicker
from flowstudio.ui.debug.page import Page, bar, filler
from flowstudio.ui.debug.shown_run import ShownRun
from flowstudio.ui.debug.strips import Scrubber
from flowstudio.ui.debug.tasks import spawn
from flowstudio.ui.debug.waterfall import Waterfall
from flowstudio.ui.debug.words import LOOKS, status_text
from flowstudio.ui.theme import SPACE
from flowstudio.ui.widgets import (
    EmptyState,
    IconLabel,
    action_button,
    column,
    plain_label,
    plain_tooltip,
    row,
    text_button,
)

if TYPE_CHECKING:
    from flowstudio.ui.debug.feature import Debugger

_STEERING = ("pauseRun", "stepRun", "continueRun")
_OFFERS = (*_STEERING, "goToError", "restoreRunGraph", "saveAsTest", "fixAndContinue")
_ROLES = {"goToError": "", "pauseRun": ""}
_LEAST_DETAIL = 36 * SPACE  # of the line that says why a run failed; the buttons' captions give way to it


class RunPanel(Page):
    def __init__(self, debugger: "Debugger") -> None:
        super().__init__(debugger, "runPanel", "Run")
        self._run: ShownRun | None = None
        self._approval = ""
        self.scrubber, self.waterfall, self.loops = Scrubber(), Waterfall(), LoopPicker()
        self.scrubber.chosen.connect(lambda position: self._run and self._run.seek(position))
        self.details = Details(debugger)
        self.details.setMinimumWidth(50 * SPACE)
        hint = "A test run shows each step here, with its data. You can then rewind it to any point."
        self._empty = EmptyState("play", "No run yet", hint)
        self._start = self._empty.add_button("Test run", debugger.commands["testRun"].trigger)
        splitter = QSplitter(handleWidth=1, childrenCollapsible=False)
        splitter.addWidget(self._build_steps())
        splitter.addWidget(self.details)
        splitter.setSizes([4000, 6000])
        self._content = QWidget()
        layout = column(self._build_head(), gap=0)
        layout.addWidget(splitter, 1)
        self._content.setLayout(layout)
        self._pages = QStackedLayout(self)
        self._pages.addWidget(self._empty)
        self._pages.addWidget(self._content)

    def refresh(self) -> None:
        bench, commands = self.debugger.bench, self.debugger.commands
        run = self._run = bench.run if bench else None
        self._start.setVisible(commands["testRun"].isEnabled())
        self._pages.setCurrentWidget(self._content if run else self._empty)
        self.waterfall.show_run(run)
        self.details.show_run(bench, run)
        if run is None:
            return
        title, detail = status_text(run)
        self._icon.set_icon(*LOOKS[run.status])
        self.status.setText(title)
        self.detail.setText(detail)
        self.detail.setToolTip(plain_tooltip(detail[:1000]))
        self._live.setVisible(not run.start.test)
        for name, button in self._offers.items():
            # These stay in place, so that one can keep clicking Step.
            steers = name in _STEERING and run.is_controlled and run.status != "waiting"
            button.setVisible(steers or (name not in _STEERING and commands[name].isEnabled()))
        self._show_approval(run)
        self._skip.setVisible(bool(self._waiting_node()) and not self._approval)
        timeline, position = run.timeline, run.position
        self.scrubber.show_values(range(timeline.first, len(timeline)), position, timeline.failures)
        self._count.setText("" if position is None else f"{position + 1:,} / {len(timeline):,}")
        # As wide as it can get, or the scrubber would change its length under the pointer.
        widest = f"{len(timeline):,} / {len(timeline):,}".translate(str.maketrans("123456789", "0" * 9))
        self._count.setFixedWidth(self.fontMetrics().horizontalAdvance(widest) + SPACE)
        self.loops.show_run(run)

    def _build_head(self) -> QWidget:
        commands = self.debugger.commands
        self._icon = IconLabel("loader")
        self.status, self.detail = plain_label("", "strong"), filler()
        self.status.setObjectName("runStatus")
        self._live = plain_label("Live run", "badge")
        self._offers = {
            name: action_button(commands[name], _ROLES.get(name, "secondary")) for name in _OFFERS
        }
        self._answers = [
            text_button("Reject", lambda: spawn(self._answer(False))),
            text_button("Approve", lambda: spawn(self._answer(True)), "primary"),
        ]
        self._skip = text_button("Skip the wait", self._skip_wait)
        self._skip.setToolTip(plain_tooltip("Pins this node's output, so that test runs pass it"))
        head = bar()
        CaptionFitter(head, _LEAST_DETAIL)
        head.setFixedHeight(10 * SPACE)
        parts = (
            self._icon,
            self.status,
            self._live,
            self.detail,
            self._skip,
            *self._answers,
            *self._offers.values(),
        )
        head.setLayout(row(*parts, margins=(3, 0)))
        return head

    def _build_steps(self) -> QWidget:
        names = ("firstStep", "previousStep", "nextStep", "lastStep")
        buttons = [action_button(self.debugger.commands[name]) for name in names]
        self._count = plain_label("", "muted")
        self._count.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        transport = bar()
        transport.setFixedHeight(self.details.tabs.sizeHint().height() + 1)
        transport.setLayout(row(row(*buttons, gap=0), self.scrubber, self._count, gap=1, margins=(2, 0)))
        steps = QWidget()
        steps.setMinimumWidth(56 * SPACE)
        steps.setLayout(column(transport, self.waterfall, self.loops, gap=0))
        return steps

    def _show_approval(self, run: ShownRun) -> None:
        """A test run's approval can be answered on the spot."""
        window = self.debugger.window
        asks = run.start.test and run.status == "waiting"
        read = functools.partial(pending_approvals, window.service.db, 1, run_id=run.start.id)
        pending = window.library.read(lambda _: read(), None) if asks else None
        self._approval = pending[0].id if pending else ""
        for button in self._answers:
            button.setVisible(bool(self._approval))

    def _waiting_node(self) -> str:
        run, bench = self._run, self.debugger.bench
        if not (run and bench and run.is_controlled and run.status == "waiting"):
            return ""
        waiting = (node_id for node_id, visit in reversed(run.timeline.latest.items()) if visit.interrupted)
        return next((node_id for node_id in waiting if can_pin(bench, node_id)), "")

    def _skip_wait(self) -> None:
        from flowstudio.ui.debug.continuing import skip_wait

        if self.debugger.bench and (node_id := self._waiting_node()):
            skip_wait(self.debugger, self.debugger.bench, node_id)

    async def _answer(self, approved: bool) -> None:
        await self.debugger.window.service.answer(self._approval, approved)
