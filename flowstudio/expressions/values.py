"""JavaScript's value rules over JSON-shaped Python data: kinds, coercion, equality and members."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Final

from .errors import Fault
from .limits import (
    CHARACTERS_PER_UNIT,
    UNITS_PER_COERCION,
    UNITS_PER_VISIT,
    allow_string,
    check_string,
    spend,
)
from .numeric import INFINITY, MAX_SAFE, NAN, WHITESPACE, print_number, prints_as, read_number

Scope = Mapping[str, Any]
# A compiled node. Inside a callback its argument also holds the parameters, under integer keys.
Code = Callable[[Any], Any]

BLOCKED_KEYS = frozenset({"__proto__", "constructor", "prototype"})
_SPLIT_PAIR = re.compile("[\ud800-\udbff][\udc00-\udfff]")


class Undefined:
    __slots__ = ()

    def __bool__(self) -> bool:
        return False


UNDEFINED: Final[Any] = Undefined()


class Array(list[Any]):
    """An array that the expression built. Only built values can hold undefined, so only they are
    walked on the way out, and the caller's own data passes through untouched."""

    __slots__ = ()


class Object(dict[str, Any]):
    """An object that the expression built."""

    __slots__ = ()


class MatchArray(Array):
    __slots__ = ("details",)
    details: dict[str, Any]


class RegExp:
    __slots__ = ("flags", "source")

    def __init__(self, source: str, flags: str) -> None:
        self.source = source
        self.flags = "".join(sorted(flags))


class Callback:
    """A function argument, and the units of work that one call costs."""

    __slots__ = ("call", "cost")

    def __init__(self, call: Callable[..., Any], cost: int) -> None:
        self.call = call
        self.cost = cost


KINDS: Final[dict[type, str]] = {
    str: "string",
    bool: "boolean",
    int: "number",
    float: "number",
    type(None): "null",
    Undefined: "undefined",
    list: "array",
    tuple: "array",
    Array: "array",
    MatchArray: "array",
    dict: "object",
    Object: "object",
    RegExp: "regexp",
}
PRIMITIVES = frozenset({"string", "boolean", "number", "null", "undefined"})


def kind_of(value: Any) -> str:
    """One of the names in KINDS, or "opaque" for a Python object that JSON has no form for."""
    return KINDS.get(type(value)) or next(
        (kind for base, kind in KINDS.items() if issubclass(type(value), base)), "opaque"
    )


def describe(value: Any) -> str:
    kind = kind_of(value)
    special = {"regexp": "a regular expression", "opaque": "a Python object"}
    if kind in ("null", "undefined"):
        return kind
    return special.get(kind) or ("an " if kind in ("array", "object") else "a ") + kind


def truthy(value: Any) -> bool:
    """JavaScript's truthiness: `[]` and `{}` are true, NaN is false."""
    if value is True or value is False:
        return value
    if value is None or value is UNDEFINED:
        return False
    kind = KINDS.get(type(value)) or kind_of(value)
    if kind == "string":
        return bool(value)
    return kind != "number" or bool(value and value == value)


def to_string(value: Any) -> str:
    if type(value) is str:
        return value
    if type(value) is int and -MAX_SAFE <= value <= MAX_SAFE:
        spend(1)
        return str(value)
    kind = KINDS.get(type(value)) or kind_of(value)
    if kind == "number":
        spend(UNITS_PER_COERCION)
        return print_number(value)
    if kind == "boolean":
        return "true" if value else "false"
    if kind == "array":
        return join(value, ",")
    if kind == "string":
        return str.__str__(value)
    if kind == "regexp":
        return f"/{value.source}/{value.flags}"
    return kind if kind in PRIMITIVES else "[object Object]"


def paired(text: str) -> str:
    """Halves of a surrogate pair that have come together are one character, as in JavaScript."""
    if text.isascii() or not _SPLIT_PAIR.search(text):
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def join(items: Any, separator: str) -> str:
    spend(len(items) + UNITS_PER_VISIT)
    pieces = []
    length = len(separator) * (len(items) - 1)
    for item in items:
        if type(item) is not str:
            item = "" if item is None or item is UNDEFINED else to_string(item)
        length += len(item)
        pieces.append(item)
    allow_string(length)
    return paired(separator.join(pieces))


def concatenate(values: Iterable[Any]) -> str:
    pieces = []
    length = 0
    for value in values:
        piece = value if type(value) is str else to_string(value)
        length += len(piece)
        check_string(length)
        pieces.append(piece)
    allow_string(length)
    return paired("".join(pieces))


