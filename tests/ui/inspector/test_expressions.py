import pytest
from hypothesis import given
from hypothesis import strategies as st
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QDragEnterEvent, QDragMoveEvent, QDropEvent, QInputMethodEvent, QTextCharFormat
from PySide6.QtWidgets import QApplication

from flowstudio.expressions import evaluate
from flowstudio.ui.inspector.completion import completions
from flowstudio.ui.inspector.conditions import value_source, value_text

ROWS = [{"amount": 120, "Unit price": 3}, {"amount": 7, "Unit price": 1}]
SCOPE = {"input": {"name": "Ada", "limit": 50}, "steps": {"load": {"rows": ROWS}}, "vars": {}}
RAN = {"scope_at": lambda _: SCOPE}
ROOTS = frozenset(SCOPE)


def underlined(box):
    wave = QTextCharFormat.WaveUnderline
    return [
        mark.cursor.selectedText() for mark in box.extraSelections() if mark.format.underlineStyle() == wave
    ]


def offered(box):
    return [completion.label for completion in box.popup.completions] if box.completing else []


def test_a_fault_is_underlined_and_explained_as_it_is_typed(inspect):
    ui = inspect(a=("log", {"message": "😀 "}))
    ui.type("message", "{{ inptu.name }}")
    assert underlined(ui["message"]) == ["inptu"]
    assert "Did you mean 'input'" in ui.note("message")
    assert ui.config().message == "😀 {{ inptu.name }}"
    ui.replace("message", "{{ input.name }}")
    assert underlined(ui["message"]) == []
    assert "input" in [mark.cursor.selectedText() for mark in ui["message"].extraSelections()]


def test_loop_is_a_root_only_inside_a_loop_even_through_a_group(inspect):
    inner = {"nodes": [{"id": "n", "type": "finish", "config": {"output": "loop.row"}}], "edges": []}
    ui = inspect(
        a=("loop", {"items": "input", "as": "row"}),
        g=("flow.call", {"graph": inner}),
        after=("finish", {"output": "loop.row"}),
        edges=[("start", None, "a"), ("a", "body", "g"), ("a", None, "after")],
    )
    ui.document.select(["after"])
    assert underlined(ui["output"]) == ["loop"]
    ui.document.reveal("g::n")
    assert underlined(ui["output"]) == []
    ui.replace("output", "loop.")
    assert offered(ui["output"]) == ["row", "item", "index", "count"]


def test_before_any_run_the_graphs_own_names_are_offered(inspect):
    ui = inspect(
        a=("finish", {}), b=("log", {"output_key": "sent"}), c=("assign", {"mappings": [{"to": "total"}]})
    )
    ui.type("output", "steps.")
    assert offered(ui["output"]) == ["sent"]
    ui.press(Qt.Key_Tab)
    ui.keys(" + va")
    ui.press(Qt.Key_Return)
    ui.keys(".t")
    ui.press(Qt.Key_Tab)
    assert ui.config().output == "steps.sent + vars.total"


def test_real_fields_are_completed_and_odd_names_are_quoted(inspect):
    ui = inspect(a=("log", {}), sources=RAN)
    ui.type("message", "in {{ steps.load.rows[0].")
    assert offered(ui["message"]) == ["amount", "Unit price"]
    ui.press(Qt.Key_Down)
    ui.press(Qt.Key_Return)
    assert ui.config().message == 'in {{ steps.load.rows[0]["Unit price"]'


def test_completions_follow_what_an_input_method_commits(inspect, qapp):
    ui = inspect(a=("log", {}), sources=RAN)
    ui["message"].set_text("😀 ")
    ui.type("message", "{{ input.")
    composed = QInputMethodEvent()
    composed.setCommitString("n")
    qapp.sendEvent(ui["message"], composed)
    assert offered(ui["message"]) == ["name"]
    ui.press(Qt.Key_Return)
    assert ui.config().message == "😀 {{ input.name"


def test_escape_closes_the_completions_and_keeps_the_text(inspect):
    ui = inspect(a=("finish", {}), sources=RAN)
    ui.type("output", "input.")
    ui.press(Qt.Key_Escape)
    assert (offered(ui["output"]), ui["output"].text()) == ([], "input.")
    ui.press(Qt.Key_Space, Qt.ControlModifier)
    assert offered(ui["output"]) == ["name", "limit"]


