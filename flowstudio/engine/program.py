"""Compiles a valid graph, once, into ops linked by their routes."""

from dataclasses import dataclass
from typing import Any, assert_never

from flowstudio.engine.data import Scope
from flowstudio.engine.ops.actions import ActionOp, StepOp
from flowstudio.engine.ops.attempt import TryOp
from flowstudio.engine.ops.base import Op, Route
from flowstudio.engine.ops.loop import LoopOp
from flowstudio.engine.ops.parallel import ParallelOp
from flowstudio.engine.ops.simple import AssignOp, FinishOp, IfOp, JumpOp, TriggerOp
from flowstudio.engine.ops.subflow import SubflowOp
from flowstudio.graph import models as m
from flowstudio.graph.groups import expand_flow_calls
from flowstudio.graph.issues import FlowValidationError, Issue
from flowstudio.graph.structure import structure_of
from flowstudio.graph.values import remembered


@dataclass(frozen=True, kw_only=True)
class Program:
    graph: m.FlowGraph  # with its groups expanded
    ops: dict[str, Op]
    trigger: TriggerOp
    subflow_names: frozenset[str]  # called from here or from an inline subflow
    has_error_outlets: bool

    def first_scope(self, given: Any, variables: dict[str, Any], run: dict[str, Any]) -> Scope:
        scope = {"input": given, "steps": {}, "vars": variables, "run": run}
        # A node that an error outlet leads to may also be reached when nothing failed.
        return {**scope, "error": None} if self.has_error_outlets else scope


@remembered
def compile_graph(written: m.FlowGraph) -> Program:
    graph = expand_flow_calls(written)
    structure = structure_of(graph)
    ops = {node.id: _compile_node(node) for node in graph.nodes if node.id in structure.reachable}
    for op in ops.values():
        for branch, target in structure.routes.get(op.id, {}).items():
            backward = (op.id, branch) in structure.backward
            op.routes[branch] = Route(op, branch, None if target is None else ops[target], backward)
        op.next = op.routes[None]
        if isinstance(op, AssignOp):
            for owner_id, branch in structure.bodies[op.id]:
                if isinstance(owner := ops[owner_id], ParallelOp):
                    owner.assigns[branch].extend(("vars", *path) for path, _, _ in op.mappings)
    subflows = [op for op in ops.values() if isinstance(op, SubflowOp)]
    names = (op.inline.subflow_names if op.inline else {op.name} for op in subflows)
    return Program(
        graph=graph,
        ops=ops,
        trigger=next(op for op in ops.values() if isinstance(op, TriggerOp)),
        subflow_names=frozenset[str]().union(*names) - {""},
        has_error_outlets=any("error" in op.routes for op in ops.values()),
    )


def _compile_node(node: m.FlowNode) -> Op:
    match node:
        case m.TriggerNode():
            return TriggerOp(node)
        case m.AssignNode():
            return AssignOp(node)
        case m.IfNode():
            return IfOp(node)
        case m.LoopNode():
            return LoopOp(node)
        case m.ParallelNode():
            return ParallelOp(node)
        case m.TryNode():
            return TryOp(node)
        case m.FinishNode():
            return FinishOp(node)
        case m.JumpNode():
            return JumpOp(node)
        case m.SubflowNode():
            inline = node.config.graph
            return SubflowOp(node, None if inline is None else compile_graph(inline))
        case m.StepNode():
            return StepOp(node)
        case m.ActionNode():
            return ActionOp(node)
        case m.NoteNode():
            return Op(node)
        case m.GroupNode() | m.PlaceholderNode():
            message = "This node cannot run as it is."
            raise FlowValidationError(
                [Issue(level="error", code="bad-node", message=message, node_id=node.id)]
            )
        case _:
            assert_never(node)
