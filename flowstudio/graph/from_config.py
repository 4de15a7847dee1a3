"""Turns an engine config, a nested list of nodes, into a graph."""

import functools
import json
import re
from typing import Any

from flowstudio.graph.config_shapes import ShapeReader, as_plain, copied, did_you_mean
from flowstudio.graph.issues import FlowPath, FlowValidationError
from flowstudio.graph.layout import lay_out
from flowstudio.graph.models import FlowGraph
from flowstudio.graph.nesting import SEPARATOR, inner_graph, with_inner_graph

TRIGGER_ID = "trigger"
_FLOW_KEYS = ("nodes", "output", "tag", "guards", "queue")
# Each kind of node is named by a key, and may have these others.
_NODE_KEYS = {
    "step": ("id", "input", "config", "timeout", "retry", "onError"),
    "if": ("else",),
    "loop": ("flow", "label"),
    "parallel": ("settle",),
    "subflow": ("input", "as"),
    "assign": (),
    "finish": (),
    "break": (),
    "continue": (),
    "try": ("catch", "finally"),
}
_LOOP_KEYS = {"forEach": ("as",), "times": (), "while": ("max",)}
_CONFIG_ID = re.compile(r"nodes\.[0-9]{1,9}(\.([0-9]{1,9}|if|else|flow|parallel|try|catch|finally))*")

# The outlets that wait for whichever node comes next.
Ends = list[tuple[str, str | None]]


@functools.lru_cache(maxsize=4096)
def path_of(node_id: str) -> FlowPath:
    """The config path that an id or full id was made from, else `(node_id,)`."""
    path: list[str | int] = []
    for part in node_id.split(SEPARATOR):
        if path:
            path.append("subflow")
        if _CONFIG_ID.fullmatch(part):
            path.extend(int(key) if key.isdigit() else key for key in part.split("."))
        elif not (path and part == TRIGGER_ID):
            return (node_id,)
    return tuple(path)


def is_engine_config(raw: object) -> bool:
    """Tells a config from a graph, which also has `nodes`."""
    if not isinstance(raw, dict) or "edges" in raw or not isinstance(raw.get("nodes"), list | tuple):
        return False
    nodes = [node for node in raw["nodes"] if isinstance(node, dict)]
    return not any("type" in node and _NODE_KEYS.keys().isdisjoint(node) for node in nodes)


def graph_from_config(config: object, *, laid_out: bool = True) -> FlowGraph:
    """Raises FlowValidationError for a malformed shape. Names and expressions are not checked."""
    reader = ShapeReader("bad-node")
    graph = read_config(as_plain(config), reader)
    if reader.issues:
        raise FlowValidationError(reader.issues)
    return _laid_out(graph) if laid_out else graph


def read_config(config: object, reader: ShapeReader, *, reach_all: bool = False) -> FlowGraph:
    """What can be read of a config. `reach_all` gives a graph for checking, in which no node is dead."""
    return _Converter(reader, (), reach_all).flow(config if reader.fits(config) else {"nodes": []})


def _laid_out(graph: FlowGraph) -> FlowGraph:
    nodes = [
        with_inner_graph(node, _laid_out(inner)) if (inner := inner_graph(node)) else node
        for node in graph.nodes
    ]
    return lay_out(graph.replace(nodes=nodes))


