import copy
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flowstudio.graph.canonical import graphs_differ
from flowstudio.graph.json_text import UnreadableError
from flowstudio.graph.limits import MAX_NESTING, MAX_READ_NODES
from flowstudio.graph.models import FlowGraph, PlaceholderNode
from flowstudio.graph.nesting import all_nodes, graph_at
from flowstudio.graph.opening import open_flow_data
from flowstudio.graph.reading import dump_graph, graph_text, parse_graph, read_graph
from tests.graph.samples import GRAPHS, JSON, cases, config_of, document, documents, flow, node, wires_of

LEGACY = {
    "nodes": [
        {"id": "t", "type": "trigger", "config": {"event_type": "order.created"}},
        {"id": 2, "type": "if", "data": {"cases": cases("yes")}},
        {"id": "s", "type": "assign", "data": {"label": "Sum", "config": {"mappings": [{"to": "n"}]}}},
        {"id": "f", "type": "finish", "config": None},
    ],
    "edges": [
        {"source": "t", "target": 2},
        {"source": 2, "target": "s", "sourceHandle": "yes"},
        {"source": 2, "target": "f", "branch": "default"},
    ],
}
MODERN = document(
    node("t", "trigger", event_types=["order.created"]),
    node("2", "if", cases=cases("yes")),
    node("s", "assign", label="Sum", mappings=[{"to": "n"}]),
    node("f", "finish"),
    wires="t>2 2:yes>s 2>f",
)
HOLDERS = {
    "plain": lambda graph: graph,
    "text": json.dumps,
    "row": lambda graph: {"id": 7, "graph": graph},
    "row of text": lambda graph: {"graph": json.dumps(graph)},
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_legacy_shapes_read_like_modern_ones_at_every_level(holder):
    hold = HOLDERS[holder]
    inner = hold(document(node("call", "subflow", graph=hold(LEGACY))))
    nested = read_graph(hold(document({"id": "g", "type": "flow.call", "data": {"graph": inner}})))
    assert read_graph(hold(LEGACY)) == graph_at(nested, ("g", "call")) == read_graph(MODERN)


@pytest.mark.parametrize("raw", [None, "null", {}, {"graph": None}, {"nodes": None, "edges": None}])
def test_a_null_graph_is_an_empty_one(raw):
    assert dump_graph(read_graph(raw)) == {"nodes": [], "edges": []}


def test_the_modern_key_wins_over_the_legacy_one():
    graph = flow(
        node("t", "trigger", event_type="old", event_types=["new"]), node("u", "trigger", event_type="")
    )
    assert (config_of(graph, "t").event_types, config_of(graph, "u").event_types) == (["new"], [])


def test_null_in_a_field_that_cannot_be_null_means_unfilled():
    assert flow(node("a", label=None, output_key=None, later=None)) == flow(node("a", later=None))


def test_a_group_with_a_numeric_id_and_an_unreadable_graph_is_a_placeholder():
    (group,) = flow(node(0, "flow.call", graph=5)).nodes
    assert (group.id, type(group)) == ("0", PlaceholderNode)


def test_a_steps_own_config_is_not_mistaken_for_react_flows():
    graph = flow({"id": "a", "type": "step", "data": {"step": "send", "config": {"step": 5}}})
    assert (config_of(graph, "a").step, config_of(graph, "a").config) == ("send", {"step": 5})


def test_missing_and_repeated_edge_ids_become_distinct():
    ends = {"source": "a", "target": "b"}
    graph = read_graph({"edges": [ends, ends, {**ends, "id": "a->b"}, {**ends, "id": "a->b"}]})
    assert [edge.id for edge in graph.edges] == ["a->b#2", "a->b#3", "a->b", "a->b#4"]


def test_reading_neither_changes_nor_keeps_the_callers_data():
    raw = document(node("a", input={"rows": [1]}), *copy.deepcopy(LEGACY["nodes"]))
    original = copy.deepcopy(raw)
    graph = read_graph(raw)
    assert raw == original
    raw["nodes"][0]["config"]["input"]["rows"].append(2)
    dump_graph(graph)["nodes"][0]["config"]["input"]["rows"].append(3)
    assert config_of(graph, "a").input == {"rows": [1]}


def test_unknown_keys_and_the_order_of_users_keys_survive():
    written = {**node("a", input={"z": "1", "a": "2"}, later=[1]), "selected": True}
    raw = {
        "nodes": [written],
        "edges": [{"source": "a", "target": "a", "style": {}}],
        "viewport": {"zoom": 2},
    }
    saved = json.loads(graph_text(read_graph(raw)))
    config = saved["nodes"][0]["config"]
    assert (saved["viewport"], saved["nodes"][0]["selected"]) == ({"zoom": 2}, True)
    assert (saved["edges"][0]["style"], config["later"], list(config["input"])) == ({}, [1], ["z", "a"])


@pytest.mark.parametrize(
    "written",
    [
        {"type": "slack.post", "data": {"z": 1.0, "a": None}},
        {"type": "loop", "data": {"mode": "until"}},
        {"type": "trigger", "config": {"event_type": 5}},
        {"type": "if", "config": []},
        {"type": "if", "config": {"label": None, "cases": 5}},
        {"type": "flow.call", "config": {"graph": '{"nodes": ['}},
        {"type": "flow.call", "config": {"label": 5, "graph": {"nodes": [{"id": 1, "type": "try"}]}}},
        {"type": ["step"]},
        {"raw": 1, "problem": 2},
    ],
)
def test_a_placeholder_saves_exactly_as_it_was_written(written):
    written = {**written, "position": {"x": 1.5, "y": 2}, "id": "a"}
    graph = flow(node("t", "trigger"), written, wires="t>a a:odd>t")
    assert type(graph.nodes[1]) is PlaceholderNode
    assert json.dumps(dump_graph(graph)["nodes"][1]) == json.dumps(written)
    assert wires_of(graph) == {"t>a", "a:odd>t"}


@pytest.mark.parametrize("position", [None, {}, {"x": None, "y": 3}, {"x": 1e300, "y": 0}, [1, 2]])
def test_a_node_with_an_unusable_position_is_laid_out(position):
    graph = flow(node("t", "trigger", (10, 20)), {**node("a"), "position": position}, wires="t>a")
    assert [(n.position.x, n.position.y) for n in graph.nodes] == [(10, 20), (330, 20)]


def test_coordinates_written_as_text_are_kept():
    assert flow(node("a", at=("120", "-40.5"))).nodes[0].position.model_dump() == {"x": 120, "y": -40.5}


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        ([], "not a flow"),
        ({"name": "left-pad", "version": "1.0.0"}, "not a flow"),
        ({"nodes": {}}, '"nodes" must be a list'),
        ({"nodes": [node("a"), 5]}, 'Entry 2 of "nodes" must be an object'),
        ({"nodes": [{"type": "trigger"}]}, 'Entry 1 of "nodes" has no "id"'),
        ({"edges": [{"source": "a"}]}, 'Entry 1 of "edges" has no "target"'),
        ({"edges": [{"source": "a", "target": "b", "branch": {}}]}, 'needs text as its "branch"'),
        ({"graph": "{oops"}, "held as JSON text"),
        ({"nodes": [{}] * (MAX_READ_NODES + 1)}, "no more than 20,000"),
        ({"nodes": [{"name": "Start", "type": "n8n-nodes-base.start"}], "connections": {}}, "n8n workflow"),
        ([{"nodes": [], "connections": {}}], "n8n workflow"),
        ([{"id": "1", "type": "tab"}, {"id": "2", "type": "inject", "wires": [[]]}], "Node-RED flow"),
        ({"rev": "a", "flows": [{"id": "2", "type": "inject", "wires": [[]]}]}, "Node-RED flow"),
    ],
)
def test_what_is_no_graph_is_refused_logged_and_offered_for_repair(raw, cause, caplog):
    text = json.dumps(raw)
    with pytest.raises(UnreadableError, match=cause) as caught:
        read_graph(text.encode())
    assert caught.value.text == text
    assert parse_graph(raw) is None
    assert cause in caplog.text


