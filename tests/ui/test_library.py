"""The flow list, and the history of a flow."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from flowstudio.graph import edits
from flowstudio.graph.reading import read_graph
from tests.ui.driving import (
    answer_with,
    badge_shows,
    chain,
    choose_file,
    click_row,
    compared_values,
    message_of,
    open_saved,
    press,
    save,
    set_message,
    titles,
    toasts,
    trigger,
    type_at_end,
    words_in,
)


@pytest.fixture
def flows(window):
    for name in ("Billing", "Alerts", "Crème"):
        window.service.flows.create(name, read_graph(chain(name)))
    return window.sidebar.show_page("flows")


@pytest.fixture
def history(qtbot, window):
    """Three revisions, whose message is one, two and three."""
    tab = open_saved(window, chain("one"))
    for text in ("two", "three"):
        set_message(tab, text)
        save(qtbot, window)
    return window.sidebar.show_page("history")


def spoil(service, name):
    flow_id = service.flows.get(name).id
    statement = "UPDATE revisions SET graph = '{\"nodes\": [' WHERE flow_id = ?"
    service.db.write(lambda sql: sql.execute(statement, (flow_id,)).close())
    return flow_id


def test_search_then_enter_opens_a_flow_once(qtbot, window, flows):
    assert titles(flows.list) == ["Alerts", "Billing", "Crème"]
    qtbot.keyClicks(flows.search, "BILL")
    for _ in range(2):
        qtbot.keyClick(flows.search, Qt.Key.Key_Return)
    assert [tab.name for tab in window.tabs] == ["Billing"]


def test_renaming_reaches_the_open_tab_and_a_taken_name_is_refused(qtbot, window, flows):
    click_row(flows.list, 0, double=True)
    trigger(window, "renameListed")
    answer_with(window, "Zebra")
    qtbot.waitUntil(lambda: window.current.name == "Zebra")
    trigger(window, "rename")
    answer_with(window, "Billing")
    qtbot.waitUntil(lambda: "already called" in toasts(window))
    assert titles(flows.list) == ["Billing", "Crème", "Zebra"]


def test_a_duplicate_opens_as_a_flow_of_its_own(qtbot, window, flows):
    click_row(flows.list, 0)
    trigger(window, "duplicateListed")
    qtbot.waitUntil(lambda: window.current.name == "Alerts copy")
    assert message_of(window.current.document.root) == "Alerts"


def test_deleting_closes_the_tab_and_can_be_undone(qtbot, window, flows):
    click_row(flows.list, 0, double=True)
    trigger(window, "deleteListed")
    qtbot.waitUntil(lambda: "Deleted" in toasts(window) and "Alerts" not in titles(flows.list))
    assert window.current.flow_id is None
    press(window.toasts.shown[0], "Undo")
    qtbot.waitUntil(lambda: "Alerts" in titles(flows.list))


def test_deleting_a_flow_spares_its_unsaved_work(qtbot, window, flows):
    click_row(flows.list, 0, double=True)
    set_message(window.current, "still wanted")
    trigger(window, "deleteListed")
    qtbot.waitUntil(lambda: "Deleted" in toasts(window))
    save(qtbot, window)
    store = window.service.flows
    assert message_of(store.load(store.get("Alerts").id)) == "still wanted"


def test_an_unreadable_flow_is_flagged_and_repaired_as_a_new_revision(qtbot, window, flows):
    flow_id = spoil(window.service, "Alerts")
    click_row(flows.list, 0, double=True)
    assert "could not be read" in words_in(window.findChild(QWidget, "banners"))
    qtbot.waitUntil(lambda: flows.list.rows[0].detail == "Could not be read")
    type_at_end(window.tabs.current.editor, "]}")
    save(qtbot, window)
    assert (window.current.flow_id, window.current.revision, len(window.tabs)) == (flow_id, 2, 1)
    qtbot.waitUntil(lambda: flows.list.rows[0].detail.startswith("Saved"))


def test_an_unreadable_flow_is_flagged_before_it_is_opened(qtbot, window):
    window.service.flows.create("Alerts", read_graph(chain("x")))
    spoil(window.service, "Alerts")
    rows = window.sidebar.show_page("flows").list
    qtbot.waitUntil(lambda: rows.rows[0].detail == "Could not be read")


def test_history_lists_each_save_with_its_summary_and_name(qtbot, window, history):
    assert titles(history.list) == ["Revision 3", "Revision 2", "Revision 1"]
    assert history.list.rows[0].detail == "Changed Log"
    click_row(history.list, 1)
    trigger(window, "nameRevision")
    answer_with(window, "Approved")
    set_message(window.current, "four")
    trigger(window, "saveNamed")
    answer_with(window, "Final")
    qtbot.waitUntil(lambda: titles(history.list) == ["4 · Final", "Revision 3", "2 · Approved", "Revision 1"])


def test_two_revisions_are_compared_with_their_changed_fields(window, history):
    click_row(history.list, 1)
    click_row(history.list, 2, Qt.KeyboardModifier.ControlModifier)
    trigger(window, "compareRevisions")
    assert window.current.read_only
    assert "Log · Message" in words_in(window.findChild(QWidget, "changes"))
    assert compared_values(window) == ["one", "two"]


def test_a_revision_is_compared_with_the_draft_and_what_was_removed_is_drawn(window, history):
    draft = window.current
    draft.document.edit("Delete", lambda graph: edits.delete(graph, ["log0"]))
    window.add_block("wait")
    click_row(history.list, 0, double=True)
    rows = window.findChild(QWidget, "changes").list.rows
    assert {("Wait", "Added"), ("Log", "Removed")} <= {(row.title, row.tag) for row in rows}
    assert "log0" in {item.data(0) for item in window.current.canvas.scene().items()}
    assert draft.unsaved


def test_restoring_makes_a_new_revision_and_keeps_unsaved_work_as_one_too(qtbot, window, history):
    tab = window.current
    set_message(tab, "unsaved")
    click_row(history.list, 2)
    trigger(window, "restoreRevision")
    qtbot.waitUntil(lambda: tab.revision == 5)
    stored = [message_of(window.service.flows.load(tab.flow_id, n)) for n in range(1, 6)]
    assert stored == ["one", "two", "three", "unsaved", "one"]
    assert message_of(tab.document.root) == "one"
    assert not badge_shows(window)


def test_a_flow_whose_newest_revision_is_unreadable_can_go_back_to_an_earlier_one(qtbot, window, history):
    flow_id = window.current.flow_id
    trigger(window, "closeTab")
    statement = "UPDATE revisions SET graph = '{' WHERE number = 3"
    window.service.db.write(lambda sql: sql.execute(statement).close())
    window.open_flow(flow_id)
    click_row(history.list, 1)
    trigger(window, "restoreRevision")
    qtbot.waitUntil(lambda: window.tabs.current.revision == 4)
    assert (message_of(window.current.document.root), len(window.tabs)) == ("two", 1)


def test_any_revision_can_be_exported(window, history, tmp_path):
    click_row(history.list, 1)
    trigger(window, "exportRevision")
    choose_file(window, tmp_path / "second.json")
    assert message_of(read_graph((tmp_path / "second.json").read_bytes())) == "two"


def test_ten_thousand_revisions_are_read_a_page_at_a_time(qtbot, window):
    tab = open_saved(window, chain("one"))
    rows = [(tab.flow_id, n) for n in range(2, 10_001)]
    statement = "INSERT INTO revisions VALUES (?, ?, 0, '', 'Changed', '{}')"
    window.service.db.write(lambda sql: sql.executemany(statement, rows).close())
    revisions = window.sidebar.show_page("history").list
    first_page = len(revisions.rows)
    assert first_page <= 400
    revisions.scrollToBottom()
    qtbot.waitUntil(lambda: len(revisions.rows) > first_page)
    assert [row.key for row in revisions.rows] == list(range(10_000, 10_000 - len(revisions.rows), -1))
