"""Turns a syntax tree into nested closures."""

from collections.abc import Callable
from typing import Any

from . import callbacks, shortcuts
from .arrays import extend
from .errors import Fault
from .library import FUNCTIONS, METHODS
from .limits import check_array
from .operators import BINARY, UNARY
from .syntax import Node
from .values import (
    KINDS,
    UNDEFINED,
    Array,
    Code,
    Object,
    concatenate,
    describe,
    entries,
    iterable,
    kind_of,
    member,
    to_string,
    truthy,
)

# A step of an access chain takes the value so far and the scope.
Step = Callable[[Any, Any], Any]


def build(node: Node) -> Code:
    return _BUILDERS[node.kind](node)


def _constant(node: Node) -> Code:
    value = node.value
    return lambda scope: value


def _text(node: Node) -> Code:
    pieces = [build(child) for child in node.children if child.kind != "constant" or child.value != ""]
    return lambda scope: concatenate([piece(scope) for piece in pieces])


def _items(nodes: tuple[Node, ...]) -> Callable[[Any], list[Any]]:
    if not any(node.kind == "spread" for node in nodes):
        codes = [build(node) for node in nodes]
        return lambda scope: [code(scope) for code in codes]
    parts = [(node, build(node.children[0] if node.kind == "spread" else node)) for node in nodes]

    def spread_out(scope: Any) -> Array:
        result = Array()
        for node, code in parts:
            if node.kind != "spread":
                result.append(code(scope))
                continue
            try:
                extend(result, iterable(code(scope)))
            except Fault as fault:
                raise fault.at(node.extent) from None
        check_array(len(result))
        return result

    return spread_out


def _array(node: Node) -> Code:
    items = _items(node.children)
    return lambda scope: Array(items(scope))


def _key(node: Node) -> Code:
    if node.kind == "constant" and type(node.value) is str:
        return build(node)
    code = build(node)
    return lambda scope: to_string(code(scope))


def _object(node: Node) -> Code:
    parts = [
        (_key(child.children[0]) if child.kind == "pair" else None, build(child.children[-1]))
        for child in node.children
    ]

    def assemble(scope: Any) -> Object:
        result = Object()
        for key, value in parts:
            if key is None:
                result.update(entries(value(scope)))
            else:
                result[key(scope)] = value(scope)
        return result

    return assemble


def _unary(node: Node) -> Code:
    apply, operand = UNARY[node.value], build(node.children[0])
    if node.value == "!":
        return lambda scope: (value := operand(scope)) is False or (value is not True and not truthy(value))
    return lambda scope: apply(operand(scope))


def _binary(node: Node) -> Code:
    first = build(node.children[0])
    if len(node.children) == 2:
        specialised = shortcuts.against_constant(node, first)
        code = specialised or shortcuts.between(node.value[0], first, build(node.children[1]))
        return shortcuts.on_fields(node, code)
    rest = [
        (BINARY[symbol], build(child)) for symbol, child in zip(node.value, node.children[1:], strict=True)
    ]

    def fold(scope: Any) -> Any:
        value = first(scope)
        for apply, operand in rest:
            value = apply(value, operand(scope))
        return value

    return fold


def _logical(node: Node) -> Code:
    *leading, last = [build(child) for child in node.children]
    decisive = node.value == "||"
    indecisive = not decisive

    def first_present(scope: Any) -> Any:
        for operand in leading:
            value = operand(scope)
            if value is not None and value is not UNDEFINED:
                return value
        return last(scope)

    def first_decisive(scope: Any) -> Any:
        for operand in leading:
            value = operand(scope)
            if value is not indecisive and (value is decisive or truthy(value) is decisive):
                return value
        return last(scope)

    if node.value == "??":
        return first_present
    if len(leading) > 1:
        return first_decisive
    only = leading[0]
    return lambda scope: (
        value
        if (value := only(scope)) is not indecisive and (value is decisive or truthy(value) is decisive)
        else last(scope)
    )


def _conditional(node: Node) -> Code:
    test, chosen, otherwise = [build(child) for child in node.children]

    def choose(scope: Any) -> Any:
        value = test(scope)
        return chosen(scope) if value is True or (value is not False and truthy(value)) else otherwise(scope)

    return choose


def _member(node: Node) -> Step:
    key, extent = build(node.children[0]), node.children[0].extent
    optional = node.value == "?.["

    def read(value: Any, scope: Any) -> Any:
        if optional and (value is None or value is UNDEFINED):
            return UNDEFINED
        try:
            return member(value, key(scope))
        except Fault as fault:
            raise fault.at(extent) from None

    return read


def _method(node: Node) -> Step:
    by_kind = METHODS[node.value]
    by_type = {cls: by_kind[kind] for cls, kind in KINDS.items() if kind in by_kind}
    constant = all(child.kind == "constant" for child in node.children)
    fixed = tuple(child.value for child in node.children) if constant else None
    single = fixed[0] if fixed and len(fixed) == 1 else UNDEFINED
    arguments = _items(node.children)

    def call(value: Any, scope: Any) -> Any:
        method = by_type.get(type(value))
        if method is None:
            if value is None or value is UNDEFINED:
                return UNDEFINED
            method = by_kind.get(kind_of(value))
            if method is None:
                raise Fault(f"'{node.value}' is not a method of {describe(value)}", node.extent)
        try:
            if single is not UNDEFINED:
                return method(value, single)
            return method(value, *(arguments(scope) if fixed is None else fixed))
        except Fault as fault:
            raise fault.at(node.extent) from None

    return call


def _access(node: Node) -> Code:
    root, keys, rest = shortcuts.split_path(node)
    base = shortcuts.path_reader(root, keys) if root.kind in ("root", "parameter") else build(root)
    steps = [_member(step) if step.kind == "member" else _method(step) for step in rest]
    if not steps:
        return base
    if len(steps) == 1:
        only = steps[0]
        return lambda scope: only(base(scope), scope)

    def follow(scope: Any) -> Any:
        value = base(scope)
        for step in steps:
            value = step(value, scope)
        return value

    return follow


def _call(node: Node) -> Code:
    function = FUNCTIONS[node.value]
    single = len(node.children) == 1 and node.children[0].kind != "spread"
    arguments = build(node.children[0]) if single else _items(node.children)

    def call(scope: Any) -> Any:
        try:
            return function(arguments(scope)) if single else function(*arguments(scope))
        except Fault as fault:
            raise fault.at(node.extent) from None

    return call


_BUILDERS: dict[str, Callable[[Node], Code]] = {
    "constant": _constant,
    "root": lambda node: shortcuts.path_reader(node, ()),
    "parameter": lambda node: shortcuts.path_reader(node, ()),
    "text": _text,
    "array": _array,
    "object": _object,
    "unary": _unary,
    "binary": _binary,
    "logical": _logical,
    "conditional": _conditional,
    "access": _access,
    "call": _call,
    "function": callbacks.function,
    "arrow": lambda node: callbacks.arrow(node, build),
}
