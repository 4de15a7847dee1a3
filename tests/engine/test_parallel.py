import asyncio

BOOM = {"step": "boom"}
HOLD = {"step": "hold"}


async def test_branches_overlap_see_the_context_as_of_the_start_and_merge_at_the_join(lab):
    first = [HOLD, {"assign": {"user.a": "vars.b ?? 'unseen'"}}]
    second = [{"assign": {"b": "vars.start + 1"}}, lab.say("second")]
    handle = lab.runner().run({"nodes": [{"parallel": [first, second]}]}, vars={"start": 1})
    await lab.settle()
    assert lab.calls == ["second"]
    lab.release.set()
    context = (await handle.get_result()).context
    assert context["vars"] == {"start": 1, "user": {"a": "unseen"}, "b": 2}
    assert context["steps"] == {"hold": None, "echo": "second"}


async def test_fail_fast_aborts_the_others_and_merges_nothing(lab):
    result = await lab.run({"parallel": [[lab.say("done")], [BOOM], [HOLD]]})
    assert (result.error.kind, [error.step_id for error in result.error.branch_errors]) == (
        "parallel",
        ["boom"],
    )
    assert (result.context["steps"], lab.aborted) == ({}, [True])


async def test_settle_all_merges_the_successes_and_reports_every_failure_to_catch(lab):
    branches = [[{**BOOM, "id": "a"}], [lab.say("fine")], [{**BOOM, "id": "b"}]]
    report = {"assign": {"report": "[steps.echo, ...error.branchErrors.map(e => e.stepId)]"}}
    result = await lab.run({"try": [{"parallel": branches, "settle": "all"}], "catch": [report]})
    assert result.context["vars"]["report"] == ["fine", "a", "b"]


async def test_cancel_aborts_every_branch(lab):
    branches = [[{**HOLD, "id": "a"}], [{**HOLD, "id": "b"}]]
    handle = lab.runner().run({"nodes": [{"parallel": branches, "settle": "all"}]})
    await lab.settle()
    handle.cancel()
    assert ((await handle.get_result()).status, lab.aborted) == ("cancelled", [True, True])


async def test_a_plain_finish_ends_only_its_branch(lab):
    await lab.run({"parallel": [[{"finish": True}, BOOM], [lab.say("sibling")]]}, lab.say("after"))
    assert lab.calls == ["sibling", "after"]


async def test_a_tagged_finish_awaits_the_others_and_unwinds_after_the_join(lab):
    asyncio.get_running_loop().call_later(0.01, lab.release.set)
    branches = [[{"finish": {"tag": "root", "output": "7"}}], [HOLD, lab.say("slow")]]
    result = await lab.run({"parallel": branches}, BOOM, tag="root")
    assert (result.output, result.finished_by, result.context["steps"]["echo"]) == (7, "root", "slow")


async def test_restore_spares_ended_branches_failed_ones_too_and_restarts_the_rest(lab):
    branches = [[lab.say("done", id="a")], [BOOM], [lab.say("again", id="b"), HOLD]]
    handle = lab.runner().run({"nodes": [{"parallel": branches, "settle": "all"}]})
    await lab.settle()
    snapshot, first_keys = lab.snapshots()[-1], list(lab.keys)
    handle.abandon()
    lab.keys.clear()
    lab.release.set()
    result = await lab.runner().restore(snapshot).get_result()
    assert lab.keys == first_keys[2:]
    assert (result.context["steps"]["a"], len(result.error.branch_errors)) == ("done", 1)


async def test_a_suspending_branch_lets_its_siblings_finish_and_they_do_not_run_again(lab):
    ready = []
    register = lambda b: b.register_step("nap", lambda i, c, context: ready or context.suspend())  # noqa: E731
    asyncio.get_running_loop().call_later(0.01, lab.release.set)
    flow = {"nodes": [{"parallel": [[{"step": "nap"}], [HOLD, lab.say("once")]]}]}
    suspended = await lab.runner(register).run(flow).get_result()
    ready.append(True)
    assert (await lab.runner(register).restore(suspended.snapshot).get_result()).status == "completed"
    assert lab.calls == ["once"]
