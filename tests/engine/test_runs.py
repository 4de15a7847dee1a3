import asyncio
import time

from flowstudio import ExecutionBlocker

HOLD = {"step": "hold"}


async def test_run_returns_at_once_and_events_tell_the_story_under_one_run_id(lab):
    own = []
    flow = {"nodes": [{"loop": {"times": 1}, "flow": [{"subflow": {"nodes": [lab.say("x")]}}]}]}
    handle = lab.runner().run(flow, on_event=own.append)
    assert (handle.status, lab.calls) == ("running", [])
    await handle.get_result()
    assert own == lab.events
    assert {event.run_id for event in own} == {handle.run_id}
    story = [event.type for event in own if event.type != "checkpoint"]
    assert story == ["flowStart", "loopIteration", "stepStart", "stepEnd", "flowEnd"]
    assert lab.of_type("stepEnd")[0].path == ("nodes", 0, "flow", 0, "subflow", "nodes", 0)
    assert (lab.of_type("stepStart")[0].input, lab.of_type("stepEnd")[0].output) == ("x", "x")


async def test_a_subscriber_hears_every_run_until_it_unsubscribes(lab):
    heard = []
    runner = lab.runner()
    under_way = runner.run({"nodes": [HOLD]})
    unsubscribe = runner.subscribe(heard.append)
    lab.release.set()
    await under_way.get_result()
    unsubscribe()
    await runner.run({"nodes": []}).get_result()
    assert {event.run_id for event in heard} == {under_way.run_id}


async def test_throwing_listeners_plain_or_async_are_contained(lab, caplog):
    async def later(event):
        raise RuntimeError("async listener")

    runner = lab.runner(on_event=lambda event: 1 / 0)
    result = await runner.run({"nodes": [lab.say("x")]}, on_event=later).get_result()
    await lab.settle()
    assert result.status == "completed"
    assert "ZeroDivisionError" in caplog.text
    assert "async listener" in caplog.text


async def test_pause_lets_the_step_in_flight_finish_and_holds_the_next(lab):
    handle = lab.runner().run({"nodes": [HOLD, lab.say("next")]})
    await lab.entered.wait()
    handle.pause()
    lab.release.set()
    await lab.settle()
    assert (handle.status, lab.calls, handle.get_snapshot()["context"]["steps"]) == (
        "paused",
        [],
        {"hold": None},
    )
    handle.resume()
    assert (await handle.get_result()).status == handle.status == "completed"
    assert [event.type for event in lab.events if event.type in ("paused", "resumed")] == [
        "paused",
        "resumed",
    ]


async def test_cancel_is_immediate_and_runs_neither_catch_nor_finally(lab):
    handle = lab.runner().run(
        {"nodes": [{"try": [HOLD], "catch": [lab.say("c")], "finally": [lab.say("f")]}]}
    )
    await lab.entered.wait()
    handle.cancel("left")
    result = await handle.get_result()
    assert (result.status, result.reason, lab.calls, lab.aborted) == ("cancelled", "left", [], [True])
    assert lab.events[-1].type == "flowEnd"


async def test_cancel_works_before_the_start_while_paused_and_from_inside_a_step(lab):
    runner = lab.runner(lambda b: b.register_step("quit", lambda i, c, context: inside.cancel()))
    early, paused = runner.run({"nodes": [lab.say("x")]}), runner.run({"nodes": [lab.say("x")]})
    inside = runner.run({"nodes": [{"step": "quit"}, lab.say("x")]})
    early.cancel()
    paused.pause()
    await lab.settle()
    paused.cancel()
    assert [(await handle.get_result()).status for handle in (early, paused, inside)] == ["cancelled"] * 3
    assert (lab.calls, len(lab.of_type("flowEnd"))) == ([], 3)


async def test_a_handler_that_swallows_the_cancel_cannot_revive_the_run(lab):
    async def stubborn(given, config, context):
        lab.entered.set()
        try:
            await asyncio.sleep(60)
        except asyncio.CancelledError:
            await lab.release.wait()

    handle = lab.runner(lambda b: b.register_step("s", stubborn)).run(
        {"nodes": [{"step": "s"}, lab.say("x")]}
    )
    await lab.entered.wait()
    handle.cancel()
    assert (await handle.get_result()).status == "cancelled"
    lab.release.set()
    await lab.settle()
    assert (lab.calls, lab.events[-1].type) == ([], "flowEnd")


