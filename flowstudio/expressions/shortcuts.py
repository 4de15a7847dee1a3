"""Closures specialised for the commonest shapes: a path, a constant operand, and plain numbers.

Each handles only operands for which Python's result is JavaScript's, and leaves the rest to the general rule.
"""

import operator
from collections.abc import Iterable
from typing import Any

from .errors import Fault, unknown
from .library import GLOBAL_NAMES
from .limits import CHARACTERS_PER_UNIT
from .literals import CONSTANTS
from .numeric import MAX_SAFE
from .operators import BINARY, ORDERINGS, Binary
from .syntax import Node, static_key
from .values import UNDEFINED, Code, is_index, member

_EQUALITIES: dict[str, Binary] = {
    "===": operator.eq,
    "==": operator.eq,
    "!==": operator.ne,
    "!=": operator.ne,
}
_ARITHMETIC: dict[str, Binary] = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_TESTS = ORDERINGS | _EQUALITIES
_PYTHON_SPELLINGS = {"None": "null"}


def split_path(node: Node) -> tuple[Node, tuple[str | int, ...], tuple[Node, ...]]:
    """An access as its base, the keys known beforehand if the base is a name, and the steps after them."""
    if node.kind != "access":
        return node, (), ()
    base, keys = node.children[0], []
    if base.kind in ("root", "parameter"):
        for step in node.children[1:]:
            if (key := static_key(step)) is None or (type(key) is str and is_index(key)):
                break
            keys.append(key)
    return base, tuple(keys), node.children[1 + len(keys) :]


def unknown_root(root: Node, roots: Iterable[Any]) -> Fault:
    if root.kind == "parameter":
        return Fault("A parameter is read before it has a value", root.extent)
    spelling = _PYTHON_SPELLINGS.get(root.value, root.value).lower()
    builtin = [name for name in (*CONSTANTS, *GLOBAL_NAMES) if name.lower() == spelling]
    if builtin:
        return Fault(f"Unknown root '{root.value}'. Did you mean '{builtin[0]}'?", root.extent)
    return unknown("root", root.value, [name for name in roots if type(name) is str], root.extent)


def path_reader(root: Node, keys: tuple[str | int, ...]) -> Code:
    name = root.value

    def read(scope: Any) -> Any:
        try:
            value = scope[name]
        except KeyError:
            raise unknown_root(root, scope) from None
        for key in keys:
            value = (
                value.get(key, UNDEFINED) if type(value) is dict and type(key) is str else member(value, key)
            )
        return value

    if not 1 <= len(keys) <= 3 or not all(type(key) is str for key in keys):
        return read
    first, second, third = (*keys, "", "")[:3]

    def read_one(scope: Any) -> Any:
        try:
            value = scope[name]
        except KeyError:
            return read(scope)
        return value.get(first, UNDEFINED) if type(value) is dict else member(value, first)

    def read_two(scope: Any) -> Any:
        try:
            value = scope[name]
        except KeyError:
            return read(scope)
        value = value.get(first, UNDEFINED) if type(value) is dict else member(value, first)
        return value.get(second, UNDEFINED) if type(value) is dict else member(value, second)

    def read_three(scope: Any) -> Any:
        try:
            value = scope[name]
        except KeyError:
            return read(scope)
        value = value.get(first, UNDEFINED) if type(value) is dict else member(value, first)
        value = value.get(second, UNDEFINED) if type(value) is dict else member(value, second)
        return value.get(third, UNDEFINED) if type(value) is dict else member(value, third)

    return (read_one, read_two, read_three)[len(keys) - 1]


