import pytest
from PySide6.QtCore import Qt

READER = ("log", {"message": "{{ steps.rows.n }} {{ steps.other }} {{ steps.da }}"})
CASES = ("if", {"cases": [{"label": "big", "when": "true"}, {"label": "b", "when": "false"}]})
WIRES = [("start", None, "a"), ("a", "big", "x"), ("a", "b", "y")]


def chain(inspect):
    return inspect(a=("log", {"output_key": "rows"}), b=("log", {"output_key": "other"}), c=READER)


def outlets(ui):
    return {edge.target: edge.branch for edge in ui.document.graph.edges if edge.source == "a"}


def test_references_follow_a_key_through_empty_taken_and_dangling_names(inspect):
    ui = chain(inspect)
    original = ui.document.root
    ui.replace("output_key", "other")
    assert "already stores" in ui.note("output_key")
    ui.press(Qt.Key_Backspace, times=5)
    ui.keys("data")
    assert ui.config("c").message == "{{ steps.data.n }} {{ steps.other }} {{ steps.da }}"
    ui.undo()
    assert ui.document.root is original


def test_references_follow_a_key_that_was_left_empty_for_a_while(inspect):
    ui = chain(inspect)
    ui.replace("output_key", "")
    ui["label"].setFocus()
    assert ui.config("c").message == READER[1]["message"]
    ui.type("output_key", "fresh")
    assert ui.config("c").message.startswith("{{ steps.fresh.n }}")


def test_a_loops_item_name_takes_its_readers_along(inspect):
    ui = inspect(
        a=("loop", {"items": "input", "as": "row"}),
        b=("log", {"message": "{{ loop.row.id }} {{ loop.item }}"}),
        edges=[("start", None, "a"), ("a", "body", "b")],
    )
    ui.replace("as", "itemised")
    assert ui.config("b").message == "{{ loop.itemised.id }} {{ loop.item }}"


def test_a_case_keeps_its_wire_through_an_empty_and_a_clashing_label(inspect):
    ui = inspect(a=CASES, x=READER, y=READER, edges=WIRES)
    ui.replace("cases.0.label", "bulk")
    assert outlets(ui) == {"x": "bulk", "y": "b"}


def test_cases_keep_their_wires_when_reordered_added_and_removed(inspect):
    ui = inspect(a=CASES, x=READER, y=READER, edges=WIRES)
    ui.click("cases.0#down")
    assert [ui[f"cases.{n}.when"].text() for n in (0, 1)] == ["false", "true"]
    assert outlets(ui) == {"x": "big", "y": "b"}
    ui.click("cases#add")
    assert ui["cases.2.label"].hasFocus()
    ui.click("cases.0#remove")
    assert [case.label for case in ui.config().cases] == ["big", "case 3"]
    assert outlets(ui) == {"x": "big"}
    ui.type("cases.1.when", "1")
    assert ui.config().cases[1].when == "1"
    for _ in range(4):
        ui.document.undo()
    assert [ui[f"cases.{n}.label"].text() for n in (0, 1)] == ["big", "b"]
    assert not ui.document.unsaved


@pytest.mark.parametrize("then", ["pause", "enter", "select", "undo"])
def test_a_result_that_many_nodes_read_is_renamed_once_the_typing_stops(qtbot, inspect, then):
    readers = {f"r{n}": ("log", {"message": "{{ steps.old }}"}) for n in range(25)}
    hands = inspect(a=("log", {"output_key": "old"}), **readers)
    before = hands.document.root
    hands.type("output_key", "er")
    assert hands.document.root is before
    if then == "pause":
        qtbot.waitUntil(lambda: hands.document.root is not before)
    elif then == "enter":
        hands.press(Qt.Key_Return)
    elif then == "select":
        hands.document.select(["r0"])
        assert hands["message"].text() == "{{ steps.older }}"
    else:
        hands.undo()
        assert (hands.document.root, hands["output_key"].text()) == (before, "old")
        hands.document.redo()
    assert (hands.config("a").output_key, hands.config("r24").message) == ("older", "{{ steps.older }}")
