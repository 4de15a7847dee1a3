"""Lists, with items to add, remove and reorder."""

import re
from typing import Any

from pydantic import BaseModel, ValidationError
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QFrame, QWidget

from flowstudio.graph.fields import field_specs
from flowstudio.graph.sources import Source
from flowstudio.ui.inspector.controls import TextBox, scroll_to, show_menu, small_button
from flowstudio.ui.inspector.editor import Editor, Factory, Owner
from flowstudio.ui.inspector.objects import ObjectEditor
from flowstudio.ui.inspector.rows import RowsEditor
from flowstudio.ui.inspector.scalars import Key
from flowstudio.ui.inspector.slots import Slot, arms_of, caption_of, defaults_of, is_model
from flowstudio.ui.theme import SPACE
from flowstudio.ui.widgets import column, plain_caption, plain_label, row


def tags_of(models: list[type[BaseModel]]) -> tuple[str, dict[Any, type[BaseModel]]] | None:
    """The key that tells these models apart, and the model for each of its values."""
    for key in (spec.key for spec in field_specs(models[0])):
        tags = {
            tag: model
            for model in models
            for spec in field_specs(model)
            if spec.key == key and len(choices := Slot.of(spec).choices) == 1
            for tag in choices
        }
        if len(tags) == len(models):
            return key, tags
    return None


def _noun(model: type[BaseModel]) -> str:
    return str(
        model.model_config.get("title") or re.findall(r"[A-Z]?[^A-Z]*", model.__name__)[-2]
    ).capitalize()


class _Item(QFrame):
    def __init__(self, items: "ListEditor", editor: Editor) -> None:
        super().__init__(items)
        self.editor = editor
        self.panel: QWidget | None = None
        self.panel_key: object = None
        self.up = small_button("chevron-up", "Move up", lambda: items.move_item(self, -1))
        self.down = small_button("chevron-down", "Move down", lambda: items.move_item(self, 1))
        self.remove = small_button("x", "Remove", lambda: items.remove(self))
        buttons = row(self.up, self.down, self.remove, gap=0)
        self.caption = None
        if isinstance(editor, ObjectEditor):
            self.setProperty("item", True)
            self.caption = plain_label("", "strong")
            self.body = column(row(self.caption, None, buttons), editor, gap=1)
            self.body.setContentsMargins(10, 6, 10, 10)
        else:
            buttons.setContentsMargins(0, 3, 0, 0)
            self.body = row(editor, buttons, gap=1)
            self.body.setStretch(0, 1)
            self.body.setAlignment(buttons, Qt.AlignmentFlag.AlignTop)
        self.setLayout(self.body)


