"""Turns a graph into an engine config that runs alike, or says which nodes stand in the way."""

import heapq
from collections.abc import Iterator
from typing import Any, assert_never

from flowstudio.graph import models as m
from flowstudio.graph.config_shapes import copied, size_problem
from flowstudio.graph.configs import Case
from flowstudio.graph.fields import missing_essentials
from flowstudio.graph.from_config import path_of
from flowstudio.graph.groups import expand_flow_calls
from flowstudio.graph.issues import FlowValidationError, Issue, errors_in
from flowstudio.graph.nesting import SEPARATOR
from flowstudio.graph.outlets import outlets_of, title_of
from flowstudio.graph.reading import GraphSource, read_graph
from flowstudio.graph.structure import structure_of
from flowstudio.graph.validation import validate_graph

# A config is a tree, so paths that meet out of turn are written out once for each way in. Every such
# meeting can double the config, and without a cap a small graph could fill memory.
MAX_REPEATED_NODES = 10_000
# Each level is up to four of JSON and three of the stack; much deeper, and neither could be read back.
MAX_NESTED_LISTS = 60

Config = dict[str, Any]


def config_from_graph(graph: GraphSource) -> Config:
    """Notes, titles, positions and nodes that never run are left out."""
    graph = read_graph(graph)
    if errors := errors_in(validate_graph(graph)):
        raise FlowValidationError(errors)
    obstacles: dict[tuple[str, str], Issue] = {}
    config = _Writer(graph, "", obstacles).flow(0)
    if obstacles:
        raise FlowValidationError(obstacles.values())
    if problem := size_problem(config):
        raise FlowValidationError([Issue(level="error", code="not-expressible", message=problem)])
    return config


def _present(**entries: Any) -> Config:
    return {key: value for key, value in entries.items() if value is not None and value != ""}


def _source(text: str) -> str:
    return text if text.strip() else ""


