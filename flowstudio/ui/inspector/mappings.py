"""Rows of name and value, and JSON whose strings are templates or expressions."""

import json
import re
from dataclasses import replace
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from flowstudio.graph.fields import Kind
from flowstudio.ui.data.segments import Segments
from flowstudio.ui.inspector.controls import small_button
from flowstudio.ui.inspector.editor import UNSET, Editor, Factory, Owner
from flowstudio.ui.inspector.expressions import SourceEditor
from flowstudio.ui.inspector.rows import MAX_ROWS, RowsEditor
from flowstudio.ui.inspector.scalars import JsonEditor, Key, TextEditor
from flowstudio.ui.inspector.slots import Slot
from flowstudio.ui.widgets import plain_tooltip, row

FIELDS, TEXT, JSON = "Fields", "Text", "JSON"


class _NameEditor(TextEditor):
    def take_name(self) -> None:
        super().take_name()
        self.box.setObjectName(".".join(map(str, self.path)) + "#name")


class _Entry(QWidget):
    """Its value editor's key is the name that was last applied, or "" while there is none."""

    def __init__(self, entries: "MapEditor", value: Editor) -> None:
        super().__init__(entries)
        example = entries.slot.example
        hint = str(next(iter(example))) if isinstance(example, dict) and example else ""
        self.name = _NameEditor(
            entries,
            "",
            replace(entries.slot.as_text(Kind.PLAIN, f"{entries.slot.title} name", hint), hint="Name"),
        )
        self.value = value
        self.loaded = False
        self.remove = small_button("x", "Remove", lambda: entries.remove(self))
        self.remove.setFixedSize(22, 28)
        line = row(gap=1)
        for widget, stretch in ((self.name, 2), (value, 3), (self.remove, 0)):
            line.addWidget(widget, stretch, Qt.AlignmentFlag.AlignTop)
        self.setLayout(line)

    def rename(self, name: str) -> None:
        self.name.key = self.value.key = name


class MapEditor(RowsEditor):
    def __init__(self, owner: Owner, key: Key, slot: Slot, factory: Factory) -> None:
        super().__init__(owner, key, slot, factory)
        self.entries: list[_Entry] = []

    def row_editors(self) -> list[Editor]:
        return [editor for entry in self.entries for editor in (entry.name, entry.value)]

    def part_at(self, key: str | int, *, unfold: bool) -> Editor | None:
        return next((entry.value for entry in self.entries if entry.value.key == key), None)

    def display_rows(self, value: Any) -> None:
        pairs = list((value or {}).items())
        drafts = [e for e in self.entries if e.name.value == "" and (e.name.problem or e.value.problem)]
        self.entries = [entry for entry in self.entries if entry not in drafts]
        while len(self.entries) > len(pairs):
            self.discard(self.entries.pop())
        for index, (name, item) in enumerate(pairs):
            entry = self.entries[index] if index < len(self.entries) else self._append()
            entry.loaded = True
            entry.rename(name)
            entry.name.load(name)
            entry.value.load(item)
        self.entries += drafts
        self.reshaped()

    def add(self) -> None:
        entry = self._append()
        entry.name.load("")
        entry.value.load(self.slot.item().blank())
        self.reshaped()
        self.committed()
        entry.name.focus()

    def remove(self, entry: _Entry) -> None:
        self.entries.remove(entry)
        self.discard(entry)
        if not self.attempt(self.read):
            self.revert()
        self.committed()

    def read(self) -> Any:
        # A file may have given one entry the empty name, which is kept for as long as it has a value.
        named = (e for e in self.entries if e.name.value or (e.value.value and e.loaded))
        return {entry.name.value: entry.value.value for entry in named}

    def accept_row(self, child: Editor, value: Any, origin: Editor) -> None:
        entry = next(entry for entry in self.entries if child in (entry.name, entry.value))
        name = entry.name.value
        if not name and entry.value.value != self.slot.item().blank():
            raise ValueError("It needs a name.")
        if name and any(other.name.value == name for other in self.entries if other is not entry):
            raise ValueError("Another row has this name.")
        self.propose(self.read(), origin)
        if entry.value.key != name:
            entry.rename(name)
            entry.name.take_names()
            entry.value.take_names()

    def _append(self) -> _Entry:
        item = self.slot.item()
        item = replace(item, title=f"{self.slot.title} value", hint="Value")
        entry = _Entry(self, self.factory(self, "", item))
        self.rows.insertWidget(len(self.entries), entry)
        self.entries.append(entry)
        entry.show()
        return entry


