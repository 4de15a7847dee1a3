"""Finds the node that a run's full id stands for, and the one at the root of an error."""

import dataclasses
from collections.abc import Iterator
from typing import Any, NamedTuple

from flowstudio.engine.errors import FlowError
from flowstudio.expressions import values_seen
from flowstudio.graph.field_texts import field_texts
from flowstudio.graph.fields import Kind
from flowstudio.graph.models import FlowNode, SubflowNode
from flowstudio.graph.nesting import node_at
from flowstudio.graph.outlets import title_of
from flowstudio.store.programs import Program


class Located(NamedTuple):
    flow: str  # the name of the subflow that holds it, or "" for the flow that was run
    node_id: str  # its full id in that flow
    node: FlowNode


class Cause(NamedTuple):
    node_id: str  # the full id in the run, or "" if no node is to blame
    error: FlowError


def causes(error: FlowError, calls: tuple[str, ...] = ()) -> Iterator[Cause]:
    """The failures that subflows and parallel branches passed on."""
    if isinstance(error.cause, FlowError):
        yield from causes(error.cause, (*calls, error.node_id or ""))
    elif error.branch_errors:
        for each in error.branch_errors:
            yield from causes(each, calls)
    else:
        yield Cause("::".join((*calls, error.node_id)) if error.node_id else "", error)


class Directory:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._found: dict[str, Located | None] = {}

    def locate(self, full_id: str) -> Located | None:
        if full_id not in self._found:
            self._found[full_id] = self._search(full_id)
        return self._found[full_id]

    def title(self, full_id: str) -> str:
        found = self.locate(full_id)
        return title_of(found.node) if found else full_id

    def loop_around(self, full_id: str, loop_id: str) -> str:
        """The full id of a loop that a run names as its own flow does."""
        while full_id:
            full_id = full_id.rpartition("::")[0]
            candidate = f"{full_id}::{loop_id}" if full_id else loop_id
            if (found := self.locate(candidate)) and found.node.type == "loop":
                return candidate
        return loop_id

    def _search(self, full_id: str) -> Located | None:
        flow, graph = "", self._program.graph
        parts, begin = full_id.split("::"), 0
        for end in range(1, len(parts)):
            node = node_at(graph, "::".join(parts[begin:end]))
            if isinstance(node, SubflowNode) and node.config.graph is None:
                if node.config.flow not in self._program.flows:
                    return None
                flow, graph, begin = node.config.flow, self._program.flows[node.config.flow], end
        own_id = "::".join(parts[begin:])
        node = node_at(graph, own_id)
        return Located(flow, own_id, node) if node else None


def with_expression(error: FlowError, node: FlowNode, scope: dict[str, Any]) -> FlowError:
    """Adds to a block's own error the expression behind it, with the values that it saw.

    Where the block blamed no field, the first one that read something missing is the likeliest.
    """
    if error.expression:
        return error
    for text in field_texts(node.config):
        field = ".".join(map(str, text.path))
        blamed = not error.field or f"{field}.".startswith(f"{error.field}.")
        if blamed and text.applies and text.kind is not Kind.ITEM_EXPRESSION:
            seen = values_seen(text.source, scope, text.is_template)
            if seen and (field == error.field or any(value is None for value in seen.values())):
                return dataclasses.replace(error, field=field, expression=text.source, values=seen)
    return error
