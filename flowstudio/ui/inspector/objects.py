"""A model's fields, one under another, each made when it is first shown."""

from typing import Any

from pydantic import BaseModel
from PySide6.QtWidgets import QWidget

from flowstudio.graph.configs import ActionConfig
from flowstudio.graph.fields import FieldSpec, Kind, Mark, field_specs
from flowstudio.ui.icons import icon
from flowstudio.ui.inspector.controls import link_button
from flowstudio.ui.inspector.editor import Editor, Factory, Owner, note_label, set_note
from flowstudio.ui.inspector.scalars import Key, SwitchEditor
from flowstudio.ui.inspector.slots import Slot, as_json, default_of
from flowstudio.ui.widgets import ElidedLabel, column, row
from flowstudio.ui.wording import unmarked

_NAME = "<name>"  # in a description, it stands for what the field holds


class _FieldRow(QWidget):
    def __init__(self, parent: QWidget, editor: Editor) -> None:
        super().__init__(parent)
        self.editor = editor
        lines = column(gap=1)
        if not isinstance(editor, SwitchEditor):
            title = row(ElidedLabel(editor.slot.title, "field"), None)
            if editor.accessory:
                title.addWidget(editor.accessory)
            lines.addLayout(title)
        lines.addWidget(editor)
        if isinstance(editor, ObjectEditor):
            editor.body.setContentsMargins(10, 10, 10, 10)
            editor.setProperty("item", True)
        self._about = unmarked(editor.slot.spec.info.description or "")
        if self._about:
            self._hint = note_label(self._about)
            lines.addWidget(self._hint)
        self.setLayout(lines)

    def load(self, value: Any) -> None:
        self.editor.load(value)
        if _NAME in self._about:
            name = value if isinstance(value, str) and value.isidentifier() else _NAME
            set_note(self._hint, self._about.replace(_NAME, name), "hint")


def _in_order(model: type[BaseModel], skip: frozenset[str]) -> list[FieldSpec]:
    """A block's own fields come before those that every action has."""
    shared = ActionConfig.model_fields if issubclass(model, ActionConfig) else {}
    specs = [
        spec
        for spec in field_specs(model)
        if spec.key not in skip and Mark.HIDDEN not in spec.marks and spec.kind is not Kind.GRAPH
    ]
    return sorted(specs, key=lambda spec: (Mark.ADVANCED in spec.marks, spec.name in shared))


class ObjectEditor(Editor):
    def __init__(
        self,
        owner: Owner,
        key: Key,
        slot: Slot,
        factory: Factory,
        model: type[BaseModel],
        skip: frozenset[str] = frozenset(),
    ) -> None:
        super().__init__(owner, key, slot)
        self.model = model
        self._factory = factory
        self._specs = _in_order(model, skip)
        self._defaults = {spec.key: default_of(spec) for spec in field_specs(model)}
        keys = {spec.name: spec.key for spec in field_specs(model)}
        self._rules = {
            spec.key: [(keys[rule.field], as_json(rule.values)) for rule in spec.shown_when]
            for spec in self._specs
        }
        self._rows: dict[str, _FieldRow] = {}
        self._visible: list[str] = []
        self._fields = column(gap=2 if slot.is_item else 4)
        self.body.addLayout(self._fields)
        self._unfolded = False
        self.fold = link_button("chevron-right", "Advanced", self._toggle_fold)
        self.fold.setProperty("edits", False)
        self._fold_row = QWidget(self)
        self._fold_row.setLayout(row(self.fold, None))
        self._fields.addWidget(self._fold_row)

    def parts(self) -> list[Editor]:
        return [self._rows[spec.key].editor for spec in self._specs if spec.key in self._rows]

    def part_at(self, key: str | int, *, unfold: bool) -> Editor | None:
        if (
            unfold
            and any(s.key == key and Mark.ADVANCED in s.marks for s in self._specs)
            and not self._unfolded
        ):
            self._toggle_fold()
        return self._rows[key].editor if isinstance(key, str) and key in self._visible else None

    def take_name(self) -> None:
        super().take_name()
        self.fold.setObjectName(f"{self.objectName()}#advanced")

    def focus(self) -> None:
        if self._visible:
            self._rows[self._visible[0]].editor.focus()

    def display(self, value: Any) -> None:
        values = self._defaults | (value or {})
        applying = [
            s for s in self._specs if all(values[key] in allowed for key, allowed in self._rules[s.key])
        ]
        advanced = [spec for spec in applying if Mark.ADVANCED in spec.marks]
        visible = [spec.key for spec in applying if self._unfolded or Mark.ADVANCED not in spec.marks]
        if visible != self._visible:
            self._visible = visible
            for index, spec in enumerate(self._specs):
                if spec.key in visible and spec.key not in self._rows:
                    self._make_row(index, spec)
            for key, field in self._rows.items():
                field.setVisible(key in visible)
        for key, field in self._rows.items():
            field.load(values[key])
        # Settings that are folded away still act, so the fold says how many there are.
        changed = sum(values[spec.key] != self._defaults[spec.key] for spec in advanced)
        self.fold.setText(f"Advanced · {changed} set" if changed else "Advanced")
        self._fold_row.setVisible(bool(advanced))

    def accept(self, child: Editor, value: Any, origin: Editor) -> None:
        self.propose({**(self.value or {}), child.key: value}, origin)
        self.display(self.value)

    def _make_row(self, index: int, spec: FieldSpec) -> None:
        field = self._rows[spec.key] = _FieldRow(self, self._factory(self, spec.key, Slot.of(spec)))
        before = sum(other.key in self._rows for other in self._specs[:index])
        self._fields.insertWidget(before + (Mark.ADVANCED in spec.marks), field)
        self.reshaped()

    def _toggle_fold(self) -> None:
        self._unfolded = not self._unfolded
        self.fold.setIcon(icon("chevron-down" if self._unfolded else "chevron-right"))
        self.display(self.value)
        self.committed()
