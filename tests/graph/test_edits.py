import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flowstudio.graph import edits
from flowstudio.graph.canonical import graphs_differ
from flowstudio.graph.catalog import CATALOG
from flowstudio.graph.diff import diff_graphs
from flowstudio.graph.edits import EditRefused
from flowstudio.graph.limits import MAX_COORDINATE
from flowstudio.graph.models import LoopNode, PlaceholderNode
from flowstudio.graph.nesting import check_caps, graph_at
from flowstudio.graph.outlets import outlets_of
from flowstudio.graph.reading import dump_graph, graph_text, read_graph
from tests.graph.samples import JSON, cases, config_of, document, flow, node, wires_of


def chain():
    return flow(node("t", "trigger"), *map(node, "abc"), wires="t>a a>b b>c")


def test_dropped_blocks_get_fresh_ids_and_keys_across_levels():
    root = flow(node("g", "flow.call", graph=document(node("a", output_key="step"))))
    first = edits.new_node(root, "step", 10.6, 20)
    second = edits.new_node(edits.add_node(root, first), "step", 0, 0)
    assert (first.config.output_key, second.config.output_key, first.position.x) == ("step_2", "step_3", 11)
    assert first.id != second.id
    assert edits.new_node(root, "memory.get", 0, 0).config.output_key == "recalled"


@pytest.mark.parametrize("block", list(CATALOG), ids=lambda block: block.type)
def test_a_freshly_dropped_block_saves_as_it_is(block):
    graph = edits.add_node(flow(), edits.new_node(flow(), block.type, 0, 0))
    assert type(graph.nodes[0].config) is block.config
    assert read_graph(graph_text(graph)) == graph
    assert edits.set_config(graph, graph.nodes[0].id, {}) is graph


def test_a_second_trigger_is_refused():
    graph = edits.new_graph()
    with pytest.raises(EditRefused, match="one trigger"):
        edits.add_node(graph, edits.new_node(graph, "trigger", 0, 0))


def test_an_edit_that_changes_nothing_returns_the_same_graph():
    graph = chain()
    assert edits.move_nodes(graph, {"t": (0.2, 0), "gone": (5, 5)}) is graph
    assert edits.delete(graph, ["gone"], ["gone"]) is graph
    assert edits.connect(graph, "a", None, "b") is graph
    assert edits.set_config(graph, "a", {"label": ""}) is graph
    assert edits.set_disabled(graph, ["t"], True) is graph
    assert edits.replace_node_json(graph, "a", dump_graph(graph)["nodes"][1]) is graph


def test_an_edit_shares_what_it_did_not_touch():
    graph = chain()
    for changed in (
        edits.set_config(graph, "c", {"label": "x"}),
        edits.set_disabled(graph, ["c"], True),
        edits.move_nodes(graph, {"c": (1e12, 0)}),
    ):
        assert changed.edges is graph.edges
        assert [a is b for a, b in zip(changed.nodes, graph.nodes, strict=True)] == [True, True, True, False]
    assert changed.nodes[3].position.x == MAX_COORDINATE


def test_connecting_replaces_the_outlets_edge_even_under_a_stale_label():
    graph = flow(*map(node, "abc"), wires="a:stale>b a>b a:error>b")
    assert wires_of(edits.connect(graph, "a", None, "c")) == {"a>c", "a:error>b"}


def test_rewiring_and_wiring_back_is_no_change():
    graph = chain()
    assert not graphs_differ(edits.connect(edits.connect(graph, "a", None, "c"), "a", None, "b"), graph)


@pytest.mark.parametrize("ends", [("a", None, "t"), ("a", None, "a"), ("a", "yes", "c"), ("a", None, "gone")])
def test_an_impossible_connection_is_refused(ends):
    assert not edits.can_connect(chain(), *ends)
    with pytest.raises(EditRefused):
        edits.connect(chain(), *ends)


def test_splicing_keeps_the_outlet_that_the_edge_left_by():
    graph = flow(*map(node, "abc"), node("end", "finish"), wires="a:error>b")
    assert wires_of(edits.splice(graph, "c", graph.edges[0].id)) == {"a:error>c", "c>b"}
    with pytest.raises(EditRefused, match="Finish"):
        edits.splice(graph, "end", graph.edges[0].id)


