"""The entry points that run expressions and templates: each refills the meter and explains any fault."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar

from . import shortcuts
from .compiler import build
from .errors import FAULTS, public_error
from .json_text import display
from .limits import CACHE_SIZE, MAX_WORK, check_string, meter
from .operators import COMPARISONS
from .sources import parse_expression, parse_template
from .syntax import Node
from .values import UNDEFINED, Scope, export, strictly_equal, truthy

Escape = Callable[[str, str], str]
_Result = TypeVar("_Result")


class Absent(str):
    """The empty text that null or undefined prints as, for an escape that must tell it from ''."""


def _explained(source: str, action: Callable[..., _Result], *arguments: Any) -> _Result:
    meter.left = MAX_WORK
    try:
        return action(*arguments)
    except FAULTS as fault:
        raise public_error(fault, source) from None


def _value_runner(source: str, tree: Node, storing: bool) -> Callable[[Scope], Any]:
    code = _explained(source, build, tree)

    def run(scope: Scope) -> Any:
        meter.left = MAX_WORK
        try:
            value = code(scope)
            cls = type(value)
            if cls is bool or cls is str or cls is int:
                return value
            if cls is float and 0.0 < value < 1e15:
                return int(value) if value.is_integer() else value
            return export(value, storing)
        except FAULTS as fault:
            raise public_error(fault, source) from None

    return shortcuts.on_fields(tree, run, whole=True)


@lru_cache(maxsize=CACHE_SIZE)
def _compile_evaluation(source: str) -> Callable[[Scope], Any]:
    return _value_runner(source, _explained(source, parse_expression, source), storing=False)


def evaluate(source: str, scope: Scope) -> Any:
    """The value of an expression, given its roots. Undefined is None; NaN and Infinity are floats."""
    return _compile_evaluation(source)(scope)


@lru_cache(maxsize=CACHE_SIZE)
def compile_value(source: str) -> Callable[[Scope], Any]:
    """For a value that will be stored: NaN or Infinity in what the expression built is an error."""
    return _value_runner(source, _explained(source, parse_expression, source), storing=True)


@lru_cache(maxsize=CACHE_SIZE)
def compile_condition(source: str) -> Callable[[Scope], bool]:
    tree = _explained(source, parse_expression, source)
    code = _explained(source, build, tree)

    def run(scope: Scope) -> bool:
        meter.left = MAX_WORK
        try:
            value = code(scope)
        except FAULTS as fault:
            raise public_error(fault, source) from None
        return value is True or (value is not False and truthy(value))

    is_test = tree.kind == "binary" and tree.value[0] in COMPARISONS
    return shortcuts.on_fields(tree, run, whole=True) if is_test else run


@lru_cache(maxsize=CACHE_SIZE)
def compile_template(source: str) -> Callable[[Scope], Any]:
    """Text with {{ }} in it. A template that is exactly one {{ }} keeps the value's type."""
    parts = _explained(source, parse_template, source)
    if len(parts) == 1 and not isinstance(parts[0], str):
        return _value_runner(source, parts[0], storing=True)
    return compile_text(source)


@lru_cache(maxsize=CACHE_SIZE)
def _text_parts(source: str) -> list[Any]:
    parts = _explained(source, parse_template, source)
    return [part if isinstance(part, str) else _explained(source, build, part) for part in parts]


def compile_text(source: str, escape: Escape | None = None) -> Callable[[Scope], str]:
    """A template that always gives text. `escape(piece, text_before)` rewrites each interpolated piece."""
    parts = _text_parts(source)
    if "{{" not in source:
        return lambda scope: source

    def run(scope: Scope) -> str:
        meter.left = MAX_WORK
        text = ""
        try:
            for part in parts:
                if type(part) is not str:
                    part = part(scope)
                    if type(part) is not str:
                        part = Absent() if part is None or part is UNDEFINED else display(part)
                    if escape is not None:
                        part = escape(part, text)
                check_string(len(text) + len(part))
                text += part
        except FAULTS as fault:
            raise public_error(fault, source) from None
        return text

    return run


def to_text(value: Any) -> str:
    """As within a template: None is nothing, and lists and dicts are JSON."""
    return value if type(value) is str else _explained("", display, value)


def values_equal(left: Any, right: Any) -> bool:
    """`===`: lists and dicts by value, 1 equal to 1.0, and True unequal to 1."""
    return _explained("", strictly_equal, left, right)
