from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QWidget

from tests.service.support import chain, effect, graph, node
from tests.ui.debug.author import Author
from tests.ui.driving import press, save, toasts, words_in


def test_one_click_runs_the_flow_and_shows_its_path_data_log_and_output(author):
    cases = [{"label": "big", "when": "input.n > 5"}]
    nodes = [node("if", "if", cases=cases), effect("big", "{{ input.n * 2 }}"), effect("small")]
    nodes += [node("say", "log", message="<b>{{ steps.big }}</b>")]
    flow = author.open(graph(nodes, "start if", "if big big", "if small", "big say", output="steps.big"))
    author.give({"n": 7})
    author.start()

    assert author.marks() == dict.fromkeys(["start", "if", "big", "say"], "done")
    assert {("if", "big"), ("big", None)} <= author.run.timeline.taken()
    assert (author.panel.details.tab, author.read("Flow output")) == ("Flow output", 14)
    flow.document.reveal("big")
    assert (author.read("Input")["value"], author.read("Output")) == (14, 14)
    author.read("Log")
    assert [row.title for row in author.until(lambda: author.panel.details.log.rows)] == ["<b>14</b>"]
    assert flow.inspector.context.incoming()["input"] == {"n": 7}
    assert not flow.unsaved


def test_runs_from_before_the_first_save_join_their_flow_and_follow_its_name(qtbot, author):
    service = author.window.service
    author.open_unsaved(chain(effect("other")))
    author.start()
    flow = author.open_unsaved(chain(effect("a")))
    author.start()
    author.start()
    save(qtbot, author.window)
    author.until(lambda: service.runs.count(flow_id=flow.flow_id) == 2)
    service.flows.rename(flow.flow_id, "Invoices")
    assert [run.name for run in service.runs.list()] == ["Invoices", "Invoices", "New flow"]


def test_a_node_added_after_the_run_sees_what_the_node_before_it_left(author):
    flow = author.open(chain(effect("a", 3)))
    author.start()
    flow.document.reveal("a")
    flow.canvas.add_block("log")
    assert flow.inspector.context.incoming()["steps"] == {"a": 3}


def test_bad_json_runs_nothing_and_says_where(author, effects):
    author.open(chain(effect("a")))
    author.give('{\n  "n": 1,,\n}')
    author.window.bottom.fold()
    author.do("testRun")
    assert (author.run, effects) == (None, [])
    assert "not valid JSON" in toasts(author.window)
    assert "line 2" in words_in(author.window.bottom.page("input")).lower()


def test_an_input_too_large_to_edit_is_still_pasted_and_used(author):
    author.open(chain(output="input.length"))
    author.do("editTestInput")
    QApplication.clipboard().setText(str(list(range(100_000))))
    author.window.findChild(QWidget, "testInput").paste()
    assert "too large to edit" in words_in(author.window.bottom.page("input"))
    author.start()
    assert author.run.output == 100_000


def test_each_flow_keeps_its_own_input_across_a_restart(qtbot, author, open_window):
    first = author.open(chain(output="input"), "First")
    author.give({"n": 1})
    author.open(chain(output="input"), "Second")
    assert author.window.findChild(QWidget, "testInput").text() == ""
    author.give({"n": 2})
    author.window.end_keeping_drafts()

    again = Author(qtbot, open_window())
    again.start()
    assert again.run.output == {"n": 2}
    again.window.open_flow(first.flow_id)
    again.start()
    assert again.run.output == {"n": 1}


def test_a_flow_with_errors_does_not_run_and_its_node_is_selected(author, effects):
    flow = author.open(chain(effect("a"), effect("b", "{{ 1 + }}")))
    author.do("testRun")
    assert (author.run, effects, flow.document.selection) == (None, [], {"b"})
    assert "the flow has 1 error" in toasts(author.window)


def test_an_unconfigured_node_is_visibly_skipped(author):
    flow = author.open(chain(node("get", "http.request")))
    author.start()
    assert author.look("get").mark.text == "skipped: not configured"
    assert "1 node skipped: not configured" in author.headline
    flow.document.reveal("get")
    assert "Skipped: not configured" in author.read("Output")


def test_stop_ends_a_run_in_the_middle_of_a_step(author, effects):
    author.open(chain(effect("slow", seconds=600), effect("never")))
    author.start(until="running")
    author.until(lambda: author.marks().get("slow") == "running" and effects)
    assert not author.can("testRun")
    author.do("stopRun")
    author.wait("cancelled")
    assert (len(effects), author.look("slow").mark.text) == (1, "stopped")
    assert (author.can("testRun"), author.can("stopRun")) == (True, False)


def test_a_long_wait_shows_as_waiting_costs_no_timer_and_can_be_stopped(author):
    author.open(chain(node("wait", "wait", ms=3_600_000)))
    author.start(until="waiting")
    assert author.marks()["wait"] == "waiting"
    assert author.headline.startswith("Waiting until")
    author.until(lambda: not any(t.isActive() for t in author.debugger.bench.findChildren(QTimer)))
    author.do("stopRun")
    author.wait("cancelled")


def test_an_approval_is_answered_on_the_spot_and_nothing_runs_twice(author, effects):
    flow = chain(effect("a"), node("ok", "approval", title="Go?"))
    author.open(flow)
    author.start(until="waiting")
    assert author.marks()["ok"] == "waiting"
    press(author.panel, "Approve")
    author.wait("completed")
    assert (len(effects), len(author.run.timeline)) == (1, 3)


def test_a_flow_never_saved_has_a_folder_of_its_own_and_keeps_it(qtbot, author, home, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flow = author.open_unsaved(chain(node("write", "file.write", path="out.txt", content="hi")))
    author.start()
    (written,) = home.rglob("out.txt")
    assert not list(tmp_path.iterdir())
    assert author.can("showFolder")
    save(qtbot, author.window)
    author.until(lambda: flow.folder == written.parent)


def test_guards_are_asked_in_order_before_every_kind_of_run(author, effects):
    author.open(chain(effect("a"), node("no", "fail", message="no")))
    author.start(until="failed")
    failed, asked = author.run, []
    author.debugger.before_run += [lambda _, proceed: proceed(), lambda _, proceed: asked.append(proceed)]
    for action in ("testRun", "testNode", "runToHere", "fixAndContinue"):
        author.do(action, on="a")
    assert (len(asked), len(effects), author.run) == (4, 1, failed)
    asked[0]()
    author.until(lambda: len(effects) == 2)


def test_closing_a_tab_stops_its_paused_test_run(author, effects, service):
    flow = author.open(chain(effect("a")))
    author.do("toggleBreakpoint", on="a")
    author.start(until="paused")
    author.window.close_tab(flow)
    author.until(lambda: service.runs.count(status="cancelled"))
    assert effects == []
