"""The commands for saved flows: import, list, history, publish, backup and restore."""

import asyncio
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path

import click

from flowstudio.cli.common import Failure, find_flow, flow_store, naming, print_json, say
from flowstudio.cli.session import counted, say_table, when, with_credentials_put_away, with_service
from flowstudio.graph.models import FlowGraph, FlowNode, TriggerNode
from flowstudio.graph.nesting import check_caps, with_nodes
from flowstudio.graph.opening import open_flow_file
from flowstudio.service.access import missing_connections
from flowstudio.service.service import Service
from flowstudio.store import backup as backups
from flowstudio.store.database import Database
from flowstudio.store.home import data_folder

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command("import")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--name", help="Defaults to the file's name.")
@click.option("--activate", is_flag=True, help="Publish it, so that its triggers start runs.")
@click.option("--update", is_flag=True, help="Add a revision to the saved flow of that name.")
def import_flow(file: Path, name: str | None, activate: bool, update: bool) -> None:
    """Saves a flow file in the library.

    Its relative paths stay relative to the file's folder.
    """
    with naming(file):
        opened = open_flow_file(file)
    names = {each: " ".join(((each == opened.main and name) or each).split()) for each in opened.flows}
    for graph in opened.flows.values():
        check_caps(graph)
    document = opened.document or {}
    if left_out := [section for section in ("hooks", "backgroundFlows") if document.get(section)]:
        say(f"Its {' and '.join(left_out)} are left out: only the Python library runs those.", err=True)

    async def work(service: Service) -> None:
        flows = service.flows
        taken = [wanted for wanted in names.values() if flows.find(wanted)]
        if taken and not update:
            raise Failure(
                f"A flow named {taken[0]} is saved already. Choose another name with --name,"
                " or add a revision to it with --update."
            )
        ids = {}
        for each, written in with_credentials_put_away(service, opened).flows.items():
            graph = _with_guards_written_out(written, document.get("guards"))
            if existing := flows.find(names[each]):
                ids[each] = existing.id
                if flows.save(existing.id, graph, base=None).written or activate:
                    flows.trust(existing.id, activate)
            else:
                ids[each] = flows.create(names[each], graph, file.absolute().parent, trusted=activate)
            say(f"Imported {names[each]} as revision {flows.get(ids[each]).head}.")
            for missing in missing_connections(graph, service.connections.ids()):
                kind = missing.kinds[0] if len(missing.kinds) == 1 else "KIND"
                say(
                    f"{', '.join(missing.used_by)} needs a connection that does not exist here."
                    f" Add it with: flowstudio connections add NAME {kind} --id {missing.id}",
                    err=True,
                )
        if activate:
            await _publish(service, ids[opened.main], flows.get(ids[opened.main]).head)

    with_service(work)


def _with_guards_written_out(graph: FlowGraph, named: object) -> FlowGraph:
    """A saved flow has no document in which to look its guards up."""

    def change(node: FlowNode) -> FlowNode:
        if not (isinstance(node, TriggerNode) and isinstance(named, dict)):
            return node
        found = [(each, named.get(each) if isinstance(each, str) else None) for each in node.config.guards]
        guards = [guard if isinstance(guard, dict) else each for each, guard in found]
        return node.replace(config=node.config.replace(guards=guards))

    return with_nodes(graph, [change(node) for node in graph.nodes])


async def _publish(service: Service, flow_id: str, revision: int | None) -> None:
    await service.publish(flow_id, revision)
    name = service.flows.get(flow_id).name
    say(f"{name} is active at revision {revision}." if revision else f"{name} is inactive.")


@click.command()
@click.argument("flow")
@click.option("--off", is_flag=True, help="Deactivate it. Runs that have begun go on.")
def publish(flow: str, off: bool) -> None:
    """Makes a saved flow's latest revision, or NAME@3, the active one."""

    async def work(service: Service) -> None:
        if off:
            await _publish(service, service.flows.get(flow).id, None)
            return
        found = find_flow(flow, service.flows)
        if found.flow_id is None:
            raise Failure(f"{flow} is a file. Use `flowstudio import {flow} --activate`.")
        await _publish(service, found.flow_id, found.revision)

    with_service(work)


@click.command("list")
@click.option("--json", "as_json", is_flag=True)
def list_flows(as_json: bool) -> None:
    """Lists the saved flows."""

    async def work(service: Service) -> None:
        problems = await asyncio.to_thread(service.problems)
        rows = [replace(row, problem=problems.get(row.id, row.problem)) for row in service.flows.list()]
        if as_json:
            print_json([asdict(row) for row in rows])
        elif rows:
            say_table(
                ("NAME", "REVISION", "ACTIVE", "SAVED", ""),
                [
                    (row.name, row.head, row.active_revision or "no", when(row.updated_at), row.problem)
                    for row in rows
                ],
            )
        else:
            say("No flows are saved. Add one with `flowstudio import FILE`.")

    with_service(work)


@click.command()
@click.argument("flow")
@click.option("--limit", default=50, show_default=True, type=click.IntRange(1, 1_000_000))
@click.option("--json", "as_json", is_flag=True)
def history(flow: str, limit: int, as_json: bool) -> None:
    """Lists a saved flow's revisions, newest first."""
    with flow_store() as flows:
        saved = flows.get(flow)
        revisions = flows.revisions(saved.id, limit)
    if as_json:
        print_json([{**asdict(row), "active": row.number == saved.active_revision} for row in revisions])
        return
    rows = [
        (
            row.number,
            when(row.created_at),
            "yes" * (row.number == saved.active_revision),
            row.name,
            row.summary,
        )
        for row in revisions
    ]
    say_table(("REVISION", "SAVED", "ACTIVE", "NAME", "CHANGES"), rows)


@click.command()
@click.argument("file", type=_FILE)
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
def backup(file: Path, force: bool) -> None:
    """Copies flows, revisions and runs to one file, even while they run.

    Secrets stay in the keychain, and are not copied.
    """
    if file.exists() and not force:
        raise Failure(f"{file} exists. Replace it with --force.")
    with closing(Database()) as database:
        backups.back_up(database, file)
    say(f"Backed up to {file}.")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def restore(file: Path) -> None:
    """Replaces flows, revisions and runs with those of a backup."""
    kept = backups.restore(file, data_folder())
    say(f"Restored {file}." + (f" What was there before is kept in {kept}." if kept else ""))
    if kept and (count := backups.unfinished_only_in(kept, data_folder())):
        say(f"{counted(count, 'unfinished run')} began after the backup, and will not go on.", err=True)
