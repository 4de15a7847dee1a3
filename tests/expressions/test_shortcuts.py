import itertools

import pytest

from flowstudio.expressions import evaluate
from flowstudio.expressions.operators import BINARY

SAFE = 2**53 - 1
VALUES = [0, -0.0, 1, -3, 2**26, 2**27 + 1, SAFE, 2**64, 2.0**64, 1.5, float("nan"), "", "1", None, True, [1]]


@pytest.mark.parametrize("symbol", BINARY)
def test_an_operator_on_fields_gives_what_the_general_rule_gives(symbol):
    for left, right in itertools.product(VALUES, repeat=2):
        scope = {"v": {"a": left, "b": right}}
        for operand in ("v.b", "0", "2", "'1'"):
            general = BINARY[symbol](left, right if operand == "v.b" else evaluate(operand, {}))
            expected = repr(evaluate("v", {"v": general}))
            assert repr(evaluate(f"v.a {symbol} {operand}", scope)) == expected
            assert repr(evaluate(f"[v].map(w => w.a {symbol} {operand})[0]", scope)) == expected
