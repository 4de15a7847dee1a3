"""Orders arrive by webhook and large ones wait for a person, through an edit, a kill and a restart."""

import json
import re
import subprocess
import sys
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import resources

from click.testing import CliRunner

from flowstudio.cli import main
from tests.service.support import DAY, Clock

TOKEN_ID = "7c1f3d52-8a44-4c0e-9b1a-5e2d6f708192"
TOKEN = "shop-token-0123456789"
ORDERS = [{"id": 10**18 + number, "customer": "Zoë & Co", "total": 50 * number} for number in range(1, 21)]
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def flowstudio(*arguments, code=0):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return json.loads(result.stdout) if "--json" in arguments else result.stdout


def publish(folder, monkeypatch, ledger):
    token = {"id": TOKEN_ID, "kind": "webhook", "secret": TOKEN}
    monkeypatch.setenv("FLOWSTUDIO_CONNECTION_SHOP", json.dumps(token))
    example = resources.files("flowstudio_resources") / "examples" / "13-order-approval" / "flow.json"
    flow = json.loads(example.read_text("utf-8"))
    configs = {node["id"]: node["config"] for node in flow["nodes"]}
    configs["start"]["sources"][0]["connection"] = TOKEN_ID
    configs["book"]["path"] = ledger
    (folder / "orders.json").write_text(json.dumps(flow))
    flowstudio("import", str(folder / "orders.json"), "--update", "--activate")


@contextmanager
def serving():
    command = [sys.executable, "-m", "flowstudio", "serve", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield (
                process,
                next(found[0] for line in process.stderr if (found := re.search(r"http://\S+", line))),
            )
        finally:
            process.kill()


def post(url, order):
    headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
    with DIRECT.open(urllib.request.Request(url, json.dumps(order).encode(), headers)) as response:
        return response.status


def wait_for(**counts):
    deadline = time.monotonic() + 60
    while True:
        statuses = [row["status"] for row in flowstudio("runs", "--json")]
        if {status: statuses.count(status) for status in statuses} == counts:
            return
        assert time.monotonic() < deadline, statuses
        time.sleep(0.05)


def booked(path):
    return sorted(
        (json.loads(line) for line in path.read_text("utf-8").splitlines()), key=lambda order: order["id"]
    )


def test_each_order_finishes_once_on_the_revision_that_it_began_with(tmp_path, monkeypatch, home):
    publish(tmp_path, monkeypatch, "first.jsonl")
    with serving() as (_, url), ThreadPoolExecutor(8) as senders:
        assert list(senders.map(lambda order: post(url, order), ORDERS)) == [202] * 20
        wait_for(completed=10, waiting=10)
        publish(tmp_path, monkeypatch, "second.jsonl")

    pending = sorted(flowstudio("approve", "--json"), key=lambda approval: approval["details"]["id"])
    assert [approval["details"] for approval in pending] == ORDERS[10:]
    flowstudio("approve", pending[0]["id"])  # while nothing runs

    with serving() as (server, url):
        for approval in pending[1:-1]:
            flowstudio("approve", approval["id"])
        flowstudio("approve", pending[-1]["id"], "--reject")
        for approval in pending:
            flowstudio("approve", approval["id"], code=1)
        assert post(url, ORDERS[0]) == 202
        wait_for(completed=21)
        if sys.platform != "win32":
            server.terminate()
            assert server.wait(30) == 0

    assert booked(tmp_path / "first.jsonl") == ORDERS[:19]
    assert booked(tmp_path / "second.jsonl") == ORDERS[:1]
    assert [row["revision"] for row in flowstudio("runs", "--json")] == [2] + [1] * 20
    assert not any(TOKEN.encode() in file.read_bytes() for file in home.glob("flowstudio.db*"))


def test_an_order_that_nobody_answers_outlives_retention_and_is_then_declined(tmp_path, monkeypatch):
    clock = Clock(monkeypatch)
    publish(tmp_path, monkeypatch, "accepted.jsonl")
    flowstudio("run", "orders", "--input", json.dumps({"body": ORDERS[0]}))
    flowstudio("run", "orders", code=3)

    clock.jump(2 * DAY)
    assert "Removed 1 run." in flowstudio("prune", "--days", "1")
    assert len(flowstudio("approve", "--json")) == 1
    clock.jump(DAY)
    flowstudio("resume")

    assert flowstudio("runs", "2", "--json")["result"]["output"] == "declined"
    assert booked(tmp_path / "accepted.jsonl") == ORDERS[:1]
