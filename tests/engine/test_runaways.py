"""Data and code that get out of hand end one run, clearly, and nothing else."""

import asyncio
import gc
import json

import pytest

from flowstudio import FlowValidationError, create_flow_runner


def endless_values():
    loop, deep = [], []
    loop += [loop, loop]
    for _ in range(5000):
        deep = [deep]
    return [pytest.param(loop, id="itself"), pytest.param(deep, id="deep")]


@pytest.mark.parametrize("value", endless_values())
async def test_an_endless_input_variable_or_result_is_refused(value):
    runner = create_flow_runner(lambda b: b.register_step("give", lambda *_: value))
    for options in ({"input": value}, {"vars": {"a": value}}):
        with pytest.raises(FlowValidationError, match="200 levels"):
            runner.run({"nodes": []}, **options)
    result = await runner.run({"nodes": [{"step": "give"}]}).get_result()
    assert (result.error.kind, "200 levels" in result.error.message) == ("step", True)


WRAP = {"subflow": {"nodes": [], "output": "[input]"}, "input": "steps.s", "as": "s"}


@pytest.mark.parametrize(
    "node",
    [{"assign": {"a": "[vars.a]"}}, {"assign": {"a.b": "vars.a ?? {}"}}, {"assign": {"a": "vars"}}, WRAP],
)
async def test_a_value_nested_ever_deeper_fails_the_run_while_it_can_still_be_saved(lab, node):
    handle = lab.runner(on_event=None).run({"nodes": [{"loop": {"times": 5000}, "flow": [node]}]})
    result = await handle.get_result()
    assert "200 levels" in result.error.message
    assert json.dumps([result.context, handle.get_snapshot()])


async def test_a_value_that_doubles_on_every_pass_fails_the_run(lab):
    flow = {"nodes": [{"loop": {"times": 60}, "flow": [{"assign": {"a": "[vars.a, vars.a]"}}]}]}
    result = await lab.runner(on_event=None).run(flow).get_result()
    assert "vars.a holds more than 5,000,000" in result.error.message


async def test_a_list_may_keep_growing(lab):
    grow = {"loop": {"times": 1000}, "flow": [{"assign": {"a": "vars.a.concat([{n: loop.index}])"}}]}
    assert (await lab.run(grow, vars={"a": []}, output="vars.a.length")).output == 1000


@pytest.mark.parametrize("to", ["a.5", "a.name", "a.name.first"])
async def test_a_key_that_a_list_cannot_have_is_an_error_and_the_list_is_kept(lab, to):
    result = await lab.run({"assign": {to: "1"}}, vars={"a": [1, 2]})
    assert "vars.a is a list" in result.error.message
    assert result.context["vars"] == {"a": [1, 2]}


async def test_a_branch_that_ignores_its_abort_cannot_hold_a_failed_parallel(lab):
    async def stubborn(*_):
        while not lab.release.is_set():
            try:
                await lab.release.wait()
            except asyncio.CancelledError:
                continue

    flow = {"nodes": [{"parallel": [[{"step": "stubborn"}, lab.say("late")], [{"step": "boom"}]]}]}
    result = await lab.runner(lambda b: b.register_step("stubborn", stubborn)).run(flow).get_result()
    lab.release.set()
    await lab.settle()
    assert (result.error.kind, lab.calls) == ("parallel", [])


async def test_a_cancel_spares_an_adapters_worker_and_the_queue_goes_on(lab):
    jobs = asyncio.Queue()

    async def serve():
        while True:
            work, done = await jobs.get()
            done.set_result(await work())

    class Adapter:
        def run(self, queue_id, work):
            jobs.put_nowait((work, done := asyncio.get_running_loop().create_future()))
            return done

    worker = asyncio.create_task(serve())
    runner = lab.runner(queue_adapter=Adapter())
    first, second = (runner.run({"nodes": [node]}, queue="q") for node in ({"step": "hold"}, lab.say("next")))
    await lab.entered.wait()
    first.cancel()
    results = await asyncio.wait_for(asyncio.gather(first.get_result(), second.get_result()), 10)
    assert [result.status for result in results] == ["cancelled", "completed"]
    worker.cancel()


@pytest.mark.parametrize("returned", [lambda: None, lambda: asyncio.sleep(0)])
async def test_an_adapter_that_drops_its_work_fails_the_run(lab, returned):
    class Adapter:
        def run(self, queue_id, work):
            return returned()

    result = await lab.runner(queue_adapter=Adapter()).run({"nodes": []}, queue="q").get_result()
    assert "must await the work" in result.error.message


async def test_a_handler_that_fails_just_as_its_run_is_cancelled_leaves_no_stray_exception(lab):
    strays = []
    asyncio.get_running_loop().set_exception_handler(lambda loop, context: strays.append(context))

    async def both(*_):
        asyncio.get_running_loop().call_soon(handle.cancel)
        raise ValueError

    runner = lab.runner(lambda b: b.register_step("both", both))
    handle = runner.run({"nodes": [{"step": "both", "timeout": 60_000}]})
    assert (await handle.get_result()).status == "cancelled"
    await lab.settle()
    gc.collect()
    assert strays == []
