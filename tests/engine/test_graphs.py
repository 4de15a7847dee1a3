"""What only a drawn graph can say: error outlets, cycles, groups, blocks, and the journal's side of a run."""

import dataclasses
import json
from typing import Annotated

import pytest
from pydantic import BaseModel

from flowstudio import BlockError, FlowValidationError, Routed, block, parse_graph
from flowstudio.engine.setup import RunSetup
from flowstudio.graph.catalog import CATALOG
from flowstudio.graph.fields import Data, FilePath, ItemExpression, Mark, Text, Url


def graph(nodes, *edges, output=""):
    """Nodes are `id: (type, config)`, after a trigger `t`. An edge is "source target [branch]"."""
    nodes = {"t": ("trigger", {"output": output}), **nodes}
    return {
        "nodes": [{"id": key, "type": kind, "config": config} for key, (kind, config) in nodes.items()],
        "edges": [dict(zip(("source", "target", "branch"), edge.split(), strict=False)) for edge in edges],
    }


def echo(expression, **more):
    return "step", {"step": "echo", "input": expression, **more}


def assign(to, expression):
    return "assign", {"mappings": [{"to": to, "from": expression}]}


def case(when):
    return "if", {"cases": [{"label": "yes", "when": when}]}


class ProbeConfig(BaseModel):
    text: Annotated[Text, Mark.ESSENTIAL] = ""
    url: Url = ""
    path: FilePath = ""
    data: Data = None
    pick: ItemExpression = ""


@pytest.fixture
def probe(lab, tmp_path):
    @block("test.probe", outlets=("aside",))
    async def run(config: ProbeConfig, context):
        await context.once("first", lambda: lab.calls.append("once"))
        if config.text == "fail":
            raise BlockError("asked to", field="text")
        if config.text == "aside":
            return Routed("aside", 1)
        picked = config.pick and config.pick({"n": 2}, 5)
        return {
            "text": config.text,
            "url": config.url,
            "path": config.path,
            "data": config.data,
            "picked": picked,
        }

    async def run_probe(given=None, **config):
        flow = graph(
            {"p": ("test.probe", {"text": "x", "output_key": "p", **config})}, "t p", output="steps.p"
        )
        return await lab.runner(lambda b: b.register_blocks(folder=tmp_path)).run(flow, given).get_result()

    yield run_probe
    CATALOG.unregister("test.probe")


async def test_a_failure_takes_the_error_outlet_and_a_success_never_does(lab):
    nodes = {"s": echo("10 / input"), "handled": echo("error.kind"), "joined": echo("error?.nodeId")}
    flow = graph(nodes, "t s", "s handled error", "s joined", "handled joined")
    for given in (0, 5):
        await lab.runner().run(flow, given).get_result()
    assert lab.calls == ["expression", "s", 2, None]


async def test_each_lap_of_a_cycle_has_its_own_key_and_an_endless_one_is_stopped(lab):
    nodes = {"s": echo("vars.n"), "up": assign("n", "vars.n + 1"), "more": case("vars.n < input")}
    await (
        lab.runner().run(graph(nodes, "t s", "s up", "up more", "more s yes"), 3, vars={"n": 0}).get_result()
    )
    assert (lab.calls, len(set(lab.keys))) == ([0, 1, 2], 3)
    endless = graph({"a": assign("n", "1"), "b": assign("n", "2")}, "t a", "a b", "b a")
    assert (await lab.runner(on_event=None).run(endless).get_result()).error.kind == "loop"


async def test_collect_gathers_a_list_and_every_checkpoint_restores_to_the_same_one(lab):
    loop = {"items": "[1, 2, 3]", "collect": "steps.s * 2", "output_key": "all"}
    flow = graph(
        {"l": ("loop", loop), "s": echo("loop.item", output_key="s")}, "t l", "l s body", output="steps.all"
    )
    assert (await lab.runner().run(flow).get_result()).output == [2, 4, 6]
    for snapshot in lab.snapshots():
        assert (await lab.runner().restore(snapshot).get_result()).output == [2, 4, 6]


