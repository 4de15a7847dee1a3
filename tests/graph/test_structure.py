import pytest

from flowstudio.graph.edits import move_nodes, set_config
from flowstudio.graph.models import edges_by_source
from flowstudio.graph.structure import FLOW_ROOTS, Body, next_from, structure_of
from tests.graph.sketches import BOOM, TWICE, choose, draw


def test_an_unwired_case_falls_back_to_the_default():
    graph = draw("t>i>b i.yes>a", i=choose(yes="true", no="false"))
    assert structure_of(graph).routes["i"] == {"yes": "a", "no": "b", None: "b"}
    by_source = edges_by_source(graph)
    assert [next_from(by_source, "i", branch) for branch in ("yes", "no", None)] == ["a", "b", "b"]
    assert next_from(by_source, "a", None) is None


@pytest.mark.parametrize(
    ("node", "branch"), [(BOOM, "error"), (TWICE, "body"), ("try", "catch"), (choose(yes="true"), "yes")]
)
def test_the_default_path_never_takes_a_labelled_outlets_edge(node, branch):
    assert structure_of(draw(f"t>n n.{branch}>a", n=node)).routes["n"] == {branch: "a"}


@pytest.mark.parametrize("node", [BOOM, TWICE, "try"])
def test_bodies_and_error_never_fall_back(node):
    assert structure_of(draw("t>n>a", n=node)).routes["n"] == {None: "a"}


def test_a_plain_node_takes_a_stale_edge_but_not_an_error_edge():
    routes = structure_of(draw("t>a a.old>s s.gone>b b.error>c", s=BOOM)).routes
    assert (routes["a"], routes["s"], routes["b"]) == ({None: "s"}, {None: "b"}, {})


def test_a_body_ends_at_its_owner_or_at_a_trys_continuation():
    structure = structure_of(draw("t>l>z l.body>y>c>l y.try>a>c y.catch>b>y", l=TWICE, y="try"))
    assert [structure.routes[name][None] for name in "abc"] == [None, None, None]
    assert structure.bodies["a"] == (Body("l", "body"), Body("y", "try"))
    assert structure.bodies["c"] == (Body("l", "body"),)
    assert structure.bodies["z"] == ()
    assert not structure.backward and not structure.crossings


def test_the_backward_route_does_not_depend_on_the_order_of_edges():
    graph = draw("t>i i.yes>a>b>a i>b", i=choose(yes="true"))
    flipped = graph.replace(edges=graph.edges[::-1], nodes=graph.nodes[::-1])
    assert structure_of(graph).backward == structure_of(flipped).backward == {("b", None)}


def test_loop_and_error_are_in_scope_only_where_a_run_provides_them():
    wiring = "t>l>s>ok>joined s.error>failed>joined l.body>y y.try>tried y.catch>caught y.finally>last"
    structure = structure_of(draw(wiring, l=TWICE, y="try", s=BOOM))
    extra = {name: structure.roots_at(name) - FLOW_ROOTS for name in structure.reachable}
    assert {name for name, roots in extra.items() if "error" in roots} == {"caught", "failed", "joined"}
    assert {name for name, roots in extra.items() if "loop" in roots} == {"y", "tried", "caught", "last"}


def test_the_structure_is_kept_until_the_wiring_or_an_outlet_changes():
    graph = draw("t>i i.yes>a", i=choose(yes="true"))
    typed = set_config(move_nodes(graph, {"a": (5, 5)}), "i", {"cases": [{"label": "yes", "when": "1"}]})
    assert structure_of(typed) is structure_of(graph)
    assert structure_of(set_config(graph, "i", {"cases": []})).routes["i"].keys() != {"yes"}
