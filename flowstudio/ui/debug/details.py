"""The data of the shown step, and the log and output of the whole run."""

from collections.abc import Iterable
from itertools import islice
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QMetaObject, QObject, Qt
from PySide6.QtWidgets import QAbstractItemView, QStackedWidget, QTabBar, QWidget

from flowstudio.engine.visits import Visit
from flowstudio.service.debug.locating import causes
from flowstudio.ui.data.values import Path, changed_paths
from flowstudio.ui.data.view import MAX_CHANGED, DataView
from flowstudio.ui.debug.bench import Bench
from flowstudio.ui.debug.error_view import ErrorView
from flowstudio.ui.debug.flag_editing import can_pin, edit_pin, toggle_pin
from flowstudio.ui.debug.log_view import LogView
from flowstudio.ui.debug.page import bar, filler
from flowstudio.ui.debug.shown_run import ShownRun
from flowstudio.ui.debug.watch import Watch
from flowstudio.ui.debug.words import outcome_text, step_title
from flowstudio.ui.icons import icon
from flowstudio.ui.theme import SPACE, ui_font
from flowstudio.ui.widgets import EmptyState, column, icon_button, plain_tooltip, row

if TYPE_CHECKING:
    from flowstudio.ui.debug.feature import Debugger

TABS = ERROR, INPUT, OUTPUT, CONTEXT, LOG, RESULT = (
    "Error",
    "Input",
    "Output",
    "Context",
    "Log",
    "Flow output",
)


