"""The tab for text that is no graph: a JSON editor under a banner that says what is wrong, and where."""

from pathlib import Path

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QFrame, QWidget

from flowstudio.graph.configs import NoteConfig
from flowstudio.graph.json_text import UnreadableError
from flowstudio.graph.models import FlowGraph, NoteNode
from flowstudio.graph.opening import Opened, open_flow_data
from flowstudio.ui.tabs import Tab
from flowstudio.ui.widgets import IconLabel, column, plain_label, restyle, row, text_button

# The editor lays out all of its text at once, and more than this would freeze the window.
LONGEST_TEXT = 2_000_000
_DRAFT_NOTE = "text-under-repair"


def text_under_repair(draft: FlowGraph) -> str | None:
    """The text, if `draft` came from a RepairTab. A draft is a graph, so the text travels in a note."""
    match draft.nodes:
        case [NoteNode() as note] if note.id == _DRAFT_NOTE:
            return note.config.text
    return None


class RepairTab(Tab):
    save_requested = Signal()

    def __init__(self, parent: QWidget, text: str, name: str, flow_id: str | None, file: Path | None) -> None:
        from flowstudio.ui.code_editor import CodeEditor

        super().__init__(parent, name, flow_id, file)
        self.error: UnreadableError | None = None
        self.editor = CodeEditor(self, language="json")
        self.editor.setObjectName("repairEditor")
        self.editor.setAccessibleName("The flow's JSON")
        self.editor.set_text(text)
        self._icon = IconLabel("circle-alert", "error")
        self._headline = plain_label("", "strong", wrap=True)
        self.message = plain_label(wrap=True)
        self._jump = text_button("Go to the place", self.go_to_error)
        self._save = text_button("Save and open", self.save_requested.emit, "primary")
        self.banner = QFrame()
        self.banner.setObjectName("banners")
        self.banner.setAccessibleName("Errors and warnings")
        words = column(self._headline, self.message, gap=1)
        layout = row(self._icon, words, self._jump, self._save, gap=3, margins=(3, 2))
        layout.setStretchFactor(words, 1)
        self.banner.setLayout(layout)
        self.setLayout(column(self.banner, row(self.editor, margins=(3, 3)), gap=0))
        self.setFocusProxy(self.editor)
        self._pause = QTimer(self, singleShot=True, interval=250)
        self._pause.timeout.connect(self.check)
        self._typed = self.text
        self._original = self._typed
        self.editor.textChanged.connect(self._note_edit)
        self.check()
        self.go_to_error()

    @property
    def text(self) -> str:
        return self.editor.text()

    @property
    def unsaved(self) -> bool:
        return self._typed != self._original

    def draft(self) -> FlowGraph:
        from flowstudio.service.credentials import text_without_credentials

        config = NoteConfig(text=text_without_credentials(self._typed))
        return FlowGraph(nodes=[NoteNode(id=_DRAFT_NOTE, type="note", config=config)])

    def mark_unsaved(self) -> None:
        self._original = ""
        self.state_changed.emit()
        self.edited.emit()

    def check(self) -> Opened | None:
        """Reads the text as it stands, and shows the outcome in the banner."""
        opened = None
        try:
            opened, self.error = open_flow_data(self.text, self.name), None
        except UnreadableError as error:
            self.error = error
        if self.error is None:
            self._icon.set_icon("circle-check", "success")
            self._headline.setText("The flow can be read now.")
            self.message.setText("Saving stores it in your library and opens it on the canvas.")
        else:
            self._icon.set_icon("circle-alert", "error")
            self._headline.setText("This flow could not be read, so it cannot run. Fix it here and save.")
            self.message.setText(str(self.error))
        self.banner.setAccessibleDescription(f"{self._headline.text()} {self.message.text()}")
        restyle(self.banner, "tone", "error" if self.error else "info")
        self._jump.setVisible(bool(self.error and self.error.line))
        self._save.setVisible(self.error is None)
        return opened

    def go_to_error(self) -> None:
        if self.error and self.error.line:
            self.editor.show_error(self.error.line, self.error.column or 1, go_there=True)
            self.editor.setFocus()

    def _note_edit(self) -> None:
        if (text := self.text) != self._typed:  # highlighting also counts as a change to Qt
            self._typed = text
            self._pause.start()
            self.state_changed.emit()
            self.edited.emit()
