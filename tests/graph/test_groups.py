import random

import pytest

from flowstudio.graph.edits.grouping import ungroup
from flowstudio.graph.groups import expand_flow_calls
from flowstudio.graph.issues import errors_in
from flowstudio.graph.reading import dump_graph, read_graph
from flowstudio.graph.validation import validate_graph
from tests.graph.sketches import BOOM, TWICE, choose, draw, group_of, outcomes, random_drawing, traces

EMPTY = group_of("")


def wires(graph):
    return {(edge.source, edge.target) for edge in graph.edges}


def nested(depth):
    return group_of("t>a") if depth == 1 else group_of("t>g", g=nested(depth - 1))


def test_inner_nodes_get_full_ids_and_terminals_lead_on():
    expanded = expand_flow_calls(draw("t>g>z", g=group_of("t>a>h", h=group_of("b>c"))))
    assert wires(expanded) == {("t", "g::a"), ("g::a", "g::h::b"), ("g::h::b", "g::h::c"), ("g::h::c", "z")}
    assert {node.id for node in expanded.nodes} == {"t", "z", "g::a", "g::h::b", "g::h::c"}
    assert expand_flow_calls(expanded) is expanded


def test_an_empty_group_passes_through():
    assert wires(expand_flow_calls(draw("t>g>h>z", g=EMPTY, h=group_of("t", n="note")))) == {("t", "z")}


@pytest.mark.parametrize(
    ("graph", "expected"),
    [
        (draw("t>l>z l.body>g>l", l=TWICE, g=group_of("a>b")), "a;b;a;b;z;"),
        (draw("t>g>z", g=group_of("t>l l.body>a", l=TWICE)), "a;a;z;"),
        (draw("t>g>z", g=group_of("t>l l.body>a>l", l=TWICE)), "a;a;z;"),
        (draw("t>g>z", g=group_of("i.yes>a", i=choose(yes="false"))), "z;"),
        (draw("t>g>z", g=group_of("y.try>s y.catch>a y.finally>b", y="try", s=BOOM)), "a;b;z;"),
        (draw("t>g>z", g=group_of("p.one>a", p=("parallel", {"branches": ["one"]}))), "a;z;"),
        (draw("t>g>z", g=group_of("s.error>a", s=BOOM)), "a;z;"),
        (draw("t>g>z", g=group_of("a>f", f="finish")), "a;"),
        (draw("t>l>z l.body>g>b", l=TWICE, g=group_of("a>k", k="break")), "a;z;"),
        (draw("t>y>g>z y.try>a>g y.finally>b>g", y="try", g=group_of("c")), "a;b;c;z;"),
        (draw("t>i>z i.yes>g", i=choose(yes="true"), g=EMPTY), ""),
        (draw("t>y>z y.try>s y.catch>g", y="try", s=BOOM, g=EMPTY), "z;"),
        (draw("t>g>z", g=nested(5)), "a;z;"),
        (draw("t>g>z", g=group_of("a"), loose=group_of("a b")), "a;z;"),
    ],
)
def test_a_group_runs_as_its_nodes_would_in_its_place(graph, expected):
    assert traces(graph)[0] == expected


def test_a_cycle_of_empty_groups_stays_a_cycle():
    assert wires(expand_flow_calls(draw("t>g>h>g", g=EMPTY, h=EMPTY))) >= {("t", "h"), ("h", "h")}


@pytest.mark.parametrize(
    ("graph", "code"),
    [
        (draw("t>g", g=nested(6)), "bad-group"),
        (draw("t>g", g=group_of("a b")), "bad-group"),
        (draw("t>g", g=group_of("t>a u>a", u="trigger")), "bad-group"),
        (draw("t>g", g=group_of("t>a>gone", gone=None)), "dangling-edge"),
        (draw("t>g>g::a", g=group_of("a")), "duplicate-id"),
        (draw("t>g>a g>b", g=group_of("c")), "several-edges"),
    ],
)
def test_a_graph_that_cannot_be_expanded_stays_as_it_is_and_has_an_error(graph, code):
    assert expand_flow_calls(graph) is graph
    assert [issue.code for issue in errors_in(validate_graph(graph))] == [code]


@pytest.mark.parametrize("seed", range(40))
def test_a_group_anywhere_runs_like_a_bare_try_around_the_same_nodes(seed):
    rng = random.Random(seed)
    outer, inner = dump_graph(random_drawing(rng)), dump_graph(random_drawing(rng))
    inner["edges"] = [edge for edge in inner["edges"] if seed % 8 or edge["source"] != "t"]
    host = rng.choice([node for node in outer["nodes"] if node["type"] == "assign"] or [None])
    if host is None:
        host = {"id": "host"}
        first = next(edge for edge in outer["edges"] if edge["source"] == "t")
        outer["nodes"].append(host)
        outer["edges"].append({**first, "id": "onward", "source": "host"})
        first["target"] = "host"
    host.update(type="flow.call", config={"graph": inner})
    grouped = read_graph(outer)
    host.update(type="try", config={})
    outer["nodes"] += [{**node, "id": f"in {node['id']}"} for node in inner["nodes"] if node["id"] != "t"]
    for edge in inner["edges"]:
        moved = {**edge, **{key: f"in {edge[key]}" for key in ("id", "source", "target")}}
        outer["edges"].append(
            {**moved, "source": host["id"], "branch": "try"} if edge["source"] == "t" else moved
        )
    assert outcomes(grouped) == outcomes(read_graph(outer)) == outcomes(ungroup(grouped, host["id"])[0])
