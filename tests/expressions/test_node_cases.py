"""Expressions with the value that Node gives each."""

import json
from pathlib import Path

from flowstudio.expressions import compile_value, evaluate

CASES = json.loads(Path(__file__).with_name("expressions.json").read_text(encoding="utf-8"))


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
        or evaluate(case["expr"], scope) != case["value"]
    ]
    assert len(CASES["cases"]) == 1500
    assert wrong == []
    assert json.dumps(scope) == before
