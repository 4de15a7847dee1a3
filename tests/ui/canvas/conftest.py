import pytest
from PySide6.QtCore import QPointF

from flowstudio.ui.canvas.view import CanvasView
from flowstudio.ui.document import Document
from tests.ui.canvas.driver import Driver, sample


@pytest.fixture
def show(qtbot, owner):
    def show(graph, *, read_only=False, size=(1400, 900)):
        document = Document(graph, owner)
        document.read_only = read_only
        view = CanvasView(document)
        qtbot.addWidget(view)
        view.resize(*size)
        with qtbot.waitActive(view):
            view.show()
            view.activateWindow()
        view.setFocus()
        view.viewport().repaint()
        view.look_at(QPointF(550, 300), 1)
        return Driver(view)

    return show


@pytest.fixture
def canvas(show):
    return show(sample())