class ListEditor(RowsEditor):
    def __init__(self, owner: Owner, key: Key, slot: Slot, factory: Factory) -> None:
        super().__init__(owner, key, slot, factory)
        self._item_slot = slot.item()
        arms = self._item_slot.arms
        self._models: list[type[BaseModel]] = arms if all(map(is_model, arms)) else []
        self._tags = tags_of(self._models) if len(self._models) > 1 else None
        self.items: list[_Item] = []
        if self._models:
            self.rows.setSpacing(2 * SPACE)
        if len(self._models) == 1:
            self.add_button.setText(plain_caption(f"Add {_noun(self._models[0]).lower()}"))
        elif self._tags:
            *others, last = (caption_of(tag).lower() for tag in self._tags[1])
            self.add_button.setText(plain_caption(f"Add {', '.join(others)} or {last}"))

    def row_editors(self) -> list[Editor]:
        return [item.editor for item in self.items]

    def display_rows(self, value: Any) -> None:
        shown = value or []
        while len(self.items) > len(shown):
            self._drop(self.items[-1])
        for index, item_value in enumerate(shown):
            editor = self.items[index].editor if index < len(self.items) else None
            if isinstance(editor, ObjectEditor) and editor.model is not self._model_for(item_value):
                self._drop(self.items[index])
                editor = None
            (editor or self._insert(index, item_value)).load(item_value)
        self._number()

    def accept_row(self, child: Editor, value: Any, origin: Editor) -> None:
        values = list(self.value)
        values[self.parts().index(child)] = value
        self.propose(values, origin)

    def take_name(self) -> None:
        super().take_name()
        for index, item in enumerate(self.items):
            for name, button in (("up", item.up), ("down", item.down), ("remove", item.remove)):
                button.setObjectName(f"{self.objectName()}.{index}#{name}")

    def append(self, item_value: Any) -> None:
        values = [*(self.value or []), item_value]
        # The row comes first, so that what is missing from it can be said beside its fields.
        self.display_rows(values)
        if self._restructure(values):
            item = self.items[-1]
            item.editor.focus()
            if isinstance(box := item.focusWidget(), TextBox):
                box.selectAll()  # typing replaces a made-up name
            QTimer.singleShot(0, item, lambda: scroll_to(item))

    def remove(self, item: _Item) -> None:
        index = self.items.index(item)
        self._drop(item)
        self._restructure([*self.value[:index], *self.value[index + 1 :]])

    def move_item(self, item: _Item, by: int) -> None:
        index = self.items.index(item)
        if 0 <= index + by < len(self.items):
            values = list(self.value)
            values.insert(index + by, values.pop(index))
            # The row itself moves, and takes its focus and any unapplied text along.
            self.items.insert(index + by, self.items.pop(index))
            self.rows.removeWidget(item)
            self.rows.insertWidget(index + by, item)
            self._restructure(values)

    def refresh_data(self) -> None:
        make_panel = self.context.sources.source_panel
        if make_panel is None or self._models != arms_of(Source):
            return
        for index, item in enumerate(self.items):
            if item.panel_key == (index, item.editor.value):
                continue
            item.panel_key = (index, item.editor.value)
            if item.panel is not None:
                item.panel.hide()
                item.panel.deleteLater()
            try:
                source = self._model_for(item.editor.value).model_validate(item.editor.value)
            except ValidationError:
                item.panel = None
                continue
            item.panel = make_panel(item, source, index)
            if item.panel is not None:
                item.body.addWidget(item.panel)
                self.reshaped()

    def _restructure(self, values: list[Any]) -> bool:
        self._number()
        done = self.attempt(lambda: values)
        self.display_rows(self.value)
        # No text is waiting here, so a refusal is a remark and not a draft.
        self.issue, self.problem = (self.problem, "error") if self.problem else None, ""
        self.show_note()
        self.committed()
        return done

    def add(self) -> None:
        if self._tags:
            key, models = self._tags
            options = [(caption_of(tag), {**defaults_of(model), key: tag}) for tag, model in models.items()]
            show_menu(self.add_button, options, self.append)
        else:
            self.append(self._fresh_item())

    def _fresh_item(self) -> Any:
        fresh, slot = self.context.fresh_item(self.path, self.value or []), self._item_slot
        if fresh is None:
            return slot.blank()
        return slot.blank() | fresh if self._models else fresh

    def _model_for(self, value: Any) -> type[BaseModel]:
        return self._tags[1][value[self._tags[0]]] if self._tags else self._models[0]

    def _insert(self, index: int, value: Any) -> Editor:
        if self._models:
            skip = frozenset(self._tags[:1] if self._tags else ())
            model = self._model_for(value)
            editor: Editor = ObjectEditor(self, index, self._item_slot, self.factory, model, skip)
        else:
            editor = self.factory(self, index, self._item_slot)
        item = _Item(self, editor)
        self.items.insert(index, item)
        self.rows.insertWidget(index, item)
        item.show()
        self.reshaped()
        return editor

    def _drop(self, item: _Item) -> None:
        self.items.remove(item)
        self.discard(item)

    def _number(self) -> None:
        for index, item in enumerate(self.items):
            editor = item.editor
            if editor.key != index:
                editor.key = index
                self.reshaped()
            item.up.setVisible(len(self.items) > 1)
            item.down.setVisible(len(self.items) > 1)
            if item.caption and isinstance(editor, ObjectEditor):
                tag = self._tags and caption_of(editor.value[self._tags[0]])
                item.caption.setText(tag or f"{_noun(editor.model)} {index + 1}")
