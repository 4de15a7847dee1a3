"""The canvas beside other Qt node editors: 500 nodes and 2,000 edges in a view of 1600 x 1000.

    xvfb-run -a -s "-screen 0 2400x1400x24" python -m tests.benchmarks.canvas

Ours is timed in the whole window. Each contender gets a fresh process in each round, in turn.
"""

import argparse
import compileall
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
OURS = "Flow Studio"
PEERS = ("NodeGraphQt", "qtpynodeeditor", "Ryven")

# Key: title, and either how many times better than the best peer, or a limit in milliseconds.
ROWS = {
    "open": ("Open to first frame", {"times": 12}),
    "pan_100": ("Pan at 100%, full repaint", {"times": 10}),
    "pan_fit": ("Pan at fit, full repaint", {"times": 15}),
    "zoom_100": ("Zoom step at 100%", {"times": 6}),
    "zoom_fit": ("Zoom step at fit", {"times": 10}),
    "sharpen_100": ("Sharp frame after a zoom at 100%", {}),
    "sharpen_fit": ("Sharp frame after a zoom at fit", {}),
    "drag_1": ("Drag one node, per move", {"times": 15}),
    "drag_100": ("Drag 100 nodes, per move", {"times": 10}),
    "delete_undo": ("Select all, delete, undo", {"times": 20}),
    "memory": ("Peak memory", {"times": 1, "unit": "MB"}),
    "cold_start": ("Cold start to a usable window", {"times": 1.25, "against": "NodeGraphQt"}),
    "keystroke": ("One keystroke in the inspector", {"limit": 16}),
    "stall": ("Stall with 100 busy runs, p99", {"limit": 16}),
}


@dataclass(frozen=True)
class Row:
    title: str
    ours: float  # the median of the rounds, like each peer's figure
    peers: dict[str, float]
    unit: str = "ms"
    times: float | None = None
    limit: float | None = None
    against: str | None = None  # None means the best peer

    @property
    def ratio(self):
        rivals = [value for name, value in self.peers.items() if self.against in (None, name)]
        return min(rivals) / self.ours if rivals else None

    @property
    def met(self):
        """None where there is no target, or no peer to compare with."""
        if self.limit:
            return self.ours <= self.limit
        return self.ratio >= self.times if self.times and self.ratio else None


def rows(rounds=3, peers=PEERS):
    compileall.compile_dir(ROOT / "flowstudio", quiet=1)  # as installing has done for the peers
    samples = defaultdict(lambda: defaultdict(list))
    for _ in range(rounds):
        for name in (OURS, *peers):
            for key, value in _measure(name):
                samples[key][name].append(value)
    results = []
    for key, (title, target) in ROWS.items():
        medians = {name: statistics.median(values) for name, values in samples[key].items()}
        results.append(Row(title, medians.pop(OURS), medians, **target))
    return results


def _measure(name):
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            [sys.executable, "-m", "tests.benchmarks.canvas_measure", name, str(time.time()), folder],
            cwd=ROOT,
            env={**os.environ, "QT_API": "pyside6", "FLOWSTUDIO_HOME": folder},
            capture_output=True,
            text=True,
            timeout=600,
        )
    if done.returncode or "Traceback" in done.stderr:
        raise RuntimeError(f"{name} failed with exit code {done.returncode}:\n{done.stderr[-3000:]}")
    return [json.loads(line[4:]) for line in done.stdout.splitlines() if line.startswith("ROW ")]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    arguments = parser.parse_args()
    for row in rows(arguments.rounds, arguments.peers):
        target = f"{row.times}x" if row.times else f"{row.limit} ms" if row.limit else ""
        ratio = f"{row.ratio:.2f}x" if row.ratio else ""
        verdict = {True: "met", False: "MISSED", None: ""}[row.met]
        peers = ", ".join(f"{name} {value:.0f}" for name, value in row.peers.items())
        print(f"{row.title:<34}{row.ours:>7.1f} {row.unit} {ratio:>8} {target:>7} {verdict:<7}{peers}")


if __name__ == "__main__":
    main()
