import json

import pytest

from flowstudio import FlowValidationError, create_flow_runner

HOLD = {"step": "hold"}


async def test_a_checkpoint_follows_every_node_and_never_changes_afterwards(lab):
    grow = {"assign": {"items": "vars.items.concat([loop.index])"}}
    result = await lab.run({"loop": {"times": 2}, "flow": [grow]}, vars={"items": []})
    result.context["vars"]["items"].append("meddled")
    seen = [snapshot["context"]["vars"]["items"] for snapshot in lab.snapshots()]
    assert seen == [[], [], [0], [0], [0, 1], [0, 1]]


async def test_a_snapshot_is_self_contained_and_only_the_step_in_flight_runs_again(lab):
    inner = {"nodes": [lab.say("before"), HOLD, lab.say("after")], "output": "'old'"}
    outer = {"queue": "q", "nodes": [{"subflow": "inner", "as": "inner"}], "output": "steps.inner"}
    handle = lab.runner(lambda b: b.register_flow("outer", outer).register_flow("inner", inner)).run("outer")
    await lab.entered.wait()
    snapshot = json.loads(json.dumps(handle.get_snapshot()))
    handle.abandon()
    assert snapshot == lab.snapshots()[-1]
    assert (snapshot["version"], snapshot["flowName"], snapshot["queue"]) == (1, "outer", "q")
    assert (snapshot["config"], snapshot["flows"], snapshot["status"]) == (outer, {"inner": inner}, "running")

    lab.release.set()
    restored = lab.runner(lambda b: b.register_flow("inner", {"nodes": [], "output": "'new'"})).restore(
        snapshot
    )
    assert (restored.run_id, (await restored.get_result()).output) == (handle.run_id, "old")
    assert lab.calls == ["before", "after"]
    assert lab.keys[1] == lab.keys[2]
    assert len(lab.of_type("flowRestore")) == 1


async def test_a_paused_snapshot_restores_paused_and_guards_are_not_checked_again(lab):
    allowed = [True]
    register = lambda b: b.register_condition("allowed", lambda context: allowed[0])  # noqa: E731
    handle = lab.runner(register).run({"guards": [{"validate": "$allowed"}], "nodes": [HOLD]})
    await lab.entered.wait()
    handle.pause()
    allowed[0] = False
    restored = lab.runner(register).restore(handle.get_snapshot())
    lab.release.set()
    await lab.settle()
    assert restored.status == "paused"
    restored.resume()
    assert (await restored.get_result()).status == "completed"


async def test_a_run_saved_before_its_guards_were_checked_does_not_escape_them(lab):
    handle = lab.runner().run({"guards": [{"validate": "false"}], "nodes": []}, queue="q")
    assert (await lab.runner().restore(handle.get_snapshot()).get_result()).status == "rejected"


async def test_restore_refuses_other_versions_missing_code_and_damage(lab):
    await lab.run(lab.say("x"))
    snapshot = lab.snapshots()[0]
    with pytest.raises(FlowValidationError, match="echo"):
        create_flow_runner().restore(snapshot)
    lost = [{"next": "nowhere", "laps": 0, "roots": {}}]
    for bad in (
        None,
        {},
        {**snapshot, "version": 2},
        {**snapshot, "cursor": lost},
        {**snapshot, "context": 3},
    ):
        with pytest.raises(FlowValidationError, match="snapshot"):
            lab.runner().restore(bad)


async def test_suspend_freezes_the_run_past_every_catch_frees_its_queue_and_reruns_the_step(lab):
    replies = {}

    def await_reply(given, config, context):
        try:
            return replies.get(context.execution_key) or context.suspend("no reply")
        except Exception:
            return "swallowed"
        finally:
            lab.keys.append(context.execution_key)

    step = {"step": "reply", "retry": {"attempts": 2}, "onError": "skip", "timeout": 60_000}
    flow = {"queue": "q", "nodes": [{"try": [step], "catch": [lab.say("c")], "finally": [lab.say("f")]}]}
    runner = lab.runner(lambda b: b.register_step("reply", await_reply))
    result = await runner.run(flow).get_result()
    assert (result.status, result.reason, lab.calls, lab.of_type("flowEnd")) == (
        "suspended",
        "no reply",
        [],
        [],
    )
    assert lab.of_type("suspended")[0].snapshot == result.snapshot

    replies[lab.keys[0]] = "paid"
    done = await runner.restore(json.loads(json.dumps(result.snapshot))).get_result()
    assert (done.context["steps"]["reply"], lab.calls, len(lab.of_type("queued"))) == ("paid", ["f"], 2)


async def test_a_run_saved_in_its_queue_carries_its_guards_and_their_side_flows(lab):
    runner = lab.runner()
    runner.apply_config(
        {
            "guards": {"g": {"validate": "false", "onFailure": "sorry"}},
            "flows": {"sorry": {"nodes": [{"subflow": "say"}]}, "say": {"nodes": [lab.say("sorry")]}},
        }
    )
    handle = runner.run({"nodes": [], "guards": ["g"]}, queue="q")
    snapshot = json.loads(json.dumps(handle.get_snapshot()))
    handle.abandon()
    assert (await lab.runner().restore(snapshot).get_result()).guard == "g"
    await lab.settle()
    assert lab.calls == ["sorry"]


async def test_runs_started_by_a_hook_a_guard_or_a_source_can_be_restored(lab):
    def flow(text, **more):
        return {"nodes": [lab.say(text)], "output": "steps.echo", **more}

    guarded = flow("hook", guards=[{"validate": "true", "onSuccess": flow("guard")}])
    runner = lab.runner(
        lambda b: (
            b.register_hook("h", [{"flow": guarded}])
            .register_source("s", {"get_snapshot": lambda: True, "subscribe": lambda _: None})
            .register_background_flows("g", [{"when": "sources.s", "flow": flow("source")}])
        )
    )
    runner.run_hook("h")
    runner.start_background_flows("g")
    await lab.settle()
    fresh = lab.runner(on_event=None)
    outputs = {(await fresh.restore(snapshot).get_result()).output for snapshot in lab.snapshots()}
    assert outputs == {"hook", "guard", "source"}


async def test_a_restored_run_waits_its_turn_in_its_queue(lab):
    await lab.run(lab.say("again"), queue="q")
    runner = lab.runner()
    runner.run({"nodes": [{"step": "hold"}], "queue": "q"})
    restored = runner.restore(lab.snapshots()[0])
    await lab.settle()
    assert (restored.status, lab.calls) == ("queued", ["again"])
    lab.release.set()
    await restored.get_result()
    assert lab.calls == ["again", "again"]
