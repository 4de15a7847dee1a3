import json
import random

import pytest

from flowstudio.graph.config_checks import validate_config
from flowstudio.graph.from_config import graph_from_config, is_engine_config, path_of
from flowstudio.graph.issues import FlowValidationError
from flowstudio.graph.models import nodes_by_id
from flowstudio.graph.reading import dump_graph, read_graph
from flowstudio.graph.to_config import config_from_graph
from tests.graph import sketches
from tests.graph.sketches import BOOM, TWICE, choose, draw, group_of, outcomes, sketch

ECHO = {"step": "echo"}
EVERY_KIND = {
    "tag": "outer",
    "queue": "cart",
    "guards": ["signedIn", {"validate": "input.n > 0"}],
    "nodes": [
        {
            "step": "load",
            "id": "owner",
            "input": {"id": "input.n", "limit": 10},
            "config": {"raw": "not an expression"},
            "timeout": 50,
            "retry": {"attempts": 2, "delay": 3, "backoff": "exponential"},
            "onError": "skip",
        },
        {"if": [{"when": "$premium", "flow": []}, {"when": "true", "flow": [ECHO]}], "else": [ECHO, ECHO]},
        {"loop": {"forEach": "input.list", "as": "x"}, "label": "xs", "flow": [{"break": {"label": "xs"}}]},
        {"loop": {"while": "false", "max": 0}, "flow": [{"continue": True}]},
        {"loop": {"times": 0}, "flow": []},
        {"parallel": [[ECHO], []], "settle": "all"},
        {"subflow": "other", "input": {}},
        {"subflow": {"nodes": [{"assign": {"b": "1", "a.z": "vars.b"}}], "output": "vars"}, "as": "inner"},
        {"try": [ECHO], "catch": [], "finally": []},
        {"finish": {"tag": "outer", "output": "1"}},
    ],
    "output": "steps.owner",
}


def test_a_config_of_every_kind_of_node_comes_back_as_it_was():
    graph = read_graph(json.dumps(dump_graph(graph_from_config(EVERY_KIND))))
    assert config_from_graph(graph) == EVERY_KIND


def test_ids_are_config_paths_and_results_are_stored_by_id_or_name():
    nodes = nodes_by_id(graph_from_config(EVERY_KIND))
    stored = [nodes[name].config.output_key for name in ("nodes.0", "nodes.1.if.1.flow.0", "nodes.6")]
    assert stored == ["owner", "echo", "other"]
    assert len({(node.position.x, node.position.y) for node in nodes.values()}) == len(nodes)
    assert path_of("nodes.1.if.1.flow.0") == ("nodes", 1, "if", 1, "flow", 0)
    assert path_of("nodes.7::nodes.0") == ("nodes", 7, "subflow", "nodes", 0)
    assert path_of("group::send") == ("group::send",)


def test_assigned_values_that_are_not_text_keep_their_meaning():
    config = {"nodes": [{"assign": {"a": 1.5, "b": None, "c": {'é "k': [True, "input.n + 1", -2e30]}}}]}
    assert outcomes(config)[0][4] == {"a": 1.5, "b": None, "c": {'é "k': [True, 1, -2e30]}}


def test_the_graph_does_not_change_with_the_config_it_came_from():
    config = {"nodes": [{"step": "echo", "input": {"a": [1]}, "config": {"b": [2]}}]}
    step = graph_from_config(config).nodes[1].config
    config["nodes"][0]["input"]["a"].clear()
    config["nodes"][0]["config"]["b"].clear()
    assert (step.input, step.config) == ({"a": [1]}, {"b": [2]})


def test_a_config_is_told_from_a_graph():
    assert is_engine_config(EVERY_KIND) and is_engine_config({"nodes": [{"stpe": "a"}]})
    assert not any(map(is_engine_config, [sketch("t>a"), {"nodes": sketch("t")["nodes"]}, {}, [], None]))


@pytest.mark.parametrize("seed", range(80))
def test_a_config_runs_alike_as_a_saved_graph_and_when_exported_again(seed):
    config = sketches.random_config(random.Random(seed))
    graph = read_graph(dump_graph(graph_from_config(config, laid_out=False)))
    exported = config_from_graph(graph)
    assert outcomes(graph) == outcomes(exported) == outcomes(config)
    assert len(graph_from_config(exported, laid_out=False).nodes) <= 2 * len(graph.nodes)
    steps = [
        node.config.output_key
        for node in graph_from_config(exported, laid_out=False).nodes
        if node.type == "step"
    ]
    assert len(steps) == len(set(steps))


@pytest.mark.parametrize("seed", range(80))
def test_a_hand_drawn_graph_runs_alike_as_a_config(seed):
    graph = sketches.random_drawing(random.Random(seed), error_outlets=False)
    assert outcomes(config_from_graph(graph)) == outcomes(graph)


def test_groups_are_inlined_and_what_a_run_skips_is_left_out():
    pairs = [("a", "1"), ("", "2"), ("b", ""), ("a", "vars.a + 1")]
    setter = "assign", {"mappings": [{"to": to, "from": value} for to, value in pairs]}
    graph = draw("t>i>g i.blank>x", i=choose(blank=""), g=group_of("s", s=setter), loose="wait", n="note")
    assert config_from_graph(graph) == {"nodes": [{"assign": {"a": "1"}}, {"assign": {"a": "vars.a + 1"}}]}


def test_every_node_that_a_config_cannot_express_is_named():
    graph = draw(
        "t>w>s>off>bare>l>n>sub>i i.again>w s.error>off",
        t=("trigger", {"event_types": ["order"]}),
        w=("wait", {"ms": 1}),
        s=BOOM,
        off=("step", {"step": "echo", "output_key": "off", "disabled": True}),
        bare=("step", {"step": "echo"}),
        l=("loop", {**TWICE[1], "collect": "1"}),
        n=("loop", {"mode": "times", "times": "input.n"}),
        sub=("subflow", {"graph": sketch("t>u", u="step")}),
        i=choose(again="false"),
    )
    with pytest.raises(FlowValidationError) as raised:
        config_from_graph(graph)
    named = {issue.node_id for issue in raised.value.issues}
    assert named == {"t", "w", "s", "off", "bare", "l", "n", "sub::u", "i"}


def test_paths_that_cross_too_often_are_refused_rather_than_unfolded():
    wiring = " ".join(f"i{n}>i{n + 1} i{n}.yes>i{n + 2}" for n in range(60))
    graph = draw(f"t>i0 {wiring}", **{f"i{n}": choose(yes="input.n") for n in range(60)})
    with pytest.raises(FlowValidationError, match="cross too often"):
        config_from_graph(graph)


def test_a_long_run_of_checks_that_each_finish_stays_flat():
    wiring = " ".join(f"i{n}.ok>i{n + 1} i{n}>f{n}" for n in range(240))
    nodes = {f"i{n}": choose(ok="input.n") for n in range(240)} | {f"f{n}": "finish" for n in range(240)}
    assert len(config_from_graph(draw(f"t>i0 {wiring}", **nodes))["nodes"]) == 241


def test_ten_thousand_nodes_are_converted_checked_and_exported():
    config = {"nodes": [{"if": [{"when": "input.n", "flow": [ECHO]}]}] * 5_000}
    assert validate_config(config) == []
    assert config_from_graph(graph_from_config(config, laid_out=False)) == config
