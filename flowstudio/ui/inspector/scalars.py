"""Editors of plain text, numbers, durations, switches and choices."""

import json
import re
from decimal import Decimal
from typing import Any

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QCheckBox, QGridLayout, QLineEdit, QSizePolicy, QToolButton

from flowstudio.graph.fields import Kind, Mark
from flowstudio.graph.json_text import UnreadableError, load_json
from flowstudio.ui.code_editor import CodeEditor, TextArea
from flowstudio.ui.inspector.controls import Dropdown, TextBox, grow_with_text, show_menu, small_button
from flowstudio.ui.inspector.editor import Editor, Owner
from flowstudio.ui.inspector.slots import Slot, caption_of, default_of
from flowstudio.ui.theme import SPACE
from flowstudio.ui.widgets import plain_caption, row

Key = str | int | None

UNITS = {"ms": 1, "seconds": 1000, "minutes": 60_000, "hours": 3_600_000, "days": 86_400_000}
_TYPING_PAUSE_MS = 300
_NEW = object()
_NUMBER = r"[-+]?(?:\d{1,30}\.?\d{0,30}|\.\d{1,30})(?:[eE][-+]?\d{1,2})?"


def read_number(text: str) -> Decimal:
    if not re.fullmatch(_NUMBER, text.strip()):
        raise ValueError("Type a number, such as 3 or 1.5.")
    return Decimal(text.strip())


def _plain(number: Decimal) -> int | float:
    return int(number) if number == int(number) else float(number)


class TextEditor(Editor):
    typed = True
    _newline = "\n"
    _waiting: QTimer | None = None

    def __init__(self, owner: Owner, key: Key, slot: Slot) -> None:
        super().__init__(owner, key, slot)
        self.box = self.input = self.make_box()
        self.box.setPlaceholderText(slot.placeholder)
        self.box.spell_field = self.spell_field
        self.box.textChanged.connect(self._on_typed)
        self.box.left.connect(self.flush)
        self.box.left.connect(self.context.editing_finished)
        if isinstance(self.box, TextBox):
            self.box.offer_paste = self.offer_paste
        if self.context.history:
            self.box.use_history(self._undo, self.context.history[1])
        self.line = row(self.box, gap=1)
        self.body.addLayout(self.line)
        if slot.kind is Kind.FLOW:
            self.box.setPlaceholderText("Type a flow's name, or press Down")
        if slot.kind is Kind.FLOW or slot.extra("suggestions"):
            self.add_button("chevron-down", f"Choose {slot.title.lower()}", self._suggest)
            if isinstance(self.box, TextBox):
                self.box.list_choices = self._suggest

    @property
    def lines(self) -> int:
        tall = Mark.TALL in self.slot.spec.marks and not self.slot.is_item
        return 3 if tall or self.slot.kind is Kind.MULTILINE else 1

    def make_box(self) -> TextArea:
        return TextBox(self, self.lines)

    def spell_field(self, source: str) -> str:
        return self.context.dropped(self, source)

    def add_button(self, icon_name: str, tip: str, clicked: Any) -> QToolButton:
        button = small_button(icon_name, tip, clicked)
        button.setFixedSize(26, 28)
        self.line.addWidget(button, alignment=Qt.AlignmentFlag.AlignTop)
        return button

    def display(self, value: Any) -> None:
        text = "" if value is None else value if isinstance(value, str) else json.dumps(value)
        # The box knows one kind of line ending, and an edit must not change the kind that the text had.
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self.box.set_text(text.replace("\r\n", "\n"))

    def read(self) -> Any:
        return self.box.text().replace("\n", self._newline) or (None if self.slot.optional else "")

    def enter(self, text: str) -> None:
        """Replaces the text as an undo step of its own."""
        self.context.editing_finished()
        self.box.set_text(text)
        self.commit()
        self.context.editing_finished()

    def flush(self) -> None:
        if self._waiting and self._waiting.isActive():
            self._waiting.stop()
            self.commit()

    def _on_typed(self) -> None:
        if not self.context.is_costly(self):
            self.commit()
            return
        if self._waiting is None:
            self._waiting = QTimer(self, singleShot=True, interval=_TYPING_PAUSE_MS)
            self._waiting.timeout.connect(self.commit)
        self._waiting.start()

    def _undo(self) -> None:
        self.flush()
        if self.problem:
            self.revert()
        elif self.context.history:
            self.context.history[0]()

    def _suggest(self) -> None:
        flows = self.context.sources.flows
        names = self.slot.extra("suggestions") or (flows() if flows else [])
        typed = self.box.text().strip().casefold()
        ranked = sorted(map(str, names), key=lambda name: typed not in name.casefold())
        show_menu(self.box, [(name, name) for name in ranked], self.enter)


