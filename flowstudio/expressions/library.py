"""Everything an expression can call: the global functions, and the tables of methods."""

import math
import re
from collections.abc import Callable
from typing import Any
from urllib.parse import quote, unquote

from . import arrays, json_text, regexp, strings
from .errors import Fault
from .limits import UNITS_PER_COERCION, UNITS_PER_VISIT, allow_array, allow_string, spend
from .numeric import (
    INFINITY,
    NAN,
    narrow,
    print_fixed,
    print_in_radix,
    read_leading_float,
    read_leading_integer,
)
from .operators import power, to_double, to_uint32
from .values import (
    UNDEFINED,
    Array,
    Object,
    describe,
    entries,
    iterable,
    kind_of,
    member,
    scanned,
    to_integer,
    to_number,
    to_string,
    trim,
    truthy,
)

Function = Callable[..., Any]


def _rounding(to_whole: Callable[[float], int]) -> Function:
    def apply(value: Any = UNDEFINED, *_: Any) -> float:
        spend(1)
        number = to_double(value)
        return narrow(math.copysign(to_whole(number), number)) if math.isfinite(number) else number

    return apply


def _round_half_up(number: float) -> int:
    below = math.floor(number)
    return below + (number - below >= 0.5)


def _sign(value: Any = UNDEFINED, *_: Any) -> float:
    number = to_number(value)
    return 1 if number > 0 else -1 if number < 0 else number


def _sqrt(value: Any = UNDEFINED, *_: Any) -> float:
    number = to_double(value)
    return math.sqrt(number) if number >= 0 else NAN


def _extreme(choose: Function, of_nothing: float) -> Function:
    def apply(*values: Any) -> Any:
        spend(4 + len(values))
        numbers = [to_number(value) for value in values]
        if any(number != number for number in numbers):
            return NAN
        best = choose(numbers, default=of_nothing)
        # -0 is below 0 here, though nowhere else.
        return best or choose((n for n in numbers if not n), key=lambda zero: math.copysign(1, zero))

    return apply


def _parse_int(value: Any = UNDEFINED, radix: Any = 0, *_: Any) -> float:
    spend(2 * UNITS_PER_COERCION)
    return read_leading_integer(trim(value), to_uint32(radix))


def _parse_float(value: Any = UNDEFINED, *_: Any) -> float:
    spend(UNITS_PER_COERCION)
    return read_leading_float(trim(value))


