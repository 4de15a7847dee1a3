"""Whatever the source says, only ExpressionError comes out and only data is reached."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flowstudio import expressions
from flowstudio.expressions import FUNCTION_NAMES, METHOD_NAMES, ExpressionError, compile_template, evaluate

quick = settings(max_examples=300, derandomize=True, deadline=None, database=None)


def touched(*_):
    raise AssertionError("The expression touched a Python object")


class Untouchable:
    __getattr__ = __getitem__ = __call__ = __iter__ = __len__ = __bool__ = touched
    __eq__ = __lt__ = __str__ = __format__ = __float__ = __index__ = __hash__ = touched


OPAQUE = Untouchable()
SCOPE = {"input": {"o": OPAQUE, "trim": OPAQUE, "list": [OPAQUE, 1, "a"], "big": 10**400}}
PIECES = [
    *["input", "x", "Math", "Number", "typeof", "null", "map", "length", "1", "0x", "1e", "'a'", "/a/", "é"],
    *["=>", "...", "?.", "??", "&&", "**", "===", "{{", "}}", "${", "\\u{", ".map(", "(x)=>"],
    *"()[]{}.,:?!+-/=`'\"\\ \n",
]
soup = st.lists(st.sampled_from(PIECES), max_size=12).map("".join) | st.text(max_size=20)
ATOMS = [
    "input",
    "input.o",
    "input.list",
    "input.big",
    "'a,b'",
    "-1",
    "0.5",
    "NaN",
    "Infinity",
    "null",
    "/(a)/g",
]


def combined(inner):
    arguments = st.lists(inner | st.sampled_from(["x => x", "([a], {b}) => a", "Number"]), max_size=3)
    symbols = st.sampled_from(["+", "-", "*", "/", "%", "**", "<", "==", "===", "&&", "??"])
    return st.one_of(
        st.builds("(({}) {} {})".format, inner, symbols, inner),
        st.builds("({})[{}]".format, inner, inner),
        st.builds("[{{...{}}}, !{}]".format, inner, inner),
        st.builds("({}).{}({})".format, inner, st.sampled_from(METHOD_NAMES), arguments.map(",".join)),
        st.builds("{}({})".format, st.sampled_from(FUNCTION_NAMES), arguments.map(",".join)),
    )


def is_data(value):
    if type(value) is list:
        return all(map(is_data, value))
    if type(value) is dict:
        return all(type(key) is str and is_data(item) for key, item in value.items())
    return value is OPAQUE or type(value) in (str, int, float, bool, type(None))


@quick
@given(soup)
def test_any_text_gives_a_value_or_an_error_placed_inside_it(source):
    for run in (evaluate, lambda text, scope: compile_template("{{" + text + "}}")(scope)):
        try:
            assert is_data(run(source, SCOPE))
        except ExpressionError as error:
            assert 0 <= error.column - 1 <= error.end <= len(error.source)


@quick
@given(soup, st.booleans())
def test_editor_support_accepts_any_text(source, template):
    check = expressions.check_template if template else expressions.check_expression
    assert isinstance(check(source, frozenset(SCOPE)), ExpressionError | None)
    assert len(expressions.values_seen(source, SCOPE, template)) <= len(
        expressions.references(source, template)
    )
    assert isinstance(expressions.split_conditions(source), expressions.Conditions | None)
    edges = [edge for span in expressions.highlight(source, template) for edge in span[:2]]
    assert [0, *edges, len(source)] == sorted([0, *edges, len(source)])


@quick
@given(st.recursive(st.sampled_from(ATOMS), combined, max_leaves=5))
def test_no_operation_touches_a_python_object_or_returns_one_of_ours(source):
    with suppress(ExpressionError):
        assert is_data(evaluate(source, SCOPE))


@pytest.mark.parametrize("receiver", [*ATOMS, "'a'.match(/a/)", "[]", "({})"])
def test_no_name_reaches_a_python_attribute(receiver):
    names = {*dir(dict), *dir(list), *dir(str), *dir(float), "__dict__", "details", "source"}
    for name in names - {"index", "trim"}:
        assert evaluate(f"({receiver})[name]", {**SCOPE, "name": name}) is None
    assert evaluate(f"({receiver}).__class__", SCOPE) is None


def test_a_python_object_passes_through():
    assert evaluate("[{a: input.o}][0].a ?? 1", SCOPE) is OPAQUE


@pytest.mark.parametrize(
    "source",
    [
        *["input.__proto__", "input['constructor']", "input['proto' + 'type']", "input[['__proto__']]"],
        *["[input].map(({constructor}) => 1)", "input.o()", "input.trim()", "[1].map(input.o)"],
        *["globalThis", "window", "fetch('')", "eval('1')", "new Object()", "this", "input.a++"],
        *["'a'.repeat(2)", "'a'.padStart(2)", "'a'.padEnd(2)", "Math.random()", "Date.now()"],
    ],
)
def test_what_is_outside_the_language_is_refused(source):
    with pytest.raises(ExpressionError):
        evaluate(source, SCOPE)
