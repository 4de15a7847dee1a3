import json

import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.ui.canvas.driver import flow, node, sample

EMPTY = QPointF(300, 520)

DRAGS = {
    "move": lambda canvas: (canvas.middle("a"), EMPTY),
    "marquee": lambda canvas: (QPointF(-50, -50), EMPTY),
    "connect": lambda canvas: (canvas.card("check").outlet("yes"), canvas.middle("loose")),
    "move a head": lambda canvas: (canvas.card("b").inlet(), canvas.middle("loose")),
    "move a tail": lambda canvas: (canvas.on_wire("a b", 0.2), canvas.middle("loose")),
    "resize": lambda canvas: (canvas.card("note").box.bottomRight() - QPointF(6, 6), QPointF(1150, 650)),
}


@pytest.mark.parametrize("name", DRAGS)
def test_escape_cancels_a_drag_and_leaves_no_trace(canvas, name):
    start, end = DRAGS[name](canvas)
    before = canvas.picture()
    canvas.hold(start, end)
    assert canvas.picture() != before
    canvas.keys("Esc")
    canvas.release(end)
    assert canvas.document.root is canvas.original
    canvas.assert_in_step()
    canvas.keys("Esc")
    assert canvas.picture() == before


@pytest.mark.parametrize("name", DRAGS)
def test_a_read_only_canvas_ignores_drags(show, name):
    canvas = show(sample(), read_only=True)
    canvas.hold(*DRAGS[name](canvas))
    assert canvas.card("a").pos() == QPointF(400, 0)
    canvas.release(EMPTY)
    canvas.keys("Ctrl+A", "Del", "F2", "Right", "Ctrl+D", "N")
    assert canvas.document.root is canvas.original
    assert not canvas.refusals


def test_an_undo_during_a_drag_cancels_it(canvas):
    canvas.drop("assign", EMPTY)
    canvas.hold(EMPTY, EMPTY + QPointF(90, 40))
    canvas.document.undo()
    canvas.release(EMPTY)
    assert canvas.document.root is canvas.original
    canvas.assert_in_step()


def test_clicks_select_add_toggle_and_clear(canvas):
    canvas.click(canvas.middle("a"))
    canvas.click(canvas.middle("b"), Qt.ShiftModifier)
    canvas.click(canvas.middle("check"), Qt.ControlModifier)
    canvas.click(canvas.middle("a"), Qt.ShiftModifier)
    assert canvas.document.selection == {"b", "check"}
    canvas.click(EMPTY)
    assert not canvas.document.selection
    assert canvas.document.undo_label is None


def test_a_marquee_selects_what_it_touches_and_adds_with_shift(canvas):
    canvas.drag(QPointF(-50, -50), QPointF(420, 100))
    assert canvas.document.selection == {"start", "a"}
    canvas.drag(QPointF(900, 450) - QPointF(200, 0), QPointF(500, 260), keys=Qt.ShiftModifier)
    assert canvas.document.selection == {"start", "a", "loose"}
    canvas.assert_in_step()


def test_qts_own_selection_reaches_the_document(canvas):
    canvas.card("a").setSelected(True)
    canvas.card("b").setSelected(True)
    assert canvas.document.selection == {"a", "b"}
    canvas.view.scene().clearSelection()
    assert not canvas.document.selection


def test_a_drag_moves_the_whole_selection_onto_the_grid(canvas):
    canvas.document.select(["a", "b"])
    canvas.drag(canvas.middle("a"), canvas.middle("a") + QPointF(43, 101))
    assert (canvas.place("a"), canvas.place("b")) == ((440, 104), (840, 104))
    canvas.assert_one_undo_step()


def test_a_drag_lines_up_with_a_neighbour_unless_alt_is_held(show):
    canvas = show(flow([node("a", "assign", 0, 0), node("b", "assign", 403, 203)]))
    canvas.drag(canvas.middle("a"), canvas.middle("a") + QPointF(0, 199))
    assert canvas.place("a") == (0, 203)
    canvas.drag(canvas.middle("a"), canvas.middle("a") + QPointF(13, -2), keys=Qt.AltModifier)
    assert canvas.place("a") == (13, 201)


def test_a_run_of_nudges_is_one_step(canvas):
    canvas.click(canvas.middle("a"))
    canvas.keys("Right", "Right", "Down")
    assert canvas.place("a") == (416, 8)
    canvas.assert_one_undo_step()


def test_keys_move_the_selection(canvas):
    visited = []
    for key in ("Right", "Alt+Right", "Alt+Down", "Alt+Left", "Alt+Up"):
        canvas.keys(key)
        visited.append(canvas.selected())
    assert visited == ["start", "a", "loose", "check", "start"]


def test_cut_and_paste_carry_flow_json_to_another_window(canvas, show):
    canvas.document.select(["a", "b"])
    canvas.keys("Ctrl+X")
    assert len(json.loads(QApplication.clipboard().text())["nodes"]) == 2
    canvas.assert_one_undo_step()
    other = show(sample())
    other.keys("Ctrl+V")
    assert len(other.document.selection - {"a", "b"}) == 2
    assert len(other.links()) == 3
    other.assert_one_undo_step()


