import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from flowstudio.service.debug import timeline
from flowstudio.ui.debug.waterfall import ROW
from tests.service.support import chain, effect, graph, node, values
from tests.ui.driving import press


def summing(times, *after):
    add = node("add", "assign", mappings=[{"to": "sum", "from": "(vars.sum ?? 0) + loop.index"}])
    edges = ["start loop", "loop body add", *(f"add {each['id']}" for each in after)]
    return graph([node("loop", "loop", mode="times", times=times), add, *after], *edges)


def test_a_conditional_breakpoint_pauses_then_steps_and_continues(author, effects):
    author.open(summing(5, effect("send", "{{ loop.index }}")))
    author.do("breakpointCondition", on="send")
    field = author.asked("only if").focusWidget()
    field.setText("loop.index ===")
    QTest.keyClick(field, Qt.Key.Key_Return)
    assert not author.look("send").breakpoint
    field.setText("loop.index === 3")
    author.answer("only if", "Set breakpoint")
    assert author.look("send").breakpoint

    author.start(until="paused")
    assert (values(effects), author.marks()["send"]) == ([0, 1, 2], "paused")
    assert "item 4 of “Loop”" in author.headline
    assert author.panel.details.tab == "Context"
    assert author.watch("vars.sum * 10") == "= 60"
    assert author.watch("vars.sum +") and not author.watch("vars.sum +").startswith("=")
    press(author.panel, "Step")
    author.until(lambda: author.run.status == "paused" and author.run.node_id == "loop")
    assert values(effects) == [0, 1, 2, 3]
    press(author.panel, "Continue")
    author.wait("completed")
    assert values(effects) == [0, 1, 2, 3, 4]


def test_time_spent_paused_is_not_charged_to_the_run(qtbot, author):
    author.open(chain(effect("a")))
    author.do("toggleBreakpoint", on="a")
    author.start(until="paused")
    qtbot.wait(60)
    author.do("continueRun")
    author.wait("completed")
    steps = author.run.timeline
    assert steps[1].started_at + steps[1].duration <= author.run.ended_at - 50


def test_a_busy_run_can_be_paused_rewound_and_stopped(author):
    author.open(summing(10**9))
    author.start(until="running")
    author.until(lambda: len(author.run.timeline) > 2_000)
    author.do("pauseRun")
    author.wait("paused")
    author.run.seek(8)
    assert author.watch("[loop.index, vars.sum].join()") == '= "3,6"'
    author.do("stopRun")
    author.wait("cancelled")


def test_rewinding_shows_the_path_so_far_and_what_the_node_changed(author, effects):
    author.open(chain(effect("a", 1), effect("b", 2), effect("c", 3)))
    author.start()
    scrubber = author.panel.scrubber
    author.click(scrubber, 1)
    assert (set(author.marks()), author.look("a").active) == ({"start", "a"}, True)
    QTest.keyClick(scrubber, Qt.Key.Key_Right)
    assert author.read("Context")["steps"] == {"a": 1, "b": 2}
    assert author.panel.details.data._changed == [("steps", "b")]
    QTest.mouseClick(author.panel.waterfall.viewport(), Qt.MouseButton.LeftButton, pos=QPoint(50, ROW // 2))
    assert set(author.marks()) == {"start"}
    author.do("lastStep")
    assert (len(author.marks()), len(effects)) == (4, 3)


def test_the_item_picker_marks_failed_items_and_goes_to_their_errors(author):
    nodes = [
        node("loop", "loop", items="[5, 0, 7, 0]"),
        node("if", "if", cases=[{"label": "zero", "when": "!loop.item"}]),
        node("no", "fail", message="Nothing at {{ loop.index }}", on_error="skip"),
    ]
    author.open(graph(nodes, "start loop", "loop body if", "if zero no"))
    author.start()
    picker = author.panel.loops.rows[0]
    assert (picker.strip.values, picker.strip.failed) == (range(4), [1, 3])
    author.click(picker.strip, 1)
    assert author.panel.details.tab == "Error"
    assert "Nothing at 1" in author.read("Error")
    picker.number.setValue(3)
    assert author.watch("loop.item") == "= 7"


def test_a_node_chosen_on_the_canvas_shows_its_data_in_the_same_pass(author):
    flow = author.open(summing(4, effect("send", "{{ vars.sum }}")))
    author.start()
    author.click(author.panel.loops.rows[0].strip, 2)
    flow.document.reveal("send")
    assert (author.read("Output"), flow.inspector.context.incoming()["loop"]["index"]) == (3, 2)


def test_an_endless_run_keeps_a_bounded_timeline_and_draws_far_less_than_it_visits(author, monkeypatch):
    monkeypatch.setattr(timeline, "MAX_MOMENTS", 2_000)
    author.open(summing(10**9))
    author.start(until="running")
    frames = []
    author.run.changed.connect(lambda: frames.append(author.run.position))
    author.run.seek(3)
    author.until(lambda: len(author.run.timeline) > 20_000)
    author.do("stopRun")
    author.wait("cancelled")
    steps = author.run.timeline
    assert len(steps) - steps.first <= 2_000
    assert len(frames) < len(steps) / 20
    author.run.seek(steps.first + 10)
    index = author.read("Context")["vars"]["sum"]
    assert index == pytest.approx((steps.first / 2) ** 2 / 2, rel=0.01)
