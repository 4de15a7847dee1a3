"""The engine beside its peers, in microseconds a step. Samples alternate, each in a fresh process."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from tests.benchmarks import engine_contenders
from tests.benchmarks.engine_contenders import Workload
from tests.benchmarks.report import Comparison

SAMPLE_SECONDS = 0.5
NO_TELEMETRY = {"LANGSMITH_TRACING": "false", "LANGCHAIN_TRACING_V2": "false", "OTEL_SDK_DISABLED": "true"}


class Row(NamedTuple):
    title: str
    work: Workload
    ours: str
    peers: str  # the target is a ratio to the fastest of them
    target: float | None


CHAIN, GROW = Workload("chain", 100), Workload("grow", 10_000)
EXPRESSION = Workload("expression", 10_000, False)
GROWERS = "dbos:NORMAL langgraph:NORMAL,delta"
ROWS = [
    Row("100-step chain in memory", CHAIN._replace(durable=False), "flowstudio", "burr langgraph", 10),
    Row("Loop with a condition and an assignment", Workload("loop", 10_000, False), "flowstudio", "burr", 15),
    Row("One durable run, each at its defaults", CHAIN, "flowstudio", "burr langgraph dbos", 3),
    Row("One durable run beside a bare commit, FULL", CHAIN, "flowstudio", "commit:FULL", 0.8),
    Row("1,000 durable runs at once, FULL", Workload("chain", 10, runs=1000), "flowstudio", "burr:FULL", 10),
    Row("Durable loop growing a list to 10,000, NORMAL", GROW, "flowstudio:NORMAL", GROWERS, 5),
    Row("The same at our default, FULL", GROW, "flowstudio", GROWERS, 2),
    Row("One expression, given as text", EXPRESSION, "flowstudio", "simpleeval", 15),
    Row("The same, parsed beforehand for the peer", EXPRESSION, "flowstudio", "simpleeval:parsed", None),
]


def sample(work, contender, folder):
    name, _, options = contender.partition(":")
    once = getattr(engine_contenders, name)(work, set(options.split(",")), folder)
    times = []
    while sum(times) < SAMPLE_SECONDS:
        began = time.perf_counter()
        counters = once()
        times.append(time.perf_counter() - began)
        assert counters == [work.size] * work.runs, counters
    return statistics.median(times) / (work.size * work.runs) * 1e6


def _in_a_process(index, contender):
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", __name__, str(index), contender, folder]
        done = subprocess.run(command, stdout=subprocess.PIPE, check=True, env=os.environ | NO_TELEMETRY)
    return float(done.stdout.splitlines()[-1])


def compare(rounds, matching=""):
    rows = [(index, row) for index, row in enumerate(ROWS) if matching.lower() in row.title.lower()]
    pairs = {(row.work, name): index for index, row in rows for name in (row.ours, *row.peers.split())}
    samples = defaultdict(list)
    for _ in range(rounds):
        for (work, name), index in pairs.items():
            samples[work, name].append(_in_a_process(index, name))
    for _, row in rows:
        peers = {name: samples[row.work, name] for name in row.peers.split()}
        yield Comparison(row.title, "µs", samples[row.work, row.ours], peers, row.target)


if __name__ == "__main__":
    print(sample(ROWS[int(sys.argv[1])].work, sys.argv[2], Path(sys.argv[3])), flush=True)
    os._exit(0)  # DBOS leaves threads running
