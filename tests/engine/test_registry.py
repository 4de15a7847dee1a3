"""The builder, guards, hooks, background flows, apply_config and validate_flow."""

import subprocess
import sys

import pytest

from flowstudio import FlowValidationError, create_flow_runner


def saying(text):
    return {"nodes": [{"step": "echo", "input": repr(text)}]}


def with_flows(builder, *names):
    for name in names:
        builder.register_flow(name, saying(name))
    return builder


def test_the_library_loads_no_qt():
    code = "import sys, flowstudio; flowstudio.create_flow_runner(); assert 'PySide6' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_broken_registration_fails_at_creation_and_names_its_place():
    with pytest.raises(FlowValidationError) as raised:
        create_flow_runner(lambda b: b.register_flow("f", {"nodes": [{"step": "missing"}]}))
    assert (raised.value.issues[0].code, raised.value.issues[0].path[:4]) == (
        "unknown-step",
        ("flows", "f", "nodes", 0),
    )
    with pytest.raises(FlowValidationError, match="nowhere"):
        create_flow_runner(lambda b: b.register_hook("h", [{"flow": "nowhere"}]))
    with pytest.raises(FlowValidationError, match="twice"):
        create_flow_runner(lambda b: b.register_step("s", print).register_step("s", print))


def test_code_is_frozen_once_the_runner_exists():
    builders = []
    create_flow_runner(builders.append)
    with pytest.raises(RuntimeError, match="frozen"):
        builders[0].register_step("late", print)


async def test_run_refuses_an_unknown_name_or_a_broken_config_at_once(lab):
    for flow in ("nowhere", {"nodes": [{"assign": {"x": "stpes.a"}}]}):
        with pytest.raises(FlowValidationError):
            lab.runner().run(flow)


async def test_validation_is_remembered_but_follows_a_mutated_config_and_a_changed_registry(lab):
    runner = lab.runner()
    config = {"nodes": [{"step": "echo", "input": 1}]}
    await runner.run(config).get_result()
    config["nodes"][0]["input"] = True
    await runner.run(config).get_result()
    assert [type(value) for value in lab.calls] == [int, bool]
    config["nodes"].append({"subflow": "later"})
    first, second = runner.validate_flow(config), runner.validate_flow(config)
    assert (first.valid, first.issues[0].severity) == (False, "error")
    assert first.issues[0] is second.issues[0]
    runner.apply_config({"flows": {"later": {"nodes": []}}})
    assert runner.validate_flow(config).valid


def test_validate_flow_never_raises(lab):
    circular = {"nodes": []}
    circular["nodes"].append({"subflow": circular})
    for junk in (None, 3, "nowhere", [], {}, {"nodes": 3}, {"nodes": [None]}, {"edges": 3}, circular):
        assert not lab.runner().validate_flow(junk).valid


async def test_the_first_failing_guard_rejects_and_only_its_side_flow_runs(lab):
    def register(builder):
        with_flows(builder, "passed", "refused")
        builder.register_guard("open", {"validate": "true", "onSuccess": "passed"})
        builder.register_guard(
            "session", {"validate": "input.id", "skipWhen": "vars.guest", "onFailure": "refused"}
        )
        builder.register_flow("shop", {**saying("shop"), "guards": ["open", "session"]})

    runner = lab.runner(register)
    result = await runner.run("shop", {}).get_result()
    await lab.settle()
    assert (result.status, result.guard, lab.calls) == ("rejected", "session", ["refused"])
    assert len({event.run_id for event in lab.of_type("flowEnd")}) == 2
    lab.calls.clear()
    await runner.run("shop", {}, vars={"guest": True}).get_result()
    await lab.settle()
    assert sorted(lab.calls) == ["passed", "shop"]


async def test_guards_are_checked_once_the_queue_is_acquired(lab):
    runner = lab.runner(lambda b: b.register_condition("released", lambda context: lab.release.is_set()))
    runner.run({"nodes": [{"step": "hold"}]}, queue="q")
    handle = runner.run({"guards": [{"validate": "$released"}], "nodes": []}, queue="q")
    await lab.settle()
    lab.release.set()
    assert (await handle.get_result()).status == "completed"