@pytest.mark.parametrize(
    ("before", "template"), [("see input.", True), ("{{ 1 }} inp", True), ("'input.", False), ("1.", False)]
)
def test_nothing_is_completed_in_text_or_numbers(before, template):
    assert completions(before, template, ROOTS, SCOPE, {}) == []


def test_the_preview_follows_the_typing(inspect, qtbot):
    ui = inspect(a=("log", {}), b=("log", {"output_key": "load"}), sources=RAN)
    ui.type("message", "Hi {{ input.name }}, {{ steps.load.rows.length }}")
    qtbot.waitUntil(lambda: ui.note("message") == '= "Hi Ada, 2"')


@pytest.mark.parametrize(("html", "shown"), [("<b>{{ '<i>' }}", "<b>&lt;i&gt;"), ("{{ '<i>' }}", "<i>")])
def test_html_is_previewed_as_it_will_be_sent(inspect, qtbot, html, shown):
    ui = inspect(a=("email.send", {"html": html}), sources=RAN)
    ui.panel.focus_field(["html"])
    qtbot.waitUntil(lambda: ui.note("html") == f'= "{shown}"')


def test_an_item_expression_is_previewed_on_the_first_item(inspect):
    ui = inspect(a=("list.filter", {"items": "steps.load.rows", "where": "item.amount > 100"}), sources=RAN)
    assert ui.note("where") == "= true"


@pytest.mark.parametrize(
    "source", ["input.map(a => input.map(b => a * b)).length", f"/^(a|aa)+$/.test('{'a' * 60}!')"]
)
def test_a_costly_preview_is_given_up(inspect, source):
    ui = inspect(a=("finish", {"output": source}), sources={"scope_at": lambda _: {"input": [*range(500)]}})
    assert "Too much work" in ui.note("output")


@pytest.mark.parametrize(
    ("node", "field", "expected"),
    [
        (("log", {"message": "Price "}), "message", 'Price {{ steps.load.rows[0]["Unit price"] }}!'),
        (("log", {"message": "{{ 2 * "}), "message", '{{ 2 * steps.load.rows[0]["Unit price"]!'),
        (("finish", {}), "output", 'steps.load.rows[0]["Unit price"]!'),
    ],
)
def test_a_field_dragged_from_the_incoming_data_inserts_its_path(inspect, node, field, expected):
    ui = inspect(a=node, sources=RAN)
    drag(ui, ("steps", "load", "rows", 0, "Unit price"), field)
    ui.keys("!")
    assert getattr(ui.config(), field) == expected


def drag(ui, path, field):
    QApplication.processEvents()
    tree = ui["dataTree"]
    mime = tree.mimeData([tree.reveal(path)])
    details = (
        QPointF(ui[field].viewport().width() - 5, 10),
        Qt.CopyAction,
        mime,
        Qt.LeftButton,
        Qt.NoModifier,
    )
    for kind in (QDragEnterEvent, QDragMoveEvent, QDropEvent):
        QApplication.sendEvent(ui[field].viewport(), kind(*details))


def test_a_rows_field_dropped_on_a_list_block_means_that_field_of_each_item(inspect):
    rows = {"items": "steps.load.rows"}
    ui = inspect(a=("list.filter", rows), b=("list.sort", rows | {"by": [{}]}), sources=RAN)
    drag(ui, ("steps", "load", "rows", 1, "amount"), "where")
    assert ui.config().where == "item.amount"
    ui.document.select(["b"])
    drag(ui, ("steps", "load", "rows", 1, "amount"), "by.0.field")
    assert ui.config().by[0].field == "amount"


def test_a_rows_field_dropped_in_a_loop_over_those_rows_means_that_field_of_the_item(inspect):
    ui = inspect(
        inside=("log", {}),
        after=("log", {}),
        each=("loop", {"items": "steps.load.rows"}),
        edges=[("start", None, "each"), ("each", "body", "inside"), ("each", None, "after")],
        sources=RAN,
    )
    drag(ui, ("steps", "load", "rows", 1, "amount"), "message")
    assert ui.config().message == "{{ loop.item.amount }}"
    ui.document.select(["after"])
    drag(ui, ("steps", "load", "rows", 1, "amount"), "message")
    assert ui.config().message == "{{ steps.load.rows[1].amount }}"