class Details(QWidget):
    _bench: Bench

    def __init__(self, debugger: "Debugger") -> None:
        super().__init__()
        self._run: ShownRun | None = None
        self._following: list[QMetaObject.Connection] = []
        self._wanted = OUTPUT  # the tab to come back to from an error
        self._before_pause = ""  # a pause turns to Context, but only for that run
        self._error: object = None
        self._dismissed: object = None  # the error from which the author turned to another tab
        self._shown: tuple[object, ...] = ()
        self.tabs = QTabBar(expanding=False)
        self.tabs.setAccessibleName("What to show of the run")
        self.tabs.setStyleSheet("QTabBar::tab { padding-left: 7px; padding-right: 7px; }")  # to fit a laptop
        for name in TABS:
            self.tabs.addTab(name)
        self.tabs.setTabIcon(0, icon("circle-alert", "error"))
        self.tabs.setTabVisible(0, False)
        self.tabs.currentChanged.connect(self._choose)
        self.title = filler()
        self.title.setFont(ui_font(11))  # in the tabs' size, it would look like one more
        self.title.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.pin, self.edit = icon_button("pin", "Pin this output"), icon_button("pencil", "Edit and pin")
        self.pin.setCheckable(True)
        self.pin.clicked.connect(lambda: toggle_pin(debugger, self._bench, self._node_id))
        self.edit.clicked.connect(lambda: edit_pin(debugger, self._bench, self._node_id))
        self.data, self.errors, self.watch = DataView(unfolds_text=True), ErrorView(), Watch()
        self.data.setObjectName("runData")
        self.log = LogView()
        self.log.filled.connect(self._follow_log)
        self.log.chosen.connect(lambda node_id: self._bench.reveal(node_id))
        self.empty = EmptyState("braces", "", "")
        self._pages = QStackedWidget()
        self._pages.setMinimumHeight(SPACE)
        for page in (self.data, self.errors, self.log, self.empty):
            self._pages.addWidget(page)
        head = bar()
        head.setLayout(row(self.tabs, self.title, self.pin, self.edit, gap=1, margins=(2, 0)))
        self.setLayout(column(head, column(self.watch, self._pages, gap=1, margins=(3, 2)), gap=0))

    @property
    def tab(self) -> str:
        return TABS[self.tabs.currentIndex()]

    def show_run(self, bench: Bench | None, run: ShownRun | None) -> None:
        if bench is not None:
            self._bench = bench
        if run is not self._run:
            for connection in self._following:  # a run in another tab must not turn these pages
                QObject.disconnect(connection)
            self._run, self._shown, self._following = run, (), []
            self.log.follow(run)
            self.data.show_value(None)
            if run is not None:
                self._following = [
                    run.stopped.connect(self._follow_stop),
                    run.sought.connect(self._follow_seek),
                ]
                self._follow_stop()
        self._refresh()

    @property
    def _node_id(self) -> str:
        return self._run.node_id if self._run else ""

    def _choose(self) -> None:
        if self.tab == ERROR:
            self._dismissed = None
        else:
            self._wanted, self._before_pause = self.tab, ""
            self._dismissed = self._error
        self._refresh()

    def _follow_stop(self) -> None:
        run = self._run
        if self._before_pause and not (run and run.is_unfinished):
            self._wanted, self._before_pause = self._before_pause, ""
        if run and run.status == "paused":
            self._wanted, self._before_pause = CONTEXT, self._before_pause or self._wanted
        elif run and run.status == "completed" and self._wanted == OUTPUT and not self._bench.selected:
            self._wanted = OUTPUT if run.output is None else RESULT
        elif run and self._wanted == RESULT and run.status != "completed":
            self._wanted = OUTPUT
        if run and run.status == "completed" and self._bench.selected and not run.rewound:
            run.look_at(self._bench.selected)
        self._refresh()

    def _follow_log(self) -> None:
        if self.isVisible():  # or a hidden page would go on reading the log of a busy run
            self._refresh()

    def _follow_seek(self) -> None:
        if self._wanted in (LOG, RESULT):
            self._wanted = OUTPUT
            self._refresh()

    def _refresh(self) -> None:
        run = self._run
        if run is None:
            return
        visit, position = run.visit, run.position
        own = visit.error if visit else None
        unplaced = run.error if run.failure_position is None else None
        error = self._error = own or unplaced
        self.tabs.blockSignals(True)
        if self.tabs.isTabVisible(0) != (error is not None):
            self.tabs.setTabVisible(0, error is not None)
            self.tabs.updateGeometry()
        shows_error = error is not None and error is not self._dismissed
        self.tabs.setCurrentIndex(TABS.index(ERROR if shows_error else self._wanted))
        self.tabs.blockSignals(False)
        tab, of_step = self.tab, self.tab not in (LOG, RESULT)
        caption = _caption(run, position) if of_step and position is not None else ""
        # Cut short, it would look like one more tab, and the list of steps says the same.
        self._show_pin(run, tab == OUTPUT)
        beside = (each.sizeHint().width() for each in (self.tabs, self.pin, self.edit) if not each.isHidden())
        fits = self.title.fontMetrics().horizontalAdvance(caption) + 14 * SPACE < self.width() - sum(beside)
        self.title.setText(caption if fits else "")
        self.watch.setVisible(tab == CONTEXT)
        if error is not None and tab == ERROR:
            self.errors.show_causes(self._bench, list(causes(error, visit.calls if own and visit else ())))
            self._pages.setCurrentWidget(self.errors)
        elif tab == LOG:
            self._show_log(run)
        elif tab == RESULT:
            self._show_result(run)
        elif visit is not None:
            self._show_visit(run, visit, tab)
        elif not run.is_fetching:
            self._say("No data here", "The run left no record of this step." if position is not None else "")

    def _show_pin(self, run: ShownRun, on_output: bool) -> None:
        offered, pinned = on_output and can_pin(self._bench, run.node_id), run.node_id in self._bench.pins
        self.pin.setVisible(offered)
        self.edit.setVisible(offered)
        self.pin.setChecked(pinned)
        tip = (
            "Unpin this output" if pinned else "Pin this output, so that test runs use it instead of calling"
        )
        self.pin.setToolTip(plain_tooltip(tip))

    def _show_visit(self, run: ShownRun, visit: Visit, tab: str) -> None:
        under_way = visit.after is None or visit.interrupted
        if tab == CONTEXT:
            scope = visit.after or visit.before
            self._show(scope, (), changed_paths(visit.before, scope))
            self.watch.show_scope(scope)
        elif visit.skipped:
            hint = "Fill in its required fields, and run again." if visit.skipped != "disabled" else ""
            self._say(f"Skipped: {visit.skipped}", hint)
        elif tab == INPUT and visit.request is not None:
            self._show(visit.request)
        elif tab == INPUT:
            self._show(visit.before)
        elif under_way:
            self._say("No output yet" if run.is_unfinished else "No output", run.reason)
        elif visit.error:
            self._say("No output", "This step failed.")
        else:
            self._show_output(run, visit)

    def _show_output(self, run: ShownRun, visit: Visit) -> None:
        found, after = run.directory.locate(run.node_id), visit.after or {}
        kind, key = (found.node.type, getattr(found.node.config, "output_key", "")) if found else ("", "")
        if visit.output is not None or (visit.request is not None and kind != "subflow"):
            self._show(visit.output, ("steps", key) if key else ())
        elif kind == "trigger":
            self._show(after["input"], ("input",))
        elif kind == "assign":
            self._show(after["vars"], ("vars",), changed_paths(visit.before["vars"], after["vars"]))
        elif visit.outlet == "body":
            self._show(after["loop"], ("loop",))
        elif kind == "if":
            self._say(f"Took “{visit.outlet}”" if visit.outlet else "Took “else”", "")
        else:
            self._say("No output", "This step only steers the run. Its data is under Context.")

    def _show_result(self, run: ShownRun) -> None:
        if run.output is not None:
            self._show(run.output)
        elif run.status == "completed":
            self._say("The flow gave no output", "Set one on the trigger, or on a Finish node.")
        else:
            self._say("No output", "A flow has an output once it completes.")

    def _show_log(self, run: ShownRun) -> None:
        self.log.catch_up()
        if self.log.rows:
            self._pages.setCurrentWidget(self.log)
        else:
            self._say("The log is empty", "A Log block writes here.")

    def _show(self, value: Any, path: Path = (), changed: Iterable[Path] = ()) -> None:
        assert self._run
        self._pages.setCurrentWidget(self.data)
        shown = (value, self._run.visit, self.tab)
        if list(map(id, shown)) != list(map(id, self._shown)):
            self._shown = shown
            changed = list(islice(changed, MAX_CHANGED))
            self.data.show_value(value, path, changed)
            if changed and self.data.isVisible() and (row := self.data.tree.reveal(changed[0])):
                self.data.tree.clearSelection()
                self.data.tree.scrollToItem(row, QAbstractItemView.ScrollHint.PositionAtCenter)

    def _say(self, title: str, hint: str) -> None:
        self.empty.set_text(title, hint)
        self._pages.setCurrentWidget(self.empty)


def _caption(run: ShownRun, position: int) -> str:
    tries = run.visit.tries if run.visit else 0
    parts = [step_title(run, position), outcome_text(run, position), f"{tries} tries" if tries > 1 else ""]
    return "  ·  ".join(filter(None, parts))
