"""Compiles the functions that are passed to methods, and the patterns in their parameters."""

from collections.abc import Callable
from typing import Any

from .arrays import extend
from .library import FUNCTIONS
from .syntax import Node, walk
from .values import UNDEFINED, Array, Callback, Code, Object, entries, iterable, member, to_string

Build = Callable[[Node], Code]
Binder = Callable[[Any, dict[Any, Any]], None]
# A callback costs one unit a call, and one more for each this many nodes, so a long body is not free.
_NODES_PER_UNIT = 16


def function(node: Node) -> Code:
    callback = Callback(FUNCTIONS[node.value], 1)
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
        taken = []
        for key, bind in targets:
            if key is None:
                bind(Object({k: v for k, v in entries(value).items() if k not in taken}), frame)
            else:
                taken.append(to_string(key(frame)))
                bind(member(value, taken[-1]), frame)

    return bind_members


def arrow(node: Node, build: Build) -> Code:
    pattern, body = node.children[0], build(node.children[1])
    cost = 1 + sum(part.kind != "member" for part in walk(node)) // _NODES_PER_UNIT
    simple = all(child.kind == "parameter" for child in pattern.children)
    slots = [child.value for child in pattern.children] if simple else []
    bind = _binder(pattern, build)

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

    def general(scope: Any) -> Callback:
        frame = {**scope}

        def call(*arguments: Any) -> Any:
            bind(arguments, frame)
            return body(frame)

        return Callback(call, cost)

    return {1: unary, 2: binary}.get(len(slots), general)
