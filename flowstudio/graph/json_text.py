"""The one JSON reader for files. It refuses what would load today and be lost or unreadable once saved."""

import json
import math
import re
from typing import Any

# Somewhere past 200 levels the libraries that check and write a document give up, so a deeper one could be
# opened but never saved.
MAX_DEPTH = 128

_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?')  # closed or cut off
_TOKEN = re.compile(r'("(?:[^"\\]++|\\.)*+")(\s*+:)?|[\[\]{}]|NaN|-?Infinity|-?\d[\d.eE+-]*')


class UnreadableError(Exception):
    """Input that cannot be used. `text` is what was read, where an editor could offer it for repair."""

    def __init__(
        self, message: str, line: int | None = None, column: int | None = None, *, text: str | None = None
    ) -> None:
        super().__init__(f"Line {line}, column {column}: {message}" if line else message)
        self.message = message
        self.line = line
        self.column = column
        self.text = text


def load_json(data: str | bytes, max_depth: int = MAX_DEPTH) -> Any:
    text = decode(data)
    if not text.strip():
        raise UnreadableError("It is empty.", 1, 1, text=text)
    try:
        value = json.loads(
            text,
            object_pairs_hook=_without_repeats,
            parse_constant=_finite,
            parse_float=_finite,
            parse_int=_integer,
        )
        if depth_of(value) > max_depth:
            raise ValueError("too deep")
        (json.dumps(value, ensure_ascii=False) if _ESCAPED_SURROGATE.search(text) else text).encode()
    except json.JSONDecodeError as error:
        # Each version of Python follows nesting to another depth before it gives up.
        if _open_brackets(text[: error.pos]) > max_depth:
            raise _at(text, *_first_unsafe_token(text[: error.pos], max_depth)) from None
        raise _at(text, error.pos, _syntax_problem(error)) from None
    except (ValueError, RecursionError):
        raise _at(text, *_first_unsafe_token(text, max_depth)) from None
    return value


def as_json(value: Any) -> Any:
    """A private copy of Python data, held to the same rules as a file."""
    try:
        return load_json(json.dumps(value, ensure_ascii=False))
    except UnreadableError as error:
        raise UnreadableError(error.message) from None
    except (TypeError, ValueError, RecursionError) as error:
        raise UnreadableError(f"It is not JSON data: {error}.") from None


def dump_json(value: Any) -> str:
    """Indented, with keys in their given order and a final newline."""
    return json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def decode(data: str | bytes) -> str:
    """JSON is Unicode by definition; any other encoding would have to be guessed."""
    if isinstance(data, str):
        return data.removeprefix("\ufeff")
    encoding = json.detect_encoding(data)
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        place = len(error.object[: error.start].decode(encoding, "replace"))
        problem = "This is not Unicode text. If it is JSON, save it as UTF-8."
        raise _at(data.decode(encoding, "replace"), place, problem) from None


def depth_of(value: Any) -> int:
    depth = 0
    level = [value] if isinstance(value, dict | list) else []
    while level:
        depth += 1
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) is dict or type(child) is list
        ]
    return depth


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entries = dict(pairs)
    if len(entries) < len(pairs):
        raise ValueError("repeated key")
    return entries


def _finite(text: str) -> float:
    number = float(text)
    if not math.isfinite(number):
        raise ValueError("not finite")
    return number


def _integer(text: str) -> int:
    _finite(text)
    return int(text)


def _at(text: str, offset: int, problem: str) -> UnreadableError:
    line = text.count("\n", 0, offset) + 1
    column = offset - text.rfind("\n", 0, offset)
    return UnreadableError(problem, line, column, text=_SURROGATE.sub("\ufffd", text))


def _syntax_problem(error: json.JSONDecodeError) -> str:
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :].strip()
    if not rest or error.msg.startswith("Unterminated string"):
        return "The JSON is cut off: it ends before everything in it is closed."
    # Python 3.13 points at the comma, and earlier versions at the bracket.
    if "trailing comma" in error.msg or (before.endswith(",") and rest[0] in "]}"):
        return "JSON allows no comma before a closing bracket."
    if error.msg.startswith("Invalid \\"):
        return r"A backslash in JSON text must be doubled, as in C:\\Users."
    if rest.startswith(("//", "/*", "#")):
        return "JSON allows no comments."
    if rest[0] in "'‘’“”":
        return 'JSON text needs straight double quotes (").'
    if error.msg == "Extra data":
        return "More text follows the end of the JSON."
    return f"This is not valid JSON: {error.msg.removesuffix(' at')} at {error.doc[error.pos]!r}."


def _open_brackets(text: str) -> int:
    bare = _STRING.sub("", text)
    return bare.count("[") + bare.count("{") - bare.count("]") - bare.count("}")


def _first_unsafe_token(text: str, max_depth: int) -> tuple[int, str]:
    """The parser's hooks are not told where they are, so the place is found again by a slower scan."""
    open_keys: list[set[str]] = []
    for token in _TOKEN.finditer(text):
        if token[1]:
            string = json.loads(token[1])
            if _SURROGATE.search(string):
                return token.start(), "This text holds half of a character (a lone surrogate)."
            if token[2]:
                if string in open_keys[-1]:
                    return (
                        token.start(),
                        f"The key {string[:60]!r} is given twice, so one value would be lost.",
                    )
                open_keys[-1].add(string)
        elif token[0] in "[{":
            open_keys.append(set())
            if len(open_keys) > max_depth:
                return token.start(), f"It is nested more than {max_depth} levels deep."
        elif token[0] in "]}":
            open_keys.pop()
        elif token[0] in ("NaN", "Infinity", "-Infinity"):
            return token.start(), f"JSON has no {token[0]}. Use null or a number."
        elif math.isinf(float(json.JSONDecoder(parse_int=float).raw_decode(token[0])[0])):
            return token.start(), "This number is too large."
    return 0, "It is nested too deeply."
