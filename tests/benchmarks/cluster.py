"""A backlog worked off by one and two worker processes, beside plain DBOS with the same queue settings."""

import asyncio
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median
from typing import NamedTuple

from dbos import DBOS, DBOSPortableJSONSerializer

from flowstudio.cluster.address import Address
from flowstudio.cluster.cluster import Cluster
from flowstudio.cluster.database import APPLICATION, APPLICATION_VERSION
from flowstudio.cluster.deployed import deliver
from flowstudio.cluster.worker import POLL_SECONDS
from flowstudio.service.events import Event
from tests.benchmarks.report import Comparison, figure, print_table
from tests.cluster.support import WorkerProcess, deploy
from tests.postgres import running_postgres
from tests.service.support import chain, node

RUNS = 192
AT_A_TIME = 32


class Work(NamedTuple):
    title: str
    steps: int
    wait_ms: int = 0


WORK = [Work("1 durable step", 1), Work("10 durable steps", 10), Work("1 step that takes 1 s", 1, 1_000)]


def flowstudio(stack, cluster, url, work, count):
    kind, config = ("wait", {"ms": work.wait_ms}) if work.wait_ms else ("random.id", {})
    deploy(
        cluster,
        "Bench",
        chain(*(node(f"n{n}", kind, **config) for n in range(work.steps)), event_types=["go"]),
    )
    for _ in range(count):
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        worker = WorkerProcess(url, home, f"--max-runs={AT_A_TIME}", plugin=False)
        stack.callback(worker.kill)
        worker.ready()
    return lambda sql: deliver(sql, Event(type="go")), "journal"


def dbos(stack, cluster, url, work, count):
    for number in range(count):
        command = [sys.executable, "-m", __name__, url, str(number)]
        process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
        stack.callback(process.kill)
        assert process.stdout.readline()
    options = {"workflow_name": "plain", "queue_name": "plain"}
    return lambda sql: sql.enqueue({**options}, work.steps, work.wait_ms), "dbos.operation_outputs"


async def serve_plain_dbos(url, executor):
    @DBOS.step()
    async def step(wait_ms):
        await asyncio.sleep(wait_ms / 1000)
        return "done"

    @DBOS.workflow(name="plain")
    async def plain(steps, wait_ms):
        asyncio.current_task().add_done_callback(lambda _: DBOS.wake_queue("plain"))
        for _ in range(steps):
            await step(wait_ms)

    names = {"name": APPLICATION, "application_version": APPLICATION_VERSION, "executor_id": executor}
    DBOS(
        config={
            **names,
            "system_database_url": url,
            "serializer": DBOSPortableJSONSerializer(),
            "log_level": "ERROR",
        }
    )
    DBOS.launch()
    await DBOS.register_queue_async("plain", worker_concurrency=AT_A_TIME, polling_interval_sec=POLL_SECONDS)
    print("ready", flush=True)
    await asyncio.Event().wait()


def sample(postgres, contender, work, count):
    """Milliseconds a run, from when the whole backlog is committed."""
    url = postgres.url(postgres.new_database())
    with ExitStack() as stack:
        cluster = stack.enter_context(closing(Cluster.connect(Address.parse(url), create=True)))
        enqueue, outcomes = contender(stack, cluster, url, work, count)

        def work_off(runs):
            cluster.db.transact(lambda sql: [enqueue(sql) for _ in range(runs)])
            began = time.perf_counter()
            while cluster.db.rows("SELECT 1 FROM dbos.workflow_status WHERE status != 'SUCCESS' LIMIT 1"):
                time.sleep(0.02)
            return (time.perf_counter() - began) / runs * 1000

        work_off(AT_A_TIME)  # connections are opened, and queues found
        took = work_off(RUNS)
        assert cluster.db.value(f"SELECT count(*) FROM {outcomes}") >= (RUNS + AT_A_TIME) * work.steps
        assert cluster.runs.count() == cluster.runs.count(status="completed")
    return took


def compare(rounds, matching=""):
    rows = {
        f"{work.title}, {count} worker{'s' * (count > 1)}": (work, count) for work in WORK for count in (1, 2)
    }
    rows = {title: row for title, row in rows.items() if matching.lower() in title.lower()}
    ours, theirs = defaultdict(list), defaultdict(list)
    with running_postgres() as postgres:
        for _ in range(rounds):
            for title, row in rows.items():
                ours[title].append(sample(postgres, flowstudio, *row))
                theirs[title].append(sample(postgres, dbos, *row))
    print_table(
        ("Runs a second", "Flow Studio", "Plain DBOS"),
        ((title, *(figure(1000 / median(each[title])) for each in (ours, theirs))) for title in rows),
    )
    return [Comparison(title, "ms a run", ours[title], {"dbos": theirs[title]}, 1) for title in rows]


if __name__ == "__main__":
    asyncio.run(serve_plain_dbos(*sys.argv[1:]))
