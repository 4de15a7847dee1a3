"""What a run executes: a graph and the flows that it calls, named by their content."""

import functools
import hashlib
import json
from collections.abc import Mapping
from typing import NamedTuple

from flowstudio.graph.models import FlowGraph
from flowstudio.graph.reading import dump_graph, read_graph
from flowstudio.graph.values import remembered
from flowstudio.store.database import to_json


class Program(NamedTuple):
    hash: str
    body: str
    graph: FlowGraph
    flows: dict[str, FlowGraph]


def program_of(graph: FlowGraph, flows: Mapping[str, FlowGraph] | None = None) -> Program:
    digest, body = _encode(graph, flows) if flows else _encode_alone(graph)
    return Program(digest, body, graph, dict(flows or {}))


@functools.lru_cache(maxsize=64)
def read_program(body: str) -> Program:
    """Runs of one program share its graphs, and so their compiled form."""
    raw = json.loads(body)
    flows = {name: read_graph(graph) for name, graph in raw["flows"].items()}
    return Program(_digest(body), body, read_graph(raw["graph"]), flows)


@remembered
def _encode_alone(graph: FlowGraph) -> tuple[str, str]:
    return _encode(graph, {})


def _encode(graph: FlowGraph, flows: Mapping[str, FlowGraph]) -> tuple[str, str]:
    dumped = {name: dump_graph(flows[name]) for name in sorted(flows)}
    body = to_json({"graph": dump_graph(graph), "flows": dumped})
    return _digest(body), body


def _digest(body: str) -> str:
    return hashlib.sha256(body.encode()).hexdigest()[:32]
