import json

from PySide6.QtWidgets import QApplication

from flowstudio.graph.reading import read_graph
from flowstudio.ui.debug.words import step_title
from tests.graph.sketches import TWICE, choose, draw, group_of, sketch
from tests.ui.driving import choose_file, press, press_in_toast, toasts, words_in


def started_by(**trigger):
    return draw("t>a", t=("trigger", trigger))


def test_a_scheduled_flow_is_tested_with_the_input_that_its_schedule_gives(author):
    author.open(started_by(sources=[{"type": "schedule", "at": "08:30"}]))
    author.start()
    assert author.run.start.input.keys() == {"scheduled_at", "time"}
    author.give({"mine": 1})
    author.start()
    assert author.run.start.input == {"mine": 1}


def test_a_flow_that_handles_failures_is_tested_with_one(author):
    author.open(started_by(event_types=["run.failed"]))
    author.start()
    assert author.run.start.input.keys() == {"run_id", "flow", "flow_id", "error"}


def test_a_chosen_file_gives_the_same_input_as_a_live_run_of_it(author, window, service, tmp_path):
    (inbox := tmp_path / "inbox").mkdir()
    (inbox / "scan.pdf").write_text("12345")
    flow = author.open(started_by(sources=[{"type": "folder", "path": str(inbox), "quiet": 0}]))
    flow.document.select(["t"])
    author.until(lambda: "holds 1 file now" in words_in(flow.inspector).replace("\u200b", ""))
    author.start()
    assert author.run.start.input == {}
    press_in_toast(window, "Choose a file…")
    choose_file(window, inbox / "scan.pdf")
    chosen = json.loads(author.debugger.bench.input_text)
    author.give("")
    press(window.bottom.page("input"), "Use the last live input")
    assert "no live run yet" in toasts(window)
    author.do("publish")
    author.until(lambda: service.runs.list(test=False))
    press(window.bottom.page("input"), "Use the last live input")
    assert json.loads(author.debugger.bench.input_text) == chosen
    press_in_toast(window, "Undo")
    assert author.debugger.bench.input_text == ""


def test_before_any_run_a_node_sees_the_test_input(author):
    author.open(draw("t>a"))
    assert author.debugger.bench.scope_at("a") is None
    author.give({"name": "Ada"})
    assert author.debugger.bench.scope_at("a") == {"input": {"name": "Ada"}}
    assert author.debugger.bench.scope_at("t") is None


def test_nodes_added_after_a_run_see_what_the_nearest_node_before_them_left(author):
    flow = author.open(draw("t>l l.body>a", l=TWICE))
    author.start()
    longer = read_graph(sketch("t>l>c>d>c l.body>a>b>e", l=TWICE))
    flow.document.edit("Add", lambda _: longer)
    scope_at = author.debugger.bench.scope_at
    assert scope_at("e")["vars"] == {"trace": "a;a;"}
    assert scope_at("e")["loop"]["index"] == 1
    assert "loop" not in scope_at("c")
    assert scope_at("d") is scope_at("c")


def test_a_test_run_leaves_the_cursor_in_its_field(author):
    flow = author.open(draw("t>n", n=("log", {"message": "Hi"})))
    author.give({})
    flow.document.select(["n"])
    flow.inspector.focus_field(("message",))
    field = QApplication.focusWidget()
    author.start()
    assert QApplication.focusWidget() is field


def test_the_steps_say_which_way_an_if_went_and_the_headline_that_one_failed(author):
    author.open(draw("t>i>f f.error>a", i=choose(yes="false"), f=("fail", {"message": "No"})))
    author.start()
    assert step_title(author.run, 1) == "If · else"
    assert "1 step failed on the way" in author.headline


def test_a_loops_own_step_shows_the_item_that_it_begins(author):
    author.open(draw("t>l l.body>a", l=TWICE))
    author.start()
    shown = []
    for position in (1, 3, 5):
        author.run.seek(position)
        shown.append(author.run.timeline.loops_at(position)[0].current)
    assert shown == [0, 1, None]


