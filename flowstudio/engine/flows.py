"""A flow as the engine holds it, whether it was given as an engine config or as a graph."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from flowstudio.engine.program import Program, compile_graph
from flowstudio.graph.config_checks import validate_config
from flowstudio.graph.config_shapes import as_plain
from flowstudio.graph.from_config import graph_from_config, is_engine_config
from flowstudio.graph.issues import Issue, errors_in
from flowstudio.graph.json_text import UnreadableError
from flowstudio.graph.models import FlowGraph
from flowstudio.graph.reading import dump_graph, read_graph
from flowstudio.graph.validation import Known, validate_graph


@dataclass(frozen=True)
class Flow:
    graph: FlowGraph
    config: dict[str, Any] | None = None

    @cached_property
    def program(self) -> Program:
        return compile_graph(self.graph)

    @cached_property
    def embedded(self) -> dict[str, Any]:
        """As a snapshot holds it."""
        return dump_graph(self.program.graph) if self.config is None else self.config


Flows = Mapping[str, Flow]


@dataclass(frozen=True)
class Checked:
    flow: Flow | None  # None if there are errors
    issues: list[Issue]


def check_flow(source: object, known: Known) -> Checked:
    """Never raises. The flow keeps its own copy of a config, so the caller may go on changing theirs."""
    config = as_plain(source)
    if not isinstance(source, FlowGraph) and not _is_graph_json(config):
        issues = validate_config(config, known)
        if errors_in(issues):
            return Checked(None, issues)
        return Checked(Flow(graph_from_config(config, laid_out=False), config), issues)
    try:
        graph = read_graph(config)
    except UnreadableError as error:
        return Checked(None, [Issue(level="error", code="unreadable-graph", message=str(error))])
    issues = validate_graph(graph, known)
    return Checked(None if errors_in(issues) else Flow(graph), issues)


def _is_graph_json(source: object) -> bool:
    return (
        isinstance(source, dict) and bool(source.keys() & {"edges", "graph"}) and not is_engine_config(source)
    )


def called_flows(flow: Flow, flows: Flows) -> dict[str, Flow]:
    """Every named flow that a run of this one could enter."""
    found: dict[str, Flow] = {}
    wanted = sorted(flow.program.subflow_names)
    while wanted:
        name = wanted.pop()
        if name not in found and name in flows:
            found[name] = flows[name]
            wanted += sorted(found[name].program.subflow_names)
    return found
