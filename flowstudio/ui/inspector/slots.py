"""What one editor edits: a field of a model, or an item within such a field."""

from dataclasses import dataclass, replace
from enum import Enum
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel, SecretStr
from pydantic_core import to_jsonable_python

from flowstudio.graph.fields import FieldSpec, Kind, field_specs

_SPELLINGS = {
    name.lower(): name
    for name in ("CSV", "HTML", "ISO", "JSON", "SSL", "STARTTLS", "TLS", "TSV", "URL", "UUID", "XLSX", "XML")
} | {"sqlite": "SQLite", "postgres": "PostgreSQL", "postgresql": "PostgreSQL"}


def arms_of(annotation: Any) -> list[Any]:
    """The types that an annotation allows, without their metadata."""
    if get_origin(annotation) is Annotated:
        return arms_of(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [arm for part in get_args(annotation) for arm in arms_of(part)]
    return [annotation]


def is_model(annotation: Any) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, BaseModel)


def _revealed(value: Any) -> Any:
    """pydantic would write a secret as asterisks, and the next edit would store those."""
    if isinstance(value, dict):
        return {key: _revealed(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_revealed, value))
    return value.get_secret_value() if type(value) is SecretStr else value


def as_json(value: Any) -> Any:
    if isinstance(value, BaseModel):
        graphs = {spec.name for spec in field_specs(type(value)) if spec.kind is Kind.GRAPH}
        value = value.model_dump(by_alias=True, exclude=graphs)
    return to_jsonable_python(_revealed(value), fallback=str)


def default_of(spec: FieldSpec) -> Any:
    if spec.info.is_required() or spec.kind is Kind.GRAPH:
        return None
    return as_json(spec.info.get_default(call_default_factory=True, validated_data={}))


def defaults_of(model: type[BaseModel]) -> dict[str, Any]:
    specs = (
        spec for spec in field_specs(model) if not spec.info.is_required() and spec.kind is not Kind.GRAPH
    )
    return {spec.key: default_of(spec) for spec in specs}


def caption_of(value: object) -> str:
    """A choice in words: forEach and for_each read "For each", while GET and UTF-8 stay as they are."""
    text = str(value)
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if text in _SPELLINGS:
        return _SPELLINGS[text]
    if not (text[:1].islower() and text.replace("_", "").isalpha()):
        return text if text.strip() else {"": "Default", "\t": "Tab", " ": "Space"}.get(text, repr(text))
    words = "".join(f" {letter}" if letter.isupper() else letter for letter in text)
    return words.replace("_", " ").capitalize()


@dataclass(frozen=True, kw_only=True)
class Slot:
    spec: FieldSpec
    annotation: Any
    kind: Kind
    title: str
    example: Any = None
    hint: str = ""  # a placeholder that is no example
    is_item: bool = False

    @classmethod
    def of(cls, spec: FieldSpec) -> "Slot":
        example = spec.info.examples[0] if spec.info.examples else None
        return cls(
            spec=spec, annotation=spec.info.annotation, kind=spec.kind, title=spec.title, example=example
        )

    @property
    def arms(self) -> list[Any]:
        return [arm for arm in arms_of(self.annotation) if arm is not NoneType]

    @property
    def optional(self) -> bool:
        return NoneType in arms_of(self.annotation)

    @property
    def placeholder(self) -> str:
        # Bare, an example reads as a value that is already filled in.
        if self.example in (None, "") or isinstance(self.example, dict | list):
            return self.hint or self.extra("placeholder") or ""
        return f"e.g. {self.example}"

    @property
    def container(self) -> Any:
        """`list` or `dict`, if that is all that the slot holds."""
        origins = {get_origin(arm) or arm for arm in self.arms}
        return next((kind for kind in (list, dict) if origins == {kind}), None)

    @property
    def choices(self) -> list[Any]:
        """Every allowed value, or nothing if the slot is open-ended."""
        found: list[Any] = []
        for arm in self.arms:
            if get_origin(arm) is Literal:
                found += as_json(get_args(arm))
            elif isinstance(arm, type) and issubclass(arm, Enum):
                found += as_json(list(arm))
            else:
                return []
        return found

    def blank(self) -> Any:
        """What a new row starts with."""
        if self.choices:
            return self.choices[0]
        if is_model(self.arms[0]):
            return defaults_of(self.arms[0])
        return (self.container or (self.arms[0] if self.arms[0] in (int, float, bool) else str))()

    def extra(self, name: str) -> Any:
        extras = self.spec.info.json_schema_extra
        return extras.get(name) if isinstance(extras, dict) else None

    def item(self) -> "Slot":
        """The slot of a list's items, or of a dict's values."""
        inside = get_args(self.arms[0]) if self.container else ()
        example = self.example
        if isinstance(example, dict | list):
            example = next(iter(example.values() if isinstance(example, dict) else example), None)
        return replace(self, annotation=inside[-1] if inside else Any, example=example, is_item=True)

    def as_text(self, kind: Kind, title: str = "", example: str = "") -> "Slot":
        return replace(
            self, annotation=str, kind=kind, title=title or self.title, example=example, is_item=True
        )