async def test_an_external_signal_cancels_the_run(lab):
    signal = asyncio.Event()
    handle = lab.runner().run({"nodes": [HOLD]}, signal=signal)
    await lab.entered.wait()
    signal.set()
    assert (await handle.get_result()).status == "cancelled"
    assert (
        await lab.runner().run({"nodes": [lab.say("x")]}, signal=signal).get_result()
    ).status == "cancelled"


async def test_an_abandoned_run_reports_no_end_so_its_snapshot_is_kept(lab):
    handle = lab.runner().run({"nodes": [HOLD]})
    await lab.entered.wait()
    handle.abandon()
    await lab.settle()
    assert (lab.aborted, lab.of_type("flowEnd")) == ([True], [])


async def test_busy_runs_share_the_loop_and_each_gets_its_turn(lab):
    runner = lab.runner(on_event=None)
    endless = {"nodes": [{"loop": {"while": "true"}, "flow": [{"assign": {"n": "vars.n + 1"}}]}]}
    handles = [runner.run(endless, vars={"n": 0}) for _ in range(40)]
    while not all(handle.get_snapshot()["context"]["vars"]["n"] for handle in handles):
        await asyncio.sleep(0.01)
    for handle in handles:
        handle.cancel()
    assert {(await handle.get_result()).status for handle in handles} == {"cancelled"}


async def test_heartbeats_fire_in_mid_step_even_for_a_plain_handler_and_stop_with_the_run(lab):
    def until_two_beats(given, config, context):
        while len(lab.of_type("heartbeat")) < 2:
            time.sleep(0.002)

    runner = lab.runner(lambda b: b.register_step("long", until_two_beats), heartbeat_ms=5)
    await runner.run({"nodes": [{"step": "long"}]}).get_result()
    await asyncio.sleep(0.03)
    assert lab.events[-1].type == "flowEnd"


async def test_a_queue_runs_one_at_a_time_in_order_and_blocks_no_other(lab):
    runner = lab.runner()
    flow = {"queue": "cart", "nodes": [{"step": "echo", "input": "input"}, HOLD]}
    queued = [runner.run(flow, n) for n in range(3)]
    runner.run(flow, "elsewhere", queue="other")
    await lab.settle()
    assert (lab.calls, [handle.status for handle in queued]) == (
        [0, "elsewhere"],
        ["running", "queued", "queued"],
    )
    assert queued[1].run_id in [event.run_id for event in lab.of_type("queued")]
    lab.release.set()
    await queued[-1].get_result()
    assert lab.calls == [0, "elsewhere", 1, 2]


async def test_cancel_leaves_a_queue_at_once_and_pause_keeps_the_place(lab):
    runner = lab.runner()
    runner.run({"nodes": [HOLD]}, queue="q")
    cancelled, paused, last = (runner.run({"nodes": [lab.say(name)]}, queue="q") for name in "cpl")
    await lab.settle()
    cancelled.cancel()
    paused.pause()
    assert (await cancelled.get_result()).status == "cancelled"
    lab.release.set()
    await lab.settle()
    assert (paused.status, last.status, lab.calls) == ("paused", "queued", [])
    paused.resume()
    await last.get_result()
    assert lab.calls == ["p", "l"]


async def test_subflows_never_enter_queues(lab):
    result = await lab.run({"subflow": {"queue": "q", "nodes": [lab.say("x")]}}, queue="q")
    assert (result.status, len(lab.of_type("queued"))) == ("completed", 1)


async def test_an_adapter_shares_its_queues_with_other_code(lab):
    blocker = ExecutionBlocker()
    outside = asyncio.create_task(blocker.run("cart", lab.release.wait))
    handle = lab.runner(queue_adapter=blocker).run({"nodes": []}, queue="cart")
    await lab.settle()
    assert handle.status == "queued"
    lab.release.set()
    assert ((await handle.get_result()).status, await outside) == ("completed", True)


async def test_a_failing_adapter_fails_the_run(lab):
    class Down:
        async def run(self, queue_id, work):
            raise ConnectionError("broker is down")

    result = await lab.runner(queue_adapter=Down()).run({"nodes": []}, queue="q").get_result()
    assert "broker is down" in result.error.message
