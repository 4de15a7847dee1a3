import pytest

from flowstudio.ui.rows import Row, RowList


@pytest.mark.parametrize("count", [0, 3])
def test_a_list_keeps_qt_s_rules_for_models(qtbot, qtmodeltester, count):
    rows = RowList("Rows")
    qtbot.addWidget(rows)
    rows.set_rows([Row(number, f"Row {number}") for number in range(count)])
    qtmodeltester.check(rows.model())
    assert rows.model().rowCount(rows.model().index(0)) == 0
