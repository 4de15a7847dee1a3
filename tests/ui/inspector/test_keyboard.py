import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QPushButton

from flowstudio.ui.inspector.controls import TextBox


@pytest.mark.parametrize(
    ("node", "field"),
    [
        (("if", {"cases": [{"label": "yes"}]}), "cases.0.when"),
        (("assign", {"mappings": [{"to": "total"}]}), "mappings.0.from"),
        (("trigger", {"sources": [{"type": "folder"}]}), "sources.0.path"),
    ],
)
def test_opening_a_node_puts_the_cursor_in_what_is_still_to_fill_in(inspect, node, field):
    hands = inspect(n=node)
    hands.panel.focus_first_field()
    assert QApplication.focusWidget() is hands[field]


def test_enter_adds_a_case_and_typing_replaces_its_made_up_name(inspect):
    hands = inspect(n=("if", {"cases": [{"label": "yes"}]}))
    hands["cases#add"].setFocus()
    hands.press(Qt.Key_Return)
    hands.keys("big")
    assert [case.label for case in hands.config().cases] == ["yes", "big"]


def test_a_new_case_is_scrolled_into_view_whole(qtbot, inspect):
    hands = inspect(n=("if", {"cases": [{"label": f"case {n}"} for n in range(9)]}))
    hands.click("cases#add")
    qtbot.waitUntil(lambda: not hands["cases.9.when"].visibleRegion().isEmpty())


def test_tab_reaches_what_is_shown_under_a_source(qtbot, inspect):
    def panel(parent, source, index):
        return QPushButton("Listen", parent, objectName="listen")

    hands = inspect(start=("trigger", {"sources": [{"type": "webhook"}]}), sources={"source_panel": panel})
    qtbot.waitUntil(lambda: "listen" in hands)
    hands["sources.0.reply"].setFocus()
    hands.press(Qt.Key_Tab)
    assert QApplication.focusWidget() is hands["listen"]
    assert hands["sources#add"].text() == "Add schedule, webhook or folder"


def test_down_lists_the_flows_with_the_one_being_typed_first_and_open_shows_it(inspect):
    opened = []
    sources = {"flows": lambda: ["Invoices", "Tell ops"], "open_flow": opened.append}
    hands = inspect(n=("subflow", {}), sources=sources)
    hands.type("flow", "tel")
    hands.press(Qt.Key_Down)
    menu = QApplication.activePopupWidget()
    assert menu.activeAction().text() == "Tell ops"
    hands.choose_from_menu("Tell ops")
    hands.click("openGroup")
    assert opened == ["Tell ops"]


def test_the_list_of_connections_ends_with_making_a_new_one(inspect):
    asked = []
    hands = inspect(n=("email.send", {}), sources={"new_connection": asked.append})
    hands["connection"].setFocus()
    hands.press(Qt.Key_Down)
    assert asked == [("smtp",)]
    assert (hands["connection"].currentText(), hands.config().connection) == ("No connection", "")


def test_the_hint_under_a_results_name_spells_out_its_path(inspect):
    hands = inspect(n=("log", {"output_key": "said"}))
    assert hands.says("steps.said.")
    hands.type("output_key", "2")
    assert hands.says("steps.said2.")


def test_a_preview_warns_of_a_value_that_the_data_lacks_unless_there_is_a_fallback(inspect):
    hands = inspect(
        n=("log", {}),
        m=("log", {"output_key": "later"}),
        sources={"scope_at": lambda _: {"input": {"name": "Ada"}, "steps": {}}},
    )
    for message, note in {
        "Hi {{ input.nmae }}": '= "Hi "\ninput.nmae has no value in the data below.',
        "Hi {{ input.nick ?? input.name }}": '= "Hi Ada"',
        "{{ input.nmae }}?": '= "?"\ninput.nmae has no value in the data below.',
        "Hi {{ run.id }}": "",
        "{{ steps.later }}": "The last run had no steps.later here, so there is no preview.",
    }.items():
        hands.replace("message", message)
        hands.panel.refresh_data()
        assert hands.note("message") == note


def test_a_placeholder_that_is_no_example_does_not_say_so(inspect):
    hands = inspect(n=("webhook.respond", {"body": {"a": "b"}}))
    assert hands["body.a"].placeholderText() == "Value"


def test_enter_on_an_incoming_field_inserts_it_where_the_cursor_was_and_headers_start_folded(inspect):
    scope = {"input": {"headers": {"host": "a"}, "name": "Ada"}}
    hands = inspect(n=("log", {}), sources={"scope_at": lambda _: scope})
    hands.type("message", "Hi ")
    tree = hands.panel.incoming.view.tree
    assert not tree.topLevelItem(0).child(0).isExpanded()
    tree.setFocus()
    tree.reveal(("input", "name"))
    hands.press(Qt.Key_Return)
    hands.keys("!")
    assert hands.config().message == "Hi {{ input.name }}!"


def test_a_slip_in_an_expression_is_explained_under_its_field(inspect):
    hands = inspect(n=("assign", {"mappings": [{"to": "total"}]}))
    for typed, advice in {"total + 1": "Write vars.total", "up": "in quotes", "{{ 1 }}": "takes no"}.items():
        hands.replace("mappings.0.from", typed)
        assert advice in hands.note("mappings.0.from")


def test_in_a_loop_that_has_not_run_the_first_item_stands_in(inspect):
    hands = inspect(
        n=("log", {"message": "{{ loop.row.name }} of {{ loop.count }}"}),
        each=("loop", {"items": "input.rows", "as": "row"}),
        edges=[("start", None, "each"), ("each", "body", "n")],
        sources={"scope_at": lambda _: {"input": {"rows": [{"name": "Ada"}, {}]}}},
    )
    assert hands.note("message") == '= "Ada of 2"'


def test_a_field_grows_when_it_is_narrowed_and_its_text_wraps_again(qtbot, owner):
    box = TextBox(owner)
    box.setFixedWidth(300)
    box.set_text("{{ steps.date_shift.iso }}")
    with qtbot.waitExposed(owner):
        owner.show()
    one_line = box.height()
    box.setFixedWidth(130)
    qtbot.waitUntil(lambda: box.height() > one_line + box.fontMetrics().height(), timeout=2000)