async def test_a_group_shares_its_parents_context_and_the_snapshot_holds_it_expanded(lab):
    group = ("flow.call", {"graph": graph({"inner": assign("n", "vars.n + 1")}, "t inner")})
    flow = graph({"g": group, "s": echo("vars.n")}, "t g", "g s")
    await lab.runner().run(parse_graph(flow), vars={"n": 1}).get_result()
    assert lab.calls == [2]
    assert "g::inner" in [node["id"] for node in lab.snapshots()[0]["graph"]["nodes"]]


async def test_unfilled_parts_are_skipped(lab):
    nodes = {
        "i": case(""),
        "a": assign("", "1 +"),
        "l": ("loop", {}),
        "f": ("subflow", {}),
        "s": ("step", {}),
    }
    result = await lab.runner().run(graph(nodes, "t i", "i a", "a l", "l f", "f s")).get_result()
    assert result.output == {"input": None, "steps": {}, "vars": {}}
    assert [event.skipped for event in lab.of_type("stepEnd")] == ["not configured"] * 3


async def test_blocks_are_opt_in(lab, probe):
    with pytest.raises(FlowValidationError):
        lab.runner().run(graph({"p": ("test.probe", {"text": "x"})}, "t p"))


async def test_a_block_receives_its_fields_resolved_by_kind(probe, tmp_path):
    result = await probe(
        {"n": 7, "name": "a b&c/d", "base": "http://127.0.0.1:1/v1"},
        text="{{ input.n }}",
        url="{{ input.base }}/{{ input.name }}?q={{ input.name }}",
        path="out/{{ input.n }}.txt",
        data={"n": "{{ input.n }}", "list": ["n={{ input.n }}"]},
        pick="item.n + index + input.n",
    )
    assert result.output == {
        "text": "7",
        "url": "http://127.0.0.1:1/v1/a%20b%26c%2Fd?q=a%20b%26c%2Fd",
        "path": str(tmp_path / "out/7.txt"),
        "data": {"n": 7, "list": ["n=7"]},
        "picked": 14,
    }


@pytest.mark.parametrize("name", ["../x", "..", "a/b", "a\\b", "/etc", "\0"])
async def test_an_interpolated_name_cannot_leave_its_folder(probe, name):
    assert (await probe(name, path="out/{{ input }}/file")).error.field == "path"
    assert (await probe(name, path="./{{ input }}.txt")).error.field == "path"


@pytest.mark.parametrize("name", ["../x", "a/../../x", "..\\x"])
async def test_a_value_that_begins_a_name_cannot_climb_though_a_base_may(probe, name):
    assert "not a plain file name" in (await probe(name, path="{{ input }}.txt")).error.message
    for base in ("{{ input }}", "{{ input }}/{{ 1 }}.txt", "{{ input + '.txt' }}"):
        assert (await probe(name, path=base)).error is None


@pytest.mark.parametrize(
    ("field", "source"),
    [
        ("path", "out/{{ input.missing }}.txt"),
        ("path", "out/n-{{ null }}/file"),
        ("url", "http://127.0.0.1:1/invoices/{{ input.missing }}"),
        ("url", "http://127.0.0.1:1/invoices/n-{{ null }}"),
        ("url", "http://127.0.0.1:1/invoices/{{ '' }}/lines"),
        ("url", "{{ input.missing }}/invoices"),
    ],
)
async def test_a_missing_value_cannot_silently_change_a_path(probe, field, source):
    error = (await probe({}, **{field: source})).error
    assert (error.kind, error.field, "missing" in error.message) == ("expression", field, True)


async def test_a_query_value_may_be_missing_and_part_of_a_name_may_be_empty(probe):
    result = await probe({}, url="http://127.0.0.1:1/a{{ '' }}?q={{ null }}", path="out/a{{ '' }}.txt")
    assert result.status == "completed"


async def test_a_missing_base_or_a_dot_segment_is_refused(probe):
    assert "empty" in (await probe({}, path="{{ input.folder }}/report.txt")).error.message
    assert (await probe("..", url="http://127.0.0.1:1/users/{{ input }}/orders")).error.field == "url"


