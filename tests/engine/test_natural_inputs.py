"""What a Python programmer would naturally pass is accepted, or refused with the reason."""

import asyncio
import json
import threading
from collections import ChainMap
from types import MappingProxyType

import pytest

import flowstudio
from flowstudio import FlowValidationError, create_flow_runner

HOLD = {"nodes": [{"step": "hold"}]}


async def test_a_config_may_be_made_of_tuples_and_mappings(lab):
    step = MappingProxyType({"step": "echo", "input": ("input.n", ChainMap({"m": "input.n + 1"}))})
    config = MappingProxyType({"nodes": (step,), "output": "steps.echo"})
    runner = lab.runner(lambda b: b.register_hook("h", ({"flow": "f"},)).register_flow("f", config))
    for handle in (runner.run(config, ChainMap({"n": 1})), runner.run_hook("h", {"n": 1})):
        assert (await handle.get_result()).output == [1, {"m": 2}]
    assert flowstudio.config_from_graph(flowstudio.graph_from_config(config))["output"] == "steps.echo"


async def test_strings_in_a_hooks_tuple_are_expressions(lab):
    entry = {"flow": {"nodes": [], "output": "input"}, "input": ("input.n", 2)}
    runner = lab.runner(lambda b: b.register_hook("h", [entry]))
    assert (await runner.run_hook("h", {"n": 1}).get_result()).output == [1, 2]


async def test_tuples_and_integer_keys_read_the_same_before_and_after_a_restore(lab):
    given = {"ids": (7, 8), "names": {7: "a", 8: "b"}}
    add = {"assign": {"s": "vars.s + input.names[loop.item] + input.names['7']"}}
    nodes = [{"loop": {"forEach": "input.ids"}, "flow": [add]}]
    assert (await lab.run(*nodes, given=given, vars={"s": ""}, output="vars.s")).output == "aaba"
    for snapshot in lab.snapshots():
        assert (await lab.runner(on_event=None).restore(snapshot).get_result()).output == "aaba"


async def test_a_list_inside_a_tuple_is_copied_too(lab):
    inner = [1]
    handle = lab.runner().run({"nodes": [], "output": "input"}, (inner,))
    inner.append(2)
    assert (await handle.get_result()).output == ([1],)


async def test_configs_whose_objects_print_alike_are_not_confused():
    class Secret:
        def __init__(self, text):
            self.text = text

        def __repr__(self):
            return "***"

    runner = create_flow_runner(lambda b: b.register_step("read", lambda _, config, ctx: config.text))
    for text in ("first", "second"):
        flow = {"nodes": [{"step": "read", "config": Secret(text)}], "output": "steps.read"}
        assert (await runner.run(flow).get_result()).output == text


def test_a_config_that_unfolds_without_end_is_refused_at_once(lab):
    huge = []
    for _ in range(60):
        huge = [huge, huge]
    issues = lab.runner().validate_flow({"nodes": [{"step": "echo", "config": huge}]}).issues
    assert [issue.code for issue in issues] == ["too-large"]


async def test_a_threading_event_cancels_a_run_and_any_other_signal_is_refused(lab):
    signal = threading.Event()
    handle = lab.runner().run(HOLD, signal=signal)
    await lab.entered.wait()
    signal.set()
    assert (await handle.get_result()).status == "cancelled"
    with pytest.raises(TypeError, match="signal"):
        lab.runner().run(HOLD, signal=True)


async def test_restore_takes_the_options_of_run_and_keeps_the_stored_vars(lab):
    await lab.run({"assign": {"n": "1"}})
    restored = lab.runner().restore(lab.snapshots()[-1], vars={"n": 0})
    assert (await restored.get_result()).context["vars"] == {"n": 1}
    with pytest.raises(FlowValidationError, match="a dict, not str"):
        lab.runner().restore(json.dumps(lab.snapshots()[0]))


def test_the_mode_may_be_given_by_position(lab):
    runner = lab.runner()
    runner.apply_config({"flows": {"a": {"nodes": []}}})
    runner.apply_config({}, "replace")
    assert not runner.validate_flow("a").valid


@pytest.mark.parametrize("option", [{"heartbeat_ms": -1}, {"default_step_timeout": "5s"}])
def test_a_duration_that_is_no_number_of_milliseconds_is_refused(option):
    with pytest.raises(ValueError, match="milliseconds"):
        create_flow_runner(**option)


async def test_a_source_may_be_a_dict_and_its_brief_changes_on_a_thread_are_not_missed(lab):
    state, listeners = {"on": False}, []
    source = {"get_snapshot": lambda: state, "subscribe": listeners.append}
    entry = {"when": "sources.s.on", "flow": {"nodes": [lab.say("fired")]}}
    runner = lab.runner(lambda b: b.register_source("s", source).register_background_flows("g", [entry]))
    runner.start_background_flows("g")

    def flicker():
        for on in (True, False):
            state["on"] = on
            listeners[0](state)

    thread = threading.Thread(target=flicker)
    thread.start()
    thread.join()
    await lab.settle()
    runner.stop_all_background_flows()
    assert lab.calls == ["fired"]


async def test_a_predicate_that_returns_a_coroutine_fails_instead_of_counting_as_true(lab):
    runner = lab.runner(lambda b: b.register_condition("p", lambda _: asyncio.sleep(0, False)))
    result = await runner.run({"nodes": [{"if": [{"when": "$p", "flow": []}]}]}).get_result()
    assert "cannot be async" in result.error.message


def test_every_function_of_a_graph_takes_its_json():
    config = {"nodes": [{"assign": {"a": "1"}}]}
    graph = flowstudio.graph_from_config(config)
    data = flowstudio.dump_graph(graph)
    for form in (data, json.dumps(data)):
        assert flowstudio.validate_graph(form) == []
        assert not flowstudio.graphs_differ(form, graph)
        assert flowstudio.canonical_graph(form) == flowstudio.canonical_graph(graph)
        assert flowstudio.dump_graph(flowstudio.expand_flow_calls(form)) == data
        assert flowstudio.config_from_graph(form) == config
    assert [issue.code for issue in flowstudio.validate_graph({"nodes": 5})] == ["unreadable-graph"]
