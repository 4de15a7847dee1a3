"""The syntax tree. Chains of operators and of members are flat, so that a long one is not a deep one."""

from collections.abc import Iterator
from typing import Any, NamedTuple

Extent = tuple[int, int]


class Node(NamedTuple):
    """What `value` and `children` hold depends on `kind`:

    constant     value
    root         value is its name
    parameter    value is its slot
    text         children are the pieces of a template literal
    array        children are items or spreads
    object       children are pairs or spreads
    pair         children are a key and a value
    spread       one child
    unary        value is the operator; one child
    binary       value holds the operators, which apply from the left to the children
    logical      value is the operator, between all the children
    conditional  children are the test and both outcomes
    access       children are a base, then members and methods
    member       one child, the key; value is how it was written: ".", "?.", "[" or "?.["
    method       value is its name; children are the arguments; the extent is the name's
    call         value is the function's name; children are the arguments
    function     value is the name of a function that is passed as a callback
    arrow        children are an array pattern and the body

    In patterns, an array or object holds targets: parameters, patterns, holes, and defaults,
    whose children are a target and its fallback.
    """

    kind: str
    value: Any
    children: tuple["Node", ...]
    extent: Extent


def walk(tree: Node) -> Iterator[Node]:
    """Every node, in the order of the source."""
    pending = [tree]
    while pending:
        node = pending.pop()
        yield node
        pending.extend(reversed(node.children))


def static_key(step: Node) -> str | int | None:
    """The key of a member that is written as a name, a string or an index."""
    if step.kind == "member" and step.children[0].kind == "constant":
        key = step.children[0].value
        if type(key) is str or type(key) is int:
            return key
    return None
