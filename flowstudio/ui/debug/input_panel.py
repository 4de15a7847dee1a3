"""The JSON that a test run starts with."""

import json
from typing import TYPE_CHECKING

from PySide6.QtCore import Signal
from PySide6.QtGui import QFocusEvent
from PySide6.QtWidgets import QWidget

from flowstudio.graph.json_text import UnreadableError, load_json
from flowstudio.graph.sources import FolderSource
from flowstudio.ui.code_editor import CodeEditor
from flowstudio.ui.debug.bench import Bench
from flowstudio.ui.debug.page import Page
from flowstudio.ui.debug.samples import choose_test_file, default_input, first_source, use_last_live_input
from flowstudio.ui.widgets import EmptyState, column, plain_label, restyle, row, text_button

if TYPE_CHECKING:
    from flowstudio.ui.debug.feature import Debugger


# Qt lays out and colours all of a text at once, so a longer one would freeze the window.
MAX_EDITED = 100_000


class _BoundedEditor(CodeEditor):
    overflowed = Signal(str)  # what was too long to paste

    def paste_text(self, text: str) -> None:
        if len(text) > MAX_EDITED:
            self.overflowed.emit(text)
        else:
            super().paste_text(text)


class JsonField(QWidget):
    """An editor that says, as one types, what is wrong with its JSON."""

    def __init__(self, name: str, hint: str) -> None:
        super().__init__()
        self._hint = hint
        self.editor = _BoundedEditor(self, "json")
        self.editor.setObjectName(name)
        self.message = plain_label(hint, "muted", wrap=True)
        self.foot = row(self.message)
        self.foot.setStretch(0, 1)
        self.setLayout(column(self.editor, self.foot))
        self.setFocusProxy(self.editor)
        self.editor.textChanged.connect(self.check)

    def check(self, *, go_there: bool = False) -> bool:
        try:
            load_json(self.editor.text().rstrip() or "{}")
        except UnreadableError as error:
            self.editor.show_error(error.line or 1, error.column or 1, go_there=go_there)
            problem = str(error)
        else:
            self.editor.clear_error()
            problem = ""
        self.message.setText(problem or self._hint)
        restyle(self.message, "role", "error" if problem else "muted")
        return not problem


class InputPanel(Page):
    def __init__(self, debugger: "Debugger") -> None:
        super().__init__(debugger, "inputPanel", "Test input")
        self._bench: Bench | None = None
        hint = "Test runs start with this JSON, which expressions read as input. It is kept for this flow."
        self._field = JsonField("testInput", hint)
        self._field.editor.setAccessibleName("Test input, as JSON")
        self._file = text_button("Choose a file…", self._choose_file)
        self._live = text_button("Use the last live input", self._use_live)
        self._field.foot.addWidget(self._file)
        self._field.foot.addWidget(self._live)
        self._field.editor.textChanged.connect(lambda: self._keep(self._field.editor.text()))
        self._field.editor.overflowed.connect(self._keep)
        self._large = EmptyState(
            "braces", "This input is too large to edit here", "Test runs use it as it is."
        )
        self._large.add_button("Clear it", lambda: self._keep(""))
        self.setLayout(column(self._field, self._large, margins=(3, 3)))

    def refresh(self) -> None:
        bench, editor = self.debugger.bench, self._field.editor
        text = bench.input_text if bench else ""
        is_large = len(text) > MAX_EDITED
        self._field.setVisible(not is_large)
        self._large.setVisible(is_large)
        workspace = bench.workspace if bench and not bench.workspace.read_only else None
        editor.setEnabled(workspace is not None)
        self._file.setVisible(bool(workspace and first_source(workspace.document.root, FolderSource)))
        self._live.setVisible(bool(workspace and workspace.flow_id))
        sample = default_input(workspace.document.root) if workspace else {}
        editor.setPlaceholderText(
            f"Left empty, it is like {json.dumps(sample)}" if sample else 'e.g. {"name": "Ada"}'
        )
        if bench is not self._bench or ("" if is_large else text) != editor.text():
            self._bench = None
            editor.setPlainText("" if is_large else text)  # which forgets another flow's undo history
            self._bench = bench

    def focusInEvent(self, event: QFocusEvent) -> None:
        self._field.setFocus()
        self._field.check(go_there=True)

    def _choose_file(self) -> None:
        if self._bench and (source := first_source(self._bench.workspace.document.root, FolderSource)):
            choose_test_file(self.debugger, self._bench.workspace, source)

    def _use_live(self) -> None:
        if self._bench:
            use_last_live_input(self.debugger, self._bench.workspace)

    def _keep(self, text: str) -> None:
        if self._bench is not None:
            self._bench.set_input_text(text)
