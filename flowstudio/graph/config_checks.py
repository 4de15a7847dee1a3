"""Checks engine configs and whole documents, giving each issue its exact path. Nothing here raises."""

import dataclasses
from collections.abc import Container, Iterable, Iterator
from typing import Any

from flowstudio.expressions import references
from flowstudio.graph.config_shapes import ShapeReader
from flowstudio.graph.from_config import TRIGGER_ID, read_config
from flowstudio.graph.issues import FlowPath, Issue
from flowstudio.graph.json_text import UnreadableError
from flowstudio.graph.known import Known
from flowstudio.graph.node_checks import (
    NOT_CONFIGURED,
    UNFINISHED,
    Name,
    Problem,
    missing_name,
    predicate_in,
    source_problem,
)
from flowstudio.graph.reading import read_graph
from flowstudio.graph.validation import validate_graph

GUARD_ROOTS = frozenset({"input", "vars"})
HOOK_ROOTS = frozenset({"input"})
BACKGROUND_ROOTS = frozenset({"sources"})

_LOOP_KEYS = {"items": "forEach", "condition": "while"}


def validate_config(config: object, known: Known | None = None) -> list[Issue]:
    reader = ShapeReader("bad-node")
    graph = read_config(config, reader, reach_all=True)
    malformed = {issue.path for issue in reader.issues}
    issues = reader.issues
    for issue in validate_graph(graph, known):
        path = _exact_path(config, issue)
        # What a config leaves unfilled or unhandled has been reported already, as a wrong shape.
        if issue.code not in (NOT_CONFIGURED, UNFINISHED, "try-without-handler") and path not in malformed:
            issues.append(dataclasses.replace(issue, path=path, fixes=()))
    return issues


def _exact_path(config: Any, issue: Issue) -> FlowPath:
    """From a node and a field of its graph config to the place in the engine config."""
    path = () if issue.path == (TRIGGER_ID,) else issue.path
    node = config
    for key in path:
        node = node[key]
    match issue.config_field:
        case ("cases", int(index), *rest):
            return (*path, "if", index, *rest)
        case ("mappings", int(index), _):
            return (*path, "assign", list(node["assign"])[index])
        case ("items" | "condition" | "times" | "as" as key,):
            return (*path, "loop", _LOOP_KEYS.get(key, key))
        case ("max",):
            return (*path, "loop")
        case ("flow",):
            return (*path, "subflow")
        case ("output_key",):
            return (*path, next(key for key in ("id", "as", "step", "subflow") if node.get(key)))
        case ("loop",):
            return (*path, "break" if "break" in node else "continue", "label")
        case ("output",) if "finish" in node and "nodes" not in node:
            return (*path, "finish", "output")
    return (*path, *issue.config_field)


class _WithDeclared:
    """The known names, and those that a document itself declares."""

    def __init__(self, known: Container[str], declared: Iterable[str]) -> None:
        self._known, self._declared = known, set(declared)

    def __contains__(self, name: object) -> bool:
        return name in self._declared or name in self._known

    def __iter__(self) -> Iterator[str]:
        yield from self._declared
        yield from self._known if isinstance(self._known, Iterable) else ()


def validate_document(document: object, known: Known | None = None) -> list[Issue]:
    """Checks {flows, hooks, guards, backgroundFlows}, whose entries may name one another.

    A flow is a config or a graph.
    """
    known = known or Known()
    read = ShapeReader("bad-document")
    if not read.fits(document):
        return read.issues
    given = read.record(document, (), ("flows", "hooks", "guards", "backgroundFlows"))
    sections = {key: read.mapping(section, (key,)) for key, section in given.items()}
    flows, guards = sections.get("flows", {}), sections.get("guards", {})
    known = dataclasses.replace(
        known,
        flows=None if known.flows is None else _WithDeclared(known.flows, flows),
        guards=None if known.guards is None else _WithDeclared(known.guards, guards),
    )
    checks = _EntryChecks(read, known)
    for name, config in flows.items():
        if isinstance(config, dict) and "edges" in config:
            checks.graph(config, ("flows", name))
        else:
            checks.config(config, ("flows", name))
    for name, guard in guards.items():
        checks.guard(guard, ("guards", name))
    for section, check in (("hooks", checks.hook), ("backgroundFlows", checks.background)):
        for name, entries in sections.get(section, {}).items():
            for path, entry in read.entries(entries, (section, name)):
                check(entry, path)
    return read.issues


