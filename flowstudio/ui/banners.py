"""A flow's errors and warnings: one strip however many there are, which opens into a list."""

import functools

from PySide6.QtCore import QModelIndex, Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QFrame, QPushButton

from flowstudio.graph.issues import Issue
from flowstudio.graph.nesting import node_at
from flowstudio.graph.outlets import title_of
from flowstudio.ui.document import Document
from flowstudio.ui.icons import icon
from flowstudio.ui.rows import Row, RowList, RowsOf
from flowstudio.ui.theme import SPACE
from flowstudio.ui.widgets import (
    Callback,
    ElidedLabel,
    IconLabel,
    column,
    plain_caption,
    plain_tooltip,
    restyle,
    row,
    text_button,
)
from flowstudio.ui.wording import counted

_ICONS = {"error": "circle-alert", "warning": "triangle-alert"}
_ROW_HEIGHT = 7 * SPACE
_ROWS_IN_VIEW = 6


class BannerStrip(QFrame):
    """Always the same height while folded, so the canvas never jumps under the pointer."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self.setObjectName("banners")
        self.setAccessibleName("Errors and warnings")
        self.setProperty("role", "bar")
        self._document = document
        self._issues: list[Issue] = []
        self.shown: Issue | None = None
        self._icon = IconLabel("circle-check", "success")
        self.message = ElidedLabel()
        self.toggle = text_button("", self._fill_list, "ghost")
        self.toggle.setCheckable(True)
        self.toggle.setToolTip("List them all")
        self._chevrons = (icon("chevron-down"), icon("chevron-up"))
        self.fix_buttons: list[QPushButton] = []
        self._fixes = row(gap=1)
        head = QFrame()
        head.setFixedHeight(9 * SPACE)
        head.setLayout(row(self._icon, self.message, self._fixes, None, self.toggle, margins=(3, 0)))
        self.list = RowList("All errors and warnings", height=_ROW_HEIGHT)
        self.list.setViewportMargins(SPACE, 0, SPACE, 0)
        self.list.clicked.connect(self._reveal_row)
        self.list.chosen.connect(self._reveal)
        self.setLayout(column(head, self.list, gap=0))
        document.changed.connect(self.refresh)
        document.selection_changed.connect(self._show_most_relevant)
        self.refresh()

    def refresh(self) -> None:
        self._take(self._document.issues)

    def offered_fixes(self) -> dict[str, Callback]:
        """Those of the issue on show, by title."""
        fixes = self.shown.fixes if self.shown and not self._document.read_only else ()
        return {fix.title: functools.partial(self._document.edit_root, fix.title, fix.apply) for fix in fixes}

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.shown is not None and event.button() == Qt.MouseButton.LeftButton:
            self._reveal(self.shown)

    def _take(self, issues: list[Issue]) -> None:
        errors = [issue for issue in issues if issue.level == "error"]
        warnings = [issue for issue in issues if issue.level != "error"]
        self._issues = errors + warnings
        counts = [
            counted(len(kind), noun) for kind, noun in ((errors, "error"), (warnings, "warning")) if kind
        ]
        self.toggle.setText(", ".join(counts))
        self.toggle.setVisible(bool(issues))
        self._fill_list()
        self._show_most_relevant()

    def _fill_list(self) -> None:
        unfolded = self.toggle.isChecked() and bool(self._issues)
        self.list.setVisible(unfolded)
        self.toggle.setIcon(self._chevrons[unfolded])
        if unfolded:
            self.list.update_rows(RowsOf(self._issues, self._row))
            self.list.setFixedHeight(min(len(self._issues), _ROWS_IN_VIEW) * _ROW_HEIGHT + SPACE)

    def _row(self, issue: Issue) -> Row:
        icon_name = _ICONS[issue.level]
        return Row(issue, issue.message, self._place(issue), icon_name, issue.level, tip=issue.message)

    def _place(self, issue: Issue) -> str:
        node = node_at(self._document.root, issue.node_id) if issue.node_id else None
        if node is None:
            return ""
        title = title_of(node)
        return "" if title in issue.message else title

    def _show_most_relevant(self) -> None:
        """The selected node's own issue, unless that would hide an error behind a warning."""
        first = self._issues[0] if self._issues else None
        selected = {self._document.full_id(node_id) for node_id in self._document.selection}
        own = next((issue for issue in self._issues if issue.node_id in selected), None) if selected else None
        self._show(own if own and first and own.level == first.level else first)

    def _show(self, issue: Issue | None) -> None:
        self.shown = issue
        restyle(self, "tone", issue.level if issue else "")
        restyle(self.message, "role", "" if issue else "muted")
        if issue is None:
            self._icon.set_icon("circle-check", "success")
            text = "No problems"
        else:
            self._icon.set_icon(_ICONS[issue.level], issue.level)
            text = ": ".join(filter(None, (self._place(issue), issue.message)))
        if text != self.message.text():
            self.message.setText(text)
            self.message.setToolTip(plain_tooltip(text if issue else ""))
            self.setAccessibleDescription(text)
            clickable = issue is not None and issue.node_id is not None
            self.message.setCursor(
                Qt.CursorShape.PointingHandCursor if clickable else Qt.CursorShape.ArrowCursor
            )
        fixes = issue.fixes if issue and not self._document.read_only else ()
        for number in range(len(self.fix_buttons), len(fixes)):
            self.fix_buttons.append(text_button("", lambda number=number: self._fix(number)))  # type: ignore[misc]
            self._fixes.addWidget(self.fix_buttons[-1])
        for number, button in enumerate(self.fix_buttons):
            button.setVisible(number < len(fixes))
            if number < len(fixes):
                title = button.fontMetrics().elidedText(fixes[number].title, Qt.TextElideMode.ElideRight, 220)
                button.setText(plain_caption(title))

    def _fix(self, number: int) -> None:
        if self.shown is not None:
            fix = self.shown.fixes[number]
            self._document.edit_root(fix.title, fix.apply)

    def _reveal_row(self, index: QModelIndex) -> None:
        self._reveal(self.list.rows[index.row()].key)

    def _reveal(self, issue: Issue) -> None:
        if issue.node_id:
            self._document.reveal(issue.node_id)
        self._show(issue)