def test_nesting_past_the_cap_is_kept_as_a_placeholder():
    raw = document(node("a"))
    for _ in range(MAX_NESTING + 2):
        raw = document(node("g", "subflow", graph=raw))
    graph = read_graph(raw)
    assert "nested more than" in list(all_nodes(graph))[-1][1].problem
    assert graph_text(read_graph(graph_text(graph))) == graph_text(graph)


@given(documents())
def test_reading_twice_gives_equal_graphs(raw):
    assert read_graph(raw) == read_graph(json.dumps(raw).encode("utf-16"))


@given(GRAPHS)
def test_an_export_reads_back_to_the_same_bytes(graph):
    again = read_graph(graph_text(graph))
    assert graph_text(again) == graph_text(graph)
    assert not graphs_differ(again, graph)


def _places(value):
    for key in range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ():
        yield value, key
        yield from _places(value[key])


@given(documents(), st.data())
def test_a_damaged_document_is_read_or_refused_and_nothing_else(raw, data):
    raw = copy.deepcopy(raw)
    for _ in range(2):
        parent, key = data.draw(st.sampled_from(list(_places(raw))))
        parent[key] = data.draw(JSON)
    try:
        graph = open_flow_data(raw, "damaged").graph
    except UnreadableError as error:
        assert error.message and error.text
    else:
        assert isinstance(graph, FlowGraph)
        assert not graphs_differ(read_graph(graph_text(graph)), graph)
