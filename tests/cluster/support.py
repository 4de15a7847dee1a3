import asyncio
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import aiohttp

from flowstudio.cluster.deploying import Release
from flowstudio.store.programs import program_of
from tests.service.support import node

ROOT = Path(__file__).parents[2]
FLOWSTUDIO = [sys.executable, "-c", "from flowstudio.cli import main; main()"]

HOOK = {"id": "0b9c1f0e-57a4-4d0b-9d55-2f1b6f0c7a11", "name": "Shop hook", "kind": "webhook"}
TOKEN = "a-token-for-the-shop"
HOOK_ENVIRONMENT = {"FLOWSTUDIO_CONNECTION_SHOP_HOOK": json.dumps(HOOK), "FLOWSTUDIO_SECRET_SHOP_HOOK": TOKEN}


class WorkerProcess:
    """`flowstudio worker`, with a data folder of its own."""

    def __init__(self, url, home, *options, environment=HOOK_ENVIRONMENT, plugin=True):
        (home / "blocks").mkdir()
        if plugin:
            (home / "blocks" / "trace.py").write_text("from tests.cluster.blocks import register\nregister()")
        self._log = home / "log"
        variables = {"FLOWSTUDIO_HOME": str(home), "FLOWSTUDIO_DATABASE": url, "PYTHONPATH": str(ROOT)}
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [*FLOWSTUDIO, "worker", "--port=0", "--health-port=0", *options],
                env=os.environ | variables | environment,
                stdout=log,
                stderr=log,
            )
        self.pid = self.process.pid

    @property
    def log(self):
        return self._log.read_text()

    def ready(self):
        while not (found := re.search(r"Worker (\S+) is serving.*Webhooks: (\S+) Health: (\S+)", self.log)):
            assert self.process.poll() is None, self.log
            time.sleep(0.02)
        self.id, self.hooks, self.health = found.groups()
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()


class Trace:
    def __init__(self, folder):
        self._folder = folder
        (folder / "trace").touch()

    def node(self, node_id, value=None, **config):
        value = node_id if value is None else value
        return node(
            node_id, "test.trace", folder=str(self._folder), value=value, output_key=node_id, **config
        )

    @property
    def lines(self):
        return [json.loads(line) for line in (self._folder / "trace").read_text().split("\n")[:-1]]

    @property
    def values(self):
        return [value for value, _ in self.lines]

    def release(self):
        (self._folder / "go").touch()

    def freeze(self, worker):
        (self._folder / f"freeze-{worker.pid}").touch()


def deploy(cluster, name, graph, flows=None):
    cluster.deploy(Release(program=program_of(graph, flows), name=name))
    return cluster.flow_id(name)


def hook(name, **more):
    return [{"type": "webhook", "path": name, "connection": HOOK["id"], **more}]


async def post(url, body, token=TOKEN, **headers):
    async with (
        aiohttp.ClientSession() as session,
        session.post(url, json=body, headers={"X-Webhook-Token": token, **headers}) as response,
    ):
        return response.status, await response.json(content_type=None)


async def until(condition, seconds=60):
    async with asyncio.timeout(seconds):
        while not (found := condition()):
            await asyncio.sleep(0.03)
    return found


async def reaches(store, run_id, status="completed"):
    """The run's result, if it has one by then."""
    row = await until(
        lambda: (row := store.runs.get(run_id)) and (row.status == status or row.ended_at) and row
    )
    assert row.status == status, row.message
    return store.runs.result(row.id)


async def start(store, event, payload=None):
    (run_id,) = (await store.emit(event, payload)).started
    return run_id
