import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flowstudio.graph.canonical import canonical_graph, graphs_differ
from flowstudio.graph.reading import read_graph
from tests.graph.samples import GRAPHS, document, flow, node


def in_group(written):
    return node("g", "flow.call", (0, 0), graph=document(written))


@pytest.mark.parametrize("wrap", [lambda written: written, in_group], ids=["top", "in a group"])
@pytest.mark.parametrize(
    ("one", "other", "differ"),
    [
        (node("a", at=(10.4, -0.4)), node("a", at=(9.5, 0)), False),
        (node("a", at=(0.5, 0)), node("a", at=(0, 0)), True),
        (node("a", "unknown", (0.2, 0)), node("a", "unknown", (0, 0)), False),
        (node("a", input=[1.0, -0.0]), node("a", input=[1, 0]), False),
        (node("a", input=True), node("a", input=1), True),
        (node("a", input="1"), node("a", input=1), True),
        (node("a", input={"x": None}), node("a", input={}), True),
        (node("a", input={"x": 1, "y": 2}), node("a", input={"y": 2, "x": 1}), False),
        (node("a", input=[1, 2]), node("a", input=[2, 1]), True),
        (node("a", input={"position": {"x": 0.1}}), node("a", input={"position": {"x": 0.2}}), True),
        (node("a", on_error="fail"), node("a"), False),
        (node("a", later=1), node("a"), True),
        (node("a", "subflow", graph={}), node("a", "subflow"), True),
    ],
)
def test_what_counts_as_a_change(wrap, one, other, differ):
    a, b = flow(wrap(one)), flow(wrap(other))
    assert graphs_differ(a, b) == (canonical_graph(a) != canonical_graph(b)) == differ


def test_the_canonical_form_is_json_sorted_by_id_and_key():
    text = canonical_graph(flow(node("b"), in_group(node("z")), node("a"), wires="b>a a>b"))
    data = json.loads(text)
    assert [part["id"] for part in data["nodes"] + data["edges"]] == ["a", "b", "g", "a->b", "b->a"]
    assert text == json.dumps(data, sort_keys=True, separators=(",", ":"))


def test_keys_beside_nodes_and_edges_count():
    assert graphs_differ(read_graph({"nodes": [], "zoom": 1}), read_graph({"nodes": [], "zoom": True}))


@given(GRAPHS, GRAPHS, st.data())
def test_graphs_differ_exactly_when_their_canonical_forms_do(graph, other, data):
    nodes, edges = data.draw(st.permutations(graph.nodes)), data.draw(st.permutations(graph.edges))
    assert not graphs_differ(graph, graph.replace(nodes=nodes, edges=edges))
    for variant in (other, graph.replace(nodes=[*nodes[1:], nodes[-1]]), graph.replace(edges=other.edges)):
        assert graphs_differ(graph, variant) == (canonical_graph(graph) != canonical_graph(variant))
    assert canonical_graph(read_graph(canonical_graph(graph))) == canonical_graph(graph)
