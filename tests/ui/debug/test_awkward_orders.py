"""Closing, editing and losing the store, each at the worst moment."""

import asyncio

import pytest

from flowstudio.graph import edits
from flowstudio.graph.edits.grouping import group, ungroup
from flowstudio.graph.nesting import all_nodes
from flowstudio.service.debug.inspection import Inspection
from flowstudio.store.beside import BesideFlow
from flowstudio.store.errors import StoreError
from flowstudio.store.runs import RunStart
from flowstudio.ui.debug import bench
from flowstudio.ui.debug.tasks import spawn
from tests.service.support import chain, effect, node, values
from tests.ui.driving import question, toasts
from tests.ui.runs.support import mark_on

THREE = (effect("a"), effect("b"), effect("c"))


def pause_at_b(author):
    flow = author.open(chain(*THREE))
    author.do("toggleBreakpoint", on="b")
    author.start(until="paused")
    return flow


@pytest.mark.parametrize("closing", ["tab", "window"])
def test_closing_on_a_paused_test_run_does_not_let_it_go_on(author, service, effects, closing):
    flow = pause_at_b(author)
    author.window.close_tab(flow) if closing == "tab" else author.window.end_keeping_drafts()
    author.until(lambda: service.runs.count(status="cancelled"))
    assert values(effects) == ["a"]


def test_a_paused_run_keeps_its_graph_through_deleting_and_undoing(author, effects):
    flow = pause_at_b(author)
    flow.document.edit("Delete", lambda g: edits.delete(g, ["b"], heal=True))
    author.edit("c", value="edited")
    assert author.read("Context")["steps"] == {"a": "a"}
    author.do("continueRun")
    author.wait("completed")
    assert values(effects) == ["a", "b", "c"]
    author.do("undo")
    author.do("undo")
    assert (author.look("b").breakpoint, author.marks()["b"]) == (True, "done")


def test_flags_set_inside_a_group_work_there_and_after_ungrouping(author, effects):
    flow = author.open(group(chain(*THREE), ["a", "b"])[0])
    inner = {each.id: full_id for full_id, each in all_nodes(flow.document.root)}
    author.debugger.bench.pins.put(inner["a"], "pinned")
    author.do("toggleBreakpoint", on=inner["b"])
    author.edit("b", label="Renamed", output_key="other")
    for _ in ("grouped", "ungrouped"):
        author.start(until="paused")
        assert "before “Renamed”" in author.headline
        author.do("stopRun")
        author.wait("cancelled")
        flow.document.show_level(())
        if owner := next((each.id for each in flow.document.root.nodes if each.type == "flow.call"), None):
            assert flow.document.edit("Ungroup", lambda g, owner=owner: ungroup(g, owner)[0])
    assert effects == []


def test_a_pin_does_not_pass_to_another_block_that_takes_its_node_s_id(author):
    flow = author.open(chain(effect("a")))
    author.debugger.bench.pins.put("a", "pinned")
    flow.document.edit_root("Restore", lambda _: chain(node("a", "random.id")))
    assert not author.look("a").pinned
    flow.document.undo()
    assert author.look("a").pinned


def test_a_pin_that_a_locked_store_refused_is_stored_once_it_is_free(author, service, monkeypatch):
    def refuse(*_):
        raise StoreError("It is locked.")

    flow = author.open(chain(*THREE))
    monkeypatch.setattr(bench, "RETRY_MS", 10)
    with monkeypatch.context() as locked:
        locked.setattr(BesideFlow, "put", refuse)
        author.debugger.bench.pins.put("a", "pinned")
        author.until(lambda: "not stored yet. It is locked." in toasts(author.window))
    assert author.until(lambda: BesideFlow(service.db, "pins").all(flow.flow_id)) == {"a": "pinned"}


def test_a_run_that_retention_has_just_removed_says_so(author, service):
    author.open(chain(*THREE))
    author.start()
    gone = RunStart(program=author.run.start.program, input={})
    author.debugger.open_inspection(Inspection(service, gone), "Gone")
    author.wait("unavailable")
    assert gone.id in author.headline


def test_ending_while_asked_about_a_repeat_repeats_nothing(author, service, effects, finish):
    author.open(chain(effect("a", 1), node("no", "fail", message="no")))
    author.start(until="failed")
    author.edit("a", value=2)
    author.do("fixAndContinue")
    author.go_on()
    author.asked("run again?")
    author.window.end_keeping_drafts()
    finish(service.stop())
    assert (values(effects), question(author.window)) == ([1], None)


def test_a_run_that_pauses_in_another_tab_leaves_this_one_s_pages_alone(author):
    first = pause_at_b(author)
    behind = author.run
    author.open(chain(effect("x"), output="7"), "Other")
    author.start()
    author.read("Log")
    behind.seek(0)
    behind.inspection.stepper.step()
    author.until(lambda: behind.node_id == "c")
    assert (author.panel.details.tab, first.is_open) == ("Log", True)


def test_an_approval_on_the_run_page_is_not_announced_over_it(author):
    author.open(chain(node("ask", "approval", question="Well?")))
    author.start(until="waiting")
    author.until(lambda: mark_on(author.window, "Approvals") == "1")
    assert "needs approval" not in toasts(author.window)


def test_the_run_page_is_not_reopened_empty(author, open_window):
    author.open(chain(*THREE))
    author.start()
    author.window.end_keeping_drafts()
    again = open_window()
    assert (again.current.name, again.bottom.open_page) == ("Flow", "")


def test_work_in_the_background_ends_with_the_window(author):
    task = spawn(asyncio.sleep(3600))
    author.window.end_keeping_drafts()
    author.until(task.cancelled)