async def test_a_hook_runs_its_first_match_or_nothing(lab):
    mapped = {
        "when": "input.n > 1",
        "flow": {"nodes": [], "output": "input"},
        "input": {"twice": "input.n * 2"},
    }
    runner = lab.runner(
        lambda b: (
            with_flows(b, "fallback")
            .register_hook("h", [mapped, {"flow": "fallback"}])
            .register_hook("picky", [mapped])
        )
    )
    assert (await runner.run_hook("h", {"n": 2}).get_result()).output == {"twice": 4}
    assert lab.calls == []
    assert (await runner.run_hook("h", {"n": 0}).get_result()).context["input"] == {"n": 0}
    assert (runner.run_hook("picky", {"n": 0}), runner.run_hook("unknown")) == (None, None)


async def test_apply_config_is_atomic_merges_and_replaces(lab):
    runner = lab.runner(lambda b: with_flows(b, "built"))
    for bad in (
        {"flows": {"new": saying("new"), "bad": {"nodes": [{}]}}},
        {"steps": {}},
        {"flows": []},
        None,
    ):
        with pytest.raises(FlowValidationError):
            runner.apply_config(bad)
    assert not runner.validate_flow("new").valid
    runner.apply_config({"flows": {"new": saying("new"), "built": saying("overridden")}})
    await runner.run("built").get_result()
    runner.apply_config({}, mode="replace")
    await runner.run("built").get_result()
    assert (lab.calls, runner.validate_flow("new").valid) == (["overridden", "built"], False)


async def test_a_run_keeps_the_version_that_it_began_with(lab):
    main = {"nodes": [{"step": "hold"}, {"subflow": "old"}]}
    runner = lab.runner(lambda b: with_flows(b, "old").register_flow("main", main))
    handle = runner.run("main")
    await lab.entered.wait()
    runner.apply_config({"flows": {"old": saying("new")}})
    lab.release.set()
    await handle.get_result()
    assert lab.calls == ["old"]


class Source:
    def __init__(self, value):
        self.value = value
        self.listeners = []

    def get_snapshot(self):
        return self.value

    def subscribe(self, on_change):
        self.listeners.append(on_change)
        return lambda: self.listeners.remove(on_change)

    async def become(self, lab, *values):
        for self.value in values:
            for listener in list(self.listeners):
                listener()
            await lab.settle()


def watching(lab, source, *more_nodes, **options):
    flow = {"nodes": [{"step": "echo", "input": "input"}, *more_nodes]}
    entry = {"when": "sources.n > 0", "flow": flow, "input": "sources.n", **options}
    runner = lab.runner(lambda b: b.register_source("n", source).register_background_flows("g", [entry]))
    runner.start_background_flows("g")
    return runner, entry


@pytest.mark.parametrize(("options", "expected"), [({}, [1, 3]), ({"mode": "level"}, [1, 2, 3])])
async def test_edge_fires_when_the_condition_turns_true_and_level_while_it_is(lab, options, expected):
    source = Source(1)
    watching(lab, source, **options)
    await lab.settle()
    await source.become(lab, 2, 0, 3)
    assert lab.calls == expected


@pytest.mark.parametrize(
    ("concurrent", "started", "cancelled"), [("skip", [1], 0), ("restart", [1, 2], 1), ("allow", [1, 2], 0)]
)
async def test_a_second_firing_skips_restarts_or_overlaps_and_stop_cancels(
    lab, concurrent, started, cancelled
):
    source = Source(0)
    runner, _ = watching(lab, source, {"step": "hold"}, mode="level", concurrent=concurrent)
    await source.become(lab, 1, 2)
    assert (lab.calls, len(lab.aborted)) == (started, cancelled)
    runner.stop_all_background_flows()
    await lab.settle()
    assert (len(lab.aborted), source.listeners) == (len(started), [])


async def test_starting_twice_subscribes_once_and_only_changed_started_groups_restart(lab):
    source = Source(0)
    runner, entry = watching(lab, source)
    runner.start_background_flows("g")
    await source.become(lab, 1)
    runner.apply_config({"backgroundFlows": {"g": [entry]}})
    runner.apply_config({"backgroundFlows": {"g": [{**entry, "input": "'changed'"}], "idle": [entry]}})
    await lab.settle()
    assert (lab.calls, len(source.listeners)) == ([1, "changed"], 1)
