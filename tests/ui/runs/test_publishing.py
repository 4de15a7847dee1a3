import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QToolButton, QWidget

from flowstudio.graph import edits
from flowstudio.service.debug.flow_tests import record_test
from flowstudio.service.debug.suites import saved_tests
from tests.service.support import chain, node
from tests.ui.driving import (
    compared_values,
    message_of,
    notices,
    press,
    press_in_toast,
    set_message,
    toasts,
    trigger,
    words_in,
)
from tests.ui.runs.support import asked, open_flow, shown

GREETING = chain(node("log0", "log", message="Hello"), event_types=["hello"])


def status(window):
    pill = window.findChild(QWidget, "publishStatus")
    return pill.text() if pill.isVisible() else ""


def published(window, workspace):
    return window.service.flows.get(workspace.flow_id).active_revision


def publish(qtbot, window):
    press(window.toolbar, "Publish")
    qtbot.waitUntil(lambda: status(window) == "Active")


def test_publishing_saves_first_and_marks_the_flow_active(qtbot, window):
    flow = open_flow(window, GREETING)
    assert status(window) == "Inactive"
    set_message(flow, "Edited")
    qtbot.keyClick(flow.canvas, Qt.Key_Return, Qt.ControlModifier | Qt.ShiftModifier)
    qtbot.waitUntil(lambda: status(window) == "Active")
    assert published(window, flow) == 2
    assert message_of(window.service.flows.load(flow.flow_id, 2)) == "Edited"
    assert [row.tag for row in window.sidebar.show_page("flows").list.rows] == ["Active"]


def test_publishing_a_new_flow_that_nothing_starts_says_so(qtbot, window):
    window.opener.new_flow()
    assert status(window) == ""
    publish(qtbot, window)
    qtbot.waitUntil(lambda: "needs a source or an event" in toasts(window))


def test_a_draft_that_differs_is_shown_compared_and_taken_back(qtbot, window):
    flow = open_flow(window, GREETING)
    publish(qtbot, window)
    assert not window.findChild(QAction, "comparePublished").isEnabled()
    set_message(flow, "Draft")
    assert status(window) == "Active · changes not published"
    trigger(window, "undo")
    assert status(window) == "Active"
    trigger(window, "redo")

    trigger(window, "comparePublished")
    assert compared_values(window) == ["Hello", "Draft"]
    assert status(window) == ""
    assert not window.findChild(QAction, "publish").isEnabled()
    trigger(window, "closeTab")

    trigger(window, "revertToPublished")
    qtbot.waitUntil(lambda: flow.revision == 3)
    assert (status(window), message_of(flow.document.root)) == ("Active", "Hello")
    assert message_of(window.service.flows.load(flow.flow_id, 2)) == "Draft"


def test_moving_cards_is_told_apart_from_changes_that_need_publishing(qtbot, window):
    flow = open_flow(window, GREETING)
    publish(qtbot, window)
    flow.document.edit("Move", lambda graph: edits.move_nodes(graph, {graph.nodes[0].id: (900, 900)}))
    assert status(window) == "Active · cards moved"
    set_message(flow, "Draft")
    assert status(window) == "Active · changes not published"


def test_deactivating_stops_the_triggers_and_can_be_undone(qtbot, window, finish):
    flow = open_flow(window, GREETING)
    publish(qtbot, window)
    trigger(window, "deactivate")
    qtbot.waitUntil(lambda: status(window) == "Inactive" and "is inactive" in toasts(window))
    assert not finish(window.service.emit("hello")).started
    press_in_toast(window, "Undo")
    qtbot.waitUntil(lambda: published(window, flow) == 1)


def test_a_refusal_lists_its_reasons_and_leads_to_the_field(qtbot, window):
    flow = open_flow(window, chain(node("get", "http.request", label="<b>Fetch</b>")))
    trigger(window, "publish")
    refusal = asked(qtbot, window)
    assert "<b>Fetch</b>" in words_in(refusal)
    assert "URL" in words_in(refusal)
    press(refusal, "Show")
    assert flow.document.selection == {"get"}
    assert flow.inspector.focusWidget() is shown(qtbot, flow.inspector, "url")
    assert published(window, flow) is None


def test_a_webhook_that_another_flow_has_is_refused(qtbot, window, finish):
    token = window.service.connections.save("Token", "webhook", {}, "a-token-for-tests")
    hooked = chain(sources=[{"type": "webhook", "path": "orders", "connection": token.id}])
    finish(window.service.publish(window.service.flows.create("First", hooked), 1))
    open_flow(window, hooked)
    trigger(window, "publish")
    assert "“First” already listens" in words_in(asked(qtbot, window))


def test_publishing_runs_the_saved_tests_and_shows_what_broke(qtbot, window, finish):
    service = window.service
    flow = open_flow(window, GREETING)
    run = service.start_run(GREETING, {}, flow_id=flow.flow_id, test=True)
    finish(run.get_result())
    test = finish(record_test(service.runs, run.run_id, "Greets"))
    saved_tests(service.db).put(flow.flow_id, test.name, test.model_dump())
    publish(qtbot, window)

    set_message(flow, "Goodbye")
    trigger(window, "publish")
    broken = asked(qtbot, window)
    assert "Greets" in words_in(broken)
    assert "Goodbye" in words_in(broken)
    assert published(window, flow) == 1
    press(broken, "Publish anyway")
    qtbot.waitUntil(lambda: published(window, flow) == 2)


def test_an_active_flow_that_cannot_run_is_shown_until_it_is_dealt_with(qtbot, open_window):
    earlier = open_window()
    flows = earlier.service.flows
    invalid = flows.create("Invalid", chain(node("odd", "no.such.block")))
    unreadable = flows.create("Unreadable", GREETING)
    damage = "UPDATE revisions SET graph = '{oops' WHERE flow_id = ?"
    earlier.service.db.write(lambda sql: sql.execute(damage, (unreadable,)).close())
    for flow_id in (invalid, unreadable):
        flows.publish(flow_id, 1)

    window = open_window()
    qtbot.waitUntil(lambda: notices(window).count("is active, but cannot run") == 2)
    assert "could not be read" in notices(window)
    listed = {row.key: row for row in window.sidebar.show_page("flows").list.rows}
    assert (listed[invalid].detail, listed[invalid].tag) == ("Active, but cannot run", "")
    for flow_id, name in ((unreadable, "Unreadable"), (invalid, "Invalid")):
        press(window.notices.shown[f"problem {flow_id}"], "Open")
        assert status(window) == "Active, but cannot run"
        trigger(window, "deactivate")
        qtbot.waitUntil(lambda name=name: name not in notices(window))


@pytest.mark.parametrize("width", [1000, 1100, 1200, 1440])
def test_a_long_name_and_status_cut_no_button_of_the_toolbar_short(qtbot, window, width):
    flow = open_flow(window, GREETING)
    window.service.flows.rename(flow.flow_id, "Weekly note for the finance team, and for its auditors")
    publish(qtbot, window)
    set_message(flow, "Draft")
    window.resize(width, 700)
    qtbot.waitUntil(lambda: window.width() == width)
    qtbot.wait(50)
    buttons = [each for each in window.toolbar.findChildren(QToolButton) if each.isVisible()]
    assert [each.text() for each in buttons if each.width() < each.sizeHint().width()] == []
