"""Source text to tokens. It never raises: bad text becomes an "error" token, so that it can be coloured."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from .numeric import WHITESPACE


class Token(NamedTuple):
    # "name", "number", "string", "regex", "template", "error", "end", or the punctuation itself.
    kind: str
    text: str
    start: int
    end: int


_SPACE = re.compile(f"[{WHITESPACE}]*")
_TOKEN = re.compile(
    r"""(?P<name>[A-Za-z_$][A-Za-z0-9_$]*)
    |(?P<number>0[xXoObB]\w*|(?:[0-9][0-9_]*(?:\.[0-9_]*)?|\.[0-9][0-9_]*)(?:[eE][+-]?[0-9_]+)?\w*)
    |(?P<string>'(?:[^'\\\n\r]|\\\r\n|\\.)*+'|"(?:[^"\\\n\r]|\\\r\n|\\.)*+")
    |(?P<punctuation>\.\.\.|[=!]==?|=>|[<>]=?|&&|\|\||\?\?|\?\.(?![0-9])|\*\*|\+\+|--|[-+*/%=!?:.,()\[\]{}])
    |(?P<error>['"][^\n\r]*|.)""",
    re.VERBOSE | re.DOTALL,
)
_REGEX = re.compile(r"/(?![*/])(?:[^\\/\[\n\r]|\\.|\[(?:[^\\\]\n\r]|\\.)*+\])++/\w*")
# From the opening backtick, or the brace that ends a ${ }, to the next ${ or the closing backtick.
_TEMPLATE = re.compile(r".(?:[^`\\$]|\\.|\$(?!\{))*+(`|\$\{)?", re.DOTALL)
_ENDS_A_VALUE = frozenset({"name", "number", "string", "regex", "template", ")", "]", "}"})


def is_name(text: str) -> bool:
    return bool(text) and _name_end(text, 0, 0, len(text)) == len(text)


def _name_end(source: str, start: int, position: int, stop: int) -> int:
    while position < stop:
        character = source[position]
        later = position > start
        joiner = later and character in "\u200c\u200d"
        if not (character == "$" or joiner or ("a" * later + character).isidentifier()):
            break
        position += 1
    return position


def tokenize(source: str, position: int, stop: int, in_template: bool) -> Iterator[Token]:
    """Ends with an "end" token, whose text is "}}" if it closes a template's expression."""
    braces: list[str] = []
    after_value = after_dot = False
    while True:
        start = _SPACE.match(source, position, stop).end()  # type: ignore[union-attr]
        closes = in_template and not braces and source.startswith("}}", start, stop)
        if closes or start >= stop:
            yield Token("end", "}}" if closes else "", start, start + 2 * closes)
            return
        character = source[start]
        if character == "`" or (character == "}" and braces[-1:] == ["${"]):
            found = _TEMPLATE.match(source, start, stop)
            assert found
            kind = "template" if found[1] else "error"
            if character == "}":
                braces.pop()
            if found[1] == "${":
                braces.append("${")
        elif character == "/" and not after_value:
            found = _REGEX.match(source, start, stop)
            kind = "regex" if found else "error"
        else:
            found = _TOKEN.match(source, start, stop)
            assert found and found.lastgroup
            kind = found[0] if found.lastgroup == "punctuation" else found.lastgroup
        position = found.end() if found else start + 1
        if kind == "name":
            position = _name_end(source, start, position, stop)
        elif kind == "error" and character.isidentifier():
            kind, position = "name", _name_end(source, start, start, stop)
        elif kind == "{":
            braces.append("{")
        elif kind == "}" and braces:
            braces.pop()
        text = source[start:position]
        yield Token(kind, text, start, position)
        expects_operand = (text == "typeof" and not after_dot) or (kind == "template" and text[-1] == "{")
        after_value = kind in _ENDS_A_VALUE and not expects_operand
        after_dot = kind in (".", "?.")
