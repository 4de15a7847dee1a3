import pytest

from flowstudio.expressions import ExpressionError, compile_value, evaluate, regexp, to_text

SCOPE = {"forty": list(range(40)), "many": list(range(3000)), "long": "ab" * 500_000}
HUGE = "forty.reduce(a => [a, a], 0)"


@pytest.mark.parametrize(
    ("source", "named"),
    [
        ("1" + " " * 10_000, "10,000 characters"),
        ("(" * 101 + "1" + ")" * 101, "100 levels"),
        ("[" * 4000, "100 levels"),
        ("!" * 101 + "1", "100 levels"),
        ("1**" * 101 + "1", "100 levels"),
        ("[].map(" + "(" + "[" * 200 + "]" * 200 + ") => 1)", "100 levels"),
        ("forty.reduce(s => s + s, 'x')", "50,000,000 characters"),
        ("forty.reduce(s => `${s}${s}`, 'x')", "50,000,000 characters"),
        ("many.join(long)", "50,000,000 characters"),
        ("long.replaceAll('a', long)", "50,000,000 characters"),
        ("long.replaceAll('a', \"$'\")", "50,000,000 characters"),
        ("JSON.stringify(many.map(x => long))", "50,000,000 characters"),
        ("forty.reduce(a => a.concat(a), [1])", "2,000,000 items"),
        ("forty.reduce(a => [...a, ...a], [1])", "2,000,000 items"),
        ("(long + long + long).split('')", "2,000,000 items"),
        ("many.map(x => many.map(y => many.map(Boolean)))", "5,000,000 units"),
        ("many.map(x => (long + x).length)", "5,000,000 units"),
        ("many.reduce(a => [a], 0)", "nesting"),
        ("/^(a|a)+\\1$/.test('a' + forty.map(x => 'a').join('') + '!')", "runs too long"),
        ("/(a{9999}){9999}/.test('')", "counted repeats"),
    ],
    ids=lambda value: value[:40],
)
def test_going_past_a_limit_is_an_error_that_names_it(source, named):
    with pytest.raises(ExpressionError, match=named):
        compile_value(source)(SCOPE)


@pytest.mark.parametrize(
    "walk", ["@", "@ + ''", "@ === @", "JSON.stringify(@)", "@.flat(Infinity)", "[@].includes(@)"]
)
def test_a_walk_over_a_small_but_huge_value_is_stopped(walk, monkeypatch):
    monkeypatch.setattr("flowstudio.expressions.evaluation.MAX_WORK", 20_000)
    assert evaluate(HUGE + ".length", SCOPE) == 2
    with pytest.raises(ExpressionError, match="units"):
        evaluate(walk.replace("@", HUGE), SCOPE)


def test_a_search_that_ends_early_pays_only_for_what_it_looked_at():
    assert evaluate("many.every(x => many.some(y => y === 0))", SCOPE) is True


def test_each_evaluation_has_a_budget_of_its_own(monkeypatch):
    monkeypatch.setattr("flowstudio.expressions.evaluation.MAX_WORK", 4000)
    assert [evaluate("many.filter(x => x).length", SCOPE) for _ in range(3)] == [2999] * 3


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("(" * 100 + "1" + ")" * 100, 1),
        ("1+(" * 100 + "1" + ")" * 100, 101),
        ("Number(" * 100 + "1" + ")" * 100, 1),
        ("+".join("1" * 5000), 5000),
        ("||".join("0" * 3000), 0),
        ("'a'" + ".trim()" * 1400, "a"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_source_up_to_the_limits_runs(source, value):
    assert evaluate(source, {}) == value


def test_a_value_that_contains_itself_is_an_error():
    loop = []
    loop.append(loop)
    with pytest.raises(ExpressionError, match="contains itself"):
        to_text(loop)


@pytest.mark.parametrize(
    "source",
    [
        "forty.concat(forty, forty, forty, forty, forty, forty).map(x => long + x)",
        "forty.slice(0, 6).map(x => [...long])",
    ],
)
def test_what_is_built_costs_enough_that_it_cannot_fill_memory(source):
    with pytest.raises(ExpressionError, match="units"):
        evaluate(source, SCOPE)


def test_text_gathered_by_reduce_pays_little_for_the_versions_that_it_drops():
    assert evaluate("many.reduce(s => s + long.slice(0, 200), '').length", SCOPE) == 600_000


def test_a_callback_costs_more_the_more_it_does(monkeypatch):
    monkeypatch.setattr("flowstudio.expressions.evaluation.MAX_WORK", 10_000)
    assert evaluate("many.map(x => x * 2).length", SCOPE) == 3000
    with pytest.raises(ExpressionError, match="units"):
        evaluate("many.map(x => parseInt('1' + x)).length", SCOPE)


@pytest.mark.parametrize(
    ("sort", "units"), [("(a, b) => a - b", 9_500), ("(a, b) => a > b", 9_500), ("() => null", 15_500)]
)
def test_sorting_pays_for_each_item_and_for_answers_that_are_no_numbers(sort, units, monkeypatch):
    monkeypatch.setattr("flowstudio.expressions.evaluation.MAX_WORK", units)
    assert evaluate(f"many.toSorted({sort}).length", SCOPE) == 3000
    monkeypatch.setattr("flowstudio.expressions.evaluation.MAX_WORK", units - 200)
    with pytest.raises(ExpressionError, match="units"):
        evaluate(f"many.toSorted({sort})", SCOPE)


def test_a_hundred_thousand_shuffled_rows_can_be_sorted():
    rows = [{"n": n * 7919 % 100_000} for n in range(100_000)]
    assert evaluate("rows.toSorted((a, b) => b.n - a.n)[0].n", {"rows": rows}) == 99_999


def test_a_search_that_timed_out_for_want_of_the_processor_gets_another_try():
    timeouts = []

    def starved_once(timeout):
        timeouts.append(timeout)
        if len(timeouts) == 1:
            raise TimeoutError
        return "found"

    evaluate("''.trim()", {})
    assert regexp._timed(starved_once) == "found"
    assert timeouts[1] > timeouts[0]
