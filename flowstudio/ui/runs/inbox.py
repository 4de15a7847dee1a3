"""The sidebar page of approvals that runs are waiting for."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame, QLineEdit, QPlainTextEdit, QStackedWidget, QWidget

from flowstudio.store.errors import NotFoundError
from flowstudio.store.questions import Approval
from flowstudio.ui.data.view import DataView
from flowstudio.ui.debug.feature import debugger_of
from flowstudio.ui.debug.tasks import spawn
from flowstudio.ui.inspector.editor import note_label, set_note
from flowstudio.ui.rows import Row, RowList
from flowstudio.ui.runs.watching import Watch
from flowstudio.ui.theme import SPACE
from flowstudio.ui.widgets import EmptyState, column, icon_button, plain_label, row, text_button
from flowstudio.ui.wording import clipped, when

if TYPE_CHECKING:
    from flowstudio.ui.window import MainWindow

# Each one's details are read with it, so a large backlog would make every refresh slow.
MOST_LISTED = 200
# The second half of a double-click must not answer the question that has just moved up.
GUARD_MS = 600
_ROW_HEIGHT = 11 * SPACE
_ROWS_IN_VIEW = 5
# A longer question goes into a box that scrolls, or it would push the buttons off the screen.
_HEADING_CHARACTERS, _HEADING_LINES = 120, 3


def _origin(approval: Approval) -> str:
    return f"{approval.flow_name}{' (test run)' if approval.test else ''}"


class Inbox(QWidget):
    def __init__(self, window: "MainWindow") -> None:
        super().__init__()
        self.setObjectName("inbox")
        self._window = window
        self._waiting: dict[str, Approval] = {}
        self._shown: Approval | None = None
        self._comments: dict[str, str] = {}
        self._guard = QTimer(self, singleShot=True, interval=GUARD_MS)
        self._guard.timeout.connect(self._enable)
        self.list = RowList("Approvals")
        self._more = plain_label(f"The oldest {MOST_LISTED} are listed.", "muted")
        self._card = self._build_card()
        self._empty = EmptyState(
            "inbox",
            "Nothing to approve",
            "A run that reaches an “Ask for approval” block waits here for you.",
        )
        layout = column(self.list, self._more, self._card, self._empty)
        layout.setContentsMargins(0, 0, 0, 2 * SPACE)
        layout.setStretchFactor(self._card, 1)
        self.setLayout(layout)
        self.setFocusProxy(self.list)
        self._watch = Watch(
            window, self, {"approvals", "runs"}, lambda: window.service.approvals(MOST_LISTED), self._show
        )
        self.list.selectionModel().selectionChanged.connect(self._follow_selection)
        self._arrange()

    def showEvent(self, event: QShowEvent) -> None:
        self._watch.refresh()

    def _build_card(self) -> QFrame:
        self._question, self._facts = note_label(), note_label()
        self._question.setProperty("role", "strong")
        self._facts.setProperty("role", "muted")
        inspect = icon_button("eye", "Inspect the run")
        inspect.clicked.connect(self._inspect)
        self.data = DataView()
        self.data.search.hide()
        self._text = QPlainTextEdit(readOnly=True)
        self._text.setAccessibleName("Details")
        self._whole_question = QPlainTextEdit(readOnly=True)
        self._whole_question.setAccessibleName("The whole question")
        self._nothing = QWidget()
        self._details = QStackedWidget()
        for page in (self.data, self._text, self._nothing):
            self._details.addWidget(page)
        self.comment = QLineEdit(placeholderText="Comment (optional)")
        self.comment.setAccessibleName("Comment")
        self.approve = text_button("Approve", lambda: self._answer(True), "primary")
        self.reject = text_button("Reject", lambda: self._answer(False), "danger")
        heading = row(self._question, column(inspect, None), gap=1)
        heading.setStretchFactor(self._question, 1)
        layout = column(
            heading,
            self._facts,
            self._whole_question,
            self._details,
            self.comment,
            row(self.reject, self.approve),
            margins=(2, 2),
        )
        layout.setStretchFactor(self._whole_question, 1)
        layout.setStretchFactor(self._details, 1)
        card = QFrame()
        card.setProperty("role", "card")
        card.setLayout(layout)
        return card

    def _show(self, waiting: list[Approval]) -> None:
        if [each.id for each in waiting] == list(self._waiting):
            return
        shown, position = self._shown, self.list.verticalScrollBar().value()
        self._waiting = {each.id: each for each in waiting}
        self.list.set_rows(
            [
                Row(each.id, each.title, f"{_origin(each)} · {when(each.asked_at)}", tip=each.title[:600])
                for each in waiting
            ]
        )
        self._arrange()
        if shown and shown.id in self._waiting:
            self.list.select_key(shown.id)
            self.list.verticalScrollBar().setValue(position)
        else:
            if shown:
                self._guard.start()
            self.list.select_first()
        self._follow_selection()

    def _arrange(self) -> None:
        count = len(self._waiting)
        self.list.setFixedHeight(min(count, _ROWS_IN_VIEW) * _ROW_HEIGHT + SPACE)
        for widget in (self.list, self._card):
            widget.setVisible(count > 0)
        self._more.setVisible(count == MOST_LISTED)
        self._empty.setVisible(count == 0)

    def _follow_selection(self) -> None:
        keys, before = self.list.selected_keys, self._shown
        approval = self._shown = self._waiting[keys[0]] if keys else None
        self._enable()
        if (before and before.id) == (approval and approval.id):
            return
        if before and before.id in self._waiting:
            self._comments[before.id] = self.comment.text()
        self.comment.setText(self._comments.pop(approval.id, "") if approval else "")
        if approval is not None:
            heading = clipped(approval.title, _HEADING_CHARACTERS, _HEADING_LINES)
            set_note(self._question, heading, "")
            self._whole_question.setPlainText(approval.title)
            self._whole_question.setVisible(heading != approval.title)
            set_note(self._facts, f"{_origin(approval)}\nTimes out {when(approval.deadline)}", "")
            self._show_details(approval.details)

    def _show_details(self, details: object) -> None:
        if details is None or details == "":
            self._details.setCurrentWidget(self._nothing)
        elif isinstance(details, str):
            self._text.setPlainText(details)
            self._details.setCurrentWidget(self._text)
        else:
            self.data.show_value(details)
            self._details.setCurrentWidget(self.data)

    def _enable(self) -> None:
        for button in (self.approve, self.reject):
            button.setEnabled(self._shown is not None and not self._guard.isActive())

    def _inspect(self) -> None:
        if self._shown:
            debugger_of(self._window).open_run(self._shown.run_id)

    def _answer(self, approved: bool) -> None:
        if self._shown:
            self.list.setFocus()
            self._guard.start()
            self._enable()
            spawn(self._send(self._shown, approved, self.comment.text().strip()))

    async def _send(self, approval: Approval, approved: bool, comment: str) -> None:
        try:
            counted = await self._window.service.answer(approval.id, approved, comment)
        except NotFoundError:
            counted = False
        if counted:
            self._window.toast(f"{'Approved' if approved else 'Rejected'}: {approval.title}", tone="success")
        else:
            text = "Your answer changed nothing: this was answered elsewhere, timed out or was cancelled."
            self._window.toast(text, tone="warning")
        self._watch.refresh()
