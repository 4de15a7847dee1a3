import copy
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QTreeWidgetItemIterator

from flowstudio.expressions import evaluate
from flowstudio.ui.data.values import brief, changed_paths, value_at
from flowstudio.ui.data.view import DataView

MANY = {"rows": [{"id": n, "name": f"row {n}"} for n in range(100_000)]}
ORDER = {"customer": {"name": "Zoë <b>"}, "lines": [{"sku": "A"}, {"sku": "B", "Unit price": 2.5}]}
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(0, 2) | st.text("ab\n", max_size=2),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abc"), inner),
)


@pytest.fixture
def view(qtbot):
    view = DataView()
    qtbot.addWidget(view)
    view.resize(400, 500)
    view.show()
    return view


def rows_of(tree):
    return [entry.value() for entry in QTreeWidgetItemIterator(tree)]


def search(qtbot, view, text):
    qtbot.keyClicks(view.search, text)
    qtbot.waitUntil(lambda: not view.searching, timeout=30_000)


def test_any_of_100_000_rows_is_reached_through_a_few_hundred_tree_rows(view, qtbot):
    view.show_value(MANY, ("steps", "load"))
    assert view.tree.reveal(("rows", 87_654, "name")).text(1) == '"row 87654"'
    assert len(rows_of(view.tree)) < 300
    qtbot.keyClick(view.tree, Qt.Key_C, Qt.ControlModifier)
    assert QApplication.clipboard().text() == "row 87654"
    view.copy_path()
    assert QApplication.clipboard().text() == "steps.load.rows[87654].name"


def test_the_table_finds_the_rows_and_every_column(view, qtbot):
    view.show_value({"count": 1, "rows": [*MANY["rows"], {"late": True}]}, ("input",))
    qtbot.mouseClick(view.modes.buttons["Table"], Qt.LeftButton)
    rows = view.table.rows
    assert [rows.headerData(n, Qt.Horizontal) for n in range(rows.columnCount())] == ["id", "name", "late"]
    assert rows.data(rows.index(100_000, 2)) == "true"
    search(qtbot, view, "ROW 9999")
    assert rows.rowCount() == 11
    assert evaluate(rows.mimeData([rows.index(10, 1)]).text(), {"input": view.value}) == "row 99999"


def test_search_finds_keys_and_values_and_clearing_it_brings_the_tree_back(view, qtbot):
    view.show_value(ORDER)
    search(qtbot, view, "price")
    assert [(row.text(0), row.text(1)) for row in rows_of(view.tree)] == [('lines[1]["Unit price"]', "2.5")]
    view.search.clear()
    assert rows_of(view.tree)[0].text(0) == "customer"


def test_search_says_when_there_are_more_results(view, qtbot):
    view.show_value(MANY)
    search(qtbot, view, "row 1")
    assert view.tree.topLevelItemCount() == 500
    assert "more" in view.status.text()


def test_raw_text_is_whole_or_says_that_it_is_not(view):
    view.set_mode("Raw")
    view.show_value(ORDER)
    assert json.loads(view.raw.text()) == ORDER and not view.status.isVisible()
    view.show_value(MANY)
    assert "beginning" in view.status.text()


def test_changes_are_opened_and_marked_and_open_rows_stay_open(view):
    view.show_value(ORDER)
    view.tree.reveal(("lines", 1, "sku"))
    after = copy.deepcopy(ORDER)
    after["lines"].append({"sku": "C"})
    after["customer"]["name"] = "Ada"
    view.show_value(after, changed=changed_paths(ORDER, after))
    marked = [row.place.path for row in rows_of(view.tree) if row.data(0, Qt.AccessibleDescriptionRole)]
    assert marked == [("customer", "name"), ("lines", 2)]
    assert view.tree.current_path() == ("lines", 1, "sku")


@given(value=JSON)
def test_every_view_shows_any_json_value(view, value):
    for mode in ("Table", "Tree", "Raw"):
        view.set_mode(mode)
        view.show_value(value, ("vars", "x"))
        view.repaint()
    assert json.loads(view.raw.text()) == value
    assert "\n" not in brief(value)


@given(JSON, JSON)
def test_changed_paths_are_found_exactly_when_values_differ(before, after):
    paths = list(changed_paths(before, after))
    assert bool(paths) == (json.dumps(before, sort_keys=True) != json.dumps(after, sort_keys=True))
    assert all(value_at(after, path[:-1]) is not None for path in paths if path)


@pytest.mark.parametrize("value", [ORDER, [], {}, 3, [[1, 2], [3]]])
@pytest.mark.parametrize("wanted", ["", "b"])
def test_the_table_keeps_qt_s_rules_for_models(view, qtbot, qtmodeltester, value, wanted):
    view.set_mode("Table")
    view.show_value(value)
    view.search.setText(wanted)
    qtbot.waitUntil(lambda: not view.searching)
    qtmodeltester.check(view.table.rows)
    assert view.table.rows.headerData(99, Qt.Horizontal) is None


def test_a_text_that_its_row_cannot_hold_is_shown_in_full_while_it_is_selected(qtbot):
    view = DataView(unfolds_text=True)
    qtbot.addWidget(view)
    view.show()
    view.show_value({"code": 0, "stdout": "one\ntwo"})
    assert view.text.isHidden()
    view.tree.reveal(("stdout",))
    assert (view.text.isVisible(), view.text.toPlainText()) == (True, "one\ntwo")
    view.show_value([1])
    assert view.text.isHidden()
    view.show_value("a\nb")
    assert view.text.isVisible()
