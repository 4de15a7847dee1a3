"""Field types for configs. A field's kind decides its editor, its validation and how a run resolves it."""

import functools
import json
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, GetPydanticSchema
from pydantic.fields import FieldInfo


class Kind(Enum):
    PLAIN = auto()  # taken as written; the Python type picks the editor
    MULTILINE = auto()
    JSON = auto()
    DURATION = auto()
    CONNECTION = auto()
    CODE = auto()
    FLOW = auto()  # the name or id of another flow
    GRAPH = auto()  # edited on the canvas
    TEXT = auto()  # a template; the block receives text
    URL = auto()  # a template whose interpolated parts are percent-encoded
    HTML = auto()  # a template whose interpolated parts are escaped, unless it is a lone {{ }}
    PATH = auto()  # a template that cannot leave its folder; the block receives an absolute path
    DATA = auto()  # JSON whose strings are templates at any depth; a lone {{ }} keeps its value's type
    EXPRESSION = auto()  # the block receives its value, or None while it is unfilled
    EXPRESSIONS = auto()  # JSON whose strings are expressions at any depth
    CONDITION = auto()  # an expression or a $predicate
    ITEM_EXPRESSION = auto()  # may read `item` and `index`; the block receives a function of the two

    __hash__ = object.__hash__  # Enum's own is written in Python, and each field of each node is looked up


TEMPLATE_KINDS = frozenset({Kind.TEXT, Kind.URL, Kind.HTML, Kind.PATH, Kind.DATA})
EXPRESSION_KINDS = frozenset({Kind.EXPRESSION, Kind.EXPRESSIONS, Kind.CONDITION, Kind.ITEM_EXPRESSION})
DYNAMIC_KINDS = TEMPLATE_KINDS | EXPRESSION_KINDS
ITEM_ROOTS = frozenset({"item", "index"})


class Mark(Enum):
    ESSENTIAL = auto()  # while this is shown and empty, the action is "not configured"
    ADVANCED = auto()  # folded away in the inspector
    HIDDEN = auto()  # edited on the canvas, not in the inspector
    TALL = auto()  # several lines are the usual case
    YES_OR_NO = auto()  # an expression used as a test, so the condition builder applies
    FOLDER = auto()  # a path that names a folder
    NEW_FILE = auto()  # a path that need not exist yet


class ShownWhen:
    """The field matters only while another one has one of these values; otherwise it is ignored."""

    def __init__(self, field: str, *values: object) -> None:
        self.field = field
        self.values = values


@dataclass(frozen=True)
class ConnectionKinds:
    """The kinds of connection that a reference may name."""

    kinds: tuple[str, ...]


def _uuid_or_empty(text: str) -> str:
    if text and str(uuid.UUID(text)) != text.lower():
        raise ValueError("a connection is named by its uuid, or left empty")
    return text


def _literal_as_source(raw: object) -> object:
    if raw is None:
        return ""
    return json.dumps(raw) if isinstance(raw, int | float) else raw


def _empty_as_none(raw: object) -> object:
    return None if raw == "" else raw


UNFILLED_IS_NONE = BeforeValidator(_empty_as_none)
_SOURCE = BeforeValidator(_literal_as_source)
# Stored as text, but typed `Any`, because a block receives what the text evaluates to.
_STORED_AS_TEXT = GetPydanticSchema(lambda _, handler: handler(str))

Multiline = Annotated[str, Kind.MULTILINE]
Json = Annotated[Any, Kind.JSON]
Code = Annotated[str, Kind.CODE]
Duration = Annotated[Annotated[int | float, Field(ge=0)] | None, UNFILLED_IS_NONE, Kind.DURATION]
ConnectionRef = Annotated[str, AfterValidator(_uuid_or_empty), Kind.CONNECTION]
Text = Annotated[str, Kind.TEXT]
Url = Annotated[str, Kind.URL]
FilePath = Annotated[str, Kind.PATH]
Data = Annotated[Any, Kind.DATA]
Expression = Annotated[Any, _STORED_AS_TEXT, _SOURCE, Kind.EXPRESSION]
Expressions = Annotated[Any, Kind.EXPRESSIONS]
Condition = Annotated[str, _SOURCE, Kind.CONDITION, Mark.YES_OR_NO]
ItemExpression = Annotated[Any, _STORED_AS_TEXT, _SOURCE, Kind.ITEM_EXPRESSION]


@dataclass(frozen=True, kw_only=True)
class FieldSpec:
    """A kind on a list or dict field applies to each string in it; a nested model has its own specs."""

    name: str
    key: str
    title: str
    kind: Kind
    marks: frozenset[Mark]
    shown_when: tuple[ShownWhen, ...]
    connection_kinds: tuple[str, ...]
    info: FieldInfo

    def applies_to(self, config: BaseModel) -> bool:
        rules = self.shown_when
        return not rules or all(getattr(config, rule.field) in rule.values for rule in rules)


@functools.cache
def field_specs(model: type[BaseModel]) -> tuple[FieldSpec, ...]:
    return tuple(_spec(name, info) for name, info in model.model_fields.items())


def _spec(name: str, info: FieldInfo) -> FieldSpec:
    notes = info.metadata
    key = info.alias or name
    return FieldSpec(
        name=name,
        key=key,
        title=info.title or key.replace("_", " ").capitalize(),
        kind=next((note for note in reversed(notes) if isinstance(note, Kind)), Kind.PLAIN),
        marks=frozenset(note for note in notes if isinstance(note, Mark)),
        shown_when=tuple(note for note in notes if isinstance(note, ShownWhen)),
        connection_kinds=next((note.kinds for note in notes if isinstance(note, ConnectionKinds)), ()),
        info=info,
    )


def is_unfilled(value: object) -> bool:
    return not value.strip() if isinstance(value, str) else value in (None, [], {})


def missing_essentials(config: BaseModel) -> list[FieldSpec]:
    return [
        spec
        for spec in field_specs(type(config))
        if Mark.ESSENTIAL in spec.marks
        and spec.applies_to(config)
        and is_unfilled(getattr(config, spec.name))
    ]


def field_caption(config: BaseModel | None, path: Sequence[str | int]) -> str:
    """A place in a config as its form names it: ("cases", 0, "when") is "Cases 1 › When"."""
    words: list[str] = []
    value: Any = config
    for key in path:
        specs = field_specs(type(value)) if isinstance(value, BaseModel) else ()
        if spec := next((spec for spec in specs if key in (spec.key, spec.name)), None):
            words.append(spec.title)
            value = getattr(value, spec.name)
        elif isinstance(key, int) and words:
            words[-1] += f" {key + 1}"
            value = value[key] if isinstance(value, list) and key < len(value) else None
        else:
            words.append(str(key))
            value = None
    return " › ".join(words)
