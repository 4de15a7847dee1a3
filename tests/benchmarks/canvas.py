"""The canvas beside other Qt node editors: 500 nodes and 2,000 edges in a view of 1600 x 1000.

Ours is timed in the whole window. Each contender gets a fresh process in each round, in turn.
"""

import tempfile
import time
from collections import defaultdict

from tests.benchmarks.processes import rows_of
from tests.benchmarks.report import Comparison

OURS = "Flow Studio"
PEERS = ("NodeGraphQt", "qtpynodeeditor", "Ryven")
FRAME = {"limit": 16}

ROWS = {
    "open": ("Open to first frame", {"target": 12}),
    "pan_100": ("Pan at 100%, full repaint", {"target": 10}),
    "pan_fit": ("Pan at fit, full repaint", {"target": 15}),
    "zoom_100": ("Zoom step at 100%", {"target": 6}),
    "zoom_fit": ("Zoom step at fit", {"target": 10}),
    "sharpen_100": ("Sharp frame after a zoom at 100%", {}),
    "sharpen_fit": ("Sharp frame after a zoom at fit", {}),
    "drag_1": ("Drag one node, per move", {"target": 15}),
    "drag_100": ("Drag 100 nodes, per move", {"target": 10}),
    "delete_undo": ("Select all, delete, undo", {"target": 20}),
    "memory": ("Peak memory", {"target": 1}),
    "cold_start": ("Cold start to a usable window", {"target": 1.25, "against": "NodeGraphQt"}),
    "type_expression": ("One keystroke in an expression", FRAME),
    "type_label": ("One keystroke in a case's label", FRAME),
    "stall_computing": ("Stall (p99) while 100 runs compute", FRAME),
    "stall_journaling": ("Stall (p99) while 100 runs journal steps", FRAME),
}


def compare(rounds, matching=""):
    rows = {key: row for key, row in ROWS.items() if matching.lower() in row[0].lower()}
    peers = PEERS if any("target" in goal for _, goal in rows.values()) else ()
    samples = defaultdict(lambda: defaultdict(list))
    for name in (OURS, *peers) * rounds if rows else ():
        with tempfile.TemporaryDirectory() as folder:
            for key, value in rows_of("canvas_measure", name, time.time(), folder, home=folder):
                samples[key][name].append(value)
    for key, (title, goal) in rows.items():
        ours = samples[key].pop(OURS)
        yield Comparison(title, "MB" if key == "memory" else "ms", ours, samples[key], **goal)