class _Writer:
    def __init__(self, graph: m.FlowGraph, prefix: str, obstacles: dict[tuple[str, str], Issue]) -> None:
        graph = expand_flow_calls(graph)
        self.prefix, self.obstacles = prefix, obstacles
        self.nodes = m.nodes_by_id(graph)
        self.structure = structure = structure_of(graph)
        self.budget = len(structure.order) + MAX_REPEATED_NODES
        # From here on a node is its place in the forward order, and `end` stands for the end of a body.
        self.end = len(structure.order)
        self.places = {node_id: place for place, node_id in enumerate(structure.order)}
        self.onward = [self.successors(node_id) for node_id in structure.order]
        # For each place, one bit for itself and for each place that can follow it in its body.
        self.reach = [1 << place for place in range(self.end + 1)]
        for place in reversed(range(self.end)):
            for successor in self.onward[place]:
                self.reach[place] |= self.reach[successor]

    def route(self, node_id: str, branch: str | None) -> int:
        target = self.structure.routes[node_id].get(branch)
        is_cycle = (node_id, branch) in self.structure.backward
        return self.end if target is None or is_cycle else self.places[target]

    def successors(self, node_id: str) -> list[int]:
        """For an `if`, one for each filled case and then one for else."""
        node = self.nodes[node_id]
        cases = [case.label for case in _filled_cases(node)] if isinstance(node, m.IfNode) else []
        return [self.route(node_id, branch) for branch in (*cases, None)] if outlets_of(node) else []

    def refuse(self, node: m.FlowNode, reason: str) -> None:
        node_id, message = self.prefix + node.id, f"“{title_of(node)}” {reason}."
        self.obstacles[node_id, reason] = Issue(
            level="error", code="not-expressible", message=message, node_id=node_id, path=path_of(node_id)
        )

    def flow(self, depth: int) -> Config:
        for node_id in self.structure.order:
            for reason in self.reasons_against(self.nodes[node_id]):
                self.refuse(self.nodes[node_id], reason)
        trigger = self.nodes[self.structure.order[0]]
        assert isinstance(trigger, m.TriggerNode)
        config = trigger.config
        return {
            **_present(tag=config.tag, queue=config.queue, guards=copied(config.guards) or None),
            "nodes": self.sequence(0, self.end, depth),
            **_present(output=_source(config.output)),
        }

    def reasons_against(self, node: m.FlowNode) -> Iterator[str]:
        routes = self.structure.routes[node.id]
        if any((node.id, branch) in self.structure.backward for branch in routes):
            yield "leads back to an earlier node, and a config has no cycles. Use a Loop"
        match node:
            case m.ActionNode():
                yield f"is a “{node.type}” block, and a config can call only registered steps"
            case m.TriggerNode() if not self.prefix and (node.config.sources or node.config.event_types):
                yield "says when the flow starts, which a config cannot"
            case m.StepNode() | m.LoopNode() if missing_essentials(node.config):
                yield "is not configured"
            case m.StepNode():
                if node.config.disabled:
                    yield "is disabled, which a config cannot say"
                if "error" in routes:
                    yield "uses its error outlet, which a config lacks. Use a Try"
                if not node.config.output_key:
                    yield "stores no result, but a step in a config always does. Name its result"
            case m.SubflowNode() if node.config.graph is None:
                if not node.config.flow.strip():
                    yield "is not configured"
                elif not node.config.output_key:
                    yield "stores no result, but a named subflow in a config always does. Name its result"
            case m.LoopNode():
                if node.config.collect.strip():
                    yield "collects results, which a loop in a config cannot"
                if node.config.mode == "times" and _count(node.config.times) is None:
                    yield "works out how often it repeats, but in a config that is a fixed number"

    def sequence(self, place: int, stop: int, depth: int) -> list[Config]:
        """The nodes from `place` up to `stop`. Every path that misses `stop` ends in a finish or a jump."""
        written: list[Config] = []
        while place not in (stop, self.end):
            node = self.nodes[self.structure.order[place]]
            self.budget -= 1
            if self.budget < 0 or depth > MAX_NESTED_LISTS:
                if not self.obstacles:
                    tangled = "is among paths that cross too often to be written as a config"
                    self.refuse(node, tangled if self.budget < 0 else "is nested too deeply for a config")
                break
            if isinstance(node, m.IfNode):
                join = self.join(place, stop)
                written += self.branch(node, place, join, depth + 1)
                place = join
            else:
                written += self.node(node, depth + 1)
                place = self.onward[place][0] if self.onward[place] else stop
        return written

    def join(self, place: int, stop: int) -> int:
        """Where the list goes on after an `if`."""
        arms = set(self.onward[place])
        frontier = sorted(arm for arm in arms if self.reach[arm] >> stop & 1)
        if not frontier:
            return self.join_of_leaving_arms(self.onward[place])
        seen = set(frontier)
        while len(frontier) > 1:  # until one place lies on every path to `stop`
            for successor in self.onward[heapq.heappop(frontier)]:
                if successor not in seen and self.reach[successor] >> stop & 1:
                    seen.add(successor)
                    heapq.heappush(frontier, successor)
        return frontier[0]

    def join_of_leaving_arms(self, arms: list[int]) -> int:
        """The first node that two arms share, or else the longest arm, which keeps the config flat."""
        reached = shared = 0
        for arm in arms:
            shared |= reached & self.reach[arm]
            reached |= self.reach[arm]
        if shared:
            return (shared & -shared).bit_length() - 1
        return max(reversed(arms), key=lambda arm: self.reach[arm].bit_count())

    def branch(self, node: m.IfNode, place: int, join: int, depth: int) -> list[Config]:
        *arms, otherwise = (self.sequence(arm, join, depth) for arm in self.onward[place])
        cases = [
            {"when": case.when, "flow": arm} for case, arm in zip(_filled_cases(node), arms, strict=True)
        ]
        return [{"if": cases, **_present(**{"else": otherwise or None})}] if cases else otherwise

    def body(self, node: m.FlowNode, branch: str, depth: int) -> list[Config]:
        return self.sequence(self.route(node.id, branch), self.end, depth)

    def node(self, node: m.FlowNode, depth: int) -> list[Config]:
        match node:
            case m.AssignNode():
                return _assigns(node)
            case m.StepNode():
                return [_step(node)]
            case m.LoopNode():
                flow = self.body(node, "body", depth)
                return [{"loop": _loop(node), **_present(label=node.config.name), "flow": flow}]
            case m.ParallelNode():
                branches = [self.body(node, label, depth) for label in self.structure.body_outlets(node.id)]
                return [{"parallel": branches, "settle": node.config.settle}]
            case m.TryNode():
                wired = [name for name in ("catch", "finally") if name in self.structure.routes[node.id]]
                return [{name: self.body(node, name, depth) for name in ("try", *(wired or ["finally"]))}]
            case m.SubflowNode():
                return [self.subflow(node, depth)]
            case m.FinishNode():
                return [{"finish": _present(tag=node.config.tag, output=_source(node.config.output)) or True}]
            case m.JumpNode():
                return [{node.type: _present(label=node.config.loop) or True}]
            case m.TriggerNode() | m.NoteNode() | m.IfNode():
                return []
            case m.ActionNode() | m.PlaceholderNode() | m.GroupNode():
                return []  # refused already
            case _:
                assert_never(node)

    def subflow(self, node: m.SubflowNode, depth: int) -> Config:
        config = node.config
        called: str | Config = config.flow
        if config.graph is not None:
            called = _Writer(config.graph, self.prefix + node.id + SEPARATOR, self.obstacles).flow(depth)
        stored_as = "" if config.output_key == called else config.output_key
        # Null means the parent's input here, so a blank expression's null has to be spelled out.
        given = "null" if config.input and _filled(config.input) is None else _filled(config.input)
        return {"subflow": called, **_present(input=given, **{"as": stored_as})}


