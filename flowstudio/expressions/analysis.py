"""What an editor asks about source text without running it: is it valid, and what does it read."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from .errors import FAULTS, ExpressionError, public_error
from .lexer import is_name
from .limits import CACHE_SIZE
from .literals import quote
from .shortcuts import split_path, unknown_root
from .sources import parse_trees
from .syntax import Node, walk
from .values import UNDEFINED, Scope, member

Path = tuple[str | int, ...]


class Reference(NamedTuple):
    path: Path
    start: int
    end: int


@lru_cache(maxsize=CACHE_SIZE)
def _check(source: str, roots: frozenset[str], template: bool) -> ExpressionError | None:
    try:
        for tree in parse_trees(source, template):
            for node in walk(tree):
                if node.kind == "root" and node.value not in roots:
                    raise unknown_root(node, roots)
    except FAULTS as fault:
        return public_error(fault, source)
    return None


def check_expression(source: str, roots: frozenset[str]) -> ExpressionError | None:
    return _check(source, roots, False)


def check_template(source: str, roots: frozenset[str]) -> ExpressionError | None:
    return _check(source, roots, True)


def _steps(node: Node) -> list[Node]:
    """An access as one chain, seeing through the brackets of `(steps.load).rows`."""
    chain = [node]
    while chain[0].kind == "access":
        chain[:1] = chain[0].children
    return chain


def _paths(source: str, template: bool) -> Iterator[tuple[Path, list[Node]]]:
    """Each path from a root, with the node of each of its segments."""
    try:
        trees = parse_trees(source, template)
    except FAULTS:
        return
    seen = set()
    for node in (node for tree in trees for node in walk(tree) if node.kind in ("root", "access")):
        chain = _steps(node)
        root, keys, _ = split_path(node._replace(kind="access", children=tuple(chain)))
        if root.kind == "root" and root.extent not in seen:
            seen.add(root.extent)
            yield (root.value, *keys), chain[: 1 + len(keys)]


@lru_cache(maxsize=CACHE_SIZE)
def references(source: str, template: bool = False) -> tuple[Reference, ...]:
    """The paths read from the roots, as far as they are written out. Empty if the syntax is bad."""
    found = _paths(source, template)
    return tuple(Reference(path, nodes[0].extent[0], nodes[-1].extent[1]) for path, nodes in found)


def _respelled(source: str, step: Node, name: str) -> tuple[int, int, str]:
    start, end = step.children[0].extent
    if step.value.endswith("["):
        return start, end, quote(name, '"' if source[start] == '"' else "'")
    if is_name(name):
        return start, end, name
    return step.extent[0], end, ("?." if step.value == "?." else "") + f"[{quote(name)}]"


def _is_shorthand(source: str, template: bool, root: Node) -> bool:
    nodes = (node for tree in parse_trees(source, template) for node in walk(tree))
    return any(node.kind == "pair" and node.extent == root.extent for node in nodes)


def rename_reference(source: str, old: tuple[str, ...], new_name: str, template: bool = False) -> str:
    """Gives the last segment of `old` a new name wherever that path is read. All other text is kept."""
    edits = []
    for path, nodes in _paths(source, template):
        if tuple(map(str, path[: len(old)])) == tuple(old):
            step = nodes[len(old) - 1]
            if step.kind == "member":
                edits.append(_respelled(source, step, new_name))
            else:
                key = f"{step.value}: " if _is_shorthand(source, template, step) else ""
                edits.append((*step.extent, key + new_name))
    for start, end, text in sorted(edits, reverse=True):
        source = source[:start] + text + source[end:]
    return source


def format_path(path: Sequence[str | int]) -> str:
    """Source text that reads the path, such as steps.load.rows[0]["Unit price"]."""
    pieces = [str(key) for key in path[:1]]
    for key in path[1:]:
        if isinstance(key, int):
            pieces.append(f"[{key}]")
        else:
            pieces.append(f".{key}" if is_name(key) else "[" + quote(key, '"') + "]")
    return "".join(pieces)


def values_seen(source: str, scope: Scope, template: bool = False) -> dict[str, Any]:
    """The value at each path that the source reads, by the path's text."""
    seen = {}
    for reference in references(source, template):
        value = scope.get(str(reference.path[0]))
        for key in reference.path[1:]:
            value = member(value, key)
        seen[format_path(reference.path)] = None if value is UNDEFINED else value
    return seen
