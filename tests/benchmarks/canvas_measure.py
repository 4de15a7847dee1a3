"""Times one canvas in this process, and prints a JSON line for each row. Every action is checked."""

import gc
import json
import os
import statistics
import sys
import time
from pathlib import Path

if sys.argv[1] == "Flow Studio":
    # In the app's own order. With Qt first, its import hook would read and keep all of pydantic's source.
    import flowstudio.ui.app

    gc.disable()  # as run_app does, until the application exists
    import flowstudio.ui.lifecycle  # noqa: F401

from PySide6.QtCore import QEvent, QPointF, Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.benchmarks.canvas_graph import (
    BLOCK,
    EDGES,
    FIT,
    GRABBED,
    HEIGHT,
    NEAR,
    NODES,
    WIDTH,
    synthetic_graph,
)
from tests.benchmarks.canvas_peers import PEERS
from tests.benchmarks.processes import peak_megabytes, send_row

ROW_BUDGET_S = 0.6  # 3 to 30 samples a row, within this


class Stopwatch:
    def __init__(self, canvas):
        self.canvas = canvas

    def settle(self):
        for _ in range(3):  # scene change, dirty items, update request, paint
            QApplication.processEvents()

    def time(self, *steps):
        start = time.perf_counter()
        for step in steps:
            step()
        return (time.perf_counter() - start) * 1000

    def median(self, sample):
        samples, deadline = [], time.perf_counter() + ROW_BUDGET_S
        while len(samples) < 3 or (len(samples) < 30 and time.perf_counter() < deadline):
            samples.append(sample(len(samples)))
        return statistics.median(samples)

    def frame(self, action):
        """An action that moves the view, and a repaint of all of it."""
        view = self.canvas.view
        before = view.viewportTransform()
        elapsed = self.time(action, view.viewport().repaint)
        assert view.viewportTransform() != before
        self.settle()
        return elapsed


def drag(canvas, stopwatch, indexes):
    view, items = canvas.view, canvas.node_items()
    canvas.select(indexes)
    stopwatch.settle()
    before = [items[i].scenePos() for i in indexes]
    box = items[GRABBED].sceneBoundingRect()
    start = QPointF(view.mapFromScene(box.center().x(), box.top() + 0.3 * box.height()))

    def mouse(kind, step):
        # Strides are longer than any snapping distance, so that each one moves the cards.
        at = start + QPointF(16, 16) * step
        button = Qt.NoButton if kind == QEvent.MouseMove else Qt.LeftButton
        held = Qt.NoButton if kind == QEvent.MouseButtonRelease else Qt.LeftButton
        viewport = view.viewport()
        QApplication.sendEvent(
            viewport, QMouseEvent(kind, at, viewport.mapToGlobal(at), button, held, Qt.NoModifier)
        )

    def move(index):
        place = items[GRABBED].scenePos()
        elapsed = stopwatch.time(lambda: mouse(QEvent.MouseMove, 2 + index % 4), stopwatch.settle)
        assert items[GRABBED].scenePos() != place
        return elapsed

    mouse(QEvent.MouseButtonPress, 0)
    mouse(QEvent.MouseMove, 1)
    stopwatch.settle()
    elapsed = stopwatch.median(move)
    mouse(QEvent.MouseMove, 1)
    mouse(QEvent.MouseButtonRelease, 1)
    stopwatch.settle()
    assert all(items[i].scenePos() != place for i, place in zip(indexes, before, strict=True))
    canvas.select([])
    return elapsed


def measure(name, spawned_at, folder):
    """Yields (row, value), in milliseconds or megabytes."""
    if name in PEERS:
        QApplication([])
        canvas = PEERS[name]()
    else:
        from tests.benchmarks.canvas_app import FlowStudioCanvas

        canvas = FlowStudioCanvas()
    stopwatch = Stopwatch(canvas)

    def look(where):
        canvas.look_at(*where)
        stopwatch.settle()

    canvas.show()
    assert QTest.qWaitForWindowExposed(canvas.view.window())
    canvas.view.viewport().repaint()
    yield "cold_start", (time.time() - spawned_at) * 1000

    path = folder / "graph.json"
    path.write_text(json.dumps(canvas.document(synthetic_graph())))
    canvas.make_room()
    look(FIT)
    yield "open", stopwatch.time(lambda: canvas.load(path), stopwatch.settle)
    assert canvas.counts() == (NODES, EDGES), canvas.counts()
    canvas.make_room()
    assert canvas.view.viewport().size().toTuple() == (WIDTH, HEIGHT)

    for label, where in (("fit", FIT), ("100", NEAR)):
        look(where)
        yield f"pan_{label}", stopwatch.median(lambda _: stopwatch.frame(lambda: canvas.pan(8)))
        # In and out by unequal steps, so that no zoom level repeats.
        zoom = stopwatch.median(lambda i: stopwatch.frame(lambda: canvas.zoom(0.91 if i % 2 else 1.1)))
        yield f"zoom_{label}", zoom
    look(NEAR)
    yield "drag_1", drag(canvas, stopwatch, [GRABBED])
    yield "drag_100", drag(canvas, stopwatch, BLOCK)
    yield "memory", peak_megabytes()

    if canvas.undo:
        look(FIT)
        deleting = stopwatch.time(canvas.delete_all, stopwatch.settle)
        assert canvas.counts() == (0, 0), canvas.counts()
        undoing = stopwatch.time(canvas.undo, stopwatch.settle)
        assert canvas.counts() == (NODES, EDGES), canvas.counts()
        yield "delete_undo", deleting + undoing
    yield from canvas.own_rows(stopwatch)


if __name__ == "__main__":
    for row in measure(sys.argv[1], float(sys.argv[2]), Path(sys.argv[3])):
        send_row(*row)
    os._exit(0)  # teardown is not measured
