from PySide6.QtWidgets import QWidget

from flowstudio.graph import edits
from flowstudio.graph.edits.grouping import group
from flowstudio.graph.reading import graph_text
from tests.service.support import chain, effect, graph, node, values
from tests.ui.debug.author import Author
from tests.ui.driving import press, question, save

FLOW = (effect("a", "real"), effect("b", "{{ steps.a }}!"), effect("c"))


def pin(author, node_id, text):
    author.do("editPin", on=node_id)
    author.asked("Pin the output").findChild(QWidget, "pinnedOutput").setPlainText(text)
    author.answer("Pin the output", "Pin")


def test_a_pinned_output_is_used_instead_of_a_call_until_it_is_unpinned(author, effects):
    flow = author.open(chain(*FLOW))
    author.start()
    flow.document.reveal("a")
    author.read("Output")
    author.panel.details.pin.click()
    assert author.look("a").pinned
    assert not flow.unsaved
    author.start()
    assert values(effects)[3:] == ["real!", "c"]
    assert author.look("a").mark.text == "pinned"
    author.do("togglePin", on="a")
    author.start()
    assert values(effects)[5:] == ["real", "real!", "c"]


def test_bad_json_cannot_be_pinned(author):
    author.open(chain(*FLOW))
    pin(author, "a", "{oops")
    assert question(author.window)
    assert not author.look("a").pinned
    press(question(author.window), "Cancel")


def test_pins_outlast_a_first_save_and_a_restart_but_stay_out_of_the_graph(
    qtbot, author, open_window, effects
):
    flow = author.open_unsaved(chain(*FLOW))
    pin(author, "a", '"made up"')
    save(qtbot, author.window)
    assert "made up" not in graph_text(flow.document.root) + author.window.service.flows.text(flow.flow_id)
    author.window.end_keeping_drafts()

    again = Author(qtbot, open_window())
    assert again.look("a").pinned
    again.start()
    assert values(effects) == ["made up!", "c"]


def test_a_pin_follows_its_node_into_a_group_and_back_from_an_undo(author, effects):
    flow = author.open(chain(*FLOW))
    pin(author, "a", '"made up"')
    flow.document.edit("Delete", lambda g: edits.delete(g, ["a"], heal=True))
    assert not author.can("clearPins")
    flow.document.undo()
    flow.document.edit("Group", lambda g: group(g, ["a", "b"])[0])
    author.start()
    assert values(effects) == ["made up!", "c"]


def test_testing_one_node_calls_nothing_before_or_after_it(author, effects):
    author.open(chain(*FLOW))
    author.start()
    author.edit("b", value="{{ steps.a }}?")
    author.start("testNode", on="b", until="reached")
    assert (values(effects)[3:], author.read("Output")) == (["real?"], "real?")


def test_with_nothing_to_reuse_testing_one_node_says_so_and_run_to_here_runs(author, effects):
    author.open(chain(effect("a", "real", label="Fetch"), *FLOW[1:]))
    author.start("testNode", on="b", until="failed")
    assert effects == []
    assert "“Fetch”" in author.read("Error")
    author.start("runToHere", on="b", until="reached")
    assert values(effects) == ["real", "real!"]


def test_testing_a_node_in_a_loop_tests_the_item_that_is_shown(author, effects):
    flow = graph(
        [node("loop", "loop", items="[1, 2, 3]"), effect("a", "{{ loop.item }}")], "start loop", "loop body a"
    )
    author.open(flow)
    author.start()
    author.click(author.panel.loops.rows[0].strip, 1)
    author.edit("a", value="{{ loop.item * 10 }}")
    author.start("testNode", on="a", until="reached")
    assert values(effects) == [1, 2, 3, 20]


def test_a_tested_node_whose_error_is_skipped_still_ends_the_run(author, effects):
    author.open(chain(node("no", "fail", message="no", on_error="skip"), effect("after")))
    author.start("runToHere", on="no", until="reached")
    assert effects == []
