"""What a flow can touch, and the connections that it names: for taking over someone else's flow."""

import contextlib
import shlex
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pydantic import BaseModel

from flowstudio.blocks.connection_kinds import origin_of
from flowstudio.graph.catalog import CATALOG
from flowstudio.graph.field_texts import field_texts
from flowstudio.graph.fields import Kind, field_specs
from flowstudio.graph.models import ActionNode, FlowGraph, FlowNode, PlaceholderNode, TriggerNode
from flowstudio.graph.nesting import all_nodes, inner_graph, with_inner_graph, with_nodes
from flowstudio.graph.sources import FolderSource

M = TypeVar("M", bound=BaseModel)


@dataclass(frozen=True, kw_only=True)
class Reference:
    id: str
    kinds: tuple[str, ...]  # those that every user of it accepts
    used_by: tuple[str, ...]  # the nodes' titles
    server: str  # where its first user sends requests, if the flow says


@dataclass(frozen=True)
class AccessSummary:
    """Each entry is plain text to show. False if there is nothing to ask about."""

    commands: list[str] = field(default_factory=list)
    code: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    connections: list[Reference] = field(default_factory=list)
    servers: list[str] = field(default_factory=list)  # worth showing, but no reason to ask

    def __bool__(self) -> bool:
        return bool(self.commands or self.code or self.files or self.connections)

    def lines(self, connection_names: Mapping[str, str]) -> list[str]:
        return [
            *(f"Runs a command: {each}" for each in self.commands),
            *(f"Runs code: {each}" for each in self.code),
            *(f"Uses files: {each}" for each in self.files),
            *(
                f"Uses a connection: {connection_names.get(each.id, 'one that is missing here')},"
                f" in {', '.join(each.used_by)}"
                for each in self.connections
            ),
            *(f"Contacts {each}" for each in self.servers),
        ]


def access_summary(*graphs: FlowGraph) -> AccessSummary:
    """Pass the flows that it calls as well. Disabled nodes count, since one click enables them."""
    summary = AccessSummary(connections=connections_used(*graphs))
    for node in _nodes(graphs):
        if isinstance(node, TriggerNode):
            watched = (each.path for each in node.config.sources if isinstance(each, FolderSource))
            summary.files.extend(f"{_title(node)} (watches {path})" for path in watched)
        if not isinstance(node, ActionNode):
            continue
        access, config = CATALOG[node.type].access, node.config
        texts = [text for text in field_texts(config) if text.applies]
        paths = [text.source for text in texts if text.kind is Kind.PATH]
        if "commands" in access:
            words = [getattr(config, "program", _title(node)), *getattr(config, "arguments", ())]
            summary.commands.append(shlex.join(map(str, words)))
        if "code" in access:
            summary.code.append(_title(node))
        if paths or "files" in access:
            summary.files.append(f"{_title(node)} ({', '.join(paths)})" if paths else _title(node))
        if (server := _server(node)) and server not in summary.servers:
            summary.servers.append(server)
    return summary


def connections_used(*graphs: FlowGraph) -> list[Reference]:
    found: dict[str, Reference] = {}
    for node in _nodes(graphs):
        for connection_id, kinds in _references(node.config):
            first = found.get(connection_id)
            found[connection_id] = Reference(
                id=connection_id,
                kinds=tuple(kind for kind in kinds if not first or kind in first.kinds),
                used_by=tuple(dict.fromkeys((*(first.used_by if first else ()), _title(node)))),
                server=(first and first.server) or _server(node),
            )
    return list(found.values())


def missing_connections(graph: FlowGraph, known: Container[str]) -> list[Reference]:
    return [each for each in connections_used(graph) if each.id not in known]


def remap_connections(graph: FlowGraph, new_ids: Mapping[str, str]) -> FlowGraph:
    def remap(node: FlowNode) -> FlowNode:
        if (inner := inner_graph(node)) is not None:
            return with_inner_graph(node, remap_connections(inner, new_ids))
        if not any(connection_id in new_ids for connection_id, _ in _references(node.config)):
            return node
        return node.replace(config=_remapped(node.config, new_ids))

    return with_nodes(graph, [remap(node) for node in graph.nodes])


def with_config(node: FlowNode, config: dict[str, Any]) -> FlowNode:
    if isinstance(node, PlaceholderNode):
        return node.replace(raw={**node.raw, "config": config})
    return node.replace(config=type(node.config).model_validate(config))


def _nodes(graphs: tuple[FlowGraph, ...]) -> Iterator[FlowNode]:
    return (node for graph in graphs for _, node in all_nodes(graph))


def _title(node: FlowNode) -> str:
    block = CATALOG.get(node.type)
    return node.config.label or (block.title if block else node.id)


def _server(node: FlowNode) -> str:
    for text in field_texts(node.config):
        if text.kind is Kind.URL and text.applies:
            with contextlib.suppress(ValueError):
                return origin_of(text.source.strip())
    return ""


def _references(config: BaseModel) -> Iterator[tuple[str, tuple[str, ...]]]:
    for spec in field_specs(type(config)):
        if spec.kind is not Kind.GRAPH and spec.applies_to(config):
            value = getattr(config, spec.name)
            for item in value if isinstance(value, list) else [value]:
                if isinstance(item, BaseModel):
                    yield from _references(item)
                elif spec.kind is Kind.CONNECTION and item:
                    yield item.lower(), spec.connection_kinds


def _remapped(config: M, new_ids: Mapping[str, str]) -> M:
    def visit(value: Any, kind: Kind) -> Any:
        if isinstance(value, list):
            return [visit(item, kind) for item in value]
        if isinstance(value, BaseModel):
            return _remapped(value, new_ids)
        return new_ids.get(value.lower(), value) if kind is Kind.CONNECTION else value

    fields = {spec.name: visit(getattr(config, spec.name), spec.kind) for spec in field_specs(type(config))}
    return config.model_copy(update=fields)
