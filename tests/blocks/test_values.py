import uuid

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from flowstudio.blocks.xml_text import parse_xml
from flowstudio.engine.host import BlockError, now_ms
from flowstudio.graph.issues import FlowValidationError

TRICKY = st.sampled_from(
    ["no", "007", "1e+3", "null", "nULL", "12:30", "<<", "2026-01-01", "a\n b\n", "...\n"]
)
TEXTS = st.text(max_size=8) | TRICKY
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=8,
)
BERLIN = {"timezone": "Europe/Berlin"}


@pytest.fixture
def parse(run_block):
    return lambda form, text, **config: run_block(f"{form}.parse", {"text": "{{ input }}", **config}, text)


@pytest.mark.parametrize("form", ["json", "yaml"])
@given(VALUES)
async def test_any_value_survives_being_written_and_parsed(run_block, parse, form, value):
    text = await run_block(f"{form}.write", {"value": "input"}, [value])
    assert await parse(form, text) == [value]
    assert form == "json" or yaml.safe_load(text) == [value]


@pytest.mark.parametrize(("form", "text"), [("json", '{"a": "x"}'), ("yaml", "a: x"), ("xml", "<a>x</a>")])
async def test_text_copied_from_a_chat_is_parsed(parse, form, text):
    assert await parse(form, f"```{form}\n{text}\n```\n") == {"a": "x"}


async def test_yaml_keeps_what_was_typed(parse):
    text = "country: NO\nzip: 01234\nat: 12:30\nday: 2026-01-01\n"
    text += "id: 1234567890123456789\non: true\n1: ~\nv: .nan"
    assert await parse("yaml", text) == {
        "country": "NO",
        "zip": "01234",
        "at": "12:30",
        "day": "2026-01-01",
        "id": 1234567890123456789,
        "on": True,
        "1": None,
        "v": ".nan",
    }


async def test_yaml_merges_anchors_and_reads_several_documents(parse):
    assert (await parse("yaml", "a: &a {x: 1, y: 1}\nb: {y: 2, <<: *a}"))["b"] == {"x": 1, "y": 2}
    assert await parse("yaml", "a\n---\nb\n---\n", several=True) == ["a", "b"]


ALIASES = "l0: &l0 x\n" + "".join(f"l{n + 1}: &l{n + 1} [{f'*l{n}, ' * 9}]\n" for n in range(20))
DEEP_ALIASES = "l0: &l0 x\n" + "".join(f"l{n + 1}: &l{n + 1} [*l{n}]\n" for n in range(200))


@pytest.mark.parametrize(
    ("form", "text", "message"),
    [
        ("json", '{"a": 1,}', "Line 1.*comma"),
        ("yaml", "a: 1\na: 2", "Line 2.*twice"),
        ("yaml", "a:\n\tb: 1", "Line 2.*a tab"),
        ("yaml", "a:\u00a01\nb: 2", "no-break space"),
        ("yaml", "a: [1\nb: 2", "Line 2"),
        ("yaml", "a\n---\nb", "Several documents"),
        ("yaml", "!!python/name:os.sep", "no meaning"),
        ("yaml", "&a [*a]", "names nothing"),
        ("yaml", ALIASES, "aliases written out"),
        ("yaml", DEEP_ALIASES, "nested"),
        ("yaml", "[" * 100_000, "nest"),
        ("xml", "\n<a>\n<b></a>", "Line 3.*mismatched tag"),
        ("xml", '<!DOCTYPE a [<!ENTITY e "xx">]><a>&e;</a>', "entity"),
        ("xml", '<!DOCTYPE a [<!ENTITY e SYSTEM "notes.txt">]><a>&e;</a>', "entity"),
        ("xml", "<a>" * 100_000, "levels"),
    ],
    ids=lambda value: value[:20],
)
async def test_text_that_cannot_be_held_is_refused_with_its_cause(parse, form, text, message):
    with pytest.raises(BlockError, match=message):
        await parse(form, text)


async def test_a_value_that_is_huge_as_text_is_refused(run_block):
    value = "input.list.reduce((pair) => [pair, pair], input.text)"
    with pytest.raises(BlockError, match="limit of 64 MB"):
        await run_block("json.write", {"value": value}, {"list": [0] * 12, "text": "x" * 100_000})


