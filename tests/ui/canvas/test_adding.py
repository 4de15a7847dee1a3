from pathlib import Path

import pytest
from PySide6.QtCore import QMimeData, QPointF, QRectF, Qt, QUrl
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QWidget

from flowstudio.graph.edits import new_graph
from flowstudio.graph.layout import CARD_WIDTH, COLUMN_STEP
from flowstudio.graph.limits import MAX_NODES
from flowstudio.ui.canvas.block_search import search_blocks
from flowstudio.ui.canvas.geometry import PLUS_OFFSET
from flowstudio.ui.canvas.hits import wire_buttons
from tests.ui.canvas.driver import flow, node

EMPTY = QPointF(300, 520)


@pytest.mark.parametrize(
    ("text", "best"),
    [
        ("if", "if"),
        ("LOOP", "loop"),
        ("for each", "loop"),
        ("set", "assign"),
        ("set var", "assign"),
        ("cron", "trigger"),
    ],
)
def test_search_ranks_the_obvious_block_first(text, best):
    assert search_blocks(text)[0].type == best


@pytest.mark.parametrize(
    ("text", "wanted"),
    [("slack", "http.request"), ("days ago", "date.shift"), ("regex", "assign"), ("stop", "finish")],
)
def test_search_knows_what_people_call_a_block(text, wanted):
    assert wanted in [block.type for block in search_blocks(text)]


def test_a_dropped_block_lands_under_the_pointer(canvas):
    canvas.drop("assign", EMPTY)
    assert canvas.card(canvas.selected()).box.contains(EMPTY)
    canvas.assert_one_undo_step()


def test_a_block_dropped_on_a_wire_is_spliced_in(canvas):
    canvas.drop("assign", canvas.on_wire("a b"))
    new = canvas.selected()
    assert canvas.links() == {"start a", f"a {new}", f"{new} b"}
    canvas.assert_one_undo_step()


def test_dropping_a_second_trigger_selects_the_one_that_is_there(canvas):
    canvas.drop("trigger", EMPTY)
    assert canvas.selected() == "start"
    assert canvas.document.root is canvas.original


def test_an_unknown_block_is_not_accepted(canvas):
    canvas.drop("no.such", EMPTY)
    assert canvas.document.root is canvas.original


def test_dropped_files_are_handed_on_and_never_moved(canvas, qtbot, tmp_path):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(tmp_path / "a.json")])
    with qtbot.waitSignal(canvas.view.files_dropped) as dropped:
        event = canvas.drop(data, EMPTY)
    assert [Path(name) for name in dropped.args[0]] == [tmp_path / "a.json"]
    assert event.dropAction() == Qt.CopyAction


def test_a_double_click_on_space_searches_and_adds_there(canvas):
    canvas.double_click(EMPTY)
    canvas.pick("loop")
    assert canvas.node(canvas.selected()).type == "loop"
    assert canvas.card(canvas.selected()).box.contains(EMPTY)
    canvas.assert_one_undo_step()


def test_a_match_can_be_clicked(canvas):
    canvas.keys("Tab")
    canvas.type("parallel")
    matches = canvas.view.picker.list
    QTest.mouseClick(matches.viewport(), Qt.LeftButton, pos=matches.visualItemRect(matches.item(0)).center())
    assert canvas.node(canvas.selected()).type == "parallel"


def test_escape_closes_the_search_and_keeps_the_selection(canvas):
    canvas.click(canvas.middle("b"))
    canvas.keys("Tab")
    canvas.type("zzzz")
    canvas.keys("Return", "Backspace", "Esc")
    assert not canvas.view.picker.isVisible()
    assert canvas.view.hasFocus()
    assert canvas.selected() == "b"
    assert canvas.document.root is canvas.original


def test_a_wire_dropped_on_space_gets_a_new_block(canvas):
    canvas.drag(canvas.card("check").outlet("yes"), EMPTY)
    canvas.pick("finish")
    assert f"check {canvas.selected()} yes" in canvas.links()
    canvas.assert_one_undo_step()


