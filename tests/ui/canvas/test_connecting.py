from itertools import combinations

import pytest
from PySide6.QtCore import QPointF

from flowstudio.ui.canvas.hits import wire_buttons
from tests.ui.canvas.driver import flow, node


@pytest.mark.parametrize("offset", [QPointF(0, 0), QPointF(-18, 12), QPointF(150, 10)])
def test_a_wire_connects_at_an_inlet_near_it_or_on_the_card(canvas, offset):
    canvas.drag(canvas.card("check").outlet("yes"), canvas.card("loose").inlet() + offset)
    assert canvas.links() == {"start a", "a b", "check loose yes"}
    canvas.assert_one_undo_step()


def test_a_wire_can_be_drawn_from_the_inlet(canvas):
    canvas.drag(canvas.card("loose").inlet(), canvas.card("check").outlet(None))
    assert canvas.links() == {"start a", "a b", "check loose"}


def test_an_outlet_keeps_only_its_newest_wire(canvas):
    canvas.drag(canvas.card("a").outlet(None), canvas.middle("loose"))
    canvas.drag(canvas.card("a").outlet("error"), canvas.middle("check"))
    assert canvas.links() == {"start a", "a loose", "a check error"}


@pytest.mark.parametrize("target", ["start", "loose"])
def test_nothing_connects_to_a_trigger_or_to_itself(canvas, target):
    canvas.drag(canvas.card("loose").outlet(None), canvas.middle(target))
    assert canvas.document.root is canvas.original
    assert not canvas.view.picker.isVisible()


def test_valid_inlets_light_up_during_a_drag(canvas):
    valid, invalid = (canvas.card(name).inlet() + QPointF(5, 4) for name in ("b", "check"))
    before = canvas.color_at(valid), canvas.color_at(invalid)
    canvas.hold(canvas.card("check").outlet("yes"), QPointF(300, 520))
    assert canvas.color_at(valid) != before[0]
    assert canvas.color_at(invalid) == before[1]


def test_the_head_of_a_wire_can_be_moved(canvas):
    canvas.drag(canvas.card("b").inlet(), canvas.middle("loose"))
    assert canvas.links() == {"start a", "a loose"}
    canvas.assert_one_undo_step()


def test_the_tail_of_a_wire_can_be_moved(canvas):
    canvas.drag(canvas.on_wire("a b", 0.2), canvas.middle("loose"))
    assert canvas.links() == {"start a", "loose b"}
    canvas.assert_one_undo_step()


def test_a_wire_put_back_is_no_edit(canvas):
    canvas.drag(canvas.card("b").inlet(), canvas.middle("b"))
    assert canvas.document.undo_label is None


def test_a_selected_wire_is_deleted_by_key_or_button(canvas):
    canvas.click(canvas.on_wire("a b"))
    canvas.keys("Del")
    assert canvas.links() == {"start a"}
    canvas.click(canvas.on_wire("start a"))
    canvas.click(wire_buttons(canvas.scene)[1][1])
    assert canvas.links() == set()


def test_a_loose_card_dropped_on_a_wire_is_spliced_in(canvas):
    canvas.drag(canvas.middle("loose"), canvas.on_wire("a b"))
    assert canvas.links() == {"start a", "a loose", "loose b"}
    canvas.assert_one_undo_step()


def test_a_card_spliced_into_a_short_wire_covers_no_other(canvas):
    canvas.drag(canvas.middle("loose"), canvas.on_wire("start a"))
    canvas.drop("assign", canvas.on_wire("a b"))
    boxes = [card.box for card in canvas.scene.cards.values()]
    assert len(canvas.links()) == 4
    assert not any(one.intersects(other) for one, other in combinations(boxes, 2))


def test_a_backward_wire_keeps_clear_of_every_card(show):
    tall = node("tall", "try", 320, 0)
    canvas = show(flow([node("a", "assign", 0, 0), tall, node("z", "assign", 640, 0)], "z a"))
    course = [canvas.on_wire("z a", step / 200) for step in range(1, 200)]
    assert not any(card.box.contains(point) for card in canvas.scene.cards.values() for point in course)