@pytest.mark.parametrize(
    ("wires", "doomed", "left"),
    [
        ("t>a a>b b>c", ["a", "b"], {"t>c"}),
        ("if:yes>a a>b a:error>c t>a", ["a"], {"if:yes>b", "t>b"}),
        ("t>a a:error>b", ["a"], set()),
        ("t>if if:yes>a", ["if"], {"t>a"}),
        ("t>if if:yes>a if>b", ["if"], {"t>b"}),
        ("t>loop loop:body>a loop>b", ["loop"], {"t>b"}),
        ("loop:body>a a>loop", ["a"], set()),
        ("t>a a>b b>a", ["a", "b"], set()),
    ],
)
def test_deleting_heals_the_path(wires, doomed, left):
    controls = node("t", "trigger"), node("if", "if", cases=cases("yes")), node("loop", "loop")
    graph = flow(*controls, *map(node, "abc"), wires=wires)
    assert wires_of(edits.delete(graph, doomed, heal=True)) == left
    assert wires_of(edits.delete(graph, doomed)) == set()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [({"timeout": -1}, "Timeout: "), ({"input": float("nan")}, "NaN"), ({"label": "\ud800"}, "surrogate")],
)
def test_a_value_that_could_not_be_saved_is_refused(changes, cause):
    with pytest.raises(EditRefused, match=cause):
        edits.set_config(chain(), "a", changes)


def test_true_is_a_change_from_one():
    assert config_of(edits.set_config(flow(node("a", input=1)), "a", {"input": True}), "a").input is True


def test_retitling_a_group_keeps_its_graph_and_a_subflow_can_be_made_inline():
    graph = flow(node("g", "flow.call", graph=document(node("a"))), node("s", "subflow"))
    assert graph_at(edits.set_config(graph, "g", {"label": "x"}), ("g",)) is graph_at(graph, ("g",))
    inline = edits.set_config(graph, "s", {"graph": document(node("t", "trigger"))})
    assert config_of(inline, "s").graph.nodes[0].id == "t"
    assert edits.set_config(inline, "s", {"graph": None}) == graph


def test_a_repaired_placeholder_keeps_its_id_place_and_edges():
    graph = flow(node("t", "trigger"), node("a", "lop", (7, 8), mode="times"), wires="t>a")
    assert dump_graph(edits.set_config(graph, "a", {"label": "x"}))["nodes"][1]["config"] == {
        "mode": "times",
        "label": "x",
    }
    repaired = edits.replace_node_json(graph, "a", '{"id": "other", "type": "loop"}')
    assert (type(graph.nodes[1]), type(repaired.nodes[1])) == (PlaceholderNode, LoopNode)
    assert (repaired.nodes[1].id, repaired.nodes[1].position.x, repaired.edges) == ("a", 7, graph.edges)
    with pytest.raises(EditRefused, match="cut off"):
        edits.replace_node_json(graph, "a", "{")


def test_nodes_are_found_by_title_first_and_by_config_text():
    inner = document(node("b", label="Send Invoice"))
    root = flow(node("a", input={"id": "vars.invoice"}), node("g", "flow.call", graph=inner))
    assert edits.find_nodes(root, "INVOICE") == ["g::b", "a"]
    assert edits.find_nodes(root, "invoice send") == ["g::b"]
    assert edits.find_nodes(root, "fail") == edits.find_nodes(root, " ") == []


def copied_pair():
    graph = flow(
        node("t", "trigger"),
        node("outside", output_key="outside"),
        node("a", at=(100, 500), output_key="load"),
        node("b", at=(400, 550), output_key="sum", input="steps.load.n + steps.outside + steps.load_2"),
        wires="t>outside outside>a a>b",
    )
    return graph, edits.copy_nodes(graph, ["a", "b"])