def test_a_wire_drawn_from_an_inlet_gets_a_block_before_it(canvas):
    canvas.drag(canvas.card("loose").inlet(), EMPTY)
    canvas.pick("set var")
    assert f"{canvas.selected()} loose" in canvas.links()


def test_plus_on_a_free_outlet_adds_the_next_step_clear_of_other_cards(canvas):
    canvas.click(canvas.card("check").outlet("yes") + QPointF(PLUS_OFFSET, 0))
    canvas.pick("set var")
    assert f"check {canvas.selected()} yes" in canvas.links()
    assert not canvas.card(canvas.selected()).box.intersects(canvas.card("loose").box)
    canvas.assert_one_undo_step()


def test_a_selected_wire_offers_insert(canvas):
    canvas.click(canvas.on_wire("a b"))
    canvas.click(wire_buttons(canvas.scene)[0][1])
    canvas.pick("set var")
    assert canvas.links() == {"start a", f"a {canvas.selected()}", f"{canvas.selected()} b"}


def test_adding_after_a_wired_node_keeps_the_path(canvas):
    canvas.click(canvas.middle("a"))
    canvas.view.add_block("assign")
    assert canvas.links() == {"start a", f"a {canvas.selected()}", f"{canvas.selected()} b"}
    canvas.assert_one_undo_step()


def test_a_block_past_the_cap_is_refused(show):
    canvas = show(flow([node(f"n{i}", "assign", i * 300, 0) for i in range(MAX_NODES)]))
    canvas.drop("assign", EMPTY)
    assert len(canvas.scene.cards) == MAX_NODES
    assert str(MAX_NODES) in canvas.refusals[0]


def test_a_branching_flow_is_built_from_the_keyboard_alone(show):
    canvas = show(new_graph())
    trigger = canvas.original.nodes[0].id

    def add(text):
        canvas.keys("Tab")
        canvas.pick(text)
        return canvas.selected()

    check, assign, finish = add("if"), add("set var"), add("finish")
    canvas.keys("Alt+Left", "Alt+Left")
    wait = add("wait")
    canvas.keys("C")
    canvas.pick("finish")
    canvas.keys("O", "C")
    canvas.pick("set var")
    chain = {f"{trigger} {check}", f"{check} {assign} yes", f"{assign} {finish}", f"{check} {wait}"}
    assert canvas.links() == chain | {f"{wait} {finish}", f"{wait} {assign} error"}
    canvas.keys("Shift+C")
    assert canvas.links() == chain | {f"{wait} {finish}"}


def test_a_step_inserted_in_a_short_wire_pushes_what_follows_to_the_right(canvas):
    canvas.document.select(["a"])
    canvas.keys("Tab")
    canvas.pick("log")
    a, new, b = (canvas.card(name).box for name in ("a", canvas.selected(), "b"))
    assert a.right() < new.left() < new.right() < b.left()
    assert new.top() == b.top()
    canvas.assert_one_undo_step()


@pytest.mark.parametrize("zoom", [0.4, 1])
@pytest.mark.parametrize("name", ["zoomBar", "minimap"])
def test_a_new_node_does_not_land_behind_what_floats_over_the_canvas(show, name, zoom):
    view = show(flow([node("start", "trigger", 0, 0), node("far", "wait", -9000, 0)])).view
    overlay = QRectF(view.findChild(QWidget, name).geometry())
    view.look_at(QPointF(), zoom)
    landing = view.viewportTransform().map(QPointF(COLUMN_STEP + CARD_WIDTH / 2, 48))
    view.pan_by(*(overlay.center() - landing).toTuple())
    view.document.select(["start"])
    view.add_block("wait")
    box = view.walking.card().box
    assert view.visible_area().contains(box)
    assert not overlay.intersects(view.viewportTransform().mapRect(box))
