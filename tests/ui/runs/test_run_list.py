import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSpinBox

from flowstudio.store.retention import Retention, policy
from flowstudio.ui.runs.run_list import PAGE
from tests.service.support import chain, node
from tests.ui.driving import click_row, message_of, press, save, set_message, titles, trigger, words_in
from tests.ui.runs.support import asked, open_flow

GREETING = chain(node("log0", "log", message="Hello"))
FAILING = chain(node("stop", "fail", message="100% out of stock"))
WAITING = chain(node("pause", "wait", ms=3_600_000))


@pytest.fixture
def run(service, finish):
    def run(name, graph, given=None):
        flow = service.flows.find(name)
        started = service.start_run(
            graph, given, flow_id=flow.id if flow else service.flows.create(name, graph)
        )
        finish(started.get_result())
        return started.run_id

    return run


@pytest.fixture
def lists(qtbot, window):
    def lists(*expected):
        page = window.sidebar.page("runs")
        qtbot.waitUntil(lambda: titles(page.list) == list(expected))

    return lists


def copy_newest_run(service, times):
    columns = "flow_id, name, program, test, cause, status, last_event, started_at, ended_at, message"
    copy = (
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?)"
        f" INSERT INTO runs (id, {columns}) SELECT hex(randomblob(11)), {columns}"
        " FROM (SELECT * FROM runs ORDER BY number DESC LIMIT 1), n"
    )
    service.db.write(lambda sql: sql.execute(copy, (times,)).close(), "runs")


def test_runs_appear_as_they_happen_and_filter_by_flow_status_and_text(qtbot, window, run, lists):
    page = window.sidebar.show_page("runs")
    qtbot.waitUntil(lambda: "No runs yet" in words_in(page))
    run("Greet", GREETING)
    run("Stock", FAILING)
    run("Greet", GREETING)
    lists("#3 Greet", "#2 Stock", "#1 Greet")
    assert "out of stock" in page.list.rows[1].detail

    page.setFocus()
    qtbot.keyClicks(page.flow, "G")
    lists("#3 Greet", "#1 Greet")
    qtbot.keyClicks(page.status, "F")
    lists()
    assert "No run matches" in words_in(page)
    qtbot.keyClick(page.flow, Qt.Key_Home)
    lists("#2 Stock")
    qtbot.keyClick(page.status, Qt.Key_Home)
    for text, expected in (("%", "#2 Stock"), ("#1", "#1 Greet")):
        page.search.clear()
        qtbot.keyClicks(page.search, text)
        lists(expected)


def test_the_status_menu_shows_the_runs_of_the_flow_in_front(window, run, lists):
    open_flow(window, GREETING, "Greet")
    run("Greet", GREETING)
    run("Stock", FAILING)
    trigger(window, "flowRuns")
    lists("#1 Greet")


def test_a_run_is_inspected_on_the_graph_that_it_used(qtbot, window, run, lists):
    flow = open_flow(window, GREETING, "Greet")
    run("Greet", GREETING)
    set_message(flow, "Changed since")
    save(qtbot, window)
    page = window.sidebar.show_page("runs")
    lists("#1 Greet")
    click_row(page.list, 0, double=True)
    qtbot.waitUntil(lambda: window.current.read_only)
    assert message_of(window.current.document.root) == "Hello"


def test_running_again_asks_and_then_repeats_the_input(qtbot, window, service, run, lists):
    run("Greet", GREETING, {"n": 7})
    page = window.sidebar.show_page("runs")
    lists("#1 Greet")
    click_row(page.list, 0)
    trigger(window, "runAgain")
    press(asked(qtbot, window), "Run again")
    lists("#2 Greet", "#1 Greet")
    assert service.runs.start_of(page.list.rows[0].key).input == {"n": 7}
    assert page.list.selected_keys == [page.list.rows[1].key]


def test_cancelling_ends_only_the_selected_runs_that_have_not_ended(qtbot, window, service, run, lists):
    for graph in (WAITING, WAITING, GREETING, WAITING):
        run("Flow", graph)
    page = window.sidebar.show_page("runs")
    lists("#4 Flow", "#3 Flow", "#2 Flow", "#1 Flow")
    click_row(page.list, 0)
    click_row(page.list, 2, Qt.ShiftModifier)
    trigger(window, "cancelRun")
    press(asked(qtbot, window), "Cancel 2 runs")
    expected = ["cancelled", "completed", "cancelled", "waiting"]
    qtbot.waitUntil(lambda: [each.status for each in service.runs.list()] == expected)
    qtbot.waitUntil(lambda: "Cancelled" in page.list.rows[0].tip)


def test_a_long_history_is_read_in_pages_and_holds_still_while_scrolled(qtbot, window, service, run):
    run("Greet", GREETING)
    copy_newest_run(service, 4_999)
    rows = window.sidebar.show_page("runs").list
    qtbot.waitUntil(lambda: len(rows.rows) == PAGE)
    rows.scrollToBottom()
    qtbot.waitUntil(lambda: len(rows.rows) == 2 * PAGE)
    in_view = rows.indexAt(rows.rect().center()).data()

    copy_newest_run(service, 500)
    doomed = "UPDATE runs SET message = 'changed' WHERE number = 4900"
    service.db.write(lambda sql: sql.execute(doomed).close(), "runs")
    qtbot.waitUntil(lambda: "changed" in rows.rows[100].detail)
    assert rows.indexAt(rows.rect().center()).data() == in_view
    assert titles(rows) == [f"#{number} Greet" for number in range(5000, 4800, -1)]
    rows.scrollToTop()
    qtbot.waitUntil(lambda: titles(rows)[0] == "#5500 Greet")


def test_a_burst_of_changes_costs_few_reads(qtbot, window, service, run, lists, monkeypatch):
    window.sidebar.show_page("runs")
    run("Greet", GREETING)
    lists("#1 Greet")
    reads, real = [], service.runs.list
    monkeypatch.setattr(service.runs, "list", lambda **query: reads.append("text" in query) or real(**query))
    for _ in range(500):
        window.library.changed.emit({"runs"})
    run("Greet", GREETING)
    lists("#2 Greet", "#1 Greet")
    assert sum(reads) < 10


def test_retention_is_set_in_the_window_and_spares_a_waiting_run(qtbot, window, service, run, lists):
    for graph in (WAITING, GREETING, GREETING, GREETING):
        run("Flow", graph)
    window.sidebar.show_page("runs")
    trigger(window, "retention")
    dialog = asked(qtbot, window)
    field = dialog.findChild(QSpinBox, "runs")
    field.selectAll()
    qtbot.keyClicks(field, "1")
    press(dialog, "Save")
    lists("#4 Flow", "#1 Flow")
    assert policy(service.db) == Retention(runs=1)
