import random

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QComboBox,
    QFileDialog,
    QLabel,
    QPlainTextEdit,
    QWidget,
)

from flowstudio.graph import edits
from flowstudio.graph.catalog import CATALOG
from flowstudio.graph.fields import Kind, Mark, field_specs
from flowstudio.ui.inspector.editor import same
from flowstudio.ui.inspector.slots import as_json

TOKEN = "0b9f6c1e-7a52-4c57-9d7e-2f0a3b6c8d11"


def add_and_select(document, block_type):
    node = edits.new_node(document.root, block_type, 0, 0)
    document.edit("Add", lambda graph: edits.add_node(graph, node))
    document.select([node.id])
    return node


def on_show(ui, *kinds):
    return [w for w in ui.panel.form.findChildren(QWidget) if isinstance(w, kinds) and w.isVisible()]


def test_every_block_gets_a_named_form_that_fits_and_changes_nothing(inspect):
    ui = inspect()
    for block in CATALOG:
        if block.type == "trigger":
            continue
        node = add_and_select(ui.document, block.type)
        for spec in field_specs(block.config):
            if spec.applies_to(node.config) and spec.kind is not Kind.GRAPH and Mark.HIDDEN not in spec.marks:
                ui.panel.focus_field((spec.key,))
                assert spec.key in ui, (block.type, spec.key)
        QApplication.processEvents()
        for control in on_show(ui, QPlainTextEdit, QComboBox, QAbstractButton):
            assert control.accessibleName() or control.text(), (block.type, control)
            assert control.mapTo(ui.panel, QPoint(control.width(), 0)).x() <= 340, (block.type, control)
        assert ui.document.graph.nodes[-1] is node


def test_random_edits_keep_the_form_in_step_and_undo_to_the_original(inspect):
    ui = inspect(
        a=("if", {"cases": [{"label": "yes"}]}),
        b=("step", {"input": {"n": 1}}),
        c=("http.request", {"method": "POST", "headers": {"A": "1"}}),
        d=("loop", {}),
        e=("parallel", {"branches": ["one"]}),
    )
    original, chance = ui.document.root, random.Random(7)
    for _ in range(400):
        control = chance.choice(on_show(ui, QPlainTextEdit, QComboBox, QAbstractButton))
        roll = chance.random()
        if roll < 0.08:
            ui.document.select([chance.choice("abcde")])
        elif roll < 0.16:
            chance.choice([ui.document.undo, ui.document.redo])()
        elif isinstance(control, QAbstractButton):
            ui.click(control)
        else:
            control.setFocus()
            ui.press(chance.choice([Qt.Key_Backspace, Qt.Key_Down, Qt.Key_Up, Qt.Key_1, Qt.Key_A]))
        assert same(ui.panel.form.data, as_json(ui.config()))
    while ui.document.undo_label:
        ui.document.undo()
    assert ui.document.root is original


def test_without_one_selected_node_it_says_what_to_do(inspect):
    ui = inspect(a=("log", {}))
    ui.document.select(["a", "start"])
    assert ui.says("2 nodes selected") and "message" not in ui
    ui.document.select([])
    assert ui.says("Select a node")
    ui.document.select(["a"])
    ui.document.edit("Delete", lambda graph: edits.delete(graph, ["a"]))
    assert ui.says("Nothing selected")


def test_a_field_is_shown_only_while_it_matters_and_keeps_its_value(inspect):
    ui = inspect(a=("loop", {"items": "input.rows"}))
    ui.pick("mode", "Times")
    assert "times" in ui and "items" not in ui
    ui.pick("mode", "For each")
    assert ui["items"].text() == "input.rows"


def test_issues_stand_beside_their_fields_and_the_rest_on_top(inspect, qtbot):
    ui = inspect(a=("loop", {}), b=("try", {}), edges=[("start", None, "b")])
    assert "not configured" in ui.note("items")
    assert "cannot be reached" in ui["nodeIssues"].text()
    ui.type("items", "input.rows")
    qtbot.waitUntil(lambda: ui.note("items") == "")


def test_read_only_shows_everything_and_changes_nothing(inspect):
    ui = inspect(a=("if", {"cases": [{"label": "yes", "when": "input.a"}]}))
    ui.document.read_only = True
    ui.panel.refresh_data()
    ui.type("cases.0.when", "x")
    ui.type("label", "x")
    ui.click("cases#add")
    assert (ui["cases.0.when"].text(), ui["label"].text(), ui.document.unsaved) == ("input.a", "", False)
    ui.document.read_only = False
    ui.panel.refresh_data()
    ui.click("cases#add")
    assert len(ui.config().cases) == 2


