"""The form for any pydantic model. It needs no document, so dialogs use it too."""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails
from PySide6.QtCore import QRegularExpression, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QWidget

from flowstudio.graph.fields import FieldSpec, Kind
from flowstudio.ui.data.values import Path
from flowstudio.ui.inspector.controls import link_button, lock, order_tabs
from flowstudio.ui.inspector.editor import Editor, FormContext, note_label, same, set_note
from flowstudio.ui.inspector.factory import make_editor
from flowstudio.ui.inspector.objects import ObjectEditor
from flowstudio.ui.inspector.slots import Slot, as_json, defaults_of
from flowstudio.ui.inspector.style import form_sheet
from flowstudio.ui.theme import theme_signals
from flowstudio.ui.widgets import column, row

FieldNote = tuple[Path, str, str]  # a field, a message and its level

_WHOLE = FieldSpec(
    name="",
    key="",
    title="Settings",
    kind=Kind.PLAIN,
    marks=frozenset(),
    shown_when=(),
    connection_kinds=(),
    info=FieldInfo(),
)


def _message(errors: list[ErrorDetails]) -> str:
    # A union reports once for each arm, and a broken bound says more than "not an integer".
    error = next((error for error in errors if error.get("ctx")), errors[0])
    if error["type"] == "missing":
        return "This is required."
    text = error["msg"].removeprefix("Value error, ").replace("Input should", "It should")
    return text[:1].upper() + text[1:].rstrip(".") + "."