def _encode_uri_component(value: Any = UNDEFINED, *_: Any) -> str:
    text = to_string(value)
    spend(4 + len(text) // 6)
    try:
        encoded = quote(text, safe="!*'()")
    except UnicodeEncodeError:
        raise Fault("encodeURIComponent: the text holds half of a surrogate pair") from None
    allow_string(len(encoded))
    return encoded


def _decode_uri_component(value: Any = UNDEFINED, *_: Any) -> str:
    text = scanned(value)
    allow_string(len(text))
    spend(4 + 2 * text.count("%"))
    if re.search("%(?![0-9a-fA-F]{2})", text):
        raise Fault("decodeURIComponent: a % is not followed by two hexadecimal digits")
    try:
        return unquote(text, errors="strict")
    except UnicodeDecodeError:
        raise Fault("decodeURIComponent: the escapes are not valid UTF-8") from None


def _listing(pick: Function, units_each: int = 0) -> Function:
    def apply(value: Any = UNDEFINED, *_: Any) -> Array:
        if value is None or value is UNDEFINED:
            raise Fault(f"Expected an object, but got {describe(value)}")
        members = entries(value)
        allow_array(len(members))
        spend(UNITS_PER_VISIT + units_each * len(members))
        return Array(pick(members))

    return apply


def _from_entries(pairs: Any = UNDEFINED, *_: Any) -> Object:
    spend(4 * len(iterable(pairs)))
    result = Object()
    for pair in pairs:
        if kind_of(pair) not in ("array", "object"):
            raise Fault(f"Expected a [key, value] pair, but got {describe(pair)}")
        result[to_string(member(pair, 0))] = member(pair, 1)
    return result


def _number_test(test: Callable[[float], bool]) -> Function:
    return lambda value=UNDEFINED, *_: kind_of(value) == "number" and test(to_double(value))


def _to_fixed(number: float, digits: Any = 0, *_: Any) -> str:
    places = to_integer(digits)
    if not 0 <= places <= 100:
        raise Fault("toFixed takes from 0 to 100 digits")
    spend(6 + places // 4)
    return print_fixed(number, places)


def _number_to_string(number: float, radix: Any = UNDEFINED, *_: Any) -> str:
    base = 10 if radix is UNDEFINED else to_integer(radix)
    if not 2 <= base <= 36:
        raise Fault("toString takes a radix from 2 to 36")
    text = print_in_radix(number, base)
    if base != 10:
        spend(2 * len(text))
    return text


FUNCTIONS: dict[str, Function] = {
    "Number": lambda value=0, *_: to_number(value),
    "String": lambda value="", *_: to_string(value),
    "Boolean": lambda value=False, *_: truthy(value),
    "parseInt": _parse_int,
    "parseFloat": _parse_float,
    "encodeURIComponent": _encode_uri_component,
    "decodeURIComponent": _decode_uri_component,
    "Math.abs": lambda value=UNDEFINED, *_: abs(to_double(value)),
    "Math.ceil": _rounding(math.ceil),
    "Math.floor": _rounding(math.floor),
    "Math.round": _rounding(_round_half_up),
    "Math.trunc": _rounding(math.trunc),
    "Math.sign": _sign,
    "Math.min": _extreme(min, INFINITY),
    "Math.max": _extreme(max, -INFINITY),
    "Math.sqrt": _sqrt,
    "Math.pow": lambda base=UNDEFINED, exponent=UNDEFINED, *_: power(base, exponent),
    "JSON.parse": json_text.parse,
    "JSON.stringify": json_text.stringify,
    "Object.keys": _listing(lambda members: members),
    "Object.values": _listing(lambda members: members.values()),
    "Object.entries": _listing(lambda members: map(Array, members.items()), 4),
    "Object.fromEntries": _from_entries,
    "Array.isArray": lambda value=UNDEFINED, *_: kind_of(value) == "array",
    "Number.isInteger": _number_test(float.is_integer),
    "Number.isFinite": _number_test(math.isfinite),
    "Number.isNaN": _number_test(math.isnan),
}
GLOBAL_NAMES = frozenset(name.partition(".")[0] for name in FUNCTIONS)

_BY_KIND: dict[str, dict[str, Function]] = {
    "string": strings.METHODS,
    "array": arrays.METHODS,
    "number": {"toFixed": _to_fixed, "toString": _number_to_string},
    "regexp": {"test": lambda pattern, text=UNDEFINED, *_: regexp.matches(pattern, to_string(text))},
}
# By name, then by the kind of the receiver.
METHODS: dict[str, dict[str, Function]] = {
    name: {kind: table[name] for kind, table in _BY_KIND.items() if name in table}
    for methods in _BY_KIND.values()
    for name in methods
}
METHODS["toString"] |= dict.fromkeys(
    ("string", "boolean", "array", "object", "regexp"), lambda value, *_: to_string(value)
)

# Which argument may be a function. A function can be nowhere else, so it never becomes a value.
CALLBACK_POSITIONS = {
    **dict.fromkeys(("map", "flatMap", "filter", "find", "findIndex", "some", "every"), 0),
    **dict.fromkeys(("reduce", "sort", "toSorted"), 0),
    **dict.fromkeys(("replace", "replaceAll", "JSON.parse", "JSON.stringify"), 1),
}

METHOD_NAMES = tuple(sorted(METHODS))
FUNCTION_NAMES = tuple(FUNCTIONS)


def method_names_of(value: object) -> list[str]:
    """The methods that a JSON value has."""
    kind = {str: "string", list: "array", int: "number", float: "number"}.get(type(value))
    return [name for name in METHOD_NAMES if kind in METHODS[name]]
