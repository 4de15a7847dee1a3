import random
import uuid
from typing import Annotated

import pytest

from flowstudio.graph.catalog import CATALOG, Block
from flowstudio.graph.configs import ActionConfig
from flowstudio.graph.edits import move_nodes, set_config
from flowstudio.graph.fields import ConnectionRef, ItemExpression, Mark, Url
from flowstudio.graph.issues import errors_in
from flowstudio.graph.reading import dump_graph, read_graph
from flowstudio.graph.validation import Known, publish_blockers, validate_graph
from tests.graph.sketches import BOOM, TWICE, choose, draw, group_of, random_drawing, sketch, traces

KNOWN = Known(steps={"echo", "boom"}, conditions={"ready"}, flows={"other"}, connections=set())


class SendConfig(ActionConfig):
    url: Annotated[Url, Mark.ESSENTIAL] = ""
    keep: ItemExpression = ""
    connection: ConnectionRef = ""


@pytest.fixture(autouse=True)
def send_block():
    def check(config):
        assert config.url != "crash"
        return [] if config.url.startswith("http") else ["That is no web address."]

    CATALOG.register(
        Block(type="send", title="Send", family="", icon="", description="", config=SendConfig, check=check)
    )
    yield
    CATALOG.unregister("send")


def send(**config):
    return "send", {"url": "http://localhost", **config}


def sets(to, value):
    return "assign", {"mappings": [{"to": to, "from": value}]}


def found(graph, known=KNOWN):
    return [(issue.level, issue.code, issue.node_id) for issue in validate_graph(graph, known)]


def fixed(graph, title):
    return next(fix for i in validate_graph(graph, KNOWN) for fix in i.fixes if fix.title == title).apply(
        graph
    )


def test_what_a_run_passes_over_warns_but_stops_neither_a_run_nor_publishing():
    graph = draw("t>i>n", i=choose(yes=""), n=sets("", "("))
    assert found(graph) == [
        ("warning", "unfinished", "i"),
        ("warning", "unfinished", "n"),
        ("warning", "bad-expression", "n"),
    ]
    assert publish_blockers(graph, KNOWN) == []


def test_the_structural_rules():
    repeated = sketch("t>a")
    repeated["nodes"].append(repeated["nodes"][1])
    assert found(read_graph(repeated)) == [("error", "duplicate-id", "a")]
    assert found(draw("a>b c")) == [("error", "no-trigger", None)]
    assert found(draw("t>a u>b", u="trigger")) == [("error", "several-triggers", "u")]
    assert found(draw("t>x", x=None)) == [("error", "dangling-edge", "t")]
    assert found(draw("t x>y", x=None, y=None)) == [("error", "dangling-edge", None)]
    assert found(draw("t>i>a i.old>a", i=choose(yes="1"))) == [("warning", "stale-edge", "i")]
    assert found(draw("t a", n="note")) == [("warning", "unreachable", "a")]
    assert found(draw("t>a t>a")) == []
    assert found(draw("t>a t>b>c")) == [("error", "several-edges", "t")]


@pytest.mark.parametrize(
    ("node", "level", "code"),
    [
        (send(url=""), "warning", "not-configured"),
        ("loop", "warning", "not-configured"),
        ("subflow", "warning", "not-configured"),
        (send(url="ftp://x"), "error", "bad-config"),
        (send(url="crash"), "error", "bad-config"),
        (send(url="http://{{ 1 + }}"), "error", "bad-expression"),
        (send(url="http://{{ item }}"), "error", "unknown-root"),
        (send(url="http://{{ loop.item }}"), "error", "unknown-root"),
        (send(url="http://{{ ( }}", disabled=True), "warning", "bad-expression"),
        (send(connection=str(uuid.uuid4())), "warning", "missing-connection"),
        (sets("", "1"), "warning", "unfinished"),
        (sets("total", ""), "warning", "unfinished"),
        (choose(yes=""), "warning", "unfinished"),
        ("teleport", "error", "unreadable-node"),
        (("loop", {"mode": "sideways"}), "error", "unreadable-node"),
        (choose(default="true"), "error", "bad-label"),
        (("parallel", {"branches": ["a", "a"]}), "error", "bad-label"),
        (("step", {"step": "nope"}), "error", "unknown-step"),
        ("break", "error", "orphan-break"),
        ("try", "warning", "try-without-handler"),
    ],
)
def test_a_nodes_mistake_is_found_at_any_depth_and_only_warns_while_it_is_loose(node, level, code):
    assert found(draw("t>n", n=node)) == [(level, code, "n")]
    inner = "subflow", {"graph": sketch("t>n", n=node)}
    assert found(draw("t>g", g=group_of("s", s=inner))) == [(level, code, "g::s::n")]
    assert not errors_in(validate_graph(draw("t", n=node, g=group_of("s", s=inner)), KNOWN))


@pytest.mark.parametrize(
    "graph",
    [
        sketch("t>n", n=send(keep="item.n > index")),
        sketch("t>n", n=send(url="", disabled=True)),
        sketch("t>l", l=("loop", {"items": "[]", "collect": "loop.item", "condition": "hidden ("})),
        sketch("t>l l.body>g", l=TWICE, g=group_of("n>k", n=sets("a", "loop.index"), k="break")),
        sketch("t>g>n", g=group_of("s.error>a", s=BOOM), n=sets("a", "[error, steps.boom]")),
    ],
)
def test_what_is_in_scope_or_unfilled_is_no_issue(graph):
    assert found(read_graph(graph)) == []


