"""Flow Studio's whole window, with validation, inspector, minimap and drafts on, driven by input events."""

import asyncio
import itertools
import statistics
import time

from PySide6.QtCore import QEventLoop, QPoint, QPointF, QSize, Qt, QTimer
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from flowstudio.ui.lifecycle import create_application, open_service

# isort: split
# The rest comes after `lifecycle`, as in the app: it takes out PySide's slow import hook.
from flowstudio.graph.reading import read_graph
from flowstudio.ui.loop import PreciseLoop
from flowstudio.ui.window import MainWindow
from tests.benchmarks.canvas_graph import FIT, GRABBED, HEIGHT, NEAR, OUTLETS, WIDTH
from tests.benchmarks.canvas_peers import Canvas


def idle(milliseconds):
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()


class FlowStudioCanvas(Canvas):
    def __init__(self):
        self.loop = PreciseLoop(create_application(print), already_running=True)
        self.window = MainWindow(open_service())
        self._started = None

    @property
    def view(self):
        return self.window.current.canvas

    def show(self):
        self.window.setGeometry(0, 0, WIDTH + 640, HEIGHT + 120)
        self.window.show()

    def make_room(self):
        self._started = self._started or asyncio.ensure_future(self.window.service.start(), loop=self.loop)
        for _ in range(10):
            self.window.resize(self.window.size() + QSize(WIDTH, HEIGHT) - self.view.viewport().size())
            idle(30)
        while not self._started.done():
            idle(30)
        self._started.result()
        self.window.activateWindow()
        assert QTest.qWaitForWindowActive(self.window)
        self.view.setFocus()

    def document(self, graph):
        def node(index, spec):
            cases = [{"label": name, "when": "input.total > 100"} for name in OUTLETS[: spec["outs"] - 1]]
            kind, config = "if", {"cases": cases}
            if index == 0:
                kind, config = "trigger", {}
            elif not cases:
                kind, config = "assign", {"mappings": [{"to": "total", "from": "input.total + 1"}]}
            position = {"x": spec["x"], "y": spec["y"]}
            return {
                "id": str(index),
                "type": kind,
                "position": position,
                "config": {"label": spec["title"], **config},
            }

        def edge(index, source, outlet, target):
            labelled = source and outlet < graph["nodes"][source]["outs"] - 1
            branch = OUTLETS[outlet] if labelled else None
            return {"id": f"e{index}", "source": str(source), "target": str(target), "branch": branch}

        return {
            "nodes": [node(*each) for each in enumerate(graph["nodes"])],
            "edges": [edge(index, *each) for index, each in enumerate(graph["edges"])],
        }

    def load(self, path):
        self.window.open_file(path)

    def counts(self):
        return len(self.view.scene().items()), len(self.view.flow_scene.wires.by_id)

    def node_items(self):
        cards = self.view.flow_scene.cards
        return [cards[str(index)] for index in range(len(cards))]

    def select(self, indexes):
        self.view.document.select(map(str, indexes))

    def look_at(self, x, y, zoom):
        self.view.look_at(QPointF(x, y), zoom)

    def pan(self, pixels):
        self._wheel(QPoint(-pixels, 0), QPoint(-2 * pixels, 0), Qt.ScrollUpdate)

    def zoom(self, factor):
        # These angles give the peers' factors, 1.1 and 0.91.
        self._wheel(QPoint(), QPoint(0, 82 if factor > 1 else -81), Qt.NoScrollPhase, Qt.ControlModifier)

    def delete_all(self):
        self.view.setFocus()
        QTest.keyClick(self.view, Qt.Key_A, Qt.ControlModifier)
        QTest.keyClick(self.view, Qt.Key_Delete)

    def undo(self):
        QTest.keyClick(self.view, Qt.Key_Z, Qt.ControlModifier)

    def own_rows(self, stopwatch):
        for label, where in (("fit", FIT), ("100", NEAR)):
            self.look_at(*where)
            stopwatch.settle()
            yield (
                f"sharpen_{label}",
                stopwatch.median(
                    lambda i: stopwatch.frame(lambda: Canvas.zoom(self, 0.91 if i % 2 else 1.1))
                ),
            )
        cards = self.node_items()
        near = next(index for index in range(GRABBED, len(cards)) if cards[index].node.type == "if")
        yield "type_expression", self._keystroke(stopwatch, near, "when")
        yield "type_label", self._keystroke(stopwatch, near, "label")
        count = {"type": "assign", "config": {"mappings": [{"to": "n", "from": "loop.index + 1"}]}}
        yield "stall_computing", self._stall(count, journals=False)
        yield "stall_journaling", self._stall({"type": "random.id"}, journals=True)

    def _stall(self, step, journals):
        """The 99th percentile of the gaps between a timer's ticks, while 100 stored runs repeat a step."""
        busy = read_graph(
            {
                "nodes": [
                    {"id": "start", "type": "trigger"},
                    {"id": "loop", "type": "loop", "config": {"mode": "times", "times": 10_000_000}},
                    {"id": "step", **step},
                ],
                "edges": [
                    {"source": "start", "target": "loop"},
                    {"source": "loop", "target": "step", "branch": "body"},
                ],
            }
        )
        service, runs, ticks = self.window.service, [], []
        self.loop.call_soon(lambda: runs.extend(service.start_run(busy) for _ in range(100)))
        idle(1_000)
        results = [asyncio.ensure_future(run.get_result(), loop=self.loop) for run in runs]
        timer = QTimer(self.window, interval=1, timerType=Qt.PreciseTimer)
        timer.timeout.connect(lambda: ticks.append(time.perf_counter() * 1000))
        timer.start()
        cpu = time.process_time()
        idle(3_000)
        timer.stop()
        assert len(runs) == 100 and not any(result.done() for result in results)
        assert time.process_time() - cpu > 0.5
        assert not journals or all(len(service.runs.outcomes(run.run_id)) > 10 for run in runs)
        self.loop.call_soon(lambda: [run.cancel() for run in runs])
        while not all(result.done() for result in results):
            idle(30)
        return statistics.quantiles([b - a for a, b in itertools.pairwise(ticks)], n=100)[98]

    def _keystroke(self, stopwatch, index, name):
        """A digit typed into a field of an If's first case, with the validation, banner and badge."""
        workspace = self.window.current
        document = workspace.document
        self.look_at(*NEAR)
        self.select([index])
        workspace.inspector.focus_field(("cases", 0, name))
        idle(200)
        field = QApplication.focusWidget()
        QTest.keyClick(field, Qt.Key_End)

        def typed():
            return getattr(document.root.nodes[index].config.cases[0], name)

        def sample(_):
            before = typed()
            elapsed = stopwatch.time(lambda: QTest.keyClick(field, Qt.Key_7), stopwatch.settle)
            assert typed() == f"{before}7" and workspace.unsaved
            return elapsed + stopwatch.time(lambda: document.issues)

        return stopwatch.median(sample)

    def _wheel(self, pixels, angle, phase, keys=Qt.NoModifier):
        at = QPointF(WIDTH / 2, HEIGHT / 2)
        event = QWheelEvent(at, at, pixels, angle, Qt.NoButton, keys, phase, False)
        QApplication.sendEvent(self.view.viewport(), event)
