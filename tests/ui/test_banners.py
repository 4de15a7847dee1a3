from PySide6.QtCore import Qt

from flowstudio.graph.issues import Issue
from flowstudio.graph.reading import read_graph
from flowstudio.ui.banners import BannerStrip
from flowstudio.ui.document import Document
from tests.ui.driving import chain, click_row, open_saved


def strip_for(qtbot, owner, raw, validate=None):
    document = Document(read_graph(raw), owner)
    document.validate = validate or document.validate
    strip = BannerStrip(document)
    qtbot.addWidget(strip)
    strip.resize(900, 10)
    strip.show()
    return strip, document


def test_a_thousand_issues_take_no_more_room_than_none(qtbot, owner):
    issues = [
        Issue(level="error" if n == 999 else "warning", code="x", message=f"Issue {n}\n" * 50, node_id="log0")
        for n in range(1000)
    ]
    quiet, _ = strip_for(qtbot, owner, chain("x"))
    busy, _ = strip_for(qtbot, owner, chain("x"), lambda graph: issues)
    assert (busy.height(), busy.width()) == (quiet.height(), 900)
    assert busy.toggle.text() == "1 error, 999 warnings"
    assert "Issue 999" in busy.message.text()
    busy.toggle.click()
    assert len(busy.list.rows) == 1000
    assert busy.sizeHint().height() < 220


def test_a_click_selects_the_node_even_inside_a_group(qtbot, owner):
    raw = chain("x")
    inner = {"nodes": [{"id": "bad", "type": "log", "config": {"message": "{{ nope.x }}"}}]}
    raw["nodes"][1] |= {"type": "flow.call", "config": {"graph": inner}}
    strip, document = strip_for(qtbot, owner, raw)
    qtbot.mouseClick(strip.message, Qt.MouseButton.LeftButton)
    assert (document.path, document.selection) == (("log0",), {"bad"})


def test_a_row_of_the_list_selects_its_own_node(qtbot, owner):
    strip, document = strip_for(qtbot, owner, chain("{{ nope }}", "{{ 1 + }}"))
    strip.toggle.click()
    click_row(strip.list, 1)
    assert document.selection == {"log1"}
    assert strip.shown.node_id == "log1"


def test_a_fix_is_one_click_and_one_undo_step(qtbot, owner):
    raw = chain("a", "b")
    raw["edges"][1]["source"] = "start"
    strip, document = strip_for(qtbot, owner, raw)
    before = document.root
    assert strip.shown.level == "error"
    qtbot.mouseClick(strip.fix_buttons[0], Qt.MouseButton.LeftButton)
    assert [issue for issue in document.issues if issue.level == "error"] == []
    document.undo()
    assert document.root is before
    assert strip.shown.level == "error"


def test_an_issue_goes_when_the_flow_that_was_missing_is_saved(qtbot, window):
    raw = chain("x")
    raw["nodes"][1] |= {"type": "subflow", "config": {"flow": "Helper"}}
    caller = open_saved(window, raw)
    assert "Helper" in caller.banners.message.text()
    window.service.flows.create("Helper", read_graph(chain()))
    qtbot.waitUntil(lambda: caller.banners.message.text() == "No problems")
    assert not caller.unsaved
