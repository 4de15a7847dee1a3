"""Expressions with the value that Node gives each."""

import json
from pathlib import Path

import pytest

from flowstudio.expressions import compile_value, evaluate


def read(name):
    return json.loads(Path(__file__).with_name(name).read_text(encoding="utf-8"))


CASES = read("expressions.json")


def canonical(value):
    """Numbers as floats, with true distinct from 1 and keys in order."""
    return json.dumps(json.loads(json.dumps(value), parse_int=float))


def test_every_case_gives_the_value_node_gives():
    scope = CASES["scope"]
    before = json.dumps(scope)
    wrong = [
        case["expr"]
        for case in CASES["cases"]
        if canonical(compile_value(case["expr"])(scope)) != canonical(case["value"])
        or json.loads(canonical(evaluate(case["expr"], scope))) != json.loads(canonical(case["value"]))
    ]
    assert len(CASES["cases"]) == 1500
    assert wrong == []
    assert json.dumps(scope) == before


@pytest.mark.parametrize(("source", "value"), read("rules.json"))
def test_the_corners_of_each_rule_match_node(source, value):
    assert json.dumps(compile_value(source)({})) == json.dumps(value)