def test_the_incoming_data_begins_with_the_loop_and_ends_with_what_is_empty(inspect):
    scope = {"input": {}, "steps": {"first": 1, "last": 2}, "loop": {"item": 3}}
    tree = inspect(a=("log", {}), sources={"scope_at": lambda _: scope})["dataTree"]
    assert [tree.topLevelItem(row).text(0) for row in range(3)] == ["loop", "steps", "input"]
    assert tree.topLevelItem(1).child(0).text(0) == "last"


def test_a_field_dropped_on_raw_json_becomes_a_template_string(inspect):
    ui = inspect(a=("http.request", {"method": "POST"}), sources=RAN)
    ui.click(ui["body#mode"].buttons["JSON"])
    ui.type("body", "[")
    drag(ui, ("steps", "load", "rows", 0, "Unit price"), "body")
    ui.keys("]")
    assert ui.config().body == ['{{ steps.load.rows[0]["Unit price"] }}']


def test_an_address_or_path_is_previewed_as_a_run_would_build_it(inspect):
    ui = inspect(
        a=("http.request", {"url": "http://localhost/?q={{ input }}"}),
        b=("file.read", {"path": "in/{{ input }}"}),
        sources={"scope_at": lambda _: {"input": "a&b/c"}},
    )
    assert ui.note("url") == '= "http://localhost/?q=a%26b%2Fc"'
    ui.document.select(["b"])
    assert "not a plain file name" in ui.note("path")


def builder_of(ui):
    ui.click("cases.0.when#builder")
    return ui["cases.0.when"].parentWidget().builder


def test_the_builder_writes_the_condition(inspect):
    ui = inspect(a=("if", {"cases": [{"label": "yes"}]}))
    builder = builder_of(ui)
    ui.keys("input.status")
    builder.rows[0].value.setFocus()
    ui.keys("it's paid")
    builder.add()
    ui.keys("input.amount")
    ui.pick(builder.rows[1].operator, "is at least")
    builder.rows[1].value.setFocus()
    ui.keys("100")
    ui.pick(builder.joiner, "Any of these is true")
    written = "input.status === 'it\\'s paid' || input.amount >= 100"
    assert ui.config().cases[0].when == ui["cases.0.when"].text() == written


def test_the_builder_follows_the_text_and_never_rewrites_what_it_cannot_show(inspect):
    ui = inspect(a=("if", {"cases": [{"label": "yes", "when": 'input.tags.includes("new")'}]}))
    builder = builder_of(ui)
    line = builder.rows[0]
    assert (line.field.text(), line.operator.currentText(), line.value.text()) == (
        "input.tags",
        "contains",
        "new",
    )
    assert not ui.document.unsaved
    ui.replace("cases.0.when", "input.a ? 1 : 2")
    assert builder.too_rich.isVisible() and not builder.rows
    ui.undo()
    assert builder.rows[0].value.text() == "new"


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        ("paid", "paid"),
        ("12.5", 12.5),
        ("01234", "01234"),
        ("2024-01-05", "2024-01-05"),
        ("example.com", "example.com"),
        ("input", "input"),
        ("true", True),
        ("'12'", "12"),
        ("input.limit", 50),
        ("{{ input.limit * 2 }}", 100),
        ("Dr {{ input.name }}!", "Dr Ada!"),
        ("", ""),
    ],
)
def test_a_builder_value_means_what_it_looks_like(typed, value):
    assert evaluate(value_source(typed, ROOTS), SCOPE) == value


@given(st.text("ab1 .'\"{}\\-`$", max_size=10))
def test_a_builder_value_is_shown_as_text_that_means_the_same(typed):
    source = value_source(typed, ROOTS)
    assert evaluate(value_source(value_text(source, ROOTS), ROOTS), SCOPE) == evaluate(source, SCOPE)