class NumberEditor(TextEditor):
    def __init__(self, owner: Owner, key: Key, slot: Slot) -> None:
        super().__init__(owner, key, slot)
        self.when_empty = None if slot.optional else 0 if slot.is_item else default_of(slot.spec)
        if self.when_empty is not None:
            self.box.setPlaceholderText(str(self.when_empty))

    def read(self) -> Any:
        return _plain(read_number(self.box.text())) if self.box.text().strip() else self.when_empty


class DurationEditor(TextEditor):
    """Stores milliseconds. A unit may also be typed, as in 90s or 2 h."""

    def __init__(self, owner: Owner, key: Key, slot: Slot) -> None:
        super().__init__(owner, key, slot)
        self.unit = Dropdown(self)
        self.unit.offer(list(UNITS.items()))
        self.unit.setAccessibleName(f"Unit of {slot.title}")
        self.unit.currentIndexChanged.connect(self.commit)
        self.line.addWidget(self.unit)

    def take_name(self) -> None:
        super().take_name()
        self.unit.setObjectName(f"{self.box.objectName()}#unit")

    def display(self, value: Any) -> None:
        size = max((size for size in UNITS.values() if value % size == 0), default=1) if value else 1000
        self.unit.choose(size)
        super().display(None if value is None else _plain(Decimal(str(value)) / size))

    def read(self) -> Any:
        text = self.box.text().strip().lower()
        if not text:
            return None
        number = text.rstrip("abcdefghijklmnopqrstuvwxyz")
        amount = read_number(number)
        if typed := text[len(number) :]:
            names = {
                "minutes": 60_000,
                "mins": 60_000,
                "secs": 1000,
                "hrs": 3_600_000,
                "milliseconds": 1,
            } | UNITS
            size = next((size for name, size in names.items() if name.startswith(typed)), None)
            if size is None:
                raise ValueError(f"The units are {', '.join(UNITS)}.")
            self.unit.choose(size)
        return _plain(amount * self.unit.chosen)


class PythonEditor(TextEditor):
    def make_box(self) -> TextArea:
        box = CodeEditor(self, "python")
        grow_with_text(box, 8)
        return box


class JsonEditor(TextEditor):
    def make_box(self) -> TextArea:
        self.code = CodeEditor(self, "json")
        grow_with_text(self.code, 3)
        return self.code

    def display(self, value: Any) -> None:
        self.box.set_text("" if value is None else json.dumps(value, indent=2, ensure_ascii=False))

    def read(self) -> Any:
        if not self.box.text().strip():
            return self.slot.container() if self.slot.container and not self.slot.optional else None
        try:
            return load_json(self.box.text())
        except UnreadableError as error:
            if error.line:
                self.code.show_error(error.line, error.column or 1)
            raise ValueError(str(error)) from None


class SecretEditor(Editor):
    typed = True

    def __init__(self, owner: Owner, key: Key, slot: Slot) -> None:
        super().__init__(owner, key, slot)
        self.field = self.input = QLineEdit(self)
        self.field.setMaxLength(2**31 - 1)  # the default would cut a long key short without a word
        self.field.setEchoMode(QLineEdit.EchoMode.Password)
        self.field.setPlaceholderText(slot.placeholder)
        self.field.textEdited.connect(self.commit)
        self.field.editingFinished.connect(self.context.editing_finished)
        self.body.addWidget(self.field)

    def display(self, value: Any) -> None:
        self.field.setText(value or "")

    def read(self) -> Any:
        return self.field.text() or (None if self.slot.optional else "")