@pytest.mark.parametrize(
    ("config", "why"), [({"disabled": True}, "disabled"), ({"text": ""}, "not configured")]
)
async def test_a_disabled_or_unconfigured_block_is_visibly_skipped(lab, probe, config, why):
    result = await probe(**config)
    assert (result.context["steps"], lab.calls, lab.of_type("stepEnd")[0].skipped) == ({"p": None}, [], why)


async def test_a_part_settled_once_is_not_repeated_by_a_retry(lab, probe):
    error = (await probe(text="fail", retry={"attempts": 2})).error
    assert (error.message, error.field, lab.calls) == ("asked to", "text", ["once"])


async def test_a_blocks_own_outlet_never_falls_back_to_the_default(lab, probe):
    flow = graph({"p": ("test.probe", {"text": "aside"}), "s": echo("'default'")}, "t p", "p s")
    await lab.runner(lambda b: b.register_blocks()).run(flow).get_result()
    assert lab.calls == ["once"]


class MemoryJournal:
    def __init__(self):
        self.outcomes = {}

    def recall(self, entry):
        return self.outcomes.get(entry.place)

    async def record(self, entry, outcome):
        stored = self.outcomes[entry.place] = dataclasses.replace(
            outcome, value=json.loads(json.dumps(outcome.value))
        )
        return stored


async def test_a_replay_repeats_no_step_predicate_guard_or_joined_parallel(lab):
    answers = iter([True, True, True, False])
    runner = lab.runner(lambda b: b.register_condition("more", lambda context: next(answers)))
    failing = {"try": [{"parallel": [[lab.say("a")], [{"step": "boom"}]], "settle": "all"}], "catch": []}
    loop = {"loop": {"while": "$more", "max": 5}, "flow": [failing, {"assign": {"n": "loop.index"}}]}
    flow = {"guards": [{"validate": "$more"}], "nodes": [loop]}
    setup = RunSetup(run_id="r", started_at=1, journal=MemoryJournal())
    live = await runner.run(flow, setup=setup).get_result()
    lab.keys.clear()
    assert (await runner.run(flow, setup=setup).get_result()).output == live.output
    assert (live.output["vars"], lab.keys) == ({"n": 1}, [])


async def test_a_journal_that_fails_abandons_the_run_past_every_catch(lab):
    class FullDisk(MemoryJournal):
        async def record(self, entry, outcome):
            raise OSError("disk full")

    flow = {"nodes": [{"try": [lab.say("first")], "catch": [lab.say("caught")]}]}
    with pytest.raises(OSError, match="disk full"):
        await lab.runner().run(flow, setup=RunSetup(journal=FullDisk())).get_result()
    assert (lab.calls, lab.of_type("flowEnd")) == (["first"], [])


class Recorder(list):
    def enter(self, visit):
        return None

    leave = list.append


async def test_an_observer_sees_each_pass_through_each_node_with_its_scopes(lab):
    visits = Recorder()
    flow = graph(
        {"l": ("loop", {"items": "['a']"}), "s": echo("loop.item", output_key="s")}, "t l", "l s body"
    )
    await lab.runner().run(flow, setup=RunSetup(observer=visits)).get_result()
    assert [(v.node_id, v.outlet, v.returning) for v in visits] == [
        ("t", None, False),
        ("l", "body", False),
        ("s", None, False),
        ("l", None, True),
    ]
    assert (visits[2].before["steps"], visits[2].after["steps"]) == ({}, {"s": "a"})
    assert visits[2].iterations == (("l", 0, "a"),)


@pytest.mark.parametrize(("edges", "calls"), [((), []), (("i s",), ["else"])])
async def test_a_true_case_without_an_edge_falls_back_to_else_and_is_still_the_outlet_taken(
    lab, edges, calls
):
    visits = Recorder()
    flow = graph({"i": case("true"), "s": echo("'else'")}, "t i", *edges)
    await lab.runner().run(flow, setup=RunSetup(observer=visits)).get_result()
    assert (lab.calls, visits[1].outlet) == (calls, "yes")
