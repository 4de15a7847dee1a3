"""Colouring for source text, which may be half typed."""

from collections.abc import Iterator
from typing import NamedTuple

from .lexer import Token, tokenize
from .library import GLOBAL_NAMES
from .limits import MAX_SOURCE
from .literals import CONSTANTS
from .sources import template_tokens


class Span(NamedTuple):
    start: int
    end: int
    # root, property, function, keyword, number, string, regex, operator or brace.
    kind: str


def _name_kind(before: str, name: str, after: str) -> str:
    if before in (".", "?."):
        return "function" if after == "(" else "property"
    if after == ":" and before in ("{", ","):
        return "property"
    if name in CONSTANTS or name == "typeof":
        return "keyword"
    return "function" if name in GLOBAL_NAMES or after == "(" else "root"


def _spans(tokens: list[Token]) -> Iterator[Span]:
    for index, (kind, text, start, end) in enumerate(tokens):
        if kind == "name":
            kind = _name_kind(tokens[index - 1].kind, text, tokens[index + 1].kind)
        elif kind == "template" or (kind == "error" and text[0] in "'\"`}"):
            kind = "string"
        elif kind == "error" or not text:
            continue
        elif kind == "end":
            kind = "brace"
        elif kind not in ("number", "string", "regex"):
            kind = "operator"
        yield Span(start, end, kind)


def highlight(source: str, template: bool = False) -> list[Span]:
    """Spans in order, none overlapping. A template's {{ and }} are braces, and its own text has no span."""
    if not template:
        return list(_spans(list(tokenize(source, 0, min(len(source), MAX_SOURCE), in_template=False))))
    spans = []
    position = 0
    while (opening := source.find("{{", position)) >= 0:
        tokens = template_tokens(source, opening)
        spans += [Span(opening, opening + 2, "brace"), *_spans(tokens)]
        position = tokens[-1].end
    return spans