class _CellEditor(SourceEditor):
    """A string within JSON. A number, a boolean or null is shown as the text that gives it."""

    def display(self, value: Any) -> None:
        if not isinstance(value, str):
            value = f"{{{{ {json.dumps(value)} }}}}" if self.template else json.dumps(value)
        super().display(value)


class _RawEditor(JsonEditor):
    def spell_field(self, source: str) -> str:
        quoted = json.dumps(
            f"{{{{ {source} }}}}" if self.slot.kind is Kind.DATA else source, ensure_ascii=False
        )
        in_string = re.sub(r"\\.", "", self.box.before_cursor()).count('"') % 2
        return quoted[1:-1] if in_string else quoted


class StructureEditor(Editor):
    """One value in three guises. Changing the guise never changes the value."""

    typed = True  # so that a validator that turns typed text into fields does not switch the guise midway

    def __init__(self, owner: Owner, key: Key, slot: Slot) -> None:
        super().__init__(owner, key, slot)
        self._text_mode = TEXT if slot.kind is Kind.DATA else "Expression"
        names = [FIELDS, JSON] if slot.container else [FIELDS, self._text_mode, JSON]
        self.modes = self.accessory = Segments(names, self)
        self.modes.chosen.connect(self._on_mode)
        self._pages: dict[str, Editor] = {}
        self._page: Editor | None = None
        self._chosen = ""

    def parts(self) -> list[Editor]:
        return [self._page] if self._page else []

    def part_at(self, key: str | int, *, unfold: bool) -> Editor | None:
        return self._page.part_at(key, unfold=unfold) if self._page else None

    def take_name(self) -> None:
        self.modes.setObjectName(".".join(map(str, self.path)) + "#mode")

    def forget(self) -> None:
        super().forget()
        self._chosen = ""

    def display(self, value: Any) -> None:
        fitting = self._offer_modes(value)
        first = self._text_mode if isinstance(self.slot.example, str) else FIELDS
        mode = next(mode for mode in (self._chosen, first, *fitting) if mode in fitting)
        if mode not in self._pages:
            self._pages[mode] = self._make_page(mode)
            self.body.insertWidget(0, self._pages[mode])
        page = self._pages[mode]
        if page is not self._page:
            if self._page:
                self._page.hide()
                self._page.input.setObjectName("")
            self._page = page
            page.value = UNSET
            page.show()
            self.modes.choose(mode)
            self.reshaped()
        page.load(value if value or mode == JSON else {} if mode == FIELDS else "")

    def accept(self, child: Editor, value: Any, origin: Editor) -> None:
        self._chosen = self.modes.current
        emptied = self._chosen != JSON and not value and not self.slot.container
        self.propose(None if emptied else value, origin)
        self._offer_modes(self.value, keep=self._chosen)

    def _offer_modes(self, value: Any, keep: str = JSON) -> list[str]:
        empty = value in (None, "", {})
        flat = isinstance(value, dict) and not any(isinstance(item, dict | list) for item in value.values())
        fits = {
            FIELDS: self.slot.container is not list and (empty or (flat and len(value) <= MAX_ROWS)),
            self._text_mode: empty or isinstance(value, str),
            JSON: True,
            keep: True,
        }
        for mode, button in self.modes.buttons.items():
            if button.isEnabled() != fits[mode]:
                button.setEnabled(fits[mode])
                button.setToolTip(
                    "" if fits[mode] else plain_tooltip("Clear the value to enter it this way.")
                )
        return [mode for mode in self.modes.buttons if fits[mode]]

    def _make_page(self, mode: str) -> Editor:
        if mode == JSON:
            return _RawEditor(self, None, self.slot)
        if mode == FIELDS:
            example = self.slot.example if isinstance(self.slot.example, dict) else None
            return MapEditor(
                self, None, replace(self.slot, annotation=dict[str, str], example=example), _CellEditor
            )
        return SourceEditor(self, None, replace(self.slot, annotation=str))

    def _on_mode(self, mode: str) -> None:
        waiting = next((editor for editor in self.walk() if editor.problem), None)
        if waiting:
            # Leaving would hide text that was never applied.
            self.modes.choose(next(name for name, page in self._pages.items() if page is self._page))
            waiting.focus()
            return
        self._chosen = mode
        self.display(self.value)
        self.committed()