def _filled_cases(node: m.IfNode) -> list[Case]:
    return [case for case in node.config.cases if case.when.strip()]


def _filled(value: Any) -> Any:
    """A blank expression gives null in a graph, and is an error in a config."""
    if isinstance(value, dict):
        return {key: _filled(part) for key, part in value.items()}
    if isinstance(value, list):
        return [_filled(part) for part in value]
    return None if isinstance(value, str) and not value.strip() else value


def _count(times: int | str) -> int | None:
    digits = str(times).strip()
    return int(digits) if digits.isascii() and digits.isdigit() and len(digits) < 16 else None


def _assigns(node: m.AssignNode) -> list[Config]:
    """An object holds a key once, so setting a variable again starts another node."""
    parts: list[dict[str, str]] = []
    for mapping in node.config.mappings:
        if (to := mapping.to.strip()) and mapping.from_.strip():
            if not parts or to in parts[-1]:
                parts.append({})
            parts[-1][to] = mapping.from_
    return [{"assign": part} for part in parts]


def _step(node: m.StepNode) -> Config:
    config, retry = node.config, node.config.retry
    tries = {"attempts": retry.attempts, "delay": retry.delay or 0, "backoff": retry.backoff}
    return {
        **_present(
            step=config.step,
            id="" if config.output_key == config.step else config.output_key,
            input=_filled(config.input),
        ),
        **({} if config.config is None else {"config": copied(config.config)}),
        **_present(
            timeout=config.timeout,
            retry=tries if retry.attempts else None,
            onError="skip" if config.on_error == "skip" else None,
        ),
    }


def _loop(node: m.LoopNode) -> Config:
    config = node.config
    match config.mode:
        case "forEach":
            return _present(forEach=config.items, **{"as": config.as_})
        case "times":
            return {"times": _count(config.times)}
        case "while":
            return _present(**{"while": config.condition}, max=config.max)
