from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QToolButton

from flowstudio.graph.reading import dump_graph
from tests.service.support import chain, effect, graph, node
from tests.ui.driving import press

BROKEN = node("parse", "assign", label="Parse", mappings=[{"to": "x", "from": "JSON.parse(input.text)"}])


def focused(window):
    window.activateWindow()
    return QApplication.focusWidget().objectName()


def test_an_error_shows_the_expression_and_its_values_and_one_click_reaches_the_field(author):
    flow = author.open(chain(BROKEN))
    author.give({"text": "<oops>"})
    author.start(until="failed")
    assert (author.panel.details.tab, author.marks()["parse"]) == ("Error", "failed")
    said = author.read("Error")
    for part in ("“Parse” failed", "Set 1 › Value", "JSON.parse(input.text)", 'input.text = "<oops>"'):
        assert part in said
    press(author.panel, "Go to the field")
    assert (flow.document.selection, focused(author.window)) == ({"parse"}, "mappings.0.from")


def test_an_error_in_a_group_in_a_branch_in_a_loop_is_reached(author):
    nodes = [
        node("loop", "loop", label="Rows", items="['a', 'b']"),
        node("both", "parallel", branches=["one", "two"]),
        effect("fine"),
        node("group", "flow.call", graph=dump_graph(chain(BROKEN))),
    ]
    flow = author.open(graph(nodes, "start loop", "loop body both", "both one fine", "both two group"))
    author.give({"text": "x"})
    author.start(until="failed")
    assert "“Parse” failed on item 1 of “Rows”" in author.read("Error")
    author.do("goToError")
    assert (flow.document.path, flow.document.selection) == (("group",), {"parse"})


def test_an_error_in_an_inline_subflow_is_reached(author):
    flow = author.open(chain(node("sub", "subflow", graph=dump_graph(chain(BROKEN)))))
    author.give({"text": "x"})
    author.start(until="failed")
    author.do("goToError")
    assert (flow.document.path, focused(author.window)) == (("sub",), "mappings.0.from")


def test_an_error_in_a_saved_subflow_opens_that_flow(author, service):
    callee = service.flows.create("Reader", chain(BROKEN))
    flow = author.open(chain(node("sub", "subflow", flow="Reader")))
    author.until(lambda: not flow.document.issues)
    author.give({"text": "x"})
    author.start(until="failed")
    assert "“Parse” in the subflow “Reader” failed" in author.read("Error")
    press(author.panel, "Go to the field")
    assert (author.window.current.flow_id, author.window.current.document.selection) == (callee, {"parse"})


def test_a_block_s_own_error_is_shown_with_the_expression_that_read_nothing(author):
    author.open(chain(node("no", "fail", message="Refused {{ input.id }}")))
    author.start(until="failed")
    assert "input.id = null" in author.read("Error")


def test_in_a_narrow_window_the_run_page_fits_and_its_buttons_keep_their_icons(author):
    author.open(chain(node("stop", "fail", message="No stock")))
    author.start(until="failed")
    author.window.sidebar.show_page("runs")
    fix = next(each for each in author.panel.findChildren(QToolButton) if each.text() == "Fix and continue")
    author.window.resize(1100, 700)
    author.until(lambda: author.panel.width() == author.window.bottom.width() < 500)
    assert fix.toolButtonStyle() == Qt.ToolButtonStyle.ToolButtonIconOnly
    assert "Fix and continue" in fix.toolTip()
    author.window.resize(1440, 900)
    author.until(lambda: fix.toolButtonStyle() == Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