def test_an_error_names_its_field_as_the_form_does_and_leads_to_the_line(author):
    author.open(draw("t>n", n=("code.python", {"code": "a = 1\nb = a / 0\nreturn b"})))
    author.start(until="failed")
    assert "Field Code" in author.read("Error")
    author.do("goToError")
    assert QApplication.focusWidget().textCursor().blockNumber() == 1


def test_a_webhook_flow_is_tested_with_an_empty_request_and_told_so(author, window):
    hook = {"type": "webhook", "path": "orders", "connection": "00000000-0000-4000-8000-000000000000"}
    author.open(started_by(sources=[hook]))
    author.start()
    assert author.run.start.input == {
        "method": "POST",
        "path": "/hooks/orders",
        "query": {},
        "headers": {},
        "body": None,
    }
    press_in_toast(window, "Show the trigger")
    assert author.debugger.bench.selected == "t"
    author.start()
    assert "empty request" not in toasts(window)


def test_a_node_newly_wired_to_a_failure_sees_the_error(author):
    fail = ("fail", {"message": "No"})
    flow = author.open(draw("t>f", f=fail))
    author.start(until="failed")
    flow.document.edit("Add", lambda _: draw("t>f f.error>a", f=fail))
    assert author.debugger.bench.scope_at("a")["error"]["message"] == "No"


def test_a_pause_between_items_is_not_called_the_end_and_context_shows_only_until_the_run_ends(author):
    author.open(draw("t>l l.body>a", l=TWICE))
    author.do("toggleBreakpoint", on="a")
    author.start(until="paused")
    author.do("toggleBreakpoint", on="a")
    author.do("stepRun")
    author.until(lambda: author.run.status == "paused" and author.run.node_id == "l")
    assert step_title(author.run, author.run.position) == "Loop"
    assert author.panel.details.tab == "Context"
    author.do("continueRun")
    author.until(lambda: author.run.status == "completed" and author.panel.details.tab == "Output")


TWO_DAYS = "wait", {"ms": 172_800_000}


def test_a_long_wait_in_a_loop_is_skipped_in_a_test_run(author):
    author.open(draw("t>l>b l.body>w>a", l=TWICE, w=TWO_DAYS))
    author.start(until="waiting")
    press(author.panel, "Skip the wait")
    author.go_on()
    author.wait("completed")
    assert author.run.output["vars"] == {"trace": "a;a;b;"}
    assert list(author.debugger.bench.pins.values) == ["w"]


def test_stopping_a_live_run_that_is_only_being_looked_at_asks_first(author, service):
    author.open(
        draw(
            "t>w",
            t=("trigger", {"sources": [{"type": "schedule", "mode": "interval", "every": 100}]}),
            w=TWO_DAYS,
        )
    )
    author.do("publish")
    (run,) = author.until(lambda: service.runs.list(status="waiting"))
    author.debugger.open_run(run.id)
    author.until(lambda: author.run and author.run.status == "waiting")
    author.do("stopRun")
    assert service.runs.get(run.id).status == "waiting"
    author.answer("Stop this live run?", "Stop the run")
    author.until(lambda: service.runs.get(run.id).status == "cancelled")


def test_selecting_the_last_node_turns_from_the_flows_output_to_its_own(author):
    flow = author.open(draw("t>a"))
    author.start()
    author.until(lambda: author.panel.details.tab == "Flow output")
    flow.document.select(["a"])
    assert author.panel.details.tab == "Output"


def test_nodes_added_after_or_inside_a_group_see_the_run_across_its_border(author):
    flow = author.open(draw("t>g", g=group_of("a>b")))
    author.start()
    flow.document.edit("Add", lambda _: draw("t>g>c>h", g=group_of("a>b"), h=group_of("d")))
    for node_id in ("c", "h", "h::d"):
        assert author.debugger.bench.scope_at(node_id)["vars"] == {"trace": "a;b;"}
