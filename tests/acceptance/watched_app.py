"""Runs the `flowstudio` command, and answers each line of standard input with what is on screen, as JSON.

It only looks. All input comes from the X server.
"""

import json
import sys
import threading

from PySide6.QtCore import QObject, QPoint, QPointF, Qt, QTimer, Signal
from PySide6.QtWidgets import QAbstractButton, QApplication, QLabel, QMainWindow

from flowstudio.cli import main
from flowstudio.graph.reading import dump_graph


def on_screen(widget, point):
    return widget.mapToGlobal(point).toTuple()


def widget_places(window):
    for widget in window.findChildren(QObject):
        if widget.isWidgetType() and widget.isVisible() and not widget.visibleRegion().isEmpty():
            caption = widget.text() if isinstance(widget, QAbstractButton) else ""
            for name in filter(None, (widget.accessibleName(), caption, widget.objectName())):
                yield name, on_screen(widget, widget.visibleRegion().boundingRect().center())


def block_places(window):
    blocks = window.sidebar.page("blocks").blocks
    for number, row in enumerate(blocks.rows):
        box = blocks.visualRect(blocks.model().index(number))
        if row.key and blocks.viewport().rect().contains(box.center()):
            yield f"block {row.key}", on_screen(blocks.viewport(), box.center())


def canvas_places(canvas):
    from flowstudio.ui.canvas.geometry import PLUS_OFFSET

    def place(point):
        return on_screen(canvas.viewport(), canvas.mapFromScene(point))

    yield "canvas left", on_screen(canvas, QPoint(canvas.width() // 5, canvas.height() // 2))
    yield "canvas right", on_screen(canvas, QPoint(canvas.width() * 3 // 5, canvas.height() // 2))
    for card in canvas.flow_scene.cards.values():
        kind = card.node.type
        yield f"card {kind}", place(card.box.center())
        yield f"below {kind}", place(card.box.bottomRight() + QPointF(80, 120))
        for branch in card.outlet_y:
            yield f"outlet {kind} {branch or 'next'}", place(card.outlet(branch))
            yield f"plus {kind} {branch or 'next'}", place(card.outlet(branch) + QPointF(PLUS_OFFSET, 0))


def look():
    window = next((w for w in QApplication.topLevelWidgets() if isinstance(w, QMainWindow)), None)
    if window is None or window.current is None or QApplication.activeWindow() is None:
        return None
    tab, focus = window.current, QApplication.focusWidget()
    if any(timer.isSingleShot() and timer.isActive() for timer in tab.beside.findChildren(QTimer)):
        return None  # the inspector is about to refresh, which may move its fields
    cards = tab.canvas.flow_scene.cards.values()
    return {
        "places": dict([*widget_places(window), *block_places(window), *canvas_places(tab.canvas)]),
        "focus": focus and (focus.objectName() or focus.accessibleName()),
        "typed": focus.text() if hasattr(focus, "text") else None,
        "dialog": QApplication.activeWindow() is not window,
        "words": [label.text() for label in window.findChildren(QLabel) if label.isVisible()],
        "name": tab.name,
        "saved": tab.flow_id is not None and not tab.unsaved,
        "graph": dump_graph(tab.document.root),
        "issues": [issue.message for issue in tab.document.issues],
        "marks": {card.node.type: card.look.mark.state for card in cards if card.look.mark},
        "whole": all(tab.canvas.visible_area().contains(card.box) for card in cards),
    }


class Watcher(QObject):
    asked = Signal()

    def __init__(self):
        super().__init__()
        self.asked.connect(self.answer, Qt.QueuedConnection)
        threading.Thread(target=self.listen, daemon=True).start()

    def listen(self):
        # Unbuffered, since a daemon thread that holds the buffer's lock aborts the interpreter's exit.
        while sys.stdin.buffer.raw.read(1):
            self.asked.emit()

    def answer(self):
        seen = None
        try:
            seen = look()
        finally:
            print(json.dumps(seen), flush=True)


if __name__ == "__main__":
    watcher = Watcher()
    main()
