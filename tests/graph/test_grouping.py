import random

import pytest

from flowstudio.graph.canonical import graphs_differ
from flowstudio.graph.edits import EditRefused, move_nodes
from flowstudio.graph.edits.grouping import group, ungroup
from flowstudio.graph.from_config import graph_from_config
from flowstudio.graph.layout import box_of
from flowstudio.graph.models import nodes_by_id
from flowstudio.graph.reading import dump_graph, read_graph
from flowstudio.graph.structure import structure_of
from tests.graph.sketches import (
    BOOM,
    TWICE,
    choose,
    draw,
    group_of,
    outcomes,
    random_config,
    random_drawing,
    traces,
)

FORK = choose(yes="input.n > 0")


@pytest.mark.parametrize(
    ("graph", "ids"),
    [
        (draw("t>a>b>z"), "ab"),
        (draw("t>l>z l.body>a>b>l", l=TWICE), "ab"),
        (draw("t>l>z l.body>a>l", l=TWICE), "la"),
        (draw("t>i>a>z i.yes>z", i=FORK), "ia"),
        (draw("t>s>a>z s.error>z", s=BOOM), "sa"),
        (draw("t>a", n="note"), "n"),
        (draw("t a>b"), "ab"),
    ],
)
def test_ungrouping_a_new_group_gives_the_graph_back(graph, ids):
    grouped, group_id = group(graph, ids)
    assert nodes_by_id(grouped).keys() == nodes_by_id(graph).keys() - set(ids) | {group_id}
    assert outcomes(grouped) == outcomes(graph)
    restored, members = ungroup(grouped, group_id)
    assert set(members) == set(ids)
    assert not graphs_differ(restored, graph)


@pytest.mark.parametrize(
    ("graph", "ids", "reason"),
    [
        (draw("t>a"), "", "Select the nodes"),
        (draw("t>a"), "ta", "trigger cannot"),
        (draw("t>i>a i.yes>b", i=FORK), "ab", "one way in"),
        (draw("t a b"), "ab", "one way in"),
        (draw("t>i>a i.yes>b", i=FORK), "i", "one way out"),
        (draw("t>l>z l.body>a>b", l=TWICE), "la", "Select “b” too"),
        (draw("t>i>z i.yes>a", i=FORK), "ia", "A path ends at “a”"),
        (draw("t>a>x", x=None), "a", "not in the flow"),
    ],
)
def test_a_selection_that_cannot_be_a_group_is_refused_with_the_reason(graph, ids, reason):
    with pytest.raises(EditRefused, match=reason):
        group(graph, ids)


def test_ungrouping_renames_ids_that_are_taken_and_keeps_clear_of_other_cards():
    graph = move_nodes(draw("t>g>a", g=group_of("t>a>b")), {"g": (300, 10), "a": (600, 0)})
    flat, members = ungroup(graph, "g")
    assert members == ["a_2", "b"]
    assert traces(flat)[0] == "a;b;a;"
    assert box_of(nodes_by_id(flat)["b"]).top > box_of(nodes_by_id(flat)["a"]).bottom


def test_ungrouping_an_empty_group_leaves_a_node_only_where_an_outlet_needs_one():
    assert ungroup(draw("t>a>g", g=group_of("")), "g")[1] == []
    assert ungroup(draw("t>a>g", g=group_of("b>t")), "g")[1] == ["b"]
    flat, members = ungroup(draw("t>i>z i.yes>g", i=FORK, g=group_of("")), "g")
    assert members == ["g"]
    assert traces(flat) == ["z;", "", ""]


@pytest.mark.parametrize(
    ("graph", "reason"),
    [
        (draw("t>g"), "not a group"),
        (draw("t>g", g=group_of("a b")), "no single first node"),
        (draw("t>g>a g>b", g=group_of("c")), "two edges"),
        (draw("g>z", g=group_of("t>l l.body>a>l", l=TWICE)), "Add a trigger"),
    ],
)
def test_ungrouping_is_refused_where_it_would_change_the_flow(graph, reason):
    with pytest.raises(EditRefused, match=reason):
        ungroup(graph, "g")


def connected_selection(graph, rng):
    structure = structure_of(graph)
    chosen = [rng.choice(list(structure.shapes))]
    for _ in range(rng.randint(0, 8)):
        chosen += structure.targets[rng.choice(chosen)].values()
    return dict.fromkeys(chosen)


@pytest.mark.parametrize("seed", range(60))
def test_grouping_and_ungrouping_never_change_a_runs_result(seed):
    rng = random.Random(seed)
    graph = random_drawing(rng) if seed % 3 else graph_from_config(random_config(rng), laid_out=False)
    expected, made = outcomes(graph), 0
    for _ in range(40):
        try:
            graph, _ = group(graph, connected_selection(graph, rng))
        except EditRefused:
            continue
        assert outcomes(graph) == expected
        if (made := made + 1) == 4:
            break
    assert made
    graph = read_graph(dump_graph(graph))
    while groups := [node.id for node in graph.nodes if node.type == "flow.call"]:
        graph, _ = ungroup(graph, rng.choice(groups))
        assert outcomes(graph) == expected
        assert len({edge.id for edge in graph.edges}) == len(graph.edges)


def test_ungrouping_never_makes_an_id_that_reads_as_another_nodes_full_id():
    flat, _ = ungroup(draw("t>g>h::a", g=group_of("h>h::a", h=group_of("a"))), "g")
    assert traces(flat)[0] == "a;h::a;h::a;"