class SwitchEditor(Editor):
    def __init__(self, owner: Owner, key: Key, slot: Slot) -> None:
        super().__init__(owner, key, slot)
        self.check = self.input = QCheckBox("" if slot.is_item else plain_caption(slot.title), self)
        self.check.setProperty("edits", True)
        self.check.setMinimumWidth(1)
        self.check.clicked.connect(self.commit)
        self.body.addWidget(self.check, alignment=Qt.AlignmentFlag.AlignLeft)

    def display(self, value: Any) -> None:
        self.check.setChecked(bool(value))

    def read(self) -> Any:
        return self.check.isChecked()


class ChoiceEditor(Editor):
    def __init__(self, owner: Owner, key: Key, slot: Slot) -> None:
        super().__init__(owner, key, slot)
        self.dropdown = self.input = Dropdown(self)
        self.dropdown.currentIndexChanged.connect(self.commit)
        self.line = row(self.dropdown, gap=1)
        self.body.addLayout(self.line)

    def options(self) -> list[tuple[str, Any]]:
        choices = [(caption_of(choice), choice) for choice in self.slot.choices or (True, False)]
        return [("Not set", None), *choices] if self.slot.optional else choices

    def display(self, value: Any) -> None:
        self.dropdown.offer(self.options())
        self.dropdown.choose(value)

    def read(self) -> Any:
        return self.dropdown.chosen


class ConnectionEditor(ChoiceEditor):
    def __init__(self, owner: Owner, key: Key, slot: Slot) -> None:
        super().__init__(owner, key, slot)
        self.dropdown.opening.connect(self.refresh_data)
        if manage := self.context.sources.manage_connections:
            button = small_button(
                "settings-2", "Manage connections", lambda: manage(slot.spec.connection_kinds)
            )
            button.setFixedSize(26, 28)
            self.line.addWidget(button)

    def options(self) -> list[tuple[str, Any]]:
        listed, kinds = self.context.sources.connections, self.slot.spec.connection_kinds
        options: list[tuple[str, Any]] = [("No connection", "")]
        for connection_id, name, kind in listed() if listed else ():
            if not kinds or kind in kinds or connection_id == self.value:
                options.append((name, connection_id))
        if self.value and all(value != self.value for _, value in options):
            options.append(("Missing connection", self.value))
        return [*options, ("New connection…", _NEW)] if self.context.sources.new_connection else options

    def commit(self) -> None:
        if self.dropdown.chosen is _NEW and (create := self.context.sources.new_connection):
            self.display(self.value)
            create(self.slot.spec.connection_kinds)
        else:
            super().commit()

    def refresh_data(self) -> None:
        if not self.problem and not self.dropdown.view().isVisible():
            self.display(self.value)


class ChipsEditor(Editor):
    """Any number of a few choices, such as the days of the week."""

    def __init__(self, owner: Owner, key: Key, slot: Slot) -> None:
        super().__init__(owner, key, slot)
        choices = slot.item().choices
        across = max(1, min(7, 36 // (max(len(caption_of(choice)) for choice in choices) + 2)))
        grid = QGridLayout()
        grid.setSpacing(SPACE)
        self.body.addLayout(grid)
        self.chips: dict[Any, QToolButton] = {}
        for index, choice in enumerate(choices):
            chip = self.chips[choice] = QToolButton(self)
            chip.setText(plain_caption(caption_of(choice)))
            chip.setAccessibleName(caption_of(choice))
            chip.setCheckable(True)
            chip.setProperty("chip", True)
            chip.setProperty("edits", True)
            chip.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            chip.clicked.connect(self.commit)
            grid.addWidget(chip, *divmod(index, across))

    def display(self, value: Any) -> None:
        for choice, chip in self.chips.items():
            chip.setChecked(choice in (value or ()))

    def read(self) -> Any:
        return [choice for choice, chip in self.chips.items() if chip.isChecked()]

    def focus(self) -> None:
        next(iter(self.chips.values())).setFocus()
