"""Pins, partial test runs, and fix and continue."""

import pytest

from flowstudio.service.debug.inspection import STOPPED_AT_TARGET, open_run, plan_continuation, start_test_run
from flowstudio.service.debug.reuse import Target
from tests.service.support import chain, effect, graph, node, values

INVOICES = [{"id": 3, "total": 30}, {"id": 2, "total": 20}, {"id": 4, "amount": 40}, {"id": 1, "total": 10}]


def three():
    return chain(effect("a"), effect("b", "{{ steps.a }}b"), effect("c", "{{ steps.b }}c"))


def billing(total="loop.item.total * 1", items="input"):
    loop = node("each", "loop", items=items, collect="[loop.item.id, steps.send.id]", output_key="sent")
    send = effect("send", {"id": "{{ loop.item.id }}", "total": "{{ " + total + " }}"})
    return graph([loop, send], "start each", "each body send", output="steps.sent")


FIXED = "loop.item.total ?? loop.item.amount"


@pytest.fixture
async def failed(service, effects):
    run = service.start_run(billing(), INVOICES)
    assert (await run.finished()).error.iterations[0].item == INVOICES[2]
    effects.clear()
    return run.start


async def test_a_pinned_node_is_not_called_and_a_replay_shows_the_pin(service, effects):
    flow = chain(
        effect("a"),
        node("t", "text.template", text="real", output_key="t"),
        effect("b", "{{ steps.a + steps.t }}"),
    )
    inspection = start_test_run(service, flow, None, pins={"a": "pin", "t": "ned"})
    await inspection.run.finished()
    assert values(effects) == ["pinned"]
    past = await open_run(service, inspection.start.id)
    await past.load()
    assert past.timeline.latest["b"].request["value"] == "pinned"


async def test_a_live_run_ignores_pins_even_if_they_are_among_its_options(service, effects):
    first = service.start_run(three(), options={"pins": {"a": "pin"}})
    await first.finished()
    await (await service.run_again(first.run_id)).finished()
    assert values(effects) == ["a", "ab", "abc"] * 2


async def test_run_to_here_reuses_upstream_results_and_stops_after_its_node(service, effects):
    first = start_test_run(service, three(), None, target=Target(node_id="b"))
    assert ((await first.run.finished()).reason, values(effects)) == (STOPPED_AT_TARGET, ["a", "ab"])
    effects.clear()
    second = start_test_run(
        service, three(), None, target=Target(node_id="b"), reuses=[first.start.id], pins={"b": 1}
    )
    await second.run.finished()
    assert values(effects) == ["ab"]
    assert service.runs.entries(second.start.id)[-1][1].value == "ab"


async def test_testing_one_node_calls_nothing_upstream_even_when_data_is_missing(service, effects):
    alone = Target(node_id="c", alone=True)
    refused = await start_test_run(service, three(), None, target=alone).run.finished()
    assert ("Pin it" in refused.error.message, effects) == (True, [])
    await start_test_run(service, three(), None, target=alone, pins={"a": 0, "b": "pinned "}).run.finished()
    assert values(effects) == ["pinned c"]


async def test_testing_one_iteration_of_an_edited_node_calls_only_that_one(service, effects, failed):
    target = Target(node_id="send", place="each#2/send", alone=True)
    await start_test_run(service, billing("0"), INVOICES, target=target, reuses=[failed.id]).run.finished()
    assert values(effects) == [{"id": 4, "total": 0}]


async def test_continuing_previews_then_reuses_what_succeeded(service, effects, failed):
    inspection, preview = await plan_continuation(service, failed, billing(FIXED))
    assert (preview.reused, preview.unreached, effects) == ({"send": 2}, 0, [])
    assert [(step.node_id, step.iterations[0].number, step.repeat) for step in preview.next_steps] == [
        ("send", 2, None)
    ]
    result = await inspection.launch().run.finished()
    assert ([sent["id"] for sent in values(effects)], len(result.output)) == ([4, 1], 4)
    assert not inspection.start.test


async def test_a_preview_says_when_the_flow_would_still_fail(service, failed):
    assert (await plan_continuation(service, failed, billing()))[1].error.field == "value.total"


@pytest.mark.parametrize("agreed", [True, False])
async def test_sorting_first_gives_no_invoice_anothers_result_and_asks_before_a_repeat(
    service, effects, failed, agreed
):
    asked = []

    async def confirm(entry, repeat):
        asked.append((entry.request["value"]["id"], len(effects)))
        return agreed

    inspection, _ = await plan_continuation(
        service, failed, billing(FIXED, "input.toSorted((a, b) => a.id - b.id)")
    )
    result = await inspection.launch(confirm=confirm).run.finished()
    assert asked == ([(1, 0), (3, 1)] if agreed else [(1, 0)])
    if agreed:
        assert result.output == [[1, 1], [2, 2], [3, 3], [4, 4]]
        assert [sent["id"] for sent in values(effects)] == [1, 3, 4]
    else:
        assert (result.status, effects) == ("failed", [])


async def test_the_author_can_have_a_node_run_again(service, effects, failed):
    inspection, _ = await plan_continuation(service, failed, billing(FIXED), reruns=["send"])
    await inspection.launch().run.finished()
    assert len(effects) == 4


async def test_new_items_are_marked_seen_by_the_continuation_that_completes(service, effects):
    def digest(*more):
        return chain(
            node("new", "memory.only_new", items="input", output_key="new"), *more, output="steps.new"
        )

    stopped = service.start_run(digest(node("down", "fail", message="mail is down")), [1, 2], name="digest")
    await stopped.finished()
    inspection, _ = await plan_continuation(service, stopped.start, digest())
    assert (await inspection.launch().run.finished()).output == [1, 2]
    assert (await service.start_run(digest(), [1, 2, 3], name="digest").finished()).output == [3]


async def test_a_block_without_an_effect_runs_again_unasked(service, effects):
    def flow(text, *rest):
        return chain(node("due", "date.parse", text=text, output_key="due"), *rest)

    first = service.start_run(flow("2030-01-01", node("no", "fail", message="no")), {})
    await first.finished()
    inspection, preview = await plan_continuation(
        service, first.start, flow("2030-01-02", effect("send", "{{ steps.due.date }}"))
    )
    assert [step.repeat for step in preview.next_steps] == [None]
    await inspection.launch().run.finished()
    assert values(effects) == ["2030-01-02"]
