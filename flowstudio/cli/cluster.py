"""The commands of a cluster: worker and deploy. Nothing of the cluster is imported until one is used."""

import asyncio
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

import click

from flowstudio.cli.common import find_flow, say
from flowstudio.cli.session import counted, logging_to_stderr, on_signals, say_table, when
from flowstudio.engine.host import now_ms
from flowstudio.service.connections import Connections
from flowstudio.service.deployments import gather
from flowstudio.service.triggers.webhooks import DEFAULT_ADDRESS
from flowstudio.store.database import Database
from flowstudio.store.flows import FlowStore

if TYPE_CHECKING:
    from flowstudio.cluster.cluster import Cluster

log = logging.getLogger(__name__)

F = TypeVar("F", bound=Callable[..., Any])

_PORT = click.IntRange(0, 65_535)


def database_option(*, required: bool) -> Callable[[F], F]:
    return click.option(
        "--database",
        metavar="URL|CONNECTION",
        required=required,
        envvar="FLOWSTUDIO_DATABASE",
        show_envvar=True,
        help="A cluster's PostgreSQL database: its URL, or the name of a connection to it.",
    )


@contextmanager
def connected(database: str, *, create: bool = False) -> Iterator["Cluster"]:
    from flowstudio.cluster.address import find_address
    from flowstudio.cluster.cluster import Cluster

    with closing(Database()) as local:
        address = find_address(database, Connections(local))
    with closing(Cluster.connect(address, create=create)) as cluster:
        yield cluster


def say_if_no_workers(cluster: "Cluster") -> None:
    if not cluster.workers():
        say("No worker is running now. Start one with `flowstudio worker`.", err=True)


@click.command()
@database_option(required=True)
@click.option(
    "--max-runs", default=32, show_default=True, type=click.IntRange(1, 10_000), help="Runs at a time."
)
@click.option("--host", default=DEFAULT_ADDRESS[0], show_default=True, help="Of webhooks and health.")
@click.option("--port", default=DEFAULT_ADDRESS[1], show_default=True, type=_PORT, help="Of webhooks.")
@click.option("--health-port", default=DEFAULT_ADDRESS[1] + 1, show_default=True, type=_PORT)
@click.option(
    "--lease",
    default=15.0,
    show_default=True,
    type=click.FloatRange(1, 3_600),
    help="Seconds of silence after which other workers take over its runs.",
)
@click.option(
    "--drain",
    default=20.0,
    show_default=True,
    type=click.FloatRange(0, 86_400),
    help="Seconds that steps in flight get to end when it is stopped.",
)
@click.option(
    "--keep-days",
    default=30.0,
    show_default=True,
    type=click.FloatRange(0, 100_000, min_open=True),
    help="Remove ended runs after this long.",
)
def worker(database: str, **options: Any) -> None:
    """Runs a cluster's flows, until Ctrl+C or SIGTERM.

    Start one on each machine.
    """
    from flowstudio.cluster.address import find_address
    from flowstudio.cluster.worker import Worker, WorkerOptions

    async def work(connections: Connections) -> None:
        serving = Worker(find_address(database, connections), connections, WorkerOptions(**options))
        stop = asyncio.Event()
        with on_signals(lambda _: stop.set()):
            await serving.start()
            await stop.wait()
        log.info("Draining.")
        await serving.drain()
        log.info("Stopped.")
        os._exit(0)  # a block's thread that ignores its signal, or one of DBOS's, would hold up a normal exit

    with logging_to_stderr("%(asctime)s %(levelname)s %(message)s"), closing(Database()) as local:
        asyncio.run(work(Connections(local)))


@click.command()
@click.argument("flow", required=False)
@database_option(required=True)
@click.option("--name", help="Its name on the cluster, if not the flow's own.")
@click.option("--remove", is_flag=True, help="Take FLOW off the cluster. Its unfinished runs go on.")
def deploy(flow: str | None, database: str, name: str | None, remove: bool) -> None:
    """Publishes FLOW with its subflows to a cluster, or lists what is there.

    FLOW is a file, or a saved flow with @N for an earlier revision.
    """
    if flow is None and (name or remove):
        raise click.UsageError("Name a flow.")
    if flow is None:
        with connected(database) as cluster:
            _list(cluster)
    elif remove:
        with connected(database) as cluster:
            cluster.remove(flow)
        say(f"Removed {flow}.")
    else:
        _deploy(flow, database, name)


def _deploy(reference: str, database: str, name: str | None) -> None:
    from flowstudio.cluster.deploying import Release

    with closing(Database()) as local:
        store = FlowStore(local)
        found = find_flow(reference, store)
        given = None if found.flow_id else found.opened.flows
        release = Release(
            program=gather(found.graph, store, given=given, published_at=now_ms()),
            name=name or found.name,
            flow_id=None if name else found.flow_id,
            revision=found.revision,
        )
        connections = Connections(local).list()
    with connected(database, create=True) as cluster:
        receipt = cluster.deploy(release, connections)
        subflows = f" with {counted(len(release.program.flows), 'subflow')}" if release.program.flows else ""
        replacing = ", in place of its earlier version" if receipt.replaced else ""
        what = _versioned(release.name, release.revision)
        say(f"Deployed {what}{subflows} to {cluster.db.address}{replacing}.")
        say_if_no_workers(cluster)
        for variables in [] if receipt.workers else receipt.variables:
            say(f"Each worker needs {variables}")


def _versioned(name: str, revision: int | None) -> str:
    return f"{name}@{revision}" if revision else name


def _list(cluster: "Cluster") -> None:
    if flows := cluster.deployed():
        rows = [(_versioned(each.name, each.revision), when(each.deployed_at)) for each in flows]
        say_table(("FLOW", "DEPLOYED"), rows)
    else:
        say("Nothing is deployed.")
    say(f"Workers: {', '.join(cluster.workers()) or 'none'}")
