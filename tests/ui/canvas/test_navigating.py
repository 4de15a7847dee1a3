import pytest
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QNativeGestureEvent, QPointingDevice
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFrame, QToolButton

from flowstudio.graph.models import FlowGraph
from tests.ui.canvas.driver import MIDDLE, flow, node

SPOT = QPointF(300, 150)


def test_the_middle_button_pans(canvas):
    before = canvas.pixel(SPOT)
    canvas.press(SPOT, MIDDLE)
    canvas.mouse(QEvent.MouseMove, before + QPointF(30, 10))
    canvas.mouse(QEvent.MouseMove, before + QPointF(70, -20))
    assert canvas.pixel(SPOT) == before + QPointF(70, -20)


def test_space_pans_even_over_a_card(canvas):
    before = canvas.pixel(canvas.middle("a"))
    QTest.keyPress(canvas.view, Qt.Key_Space)
    canvas.press(canvas.middle("a"))
    canvas.mouse(QEvent.MouseMove, before + QPointF(50, 0))
    canvas.release(canvas.middle("a"))
    assert canvas.pixel(canvas.middle("a")) == before + QPointF(50, 0)
    assert canvas.document.root is canvas.original


def test_the_wheel_zooms_at_the_cursor(canvas):
    before = canvas.pixel(SPOT)
    for _ in range(3):
        canvas.wheel(SPOT, (0, 120))
    assert canvas.view.zoom == pytest.approx(1.15**3)
    assert (canvas.pixel(SPOT) - before).manhattanLength() < 3


def test_the_view_turns_sharp_when_zooming_stops(canvas, qtbot):
    canvas.wheel(SPOT, (0, 120))
    stretched = canvas.picture()
    qtbot.waitUntil(lambda: canvas.picture() != stretched)


def test_a_trackpad_pans_and_pinches(canvas):
    before = canvas.pixel(SPOT)
    canvas.wheel(SPOT, (24, -60), (12, -30), phase=Qt.ScrollUpdate)
    assert (canvas.pixel(SPOT), canvas.view.zoom) == (before + QPointF(12, -30), 1)
    device = QPointingDevice.primaryPointingDevice()
    pinch = QNativeGestureEvent(Qt.ZoomNativeGesture, device, 2, before, before, before, 0.25, QPointF())
    QApplication.sendEvent(canvas.view.viewport(), pinch)
    assert canvas.view.zoom == 1.25


def test_fit_shows_every_card_and_none_under_the_minimap(show):
    canvas = show(flow([node("a", "assign", -3000, -2000), node("b", "assign", 3000, 1800)]))
    canvas.keys("F", "M", "F")
    assert canvas.view.chrome.minimap.isVisible()
    for card in canvas.scene.cards.values():
        assert canvas.view.visible_area().contains(card.box)
        assert (
            not canvas.view.mapFromScene(card.box)
            .boundingRect()
            .intersects(canvas.view.chrome.minimap.geometry())
        )


def test_the_minimap_shows_while_a_card_is_out_of_view_unless_it_is_turned_off(canvas):
    minimap = canvas.view.chrome.minimap
    canvas.keys("F")
    assert not minimap.isVisible()
    canvas.view.centerOn(9000, 9000)
    assert minimap.isVisible()
    canvas.keys("M")
    canvas.view.centerOn(-9000, 9000)
    assert not minimap.isVisible()


def test_zoom_keys(canvas):
    canvas.keys("Ctrl+=")
    assert canvas.view.zoom == 1.25
    canvas.keys("Ctrl+0", "Ctrl+-")
    assert canvas.view.zoom == 0.8


def test_a_click_on_the_minimap_goes_there(canvas):
    minimap = canvas.view.chrome.minimap
    canvas.view.centerOn(9000, 9000)
    minimap.repaint()
    QTest.mouseClick(minimap, Qt.LeftButton, pos=minimap.rect().center())
    assert (canvas.view.visible_area().center() - canvas.scene.bounds().center()).manhattanLength() < 20


def test_dragging_to_the_edge_pans_and_carries_the_card(canvas, qtbot):
    right = canvas.view.visible_area().right()
    canvas.hold(canvas.middle("a"), QPointF(right - 2, 150))
    qtbot.waitUntil(lambda: canvas.card("a").left > right)
    assert canvas.view.visible_area().right() > right


def test_find_reaches_into_groups_by_config_text(show):
    inner = {"nodes": [node("deep", "finish", 5000, 0, output="vars.needle")], "edges": []}
    canvas = show(flow([node("g", "flow.call", 0, 0, graph=inner), node("other", "assign", 0, 200)]))
    canvas.keys("Ctrl+F")
    canvas.pick("needle")
    assert (canvas.document.path, canvas.selected()) == (("g",), "deep")
    assert canvas.view.visible_area().contains(canvas.card("deep").box)


def test_a_group_is_entered_and_left_by_its_breadcrumb(show):
    canvas = show(flow([node("g", "flow.call", 0, 0, label="<b>R&D")]))
    area = canvas.view.visible_area()
    canvas.double_click(canvas.middle("g"))
    assert canvas.document.path == ("g",)
    assert canvas.view.findChild(object, "canvasEmpty").isVisible()
    crumb = canvas.view.findChild(QFrame, "breadcrumb").findChild(QToolButton)
    QTest.mouseClick(crumb, Qt.LeftButton, pos=QPoint(5, 5))
    assert (canvas.document.path, canvas.selected()) == ((), "g")
    assert canvas.view.visible_area() == area
    assert canvas.view.findChild(QFrame, "breadcrumb") is None


def test_fit_copes_with_an_empty_flow(show):
    canvas = show(FlowGraph())
    canvas.keys("F")
    assert canvas.view.zoom == 1
