"""The commands that execute runs: run, resume and serve."""

import asyncio
import logging
import os
import signal
from collections.abc import Coroutine
from typing import Any, TypeVar

import click

from flowstudio.cli.common import (
    EXIT_FAILED,
    EXIT_SUSPENDED,
    Failure,
    FoundFlow,
    find_flow,
    print_json,
    say,
)
from flowstudio.cli.session import (
    counted,
    logging_to_stderr,
    on_signals,
    read_json_option,
    with_credentials_put_away,
    with_service,
)
from flowstudio.engine.errors import FlowError
from flowstudio.engine.host import now_ms
from flowstudio.engine.results import FlowResult
from flowstudio.graph.reading import dump_graph
from flowstudio.graph.sources import FolderSource, ScheduleSource, WebhookSource
from flowstudio.service import timetable
from flowstudio.service.notifications import WindowlessNotifier
from flowstudio.service.service import Service
from flowstudio.service.stored_run import StoredRun
from flowstudio.service.triggers.webhooks import configured_address
from flowstudio.store import questions, retention

log = logging.getLogger(__name__)

T = TypeVar("T")

# A command stays for a wait that ends this soon, such as a pause between two requests.
PATIENCE_MS = 60_000


@click.command()
@click.argument("flow")
@click.option("--input", "given", metavar="JSON|@FILE", help="The run's input.")
@click.option("--json", "as_json", is_flag=True, help="Print the whole result as JSON.")
@click.option("--wait", is_flag=True, help="Stay through long waits and approvals.")
def run(flow: str, given: str | None, as_json: bool, wait: bool) -> None:
    """Runs a flow file or a saved flow, and prints its output.

    An active flow runs as published, and any other at its latest revision; NAME@3 picks one. The run is
    recorded, and goes on with `resume` if it is interrupted or has to wait.
    """
    run_input = read_json_option(given, "--input")

    async def work(service: Service) -> int:
        saved = None if os.path.isfile(flow) else service.flows.find(flow)
        is_active = saved and saved.active_revision
        found = find_flow(
            f"{saved.id}@{saved.active_revision}" if saved and is_active else flow, service.flows
        )
        await service.start(own_triggers=False)
        code = await attend(service, _start(service, found, run_input), as_json=as_json, wait=wait)
        while await asyncio.to_thread(retention.prune_if_due, service.db):
            pass
        return code

    with logging_to_stderr():
        raise SystemExit(with_service(work))


def _start(service: Service, found: FoundFlow, run_input: Any) -> StoredRun:
    opened = with_credentials_put_away(service, found.opened)
    options = {}
    if guards := (opened.document or {}).get("guards"):
        flows = {name: dump_graph(graph) for name, graph in opened.flows.items()}
        options["document"] = {"flows": flows, "guards": guards}
    return service.start_run(
        opened.graph,
        run_input,
        flow_id=found.flow_id,
        name=found.name,
        revision=found.revision,
        folder=found.folder,
        flows=opened.flows,
        options=options,
    )


async def attend(service: Service, stored: StoredRun, *, as_json: bool = False, wait: bool = False) -> int:
    """Sees a run through, prints how it stopped, and returns the exit code."""

    async def follow() -> FlowResult:
        result = await stored.get_result()
        while result.status == "suspended" and (wait or _wakes_soon(service, stored.run_id)):
            if stored.latest is result:
                await stored.next_stop()
            result = stored.latest or result
        return result

    result = await _unless_stopped(follow(), stored)
    await _unless_stopped(_until_idle(service))  # the flows that its guards started
    if as_json:
        print_json({**result.to_dict(), "runId": stored.run_id})
    elif result.status == "completed":
        print_json(result.shared_output)
    if result.status == "completed":
        return 0
    say(_explain(result, service.runs.get(stored.run_id).number), err=True)
    return EXIT_SUSPENDED if result.status == "suspended" else EXIT_FAILED


def _wakes_soon(service: Service, run_id: str) -> bool:
    row = service.runs.get(run_id)
    if row.status != "waiting" or row.wake_at == 0:
        return True
    is_soon = row.wake_at is not None and row.wake_at - now_ms() < PATIENCE_MS
    return is_soon and not questions.has_open_question(service.db, run_id)


async def _unless_stopped(work: Coroutine[Any, Any, T], stored: StoredRun | None = None) -> T:
    """Ctrl+C cancels the run that was asked for. SIGTERM leaves every run for `resume`."""
    task = asyncio.create_task(work)

    def stop(number: int) -> None:
        if stored and number == signal.SIGINT:
            stored.cancel("Stopped with Ctrl+C.")
        else:
            task.cancel()

    with on_signals(stop):
        await asyncio.wait([task])
    if task.cancelled():
        raise Failure("Interrupted. Go on with `flowstudio resume`.", EXIT_FAILED)
    return task.result()


