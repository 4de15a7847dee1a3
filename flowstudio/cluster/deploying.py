"""Deploying a flow, and removing it."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass

from flowstudio.cluster import fitness, schedules
from flowstudio.cluster.database import Sql
from flowstudio.cluster.deployed import deployed
from flowstudio.cluster.runs import keep_program
from flowstudio.graph.issues import FlowValidationError
from flowstudio.graph.sources import WebhookSource
from flowstudio.service.access import connections_used
from flowstudio.service.connections import Listed
from flowstudio.service.deployments import sources_of, trigger_of
from flowstudio.service.triggers.webhooks import path_of
from flowstudio.store.errors import NotFoundError
from flowstudio.store.programs import Program


@dataclass(frozen=True, kw_only=True)
class Release:
    """What is to be deployed."""

    program: Program
    name: str
    flow_id: str | None = None  # of the saved flow, by which it is recognised after a change of name
    revision: int | None = None


@dataclass(frozen=True, kw_only=True)
class Receipt:
    replaced: bool
    workers: int
    variables: list[str]  # that define the flow's connections on a worker, without their secrets


def deploy(sql: Sql, release: Release, connections: Mapping[str, Listed]) -> Receipt:
    """Raises FlowValidationError. `connections` are the deployer's, by id, so that they can be named."""
    sql.lock("flowstudio flows")
    program, trigger = release.program, trigger_of(release.program.graph)
    earlier = sql.rows(
        "SELECT id, name, program FROM flows WHERE id = %s OR name = %s ORDER BY name = %s DESC",
        *(release.flow_id, release.name, release.name),
    )
    flow_id = earlier[0].id if earlier else release.flow_id or uuid.uuid4().hex
    workers = sql.rows("SELECT id, blocks, connections FROM workers WHERE alive_until > now_ms() ORDER BY id")
    hooks = sources_of(program.graph, WebhookSource)
    used = connections_used(program.graph, *program.flows.values())
    known = [connections[each.id] for each in used if each.id in connections]
    messages = [
        *(
            f"This flow is deployed as “{other.name}”, and another as “{release.name}”. Remove one first."
            for other in earlier[1:]
            if other.program
        ),
        *_taken_webhooks(sql, flow_id, hooks),
        *fitness.lacking_on(workers, program, {each.id: each.name for each in known}),
        *(
            f"Start each worker with {fitness.variables_for(each)}"
            for each in known
            if any(each.id not in worker.connections for worker in workers)
        ),
    ]
    if messages:
        raise FlowValidationError(list(map(fitness.refusal, messages)))
    keep_program(sql, program)
    sql.run(
        "INSERT INTO flows VALUES (%s, %s, %s, %s, now_ms(), %s, %s) ON CONFLICT (id) DO UPDATE"
        " SET (name, revision, program, deployed_at, event_types, webhooks) = (excluded.name,"
        " excluded.revision, excluded.program, now_ms(), excluded.event_types, excluded.webhooks)",
        *(flow_id, release.name, release.revision, program.hash),
        [each.strip() for each in trigger.event_types] if trigger else [],
        [path_of(source) for source in hooks],
    )
    for each in known:
        sql.run(
            "INSERT INTO connection_names VALUES (%s, %s)"
            " ON CONFLICT (id) DO UPDATE SET name = excluded.name",
            *(each.id, each.name),
        )
    schedules.replace(sql, flow_id, program.graph)
    return Receipt(
        replaced=bool(earlier and earlier[0].program),
        workers=len(workers),
        variables=[fitness.variables_for(each) for each in known],
    )


def _taken_webhooks(sql: Sql, flow_id: str, hooks: list[WebhookSource]) -> list[str]:
    return [
        f"“{rival.name}” already listens for {source.method} {source.route}."
        for source in hooks
        for rival in deployed(sql, "id != %s AND %s = ANY(webhooks)", flow_id, path_of(source))
        for theirs in sources_of(rival.program.graph, WebhookSource)
        if (theirs.route, theirs.method) == (source.route, source.method)
    ]


def id_of(sql: Sql, name_or_id: str) -> str:
    found = sql.value("SELECT id FROM flows WHERE %s IN (id, name)", name_or_id)
    if found is None:
        raise NotFoundError(f"No flow named {name_or_id} has been deployed.")
    return str(found)


def remove(sql: Sql, name_or_id: str) -> None:
    """Nothing starts it any more. Its runs go on, and it keeps its memory for a later deploy."""
    sql.lock("flowstudio flows")
    flow_id = id_of(sql, name_or_id)
    sql.run("UPDATE flows SET program = NULL WHERE id = %s", flow_id)
    sql.run("DELETE FROM schedules WHERE flow_id = %s", flow_id)
