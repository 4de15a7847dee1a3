"""The commands that look at stored runs and answer them: runs, emit and approve."""

import asyncio
import json
import math
from collections.abc import Callable, Coroutine
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, get_args

import click

from flowstudio.cli.cluster import connected, database_option, say_if_no_workers
from flowstudio.cli.common import EXIT_FAILED, Failure, print_json, say
from flowstudio.cli.running import attend
from flowstudio.cli.session import (
    counted,
    read_json_option,
    say_if_nothing_serves,
    say_table,
    when,
    with_service,
)
from flowstudio.service.service import Service
from flowstudio.store import retention
from flowstudio.store.runs import RunRow, Status

if TYPE_CHECKING:
    from flowstudio.cluster.cluster import Cluster

Site: TypeAlias = "Service | Cluster"
T = TypeVar("T")

_POSITIVE = click.FloatRange(0, 1e9, min_open=True)


def _with_site(database: str | None, work: Callable[[Site], Coroutine[Any, Any, T]]) -> T:
    if database is None:
        return with_service(work)
    with connected(database) as cluster:
        return asyncio.run(work(cluster))


def _say_if_nothing_runs(site: Site) -> None:
    if isinstance(site, Service):
        say_if_nothing_serves(site)
    else:
        say_if_no_workers(site)


def _flow_id(site: Site, name: str) -> str:
    return site.flows.get(name).id if isinstance(site, Service) else site.flow_id(name)


@click.command()
@click.argument("run_id", metavar="[RUN]", required=False)
@click.option("--flow", help="Only runs of this saved flow.")
@click.option("--status", "statuses", multiple=True, type=click.Choice(get_args(Status)))
@click.option("--search", default="", help="Only runs whose name or error holds this text.")
@click.option("--limit", default=50, show_default=True, type=click.IntRange(1, 1_000_000))
@click.option("--before", metavar="RUN", help="Only runs older than this one.")
@click.option("--cancel", is_flag=True, help="Cancel RUN.")
@click.option("--again", is_flag=True, help="Run RUN's graph again, on the same input.")
@click.option("--json", "as_json", is_flag=True)
@database_option(required=False)
def runs(
    run_id: str | None,
    flow: str | None,
    statuses: tuple[str, ...],
    search: str,
    limit: int,
    before: str | None,
    cancel: bool,
    again: bool,
    as_json: bool,
    database: str | None,
) -> None:
    """Lists runs, newest first, or shows, cancels or repeats one."""
    if cancel + again > bool(run_id):
        raise click.UsageError("Name one run, and give either --cancel or --again.")

    async def work(site: Site) -> int:
        if isinstance(site, Service):
            await site.start(own_triggers=False)  # which marks the runs of dead processes as interrupted
        if run_id is None:
            rows = site.runs.list(
                flow_id=_flow_id(site, flow) if flow else None,
                status=statuses,
                text=search,
                before=site.runs.get(before).number if before else None,
                limit=limit,
            )
            _list(rows, as_json)
            return 0
        row = site.runs.get(run_id)
        if again and isinstance(site, Service):
            return await attend(site, await site.run_again(row.id), as_json=as_json)
        if again:
            number = await site.run_again(row.id)
            print_json({"number": number}) if as_json else say(f"Queued as run {number}.")
            _say_if_nothing_runs(site)
        elif not cancel:
            _show(site, row, as_json)
        elif await site.cancel(row.id):
            say(f"Cancelled run {row.number}.")
        else:
            raise Failure(f"Run {row.number} has already ended as {row.status}.", EXIT_FAILED)
        return 0

    raise SystemExit(_with_site(database, work))


def _list(rows: list[RunRow], as_json: bool) -> None:
    if as_json:
        print_json([asdict(row) for row in rows])
    elif rows:
        say_table(
            ("RUN", "STARTED", "FLOW", "BY", "STATUS", ""),
            [
                (row.number, when(row.started_at), _flow(row), _cause(row), row.status, row.message[:100])
                for row in rows
            ],
        )
    else:
        say("No runs.")


def _flow(row: RunRow) -> str:
    return f"{row.name}@{row.revision}" if row.revision else row.name


def _cause(row: RunRow) -> str:
    return "test" if row.test else row.cause


