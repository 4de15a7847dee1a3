import math
from collections import OrderedDict
from concurrent.futures import ThreadPoolExecutor
from types import MappingProxyType

import pytest

from flowstudio.expressions import (
    ExpressionError,
    compile_condition,
    compile_template,
    compile_text,
    compile_value,
    evaluate,
    to_text,
    truthy,
    values_equal,
)

ID = 2**53 + 1
SCOPE = {"input": {"id": ID, "größe": 2, "none": None, "list": [3, 1], "whole": 4.0}, "steps": {}}


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("input.none.a.b.trim()", None),
        ("input.größe", 2),
        ("[1, {a: [2], b: 1}] === [1.0, {b: 1, a: [2]}]", True),
        ("[1] == [true]", False),
        ("[{a: 1}].includes({a: 1})", True),
        ("['a😀b'.length, 'a😀b'[1], '\\ud83d\\ude00'.length]", [3, "😀", 1]),
        ("Object.keys({b: 1, 2: 1, a: 1})", ["b", "2", "a"]),
        ("[input.list.sort(), input.list.reverse(), input.list]", [[1, 3], [1, 3], [3, 1]]),
        ("[input.id, `${input.id}`, JSON.parse(JSON.stringify(input.id))]", [ID, str(ID), ID]),
        (f"[input.id === {ID - 1}, input.id > 2 ** 53, input.id == '{ID}']", [False, True, True]),
        ("input.id - 9007199254740992", 0),
        ("({a: [undefined, {b: undefined}]})", {"a": [None, {"b": None}]}),
        ("[1.5 * 2, {n: 6 / 2}, input.whole]", [3, {"n": 3}, 4]),
    ],
)
def test_deliberate_differences_from_javascript_give_plain_python_values(source, value):
    assert repr(evaluate(source, SCOPE)) == repr(value)


def test_results_are_built_from_the_plain_types():
    result = evaluate("[{a: 'a'.match(/a/)}]", {})
    assert (type(result), type(result[0]), type(result[0]["a"])) == (list, dict, list)


def test_ordered_dicts_tuples_and_read_only_scopes_are_data():
    scope = MappingProxyType({"input": OrderedDict(pair=(1, 2))})
    assert evaluate("input.pair.map(x => x + input.pair.length)", scope) == [3, 4]


@pytest.mark.parametrize("source", ["0 / 0", "[1 / 0]", "({a: {b: -Infinity}})", "JSON.parse('[1e999]')"])
def test_storing_a_number_that_json_lacks_is_an_error(source):
    with pytest.raises(ExpressionError, match="cannot be stored"):
        compile_value(source)({})


def test_evaluate_returns_numbers_that_json_lacks():
    assert math.isnan(evaluate("0 / 0", {}))
    assert repr(evaluate("[-1 / 0, -0]", {})) == "[-inf, -0.0]"
    assert repr(compile_value("-0")({})) == "0"


def test_storing_passes_the_scopes_own_data_through_unwalked():
    data = [math.nan]
    assert compile_value("[input]")({"input": data})[0] is data


@pytest.mark.parametrize("symbol", ["+", "-", "*", "%", "<", ">=", "===", "!="])
def test_a_constant_operand_gives_what_a_variable_one_does(symbol):
    for constant in (0, 1, 3, 2**53 - 1):
        for n in (0, -3, 7, 2.5, -0.0, 2**53 - 1, 1 - 2**53, ID, 10**400, "3", True, None, [3], math.nan):
            scope = {"vars": {"n": n, "k": constant}}
            direct, general = f"vars.n {symbol} {constant}", f"vars.n {symbol} vars.k"
            assert repr(evaluate(direct, scope)) == repr(evaluate(general, scope))
            assert compile_condition(direct)(scope) is compile_condition(general)(scope)


