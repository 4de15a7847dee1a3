import uuid

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QToolButton

from flowstudio.graph.nesting import node_at
from flowstudio.graph.reading import dump_graph
from tests.service.support import chain, node
from tests.ui.connections.support import MARKER, fill
from tests.ui.driving import badge_shows, click_row, press, question, toasts, trigger, words_in, write_json
from tests.ui.runs.support import asked, open_flow, shown

THEIRS = str(uuid.UUID(int=1))
WRITING = chain(node("write", "file.write", path="note.txt", content="hello"))
FETCHING = chain(
    *(
        node(name, "http.request", url="https://shop.example.com", connection=THEIRS, label=name)
        for name in "AB"
    )
)


@pytest.fixture
def open_theirs(window, tmp_path):
    return lambda graph: window.open_file(write_json(tmp_path / "theirs.json", dump_graph(graph)))


def completed(qtbot, service, count):
    qtbot.waitUntil(lambda: service.runs.count(status="completed") == count)


def test_what_a_flow_can_touch_is_listed_and_enter_runs_nothing(qtbot, window, service, open_theirs):
    command = node("list", "command", program="tidy", arguments=["--all", "<b>x</b>"])
    code = node("calc", "code.python", code="result = 1", label="Calculate")
    open_theirs(chain(command, code, node("write", "file.write", path="note.txt", content="hello")))
    trigger(window, "testRun")
    dialog = asked(qtbot, window)
    for expected in ("tidy --all '<b>x</b>'", "Calculate", "note.txt"):
        assert expected in words_in(dialog)
    qtbot.keyClick(dialog, Qt.Key_Return)
    assert (question(window), service.runs.count(), window.current.trusted) == (None, 0, False)


def test_the_answer_is_remembered_for_a_stored_flow(qtbot, window, service, tmp_path):
    flow = open_flow(window, WRITING, folder=tmp_path, trusted=False)
    trigger(window, "testRun")
    assert not (tmp_path / "note.txt").exists()
    press(asked(qtbot, window), "Trust it and go on")
    completed(qtbot, service, 1)
    assert (tmp_path / "note.txt").read_text() == "hello"
    window.close_tab(flow)
    window.open_flow(flow.flow_id)
    trigger(window, "testRun")
    completed(qtbot, service, 2)


def test_publishing_asks_too(qtbot, window, service, open_theirs):
    open_theirs(WRITING)
    trigger(window, "publish")
    dialog = asked(qtbot, window)
    assert service.flows.active() == []
    press(dialog, "Trust it and go on")
    qtbot.waitUntil(lambda: [flow.trusted for flow in service.flows.active()] == [True])


def test_a_harmless_flow_runs_unasked_and_stays_untrusted(qtbot, window, service, open_theirs):
    flow = open_theirs(chain(node("log", "log", message="Hello")))
    trigger(window, "testRun")
    completed(qtbot, service, 1)
    assert not flow.trusted


def test_an_imported_flow_cannot_hide_behind_one_s_own(qtbot, window, service):
    theirs = service.flows.create("Theirs", WRITING, trusted=False)
    mine = open_flow(window, chain(node("call", "subflow", flow="Theirs")))
    qtbot.waitUntil(lambda: not mine.document.issues)
    trigger(window, "testRun")
    assert "note.txt" in words_in(asked(qtbot, window))
    press(question(window), "Trust it and go on")
    completed(qtbot, service, 1)
    assert service.flows.get(theirs).trusted


def test_running_an_untrusted_flow_s_run_again_asks(qtbot, window, service, finish):
    finish(
        service.start_run(
            WRITING, flow_id=service.flows.create("Theirs", WRITING, trusted=False)
        ).get_result()
    )
    runs = window.sidebar.show_page("runs").list
    qtbot.waitUntil(lambda: len(runs.rows) == 1)
    click_row(runs, 0)
    trigger(window, "runAgain")
    press(question(window), "Run again")
    assert "note.txt" in words_in(asked(qtbot, window))
    assert service.runs.count() == 1


def test_opening_asks_which_connection_stands_for_a_missing_one(qtbot, window, service, open_theirs):
    mine = service.connections.save("Mine", "bearer", {"origin": "shop.example.com"}, MARKER)
    service.connections.save("Mail", "smtp", {"host": "mail.example.com"})
    flow = open_theirs(FETCHING)
    dialog = asked(qtbot, window)
    assert "Used by A, B" in words_in(dialog)
    (choice,) = dialog.findChildren(QComboBox)
    assert [choice.itemText(n) for n in range(choice.count())] == ["Choose later", "Mine"]
    press(dialog, "Use these")
    assert not badge_shows(window)

    trigger(window, "missingConnections")
    qtbot.keyClick(question(window).findChild(QComboBox), Qt.Key_Down)
    press(question(window), "Use these")
    assert {node_at(flow.document.root, name).config.connection for name in "AB"} == {mine.id}
    assert flow.document.issues == []


def test_a_missing_connection_can_be_added_on_the_spot(qtbot, window, service, open_theirs):
    flow = open_theirs(FETCHING)
    dialog = asked(qtbot, window)
    qtbot.mouseClick(dialog.findChild(QToolButton), Qt.LeftButton)
    editor = shown(qtbot, window, "connectionDialog")
    fill(qtbot, editor, "secret", MARKER)
    press(editor, "Save")
    qtbot.waitUntil(lambda: dialog.findChild(QComboBox).currentText() == "shop.example.com")
    press(dialog, "Use these")
    assert service.connections.reveal(node_at(flow.document.root, "A").config.connection).secret == MARKER


def test_one_s_own_flow_mentions_a_missing_connection_without_interrupting(qtbot, window):
    open_flow(window, FETCHING)
    qtbot.waitUntil(lambda: "1 connection that this computer lacks" in toasts(window))
    assert question(window) is None
