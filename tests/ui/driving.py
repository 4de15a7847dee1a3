"""Works the main window as a user would: through its actions, buttons and dialogs."""

import json
from itertools import pairwise

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QAction
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QDialog,
    QFileDialog,
    QLabel,
    QLineEdit,
    QPlainTextEdit,
    QWidget,
)

from flowstudio.graph import edits
from flowstudio.graph.reading import read_graph


def chain(*messages):
    """The JSON of a trigger followed by one log node for each message: log0, log1 and so on."""
    nodes = [{"id": "start", "type": "trigger", "position": {"x": 0, "y": 0}}]
    for n, message in enumerate(messages):
        config = {"message": message, "output_key": f"log{n}"}
        nodes.append(
            {"id": f"log{n}", "type": "log", "position": {"x": 300 * (n + 1), "y": 0}, "config": config}
        )
    ids = [node["id"] for node in nodes]
    edges = [{"id": f"to-{b}", "source": a, "target": b} for a, b in pairwise(ids)]
    return {"nodes": nodes, "edges": edges}


def write_json(path, value):
    path.write_text(json.dumps(value, indent=2), encoding="utf-8")
    return path


def open_saved(window, raw, name="Orders"):
    return window.open_flow(window.service.flows.create(name, read_graph(raw)))


def set_message(workspace, text, node_id="log0"):
    assert workspace.document.edit("Edit", lambda graph: edits.set_config(graph, node_id, {"message": text}))


def message_of(graph, node_id="log0"):
    return next(node.config.message for node in graph.nodes if node.id == node_id)


def trigger(window, name):
    action = window.findChild(QAction, name)
    assert action.isEnabled(), name
    action.trigger()


def save(qtbot, window):
    """Saving a repair brings up another tab, so that tab is the one to wait for."""
    trigger(window, "save")
    qtbot.waitUntil(lambda: not window.saver.is_saving(window.current))
    assert window.current.flow_id is not None
    assert not window.current.unsaved


def badge_shows(window):
    return window.findChild(QWidget, "unsavedBadge").isVisible()


def press(parent, caption):
    (button,) = (b for b in parent.findChildren(QAbstractButton) if b.text() == caption and b.isVisible())
    QTest.mouseClick(button, Qt.MouseButton.LeftButton)


def question(window):
    return next((each for each in window.findChildren(QDialog, "question") if each.isVisible()), None)


def words_in(widget):
    return " ".join(label.text() for label in widget.findChildren(QLabel) if label.isVisible())


def compared_values(window):
    return [box.toPlainText() for box in window.current.beside.currentWidget().findChildren(QPlainTextEdit)]


def answer_with(window, text):
    field = question(window).findChild(QLineEdit)
    field.setText(text)
    QTest.keyClick(field, Qt.Key.Key_Return)


def type_at_end(editor, text):
    QTest.keyClick(editor, Qt.Key.Key_End)
    QTest.keyClicks(editor, text)


def choose_file(window, path):
    (dialog,) = (each for each in window.findChildren(QFileDialog) if each.isVisible())
    dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
    dialog.accept()


def click_row(rows, number, modifier=Qt.KeyboardModifier.NoModifier, *, double=False):
    index = rows.model().index(number)
    rows.scrollTo(index)
    point = rows.visualRect(index).topLeft() + QPoint(40, 10)
    QTest.mouseClick(rows.viewport(), Qt.MouseButton.LeftButton, modifier, point)
    if double:
        QTest.mouseDClick(rows.viewport(), Qt.MouseButton.LeftButton, modifier, point)


def titles(rows):
    return [row.title for row in rows.rows if not row.heading]


def toasts(window):
    return " ".join(toast.text for toast in window.toasts.shown)


def notices(window):
    return " ".join(notice.text for notice in window.notices.shown.values())


def press_in_toast(window, caption):
    """Another toast may have arrived since."""
    press(next(toast for toast in reversed(window.toasts.shown) if caption in toast.buttons), caption)