def test_pasting_other_text_is_refused_with_a_reason(canvas):
    QApplication.clipboard().setText("shopping list")
    canvas.keys("Ctrl+V")
    assert canvas.document.root is canvas.original
    assert len(canvas.refusals) == 1


def test_duplicate_leaves_the_clipboard_alone(canvas):
    QApplication.clipboard().setText("mine")
    canvas.click(canvas.middle("loose"))
    canvas.keys("Ctrl+D")
    assert canvas.node(canvas.selected()).config.label == "Loose end"
    assert not canvas.card(canvas.selected()).box.intersects(canvas.card("loose").box)
    assert QApplication.clipboard().text() == "mine"
    canvas.assert_one_undo_step()


def test_f2_renames_and_escape_does_not(canvas):
    canvas.click(canvas.middle("a"))
    canvas.keys("F2")
    canvas.type("dropped")
    canvas.keys("Esc", "F2", "Return")
    assert canvas.document.root is canvas.original
    canvas.keys("F2")
    canvas.type("Cool off")
    canvas.keys("Return")
    assert canvas.node("a").config.label == "Cool off"
    canvas.assert_one_undo_step()


@pytest.mark.parametrize("new_line", ["Return", "Shift+Return"])
def test_typing_in_a_note_reaches_the_document_at_once_as_one_step(canvas, new_line):
    canvas.double_click(canvas.middle("note"))
    canvas.keys(new_line)
    canvas.type("again")
    assert canvas.node("note").config.text == "Hello\nagain"
    canvas.click(EMPTY)
    canvas.assert_one_undo_step()


def test_escape_leaves_a_note_and_keeps_its_text(canvas):
    canvas.double_click(canvas.middle("note"))
    canvas.type(" again")
    canvas.keys("Esc")
    assert canvas.node("note").config.text == "Hello again"
    canvas.assert_one_undo_step()


def test_a_note_is_resized_by_its_corner(canvas):
    corner = canvas.card("note").box.bottomRight() - QPointF(6, 6)
    canvas.drag(corner, corner + QPointF(80, -900))
    assert (canvas.node("note").config.width, canvas.node("note").config.height) == (320, 56)
    canvas.assert_one_undo_step()


def test_d_disables_and_enables(canvas):
    canvas.keys("Ctrl+A", "D")
    assert canvas.node("a").config.disabled
    canvas.keys("D")
    assert not canvas.node("a").config.disabled


@pytest.mark.parametrize(("key", "links"), [("Del", set()), ("Shift+Del", {"start b"})])
def test_delete_heals_the_path_when_asked(canvas, key, links):
    canvas.click(canvas.middle("a"))
    canvas.keys(key)
    assert canvas.links() == links
    canvas.assert_one_undo_step()


def test_tidy_puts_a_chain_in_order(show):
    canvas = show(flow([node("t", "trigger", 500, 300), node("a", "assign", 0, 0)], "t a"))
    canvas.keys("Shift+T")
    assert canvas.place("t")[0] < canvas.place("a")[0]
    canvas.assert_one_undo_step()


def test_a_selection_is_grouped_entered_left_and_ungrouped(canvas):
    canvas.document.select(["a", "b"])
    canvas.keys("Ctrl+G")
    group = canvas.selected()
    assert canvas.links() == {f"start {group}"}
    canvas.keys("Return")
    assert "a b" in canvas.links()
    canvas.assert_in_step()
    canvas.keys("Esc", "Ctrl+Shift+G")
    assert canvas.links() == {"start a", "a b"}
    assert canvas.document.selection == {"a", "b"}


def test_a_double_click_activates_a_node(canvas, qtbot):
    with qtbot.waitSignal(canvas.view.node_activated) as activated:
        canvas.double_click(canvas.middle("a"))
    assert activated.args == ["a"]


def choose(menu, name):
    action = next(action for action in menu.actions() if action.objectName() == name)
    QTest.mouseClick(menu, Qt.LeftButton, pos=menu.actionGeometry(action).center())


def test_a_nodes_menu_acts_on_it_and_can_be_extended(canvas):
    canvas.view.context_menu_building.connect(lambda menu, full_id: menu.addAction(f"Debug {full_id}"))
    menu = canvas.menu(canvas.middle("a"))
    assert menu.actions()[-1].text() == "Debug a"
    choose(menu, "deleteAndHeal")
    assert canvas.links() == {"start b"}


def test_rename_from_the_menu_takes_the_keyboard(canvas):
    choose(canvas.menu(canvas.middle("a")), "renameNode")
    QApplication.processEvents()
    canvas.type("Nap")
    assert canvas.node("a").config.label == "Nap"


def test_the_menu_on_space_pastes_where_it_was_opened(canvas):
    canvas.click(canvas.middle("b"))
    canvas.keys("Ctrl+C")
    choose(canvas.menu(QPointF(96, 560)), "paste")
    assert canvas.place(canvas.selected()) == (96, 560)


def test_no_two_commands_share_a_name_or_a_key(canvas):
    commands = canvas.view.commands()
    keys = [key.toString() for action in commands for key in action.shortcuts()]
    assert all(keys) and len(set(keys)) == len(keys)
    assert len({action.objectName() for action in commands if action.shortcuts()}) == len(commands)
