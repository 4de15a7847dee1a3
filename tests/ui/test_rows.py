import pytest
from PySide6.QtCore import QModelIndex

from flowstudio.ui.rows import Row, RowList


@pytest.mark.parametrize("count", [0, 3])
def test_a_list_keeps_qt_s_rules_for_models(qtbot, qtmodeltester, count):
    rows = RowList("Rows")
    qtbot.addWidget(rows)
    rows.set_rows([Row(number, f"Row {number}") for number in range(count)])
    qtmodeltester.check(rows.model())
    assert rows.model().rowCount(rows.model().index(0)) == 0


def test_pages_that_are_asked_for_while_rows_change_arrive_in_order(qtbot):
    rows = RowList("Rows")
    qtbot.addWidget(rows)
    model, pages = rows.model(), iter([[Row(1, "b")], [Row(2, "c")], []])
    for signal in (model.modelReset, model.rowsAboutToBeInserted):
        signal.connect(lambda: model.fetchMore(QModelIndex()))
    rows.set_rows([Row(0, "a")], lambda: next(pages))
    while model.canFetchMore(QModelIndex()):
        model.fetchMore(QModelIndex())
    assert [row.title for row in rows.rows] == ["a", "b", "c"]


def test_a_screen_reader_is_told_of_rows_that_change_in_place(qtbot):
    rows = RowList("Rows")
    qtbot.addWidget(rows)
    rows.set_rows([Row(0, "before")])
    with qtbot.waitSignal(rows.model().dataChanged):
        rows.update_rows([Row(0, "after")])
    assert rows.model().index(0).data() == "after"
