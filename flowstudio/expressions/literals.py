"""The values of number and string tokens, and the source text for a string."""

import re
from typing import Any

from .errors import Fault
from .lexer import Token
from .numeric import INFINITY, NAN, double, exact_integer, narrow
from .values import UNDEFINED, paired

CONSTANTS: dict[str, Any] = {
    "true": True,
    "false": False,
    "null": None,
    "undefined": UNDEFINED,
    "NaN": NAN,
    "Infinity": INFINITY,
}
_ESCAPE = re.compile(r"\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|u\{([0-9a-fA-F]+)\}|(\r\n|0[0-9]|.))", re.S)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0"}
_ESCAPED |= dict.fromkeys(("\n", "\r", "\r\n", "\u2028", "\u2029"), "")
_QUOTED = str.maketrans({"\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r", "\t": "\\t"})


def number_value(token: Token) -> float:
    text = token.text
    try:
        if not text.isascii() or re.match("0[0-9_]|0[xXoObB]_", text):
            raise ValueError
        if text[1:2] in tuple("xXoObB"):
            whole = int(text, 0)
            return whole if double(whole) < INFINITY else INFINITY
        number = float(text)
    except ValueError:
        raise Fault(f"'{text}' is not a valid number", (token.start, token.end)) from None
    digits = text.replace("_", "")
    return exact_integer(digits) if digits.isdigit() else narrow(number)


def string_value(token: Token) -> str:
    def unescape(found: re.Match[str]) -> str:
        digits, other = found[1] or found[2] or found[3], found[4]
        if digits and int(digits, 16) <= 0x10FFFF:
            return chr(int(digits, 16))
        if digits or (other != "0" and other[0] in "xu0123456789"):
            message = f"'{found[0]}' is not a valid escape. Write a backslash as \\\\"
            raise Fault(message, (token.start, token.end))
        return _ESCAPED.get(other, other)

    body = token.text[1 : -2 if token.text.endswith("${") else -1].replace("\r\n", "\n").replace("\r", "\n")
    if "\\" not in body:
        return body
    return paired(_ESCAPE.sub(unescape, body))


def quote(text: str, mark: str = "'") -> str:
    escaped = text.translate(_QUOTED)
    if mark == '"':
        escaped = escaped.replace("\\'", "'").replace('"', '\\"')
    return mark + escaped + mark
