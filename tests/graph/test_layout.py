from itertools import combinations, pairwise

from hypothesis import given

from flowstudio.graph.edits import move_nodes, tidy
from flowstudio.graph.layout import COLUMN_STEP, box_of, card_height, lay_out
from flowstudio.graph.models import NoteNode
from flowstudio.graph.reading import read_graph
from tests.graph.samples import GRAPHS, cases, documents, flow, node


def boxes(graph):
    return {made.id: box_of(made) for made in graph.nodes}


def overlap(a, b):
    return a.left < b.right and b.left < a.right and a.top < b.bottom and b.top < a.bottom


def test_a_card_grows_with_its_labelled_outlets():
    graph = flow(node("a"), node("b", "finish"), node("c", "loop"), node("d", "if", cases=cases("x", "y")))
    assert [card_height(made) for made in graph.nodes] == [64, 64, 100, 124]


def test_a_long_chain_is_one_row_whatever_the_order_of_its_nodes():
    ids = [str(number) for number in range(1500)]
    graph = flow(
        *(node(i, "assign") for i in reversed(ids)), wires=" ".join(f"{a}>{b}" for a, b in pairwise(ids))
    )
    assert all((n.position.x, n.position.y) == (int(n.id) * COLUMN_STEP, 0) for n in graph.nodes)


def test_outlets_lead_to_rows_in_their_order_and_the_join_returns_to_the_first():
    at = boxes(
        flow(
            node("if", "if", cases=cases("first", "second")),
            *map(node, ["else", "b", "a2", "a", "join"]),
            wires="if>else if:second>b if:first>a a>a2 a2>join b>join else>join",
        )
    )
    assert at["if"].top == at["a"].top == at["a2"].top < at["b"].top < at["else"].top
    assert at["join"].left > at["a2"].right


def test_an_edge_that_skips_a_column_is_not_hidden_behind_a_card():
    at = boxes(flow(node("if", "if", cases=cases("yes")), node("a"), node("b"), wires="if:yes>b if>a a>b"))
    assert at["if"].top == at["b"].top < at["b"].bottom < at["a"].top


def test_a_body_lies_beside_its_owner_and_what_follows_is_clear_of_it():
    at = boxes(
        flow(
            node("t", "trigger"),
            node("loop", "loop"),
            node("if", "if", cases=cases("yes")),
            *map(node, ["a", "b", "after"]),
            wires="t>loop loop>after loop:body>if if:yes>a if>b a>loop b>loop",
        )
    )
    assert (at["if"].left, at["if"].top) == (at["loop"].left + COLUMN_STEP, at["loop"].top)
    assert at["after"].top > max(at[inside].bottom for inside in ("if", "a", "b"))


def test_a_new_node_goes_beside_the_one_it_is_wired_to_and_below_what_is_in_the_way():
    at = boxes(flow(node("a", at=(0, 0)), node("x", at=(300, 0)), node("b"), node("z"), wires="a>b z>a"))
    assert (at["b"].left, at["z"].left) == (COLUMN_STEP, -COLUMN_STEP)
    assert at["b"].top > at["x"].bottom


@given(documents(depth=0))
def test_only_nodes_without_a_position_are_placed_and_clear_of_all_others(raw):
    at = boxes(read_graph(raw))
    for written in raw["nodes"]:
        box = at[written["id"]]
        if "position" in written:
            assert {"x": box.left, "y": box.top} == written["position"]
        else:
            assert not any(overlap(box, other) for key, other in at.items() if key != written["id"])


@given(GRAPHS)
def test_tidy_leaves_notes_alone_overlaps_nothing_and_is_done_after_once(graph):
    tidied = tidy(graph)
    assert tidy(tidied) is tidied
    assert [n for n in tidied.nodes if type(n) is NoteNode] == [n for n in graph.nodes if type(n) is NoteNode]
    for a, b in combinations(tidied.nodes, 2):
        assert type(a) is type(b) is NoteNode or not overlap(box_of(a), box_of(b))


def test_tidying_a_selection_keeps_its_corner_and_moves_nothing_else():
    graph = flow(node("t", "trigger"), node("a"), node("b"), wires="t>a a>b")
    messy = move_nodes(graph, {"a": (900, 700), "b": (500, 800)})
    tidied = tidy(messy, ["a", "b"])
    assert [(n.position.x, n.position.y) for n in tidied.nodes] == [(0, 0), (500, 700), (820, 700)]
    assert lay_out(messy) == graph
