"""Every feature through each interface that has it, at a small size and at ten times that.

`wide_seeds` fills a data folder for a topic. The function of that name in each interface's module then gets
a copy of the folder and a fresh process. Peak memory is that process's, up to the end of the row.
"""

import shutil
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from tests.benchmarks.processes import rows_of
from tests.benchmarks.report import Comparison, Growth, Sample

WINDOW, COMMAND, PYTHON = "window", "command", "python"
EVERYWHERE = (WINDOW, COMMAND, PYTHON)
NAMES = {WINDOW: "Window", COMMAND: "Command line", PYTHON: "Python"}

TOPICS = {
    "start": ((3, 30), (COMMAND,)),
    "editing": ((50, 500), EVERYWHERE),
    "revisions": ((1_000, 10_000), EVERYWHERE),
    "flows": ((100, 1_000), EVERYWHERE),
    "runs": ((10_000, 100_000), EVERYWHERE),
    "rewinding": ((2_000, 20_000), (WINDOW, PYTHON)),
    "waiting": ((1_000, 10_000), EVERYWHERE),
    "tables": ((10_000, 100_000), EVERYWHERE),
    "webhooks": ((300, 3_000), (COMMAND,)),
    "idle": ((100,), (COMMAND,)),
    "hour": ((60,), (WINDOW,)),
}


def compare(rounds, matching=""):
    """One round: most rows are a median of their own, and the rest take seconds."""
    figures = []
    for topic, (sizes, interfaces) in TOPICS.items():
        if matching.lower() not in topic:
            continue
        print(f"Measuring {topic}", file=sys.stderr)
        samples = defaultdict(list)
        for size in sizes:
            for interface, (kind, title, *values) in _measure(topic, size, interfaces):
                if kind == "time":
                    through, *rest = values
                    samples[title, NAMES[through or interface]].append(Sample(size, *rest))
                elif size == sizes[-1]:
                    unit, value, limit = values
                    figures.append(Comparison(title, unit, [value], {}, limit=limit))
        yield from (Growth(*key, *pair) for key, pair in samples.items())
    yield from figures


def _measure(topic, size, interfaces):
    with tempfile.TemporaryDirectory() as folder:
        seeded = Path(folder, "seeded")
        rows_of("wide_seeds", topic, size, home=seeded)
        for interface in interfaces:
            home = shutil.copytree(seeded, Path(folder, interface))
            for row in rows_of(f"wide_{interface}", topic, size, home=home):
                yield interface, row
