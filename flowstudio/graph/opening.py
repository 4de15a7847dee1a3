"""Opens a flow file of any form: a graph, an engine config, or a whole document of configs."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from flowstudio.graph.files import read_limited
from flowstudio.graph.foreign import refuse_foreign
from flowstudio.graph.from_config import graph_from_config, is_engine_config
from flowstudio.graph.issues import FlowValidationError, Issue
from flowstudio.graph.json_text import UnreadableError, as_json, decode, dump_json, load_json
from flowstudio.graph.limits import MAX_READ_NODES
from flowstudio.graph.models import FlowGraph, SubflowNode
from flowstudio.graph.nesting import all_nodes
from flowstudio.graph.reading import graph_from_json

log = logging.getLogger(__name__)

_NODE_LISTS = frozenset({"nodes", "flow", "else", "parallel", "try", "catch", "finally"})
_NO_NODES = frozenset({"edges", "input", "position", "body"})


@dataclass(frozen=True)
class Opened:
    flows: dict[str, FlowGraph]
    main: str
    form: Literal["graph", "config", "document"]
    document: dict[str, Any] | None = None  # as written, for its hooks, guards and background flows
    config: dict[str, Any] | None = None  # as written

    @property
    def graph(self) -> FlowGraph:
        return self.flows[self.main]


class MalformedConfig(UnreadableError):
    """An engine config of a shape that no graph stands for. `issues` lists every reason."""

    def __init__(self, issues: list[Issue]) -> None:
        super().__init__(f"This engine config is malformed.\n{FlowValidationError(issues)}")
        self.issues = issues


def open_flow_file(path: str | Path) -> Opened:
    try:
        return open_flow_data(read_limited(path), flow_name(path))
    except UnreadableError as error:
        log.warning("%s could not be read. %s", path, error)
        raise


def flow_name(path: str | Path) -> str:
    name = Path(path).stem.removesuffix(".flow")
    if name == "flow":  # says nothing, unlike the folder that such a file has to itself
        name = Path(path).absolute().parent.name or name
    # A file name may hold bytes that are no text, which the store would refuse.
    return name.encode(errors="replace").decode()


def open_flow_data(data: Any, name: str) -> Opened:
    """From JSON text, bytes or plain data. `name` is for a flow that does not give its own."""
    is_text = isinstance(data, str | bytes)
    value = load_json(data) if is_text else as_json(data)
    try:
        return _open(value, name)
    except UnreadableError as error:
        error.text = decode(data) if is_text else dump_json(value)
        raise


def _open(value: Any, name: str) -> Opened:
    refuse_foreign(value)
    if _written_nodes(value) > MAX_READ_NODES:
        raise UnreadableError(f"It has too many nodes: no more than {MAX_READ_NODES:,} can be read.")
    if isinstance(value, dict) and "flows" in value and not value.keys() & {"nodes", "graph"}:
        return _open_document(value)
    if is_engine_config(value):
        return Opened({name: _converted(value)}, name, "config", config=value)
    if isinstance(value, dict) and "graph" in value and isinstance(value.get("name"), str):
        name = value["name"].strip() or name
    return Opened({name: graph_from_json(value)}, name, "graph")


def _written_nodes(value: Any) -> int:
    """At all levels and in all flows of a graph, config or document, counted before any is built."""
    count = 0
    pending = [value] if isinstance(value, dict | list) else []
    while pending:
        parent = pending.pop()
        for key, child in parent.items() if isinstance(parent, dict) else enumerate(parent):
            if type(child) is list and key in _NODE_LISTS:
                count += len(child)
            if type(child) in (dict, list) and key not in _NO_NODES:
                pending.append(child)
    return count


def _open_document(document: dict[str, Any]) -> Opened:
    written = document["flows"]
    if not isinstance(written, dict) or not written:
        raise UnreadableError('"flows" must be an object that holds at least one flow by name.')
    flows = {}
    for name, flow in written.items():
        if isinstance(flow, dict) and "edges" in flow:
            flows[name] = graph_from_json(flow)
        else:
            flows[name] = _converted(flow, "flows", name)
    return Opened(flows, _main_flow(flows), "document", document)


def _converted(config: Any, *place: str) -> FlowGraph:
    try:
        return graph_from_config(config)
    except FlowValidationError as error:
        raise MalformedConfig([replace(i, path=(*place, *i.path)) for i in error.issues]) from None


def _main_flow(flows: dict[str, FlowGraph]) -> str:
    """The one named "main", or else the first that no other calls."""
    if "main" in flows:
        return "main"
    called = {
        node.config.flow
        for name, graph in flows.items()
        for _, node in all_nodes(graph)
        if isinstance(node, SubflowNode) and node.config.flow != name
    }
    return next((name for name in flows if name not in called), next(iter(flows)))
