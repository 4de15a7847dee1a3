"""Drives a canvas with real mouse and key events, in scene coordinates."""

from PySide6.QtCore import QEvent, QMimeData, QPoint, QPointF, Qt
from PySide6.QtGui import (
    QContextMenuEvent,
    QDragEnterEvent,
    QDragMoveEvent,
    QDropEvent,
    QKeySequence,
    QMouseEvent,
    QWheelEvent,
)
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from flowstudio.graph.models import nodes_by_id
from flowstudio.graph.reading import read_graph
from flowstudio.ui.canvas.mime import BLOCK_MIME

LEFT, MIDDLE, NO_BUTTON = Qt.LeftButton, Qt.MiddleButton, Qt.NoButton


def node(node_id, node_type, x, y, **config):
    return {"id": node_id, "type": node_type, "position": {"x": x, "y": y}, "config": config}


def flow(nodes, *links):
    """Each link is "source target" or "source target branch"."""
    edges = [dict(zip(("source", "target", "branch"), link.split(), strict=False), id=link) for link in links]
    return read_graph({"nodes": nodes, "edges": edges})


def sample():
    return flow(
        [
            node("start", "trigger", 0, 0),
            node("a", "wait", 400, 0, ms=5),
            node("b", "assign", 800, 0),
            node("check", "if", 0, 240, cases=[{"label": "yes", "when": "input.big"}]),
            node("loose", "wait", 400, 240, ms=9, label="Loose end"),
            node("note", "note", 800, 400, text="Hello"),
        ],
        "start a",
        "a b",
    )


class Driver:
    def __init__(self, view):
        self.view, self.document, self.scene = view, view.document, view.flow_scene
        self.original = self.document.root
        self.refusals = []
        self.document.refused.connect(self.refusals.append)
        self._held = NO_BUTTON

    def card(self, node_id):
        return self.scene.cards[node_id]

    def node(self, node_id):
        return nodes_by_id(self.document.graph)[node_id]

    def place(self, node_id):
        return self.node(node_id).position.x, self.node(node_id).position.y

    def middle(self, node_id):
        return self.card(node_id).box.center()

    def on_wire(self, edge_id, share=0.5):
        return self.scene.wires.by_id[edge_id].path.pointAtPercent(share)

    def links(self):
        edges = self.document.graph.edges
        return {" ".join(filter(None, (edge.source, edge.target, edge.branch))) for edge in edges}

    def selected(self):
        (node_id,) = self.document.selection
        return node_id

    def pixel(self, point):
        return self.view.viewportTransform().map(point)

    def mouse(self, kind, pixel, button=NO_BUTTON, keys=Qt.NoModifier):
        viewport = self.view.viewport()
        event = QMouseEvent(kind, pixel, viewport.mapToGlobal(pixel), button, self._held, keys)
        QApplication.sendEvent(viewport, event)

    def press(self, point, button=LEFT, keys=Qt.NoModifier):
        self._held = button
        self.mouse(QEvent.MouseButtonPress, self.pixel(point), button, keys)

    def move(self, point, keys=Qt.NoModifier):
        self.mouse(QEvent.MouseMove, self.pixel(point), keys=keys)

    def release(self, point, keys=Qt.NoModifier):
        button, self._held = self._held, NO_BUTTON
        self.mouse(QEvent.MouseButtonRelease, self.pixel(point), button, keys)

    def click(self, point, keys=Qt.NoModifier):
        self.press(point, keys=keys)
        self.release(point, keys)

    def double_click(self, point):
        self.click(point)
        self.mouse(QEvent.MouseButtonDblClick, self.pixel(point), LEFT)
        self.mouse(QEvent.MouseButtonRelease, self.pixel(point), LEFT)

    def hold(self, start, end, button=LEFT, keys=Qt.NoModifier):
        self.press(start, button, keys)
        self.move((start + end) / 2, keys)
        self.move(end, keys)

    def drag(self, start, end, button=LEFT, keys=Qt.NoModifier):
        self.hold(start, end, button, keys)
        self.release(end, keys)

    def wheel(self, point, angle, pixels=(0, 0), keys=Qt.NoModifier, phase=Qt.NoScrollPhase):
        at = self.pixel(point)
        event = QWheelEvent(at, at, QPoint(*pixels), QPoint(*angle), NO_BUTTON, keys, phase, False)
        QApplication.sendEvent(self.view.viewport(), event)

    def keys(self, *chords):
        for chord in chords:
            combination = QKeySequence(chord)[0]
            QTest.keyClick(self.view.focusWidget(), combination.key(), combination.keyboardModifiers())

    def type(self, text):
        QTest.keyClicks(self.view.focusWidget(), text)

    def pick(self, text):
        assert self.view.picker.isVisible()
        self.type(text)
        self.keys("Return")

    def drop(self, data, point):
        if isinstance(data, str):
            block_type, data = data, QMimeData()
            data.setData(BLOCK_MIME, block_type.encode())
        at = self.pixel(point)
        for kind in (QDragEnterEvent, QDragMoveEvent, QDropEvent):
            event = kind(at, Qt.CopyAction | Qt.MoveAction, data, LEFT, Qt.NoModifier)
            QApplication.sendEvent(self.view.viewport(), event)
        return event

    def menu(self, point):
        at = self.pixel(point).toPoint()
        QApplication.sendEvent(self.view.viewport(), QContextMenuEvent(QContextMenuEvent.Mouse, at, at))
        return QApplication.activePopupWidget()

    def picture(self):
        QApplication.processEvents()
        return self.view.viewport().grab().toImage()

    def color_at(self, point):
        return self.picture().pixelColor(self.pixel(point).toPoint())

    def assert_one_undo_step(self):
        assert self.document.root is not self.original
        self.assert_in_step()
        self.document.undo()
        assert self.document.root is self.original
        self.assert_in_step()

    def assert_in_step(self):
        graph, items = self.document.graph, self.view.scene().items()
        assert len(items) == len(graph.nodes)
        places = {each.id: QPointF(each.position.x, each.position.y) for each in graph.nodes}
        assert {item.data(0): item.pos() for item in items} == places
        assert all(self.card(each.id).node is each for each in graph.nodes)
        assert {item.data(0) for item in self.view.scene().selectedItems()} == self.document.selection
        assert {key: wire.edge for key, wire in self.scene.wires.by_id.items()} == {
            edge.id: edge for edge in graph.edges
        }
        assert not self.scene.wires.lifted
        wires = self.scene.wires.by_id.values()
        for card in self.scene.cards.values():
            leaving = {wire.edge.branch for wire in wires if wire.source is card}
            assert card.look.wired == {branch if branch in card.outlet_y else None for branch in leaving}
            assert card.look.fed == any(wire.target is card for wire in wires)
        assert all(wire.tone == wire.resting_tone() for wire in wires)
        for wire in self.scene.wires.by_id.values():
            assert wire.path.pointAtPercent(0) == self.card(wire.edge.source).outlet(wire.edge.branch)
            assert (wire.path.currentPosition() - self.card(wire.edge.target).inlet()).manhattanLength() < 10
