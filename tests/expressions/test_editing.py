import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flowstudio.expressions import (
    OPERATORS,
    OPERATORS_WITHOUT_VALUE,
    Comparison,
    check_expression,
    check_template,
    compile_condition,
    evaluate,
    format_path,
    highlight,
    join_comparison,
    join_conditions,
    references,
    rename_reference,
    split_comparison,
    split_conditions,
    values_seen,
)

ROOTS = frozenset({"input", "steps"})


def test_checking_finds_an_unknown_root_even_in_a_branch_never_taken():
    assert check_expression("input.list.map(x => x.a)", ROOTS) is None
    error = check_template("Hi {{ true || stpes.a }}", ROOTS)
    assert (error.message, error.column, error.end) == ("Unknown root 'stpes'. Did you mean 'steps'?", 15, 19)
    assert "'toFixed'" in check_expression("input.tofixed()", ROOTS).message


def test_references_are_the_paths_as_far_as_they_are_written_out():
    source = "steps.load?.rows[0]['a b'].trim() + input.list[vars.i].map(steps => steps.x)"
    assert [(path, source[start:end]) for path, start, end in references(source)] == [
        (("steps", "load", "rows", 0, "a b"), "steps.load?.rows[0]['a b']"),
        (("input", "list"), "input.list"),
        (("vars", "i"), "vars.i"),
    ]
    assert references("steps.a {{ input.b }}", template=True) == ((("input", "b"), 11, 18),)
    assert references("steps.a +") == ()


@pytest.mark.parametrize(
    ("source", "name", "renamed"),
    [
        ("steps.a.a  + steps?.a + steps.ab + 'steps.a'", "b", "steps.b.a  + steps?.b + steps.ab + 'steps.a'"),
        ("steps['a'] + steps[\"a\"] + `${(steps).a}`", "b", "steps['b'] + steps[\"b\"] + `${(steps).b}`"),
        ("steps.a.x + steps?.a", "it's", r"steps['it\'s'].x + steps?.['it\'s']"),
        ("steps.a.map(steps => steps.a)", "b", "steps.b.map(steps => steps.a)"),
        ("input.steps.a", "b", "input.steps.a"),
        ("steps.a +", "b", "steps.a +"),
    ],
)
def test_renaming_changes_only_the_reads_of_that_path(source, name, renamed):
    assert rename_reference(source, ("steps", "a"), name) == renamed


def test_renaming_leaves_a_templates_own_text_alone():
    assert (
        rename_reference("steps.a {{steps.a}}", ("steps", "a"), "b", template=True) == "steps.a {{steps.b}}"
    )


def test_renaming_a_root_keeps_the_key_of_a_shorthand():
    assert rename_reference("({row, a: row.id})", ("row",), "item") == "({row: item, a: item.id})"


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.text(max_size=6))
def test_a_formatted_path_reads_that_path(key):
    assert evaluate(format_path(("input", key, 0)), {"input": {key: [7]}}) == 7


def test_values_seen_lists_every_path_by_its_text():
    scope = {"steps": {"rows": [{"Unit price": 2}]}}
    seen = values_seen("steps.rows[0]['Unit price'] * steps.x.y + gone.a", scope)
    assert seen == {'steps.rows[0]["Unit price"]': 2, "steps.x.y": None, "gone.a": None}


def test_half_typed_text_is_coloured():
    source = "Hi {{ input.at(1) ?? /a/ }} {{ null + 'ab"
    assert [f"{kind} {source[start:end]}" for start, end, kind in highlight(source, template=True)] == [
        *["brace {{", "root input", "operator .", "function at", "operator (", "number 1", "operator )"],
        *["operator ??", "regex /a/", "brace }}", "brace {{", "keyword null", "operator +", "string 'ab"],
    ]


@pytest.mark.parametrize("operator", OPERATORS)
@pytest.mark.parametrize("field", ["input.a", "input.a ?? ''", "input.a.trim()", "input['a && b'] + 1"])
def test_a_comparison_survives_being_written_and_read(operator, field):
    row = Comparison(field, operator, "" if operator in OPERATORS_WITHOUT_VALUE else "input.b || ', >'")
    assert split_comparison(join_comparison(row)) == row
    for joiner in ("&&", "||"):
        assert split_conditions(join_conditions([row, row], joiner)) == ((row, row), joiner)


@pytest.mark.parametrize("source", ["", "a >", "a < b < c", "a && b || c", "a ?? b", "a.includes(1, 2)"])
def test_text_that_no_rows_express_is_not_split(source):
    assert split_conditions(source) is None


def test_empty_means_no_content_so_zero_and_false_are_not_empty():
    is_empty = compile_condition(join_comparison(Comparison("input.a", "empty")))
    assert is_empty({"input": {}})
    values = (None, "", [], {}, 0, False, "a", [0], {"a": 1})
    assert [is_empty({"input": {"a": value}}) for value in values] == [True] * 4 + [False] * 5


@pytest.mark.parametrize("symbol", ["==", "!="])
def test_a_loose_comparison_is_a_row_that_keeps_its_meaning(symbol):
    source = f"input.a {symbol} null"
    assert split_conditions(source).comparisons == (Comparison("input.a", symbol, "null"),)
    assert join_conditions(*split_conditions(source)) == source
