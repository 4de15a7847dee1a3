"""Conditions as rows of field, operator and value, for a builder that edits the same text."""

from collections.abc import Sequence
from typing import NamedTuple

from .errors import FAULTS
from .lexer import Token, tokenize
from .sources import parse_expression
from .syntax import Node


class Comparison(NamedTuple):
    """`field` and `value` are source text. `value` is empty for an operator that takes none."""

    field: str
    operator: str
    value: str = ""


class Conditions(NamedTuple):
    comparisons: tuple[Comparison, ...]
    joiner: str = "&&"


OPERATORS = {
    "===": "equals",
    "!==": "does not equal",
    ">": "is greater than",
    ">=": "is at least",
    "<": "is less than",
    "<=": "is at most",
    "contains": "contains",
    "not_contains": "does not contain",
    "starts_with": "starts with",
    "ends_with": "ends with",
    "empty": "is empty",
    "not_empty": "is not empty",
    "true": "is true",
    "false": "is false",
    "==": "loosely equals",
    "!=": "loosely differs",
}
OPERATORS_WITHOUT_VALUE = frozenset({"empty", "not_empty", "true", "false"})

_SYMBOLS = ("===", "!==", "==", "!=", ">", ">=", "<", "<=")
_METHODS = {"contains": "includes", "starts_with": "startsWith", "ends_with": "endsWith"}
# Arrays and objects compare by value, so this covers every empty value and leaves 0 and false out.
_IS_EMPTY = "[undefined, null, '', [], {}].includes("


def _parsed(source: str) -> Node | None:
    try:
        return parse_expression(source)
    except FAULTS:
        return None


def _tokens(source: str) -> list[Token]:
    return list(tokenize(source, 0, len(source), in_template=False))[:-1]


def _outer_tokens(source: str) -> list[Token]:
    """The tokens outside all brackets, with the outermost brackets themselves."""
    outer, depth = [], 0
    for token in _tokens(source):
        piece = token.kind == "template"
        depth -= token.kind in (")", "]", "}") or (piece and token.text[0] == "}")
        if depth == 0:
            outer.append(token)
        depth += token.kind in ("(", "[", "{") or (piece and token.text[-1] == "{")
    return outer


def _bare(source: str) -> str:
    source = source.strip()
    while [token.kind for token in _outer_tokens(source)] == ["(", ")"]:
        source = source[1:-1].strip()
    return source


def _split_at(source: str, symbol: str) -> list[str]:
    cuts = [token for token in _outer_tokens(source) if token.kind == symbol]
    starts, ends = [0, *(cut.end for cut in cuts)], [*(cut.start for cut in cuts), len(source)]
    return [_bare(source[start:end]) for start, end in zip(starts, ends, strict=True)]


def _as_operand(source: str) -> str:
    tree = _parsed(source)
    loose = tree and (
        tree.kind in ("logical", "conditional") or (tree.kind == "binary" and tree.value[0][0] in "=!<>")
    )
    return f"({_bare(source)})" if loose else source


def _as_receiver(source: str) -> str:
    tree = _parsed(source)
    loose = tree and (tree.kind in ("logical", "conditional", "binary", "unary") or source[0].isdigit())
    return f"({_bare(source)})" if loose else source


def _split_call(source: str, tree: Node) -> Comparison | None:
    if tree.kind != "access" or (call := tree.children[-1]).kind != "method":
        return None
    operator = next((key for key, name in _METHODS.items() if name == call.value), None)
    if not operator or len(call.children) != 1 or call.children[0].kind == "spread":
        return None
    *_, dot, name, opening, closing = _outer_tokens(source)
    if dot.kind not in (".", "?.") or name.kind != "name":
        return None
    argument = _split_at(source[opening.end : closing.start], ",")[0]
    if [token.text for token in _tokens(source[: opening.end])] == [t.text for t in _tokens(_IS_EMPTY)]:
        return Comparison(argument, "empty")
    return Comparison(_bare(source[: dot.start]), operator, argument)


def split_comparison(source: str) -> Comparison | None:
    """None if no row means exactly what the source does."""
    if _parsed(source) is None:
        return None
    source = _bare(source)
    tree = parse_expression(source)
    if tree.kind == "binary" and len(tree.value) == 1 and tree.value[0] in _SYMBOLS:
        field, value = _split_at(source, tree.value[0])
        return Comparison(field, tree.value[0], value)
    if tree.kind == "unary" and tree.value == "!":
        operand = _bare(source[1:])
        inner = _split_call(operand, parse_expression(operand))
        if inner and inner.operator in ("contains", "empty"):
            return inner._replace(operator=f"not_{inner.operator}")
        return Comparison(operand, "false")
    if tree.kind == "call" and tree.value == "Boolean" and len(tree.children) == 1:
        *_, opening, closing = _outer_tokens(source)
        if tree.children[0].kind != "spread":
            return Comparison(_split_at(source[opening.end : closing.start], ",")[0], "true")
    if called := _split_call(source, tree):
        return called
    return Comparison(source, "true") if _is_path(tree) else None


def _is_path(tree: Node) -> bool:
    return tree.kind == "root" or (tree.kind == "access" and tree.children[-1].kind == "member")


def join_comparison(comparison: Comparison) -> str:
    field, operator, value = comparison.field.strip(), comparison.operator, comparison.value.strip()
    if operator in _SYMBOLS:
        return f"{_as_operand(field)} {operator} {_as_operand(value)}"
    if operator.startswith("not_"):
        return "!" + join_comparison(Comparison(field, operator.removeprefix("not_"), value))
    if operator == "empty":
        return f"{_IS_EMPTY}{field})"
    if operator == "true":
        tree = _parsed(field)
        return field if tree is None or _is_path(tree) else f"Boolean({field})"
    if operator == "false":
        return f"!{_as_receiver(field)}"
    return f"{_as_receiver(field)}.{_METHODS[operator]}({value})"


def split_conditions(source: str) -> Conditions | None:
    """A chain of comparisons joined by && alone or by || alone, or else None."""
    tree = _parsed(source)
    if tree is None:
        return None
    joiner = "||" if tree.kind == "logical" and tree.value == "||" else "&&"
    pieces = _split_at(_bare(source), joiner) if tree.kind == "logical" else [source]
    rows = tuple(row for piece in pieces if (row := split_comparison(piece)))
    return Conditions(rows, joiner) if len(rows) == len(pieces) else None


def join_conditions(comparisons: Sequence[Comparison], joiner: str = "&&") -> str:
    return f" {joiner} ".join(map(join_comparison, comparisons))
