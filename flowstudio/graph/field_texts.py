"""Finds and rewrites the expressions and templates in any config, from its field kinds alone."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel

from flowstudio.graph.fields import DYNAMIC_KINDS, TEMPLATE_KINDS, Kind, Mark, field_specs

M = TypeVar("M", bound=BaseModel)
_OPAQUE_KINDS = (Kind.GRAPH, Kind.JSON)


class FieldText(NamedTuple):
    path: tuple[str | int, ...]  # JSON keys within the config, such as ("cases", 0, "when")
    kind: Kind
    source: str
    applies: bool  # False while a ShownWhen rule hides the field
    yes_or_no: bool

    @property
    def is_template(self) -> bool:
        return self.kind in TEMPLATE_KINDS


def field_texts(config: BaseModel) -> list[FieldText]:
    """Every filled expression and template. Nested graphs are not entered."""
    found: list[FieldText] = []

    def keep(text: FieldText) -> str:
        found.append(text)
        return text.source

    rewrite_texts(config, keep)
    return found


def rewrite_texts(config: M, rewrite: Callable[[FieldText], str]) -> M:
    """The config with each text rewritten; the same object if none changed."""

    def visit(value: Any, path: tuple[str | int, ...], kind: Kind, applies: bool, test: bool) -> Any:
        if isinstance(value, str):
            if kind not in DYNAMIC_KINDS or not value.strip():
                return value
            rewritten = rewrite(FieldText(path, kind, value, applies, test))
            return value if rewritten == value else rewritten
        if isinstance(value, BaseModel):
            changes = {}
            for spec in field_specs(type(value)):
                old = getattr(value, spec.name)
                if (
                    old
                    and spec.kind not in _OPAQUE_KINDS
                    and (type(old) is not str or spec.kind in DYNAMIC_KINDS)
                ):
                    shown = applies and spec.applies_to(value)
                    new = visit(old, (*path, spec.key), spec.kind, shown, Mark.YES_OR_NO in spec.marks)
                    if new is not old:
                        changes[spec.name] = new
            return value.model_copy(update=changes) if changes else value
        if isinstance(value, list):
            items = [visit(item, (*path, index), kind, applies, test) for index, item in enumerate(value)]
            return value if items == value else items
        if isinstance(value, dict):
            entries = {key: visit(item, (*path, key), kind, applies, test) for key, item in value.items()}
            return value if entries == value else entries
        return value

    result: M = visit(config, (), Kind.PLAIN, True, False)
    return result
