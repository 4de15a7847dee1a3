"""Compiles the functions that are passed to methods, and the patterns in their parameters."""

from collections.abc import Callable
from typing import Any

from .arrays import extend
from .library import FUNCTIONS
from .syntax import Node, static_key
from .values import UNDEFINED, Array, Callback, Code, Object, entries, iterable, member, to_string

Build = Callable[[Node], Code]
Binder = Callable[[Any, dict[Any, Any]], None]
# What evaluating a node of each kind takes, in quarters of a unit: for itself, and for each child.
_WEIGHTS = {
    "constant": (0, 0),
    "root": (1, 0),
    "parameter": (1, 0),
    "access": (0, 0),
    "binary": (0, 1),
    "method": (12, 2),
    "call": (12, 2),
    "array": (8, 1),
    "object": (8, 2),
    "spread": (12, 0),
    "text": (8, 4),
}
_CALL_WEIGHT, _PATTERN_WEIGHT = 4, 16


def _weight(node: Node) -> int:
    if node.kind == "arrow":  # its body is paid for when it is called
        return _PATTERN_WEIGHT
    if node.kind == "member":
        return 0 if type(static_key(node)) is str else 4 + _weight(node.children[0])
    own, for_each_child = _WEIGHTS.get(node.kind, (1, 0))
    if node.kind == "access":
        own = len(node.children) // 3
    elif node.kind == "binary":  # these have no shortcut, and neither has a chain
        own = sum(4 for symbol in node.value if symbol in ("/", "%", "**") or len(node.value) > 1)
    return own + sum(for_each_child + _weight(child) for child in node.children)


def function(node: Node) -> Code:
    callback = Callback(FUNCTIONS[node.value], 2)
    return lambda scope: callback


def _binder(node: Node, build: Build) -> Binder:
    """Stores a value, or the parts that a pattern picks from it, in the parameters' slots."""
    if node.kind == "parameter":
        return lambda value, frame: frame.__setitem__(node.value, value)
    if node.kind == "hole":
        return lambda value, frame: None
    if node.kind == "spread":
        return _binder(node.children[0], build)
    if node.kind == "default":
        bind, fallback = _binder(node.children[0], build), build(node.children[1])
        return lambda value, frame: bind(fallback(frame) if value is UNDEFINED else value, frame)
    return _array_binder(node, build) if node.kind == "array" else _object_binder(node, build)


def _array_binder(node: Node, build: Build) -> Binder:
    targets = [(child.kind == "spread", _binder(child, build)) for child in node.children]

    def bind_items(value: Any, frame: Any) -> None:
        items = () if value is None or value is UNDEFINED else iterable(value)
        for index, (is_rest, bind) in enumerate(targets):
            if is_rest:
                extend(rest := Array(), items[index:])
                bind(rest, frame)
            else:
                bind(items[index] if index < len(items) else UNDEFINED, frame)

    return bind_items


def _object_binder(node: Node, build: Build) -> Binder:
    targets = [
        (build(child.children[0]) if child.kind == "pair" else None, _binder(child.children[-1], build))
        for child in node.children
    ]

    def bind_members(value: Any, frame: Any) -> None:
        taken: list[str] = []
        for key, bind in targets:
            if key is None:
                rest = Object(entries(value))
                for name in taken:
                    rest.pop(name, None)
                bind(rest, frame)
            else:
                taken.append(to_string(key(frame)))
                bind(member(value, taken[-1]), frame)

    return bind_members


def arrow(node: Node, build: Build) -> Code:
    pattern, body = node.children[0], build(node.children[1])
    simple = all(child.kind == "parameter" for child in pattern.children)
    slots = [child.value for child in pattern.children] if simple else []
    bind = _binder(pattern, build)
    binding = 0 if simple and len(slots) <= 2 else _PATTERN_WEIGHT + _weight(pattern)
    cost = (_CALL_WEIGHT + binding + _weight(node.children[1])) // 4

    # Each parameter has a slot of its own and functions cannot recurse, so one frame serves every call.
    def unary(scope: Any) -> Callback:
        frame, slot = {**scope}, slots[0]

        def call(first: Any, _index: Any = None, _items: Any = None, *_: Any) -> Any:
            frame[slot] = first
            return body(frame)

        return Callback(call, cost)

    def binary(scope: Any) -> Callback:
        frame, (first_slot, second_slot) = {**scope}, slots

        def call(first: Any, second: Any, _index: Any = None, _items: Any = None, *_: Any) -> Any:
            frame[first_slot] = first
            frame[second_slot] = second
            return body(frame)

        return Callback(call, cost)

    def nullary(scope: Any) -> Callback:
        return Callback(lambda *_: body(scope), cost)

    def general(scope: Any) -> Callback:
        frame = {**scope}

        def call(*arguments: Any) -> Any:
            bind(arguments, frame)
            return body(frame)

        return Callback(call, cost)

    return (nullary, unary, binary)[len(slots)] if simple and len(slots) <= 2 else general