class ModelForm(QWidget):
    edited = Signal()  # by the user, whether or not the form is valid now

    path: Path = ()

    def __init__(
        self,
        model: type[BaseModel],
        parent: QWidget | None = None,
        context: FormContext | None = None,
        skip: Iterable[str] = (),
    ) -> None:
        super().__init__(parent)
        self.model = model
        self.context = context or FormContext()
        self._applied: dict[str, Any] = {}
        self._incomplete: list[FieldNote] = []  # what keeps the edits so far from being applied
        self._reshaped = self._locked = self._settling = False
        self.root = ObjectEditor(self, None, Slot.of(_WHOLE), make_editor, model, frozenset(skip))
        lines = column(self.root)
        self.setLayout(lines)
        if hasattr(model, "from_pasted"):
            caption = getattr(model, "paste_hint", "Fill from the clipboard")
            self.paste_button = link_button("clipboard-paste", caption, self._paste)
            self.paste_note = note_label()
            lines.insertLayout(0, column(row(self.paste_button, None), self.paste_note, gap=0))
        if self.context.history is None:
            self._restyle()
            theme_signals().changed.connect(self._restyle)
        self.set_value(defaults_of(model), fresh=True)

    @property
    def data(self) -> dict[str, Any]:
        """What the fields hold, by JSON key, apart from text that could not be applied."""
        return dict(self.root.value)

    @property
    def has_drafts(self) -> bool:
        return bool(self._incomplete) or any(editor.problem for editor in self.root.walk())

    def value(self) -> BaseModel | None:
        """The model, or else None, with every reason shown beside its field."""
        try:
            model = self.model.model_validate(self.data)
        except ValidationError as error:
            self._incomplete = [(each["loc"], _message([each]), "error") for each in error.errors()]
            self.show_issues([])
            return None
        return None if self.has_drafts else model

    def set_value(self, value: BaseModel | Mapping[str, Any], *, fresh: bool = False) -> None:
        """Only fields whose value differs are touched, unless `fresh` says that this is another thing."""
        if fresh:
            self._say_of_paste("")
            for editor in self.root.walk():
                editor.forget()
        data = as_json(value)
        if fresh or not same(data, self._applied) or not self._incomplete:
            self._applied, self._incomplete = data, []
            self.root.load(data)
        self._finish_shape()

    def drop_names(self) -> None:
        """Until the next `set_value`, so that an object name finds the field of the form on show."""
        for child in self.findChildren(QWidget, QRegularExpression("^(?!qt_).")):
            child.setObjectName("")
        self._reshaped = True

    def editor_at(self, path: Path, *, unfold: bool = False) -> Editor:
        """The deepest editor along the path. Steps that name nothing, such as a union's tag, are passed."""
        editor: Editor = self.root
        for key in path:
            editor = editor.part_at(key, unfold=unfold) or editor
        while (parts := editor.parts()) and parts[0].key is None:
            editor = parts[0]
        return editor

    def show_issues(self, notes: Iterable[FieldNote]) -> list[FieldNote]:
        """Puts each note beside its field, and returns those that have no field on show."""
        placed: dict[Editor, tuple[str, str]] = {}
        left = []
        for note in (*self._incomplete, *notes):
            editor = self.editor_at(note[0])
            if editor is self.root and note not in self._incomplete:
                left.append(note)
            elif editor not in placed or (note[2], placed[editor][1]) == ("error", "warning"):
                placed[editor] = note[1:]
        for editor in self.root.walk():
            editor.issue = placed.get(editor)
            editor.show_note()
        return left

    def refresh_data(self) -> None:
        for editor in self.root.walk():
            editor.refresh_data()
        self._finish_shape()

    def accept(self, child: Editor, value: Any, origin: Editor) -> None:
        was_incomplete = self._incomplete
        try:
            self.model.model_validate(value)
        except ValidationError as error:
            errors = error.errors()
            if own := [each for each in errors if not self._is_elsewhere(each, origin)]:
                raise ValueError(_message(own)) from None
            # Only other fields are at fault, such as required ones still to come, so this edit is kept.
            self._incomplete = [(each["loc"], _message([each]), "warning") for each in errors]
        else:
            changes = {
                key: item for key, item in value.items() if not same(item, self._applied.get(key, ...))
            }
            self._incomplete = []
            if changes:
                self.context.apply(changes, origin if origin.typed else None)
            if self.context.history is None:
                self._applied = value
        if self._incomplete or was_incomplete:
            self.show_issues([])

    def committed(self) -> None:
        self._finish_shape()
        if self._settling:
            return
        self._settling = True
        try:
            # This edit may have cleared the way for another, such as a name that was taken.
            for editor in list(self.root.walk()):
                if editor.problem and not editor.input.hasFocus():
                    editor.commit()
        finally:
            self._settling = False
        self.edited.emit()

    def reshaped(self) -> None:
        self._reshaped = True

    def offer_paste(self, text: str) -> bool:
        """Fills the form from text that the model understands, such as a curl command."""
        read = getattr(self.model, "from_pasted", None)
        if read is None or self.context.read_only:
            return False
        try:
            changes = read(text)
            if changes is None:
                return False
            filled = self.data | changes
            self.root.propose(filled, self.root)
        except ValueError as error:
            self._say_of_paste(str(error))
            return True  # pasted as text, a command would put its credentials into the flow
        self.root.display(self.root.value)
        self._say_of_paste("")
        self.committed()
        self.context.editing_finished()
        return True

    def _paste(self) -> None:
        self._say_of_paste("The clipboard holds nothing that fits. Copy it first, then click here.")
        self.offer_paste(QGuiApplication.clipboard().text())

    def _say_of_paste(self, problem: str) -> None:
        if hasattr(self.model, "from_pasted"):
            set_note(self.paste_note, problem, "warning")
            self.paste_note.setVisible(bool(problem))

    def _is_elsewhere(self, error: ErrorDetails, origin: Editor) -> bool:
        editor = self.editor_at(error["loc"])
        return error["type"] == "missing" or (editor is not origin and not editor.parts())

    def _finish_shape(self) -> None:
        read_only = self.context.read_only
        if read_only != self._locked or (read_only and self._reshaped):
            self._locked = read_only
            lock(self, read_only)
        if self._reshaped:
            self._reshaped = False
            self.root.take_names()
            if hasattr(self.model, "from_pasted"):
                self.paste_button.setObjectName("#paste")
            order_tabs(self)

    def _restyle(self) -> None:
        self.setStyleSheet(form_sheet())
