import json

import pytest
from hypothesis import given

from flowstudio.graph.json_text import MAX_DEPTH, UnreadableError, as_json, dump_json, load_json
from tests.graph.samples import JSON


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_every_unicode_encoding_reads_alike(encoding):
    assert load_json('{"név":\r\n "😀"}'.encode(encoding)) == {"név": "😀"}


def test_text_that_kept_its_byte_order_mark_is_read():
    assert load_json("\ufeff[1]") == [1]


@pytest.mark.parametrize(
    ("data", "cause", "line", "column"),
    [
        (b"", "empty", 1, 1),
        (" \n", "empty", 1, 1),
        ('{"a": [1,\n', "cut off", 2, 1),
        ('{"a": "b', "cut off", 1, 7),
        ('{"a": 1} {}', "More text", 1, 10),
        ('{\n  // why\n  "a": 1}', "comments", 2, 3),
        ("{'a': 1}", "double quotes", 1, 2),
        ("{“a”: 1}", "double quotes", 1, 2),
        (r'["C:\Users"]', "backslash", 1, 5),
        ('{"a": "NaN",\n "b": NaN}', "no NaN", 2, 7),
        ("[-Infinity]", "no -Infinity", 1, 2),
        ("[1, 1e999]", "too large", 1, 5),
        ("[" + "9" * 5000 + "]", "too large", 1, 2),
        ('{"a": {"a": 1},\n "\\u0061": 2}', "'a' is given twice", 2, 2),
        ('["\\ud83d\\ude00", "\\ud83d"]', "surrogate", 1, 18),
        ('["\ud83d"]', "surrogate", 1, 2),
        ('{\n"a": "é"}'.encode("cp1252"), "UTF-8", 2, 7),
        ("[" * (MAX_DEPTH + 1) + "]" * (MAX_DEPTH + 1), "nested", 1, MAX_DEPTH + 1),
        ("[" * 100_000, "nested", 1, MAX_DEPTH + 1),
    ],
    ids=lambda value: ascii(value)[:24],
)
def test_bad_json_is_refused_with_cause_and_place(data, cause, line, column):
    with pytest.raises(UnreadableError, match=cause) as caught:
        load_json(data)
    assert (caught.value.line, caught.value.column) == (line, column)
    assert str(caught.value).startswith(f"Line {line}, column {column}: ")
    caught.value.text.encode()


def test_a_trailing_comma_is_named():
    with pytest.raises(UnreadableError, match="no comma"):
        load_json("[1, 2,\n]")


def test_long_integers_stay_exact():
    assert load_json("[12345678901234567890123]") == [12345678901234567890123]


def test_the_deepest_allowed_value_is_read():
    text = "[" * MAX_DEPTH + "]" * MAX_DEPTH
    assert load_json(text) == json.loads(text)


def test_python_data_is_held_to_the_rules_of_a_file():
    circular = []
    circular.append(circular)
    for value in (float("nan"), {"a": {1, 2}}, {1: "a", "1": "b"}, ["\ud800"], circular, 10**5000):
        with pytest.raises(UnreadableError) as caught:
            as_json(value)
        assert caught.value.line is None


@given(JSON)
def test_what_is_written_reads_back_exactly(value):
    assert repr(load_json(dump_json(value).encode())) == repr(value)