def test_names_are_checked_only_against_the_registries_that_are_given():
    graph = draw("t>s>n", s=("step", {"step": "late"}), n=send())
    assert found(graph, None) == []
    steps = set()
    known = Known(steps=steps, blocks=())
    assert found(graph, known) == [("error", "unknown-step", "s"), ("error", "unknown-block", "n")]
    steps.add("late")
    assert found(graph, known) == [("error", "unknown-block", "n")]


def test_a_placeholder_says_why_and_keeps_its_edges_in_peace():
    (issue,) = validate_graph(draw("t>p p.yes>a p.no>b", p="teleport"))
    assert "There is no block of type 'teleport'" in issue.message


def test_publishing_refuses_only_what_a_run_would_skip_as_not_configured():
    trigger = "trigger", {"sources": [{"type": "folder"}]}
    graph = draw("t>n>off", t=trigger, n=send(url=""), off=send(url="", disabled=True), loose=send(url=""))
    assert [(i.node_id, i.config_field) for i in publish_blockers(graph, KNOWN)] == [
        ("t", ("sources", 0, "path")),
        ("n", ("url",)),
    ]
    assert not errors_in(validate_graph(graph, KNOWN))


def test_a_schedule_that_cannot_be_read_is_an_error_at_that_source():
    sources = [{"type": "schedule", "at": "08:30"}, {"type": "schedule", "mode": "cron", "cron": "often"}]
    (issue,) = validate_graph(draw("t", t=("trigger", {"sources": sources})))
    assert (issue.level, issue.code, issue.config_field) == ("error", "bad-config", ("sources", 1))


FORKED = draw("t>a>b>z a>c>z", b=sets("b", "1"), c=("assign", {"label": "c"}))
LEAKING = draw("t>l>z l.body>a>z", l=TWICE)


@pytest.mark.parametrize(
    ("graph", "title", "trace"),
    [
        (draw("t>a>b a>c"), "Keep only “c”", "a;c;"),
        (FORKED, "Run both in parallel", "a;z;"),
        (draw("t>l>z l.body>a>b>l a>c", l=TWICE, c=sets("c", "1")), "Run both in parallel", "a;b;a;b;z;"),
        (LEAKING, "Go on with the next item", "a;a;z;"),
        (LEAKING, "Leave the loop with a Break", "a;z;"),
        (draw("t>g", g=group_of("t>l>z l.body>a>z", l=TWICE)), "Leave the loop with a Break", "a;z;"),
        (draw("t>y y.try>a>z y.catch>b>z", y="try"), "Run “z” after “Try”", "a;z;"),
        (draw("t>l l.body>y y.try>a>l y.catch>b", l=TWICE, y="try"), "End “try” here", "a;a;"),
        (draw("a>b"), "Add a trigger", "a;b;"),
        (draw("t>g>z", g=group_of("a b")), "Add a trigger", "z;"),
        (draw("t>a>x", x=None), "Remove the edge", "a;"),
        (draw("t>i i.old>a", i=choose(yes="true")), "Move it to “yes”", "a;"),
        (draw("t>n", n=sets("trace", "inptu.list[0]")), "Use “input”", "u"),
        (draw("t>n", n=sets("vars.trace", "'x'")), "Use “trace”", "x"),
        (
            draw(
                "t>l l.body>n",
                l=("loop", {"items": "input.list", "as": "letter"}),
                n=sets("trace", "loop.leter"),
            ),
            "Use “letter”",
            "v",
        ),
        (draw("t>s>a", s=("step", {"step": "ecoh"})), "Use “echo”", "a;"),
        (
            draw(
                "t>s>n",
                s=("step", {"step": "echo", "input": 7, "output_key": "rows"}),
                n=sets("trace", "steps.row"),
            ),
            "Use “rows”",
            7,
        ),
        (draw("t>l>z l.body>a>k", l=TWICE, k=("break", {"loop": "gone"})), "Use the nearest loop", "a;z;"),
        (
            draw("t>l>z", l=("loop", {"mode": "while", "condition": "false"})),
            "Allow at most 1,000 rounds",
            "z;",
        ),
    ],
)
def test_a_fix_does_what_it_says(graph, title, trace):
    repaired = fixed(graph, title)
    assert {code for _, code, _ in found(repaired)} <= {"unreachable"}
    assert traces(repaired)[0] == trace


def test_an_edit_rebuilds_only_the_issues_that_it_touches():
    graph = draw("t>a>b>d a>c b>c>n", n=send(url=""))
    before = validate_graph(graph)
    after = validate_graph(set_config(move_nodes(graph, {"b": (9, 9)}), "a", {"label": "Load"}))
    assert "“Load”" in after[0].message
    assert [new is old for new, old in zip(after, before, strict=True)] == [False, True, True]


@pytest.mark.parametrize("seed", range(25))
def test_a_miswired_graph_gives_the_same_issues_after_edits_as_when_read_afresh(seed):
    rng = random.Random(seed)
    raw = dump_graph(random_drawing(rng))
    names = [node["id"] for node in raw["nodes"]]
    for index in range(4):
        branch = rng.choice([None, None, "yes", "body", "try", "catch", "error"])
        raw["edges"].append(
            {"id": f"x{index}", "source": rng.choice(names), "target": rng.choice(names), "branch": branch}
        )
    graph = read_graph(raw)
    for step in range(6):
        offered = [fix for issue in validate_graph(graph, KNOWN) for fix in issue.fixes]
        if offered and step % 2:
            graph, before = rng.choice(offered).apply(graph), graph
            assert graph != before
        else:
            graph = set_config(graph, rng.choice(names), {"label": f"{{{step}}}"})
        assert validate_graph(graph, KNOWN) == validate_graph(read_graph(dump_graph(graph)), KNOWN)