def scanned(value: Any) -> str:
    """The value as a string that is about to be read from end to end, paid for."""
    text = value if type(value) is str else to_string(value)
    if len(text) >= CHARACTERS_PER_UNIT:
        spend(len(text) // CHARACTERS_PER_UNIT)
    return text


def trim(value: Any, strip: Callable[[str, str], str] = str.strip) -> str:
    text = scanned(value)
    trimmed = strip(text, WHITESPACE)
    if len(text) >= CHARACTERS_PER_UNIT and trimmed is not text:
        allow_string(len(trimmed))
        spend((len(text) - len(trimmed)) // 32)  # Stripping is slower than other scans.
    return trimmed


def to_primitive(value: Any) -> Any:
    return value if kind_of(value) in PRIMITIVES else to_string(value)


def to_number(value: Any) -> float:
    if type(value) is int or type(value) is float:
        return value
    kind = kind_of(value)
    if kind in ("boolean", "number"):
        return float(value) if isinstance(value, float) else int(value)
    if kind == "null":
        return 0
    spend(UNITS_PER_COERCION)
    return read_number(trim(value)) if kind in ("string", "array") else NAN


def to_integer(value: Any) -> int:
    """Truncated, with NaN as 0. Infinity becomes a number beyond any length."""
    number = value if type(value) is int else to_number(value)
    if -MAX_SAFE <= number <= MAX_SAFE:
        return int(number)
    return 0 if number != number else MAX_SAFE if number > 0 else -MAX_SAFE


def strictly_equal(left: Any, right: Any) -> bool:
    kind = KINDS.get(type(left)) or kind_of(left)
    if type(left) is not type(right) and kind != kind_of(right):
        return False
    if kind in PRIMITIVES:
        if kind == "string" and len(left) >= CHARACTERS_PER_UNIT and len(left) == len(right):
            spend(len(left) // CHARACTERS_PER_UNIT)
        if kind == "number" and type(left) is not type(right):
            return left == right or prints_as(left, right)
        return bool(left == right)
    if left is right:
        return True
    if kind not in ("array", "object") or len(left) != len(right):
        return False
    compared = 0
    equal = True
    if kind == "array":
        for mine, theirs in zip(left, right, strict=True):
            compared += 1
            if not (equal := strictly_equal(mine, theirs)):
                break
    else:
        for key, mine in left.items():
            compared += 1
            if not (equal := key in right and strictly_equal(mine, right[key])):
                break
    spend(compared + UNITS_PER_VISIT)
    return equal


def blocked(key: str) -> Fault:
    return Fault(f"Reading '{key}' is not allowed")


def is_index(key: str) -> bool:
    return key.isdigit() and key.isascii() and len(key) < 16 and (key[0] != "0" or key == "0")


def member(value: Any, key: Any) -> Any:
    """`value[key]`. Only data is read: no name ever reaches a Python attribute."""
    kind = KINDS.get(type(value)) or kind_of(value)
    indexed = kind == "array" or kind == "string"
    if type(key) is not str:
        if indexed and type(key) is int:
            return value[key] if 0 <= key < len(value) else UNDEFINED
        key = to_string(key)
    if key in BLOCKED_KEYS:
        raise blocked(key)
    if kind == "object":
        found = dict.get(value, key, UNDEFINED)
        # Python data may have integer keys, which a snapshot turns into this text.
        return dict.get(value, int(key), UNDEFINED) if found is UNDEFINED and is_index(key) else found
    if indexed:
        if key == "length":
            return len(value)
        if is_index(key):
            return member(value, int(key))
        if type(value) is MatchArray:
            return value.details.get(key, UNDEFINED)
    return UNDEFINED


def entries(value: Any) -> Mapping[str, Any]:
    """A value's own keys and members, as spreading it into an object sees them."""
    kind = kind_of(value)
    if kind == "object":
        spend(len(value) // 2)
        if all(type(key) is str for key in value):
            return value  # type: ignore[no-any-return]
        return {to_string(key): item for key, item in value.items()}
    if kind in ("array", "string"):
        spend(2 * len(value))
        items = {str(index): item for index, item in enumerate(value)}
        return items | value.details if type(value) is MatchArray else items
    return {}


def iterable(value: Any) -> Any:
    if kind_of(value) not in ("array", "string"):
        raise Fault(f"Expected an array or a string, but got {describe(value)}")
    return value


_PLAIN = frozenset({str, int, bool, type(None), list, dict})


def export(value: Any, storing: bool) -> Any:
    """The value as plain Python data, fit for JSON if `storing`."""
    cls = type(value)
    if cls is float:
        if value.is_integer():
            keeps_sign = not storing and not value and str(value) == "-0.0"
            return int(value) if -MAX_SAFE <= value <= MAX_SAFE and not keeps_sign else value
        if storing and not -INFINITY < value < INFINITY:
            raise Fault(
                f"The result holds {print_number(value)}, which cannot be stored. "
                "Look for a missing value, text that is not a number, or a division by zero"
            )
        return value
    if cls is Array or cls is MatchArray:
        spend(len(value) + UNITS_PER_VISIT)
        return [item if type(item) in _PLAIN else export(item, storing) for item in value]
    if cls is Object:
        spend(len(value) + UNITS_PER_VISIT)
        return {key: item if type(item) in _PLAIN else export(item, storing) for key, item in value.items()}
    if cls is RegExp:
        return {}
    return None if value is UNDEFINED else value