def test_pasted_nodes_get_fresh_ids_and_keys_and_refer_to_each_other():
    graph, text = copied_pair()
    pasted, (a, b) = edits.paste(graph, (), text, 0, 900)
    assert pasted.nodes[:4] == graph.nodes
    assert wires_of(pasted) - wires_of(graph) == {f"{a}>{b}"}
    assert (config_of(pasted, a).output_key, config_of(pasted, b).output_key) == ("load_3", "sum_2")
    assert config_of(pasted, b).input == "steps.load_3.n + steps.outside + steps.load_2"
    assert [(n.position.x, n.position.y) for n in pasted.nodes[4:]] == [(0, 900), (300, 950)]


def test_cut_and_paste_keeps_the_keys_that_the_rest_of_the_flow_reads():
    graph, text = copied_pair()
    pasted, (a, _) = edits.paste(edits.delete(graph, ["a", "b"]), (), text, 0, 0)
    assert config_of(pasted, a).output_key == "load"


def test_keys_are_fresh_for_the_context_that_a_group_shares_and_a_subflow_does_not():
    root = flow(node("a", output_key="load"), node("g", "flow.call"), node("s", "subflow", graph={}))
    text = edits.copy_nodes(root, ["a"])
    for container, key in (("g", "load_2"), ("s", "load")):
        pasted, (new_id,) = edits.paste(root, (container,), text, 0, 0)
        assert config_of(graph_at(pasted, (container,)), new_id).output_key == key


def test_a_whole_flow_or_an_engine_config_is_pasted_without_its_trigger():
    for text, count in ((graph_text(chain()), 3), (json.dumps({"nodes": [{"step": "greet"}]}), 1)):
        pasted, ids = edits.paste(edits.new_graph(), (), text, 0, 200)
        assert (len(ids), len(pasted.edges)) == (count, count - 1)


@pytest.mark.parametrize("text", ["", "Dear Sam,", "null", "[1]"])
def test_pasting_what_is_no_flow_is_refused(text):
    with pytest.raises(EditRefused, match="holds no nodes"):
        edits.paste(chain(), (), text, 0, 0)


def any_edit(graph, draw):
    ids = [made.id for made in graph.nodes] or ["gone"]
    one, other = (ids[draw(st.integers(0, 30)) % len(ids)] for _ in range(2))
    name = draw(st.sampled_from(["yes", "x", "row", "", "default", "a b"]))
    changes = [
        {"cases": cases(name, "x")},
        {"cases": []},
        {"as": name},
        {"name": name},
        {"input": draw(JSON)},
    ]
    choices = [
        lambda: edits.add_node(
            graph, edits.new_node(graph, draw(st.sampled_from(["if", "loop", "step"])), 0, 0)
        ),
        lambda: edits.connect(graph, one, draw(st.sampled_from([None, "yes", "body", "error"])), other),
        lambda: edits.splice(graph, one, graph.edges[-1].id if graph.edges else ""),
        lambda: edits.delete(graph, [one], heal=draw(st.booleans())),
        lambda: edits.set_config(graph, one, draw(st.sampled_from(changes))),
        lambda: edits.rename_output_key(graph, one, name),
        lambda: edits.paste(graph, (), edits.copy_nodes(graph, [one, other]), 5, 5)[0],
        lambda: edits.move_nodes(graph, {one: (draw(st.floats(allow_nan=False)), 0)}),
        lambda: edits.tidy(graph),
    ]
    return draw(st.sampled_from(choices))()


@given(st.data())
def test_any_run_of_edits_keeps_the_document_sound(data):
    controls = node("t", "trigger"), node("if", "if", cases=cases("yes", "x")), node("loop", "loop")
    graph = original = flow(*controls, node("a"), wires="t>if if:yes>loop if:x>a loop:body>a")
    text = graph_text(original)
    for _ in range(12):
        try:
            edited = any_edit(graph, data.draw)
        except EditRefused:
            continue
        check_caps(edited, graph)
        assert bool(diff_graphs(graph, edited)) == graphs_differ(graph, edited)
        graph = edited
        nodes = {made.id: made for made in graph.nodes}
        assert len(nodes) == len(graph.nodes)
        assert len({e.id for e in graph.edges}) == len({(e.source, e.branch) for e in graph.edges})
        assert len({e.id for e in graph.edges}) == len(graph.edges)
        assert all(e.target in nodes and outlets_of(nodes[e.source]) for e in graph.edges)
    assert read_graph(graph_text(graph)) == graph
    assert graph_text(original) == text
