import copy
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flowstudio.graph.config_checks import validate_config, validate_document
from flowstudio.graph.from_config import graph_from_config
from flowstudio.graph.issues import FlowValidationError, errors_in
from flowstudio.graph.validation import Known, validate_graph
from tests.graph.sketches import random_config, sketch

KNOWN = Known(
    steps={"echo", "boom"}, conditions={"ready"}, flows={"other"}, guards={"auth"}, sources={"cart"}
)
ECHO = {"step": "echo"}


def twice(*flow, **more):
    return {"loop": {"times": 2}, "flow": list(flow), **more}


def found(issues):
    return [(issue.code, ".".join(map(str, issue.path))) for issue in issues]


@pytest.mark.parametrize(
    ("node", "code", "path"),
    [
        ({"step": "ecoh"}, "unknown-step", ".step"),
        ({"subflow": "nope"}, "unknown-flow", ".subflow"),
        ({"if": [{"when": "$nope", "flow": []}]}, "unknown-condition", ".if.0.when"),
        ({"loop": {"while": "$nope", "max": 1}, "flow": []}, "unknown-condition", ".loop.while"),
        ({"loop": {"while": "loop.index < 2", "max": 1}, "flow": []}, "unknown-root", ".loop.while"),
        ({"loop": {"forEach": "stpes.a"}, "flow": []}, "unknown-root", ".loop.forEach"),
        ({"loop": {"forEach": "[]", "as": "index"}, "flow": []}, "bad-node", ".loop.as"),
        ({"step": "echo", "input": {"a": [1, "1 +"]}}, "bad-expression", ".input.a.1"),
        ({"step": "echo", "input": {"a": " "}}, "bad-expression", ".input.a"),
        ({"step": "echo", "input": "$ready"}, "bad-expression", ".input"),
        ({"if": [{"when": "", "flow": []}]}, "bad-expression", ".if.0.when"),
        ({"assign": {"a": "1", "b": "error.message"}}, "unknown-root", ".assign.b"),
        ({"assign": {"steps.a": "1"}}, "reserved-root", ".assign.steps.a"),
        ({"assign": {"input": 1}}, "reserved-root", ".assign.input"),
        ({"assign": {"a..b": "1"}}, "bad-variable", ".assign.a..b"),
        ({"assign": {"a.__proto__": "1"}}, "bad-variable", ".assign.a.__proto__"),
        ({"finish": {"output": "nope"}}, "unknown-root", ".finish.output"),
        ({"break": True}, "orphan-break", ""),
        (twice({"parallel": [[{"continue": True}]]}), "orphan-break", ".flow.0.parallel.0.0"),
        (twice({"subflow": {"nodes": [{"break": True}]}}), "orphan-break", ".flow.0.subflow.nodes.0"),
        (twice({"subflow": {"nodes": [], "output": "loop.index"}}), "unknown-root", ".flow.0.subflow.output"),
        (twice({"break": {"label": "b"}}, label="a"), "unknown-loop-label", ".flow.0.break.label"),
        (twice({"break": True}, {"step": "dead"}), "unknown-step", ".flow.1.step"),
        ({"parallel": [[ECHO], [twice(ECHO)]]}, "duplicate-parallel-write", ".parallel.1.0.flow.0.step"),
        (
            {"parallel": [[{"assign": {"user.name": "1"}}], [{"assign": {"user": "1"}}]]},
            "duplicate-parallel-write",
            ".parallel.1.0.assign.user",
        ),
        ({"try": [ECHO]}, "bad-node", ""),
        ({"step": "echo", "assign": {}}, "bad-node", ""),
        ("echo", "bad-node", ""),
        ({"step": "echo", "timeout": "5s"}, "bad-node", ".timeout"),
        ({"step": "echo", "retry": {"attempts": -1}}, "bad-node", ".retry.attempts"),
        ({"step": "echo", "onError": "ignore"}, "bad-node", ".onError"),
        ({"loop": {"times": 1.5}, "flow": []}, "bad-node", ".loop.times"),
        ({"loop": {"times": 1, "while": "true"}, "flow": []}, "bad-node", ".loop"),
        ({"loop": {"times": 1}}, "bad-node", ".flow"),
        ({"finish": False}, "bad-node", ".finish"),
        ({"parallel": [ECHO]}, "bad-node", ".parallel.0"),
    ],
)
def test_a_mistake_is_one_error_at_its_exact_path(node, code, path):
    issues = validate_config({"nodes": [{"assign": {}}, node]}, KNOWN)
    assert found(issues) == found(errors_in(issues)) == [(code, f"nodes.1{path}")]


@pytest.mark.parametrize(
    "node",
    [
        twice({"continue": True}, {"assign": {"dead": "loop.index"}}, {"break": True}),
        twice({"try": [{"break": True}], "catch": [{"parallel": [[{"assign": {"a": "[loop, error]"}}]]}]}),
        {"parallel": [[{"assign": {"user.a": "1"}}, ECHO, ECHO], [{"assign": {"user.b": "1"}}]]},
        {"parallel": [[ECHO], [{"subflow": {"nodes": [ECHO]}}]]},
        {"step": "echo", "config": {"text": "not ( an expression"}, "id": None},
    ],
)
def test_a_sound_config_has_no_issues(node):
    assert validate_config({"nodes": [node]}, KNOWN) == []


