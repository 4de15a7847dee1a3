from PySide6.QtWidgets import QWidget

from flowstudio.graph import edits
from flowstudio.graph.canonical import graphs_differ
from flowstudio.graph.layout import lay_out
from flowstudio.graph.nesting import node_at
from flowstudio.service.debug.inspection import Inspection
from flowstudio.service.service import Service
from tests.service.support import chain, effect, node, values
from tests.ui.driving import press, question, save, titles, words_in

FAILING = (effect("a", 1), node("no", "fail", message="no"), effect("c", 3))


def live_run(author, finish, flow):
    run = author.window.service.start_run(flow.document.root, {}, flow_id=flow.flow_id)
    finish(run.get_result())
    return run.run_id


def test_a_past_run_opens_on_its_own_graph_which_can_be_restored(qtbot, author, finish, effects):
    flow = author.open(chain(effect("a", 1, seconds=0.02), effect("b", 2)))
    original, run_id = flow.document.root, live_run(author, finish, flow)
    flow.document.edit("Delete", lambda g: edits.delete(g, ["b"]))
    save(qtbot, author.window)
    for _ in range(2):
        author.debugger.open_run(run_id)
    author.wait("completed")
    assert [tab.read_only for tab in author.window.tabs].count(True) == 1
    assert (set(author.marks()), author.can("testRun"), len(effects)) == ({"start", "a", "b"}, False, 2)
    steps, row = author.run.timeline, author.window.service.runs.get(run_id)
    assert steps[1].duration >= 19
    assert all(row.started_at <= steps[at].started_at <= row.ended_at + 1 for at in range(3))
    press(author.panel, "Restore this graph")
    author.until(lambda: not graphs_differ(author.window.service.flows.load(flow.flow_id), original))


def test_the_graph_of_a_run_whose_flow_is_gone_opens_as_a_new_flow(author, finish, service):
    run = service.start_run(chain(effect("a")), {}, name="Lost")
    finish(run.get_result())
    author.debugger.open_run(run.run_id)
    author.wait("completed")
    author.do("restoreRunGraph")
    assert node_at(author.window.current.document.root, "a")
    assert not author.window.current.read_only


def test_a_run_stored_elsewhere_can_be_rewound_but_not_continued(author, finish, service, tmp_path):
    other = Service(tmp_path)
    run = other.start_run(chain(*FAILING), {})
    finish(run.get_result())
    author.debugger.open_inspection(Inspection(service, run.start, elsewhere=other.runs), "Elsewhere")
    author.wait("failed")
    assert author.marks() == {"start": "done", "a": "done", "no": "failed"}
    assert not author.can("fixAndContinue")
    finish(other.stop())


def test_an_open_live_run_is_followed_through_its_wait(author, finish, service):
    flow = author.open(chain(node("ok", "approval", title="Go?"), output="1"))
    author.debugger.open_run(live_run(author, finish, flow))
    author.wait("waiting")
    assert author.marks()["ok"] == "waiting"
    finish(service.answer(service.approvals()[0].id, True))
    author.until(lambda: author.run.status == "completed")
    assert (author.marks()["ok"], author.run.output) == ("done", 1)


def test_a_failed_live_run_is_fixed_in_its_flow_and_continues_live(author, finish, effects, service):
    flow = author.open(chain(*FAILING))
    author.debugger.bench.pins.put("c", "made up")
    author.debugger.open_run(live_run(author, finish, flow))
    author.wait("failed")
    press(author.panel, "Fix and continue")
    assert author.window.current is flow
    author.until(lambda: flow.document.selection == {"no"})
    assert not author.look("c").pinned
    author.edit("no", disabled=True)
    author.do("fixAndContinue")
    assert "with real effects" in words_in(author.asked("Continue this"))
    author.go_on()
    author.wait("completed")
    assert (values(effects), service.runs.get(author.run.start.id).test) == ([1, 3], False)
    author.do("clearRun")
    assert author.look("c").pinned


def test_continuing_the_same_run_a_second_time_repeats_nothing(author, finish, effects):
    flow = author.open(chain(*FAILING))
    run_id = live_run(author, finish, flow)
    author.edit("no", disabled=True)
    for _ in range(2):
        author.debugger.open_run(run_id)
        author.wait("failed")
        author.do("fixAndContinue")
        author.wait("failed")
        author.do("fixAndContinue")
        author.go_on()
        author.wait("completed")
    assert values(effects) == [1, 3]


def test_a_fix_can_be_tried_on_its_node_and_the_run_then_continued(author, effects):
    author.open(chain(effect("a", 1), effect("b", "{{ JSON.parse('?') }}"), effect("c", 3)))
    author.start(until="failed")
    author.edit("b", value=2)
    author.start("testNode", on="b", until="reached")
    author.do("fixAndContinue")
    author.go_on()
    author.wait("completed")
    assert values(effects) == [1, 2, 3]


def test_an_effect_is_repeated_only_after_a_yes(author, effects):
    author.open(chain(*FAILING))
    author.start(until="failed")
    author.edit("a", value=2)
    author.edit("no", disabled=True)
    for caption, status, done in (("Stop the run", "failed", [1]), ("Run it again", "completed", [1, 2, 3])):
        author.do("fixAndContinue")
        preview = author.asked("Continue this").findChild(QWidget, "continuePreview")
        assert preview.next_steps.rows[0].tag == "asks first"
        author.go_on()
        author.answer("run again?", caption)
        author.wait(status)
        assert values(effects) == done


def test_an_unticked_node_runs_again_without_a_question(author, effects):
    author.open(chain(*FAILING))
    author.start(until="failed")
    author.do("fixAndContinue")
    preview = author.asked("Continue this").findChild(QWidget, "continuePreview")
    assert titles(preview.next_steps) == ["It would fail at “Fail”"]
    preview.reused["a"].click()
    author.until(lambda: preview.next_steps.rows[0].key == "a")
    author.go_on()
    author.wait("failed")
    assert (values(effects), question(author.window)) == ([1, 1], None)


def test_a_long_run_that_failed_opens_on_its_failure_at_a_readable_size(author, finish, service):
    flow = lay_out(chain(*(effect(f"n{n}") for n in range(12)), node("no", "fail", message="no")))
    run = service.start_run(flow, {})
    finish(run.finished())
    author.debugger.open_run(run.run_id)
    author.wait("failed")
    canvas = author.window.current.canvas
    assert canvas.zoom >= 0.6
    assert canvas.visible_area().contains(canvas.flow_scene.cards["no"].box)
