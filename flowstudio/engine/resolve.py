"""Compiles a config's expressions and templates, by field kind, into functions of a scope."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from flowstudio.engine.data import SCALARS, Scope, abridged, copy_data
from flowstudio.engine.escapes import (
    UnsafeText,
    escape_html_part,
    escape_path_part,
    escape_url_part,
    is_lone_value,
)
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

Resolver = Callable[[Scope], Any]

_COMPILERS: dict[Kind, Callable[[str], Resolver]] = {
    Kind.TEXT: compile_text,
    Kind.URL: lambda source: compile_text(source.strip(), escape_url_part),
    Kind.HTML: lambda source: compile_text(source, None if is_lone_value(source) else escape_html_part),
    Kind.PATH: lambda source: compile_text(source.strip(), escape_path_part),
    Kind.DATA: compile_template,
    Kind.EXPRESSION: compile_value,
    Kind.EXPRESSIONS: compile_value,
    Kind.ITEM_EXPRESSION: compile_value,
    Kind.CONDITION: compile_condition,
}
# Carries the flow's folder to path fields. It is no identifier, so no expression can name it.
_FOLDER = "#folder"

_SET_FIELDS = vars(BaseModel)["__dict__"].__set__
_OTHER_SLOTS = [vars(BaseModel)[name] for name in BaseModel.__slots__ if name != "__dict__"]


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
        return _compile_model(value, f"{field}.")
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
        return lambda scope: _absolute(resolve(scope), scope[_FOLDER], value, field)
    return resolve


def _absolute(path: str, folder: Path | None, source: str, field: str) -> str:
    if source.lstrip().startswith("~"):
        path = os.path.expanduser(path)
    if os.path.isabs(path):
        return path
    if folder is None:
        raise FieldError(f"The path {path!r} is relative, and this flow has no folder.", field, source)
    return os.path.join(folder, path)


def _compile_model(config: BaseModel, prefix: str) -> Resolver:
    resolvers = []
    for spec in field_specs(type(config)):
        value = getattr(config, spec.name)
        common = not prefix and spec.name in ActionConfig.model_fields
        if common or spec.kind is Kind.JSON:
            continue
        if spec.kind in DYNAMIC_KINDS or isinstance(value, BaseModel | list | dict):
            written = value if spec.applies_to(config) else spec.info.get_default(call_default_factory=True)
            yes_or_no = Mark.YES_OR_NO in spec.marks
            resolvers.append(
                (spec.name, compile_field(written, spec.kind, prefix + spec.key, yes_or_no=yes_or_no))
            )
    if not resolvers:
        return lambda scope: config
    return lambda scope: _with_fields(config, {name: resolve(scope) for name, resolve in resolvers})


def compile_config(config: ActionConfig) -> Callable[[Scope, Path | None], Any]:
    resolve = _compile_model(config, "")
    return lambda scope, folder: resolve({**scope, _FOLDER: folder})


def compile_request(config: BaseModel) -> Callable[[Any], dict[str, Any]]:
    """What a block was asked to do, as JSON: its resolved config without the settings of every action."""
    common = ActionConfig.model_fields if isinstance(config, ActionConfig) else {}
    fields = [
        (spec.key, spec.name, _compile_description(getattr(config, spec.name), spec.kind))
        for spec in field_specs(type(config))
        if spec.name not in common and spec.applies_to(config)
    ]
    return lambda resolved: {key: describe(getattr(resolved, name)) for key, name, describe in fields}


def _compile_description(written: Any, kind: Kind) -> Callable[[Any], Any]:
    if isinstance(written, BaseModel):
        return compile_request(written)
    if isinstance(written, list) and written and isinstance(written[0], BaseModel):
        parts = [compile_request(item) for item in written]
        return lambda resolved: [describe(item) for describe, item in zip(parts, resolved, strict=True)]
    if kind is Kind.ITEM_EXPRESSION:
        return lambda resolved: None if resolved is None else written
    return lambda resolved: resolved


def own_copy(value: Any) -> Any:
    """A resolved config that a user's block may change freely."""
    if isinstance(value, list) and value and isinstance(value[0], BaseModel):
        return [own_copy(item) for item in value]
    if not isinstance(value, BaseModel):
        return copy_data(value)
    parts = {
        name: own_copy(part)
        for name, part in vars(value).items()
        if type(part) not in SCALARS and type(part) is not Retry
    }
    return _with_fields(value, parts)


def _with_fields(model: BaseModel, fields: dict[str, Any]) -> Any:
    """As `model_copy(update=fields)`, at a third of its cost, which every step pays."""
    copy = object.__new__(type(model))
    _SET_FIELDS(copy, {**vars(model), **fields})
    for slot in _OTHER_SLOTS:
        slot.__set__(copy, slot.__get__(model))
    return copy