def test_an_unbounded_while_and_an_unwritten_result_only_warn():
    issues = validate_config({"nodes": [{"loop": {"while": "steps.poll", "max": None}, "flow": []}]})
    assert found(issues) == [("while-without-max", "nodes.0.loop"), ("unknown-result", "nodes.0.loop.while")]
    assert not errors_in(issues)


def test_guards_see_only_input_and_vars():
    guards = ["auth", "nope", {"validate": "steps.a", "onFailure": "gone"}, {"skipWhen": "$ready"}]
    assert found(validate_config({"nodes": [], "guards": guards}, KNOWN)) == [
        ("unknown-guard", "guards.1"),
        ("unknown-root", "guards.2.validate"),
        ("unknown-flow", "guards.2.onFailure"),
        ("bad-guard", "guards.3.validate"),
    ]


@pytest.mark.parametrize(
    ("node", "meant"), [({"stpe": "echo"}, "step"), ({**ECHO, "on_error": "skip"}, "onError")]
)
def test_a_mistyped_key_is_reported_with_the_nearest_valid_one(node, meant):
    with pytest.raises(FlowValidationError, match=f"Did you mean “{meant}”"):
        graph_from_config({"nodes": [node]})


def test_a_documents_entries_name_one_another_and_have_their_own_roots():
    document = {
        "flows": {"a": {"nodes": [{"subflow": "b"}], "guards": ["g"]}, "b": sketch("a")},
        "guards": {"g": {"validate": "vars.ok", "onSuccess": {"nodes": [{"step": "gone"}]}}},
        "hooks": {"login": [{"when": "$ready", "flow": "a"}, {"flow": "c", "input": {"x": "vars.x"}}]},
        "backgroundFlows": {
            "watch": [
                {"when": "sources.cart.n", "flow": "other", "input": "sources.kart", "mode": "level"},
                {"when": "input.n", "flow": "a", "concurrent": "twice"},
            ]
        },
        "hook": {},
    }
    assert found(validate_document(document, KNOWN)) == [
        ("bad-document", "hook"),
        ("no-trigger", "flows.b"),
        ("unknown-step", "guards.g.onSuccess.nodes.0.step"),
        ("unknown-flow", "hooks.login.1.flow"),
        ("unknown-root", "hooks.login.1.input.x"),
        ("unknown-source", "backgroundFlows.watch.0.input"),
        ("bad-background-flow", "backgroundFlows.watch.1.concurrent"),
        ("unknown-root", "backgroundFlows.watch.1.when"),
    ]


def test_a_config_that_contains_itself_or_unfolds_without_end_is_refused():
    endless = {"nodes": []}
    endless["nodes"] += [{"subflow": endless}] * 2
    doubling = [ECHO]
    for _ in range(40):
        doubling = [{"try": doubling, "finally": doubling}]
    for config in (endless, {"nodes": doubling}):
        assert found(validate_config(config)) == [("too-large", "")]
        assert found(validate_document({"flows": {"a": config}})) == [("too-large", "")]


@pytest.mark.parametrize(
    "wrap",
    [
        lambda config: {"nodes": [{"subflow": config}]},
        lambda config: {"nodes": [twice(*config["nodes"])]},
        lambda config: {"nodes": [], "guards": [{"validate": "true", "onFailure": config}]},
    ],
)
def test_nesting_is_checked_or_refused_at_every_depth(wrap):
    config, codes = {"nodes": [{"step": "gone"}]}, set()
    for depth in range(120):
        config = wrap(config)
        if depth % 8 == 0:
            codes |= {issue.code for issue in validate_config(config, KNOWN)}
    assert codes == {"unknown-step", "too-large"}


ODD_VALUES = st.recursive(
    st.sampled_from(
        [None, True, False, 0, -1, 1.5, 10**400, float("nan"), "", " ", "$", "(", "\ud800", b"x", {1}]
    ),
    lambda parts: (
        st.lists(parts, max_size=2)
        | st.dictionaries(
            st.sampled_from(["nodes", "step", "if", "flow", "label", "max", "", 1]), parts, max_size=2
        )
    ),
    max_leaves=4,
)


def containers(value):
    if isinstance(value, dict | list) and value:
        yield value
        for part in value.values() if isinstance(value, dict) else value:
            yield from containers(part)


@given(st.integers(0, 10**6), st.lists(ODD_VALUES, min_size=4, max_size=4))
def test_a_damaged_config_gives_issues_or_a_valid_graph_and_never_an_exception(seed, values):
    rng = random.Random(seed)
    config = {**random_config(rng), "guards": [{"validate": "true", "onFailure": "other"}]}
    for value in values:
        holder = rng.choice(list(containers(config)))
        holder[rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))] = copy.deepcopy(
            value
        )
        if not errors_in(validate_config(config, KNOWN)):
            assert not errors_in(validate_graph(graph_from_config(config, laid_out=False), KNOWN))
        document = {
            key: {"a": value, "b": [value]} for key in ("flows", "hooks", "guards", "backgroundFlows")
        }
        assert errors_in(validate_document(document, KNOWN))