async def test_xml_survives_being_parsed_and_written(run_block, parse):
    text = '<s:all xmlns:s="urn:s"><o id="007">A &amp; B</o><o><n>é</n><e/></o></s:all>'
    value = await parse("xml", text, lists=["n"])
    assert value == {
        "s:all": {"@xmlns:s": "urn:s", "o": [{"@id": "007", "#text": "A & B"}, {"n": ["é"], "e": None}]}
    }
    written = await run_block("xml.write", {"value": "input"}, value)
    assert await parse("xml", written, lists=["n"]) == value
    assert parse_xml(written.encode()).tag == "{urn:s}all"


@pytest.mark.parametrize("value", [{"first name": 1}, {"a><b": 1}, {"a": "\0"}])
async def test_what_xml_cannot_hold_is_refused(run_block, value):
    with pytest.raises(BlockError, match="XML"):
        await run_block("xml.write", {"value": "input"}, value)


async def test_template_hash_and_random_id(run_block):
    assert await run_block("text.template", {"text": "{{ input }}"}, 1.0) == "1"
    assert (await run_block("text.hash", {"text": "abc"})).startswith("ba7816bf8f01cfea")
    assert len({uuid.UUID(await run_block("random.id", {})) for _ in range(3)}) == 3
    code = await run_block("random.id", {"kind": "digits", "length": 6})
    assert code.isdigit() and len(code) == 6


async def test_now_is_in_its_zone_and_feeds_the_other_date_blocks(run_block):
    before = now_ms()
    now = await run_block("date.now", {"timezone": "Asia/Kolkata"})
    assert before <= now["ms"] <= now_ms() and now["iso"].endswith("+05:30")
    assert (
        await run_block("date.format", {"date": "{{ input }}", "timezone": "Asia/Kolkata"}, now) == now["iso"]
    )


@pytest.mark.parametrize(
    ("text", "pattern", "iso"),
    [
        ("2026-07-01T10:00:00Z", "", "2026-07-01T12:00:00+02:00"),
        ("Wed, 01 Jul 2026 10:00:00 GMT", "", "2026-07-01T12:00:00+02:00"),
        ("03.04.2026 9:05", "", "2026-04-03T09:05:00+02:00"),
        ("12/31/2026 1:00 PM", "", "2026-12-31T13:00:00+01:00"),
        ("03/04/2026", "%m/%d/%Y", "2026-03-04T00:00:00+01:00"),
        ("2026-03-29 02:30", "", "2026-03-29T03:30:00+02:00"),
    ],
)
async def test_dates_are_parsed_into_a_zone(parse, text, pattern, iso):
    assert (await parse("date", text, pattern=pattern, **BERLIN))["iso"] == iso


@pytest.mark.parametrize("text", ["03/04/2026", "26/01/25", "1782900000", "soon"])
async def test_an_ambiguous_date_is_not_guessed(parse, text):
    with pytest.raises(BlockError, match="Pattern"):
        await parse("date", text)


@pytest.mark.parametrize(
    ("date", "by", "unit", "iso"),
    [
        ("2026-03-28 12:00", 1, "days", "2026-03-29T12:00:00+02:00"),
        ("2026-03-28 12:00", 24, "hours", "2026-03-29T13:00:00+02:00"),
        ("2026-01-31", 1, "months", "2026-02-28T00:00:00+01:00"),
        ("2024-02-29", -1, "years", "2023-02-28T00:00:00+01:00"),
    ],
)
async def test_shifting_follows_the_calendar_and_the_clock_changes(run_block, date, by, unit, iso):
    assert (await run_block("date.shift", {"date": date, "by": by, "unit": unit, **BERLIN}))["iso"] == iso


async def test_a_date_is_formatted_in_its_zone(run_block):
    config = {"date": "{{ input }}", "pattern": "%d.%m.%Y %H:%M", **BERLIN}
    assert await run_block("date.format", config, 1577836800000) == "01.01.2020 01:00"


@pytest.mark.parametrize("config", [{"timezone": "Berlin"}, {"pattern": "YYYY-MM-DD"}, {"pattern": "%-d"}])
async def test_a_wrong_zone_or_pattern_is_a_validation_error(run_block, config):
    with pytest.raises(FlowValidationError, match=r"time zone|pattern"):
        await run_block("date.format", {"date": "2026-01-01", **config})
