"""The wide benchmarks that start the real program, from its first byte to its exit.

A child's peak memory counts its parent's too, so this process loads nothing of Flow Studio.
"""

import http.client
import json
import os
import sqlite3
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import psutil

from tests.benchmarks.wide_timing import HOME, PATIENCE_SECONDS, chosen_topic, report_figure, report_time

FLOWSTUDIO = [sys.executable, "-m", "flowstudio"]
SENDERS = 10
# Routines look at the clock every 20 seconds, so a shorter watch could miss all of their work.
IDLE_SECONDS = 20

SCRIPT = """
import asyncio, json, flowstudio
async def main():
    runner = flowstudio.create_flow_runner(lambda builder: builder.register_blocks())
    print((await runner.run(flowstudio.parse_graph(json.load(open("flow.json"))), {}).get_result()).output)
asyncio.run(main())
"""


def _reap(process):
    """Its peak memory, once it has ended."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return usage.ru_maxrss / 1024


def timed(title, items, *commands, check, code=0, repeats=3, program=FLOWSTUDIO, through=None):
    """`check` is given what the last of the commands printed."""
    samples, peak = [], 0
    for _ in range(repeats):
        began = time.perf_counter()
        for words in commands:
            with subprocess.Popen([*program, *words], cwd=HOME, stdout=subprocess.PIPE, text=True) as process:
                printed = process.stdout.read()
                peak = max(peak, _reap(process))
            assert process.returncode == code, (words, process.returncode)
        samples.append((time.perf_counter() - began) * 1000)
        assert check(printed), (title, printed[:500])
    report_time(title, items, statistics.median(samples), peak, through)


@contextmanager
def running(*words):
    """Afterwards the process has `peak`, its memory."""
    with subprocess.Popen([*FLOWSTUDIO, *words], cwd=HOME) as process:
        try:
            yield process
        finally:
            process.terminate()
            process.peak = _reap(process)


def stored(query, home=HOME):
    with closing(sqlite3.connect(home / "flowstudio.db")) as db:
        return (db.execute(query).fetchone() or [None])[0]


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def completed():
    return stored("SELECT count(*) FROM runs WHERE status = 'completed'")


def start(size):
    def is_counted(printed):
        return int(printed) == size - 1

    title = "Start and run a flow file"
    timed(title, size, ["run", "flow.json"], check=is_counted)
    timed(title, size, ["-c", SCRIPT], check=is_counted, program=[sys.executable], through="python")
    samples = []
    for _ in range(3):
        began = time.perf_counter()
        with running("flow.json") as window:
            search = ["xdotool", "search", "--all", "--onlyvisible", "--pid", str(window.pid)]
            wait_for(lambda search=search: subprocess.run(search, capture_output=True).stdout)
            samples.append((time.perf_counter() - began) * 1000)
    report_time("Start and show a flow file", size, statistics.median(samples), window.peak, "window")


def editing(size):
    timed("Read and validate a flow", size, ["validate", "Large"], check=bool)
    timed(
        "Compare two revisions",
        size,
        ["diff", "Large@1", "Large@2"],
        code=1,
        check=lambda printed: printed.count("~ Changed") == size // 10 - 1,
    )


def revisions(size):
    words = ["history", "Edited", "--json"]
    timed("List revisions", 1, words, check=lambda printed: len(json.loads(printed)) == 50)


def flows(size):
    timed("List flows", size, ["list", "--json"], check=lambda printed: len(json.loads(printed)) == size)
    timed("Run one of the flows", 1, ["run", "Orders 7"], check=lambda _: completed())


def runs(size):
    failed, search = ["runs", "--json", "--status", "failed"], ["runs", "--json", "--search", "order 100."]
    timed("List failed runs", 1, failed, check=lambda printed: len(json.loads(printed)) == 50)
    timed("Search runs", size, search, check=lambda printed: len(json.loads(printed)) == 1)
    timed("One more run", 1, ["run", "Busy"], check=lambda printed: int(printed) == 1)


def waiting(size):
    title = "Wake waiting runs and finish them"
    timed(title, size, ["emit", "paid"], ["resume"], check=lambda _: completed() == size, repeats=1)


def tables(size):
    lengths = json.loads((HOME / "lengths.json").read_text())
    timed(
        "Read, filter, summarize and write rows",
        size,
        ["run", "report.json"],
        check=lambda printed: int(printed) == lengths["filter"] and (HOME / "totals.csv").exists(),
        repeats=1,
    )
    timed(
        "Rows through all nine list blocks",
        size,
        ["run", "every.json"],
        check=lambda printed: json.loads(printed) == list(lengths.values()),
        repeats=1,
    )


def _listening_port(other_than=None):
    def port():
        found = stored("SELECT value FROM settings WHERE name = 'webhook_listener'")
        return found != other_than and json.loads(found)

    return wait_for(port)["address"][1]


def _send(port, count):
    headers = {"Authorization": f"Bearer {'t' * 32}", "Content-Type": "application/json"}
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        for n in range(count):
            connection.request("POST", "/hooks/orders", json.dumps({"order": n}).encode(), headers)
            reply = connection.getresponse()
            assert reply.read() and reply.status == 202, reply.status


def webhooks(size):
    for through, name, words in (("command", "`serve`", ["serve"]), ("window", "the window", [])):
        earlier, before = stored("SELECT value FROM settings WHERE name = 'webhook_listener'"), completed()
        with running(*words) as server, ThreadPoolExecutor(SENDERS) as senders:
            port = _listening_port(earlier)
            began = time.perf_counter()
            list(senders.map(_send, [port] * SENDERS, [size // SENDERS] * SENDERS))
            assert stored("SELECT count(*) FROM runs") == before + size
            wait_for(lambda wanted=before + size: completed() == wanted)
            seconds = time.perf_counter() - began
        report_time("Store webhook requests and run them", size, seconds * 1000, server.peak, through)
        report_figure(
            f"Webhooks to {name} from {SENDERS} senders, stored and run", "a second", size / seconds
        )


def idle(size):
    for name, words in (("`serve`", ["serve"]), ("the window", [])):
        earlier = stored("SELECT value FROM settings WHERE name = 'webhook_listener'")
        with running(*words) as process:
            _listening_port(earlier)
            time.sleep(2)
            watched = psutil.Process(process.pid)
            watched.cpu_percent()
            time.sleep(IDLE_SECONDS)
            percent = watched.cpu_percent()
            assert watched.status() != psutil.STATUS_ZOMBIE and not stored("SELECT count(*) FROM runs")
            assert not json.loads(
                stored("SELECT value FROM settings WHERE name = 'trigger_problems'") or "{}"
            )
        report_figure(f"Idle CPU of {name} with {size} schedules, webhooks and folders", "%", percent, 0.2)


if __name__ == "__main__":
    measure, size = chosen_topic(globals())
    measure(size)
