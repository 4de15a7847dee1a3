import asyncio

import pytest

from flowstudio.store.errors import NotFoundError
from tests.service.support import DAY, HOUR, chain, effect, graph, node, settled, until, values


def approval_flow(**config):
    ask = node(
        "ask",
        "approval",
        question="Pay {{ input }}?",
        details={"n": "{{ input }}"},
        output_key="ask",
        **config,
    )
    ends = [effect("paid", "{{ steps.ask.comment }}"), effect("refused"), effect("late")]
    return graph([ask, *ends], "start ask", "ask paid", "ask rejected refused", "ask timeout late")


@pytest.mark.parametrize("test", [False, True], ids=["live", "test run"])
async def test_a_long_wait_holds_no_task_and_resumes_once_after_a_restart(services, effects, clock, test):
    first = await services()
    tasks = len(asyncio.all_tasks())
    run = first.start_run(chain(effect("a"), node("wait", "wait", ms=30 * DAY), effect("b")), test=test)
    assert (await run.get_result()).status == "suspended"
    await until(lambda: len(asyncio.all_tasks()) == tasks)
    await first.stop()

    clock.jump(29 * DAY)
    second, third = await services(), await services()
    assert second.runs.get(run.run_id).status == "waiting"
    clock.jump(DAY, second, third)
    await settled(second, 1)
    assert values(effects) == ["a", "b"]


async def test_a_watched_run_stays_with_its_process_and_shows_each_node_once(services, effects, clock):
    serve, window = await services(), await services()
    left = []

    class Observer:
        def enter(self, visit): ...

        def leave(self, visit):
            left.append(visit.node_id)

    flow = chain(effect("a"), node("wait", "wait", ms=HOUR), effect("b"))
    run = window.start_run(flow, test=True, observer=Observer())
    await run.get_result()
    clock.jump(HOUR, serve, window)
    assert (await run.finished()).status == "completed"
    assert left == ["start", "a", "wait", "wait", "b"]


async def test_waits_in_parallel_branches_end_each_at_its_own_time(service, effects, clock):
    nodes = [
        node("fork", "parallel", branches=["a", "b"]),
        node("day", "wait", ms=DAY),
        node("hour", "wait", ms=HOUR),
    ]
    edges = ("start fork", "fork a day", "day slow", "fork b hour", "hour quick")
    run = service.start_run(graph([*nodes, effect("slow"), effect("quick")], *edges))
    await run.get_result()
    clock.jump(HOUR, service)
    await run.next_stop()
    assert values(effects) == ["quick"]
    clock.jump(23 * HOUR, service)
    await run.finished()
    assert values(effects) == ["quick", "slow"]


@pytest.mark.parametrize(("approved", "effect_seen"), [(True, "fine"), (False, "refused")])
async def test_another_process_answers_an_approval_once(services, effects, approved, effect_seen):
    serve, terminal = await services(), await services(own_triggers=False)
    heard = set()
    terminal.subscribe(heard.update)
    run = serve.start_run(approval_flow(), 12, name="Bills")
    await run.get_result()
    await until(lambda: "approvals" in heard)
    (pending,) = terminal.approvals()
    assert (pending.title, pending.details, pending.flow_name) == ("Pay 12?", {"n": 12}, "Bills")

    assert await terminal.answer(pending.id, approved, "fine")
    assert not await terminal.answer(pending.id, not approved)

    await asyncio.wait_for(run.finished(), 15)  # sooner than the next look at the clock
    assert (values(effects), serve.approvals()) == ([effect_seen], [])


async def test_an_approval_times_out_and_a_late_answer_does_nothing(service, effects, clock):
    run = service.start_run(approval_flow(within=HOUR), 1)
    await run.get_result()
    (pending,) = service.approvals()
    clock.jump(HOUR)
    assert not await service.answer(pending.id, True)
    service.check_clock()
    await run.finished()
    assert values(effects) == ["late"]


async def test_an_answer_that_comes_while_a_sibling_still_runs_is_not_lost(service, effects):
    nodes = [
        node("fork", "parallel", branches=["a", "b"]),
        node("ask", "approval"),
        effect("busy", seconds=0.2),
    ]
    run = service.start_run(graph(nodes, "start fork", "fork a ask", "fork b busy"))
    (pending,) = await until(service.approvals)
    await service.answer(pending.id, True)
    assert (await run.finished()).status == "completed"


async def test_cancelling_a_run_withdraws_its_approval(service, effects):
    run = service.start_run(approval_flow(), 1)
    await run.get_result()
    (pending,) = service.approvals()
    run.cancel()
    assert (await run.finished()).status == "cancelled"
    assert service.approvals() == []
    assert not await service.answer(pending.id, True)
    with pytest.raises(NotFoundError):
        await service.answer("nonsense", True)


def event_flow(*before, **config):
    wait = node("wait", "event.wait", event="paid", key="{{ input }}", output_key="got", **config)
    return chain(*before, wait, output="steps.got")


async def test_an_event_wakes_only_the_runs_with_its_key(service):
    one, two = service.start_run(event_flow(), 1), service.start_run(event_flow(), 2)
    await asyncio.gather(one.get_result(), two.get_result())

    assert (await service.emit("paid", "nobody's")).woken == 0
    assert (await service.emit("paid", {"sum": 5}, "2")).woken == 1

    assert (await two.finished()).output == {"sum": 5}
    assert service.runs.get(one.run_id).status == "waiting"


async def test_an_event_that_comes_before_the_wait_counts_but_not_one_from_before_the_run(service):
    await service.emit("paid", "stale", "1")
    run = service.start_run(event_flow(node("ask", "approval")), 1)
    await run.get_result()
    await service.emit("paid", "early", "1")
    await service.answer(service.approvals()[0].id, True)
    assert (await run.finished()).output == "early"


async def test_a_wait_for_an_event_times_out(service, effects, clock):
    nodes = [node("wait", "event.wait", event="paid", within=HOUR), effect("got"), effect("late")]
    run = service.start_run(graph(nodes, "start wait", "wait got", "wait timeout late"))
    await run.get_result()
    clock.jump(HOUR, service)
    await run.finished()
    assert values(effects) == ["late"]


async def test_stopping_during_a_short_wait_keeps_the_order_of_a_queue(services, effects):
    first = await services()
    steps = (
        effect("begin", "begin {{ input }}"),
        node("wait", "wait", ms=700),
        effect("end", "end {{ input }}"),
    )
    flow = chain(*steps, queue="one at a time")
    waiting = first.start_run(flow, "a")
    first.start_run(flow, "b")
    await until(lambda: len(first.runs.entries(waiting.run_id)) == 2)  # the second is the wait's deadline
    await first.stop()

    await settled(await services(), 2)
    assert values(effects) == ["begin a", "end a", "begin b", "end b"]