def _explain(result: FlowResult, number: int) -> str:
    match result.status:
        case "failed" if result.error:
            return f"Run {number} failed{_place(result.error)}: {result.error.message}"
        case "suspended":
            return (
                f"Run {number} is suspended. {result.reason or 'It is waiting'}\n"
                "It goes on in the window, or with `flowstudio serve` or `flowstudio resume`."
            )
        case "rejected":
            return f"Run {number} was rejected by the guard {result.guard}."
        case _:
            return f"Run {number} was cancelled. {result.reason or ''}".strip()


def _place(error: FlowError) -> str:
    items = (f"item {iteration.number + 1} of {iteration.loop_id}" for iteration in error.iterations)
    parts = [error.node_id and f"node {error.node_id}", error.field and f"field {error.field}", *items]
    return f" at {', '.join(filter(None, parts))}" if any(parts) else ""


@click.command()
@click.argument("run_id", metavar="[RUN]", required=False)
def resume(run_id: str | None) -> None:
    """Continues every interrupted, queued or due run, then exits.

    A test run continues only if you name it. Exits with 1 if a run fails, and 3 if one has to wait.
    """

    async def one(service: Service, key: str) -> int:
        await service.start(own_triggers=False)
        return await attend(service, await service.resume(service.runs.get(key).id))

    async def every(service: Service) -> int:
        taken: dict[str, None] = {}
        service.executor.adopts = True
        service.executor.on_taken = lambda run_id: taken.setdefault(run_id)
        await service.start(own_triggers=False)
        await _unless_stopped(_drain(service))
        rows = [row for row in map(service.runs.find, taken) if row]
        for row in rows:
            say(f"Run {row.number} of {row.name}: {row.status}. {row.message}".strip())
        if not rows:
            say("No run is interrupted or due.")
        statuses = {row.status for row in rows} - {"completed"}
        return EXIT_FAILED if statuses - {"waiting"} else EXIT_SUSPENDED if statuses else 0

    with logging_to_stderr():
        raise SystemExit(with_service(lambda service: one(service, run_id) if run_id else every(service)))


async def _until_idle(service: Service) -> None:
    while True:
        await service.executor.idle()
        await service.executor.look()
        if not service.executor.executing:
            return


async def _drain(service: Service) -> None:
    while True:
        await _until_idle(service)
        unfinished = service.runs.list(status=("waiting", "queued", "interrupted"), limit=10_000)
        soon = (row for row in unfinished if row.wake_at is not None and row.wake_at - now_ms() < PATIENCE_MS)
        due = service.executor.next_due
        if due is None or due - now_ms() >= PATIENCE_MS:
            return
        if due > now_ms() and all(questions.has_open_question(service.db, row.id) for row in soon):
            return
        await asyncio.sleep(min(max(due - now_ms(), 10), 1_000) / 1000)


@click.command()
@click.option("--host", help="Where webhooks are received.  [default: 127.0.0.1]")
@click.option("--port", type=click.IntRange(0, 65_535), help="0 picks a free one.  [default: 8760]")
def serve(host: str | None, port: int | None) -> None:
    """Runs the active flows without a window, until Ctrl+C or SIGTERM."""

    async def work(service: Service) -> None:
        if host is not None or port is not None:
            usual = configured_address(service.db)
            service.triggers.webhooks.address = (host or usual[0], usual[1] if port is None else port)
        service.notifier = WindowlessNotifier()
        stop = asyncio.Event()
        with on_signals(lambda _: stop.set()):
            await service.start()
            await asyncio.to_thread(_announce, service)
            await stop.wait()
        log.info("Stopping.")

    with logging_to_stderr("%(asctime)s %(levelname)s %(message)s"):
        with_service(work)


def _announce(service: Service) -> None:
    active = service.deployments.current()
    for each in active:
        starts = [
            *map(timetable.describe, each.sources(ScheduleSource)),
            *(f"{source.method} {service.webhook_url(source)}" for source in each.sources(WebhookSource)),
            *(f"files in {each.folder / source.path}" for source in each.sources(FolderSource)),
            *(f"the event {name}" for name in (each.trigger.event_types if each.trigger else ())),
        ]
        log.info("%s: %s", each.flow.name, "; ".join(starts) or "nothing starts it")
    if not service.triggers.owned:
        log.info("Another process has the triggers. This one takes over when it ends.")
    log.info("Serving %s from %s", counted(len(active), "active flow"), service.db.folder)
