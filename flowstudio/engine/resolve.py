"""Compiles a config's expressions and templates, by field kind, into functions of a scope."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from flowstudio.engine.data import SCALARS, Scope, abridged, copy_data
from flowstudio.engine.escapes import UnsafeText, escaping
from flowstudio.expressions import (
    ExpressionError,
    compile_condition,
    compile_template,
    compile_text,
    compile_value,
    values_seen,
)
from flowstudio.graph.configs import ActionConfig, Retry
from flowstudio.graph.fields import DYNAMIC_KINDS, TEMPLATE_KINDS, Kind, Mark, field_specs
from flowstudio.graph.values import with_fields

Resolver = Callable[[Scope], Any]

_COMPILERS: dict[Kind, Callable[[str], Resolver]] = {
    Kind.TEXT: compile_text,
    Kind.URL: lambda source: compile_text(*escaping(source, Kind.URL)),
    Kind.HTML: lambda source: compile_text(*escaping(source, Kind.HTML)),
    Kind.PATH: lambda source: compile_text(*escaping(source, Kind.PATH)),
    Kind.DATA: compile_template,
    Kind.EXPRESSION: compile_value,
    Kind.EXPRESSIONS: compile_value,
    Kind.ITEM_EXPRESSION: compile_value,
    Kind.CONDITION: compile_condition,
}
# Carries the flow's folder to path fields. It is no identifier, so no expression can name it.
FOLDER = "#folder"

Fields = dict[str, Any]  # a config's values, by their names in Python


class FieldError(Exception):
    """An expression or template failed. The walk adds where, to make it a FlowError."""

    def __init__(self, message: str, field: str, source: str, values: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.field = field
        self.source = source
        self.values = values


def compile_source(source: str, kind: Kind, field: str) -> Resolver:
    # Compiled at first use: a field that never runs, such as a disabled node's, may be half typed.
    compiled: Resolver | None = None

    def resolve(scope: Scope) -> Any:
        nonlocal compiled
        try:
            if compiled is None:
                compiled = _COMPILERS[kind](source)
            return compiled(scope)
        except (ExpressionError, UnsafeText) as error:
            seen = values_seen(source, scope, kind in TEMPLATE_KINDS)
            values = {path: abridged(value) for path, value in seen.items()}
            raise FieldError(str(error), field, source, values) from error

    return resolve


class ItemFunction:
    """What a block receives for a per-item expression. Call it from one thread at a time."""

    def __init__(self, source: str, resolve: Resolver, scope: Scope) -> None:
        self.source = source
        self._resolve = resolve
        self._scope = dict(scope)

    def __call__(self, item: Any, index: int = 0) -> Any:
        scope = self._scope
        scope["item"] = item
        scope["index"] = index
        try:
            return self._resolve(scope)
        except FieldError as error:
            raise FieldError(f"Item {index + 1}: {error}", error.field, error.source, error.values) from error


def compile_field(value: Any, kind: Kind, field: str, *, yes_or_no: bool = False) -> Resolver:
    """Every call builds new dicts and lists, around values that may be shared with the context."""
    if isinstance(value, BaseModel):
        nested = CompiledConfig(value, f"{field}.")
        return lambda scope: with_fields(value, nested.resolve(scope))
    if isinstance(value, dict):
        entries = [(key, compile_field(item, kind, f"{field}.{key}")) for key, item in value.items()]
        return lambda scope: {key: resolve(scope) for key, resolve in entries}
    if isinstance(value, list):
        items = [compile_field(item, kind, f"{field}.{index}") for index, item in enumerate(value)]
        return lambda scope: [resolve(scope) for resolve in items]
    if not isinstance(value, str) or kind not in DYNAMIC_KINDS:
        return lambda scope: value
    if not value.strip():
        unfilled = value if kind in TEMPLATE_KINDS else None
        return lambda scope: unfilled
    resolve = compile_source(value, Kind.CONDITION if yes_or_no else kind, field)
    if kind is Kind.ITEM_EXPRESSION:
        return lambda scope: ItemFunction(value, resolve, scope)
    if kind is Kind.PATH:
        return lambda scope: _absolute(resolve(scope), scope[FOLDER], value, field)
    return resolve


def _absolute(path: str, folder: Path | None, source: str, field: str) -> str:
    if source.lstrip().startswith("~"):
        path = os.path.expanduser(path)
    if os.path.isabs(path):
        return path
    if folder is None:
        raise FieldError(f"The path {path!r} is relative, and this flow has no folder.", field, source)
    return os.path.join(folder, path)


class CompiledConfig:
    """Gives plain fields, so that a step pays for just one model: the one that its block is handed."""

    def __init__(self, config: BaseModel, prefix: str = "") -> None:
        self._written = vars(config)
        self._resolvers: list[tuple[str, Resolver]] = []
        for spec in field_specs(type(config)):
            value = getattr(config, spec.name)
            common = not prefix and spec.name in ActionConfig.model_fields
            if common or spec.kind is Kind.JSON:
                continue
            if spec.kind in DYNAMIC_KINDS or isinstance(value, BaseModel | list | dict):
                if not spec.applies_to(config):
                    value = spec.info.get_default(call_default_factory=True)
                yes_or_no = Mark.YES_OR_NO in spec.marks
                resolve = compile_field(value, spec.kind, prefix + spec.key, yes_or_no=yes_or_no)
                self._resolvers.append((spec.name, resolve))
        resolved = dict(self._resolvers)
        self._changeable = [
            name
            for name, value in self._written.items()
            if name in resolved or not (type(value) in SCALARS or type(value) is Retry)
        ]

    def resolve(self, scope: Scope) -> Fields:
        fields = self._written.copy()
        for name, resolve in self._resolvers:
            fields[name] = resolve(scope)
        return fields

    def own_copy(self, fields: Fields) -> Fields:
        """Resolved fields that a user's block may change freely."""
        own = fields.copy()
        for name in self._changeable:
            if type(own[name]) not in SCALARS:
                own[name] = _own_copy(own[name])
        return own