def _show(site: Site, row: RunRow, as_json: bool) -> None:
    run_input, result = site.runs.start_of(row.id).input, site.runs.result(row.id)
    entries, lines = site.runs.entries(row.id), site.runs.logs(row.id)
    if as_json:
        journal = [{**asdict(entry), **asdict(outcome)} for entry, outcome in entries]
        for step in journal:
            del step["live_error"]  # which only a run in progress has
        logs = [line._asdict() for line in lines]
        print_json({**asdict(row), "input": run_input, "result": result, "journal": journal, "log": logs})
        return
    say(f"Run {row.number} of {_flow(row)} ({_cause(row)}): {row.status}. {row.message}".strip())
    say(f"Started {when(row.started_at)}" + (f", ended {when(row.ended_at)}" if row.ended_at else ""))
    say(f"Input: {_brief(run_input)}")
    steps = [
        (entry.place, f"{outcome.duration:.0f} ms", outcome.outlet or "", _brief(outcome.value))
        if outcome.error is None
        else (entry.place, f"{outcome.duration:.0f} ms", "error", outcome.error["message"])
        for entry, outcome in entries
        if entry.kind == "step"
    ]
    if steps:
        say_table(("STEP", "TOOK", "OUTLET", "RESULT"), steps)
    for line in lines:
        say(f"{when(line.at)} {line.level}: {line.message}")
    if result and "output" in result:
        say(f"Output: {_brief(result['output'])}")


def _brief(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 100 else f"{text[:99]}…"


@click.command()
@click.option("--days", type=_POSITIVE, help="Keep ended runs this long.")
@click.option("--runs", "count", type=click.IntRange(0), help="Keep at most this many.")
@click.option("--megabytes", type=_POSITIVE, help="Keep the database under this size.")
def prune(days: float | None, count: int | None, megabytes: float | None) -> None:
    """Removes old runs now. Limits that you give are remembered.

    Unfinished runs always stay.
    """
    if math.isnan((days or 0) + (megabytes or 0)):  # it passes every test of a range
        raise click.UsageError("A limit must be a number.")

    async def work(service: Service) -> None:
        given = {"days": days, "runs": count, "megabytes": megabytes}
        changes = {name: limit for name, limit in given.items() if limit is not None}
        limits = retention.Retention(**{**asdict(retention.policy(service.db)), **changes})
        retention.set_policy(service.db, limits)
        removed = await asyncio.to_thread(retention.prune, service.db)
        say(f"Removed {counted(removed, 'run')}.")
        say(f"Limits: {limits.days:g} days, {counted(limits.runs, 'run')}, {limits.megabytes:g} MB.")

    with_service(work)


@click.command()
@click.argument("event")
@click.option("--payload", "--input", "given", metavar="JSON|@FILE", help="The input of the runs it starts.")
@click.option("--key", default="", help="Picks the runs that wait for this key.")
@database_option(required=False)
def emit(event: str, given: str | None, key: str, database: str | None) -> None:
    """Starts the flows that listen for EVENT, and wakes runs that wait for it."""
    payload = read_json_option(given, "--payload")

    async def work(site: Site) -> None:
        delivered = await site.emit(event, payload, key)
        if delivered.started or delivered.woken:
            say(f"Started {counted(len(delivered.started), 'run')} and woke {delivered.woken}.")
            _say_if_nothing_runs(site)
        else:
            kept = " It is kept for a run that has begun and comes to wait for it." if key.strip() else ""
            say(f"No active flow or waiting run listens for {event}.{kept}")

    _with_site(database, work)


@click.command()
@click.argument("approval", required=False)
@click.option("--reject", is_flag=True, help="Reject it instead.")
@click.option("--comment", default="", help="Passed on to the flow.")
@click.option("--json", "as_json", is_flag=True, help="List as JSON.")
@database_option(required=False)
def approve(approval: str | None, reject: bool, comment: str, as_json: bool, database: str | None) -> None:
    """Lists pending approvals, or answers one, named by its id or its run's."""
    if approval is None and (reject or comment):
        raise click.UsageError("Name the approval to answer.")

    async def work(site: Site) -> None:
        if approval is None:
            _list_approvals(site, as_json)
        elif await site.answer(_approval_id(site, approval), not reject, comment):
            say("Rejected." if reject else "Approved.")
            _say_if_nothing_runs(site)
        else:
            raise Failure(
                "It has been answered already, or is no longer asked. Nothing changed.", EXIT_FAILED
            )

    _with_site(database, work)


def _approval_id(site: Site, key: str) -> str:
    run = site.runs.find(key)
    if run is None:
        return key
    pending = [each.id for each in site.approvals() if each.run_id == run.id]
    if not pending:
        raise Failure(f"Run {run.number} waits for no approval. Nothing changed.", EXIT_FAILED)
    if len(pending) > 1:
        raise Failure(f"Run {run.number} waits for several approvals. Name one: {', '.join(pending)}.")
    return pending[0]


def _list_approvals(site: Site, as_json: bool) -> None:
    pending = site.approvals()
    if as_json:
        print_json([asdict(each) for each in pending])
    elif pending:
        rows = [(each.id, each.flow_name, when(each.deadline), each.title) for each in pending]
        say_table(("ID", "FLOW", "UNTIL", "QUESTION"), rows)
    else:
        say("Nothing waits for approval.")
