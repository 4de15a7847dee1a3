"""Why a flow cannot run on a cluster: what it needs of one machine, and what the workers lack."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any

from flowstudio.blocks.connection_kinds import CONNECTION_VARIABLE, KINDS, SECRET_VARIABLE
from flowstudio.cluster import schedules
from flowstudio.graph.catalog import CATALOG
from flowstudio.graph.field_texts import field_texts
from flowstudio.graph.fields import Kind
from flowstudio.graph.issues import Issue
from flowstudio.graph.models import ActionNode, FlowGraph
from flowstudio.graph.nesting import all_nodes
from flowstudio.graph.node_checks import facts_of
from flowstudio.graph.sources import FolderSource, source_problem
from flowstudio.service.access import connections_used
from flowstudio.service.connections import Listed, secret_variable
from flowstudio.service.credentials import has_credentials
from flowstudio.service.deployments import blockers, sources_of
from flowstudio.store.database import to_json
from flowstudio.store.programs import Program


def obstacles(program: Program) -> list[Issue]:
    """Those that hold for any cluster."""
    issues = [*blockers(program), *_unfit_sources(program.graph), *_tied_to_one_machine(program.graph)]
    for name, graph in program.flows.items():
        issues += (
            refusal(f"In the subflow “{name}”: {each.message}") for each in _tied_to_one_machine(graph)
        )
    return issues


def refusal(message: str, node_id: str | None = None) -> Issue:
    return Issue(level="error", code="not-deployable", message=message, node_id=node_id)


def _unfit_sources(graph: FlowGraph) -> Iterator[Issue]:
    for source in sources_of(graph, FolderSource):
        yield refusal(
            f"The trigger watches the folder {source.path}, which only one machine can see."
            " Start the flow with a webhook, an event or a schedule."
        )
    if any(map(source_problem, schedules.with_zones(graph))):
        yield refusal("This computer's time zone has no name that workers know. Give the schedule a zone.")


def _tied_to_one_machine(graph: FlowGraph) -> Iterator[Issue]:
    if has_credentials(graph):
        yield refusal("A credential is typed into the flow. Import it, which moves that to a connection.")
    for node_id, node in all_nodes(graph):
        if not isinstance(node, ActionNode) or node.config.disabled:
            continue
        subject = facts_of(node).subject
        if CATALOG[node.type].one_machine:
            yield refusal(f"{subject} works only on the computer that you are at, not on a worker.", node_id)
        for text in field_texts(node.config):
            if text.kind is Kind.PATH and text.applies and _is_relative(text.source.strip()):
                message = f"{subject} uses {text.source}, which only this computer has."
                yield refusal(f"{message} Give a full path on a share that every worker mounts.", node_id)


def _is_relative(path: str) -> bool:
    """A path that is computed is left for its run to judge."""
    is_absolute = PurePosixPath(path).is_absolute() or PureWindowsPath(path).is_absolute()
    return bool(path) and not is_absolute and not path.startswith("{{")


def lacking_on(workers: Sequence[Any], program: Program, names: Mapping[str, str]) -> Iterator[str]:
    """`names` are those of connections, by id."""
    graphs = (program.graph, *program.flows.values())
    for block in sorted({node.type for graph in graphs for _, node in all_nodes(graph)}):
        if without := [worker.id for worker in workers if block not in worker.blocks]:
            yield f"The block “{block}” is not installed on {', '.join(without)}."
    for used in connections_used(*graphs):
        if without := [worker.id for worker in workers if used.id not in worker.connections]:
            yield (
                f"The connection “{names.get(used.id, used.id)}”, used by {', '.join(used.used_by)},"
                f" is missing on {', '.join(without)}."
            )


def variables_for(listed: Listed) -> str:
    """The environment that gives a worker this connection, with a gap for its secret."""
    secret = secret_variable(listed.name)
    definition = {name: getattr(listed, name) for name in ("id", "name", "kind", "settings")}
    variable = (
        f"{CONNECTION_VARIABLE}{secret.removeprefix(SECRET_VARIABLE)}={shlex.quote(to_json(definition))}"
    )
    return f"{variable} {secret}=…" if listed.secret_in or KINDS[listed.kind].needs_secret else variable
