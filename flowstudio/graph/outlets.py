"""What a node offers to the canvas and to edges: its title, its summary and its outlets."""

from typing import Literal, NamedTuple, assert_never

from flowstudio.graph import models as m
from flowstudio.graph.catalog import CATALOG
from flowstudio.graph.values import remembered


class Outlet(NamedTuple):
    branch: str | None  # as on an edge; None is the default outlet
    caption: str
    role: Literal["default", "case", "body", "error", "outcome"]


ERROR_OUTLET = Outlet("error", "error", "error")


@remembered
def outlets_of(node: m.FlowNode) -> tuple[Outlet, ...]:
    """In drawing order. Unlabelled and repeated cases or branches have no outlet."""
    block = CATALOG.get(node.type)
    default = Outlet(None, block.default_outlet if block else "", "default")

    def labelled(labels: list[str], role: Literal["case", "body", "outcome"]) -> list[Outlet]:
        return [Outlet(label, label, role) for label in dict.fromkeys(labels) if label not in ("", "default")]

    match node:
        case m.FinishNode() | m.JumpNode() | m.NoteNode():
            return ()
        case m.TriggerNode() | m.AssignNode() | m.GroupNode() | m.SubflowNode() | m.PlaceholderNode():
            return (default,)
        case m.IfNode():
            return (*labelled([case.label for case in node.config.cases], "case"), default)
        case m.LoopNode():
            return (*labelled(["body"], "body"), default)
        case m.ParallelNode():
            return (*labelled(node.config.branches, "body"), default)
        case m.TryNode():
            return (*labelled(["try", "catch", "finally"], "body"), default)
        case m.StepNode() | m.ActionNode():
            return (default, *labelled(list(CATALOG[node.type].outlets), "outcome"), ERROR_OUTLET)
        case _:
            assert_never(node)


def has_inlet(node: m.FlowNode) -> bool:
    return not isinstance(node, m.TriggerNode | m.NoteNode)


def title_of(node: m.FlowNode) -> str:
    block = CATALOG.get(node.type)
    return node.config.label or (block.title if block else node.type or "Unknown node")


@remembered
def summary_of(node: m.FlowNode) -> str:
    if isinstance(node, m.PlaceholderNode):
        return node.problem
    return " ".join(CATALOG[node.type].summary(node.config).split())
