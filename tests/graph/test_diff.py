from hypothesis import given

from flowstudio.graph.canonical import graphs_differ
from flowstudio.graph.diff import FieldChange, diff_graphs, only_moved, overlay
from flowstudio.graph.edits import connect, move_nodes
from flowstudio.graph.edits.grouping import group
from flowstudio.graph.layout import box_of
from flowstudio.graph.nesting import all_nodes
from flowstudio.graph.reading import read_graph
from tests.graph.samples import GRAPHS, cases, document, flow, node, wires_of
from tests.graph.sketches import draw


def test_each_kind_of_change_is_told_apart_at_any_depth():
    def version(inner, *nodes, wires):
        return flow(node("g", "flow.call", (0, 0), graph=document(inner)), *nodes, wires=wires)

    old = version(node("if", "if", cases=cases("yes")), node("a", at=(0, 0), label="Old"), wires="g>a")
    new = version(
        node("if", "if", (9, 0), cases=cases("big")), node("b", at=(0, 0), label="New"), wires="g>b"
    )
    diff = diff_graphs(old, new)
    assert (diff.added, diff.removed, diff.moved, diff.edited_inside) == (["b"], ["a"], ["g::if"], ["g"])
    assert diff.changed == {"g::if": [FieldChange(("cases", 0, "label"), "yes", "big")]}
    assert diff.summary() == "Added New; removed Old; changed If; moved If"
    assert diff.lines() == [
        "+ New (b)",
        "- Old (a)",
        "~ If (g::if)",
        '    cases.0.label: "yes" → "big"',
        "> If (g::if) moved",
        "- connection Group → Old (g->a)",
        "+ connection Group → New (g->b)",
    ]


def test_a_summary_counts_what_is_too_much_to_name():
    graph = flow(*map(node, "abc"), wires="a>b")
    assert diff_graphs(graph, graph).summary() == "No changes"
    assert diff_graphs(graph, move_nodes(graph, dict.fromkeys("abc", (1, 1)))).summary() == "Moved 3 nodes"
    assert diff_graphs(graph, connect(graph, "a", None, "c")).summary() == "Rewired 1 connection"
    assert diff_graphs(graph, connect(graph, "b", None, "c")).summary() == "Added 1 connection"


def test_a_change_at_the_end_of_a_long_text_is_shown():
    line = str(FieldChange(("text",), "x" * 5000 + "old", "x" * 5000 + "new"))
    assert "old" in line and "new" in line and len(line) < 100


def test_the_overlay_shows_both_courses_of_an_edge_that_kept_its_id():
    old, new = (read_graph({"edges": [{"id": "e", "source": "a", "target": to}]}) for to in "bc")
    diff, both = diff_graphs(old, new), overlay(old, new)
    assert wires_of(both) == {"a>b", "a>c"}
    assert [edge.id for edge in both.edges] == diff.added_edges + diff.removed_edges == ["e", "e before"]


def test_changes_in_odd_corners_are_not_missed():
    assert diff_graphs(flow(node("a"), node("a", at=(0, 0))), flow(node("a", at=(0, 0)))).removed == ["a"]
    assert diff_graphs(flow(), read_graph({"nodes": [], "zoom": 2})).lines() == ["~ zoom: null → 2"]
    assert diff_graphs(flow(node("a", input={})), flow(node("a", input={"x": None}))).changed
    assert diff_graphs(flow(node("a", "subflow")), flow(node("a", "subflow", graph={}))).changed


@given(GRAPHS, GRAPHS)
def test_a_diff_has_lines_exactly_when_the_graphs_differ(old, new):
    diff = diff_graphs(old, new)
    assert bool(diff) == bool(diff.lines()) == graphs_differ(old, new)
    assert set(diff.added + diff.removed) <= dict(all_nodes(overlay(old, new))).keys()
    assert not diff_graphs(old, old.replace(nodes=old.nodes[::-1]))


@given(GRAPHS, GRAPHS)
def test_only_a_move_counts_as_only_moved(old, new):
    assert only_moved(old, move_nodes(old, {each.id: (7, 7) for each in old.nodes}))
    assert only_moved(old, new) == all(line.startswith(">") for line in diff_graphs(old, new).lines())


def test_a_move_inside_a_group_is_only_a_move_and_a_new_wire_is_not():
    def version(x, wires=""):
        return flow(node("g", "flow.call", graph=document(node("a", at=(x, 0)))), node("b"), wires=wires)

    assert only_moved(version(0), version(50))
    assert not only_moved(version(0), version(50, "g>b"))


def test_grouping_and_ungrouping_are_not_told_as_removing_and_adding():
    flat = draw("t>a>b>c>d")
    grouped, _ = group(flat, ["a", "b", "c"])
    assert diff_graphs(flat, grouped).summary() == "Added Group; grouped 3 nodes"
    assert diff_graphs(grouped, flat).summary() == "Removed Group; ungrouped 3 nodes"


def test_a_removed_card_does_not_cover_the_one_that_took_its_place():
    old, new = draw("t>a"), draw("t>b")
    cards = {node.id: box_of(node) for node in overlay(old, new).nodes}
    assert cards["b"] == box_of(new.nodes[1])
    assert cards["a"].top > cards["b"].bottom