@pytest.mark.parametrize(
    ("source", "message", "marked"),
    [
        ("1 + stpes.a", "Did you mean 'steps'", "stpes"),
        ("vars.n + 1", "Unknown root 'vars'", "vars"),
        ("input.list.map(x => y)", "Unknown root 'y'", "y"),
        ("True", "Did you mean 'true'", "True"),
        ("input.a.toUppercase()", "Did you mean 'toUpperCase'", "toUppercase"),
        ("Math.flor(1)", "Did you mean 'Math.floor'", "Math.flor"),
        ("parseint('1')", "Did you mean 'parseInt'", "parseint"),
        ("input.list.trim()", "not a method of an array", "trim"),
        ("input.a = 1", "To compare, write ===", "="),
        ("1 ?? 2 || 3", "mix", "||"),
        ("1 && 2 ?? 3", "mix", "??"),
        ("-2 ** 2", "Use brackets", "-2 **"),
        ("'abc", "closing quote", "'abc"),
        ("(1", "expected ')'", ""),
        ("", "empty", ""),
        ("010", "not a valid number", "010"),
        ("x => x", "callback", "x =>"),
        ("[].concat(x => x)", "callback", "x =>"),
        ("[].reduce((a, b) => a, Number)", "does not take a function", "Number"),
        ("[].map(1)", "Expected a function", "map"),
        ("[].reduce((a, b) => a)", "starting value", "reduce"),
        ("[...input.none]", "but got null", "...input.none"),
        ("/(/.test('')", "not closed", "/(/"),
        ("/(?R)/.test('')", "unknown kind of group", "/(?R)/"),
        ("JSON.parse('NaN')", "not valid JSON", "JSON.parse"),
        ("(1).toFixed(101)", "0 to 100", "toFixed"),
    ],
)
def test_an_error_names_its_cause_and_marks_its_place(source, message, marked):
    with pytest.raises(ExpressionError) as caught:
        evaluate(source, SCOPE)
    error = caught.value
    assert message in error.message
    assert error.source[error.column - 1 : error.end] == marked
    assert str(error) == f"{error.message} (column {error.column})"


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("", ""),
        ("plain } }}", "plain } }}"),
        ("{{ input.list }}", [3, 1]),
        ("{{ input.none }}", None),
        (" {{ 1 }}", " 1"),
        ("{{1}}{{2}}", "12"),
        (
            "<{{ input.none }}{{ input.x }}|{{ true }}|{{ input.whole }}|{{ {é: [1]} }}>",
            '<|true|4|{"é":[1]}>',
        ),
        ("{{ {a: {b: 1}} }}", {"a": {"b": 1}}),
        ("{{ '}}' + `${'}}'}` + /}}/.test('}}') }}", "}}}}true"),
        ('{"n":{{ 1 }}}', '{"n":1}'),
        ("x" * 20_000 + "{{ 1 }}", "x" * 20_000 + "1"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_templates(source, value):
    assert repr(compile_template(source)(SCOPE)) == repr(value)


@pytest.mark.parametrize(
    ("source", "column"),
    [
        ("Hi {{ inptu }}", 7),
        ("Hi {{ 1", 4),
        ("Hi {{ [].map((x = 1) => x)", 4),
        ("a{{}}", 4),
        ("{{ 0 / 0 }}", 1),
    ],
)
def test_a_templates_error_is_placed_in_the_whole_text(source, column):
    with pytest.raises(ExpressionError) as caught:
        compile_template(source)(SCOPE)
    assert (caught.value.source, caught.value.column) == (source, column)


def test_escape_sees_each_piece_and_the_text_before_it():
    render = compile_text("a{{ 1 }}b{{ null }}", lambda piece, before: f"({before}:{piece})")
    assert render({}) == "a(a:1)b(a(a:1)b:)"
    assert compile_text("{{ [1] }}")({}) == "[1]"
    with pytest.raises(ZeroDivisionError):
        compile_text("{{ 1 }}", lambda piece, before: 1 / 0)({})


def test_value_rules_for_blocks():
    assert [truthy(value) for value in ([], {}, "0", 0, "", None, math.nan)] == [True] * 3 + [False] * 4
    assert [to_text(value) for value in (None, True, 1.0, {"a": [None]})] == ["", "true", "1", '{"a":[null]}']
    assert values_equal({"a": [1]}, {"a": [1.0]})
    assert not values_equal([1], [True])


def test_one_compiled_expression_serves_many_threads():
    total = compile_value("input.map(x => input.filter(y => y === x).length * x).reduce((a, b) => a + b)")
    inputs = [list(range(start, start + 120)) for start in range(16)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda items: total({"input": items}), inputs)) == list(map(sum, inputs))
