import itertools
import json
from pathlib import Path

import pytest

from flowstudio import dump_graph, graph_from_config, parse_graph
from flowstudio.service.debug import timeline as timelines
from flowstudio.service.debug.differences import changed_paths
from flowstudio.service.debug.inspection import Inspection, open_run, start_test_run
from tests.service.support import chain, effect, graph, node, until, values

SAMPLES = json.loads((Path(__file__).parents[2] / "engine" / "flow_cases.json").read_text())


def as_templates(given):
    return {key: "{{ " + expression + " }}" for key, expression in (given or {}).items()}


def with_blocks_for_steps(raw):
    for each in raw["nodes"]:
        config = each["config"]
        if each["type"] == "step":
            kept = {key: config[key] for key in ("output_key", "on_error")}
            if config["step"] == "boom":
                each.update(type="fail", config={**kept, "message": "boom"})
            else:
                each.update(type="test.effect", config={**kept, "value": as_templates(config["input"])})
        elif config.get("graph"):
            with_blocks_for_steps(config["graph"])
    return raw


def counting(times, *body):
    ids = [each["id"] for each in body]
    edges = ["start loop", f"loop body {ids[0]}", *map(" ".join, itertools.pairwise(ids))]
    return graph(
        [node("loop", "loop", mode="times", times=times, collect="loop.index", output_key="all"), *body],
        *edges,
    )


async def past(service, run_id):
    inspection = await open_run(service, run_id)
    await inspection.load()
    return inspection


@pytest.mark.parametrize("case", SAMPLES["cases"][::3], ids=lambda case: "")
async def test_each_rewound_position_has_the_context_that_the_live_run_had(
    service, effects, monkeypatch, case
):
    monkeypatch.setattr(timelines, "KEPT_VISITS", 6)
    monkeypatch.setattr(timelines, "LANDMARK_EVERY", 7)
    monkeypatch.setattr("flowstudio.service.debug.inspection.KEPT_VISITS", 6)
    lived, leave = {}, Inspection.leave

    def remember(self, visit):
        if not visit.interrupted:
            lived[visit.place] = json.dumps([visit.before, visit.after])
        leave(self, visit)

    monkeypatch.setattr(Inspection, "leave", remember)
    flow = parse_graph(with_blocks_for_steps(dump_graph(graph_from_config(case["config"]))))
    live = start_test_run(service, flow, SAMPLES["input"])
    assert (await live.run.finished()).status == case["expect"]["status"]
    done = list(effects)
    for inspection in (live, await past(service, live.start.id)):
        for place in reversed(lived):
            visit = await inspection.visit_at(inspection.timeline.position_of(place))
            assert json.dumps([visit.before, visit.after]) == lived[place]
    assert effects == done


async def test_a_position_shows_the_path_so_far_and_what_its_node_changed(service, effects):
    inspection = start_test_run(service, counting(3, effect("send", "{{ loop.index }}")), None)
    await inspection.run.finished()
    timeline = inspection.timeline
    second = timeline.visits_to("send")[1]
    assert {node_id: each.count for node_id, each in timeline.progress(second).items()} == {
        "start": 1,
        "loop": 1,
        "send": 2,
    }
    assert ("loop", None) in timeline.taken() - timeline.taken(second)
    visit = await inspection.visit_at(second)
    assert list(changed_paths(visit.before, visit.after)) == [(("steps", "send"), 0, 1)]


async def test_the_iteration_picker_marks_the_passes_that_failed(service, effects):
    inspection = start_test_run(
        service, counting(3, effect("send", "{{ 1 / (loop.index - 1) }}", on_error="skip")), None
    )
    await inspection.run.finished()
    (loop,) = inspection.timeline.loops_at(inspection.timeline.failures[0])
    assert (loop.loop_id, loop.current, [each.failed for each in loop.passes]) == (
        "loop",
        1,
        [False, True, False],
    )


async def test_a_group_card_shows_the_progress_of_its_nodes(service, effects):
    group = node("group", "flow.call", graph=dump_graph(chain(effect("a"), effect("b"))))
    inspection = start_test_run(service, chain(group, effect("c")), None, breakpoints={"group": ""})
    assert (await until(lambda: inspection.stepper.held)).node_id == "group::a"
    inspection.stepper.resume()
    await inspection.run.finished()
    assert inspection.timeline.progress()["group"][:2] == ("done", 1)
    assert {("group", None), ("group::a", None)} <= inspection.timeline.taken()


async def test_an_endless_run_keeps_a_bounded_timeline_and_its_replay_ends(service, monkeypatch):
    monkeypatch.setattr(timelines, "MAX_MOMENTS", 1000)
    monkeypatch.setattr("flowstudio.service.debug.inspection.MAX_VISITS_PAST_THE_JOURNAL", 2000)
    count_up = node("up", "assign", mappings=[{"to": "n", "from": "loop.index"}])
    inspection = start_test_run(service, counting(10**9, count_up), None)
    timeline = inspection.timeline
    await until(lambda: len(timeline) > 5000)
    inspection.run.cancel()
    await inspection.run.finished()
    assert len(timeline) - timeline.first <= 1000
    oldest = timeline.visits_to("up")[0]
    assert (await inspection.visit_at(oldest)).after["vars"]["n"] == oldest // 2 - 1
    assert 2000 <= len((await past(service, inspection.start.id)).timeline) < 2100


async def test_a_wait_is_one_position_however_often_the_run_wakes(service, effects, clock):
    inspection = start_test_run(
        service, chain(effect("a"), node("nap", "wait", ms=60_000), effect("b")), None
    )
    await inspection.run.get_result()
    assert inspection.timeline.progress()["nap"].state == "interrupted"
    clock.jump(61_000, service)
    await inspection.run.finished()
    assert [(moment.node_id, moment.state) for moment in map(inspection.timeline.__getitem__, range(4))] == [
        (node_id, "done") for node_id in ("start", "a", "nap", "b")
    ]


async def test_a_conditional_breakpoint_holds_before_its_node_and_stepping_runs_one_at_a_time(
    service, effects
):
    flow = counting(4, effect("a", "a{{ loop.index }}"), effect("b", "b{{ loop.index }}"))
    inspection = start_test_run(service, flow, None, breakpoints={"a": "loop.index === 1"})
    stepper = inspection.stepper
    assert (await until(lambda: stepper.held)).before["loop"]["index"] == 1
    assert values(effects) == ["a0", "b0"]
    stepper.step()
    assert (await until(lambda: stepper.held)).node_id == "b"
    assert values(effects) == ["a0", "b0", "a1"]
    stepper.resume()
    assert ((await inspection.run.finished()).status, len(effects)) == ("completed", 8)


async def test_a_broken_breakpoint_condition_stops_and_says_why_and_stop_works_there(service, effects):
    inspection = start_test_run(service, chain(effect("a")), None, breakpoints={"a": "nope"})
    await until(lambda: inspection.stepper.held)
    assert "nope" in inspection.stepper.problem
    inspection.run.cancel()
    assert ((await inspection.run.finished()).status, effects, inspection.stepper.held) == (
        "cancelled",
        [],
        None,
    )
