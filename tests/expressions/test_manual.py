import json
import re
from pathlib import Path

import pytest

from flowstudio.expressions import FUNCTION_NAMES, METHOD_NAMES, compile_template, compile_value

MANUAL = (Path(__file__).parents[2] / "docs" / "expressions.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)


@pytest.mark.parametrize(("language", "compile_"), [("js", compile_value), ("text", compile_template)])
def test_the_examples_give_the_values_shown(language, compile_):
    scope = json.loads(blocks("json")[0])
    examples = [line.rsplit("  // ", 1) for line in "".join(blocks(language)).splitlines()]
    assert examples
    for source, shown in examples:
        assert json.dumps(compile_(source.strip())(scope)) == shown


def test_the_python_example_runs():
    (example,) = blocks("python")
    exec(example, {})


def test_every_function_and_method_is_listed():
    assert [name for name in (*FUNCTION_NAMES, *METHOD_NAMES) if f"`{name}`" not in MANUAL] == []
