from itertools import pairwise

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLabel, QVBoxLayout, QWidget

from flowstudio.graph.nesting import node_at
from flowstudio.graph.reading import read_graph
from flowstudio.ui.document import Document
from flowstudio.ui.inspector.inspector import Inspector, InspectorSources


class Hands:
    """Works a form with key and mouse events. Keys go to whatever has the focus, as a person's do."""

    def __init__(self, panel):
        self.panel = panel

    def __getitem__(self, name):
        found = [widget for widget in self.panel.findChildren(QWidget, name) if widget.isVisible()]
        assert len(found) == 1, f"{len(found)} widgets on show are named {name}"
        return found[0]

    def __contains__(self, name):
        return any(widget.isVisible() for widget in self.panel.findChildren(QWidget, name))

    def keys(self, text):
        for letter in text:
            QTest.keyClicks(QApplication.focusWidget(), letter)

    def press(self, key, modifier=Qt.NoModifier, times=1):
        for _ in range(times):
            QTest.keyClick(QApplication.focusWidget(), key, modifier)

    def undo(self):
        self.press(Qt.Key_Z, Qt.ControlModifier)

    def type(self, name, text):
        self[name].setFocus()
        self.press(Qt.Key_End, Qt.ControlModifier)
        self.keys(text)

    def replace(self, name, text):
        self[name].setFocus()
        self.press(Qt.Key_A, Qt.ControlModifier)
        self.press(Qt.Key_Backspace)
        self.keys(text)

    def paste(self, name, text):
        QApplication.clipboard().setText(text)
        self[name].setFocus()
        self.press(Qt.Key_V, Qt.ControlModifier)

    def click(self, target):
        QTest.mouseClick(self[target] if isinstance(target, str) else target, Qt.LeftButton)

    def pick(self, target, caption):
        dropdown = self[target] if isinstance(target, str) else target
        dropdown.setFocus()
        steps = dropdown.findText(caption) - dropdown.currentIndex()
        self.press(Qt.Key_Down if steps > 0 else Qt.Key_Up, times=abs(steps))
        assert dropdown.currentText() == caption

    def choose_from_menu(self, caption):
        menu = QApplication.activePopupWidget()
        action = next(action for action in menu.actions() if action.text() == caption)
        QTest.mouseClick(menu, Qt.LeftButton, pos=menu.actionGeometry(action).center())

    def note(self, name):
        """The message or preview under a field."""
        editor = self[name] if hasattr(self[name], "note") else self[name].parentWidget()
        return editor.note.text().replace("\u200b", "") if editor.note and editor.note.isVisible() else ""

    def says(self, text):
        return any(text in label.text() for label in self.panel.findChildren(QLabel) if label.isVisible())


class InspectorHands(Hands):
    @property
    def document(self):
        return self.panel.document

    def config(self, full_id=None):
        return node_at(self.document.root, full_id or self.panel.context.full_id).config


@pytest.fixture
def show(owner, qtbot):
    def show(panel):
        QVBoxLayout(owner).addWidget(panel)
        owner.layout().setContentsMargins(0, 0, 0, 0)
        owner.setFixedSize(340, 900)
        with qtbot.waitActive(owner):
            owner.show()
            owner.activateWindow()
        return (InspectorHands if isinstance(panel, Inspector) else Hands)(panel)

    return show


@pytest.fixture
def inspect(owner, show):
    """`inspect(a=(type, config), ...)` chains these nodes after a trigger, and selects the first."""

    def inspect(*, edges=None, sources=None, **nodes):
        nodes = {"start": ("trigger", {}), **nodes}
        ids = list(nodes)
        wires = edges or [(source, None, target) for source, target in pairwise(ids)]
        graph = read_graph(
            {
                "nodes": [
                    {"id": name, "type": kind, "config": config, "position": {"x": 0, "y": 0}}
                    for name, (kind, config) in nodes.items()
                ],
                "edges": [{"source": source, "branch": branch, "target": to} for source, branch, to in wires],
            }
        )
        document = Document(graph, owner)
        hands = show(Inspector(document, owner, InspectorSources(**(sources or {}))))
        document.select(ids[1:2] or ids)
        return hands

    return inspect