def test_a_group_opens(inspect):
    ui = inspect(g=("flow.call", {"graph": {"nodes": [{"id": "n", "type": "log"}], "edges": []}}))
    ui.type("label", "Billing")
    ui.click("openGroup")
    ui.document.select(["n"])
    ui.type("message", "inside")
    assert (ui.config("g").label, ui.config("g::n").message) == ("Billing", "inside")


def test_a_placeholder_is_repaired_through_its_json(inspect):
    ui = inspect(a=("logg", {"message": "kept"}), b=("log", {}))
    assert ui.says("no block of type 'logg'")
    ui.replace("nodeJson", '{"type": "log", "config": {"message": "fixed"}')
    ui.click("applyJson")
    assert ui.says("Not applied: Line 1") and not ui.document.unsaved
    ui.document.select(["b"])
    ui.document.select(["a"])
    ui.type("nodeJson", "}")
    ui.click("applyJson")
    assert ui["message"].text() == "fixed"
    assert len(ui.document.graph.edges) == 2


def test_a_placeholder_is_swapped_for_a_block_with_the_settings_that_fit(inspect):
    ui = inspect(a=("acme.say", {"message": "kept", "timeout": "soon"}))
    ui.pick("swapBlock", CATALOG["log"].title)
    assert ui.says("do not fit and are reset: timeout")
    ui.click("swap")
    assert (ui.document.graph.nodes[1].type, ui["message"].text()) == ("log", "kept")


def test_trigger_sources_of_each_type_are_added_with_their_panels(inspect, qtbot):
    ui = inspect(
        sources={
            "source_panel": lambda parent, source, index: QLabel(f"panel {index} {source.type}", parent),
            "connections": lambda: [(TOKEN, "Shop", "webhook"), (TOKEN[:-1] + "2", "Mail", "smtp")],
        }
    )
    for caption in ("Schedule", "Webhook"):
        ui.click("sources#add")
        ui.choose_from_menu(caption)
    ui.panel.window().activateWindow()
    qtbot.waitUntil(ui.panel.isActiveWindow)
    ui.pick("sources.0.mode", "Weekly")
    for day in ("fri", "mon"):
        ui.click(ui["sources.0.days"].chips[day])
    assert ui["sources.1.connection"].findText("Mail") == -1
    ui.pick("sources.1.connection", "Shop")
    ui.click("sources.1#up")
    webhook, schedule = ui.config().sources
    assert (webhook.connection, schedule.days) == (TOKEN, ["mon", "fri"])
    qtbot.waitUntil(lambda: ui.says("panel 0 webhook") and ui.says("panel 1 schedule"))
    ui.document.undo()
    assert ui["sources.0.mode"].currentText() == "Weekly"


def test_a_missing_connection_is_shown_and_kept(inspect):
    ui = inspect(start=("trigger", {"sources": [{"type": "webhook", "connection": TOKEN}]}))
    ui.type("sources.0.path", "orders")
    assert ui["sources.0.connection"].currentText() == "Missing connection"
    assert ui.config().sources[0].connection == TOKEN


def test_a_flow_is_chosen_from_the_saved_ones(inspect):
    ui = inspect(a=("subflow", {}), sources={"flows": lambda: ["Billing", "R&D"]})
    ui.click(ui["flow"].parentWidget().findChild(QAbstractButton))
    ui.choose_from_menu("R&&D")
    assert ui.config().flow == "R&D"


def test_a_browsed_file_is_stored_relative_to_the_flows_folder(inspect, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "a.txt").touch()
    ui = inspect(a=("file.read", {}), sources={"folder": lambda: tmp_path})
    ui.click(ui["path"].parentWidget().findChild(QAbstractButton))
    dialog = ui.panel.findChild(QFileDialog)
    dialog.findChild(QWidget, "fileNameEdit").setText(str(tmp_path / "in" / "a.txt"))
    dialog.accept()
    assert ui.config().path == "in/a.txt"


def test_unknown_keys_survive_an_edit(inspect):
    ui = inspect(a=("if", {"theirs": 1, "cases": [{"label": "yes", "note": "kept"}]}))
    ui.type("cases.0.when", "true")
    assert ui.config().model_dump() == {
        "label": "",
        "theirs": 1,
        "cases": [{"label": "yes", "when": "true", "note": "kept"}],
    }


def test_a_swap_keeps_settings_that_were_written_under_data(inspect):
    ui = inspect(a=("log", {}))
    written = {"type": "acme.say", "data": {"label": "Greet", "message": "kept"}}
    ui.document.edit("Replace", lambda graph: edits.replace_node_json(graph, "a", written))
    ui.type("label", "ing")
    ui.pick("swapBlock", CATALOG["log"].title)
    ui.click("swap")
    assert (ui.config().label, ui.config().message) == ("Greeting", "kept")
