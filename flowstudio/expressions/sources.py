"""Source text to trees: one expression, or a template of text and {{ }}."""

from functools import lru_cache

from .errors import Fault
from .lexer import Token, tokenize
from .limits import CACHE_SIZE, MAX_SOURCE
from .parser import Parser
from .syntax import Node


def _too_long(start: int, end: int) -> Fault:
    return Fault(f"The expression is too long: the limit is {MAX_SOURCE:,} characters", (start, end))


@lru_cache(maxsize=CACHE_SIZE)
def parse_expression(source: str) -> Node:
    if len(source) > MAX_SOURCE:
        raise _too_long(MAX_SOURCE, len(source))
    return Parser(list(tokenize(source, 0, len(source), in_template=False))).whole()


def template_tokens(source: str, opening: int) -> list[Token]:
    """The tokens of the expression whose {{ is at `opening`."""
    start = opening + 2
    return list(tokenize(source, start, min(len(source), start + MAX_SOURCE + 2), in_template=True))


@lru_cache(maxsize=CACHE_SIZE)
def parse_template(source: str) -> tuple[str | Node, ...]:
    """The template's literal text and expressions, in order, with no empty text."""
    parts: list[str | Node] = []
    position = 0
    while (opening := source.find("{{", position)) >= 0:
        tokens = template_tokens(source, opening)
        closing = tokens[-1]
        if not closing.text and closing.start < len(source):
            raise _too_long(opening, closing.start)
        if not closing.text and all(token.kind != "error" for token in tokens):
            raise Fault("This {{ is not closed with }}", (opening, opening + 2))
        parts += [source[position:opening], Parser(tokens).whole()]
        position = closing.end
    return tuple(part for part in (*parts, source[position:]) if part)


def parse_trees(source: str, template: bool) -> list[Node]:
    if template:
        return [part for part in parse_template(source) if not isinstance(part, str)]
    return [parse_expression(source)]
