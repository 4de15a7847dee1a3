"""The flows that guards start, as stored runs of their own."""

import hashlib
from typing import Any

from flowstudio.graph.from_config import graph_from_config
from flowstudio.graph.models import FlowGraph
from flowstudio.graph.reading import read_graph
from flowstudio.store.programs import program_of
from flowstudio.store.runs import RunStart


def side_run_of(parent: RunStart, number: int, flow: str | dict[str, Any], given: Any) -> RunStart:
    """`flow` is a name or an engine config. The id is the same each time, so a repeat starts nothing."""
    document = parent.options.get("document")
    graph: FlowGraph
    if not isinstance(flow, str):
        graph = graph_from_config(flow)
    elif document and flow in document["flows"]:
        graph = read_graph(document["flows"][flow])
    else:
        graph = parent.program.flows[flow]
    return RunStart(
        id=hashlib.sha256(f"{parent.id} {number}".encode()).hexdigest()[:23],
        program=program_of(graph, parent.program.flows),
        input=given,
        name=flow if isinstance(flow, str) else f"{parent.name} (guard)",
        folder=parent.folder,
        test=parent.test,
        cause="event",
        ancestors=(*parent.ancestors, parent.scope),
        origin=parent.origin or parent.id,
        options={"document": document} if document else {},
    )
