"""Picks the editor for a slot, from its kind and its Python type."""

import datetime
import pathlib
import uuid
from typing import Any

from pydantic import AnyUrl, SecretStr

from flowstudio.graph.fields import DYNAMIC_KINDS, Kind, Mark
from flowstudio.ui.inspector import scalars
from flowstudio.ui.inspector.conditions import ConditionEditor
from flowstudio.ui.inspector.editor import Editor, Factory, Owner
from flowstudio.ui.inspector.expressions import SourceEditor, path_editor
from flowstudio.ui.inspector.lists import ListEditor, tags_of
from flowstudio.ui.inspector.mappings import MapEditor, StructureEditor
from flowstudio.ui.inspector.objects import ObjectEditor
from flowstudio.ui.inspector.slots import Slot, is_model

_BY_KIND: dict[Kind, Factory] = {
    Kind.MULTILINE: scalars.TextEditor,
    Kind.FLOW: scalars.TextEditor,
    Kind.DURATION: scalars.DurationEditor,
    Kind.CONNECTION: scalars.ConnectionEditor,
    Kind.CODE: scalars.PythonEditor,
    Kind.PATH: path_editor,
}
_WRITTEN_AS_TEXT = (str, datetime.date, datetime.time, uuid.UUID, AnyUrl)


def make_editor(owner: Owner, key: scalars.Key, slot: Slot) -> Editor:
    return _factory_for(slot)(owner, key, slot)


def _factory_for(slot: Slot) -> Factory:
    arms, marks = slot.arms, slot.spec.marks
    if slot.kind is Kind.JSON:
        return scalars.JsonEditor
    if slot.kind in (Kind.DATA, Kind.EXPRESSIONS) and Any in (slot.item() if slot.container else slot).arms:
        return StructureEditor
    if slot.container is list:
        item = slot.item()
        if item.choices:
            return scalars.ChipsEditor
        if len(item.arms) > 1 and all(map(is_model, item.arms)) and not tags_of(item.arms):
            return scalars.JsonEditor
        return _list_editor
    if slot.container is dict:
        return scalars.JsonEditor if _factory_for(slot.item()) is scalars.JsonEditor else _map_editor
    if len(arms) == 1 and is_model(arms[0]):
        return lambda owner, key, slot: ObjectEditor(owner, key, slot, make_editor, arms[0])
    if slot.kind in _BY_KIND:
        return _BY_KIND[slot.kind]
    if slot.kind in DYNAMIC_KINDS:
        return ConditionEditor if Mark.YES_OR_NO in marks and not slot.is_item else SourceEditor
    if arms == [bool] and not slot.optional:
        return scalars.SwitchEditor
    if slot.choices or arms == [bool]:
        return scalars.ChoiceEditor
    if set(arms) <= {int, float}:
        return scalars.NumberEditor
    if arms == [SecretStr] or slot.extra("format") == "password":
        return scalars.SecretEditor
    if arms == [pathlib.Path] or marks & {Mark.FOLDER, Mark.NEW_FILE}:
        return path_editor
    if all(isinstance(arm, type) and issubclass(arm, _WRITTEN_AS_TEXT) for arm in arms):
        return scalars.TextEditor
    return scalars.JsonEditor


def _list_editor(owner: Owner, key: scalars.Key, slot: Slot) -> Editor:
    return ListEditor(owner, key, slot, make_editor)


def _map_editor(owner: Owner, key: scalars.Key, slot: Slot) -> Editor:
    return MapEditor(owner, key, slot, make_editor)
