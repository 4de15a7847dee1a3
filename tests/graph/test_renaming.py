import pytest

from flowstudio.graph.edits import EditRefused, rename_output_key, set_config
from flowstudio.graph.nesting import node_at
from tests.graph.samples import cases, config_of, document, flow, node, wires_of


def inputs(root, *full_ids):
    return [node_at(root, full_id).config.input for full_id in full_ids]


def nested_readers():
    own_context = document(node("own", output_key="load"), node("r", input="steps.load"))
    return flow(
        node("t", "trigger", output="steps.load.rows"),
        node("g", "flow.call", graph=document(node("w", output_key="load"), node("r", input="steps.load"))),
        node("r", input={"a": ["steps['load'].n + steps.loader + 'steps.load' + vars.steps.load"]}),
        node("s", "subflow", input="steps.load", graph=own_context),
    )


def test_renaming_a_key_rewrites_every_level_that_shares_the_context():
    root = rename_output_key(nested_readers(), "g::w", "table")
    assert (config_of(root, "t").output, node_at(root, "g::w").config.output_key) == (
        "steps.table.rows",
        "table",
    )
    assert inputs(root, "g::r", "s", "s::r") == ["steps.table", "steps.table", "steps.load"]
    assert inputs(root, "r") == [{"a": ["steps['table'].n + steps.loader + 'steps.load' + vars.steps.load"]}]


def test_renaming_a_key_in_a_subflow_stays_there():
    root = rename_output_key(nested_readers(), "s::own", "my rows")
    assert inputs(root, "s::r", "s", "g::r") == ["steps['my rows']", "steps.load", "steps.load"]


def test_a_key_that_another_node_has_is_refused():
    graph = flow(node("a", output_key="x"), node("b", label="Fetch", output_key="y"), node("if", "if"))
    with pytest.raises(EditRefused, match="Fetch"):
        rename_output_key(graph, "a", "y")
    with pytest.raises(EditRefused, match="no result"):
        rename_output_key(graph, "if", "z")
    assert rename_output_key(graph, "a", " x ") is graph


def test_clearing_a_key_leaves_the_expressions():
    root = rename_output_key(nested_readers(), "g::w", "")
    assert (node_at(root, "g::w").config.output_key, inputs(root, "g::r")) == ("", ["steps.load"])


def test_of_two_nodes_with_one_key_each_takes_along_its_own_readers():
    graph = flow(
        node("t", "trigger"),
        node("first", output_key="echo"),
        node("second", output_key="echo", input="steps.echo"),
        node("last", input="steps.echo"),
        wires="t>first first>second second>last",
    )
    assert inputs(rename_output_key(graph, "first", "x"), "second", "last") == ["steps.x", "steps.echo"]
    assert inputs(rename_output_key(graph, "second", "x"), "second", "last") == ["steps.echo", "steps.x"]


@pytest.mark.parametrize(
    ("edits", "wires"),
    [
        ([("big", "no")], {"if:big>a", "if:no>b"}),
        ([("no", "yes")], {"if:yes>a", "if:no>b"}),
        ([("no",)], {"if:no>b"}),
        ([("yes", "new", "no")], {"if:yes>a", "if:no>b"}),
        ([("y", "no"), ("", "no"), ("n", "no"), ("no", "no"), ("now", "no")], {"if:now>a", "if:no>b"}),
        ([("default", "no"), ("defaults", "no")], {"if:defaults>a", "if:no>b"}),
        ([("", "no"), ("no",)], {"if:no>b"}),
    ],
    ids=["rename", "reorder", "remove", "insert", "typed over", "typed past default", "emptied and removed"],
)
def test_edges_follow_their_case(edits, wires):
    graph = flow(node("if", "if", cases=cases("yes", "no")), *map(node, "abc"), wires="if:yes>a if:no>b if>c")
    for labels in edits:
        graph = set_config(graph, "if", {"cases": cases(*labels)})
    assert wires_of(graph) == {*wires, "if>c"}


def test_edges_follow_their_branch():
    graph = flow(node("p", "parallel", branches=["x", "y"]), *map(node, "ab"), wires="p:x>a p:y>b a:x>b")
    assert wires_of(set_config(graph, "p", {"branches": ["z", "y"]})) == {"p:z>a", "p:y>b", "a:x>b"}


def two_loops():
    inner = document(node("r", input="loop.row"), node("stop", "break", loop="rows"), wires="r>stop")
    return flow(
        node("t", "trigger"),
        node("one", "loop", name="rows", collect="loop.row.id", **{"as": "row"}),
        node("g", "flow.call", graph=inner),
        node("two", "loop", name="rows", **{"as": "row"}),
        node("r", input="loop.row"),
        node("stop", "break", loop="rows"),
        wires="t>one one:body>g one>two two:body>r r>stop",
    )


def test_renaming_a_loop_or_its_item_updates_its_own_body_only():
    root = set_config(two_loops(), "one", {"as": "order", "name": "orders"})
    assert inputs(root, "g::r", "r") == ["loop.order", "loop.row"]
    assert [node_at(root, stop).config.loop for stop in ("g::stop", "stop")] == ["orders", "rows"]
    assert config_of(root, "one").collect == "loop.order.id"


def inner_loop(alias):
    return flow(
        node("t", "trigger"),
        node("outer", "loop", **{"as": "row"}),
        node("inner", "loop", items="loop.row.lines", collect="loop.row", **{"as": alias}),
        node("r", input="loop.row"),
        wires="t>outer outer:body>inner inner:body>r",
    )


def test_an_inner_loop_with_the_same_item_name_keeps_its_meaning():
    root = set_config(inner_loop("row"), "outer", {"as": "order"})
    inner = config_of(root, "inner")
    assert (inner.items, inner.collect, inputs(root, "r")) == ("loop.order.lines", "loop.row", ["loop.row"])


@pytest.mark.parametrize(("loop", "alias"), [("outer", "line"), ("inner", "row"), ("outer", "index")])
def test_an_item_name_that_would_change_what_expressions_mean_is_refused(loop, alias):
    with pytest.raises(EditRefused, match=alias):
        set_config(inner_loop("line"), loop, {"as": alias})
