"""10,000 records in 100 pages reach SQLite exactly, through a 429, a 500 and a kill on page 40."""

import asyncio
import json
import sqlite3
import sys
import time
from collections import Counter
from contextlib import closing
from importlib import resources

from aiohttp import web

from flowstudio.graph.reading import read_graph
from flowstudio.service.service import Service
from tests.servers import serving

RECORDS = [
    {"id": 9_007_199_254_740_993_001 + n, "name": f"Zoë “{n}”", "zip": f"{n:05}"} for n in range(10_000)
]


class Api:
    def __init__(self, hang_on=None):
        self.asked = Counter()
        self.times = {}
        self.hang_on = hang_on
        self.hanging = asyncio.Event()

    async def answer(self, request):
        page, size = int(request.query["page"]), int(request.query["per_page"])
        self.asked[page] += 1
        self.times.setdefault(page, []).append(time.monotonic())
        if self.asked[page] == 1:
            if page == 7:
                return web.Response(status=429, headers={"Retry-After": "1"})
            if page == 63:
                return web.Response(status=500)
            if page == self.hang_on:
                self.hanging.set()
                await asyncio.Event().wait()
        return {"data": RECORDS[(page - 1) * size : page * size]}


def example(url):
    flow = json.loads(
        (resources.files("flowstudio_resources") / "examples/12-api-to-sqlite/flow.json").read_text("utf-8")
    )
    next(node for node in flow["nodes"] if node["id"] == "fetch")["config"]["url"] = f"{url}/records"
    return flow


def saved(folder):
    with closing(sqlite3.connect(folder / "records.db")) as database:
        database.row_factory = sqlite3.Row
        return [dict(row) for row in database.execute("SELECT * FROM records ORDER BY id")]


def flowstudio(*arguments):
    return asyncio.create_subprocess_exec(sys.executable, "-m", "flowstudio", *arguments)


async def test_a_killed_import_fetches_only_the_page_in_flight_again(tmp_path):
    api = Api(hang_on=40)
    async with serving(api.answer) as site:
        (tmp_path / "flow.json").write_text(json.dumps(example(site.url)))
        process = await flowstudio("run", str(tmp_path / "flow.json"))
        try:
            await asyncio.wait_for(api.hanging.wait(), 90)
        finally:
            process.kill()
            await process.wait()
        assert await (await flowstudio("resume")).wait() == 0

    assert saved(tmp_path) == RECORDS
    assert api.asked == {**dict.fromkeys(range(1, 102), 1), 7: 2, 40: 2, 63: 2}
    assert api.times[7][1] - api.times[7][0] >= 0.99


async def test_the_event_loop_goes_on_while_the_rows_are_saved(tmp_path, home):
    """A lock that only the loop can release would never be released if the step held the loop."""
    blocker = sqlite3.connect(tmp_path / "records.db", isolation_level=None)
    blocker.execute("BEGIN EXCLUSIVE")

    def release_soon(event):
        if event.type == "stepStart" and event.node_id == "save":
            asyncio.get_running_loop().call_later(0.1, blocker.close)

    service = Service(home)
    await service.start(own_triggers=False)
    try:
        async with serving(Api().answer) as site:
            run = service.start_run(read_graph(example(site.url)), folder=tmp_path, on_event=release_soon)
            result = await run.get_result()
    finally:
        await service.stop()
    assert result.output == {"count": 10_000, "changed": 10_000}
    assert saved(tmp_path) == RECORDS