class _Converter:
    def __init__(self, reader: ShapeReader, base: FlowPath, reach_all: bool) -> None:
        self.read = reader
        self.base = base
        self.reach_all = reach_all
        self.nodes: list[dict[str, Any]] = []
        self.edges: list[dict[str, Any]] = []

    def flow(self, raw: object) -> FlowGraph:
        read, path = self.read, self.base
        flow = read.record(raw, path, _FLOW_KEYS, required=("nodes",))
        guards = []
        for place, guard in read.entries(flow.get("guards", ()), (*path, "guards")):
            guards.append(guard if isinstance(guard, str) else copied(read.mapping(guard, place)))
        config = {
            "output": read.expression(flow, path, "output"),
            "tag": read.text(flow, path, "tag"),
            "queue": read.text(flow, path, "queue"),
            "guards": guards,
        }
        self.add(TRIGGER_ID, "trigger", config, [])
        self.sequence(flow.get("nodes", ()), (*path, "nodes"), [(TRIGGER_ID, None)])
        return FlowGraph.model_validate({"nodes": self.nodes, "edges": self.edges})

    def id_at(self, path: FlowPath) -> str:
        return ".".join(map(str, path[len(self.base) :]))

    def add(self, node_id: str, node_type: str, config: dict[str, Any], ends: Ends) -> Ends:
        self.nodes.append({"id": node_id, "type": node_type, "config": config})
        for source, branch in ends:
            edge_id = f"{source}:{branch or 'next'}"
            self.edges.append({"id": edge_id, "source": source, "target": node_id, "branch": branch})
        return [(node_id, None)]

    def sequence(self, raw: object, path: FlowPath, ends: Ends) -> Ends:
        for place, node in self.read.entries(raw, path):
            ends = self.node(node, place, ends)
        return ends

    def arm(self, raw: object, path: FlowPath, owner: str, branch: str) -> Ends:
        """An empty arm gets a node that does nothing: unwired, it would fall back or catch nothing."""
        start: Ends = [(owner, branch)]
        ends = self.sequence(raw, path, start)
        return self.add(self.id_at(path), "assign", {"label": "Do nothing"}, ends) if ends is start else ends

    def kind(self, raw: object, path: FlowPath, kinds: dict[str, tuple[str, ...]], what: str) -> str | None:
        given = self.read.mapping(raw, path)
        named = [key for key in given if key in kinds]
        if len(named) == 1:
            return named[0]
        if named:
            self.read.complain(path, f"A {what} is of one kind, but this has {' and '.join(named)}.")
        elif given is raw:
            hint = next(filter(None, (did_you_mean(key, kinds) for key in given)), "")
            self.read.complain(path, f"A {what} needs one of the keys {', '.join(kinds)}.{hint}")
        return None

    def node(self, raw: object, path: FlowPath, ends: Ends) -> Ends:
        kind = self.kind(raw, path, _NODE_KEYS, "node")
        if kind is None:
            return ends
        required = (kind, "flow") if kind == "loop" else (kind,)
        node = self.read.record(raw, path, (kind, *_NODE_KEYS[kind]), required)
        if kind not in node:
            return ends
        node_id = self.id_at(path)
        match kind:
            case "step":
                return self.add(node_id, kind, self.step(node, path), ends)
            case "assign":
                return self.add(node_id, kind, self.assign(node, path), ends)
            case "subflow":
                return self.add(node_id, kind, self.subflow(node, path), ends)
            case "if":
                return self.branch(node, path, ends)
            case "loop":
                ends = self.add(node_id, kind, self.loop(node, path), ends)
                self.arm(node.get("flow", ()), (*path, "flow"), node_id, "body")
                return ends
            case "parallel":
                return self.parallel(node, path, ends)
            case "try":
                return self.attempt(node, path, ends)
            case _:
                return self.leave(kind, node, path, ends)

    def step(self, node: dict[str, Any], path: FlowPath) -> dict[str, Any]:
        read, at_retry = self.read, (*path, "retry")
        name = read.name(node, path, "step")
        retry = read.record(node.get("retry", {}), at_retry, ("attempts", "delay", "backoff"))
        return {
            "label": read.name(node, path, "id") or name,
            "step": name,
            "output_key": node["id"] if isinstance(node.get("id"), str) else name,
            "input": read.expressions(node.get("input"), (*path, "input")),
            "config": copied(node.get("config")),
            "timeout": read.number(node, path, "timeout"),
            "retry": {
                "attempts": read.number(retry, at_retry, "attempts", whole=True) or 0,
                "delay": read.number(retry, at_retry, "delay") or 0,
                "backoff": read.choice(retry, at_retry, "backoff", ("fixed", "linear", "exponential")),
            },
            "on_error": read.choice(node, path, "onError", ("fail", "skip")),
        }

    def assign(self, node: dict[str, Any], path: FlowPath) -> dict[str, Any]:
        mappings = []
        for to, value in self.read.mapping(node["assign"], (*path, "assign")).items():
            place = (*path, "assign", to)
            if not to.strip():
                self.read.complain(place, "A variable needs a name.")
            mappings.append({"to": to, "from": self.source(self.read.expressions(value, place), place)})
        return {"mappings": mappings}

    def source(self, value: object, path: FlowPath, *, inner: bool = False) -> str:
        """One expression for a value whose strings are expressions and whose other parts are literals."""
        if isinstance(value, str):
            return (f"({value})" if value.strip() else "null") if inner else value
        if isinstance(value, dict):
            parts = (f"{json.dumps(k)}: {self.source(v, (*path, k), inner=True)}" for k, v in value.items())
            return "{" + ", ".join(parts) + "}"
        if isinstance(value, list):
            return "[" + ", ".join(self.source(v, (*path, i), inner=True) for i, v in enumerate(value)) + "]"
        try:
            return json.dumps(value, allow_nan=False)
        except (TypeError, ValueError):
            self.read.expect(path, "an expression or a JSON value")
            return "null"

    def subflow(self, node: dict[str, Any], path: FlowPath) -> dict[str, Any]:
        config: dict[str, Any] = {"input": self.read.expressions(node.get("input"), (*path, "input"))}
        if isinstance(node["subflow"], dict):
            config["graph"] = _Converter(self.read, (*path, "subflow"), self.reach_all).flow(node["subflow"])
        elif isinstance(node["subflow"], str):
            config["flow"] = self.read.name(node, path, "subflow")
        else:
            self.read.expect((*path, "subflow"), "a flow's name or a config")
        return {**config, "output_key": self.read.name(node, path, "as") or config.get("flow", "")}

    def loop(self, node: dict[str, Any], path: FlowPath) -> dict[str, Any]:
        read, place = self.read, (*path, "loop")
        name = read.name(node, path, "label")
        mode = self.kind(node["loop"], place, _LOOP_KEYS, "loop")
        if mode is None:
            return {"name": name}
        loop = read.record(node["loop"], place, (mode, *_LOOP_KEYS[mode]), required=(mode,))
        times = read.number(loop, place, "times", whole=True)
        return {
            "name": name,
            "mode": mode,
            "items": read.expression(loop, place, "forEach"),
            "as": read.name(loop, place, "as"),
            "times": "" if times is None else times,
            "condition": read.expression(loop, place, "while"),
            "max": read.number(loop, place, "max", whole=True),
        }

    def branch(self, node: dict[str, Any], path: FlowPath, ends: Ends) -> Ends:
        node_id = self.id_at(path)
        cases: list[dict[str, str]] = []
        otherwise = self.add(node_id, "if", {"cases": cases}, ends)
        ends = []
        for place, raw in self.read.entries(node["if"], (*path, "if")):
            case = self.read.record(raw, place, ("when", "flow"), required=("when", "flow"))
            label = f"case {len(cases) + 1}"
            cases.append({"label": label, "when": self.read.expression(case, place, "when")})
            ends += self.arm(case.get("flow", ()), (*place, "flow"), node_id, label)
        return ends + self.sequence(node.get("else", ()), (*path, "else"), otherwise)

    def parallel(self, node: dict[str, Any], path: FlowPath, ends: Ends) -> Ends:
        node_id = self.id_at(path)
        labels: list[str] = []
        settle = self.read.choice(node, path, "settle", ("failFast", "all"))
        ends = self.add(node_id, "parallel", {"branches": labels, "settle": settle}, ends)
        for place, raw in self.read.entries(node["parallel"], (*path, "parallel")):
            labels.append(f"branch {len(labels) + 1}")
            self.arm(raw, place, node_id, labels[-1])
        return ends

    def attempt(self, node: dict[str, Any], path: FlowPath, ends: Ends) -> Ends:
        if "catch" not in node and "finally" not in node:
            self.read.complain(path, "A try needs a catch, a finally, or both.")
        ends = self.add(self.id_at(path), "try", {}, ends)
        for section in ("try", "catch", "finally"):
            if section in node:
                self.arm(node[section], (*path, section), self.id_at(path), section)
        return ends

    def leave(self, kind: str, node: dict[str, Any], path: FlowPath, ends: Ends) -> Ends:
        read, place, node_id = self.read, (*path, kind), self.id_at(path)
        options: dict[str, Any] = {}
        if isinstance(node[kind], dict):
            options = read.record(node[kind], place, ("tag", "output") if kind == "finish" else ("label",))
        elif node[kind] is not True:
            read.expect(place, "true or an object")
        if kind == "finish":
            config = {
                "tag": read.text(options, place, "tag"),
                "output": read.expression(options, place, "output"),
            }
        else:
            config = {"loop": read.name(options, place, "label")}
        past: Ends = []
        if self.reach_all:
            gate = f"{node_id}.gate"
            past = self.add(gate, "if", {"cases": [{"label": "leave", "when": "true"}]}, ends)
            ends = [(gate, "leave")]
        self.add(node_id, kind, config, ends)
        return past