def _integer_rule(symbol: str, constant: Any) -> tuple[Binary, int, int] | None:
    """Python's own operator, and the range of integers on the left for which it gives the right answer."""
    if type(constant) is not int or not 0 <= constant <= MAX_SAFE:
        return None
    if test := _TESTS.get(symbol):
        return test, -MAX_SAFE, MAX_SAFE
    if symbol in ("+", "-"):
        return _ARITHMETIC[symbol], constant - MAX_SAFE, MAX_SAFE - constant
    if symbol == "*" and constant:
        return operator.mul, -(MAX_SAFE // constant), MAX_SAFE // constant
    return (operator.mod, 0, MAX_SAFE) if symbol == "%" and constant else None


def against_constant(node: Node, left: Code) -> Code | None:
    if node.children[1].kind != "constant":
        return None
    symbol, constant = node.value[0], node.children[1].value
    general = BINARY[symbol]
    test = _TESTS.get(symbol)

    if test and type(constant) in (int, float) and abs(constant) <= MAX_SAFE:

        def compare_number(scope: Any) -> Any:
            value = left(scope)
            if type(value) is int or type(value) is float:
                return test(value, constant)
            return general(value, constant)

        return compare_number
    if test and type(constant) is str and symbol in _EQUALITIES:
        return lambda scope: (test if type(value := left(scope)) is str else general)(value, constant)
    if constant is None and symbol in ("==", "!="):
        wanted = symbol == "=="
        return lambda scope: ((value := left(scope)) is None or value is UNDEFINED) is wanted
    if rule := _integer_rule(symbol, constant):
        apply, low, high = rule

        def calculate(scope: Any) -> Any:
            value = left(scope)
            if type(value) is int and low <= value <= high:
                return apply(value, constant)
            if type(value) is float and symbol != "%":
                return apply(value, constant)
            return general(value, constant)

        return calculate
    return lambda scope: general(left(scope), constant)


def between(symbol: str, left: Code, right: Code) -> Code:
    general = BINARY[symbol]
    apply = _TESTS.get(symbol) or _ARITHMETIC.get(symbol)
    if apply is None:
        return lambda scope: general(left(scope), right(scope))
    # A product of integers may leave the safe range, or be -0.
    on_integers = general if symbol == "*" else apply
    low, high = -(MAX_SAFE // 2), MAX_SAFE // 2

    def calculate(scope: Any) -> Any:
        first, second = left(scope), right(scope)
        if type(first) is int and low <= first <= high:
            if type(second) is int and low <= second <= high:
                return on_integers(first, second)
            if type(second) is float:
                return apply(first, second)
        elif type(first) is float and (
            type(second) is float or (type(second) is int and low <= second <= high)
        ):
            return apply(first, second)
        return general(first, second)

    return calculate


def _field(node: Node) -> tuple[Any, str] | None:
    """The name and the key of a path such as `vars.n`."""
    root, keys, rest = split_path(node)
    return (root.value, keys[0]) if len(keys) == 1 and type(keys[0]) is str and not rest else None


def on_fields(node: Node, general: Code, *, whole: bool = False) -> Code:
    """`vars.n + 1` or `vars.n < vars.max` in one call, since loops and callbacks run these most.

    For a `whole` expression it leaves fractions to `general`, which makes them fit to be stored.
    """
    if node.kind != "binary" or len(node.children) != 2 or not (field := _field(node.children[0])):
        return general
    symbol, right = node.value[0], node.children[1]
    if right.kind == "constant":
        return _field_and_constant(symbol, field, right.value, general)
    other = _field(right)
    if other and symbol in (_TESTS if whole else _TESTS | _ARITHMETIC):
        return _two_fields(symbol, field, other, general)
    return general


def _field_and_constant(symbol: str, field: tuple[Any, str], constant: Any, general: Code) -> Code:
    name, key = field
    if rule := _integer_rule(symbol, constant):
        apply, low, high = rule

        def on_integer(scope: Any) -> Any:
            try:
                holder = scope[name]
                if type(holder) is dict and type(value := holder[key]) is int and low <= value <= high:
                    return apply(value, constant)
            except KeyError:
                pass
            return general(scope)

        return on_integer
    if type(constant) is not str or not (symbol in _EQUALITIES or (symbol == "+" and constant.isascii())):
        return general
    apply = (_EQUALITIES | _ARITHMETIC)[symbol]
    longest = CHARACTERS_PER_UNIT - len(constant)  # anything longer must be paid for

    def on_text(scope: Any) -> Any:
        try:
            holder = scope[name]
            if type(holder) is dict and type(value := holder[key]) is str and len(value) < longest:
                return apply(value, constant)
        except KeyError:
            pass
        return general(scope)

    return on_text


def _two_fields(symbol: str, field: tuple[Any, str], other: tuple[Any, str], general: Code) -> Code:
    (name, key), (other_name, other_key) = field, other
    apply = (_TESTS | _ARITHMETIC)[symbol]
    # Within these bounds no result leaves the safe range, and no product of integers is -0.
    low, high = (1, 2**26) if symbol == "*" else (-(MAX_SAFE // 2), MAX_SAFE // 2)

    def on_numbers(scope: Any) -> Any:
        try:
            holder, other_holder = scope[name], scope[other_name]
            if type(holder) is dict and type(other_holder) is dict:
                first, second = holder[key], other_holder[other_key]
                if (type(first) is float or (type(first) is int and low <= first <= high)) and (
                    (type(second) is int and low <= second <= high) or type(second) is float
                ):
                    return apply(first, second)
        except KeyError:
            pass
        return general(scope)

    return on_numbers
