"""Everything that a runner knows by name. A registry never changes; applying a config makes a new one."""

import dataclasses
import marshal
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from flowstudio.engine.conditions import Predicate
from flowstudio.engine.config_types import ExternalSource
from flowstudio.engine.context import StepContext
from flowstudio.engine.flows import Checked, Flow, check_flow
from flowstudio.engine.host import Host
from flowstudio.graph.config_checks import validate_document
from flowstudio.graph.config_shapes import as_plain
from flowstudio.graph.issues import FlowValidationError, Issue, errors_in
from flowstudio.graph.models import FlowGraph
from flowstudio.graph.validation import Known

Handler = Callable[[Any, Any, StepContext], Any]

# A program that builds a new config for every run must not keep them all.
MAX_REMEMBERED_FLOWS = 256
# Nor an editor every version of a large flow that was test-run, at over a megabyte each.
MAX_REMEMBERED_NODES = 2_500


@dataclass(frozen=True, kw_only=True)
class Registry:
    steps: Mapping[str, Handler]
    conditions: Mapping[str, Predicate]
    sources: Mapping[str, ExternalSource]
    blocks: Container[str] | None  # None allows the whole catalog
    host: Host
    flows: Mapping[str, Flow] = field(default_factory=dict)
    hooks: Mapping[str, list[dict[str, Any]]] = field(default_factory=dict)
    guards: Mapping[str, dict[str, Any]] = field(default_factory=dict)
    background: Mapping[str, list[dict[str, Any]]] = field(default_factory=dict)

    def known(self, flows: Container[str] | None, guards: Container[str] | None) -> Known:
        return Known(
            steps=self.steps,
            conditions=self.conditions,
            sources=self.sources,
            blocks=self.blocks,
            flows=flows,
            guards=guards,
        )

    @cached_property
    def _remembered(self) -> dict[object, Checked]:
        return {}

    def check(self, source: Any, more_flows: frozenset[str] | None = frozenset()) -> Checked:
        """With `more_flows` None, names of flows and guards are not checked, as for a snapshot's flows."""
        try:
            # By content, since a caller may change a dict between two runs. A graph is immutable.
            key = (id(source) if isinstance(source, FlowGraph) else marshal.dumps(source), more_flows)
        except ValueError:  # it holds objects, and nothing can tell whether they are the same ones
            return self._check_afresh(source, more_flows)
        remembered = self._remembered
        if key in remembered:
            return remembered[key]
        checked = self._check_afresh(source, more_flows)
        if checked.flow or isinstance(key[0], bytes):  # only a kept graph keeps its id
            while len(remembered) >= MAX_REMEMBERED_FLOWS or _nodes_in(remembered) > MAX_REMEMBERED_NODES:
                del remembered[next(iter(remembered))]
            remembered[key] = checked
        return checked

    def _check_afresh(self, source: object, more_flows: frozenset[str] | None) -> Checked:
        if more_flows is None:
            return check_flow(source, self.known(None, None))
        return check_flow(source, self.known(self.flows.keys() | more_flows, self.guards))

    def flow(self, source: object, more_flows: frozenset[str] | None = frozenset()) -> Flow:
        if isinstance(source, str):
            if source not in self.flows:
                raise invalid("unknown-flow", f"There is no flow named {source!r}.")
            return self.flows[source]
        checked = self.check(source, more_flows)
        if checked.flow is None:
            raise FlowValidationError(errors_in(checked.issues))
        return checked.flow

    def with_document(self, document: Any) -> "Registry":
        """This registry and a document's entries, which replace those of the same name. All or nothing."""
        document = as_plain(document)
        if not isinstance(document, dict):
            raise invalid("bad-document", "An engine config document is an object.")
        given = {key: value for key in ("flows", "guards") if isinstance(value := document.get(key), dict)}
        flows = given.get("flows", {})
        known = self.known({*self.flows, *flows}, {*self.guards, *given.get("guards", {})})
        checked = {name: check_flow(source, known) for name, source in flows.items()}
        issues = [
            dataclasses.replace(issue, path=("flows", name, *issue.path))
            for name, result in checked.items()
            for issue in result.issues
        ]
        issues += validate_document({**document, "flows": {}} if flows else document, known)
        if errors := errors_in(issues):
            raise FlowValidationError(errors)
        return dataclasses.replace(
            self,
            flows={**self.flows, **{name: result.flow for name, result in checked.items() if result.flow}},
            hooks={**self.hooks, **(document.get("hooks") or {})},
            guards={**self.guards, **(document.get("guards") or {})},
            background={**self.background, **(document.get("backgroundFlows") or {})},
        )


def _nodes_in(remembered: Mapping[object, Checked]) -> int:
    return sum(len(checked.flow.graph.nodes) for checked in remembered.values() if checked.flow)


def invalid(code: str, message: str) -> FlowValidationError:
    return FlowValidationError([Issue(level="error", code=code, message=message)])
