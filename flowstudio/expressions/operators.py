"""The unary and binary operators, for operands of any kind."""

import math
import operator
from collections.abc import Callable
from typing import Any

from .limits import UNITS_PER_COERCION, allow_string, spend
from .numeric import INFINITY, MAX_SAFE, NAN, double, exact_integer, narrow, prints_as
from .values import (
    PRIMITIVES,
    kind_of,
    paired,
    scanned,
    strictly_equal,
    to_number,
    to_primitive,
    to_string,
    trim,
    truthy,
)

Binary = Callable[[Any, Any], Any]


def to_double(value: Any) -> float:
    if type(value) is float:
        return value
    return double(value if type(value) is int else to_number(value))


def to_uint32(value: Any) -> int:
    number = to_double(value)
    return int(number) % 2**32 if math.isfinite(number) else 0


def add(left: Any, right: Any) -> Any:
    if type(left) is int and type(right) is int and abs(left) + abs(right) <= MAX_SAFE:
        return left + right
    if type(left) is not str or type(right) is not str:
        if type(left) is float and type(right) is float:
            return left + right
        spend(UNITS_PER_COERCION // 2)
        if type(left) is not str and type(right) is not str:
            left, right = to_primitive(left), to_primitive(right)
            if not isinstance(left, str) and not isinstance(right, str):
                return to_double(left) + to_double(right)
        left, right = to_string(left), to_string(right)
    allow_string(len(left) + len(right))
    return paired(left + right) if "\udc00" <= right < "\ue000" else left + right


def subtract(left: Any, right: Any) -> float:
    if type(left) is int and type(right) is int and abs(left) + abs(right) <= MAX_SAFE:
        return left - right
    return to_double(left) - to_double(right)


def multiply(left: Any, right: Any) -> float:
    # A zero goes the long way round, because it may be negative.
    if type(left) is int and type(right) is int and 0 < abs(product := left * right) <= MAX_SAFE:
        return product
    return to_double(left) * to_double(right)


def divide(left: Any, right: Any) -> float:
    dividend, divisor = to_double(left), to_double(right)
    return dividend / divisor if divisor else dividend * math.copysign(INFINITY, divisor)


def remainder(left: Any, right: Any) -> float:
    if type(left) is int and type(right) is int and 0 <= left <= MAX_SAFE and 0 < right <= MAX_SAFE:
        return left % right
    dividend, divisor = to_double(left), to_double(right)
    return math.fmod(dividend, divisor) if divisor and math.isfinite(dividend) else NAN


def power(left: Any, right: Any) -> float:
    base, exponent = to_double(left), to_double(right)
    if abs(base) == 1 and not math.isfinite(exponent):
        return NAN
    try:
        return math.pow(base, exponent)
    except (OverflowError, ValueError):
        if base < 0 and not exponent.is_integer():
            return NAN
        return math.copysign(INFINITY, base) if exponent % 2 == 1 else INFINITY


def negate(value: Any) -> float:
    number = to_number(value)
    return -number if number else narrow(-float(number))


def type_of(value: Any) -> str:
    kind = kind_of(value)
    return kind if kind in PRIMITIVES and kind != "null" else "object"


def sort_key(text: str) -> bytes:
    """JavaScript orders strings by UTF-16 unit, which puts emoji before U+E000 to U+FFFF."""
    return text.encode("utf-16-be", "surrogatepass")


def _as_numbers(left: Any, right: Any) -> tuple[float, float]:
    def convert(value: Any, other: Any) -> float:
        # Against a long id, text keeps its digits too, or neighbouring ids would compare as equal.
        if type(value) is str and type(other) is int and abs(other) > MAX_SAFE:
            text = trim(value)
            if text.isascii() and text.removeprefix("-").isdigit():
                return exact_integer(text)
        return to_number(value)

    return convert(left, right), convert(right, left)


def _ordering(test: Binary) -> Binary:
    def compare(left: Any, right: Any) -> Any:
        if (type(left) is int or type(left) is float) and (type(right) is int or type(right) is float):
            if type(left) is not type(right) and prints_as(left, right):
                return test(0, 0)
            return test(left, right)
        if type(left) is not str or type(right) is not str:
            spend(UNITS_PER_COERCION)
            left, right = to_primitive(left), to_primitive(right)
        if isinstance(left, str) and isinstance(right, str):
            spend(2)
            left, right = scanned(left), scanned(right)
            if left.isascii() or right.isascii():
                return test(left, right)
            return test(sort_key(left), sort_key(right))
        return compare(*_as_numbers(left, right))

    return compare


def loosely_equal(left: Any, right: Any) -> bool:
    left_kind, right_kind = kind_of(left), kind_of(right)
    if left_kind == right_kind:
        return strictly_equal(left, right)
    left_nullish, right_nullish = left_kind in ("null", "undefined"), right_kind in ("null", "undefined")
    if left_nullish or right_nullish:
        return left_nullish and right_nullish
    spend(UNITS_PER_COERCION)
    if left_kind not in PRIMITIVES or right_kind not in PRIMITIVES:
        if left_kind not in PRIMITIVES and right_kind not in PRIMITIVES:
            return False
        return loosely_equal(to_primitive(left), to_primitive(right))
    return strictly_equal(*_as_numbers(left, right))


ORDERINGS: dict[str, Binary] = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
COMPARISONS: dict[str, Binary] = {
    **{symbol: _ordering(test) for symbol, test in ORDERINGS.items()},
    "===": strictly_equal,
    "!==": lambda left, right: not strictly_equal(left, right),
    "==": loosely_equal,
    "!=": lambda left, right: not loosely_equal(left, right),
}
BINARY: dict[str, Binary] = {
    **COMPARISONS,
    "+": add,
    "-": subtract,
    "*": multiply,
    "/": divide,
    "%": remainder,
    "**": power,
}
UNARY: dict[str, Callable[[Any], Any]] = {
    "!": lambda value: not truthy(value),
    "-": negate,
    "+": to_number,
    "typeof": type_of,
}