def guard_issues(guards: list[Any], known: Known) -> list[Issue]:
    """Checks a flow's guards, named or inline. Paths start at `guards`."""
    read = ShapeReader("bad-guard")
    checks = _EntryChecks(read, known)
    for path, guard in read.entries(guards, ("guards",)):
        if isinstance(guard, str):
            checks.name("The flow", Name("guards", guard, path))
        else:
            checks.guard(guard, path)
    return [
        dataclasses.replace(issue, message=f"A guard: {issue.message}")
        if issue.code == "bad-guard"
        else issue
        for issue in read.issues
    ]


class _EntryChecks:
    def __init__(self, read: ShapeReader, known: Known) -> None:
        self.read, self.known = read, known

    def guard(self, raw: object, path: FlowPath) -> None:
        self.read.code = "bad-guard"
        guard = self.read.record(raw, path, ("validate", "skipWhen", "onSuccess", "onFailure"), ("validate",))
        for key in ("validate", "skipWhen"):
            self.condition("The guard", guard, path, key, GUARD_ROOTS)
        for key in ("onSuccess", "onFailure"):
            self.flow("The guard", guard, path, key)

    def hook(self, raw: object, path: FlowPath) -> None:
        self.read.code = "bad-hook"
        entry = self.read.record(raw, path, ("when", "flow", "input"), ("flow",))
        self.launch("The hook", entry, path, HOOK_ROOTS)

    def background(self, raw: object, path: FlowPath) -> None:
        self.read.code = "bad-background-flow"
        entry = self.read.record(raw, path, ("when", "flow", "input", "mode", "concurrent"), ("when", "flow"))
        self.read.choice(entry, path, "mode", ("edge", "level"))
        self.read.choice(entry, path, "concurrent", ("skip", "restart", "allow"))
        self.launch("The background flow", entry, path, BACKGROUND_ROOTS)

    def launch(self, subject: str, entry: dict[str, Any], path: FlowPath, roots: frozenset[str]) -> None:
        self.condition(subject, entry, path, "when", roots)
        self.flow(subject, entry, path, "flow")
        self.sources(
            subject, self.read.expressions(entry.get("input"), (*path, "input")), (*path, "input"), roots
        )

    def flow(self, subject: str, entry: dict[str, Any], path: FlowPath, key: str) -> None:
        if isinstance(entry.get(key), dict):
            self.config(entry[key], (*path, key))
        elif name := self.read.name(entry, path, key):
            self.name(subject, Name("flows", name, (*path, key)))

    def config(self, config: object, path: FlowPath) -> None:
        self.include(validate_config(config, self.known), path)

    def graph(self, raw: object, path: FlowPath) -> None:
        try:
            self.include(validate_graph(read_graph(raw), self.known), path)
        except UnreadableError as error:
            self.read.complain(path, str(error), "bad-document")

    def include(self, found: list[Issue], path: FlowPath) -> None:
        self.read.issues += [dataclasses.replace(issue, path=(*path, *issue.path)) for issue in found]

    def condition(
        self, subject: str, entry: dict[str, Any], path: FlowPath, key: str, roots: frozenset[str]
    ) -> None:
        source = self.read.expression(entry, path, key)
        if (predicate := predicate_in(source)) is None:
            self.sources(subject, source, (*path, key), roots, yes_or_no=True)
        else:
            self.name(subject, Name("conditions", predicate, (*path, key)))

    def sources(
        self, subject: str, value: object, path: FlowPath, roots: frozenset[str], *, yes_or_no: bool = False
    ) -> None:
        if isinstance(value, dict | list):
            for key, part in value.items() if isinstance(value, dict) else enumerate(value):
                self.sources(subject, part, (*path, key), roots)
        elif isinstance(value, str) and value.strip():
            self.report(source_problem(subject, value, roots, path, yes_or_no=yes_or_no))
            read = (reference.path for reference in references(value))
            for name in dict.fromkeys(
                str(keys[1]) for keys in read if keys[0] == "sources" and len(keys) > 1
            ):
                if "sources" in roots:
                    self.name(subject, Name("sources", name, path))

    def name(self, subject: str, wanted: Name) -> None:
        names = getattr(self.known, wanted.registry)
        if names is not None and wanted.name not in names:
            self.report(
                missing_name(subject, wanted, frozenset(names if isinstance(names, Iterable) else ()))
            )

    def report(self, problem: Problem | None) -> None:
        if problem:
            self.read.complain(problem.field, problem.message, problem.code)