def has_paths(value: Any) -> bool:
    """Whether resolving it needs FOLDER in the scope."""
    if isinstance(value, BaseModel):
        specs = field_specs(type(value))
        return any(spec.kind is Kind.PATH or has_paths(getattr(value, spec.name)) for spec in specs)
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return any(map(has_paths, parts))


def _own_copy(value: Any) -> Any:
    if isinstance(value, list) and value and isinstance(value[0], BaseModel):
        return [_own_copy(item) for item in value]
    if isinstance(value, BaseModel):
        return with_fields(value, {name: _own_copy(part) for name, part in vars(value).items()})
    return copy_data(value)


def compile_request(config: BaseModel) -> Callable[[Fields], dict[str, Any]]:
    """What a block was asked to do, as JSON: its resolved fields without the settings of every action."""
    common = ActionConfig.model_fields if isinstance(config, ActionConfig) else {}
    shown = [
        (spec.key, spec.name, _compile_description(getattr(config, spec.name), spec.kind))
        for spec in field_specs(type(config))
        if spec.name not in common and spec.applies_to(config)
    ]

    def request_of(fields: Fields) -> dict[str, Any]:
        request = {}
        for key, name, describe in shown:
            request[key] = fields[name] if describe is None else describe(fields[name])
        return request

    return request_of


def _compile_description(written: Any, kind: Kind) -> Callable[[Any], Any] | None:
    """None for a field whose resolved value is JSON already."""
    if isinstance(written, BaseModel):
        describe = compile_request(written)
        return lambda resolved: describe(vars(resolved))
    if isinstance(written, list) and written and isinstance(written[0], BaseModel):
        parts = [compile_request(item) for item in written]
        return lambda resolved: [part(vars(item)) for part, item in zip(parts, resolved, strict=True)]
    if kind is Kind.ITEM_EXPRESSION:
        return lambda resolved: None if resolved is None else written
    return None
