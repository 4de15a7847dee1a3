"""The base of every editor. Values flow down by `load`, and edits flow up by `propose`."""

import re
from collections.abc import Callable, Iterator
from typing import Any, Protocol

from PySide6.QtWidgets import QFrame, QLabel, QLayout, QSizePolicy, QWidget

from flowstudio.graph.structure import FLOW_ROOTS
from flowstudio.ui.data.values import Path
from flowstudio.ui.inspector.slots import Slot
from flowstudio.ui.inspector.sources import InspectorSources
from flowstudio.ui.widgets import column, plain_label, restyle
from flowstudio.ui.wording import clipped

UNSET: Any = object()
# A message that quotes a huge value would push the rest of the form out of sight.
MAX_NOTE, MAX_NOTE_LINES = 400, 8


class FormContext:
    """What a form is part of. This one suits a form that stands alone."""

    read_only = False
    history: tuple[Callable[[], None], Callable[[], None]] | None = None  # undo and redo

    def __init__(self, sources: InspectorSources | None = None) -> None:
        self.sources = sources or InspectorSources()

    def apply(self, changes: dict[str, Any], typed_in: "Editor | None") -> None:
        """Takes valid new values of top-level keys. A ValueError turns them down."""

    def editing_finished(self) -> None:
        pass

    def is_costly(self, editor: "Editor") -> bool:
        """Whether applying this editor's text takes too long to do at every key."""
        return False

    def roots(self, editor: "Editor") -> frozenset[str]:
        return FLOW_ROOTS

    def scope(self, editor: "Editor") -> dict[str, Any] | None:
        """Real values for the editor's roots."""
        return None

    def dropped(self, editor: "Editor", source: str) -> str:
        """What a field that is dragged from the data means in this editor."""
        return source

    def known_names(self) -> dict[str, Any]:
        """The keys that the roots will have, as nested dicts."""
        return {}

    def fresh_item(self, path: Path, items: list[Any]) -> Any:
        """A better new item for this list than an empty one."""
        return None


class Owner(Protocol):
    context: FormContext

    @property
    def path(self) -> Path: ...

    def accept(self, child: "Editor", value: Any, origin: "Editor") -> None: ...

    def offer_paste(self, text: str) -> bool: ...

    def committed(self) -> None: ...

    def reshaped(self) -> None: ...


def same(left: Any, right: Any) -> bool:
    """Unlike ==, this tells 1 from true at any depth."""
    return left is right or (left == right and (isinstance(left, str) or repr(left) == repr(right)))


def note_label(text: str = "", tone: str = "hint") -> QLabel:
    """Small wrapped text that never widens its panel."""
    label = plain_label(wrap=True)
    policy = label.sizePolicy()
    policy.setHorizontalPolicy(QSizePolicy.Policy.Ignored)
    label.setSizePolicy(policy)
    set_note(label, text, tone)
    return label


def set_note(label: QLabel, text: str, tone: str) -> None:
    text = clipped(text, MAX_NOTE, MAX_NOTE_LINES)
    # A label wraps only between words, so a long address needs places to break.
    label.setText(re.sub(r"\S{36,}", lambda word: "\u200b".join(word[0]), text))
    restyle(label, "note", tone)


class Editor(QFrame):
    """Shows one JSON value. Text that cannot be applied stays, and `problem` says why."""

    typed = False  # whether consecutive edits are one burst of typing

    def __init__(self, owner: Owner, key: str | int | None, slot: Slot) -> None:
        super().__init__(owner if isinstance(owner, QWidget) else None)
        self.owner = owner
        self.context = owner.context
        self.key = key  # None for an editor of its owner's own value
        self.slot = slot
        self.value: Any = UNSET
        self.problem = ""
        self.issue: tuple[str, str] | None = None  # message and level, from outside the form
        self.input: QWidget = self  # has the name and takes the focus
        self.accessory: QWidget | None = None  # goes beside the field's title
        self.note: QLabel | None = None
        self._shown_note = ("", "")
        self._proposing = False
        self.body = column(gap=1)
        self.setLayout(self.body)

    @property
    def path(self) -> Path:
        return self.owner.path if self.key is None else (*self.owner.path, self.key)

    def parts(self) -> list["Editor"]:
        return []

    def walk(self) -> Iterator["Editor"]:
        yield self
        for part in self.parts():
            yield from part.walk()

    def part_at(self, key: str | int, *, unfold: bool) -> "Editor | None":
        return next((part for part in self.parts() if part.key == key), None)

    def display(self, value: Any) -> None:
        raise NotImplementedError

    def read(self) -> Any:
        """The value that the controls spell. Raises ValueError if they spell none."""
        raise NotImplementedError

    def load(self, value: Any) -> None:
        if not same(value, self.value):
            self.value = value
            # A validator may tidy what is being typed, and the text must not change under the cursor.
            if not (self._proposing and self.typed):
                self.problem = ""
                self.display(value)
                self.show_note()

    def revert(self) -> None:
        """Drops what could not be applied."""
        value, self.value = self.value, UNSET
        self.load(value)

    def commit(self) -> None:
        self.attempt(self.read)
        self.committed()

    def attempt(self, read: Callable[[], Any]) -> bool:
        try:
            self.propose(read(), self)
            self.problem = ""
        except ValueError as error:
            self.problem = str(error) or "This cannot be used."
        self.show_note()
        return not self.problem

    def propose(self, value: Any, origin: "Editor") -> None:
        before, self.value = self.value, value
        self._proposing = True
        try:
            self.owner.accept(self, value, origin)
        except ValueError:
            self.value = before
            raise
        finally:
            self._proposing = False

    def accept(self, child: "Editor", value: Any, origin: "Editor") -> None:
        self.propose(value, origin)

    def offer_paste(self, text: str) -> bool:
        return self.owner.offer_paste(text)

    def committed(self) -> None:
        self.owner.committed()

    def reshaped(self) -> None:
        """Editors were added or moved, and need their names and their place in the tab order."""
        self.owner.reshaped()

    def discard(self, widget: QWidget) -> None:
        for child in widget.findChildren(QWidget):
            child.setObjectName("")
        widget.hide()
        for inner in self.body.findChildren(QLayout):
            inner.removeWidget(widget)
        widget.deleteLater()
        self.reshaped()

    def forget(self) -> None:
        """The form is about to show something else."""
        self.value, self.problem, self.issue = UNSET, "", None

    def flush(self) -> None:
        """Applies typing that was waiting for a pause."""

    def refresh_data(self) -> None:
        """Runs, connections or the rest of the graph may have changed."""

    def take_name(self) -> None:
        self.input.setObjectName(".".join(map(str, self.path)))
        self.input.setAccessibleName(self.slot.title)
        self.input.setAccessibleDescription(self.slot.spec.info.description or "")

    def take_names(self) -> None:
        for editor in self.walk():
            editor.take_name()

    def focus(self) -> None:
        if parts := self.parts():
            parts[0].focus()
        else:
            self.input.setFocus()

    def current_note(self) -> tuple[str, str]:
        if self.problem:
            return f"Not applied: {self.problem}", "error"
        return self.issue or ("", "")

    def show_note(self) -> None:
        text, tone = note = self.current_note()
        if note == self._shown_note:
            return
        self._shown_note = note
        if self.note is None:
            self.note = note_label()
            self.body.addWidget(self.note)
        set_note(self.note, text, tone)
        self.note.setVisible(bool(text))
        if self.input is not self and (tone == "error" or self.input.property("invalid")):
            restyle(self.input, "invalid", tone == "error")


Factory = Callable[[Owner, str | int | None, Slot], Editor]
