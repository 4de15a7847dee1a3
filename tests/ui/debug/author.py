"""Debugs a flow through the window, as its author would."""

import json

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QAction
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QWidget

from flowstudio.graph import edits
from flowstudio.graph.layout import lay_out
from flowstudio.ui.debug.feature import debugger_of
from tests.ui.driving import press, question, trigger, words_in


class Author:
    def __init__(self, qtbot, window):
        self.qtbot, self.window = qtbot, window
        self.debugger = debugger_of(window)

    @property
    def run(self):
        return self.debugger.bench.run

    @property
    def panel(self):
        return self.window.bottom.page("run")

    @property
    def headline(self):
        return f"{self.panel.status.text()} {self.panel.detail.text()}"

    def until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=30_000)
        return condition()

    def open(self, graph, name="Flow"):
        return self.window.open_flow(self.window.service.flows.create(name, lay_out(graph)))

    def open_unsaved(self, graph):
        workspace = self.window.add_workspace(lay_out(graph), "New flow")
        self.window.tabs.show(workspace)
        return workspace

    def can(self, action):
        return self.window.findChild(QAction, action).isEnabled()

    def do(self, action, on=None):
        if on:
            self.window.current.document.reveal(on)
        trigger(self.window, action)

    def start(self, action="testRun", on=None, until="completed"):
        before = self.run
        self.do(action, on)
        self.until(lambda: self.run is not before)
        self.wait(until)

    def wait(self, status):
        self.until(lambda: self.run.status not in ("running", "loading") or self.run.status == status)
        if self.run.status in ("waiting", "paused"):
            self.until(lambda: self.run.status == status or not self.run.is_unfinished)
        assert self.run.status == status, self.headline
        self.debugger.bench.run.changed.emit()

    def edit(self, node_id, **config):
        assert self.window.current.document.edit("Edit", lambda g: edits.set_config(g, node_id, config))

    def give(self, value):
        self.do("editTestInput")
        text = value if isinstance(value, str) else json.dumps(value)
        self.window.findChild(QWidget, "testInput").setPlainText(text)

    def look(self, node_id):
        return self.window.current.canvas.flow_scene.cards[node_id].look

    def marks(self):
        cards = self.window.current.canvas.flow_scene.cards
        return {node_id: card.look.mark.state for node_id, card in cards.items() if card.look.mark}

    def read(self, tab):
        """The value under one of the Run page's tabs, or the words that stand in its place."""
        details = self.window.bottom.show_page("run").details
        self.until(lambda: not self.run.is_fetching)
        index = next(n for n in range(details.tabs.count()) if details.tabs.tabText(n) == tab)
        QTest.mouseClick(details.tabs, Qt.MouseButton.LeftButton, pos=details.tabs.tabRect(index).center())
        self.run.changed.emit()
        assert details.tab == tab
        if tab == "Error":
            return self.until(lambda: words_in(details.errors))
        return details.data.value if details.data.isVisible() else words_in(details.empty)

    def watch(self, source):
        self.read("Context")
        self.panel.details.watch.field.setText(source)
        return self.panel.details.watch.result.text()

    def click(self, strip, value):
        point = QPoint(round(strip.x_of(value)), strip.height() // 2)
        QTest.mouseClick(strip, Qt.MouseButton.LeftButton, pos=point)

    def asked(self, words):
        self.until(lambda: question(self.window) and words in words_in(question(self.window)))
        return question(self.window)

    def answer(self, words, caption):
        press(self.asked(words), caption)

    def go_on(self):
        """Accepts the preview of Fix and continue."""
        failed = self.run
        self.answer("Continue this", "Continue")
        assert self.run is not failed

    def save_test(self, name, caption="Save test"):
        self.do("saveAsTest")
        self.asked("Name this test").focusWidget().setText(name)
        self.answer("Name this test", caption)
        self.until(lambda: name in self.debugger.bench.verdicts)
        return self.window.bottom.page("tests")

    def run_tests(self):
        panel, before = self.window.bottom.show_page("tests"), self.debugger.bench.verdicts
        press(panel, "Run tests")
        self.until(lambda: self.debugger.bench.verdicts is not before)
        return panel
