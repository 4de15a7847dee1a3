import asyncio
import sys
import threading

import pytest


async def test_strings_in_an_input_are_expressions_at_any_depth_and_other_values_are_literals(lab):
    given = {"id": "input.id", "source": "'app'", "limit": 10, "deep": [{"x": "input.id + 1"}, None, True]}
    await lab.run({"step": "echo", "input": given}, given={"id": 4})
    assert lab.calls == [{"id": 4, "source": "app", "limit": 10, "deep": [{"x": 5}, None, True]}]


async def test_output_lands_under_the_id_or_else_the_name_and_the_context_is_the_default_output(lab):
    result = await lab.run(lab.say("a"), lab.say("b", id="second"), given=1)
    assert result.output == {"input": 1, "steps": {"echo": "a", "second": "b"}, "vars": {}}


async def test_a_handler_gets_its_static_config_and_its_context(lab):
    def describe(given, config, context):
        return [config, context.run_id, context.step_id, list(context.path), context.attempt]

    runner = lab.runner(lambda b: b.register_step("describe", describe))
    handle = runner.run(
        {"nodes": [{"step": "describe", "id": "d", "config": {"a": "input.x"}}], "output": "steps.d"}
    )
    assert (await handle.get_result()).output == [{"a": "input.x"}, handle.run_id, "d", ["nodes", 0], 1]


async def test_a_failure_has_kind_path_step_and_cause(lab):
    error = (await lab.run(lab.say("a"), {"step": "boom", "id": "b", "input": "'no'"})).error
    assert (error.kind, error.message, error.path, error.step_id) == ("step", "no", ("nodes", 1), "b")
    assert isinstance(error.cause, ValueError)
    assert "cause" not in error.to_dict()


async def test_a_broken_expression_names_its_field_and_the_values_it_saw(lab):
    loop = {"loop": {"forEach": "input"}, "flow": [{"step": "echo", "input": {"n": "1 / loop.item.by"}}]}
    error = (await lab.run(loop, given=[{"by": 1}, {"by": 0}])).error
    assert (error.kind, error.field, error.expression) == ("expression", "input.n", "1 / loop.item.by")
    assert error.values == {"loop.item.by": 0}
    assert error.iterations == (("nodes.0", 1, {"by": 0}),)


@pytest.mark.parametrize(
    ("backoff", "delays"), [("fixed", [2, 2, 2]), ("linear", [2, 4, 6]), ("exponential", [2, 4, 8])]
)
async def test_retries_back_off_and_keep_their_execution_key(lab, backoff, delays):
    result = await lab.run({"step": "boom", "retry": {"attempts": 3, "delay": 2, "backoff": backoff}})
    assert result.status == "failed"
    assert [event.delay for event in lab.of_type("stepRetry")] == delays
    assert len(lab.keys) == 4
    assert len(set(lab.keys)) == 1


async def test_a_retry_that_succeeds_completes_the_step(lab):
    runner = lab.runner(lambda b: b.register_step("flaky", lambda i, c, context: 6 // (context.attempt - 1)))
    flow = {"nodes": [{"step": "flaky", "retry": {"attempts": 5}}], "output": "steps.flaky"}
    assert (await runner.run(flow).get_result()).output == 6


async def test_a_skipped_error_throws_nothing_and_clears_the_earlier_output(lab):
    body = [lab.say("old", id="x"), {"step": "boom", "id": "x", "onError": "skip"}]
    result = await lab.run({"try": body, "catch": [lab.say("caught")]})
    assert (result.status, result.context["steps"], lab.calls) == ("completed", {"x": None}, ["old"])


async def test_a_timeout_cancels_the_handler_and_sets_its_signal(lab):
    result = await lab.run({"step": "hold", "timeout": 10})
    assert (result.error.kind, lab.aborted) == ("timeout", [True])


async def test_a_handlers_own_timeout_error_is_a_step_error(lab):
    async def impatient(given, config, context):
        raise TimeoutError("theirs")

    runner = lab.runner(lambda b: b.register_step("impatient", impatient))
    assert (
        await runner.run({"nodes": [{"step": "impatient", "timeout": 5000}]}).get_result()
    ).error.kind == "step"


async def test_the_default_timeout_applies_to_plain_handlers_and_a_node_overrides_it(lab):
    stopped = threading.Event()

    def blocking(given, config, context):
        if context.signal.wait(given):
            stopped.set()

    runner = lab.runner(lambda b: b.register_step("blocking", blocking), default_step_timeout=20)
    assert (
        await runner.run({"nodes": [{"step": "blocking", "input": 30}]}).get_result()
    ).error.kind == "timeout"
    assert await asyncio.to_thread(stopped.wait, 10)
    patient = {"nodes": [{"step": "blocking", "input": 0.06, "timeout": 30_000}]}
    assert (await runner.run(patient).get_result()).status == "completed"


async def test_a_handler_that_ignores_its_timeout_cannot_hold_the_run(lab):
    async def stubborn(given, config, context):
        try:
            await asyncio.sleep(60)
        except asyncio.CancelledError:
            await lab.release.wait()

    runner = lab.runner(lambda b: b.register_step("stubborn", stubborn))
    assert (
        await runner.run({"nodes": [{"step": "stubborn", "timeout": 5}]}).get_result()
    ).error.kind == "timeout"
    lab.release.set()


async def test_a_stray_cancellation_inside_a_handler_fails_only_the_step(lab):
    async def stray(given, config, context):
        raise asyncio.CancelledError

    runner = lab.runner(lambda b: b.register_step("stray", stray))
    assert (await runner.run({"nodes": [{"step": "stray"}]}).get_result()).error.kind == "step"


async def test_handlers_cannot_change_the_context_the_config_or_each_others_data(lab):
    kept = {"items": [1]}

    def meddle(given, config, context):
        given["items"].append("meddled")
        config["seen"].append(1)
        kept["items"].append(len(config["seen"]))
        return kept

    step = {"step": "meddle", "input": "input", "config": {"seen": []}}
    runner = lab.runner(lambda b: b.register_step("meddle", meddle))
    result = await runner.run(
        {"nodes": [{**step, "id": "a"}, {**step, "id": "b"}]}, {"items": []}
    ).get_result()
    assert result.context["input"] == {"items": []}
    assert result.context["steps"] == {"a": {"items": [1, 1]}, "b": {"items": [1, 1, 1]}}


async def test_without_persistence_any_value_passes_through(lab):
    thing = object()
    assert (
        await lab.run({"step": "echo", "input": "input.x"}, given={"x": thing}, output="steps.echo")
    ).output is thing


@pytest.mark.parametrize("timeout", [None, 5_000])
@pytest.mark.parametrize("is_async", [False, True])
async def test_a_handler_that_calls_exit_fails_its_step_and_ends_nothing_else(lab, timeout, is_async):
    async def leave(*_):
        sys.exit("no such file")

    handler = leave if is_async else lambda *_: sys.exit("no such file")
    runner = lab.runner(lambda b: b.register_step("leave", handler), default_step_timeout=timeout)
    result = await runner.run({"nodes": [{"step": "leave"}]}).get_result()
    assert (result.status, result.error.kind) == ("failed", "step")
    assert "no such file" in result.error.message
