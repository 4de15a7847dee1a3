import json

import pytest

from flowstudio.graph.edits import set_config
from flowstudio.graph.json_text import MAX_DEPTH
from flowstudio.graph.limits import MAX_EDGES, MAX_GROUP_DEPTH, MAX_NODES
from flowstudio.graph.nesting import (
    EditRefused,
    all_nodes,
    check_caps,
    graph_at,
    locate,
    node_at,
    replace_graph_at,
)
from flowstudio.graph.reading import graph_text, read_graph
from tests.graph.samples import document, flow, node


def nested():
    subflow = node("s", "subflow", graph=document(node("a", label="deep")))
    return flow(node("a"), node("g", "flow.call", graph=document(subflow)), node("x::y"))


def test_nodes_are_found_by_full_id_at_any_depth():
    root = nested()
    assert [full_id for full_id, _ in all_nodes(root)] == ["a", "g", "g::s", "g::s::a", "x::y"]
    assert (locate(root, "g::s::a"), locate(root, "x::y")) == ((("g", "s"), "a"), ((), "x::y"))
    assert node_at(root, "g::s::a").config.label == "deep"
    assert [node_at(root, absent) for absent in ("g::a", "a::a", "")] == [None] * 3


def test_replacing_a_level_shares_the_rest():
    root = nested()
    assert replace_graph_at(root, ("g", "s"), graph_at(root, ("g", "s"))) is root
    changed = replace_graph_at(root, ("g", "s"), flow(node("b")))
    assert node_at(changed, "g::s::b") and node_at(root, "g::s::a")
    assert changed.nodes[0] is root.nodes[0] and changed.edges is root.edges
    with pytest.raises(EditRefused, match="no group 'a'"):
        graph_at(root, ("a",))


def test_caps_hold_in_each_graph_but_an_oversized_one_can_be_trimmed():
    over = flow(*(node(str(n), "try", (0, 0)) for n in range(MAX_NODES + 2)))
    trimmed = over.replace(nodes=over.nodes[1:])
    check_caps(over.replace(nodes=over.nodes[2:]))
    check_caps(trimmed, before=over)
    for root, before in (
        (trimmed, None),
        (over, trimmed),
        (replace_graph_at(nested(), ("g",), over), nested()),
    ):
        with pytest.raises(EditRefused, match="500 nodes"):
            check_caps(root, before)
    with pytest.raises(EditRefused, match="2,000 connections"):
        check_caps(flow(wires="a>b " * (MAX_EDGES + 1)))


def test_groups_nest_only_as_deep_as_they_can_be_expanded():
    raw = document()
    for _ in range(MAX_GROUP_DEPTH):
        raw = document(node("g", "flow.call", graph=raw))
    check_caps(read_graph(raw))
    with pytest.raises(EditRefused, match="5 deep"):
        check_caps(flow(node("g", "flow.call", graph=raw)))


def test_an_edit_is_refused_exactly_when_the_saved_flow_would_be_too_deep_to_read():
    def with_depth(depth):
        value = json.loads("[" * depth + "]" * depth)
        root = flow(node("g", "flow.call", graph=document(node("a"))))
        return replace_graph_at(root, ("g",), set_config(graph_at(root, ("g",)), "a", {"input": value}))

    deepest = with_depth(MAX_DEPTH - 8)
    check_caps(deepest)
    assert read_graph(graph_text(deepest)) == deepest
    with pytest.raises(EditRefused, match="levels deep"):
        check_caps(with_depth(MAX_DEPTH - 7))
