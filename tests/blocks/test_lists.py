import asyncio
import threading
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flowstudio.engine.host import BlockError

A = {"name": "zoe", "team": {"id": 1}, "pay": 0.1}
B = {"name": "Émile", "team": {"id": 2}, "pay": None}
C = {"name": "Ada", "team": {"id": 1}, "pay": 0.2}
PEOPLE = [A, B, C]


@pytest.fixture
def run(run_block):
    return lambda name, items, **config: run_block(f"list.{name}", {"items": "input", **config}, items)


@pytest.mark.parametrize(
    ("name", "config", "expected"),
    [
        ("filter", {"where": "item.pay && index > 0"}, [C]),
        ("map", {"mode": "one_value", "value": "item.name"}, ["zoe", "Émile", "Ada"]),
        ("map", {"fields": [{"name": "pay", "value": "0"}, {}]}, [one | {"pay": 0} for one in PEOPLE]),
        (
            "map",
            {"mode": "only_these_fields", "fields": [{"name": "n", "value": "index"}]},
            [{"n": 0}, {"n": 1}, {"n": 2}],
        ),
        ("sort", {"by": [{"field": "name"}]}, [C, B, A]),
        ("sort", {"by": [{"field": "pay", "order": "descending"}]}, [C, A, B]),
        ("sort", {"by": [{"field": "team.id", "order": "descending"}, {"field": "name"}]}, [B, C, A]),
        ("limit", {"count": 2}, [A, B]),
        ("limit", {"count": 0, "take": "last"}, []),
        ("limit", {"count": 5, "take": "last", "skip": 1}, [A, B]),
        ("unique", {"by": ["team"]}, [A, B]),
        ("unique", {"by": ["team.id"], "keep": "last"}, [B, C]),
        ("batch", {"size": 2}, [[A, B], [C]]),
        (
            "group",
            {"by": "team.id"},
            [{"key": 1, "count": 2, "items": [A, C]}, {"key": 2, "count": 1, "items": [B]}],
        ),
    ],
)
async def test_a_list_block_reshapes_a_list_and_accepts_an_empty_one(run, name, config, expected):
    assert await run(name, PEOPLE, **config) == expected
    assert await run(name, [], **config) == []


@pytest.mark.parametrize(
    ("name", "config", "message"),
    [
        (
            "sort",
            {"by": [{"field": "nme"}]},
            "No item has a field “nme”. The first item has: name, team, pay",
        ),
        ("sort", {}, "Name a field"),
        ("unique", {"by": ["nme"]}, "No item has"),
        ("summarize", {"totals": [{"field": "pai"}]}, "No item has"),
        (
            "summarize",
            {"totals": [{"field": "name"}]},
            "“name” of item 1 is the text “zoe”, which is not a number",
        ),
        ("map", {"mode": "one_value", "value": "1 / item.pay"}, "Item 2"),
        ("batch", {"size": 0}, "1 or more"),
        ("filter", {"items": "input.rows", "where": "true"}, "Expected a list, but got nothing"),
    ],
)
async def test_a_mistake_is_an_error_rather_than_a_wrong_list(run_block, name, config, message):
    with pytest.raises(BlockError, match=message):
        await run_block(f"list.{name}", {"items": "input", **config}, PEOPLE)


async def test_a_long_sort_is_stable_and_orders_numerals_by_value(run):
    rows = [{"n": str(at * 7919 % 1000), "at": at} for at in range(20_000)]
    result = await run("sort", rows, by=[{"field": "n", "order": "descending"}])
    assert result == sorted(rows, key=lambda row: -int(row["n"]))


async def test_duplicates_are_equal_as_in_expressions_and_blanks_are_not_duplicates(run):
    result = await run("unique", [1, True, "1", 1.0, {"a": 1, "b": 2}, {"b": 2, "a": 1}])
    assert repr(result) == "[1, True, '1', {'a': 1, 'b': 2}]"
    assert len(await run("unique", [{"mail": None}, {"mail": None}], by=["mail"])) == 2


@given(st.lists(st.integers(-(10**11), 10**11)))
async def test_sums_of_money_are_exact(run, cents):
    (row,) = await run("summarize", [amount / 100 for amount in cents], totals=[{"operation": "sum"}])
    assert Decimal(repr(row["sum"])) == Decimal(sum(cents)) / 100


async def test_a_summary_has_a_row_a_group_and_leaves_out_empty_values(run):
    operations = ["sum", "average", "min", "max", "count", "count_distinct", "first", "last", "list"]
    totals = [{"operation": name, "field": "pay", "name": name} for name in operations]
    rows = await run(
        "summarize", PEOPLE, by=["team.id"], totals=[*totals, {"operation": "count", "name": "all"}]
    )
    assert list(rows[0]) == ["team.id", *operations, "all"]
    assert [list(row.values()) for row in rows] == [
        [1, 0.3, 0.15, 0.1, 0.2, 2, 2, 0.1, 0.2, [0.1, 0.2], 2],
        [2, 0, None, None, None, 0, 0, None, None, [], 1],
    ]


async def test_amounts_in_text_are_summed_unless_ambiguous(run):
    assert await run("summarize", ["12.50", "1.000,25"], totals=[{}]) == [{"sum": 1012.75}]
    with pytest.raises(BlockError, match="decimal or a thousands mark"):
        await run("summarize", ["1.234"], totals=[{}])


@pytest.fixture
def join(run_block):
    def join(items, other, **config):
        lists = {"items": "input[0]", "other": "input[1]", "key": "id"}
        return run_block("list.join", lists | config, [items, other])

    return join


async def test_a_join_overwrites_nothing_and_matches_ids_whether_text_or_number(join):
    items = [{"id": 7, "name": "a"}, {"id": "007", "name": "b"}, {"id": None, "name": "c"}]
    other = [{"id": "7", "name": "seven"}, {"id": "7", "name": "seven"}, {"id": None, "name": "blank"}]
    assert [row["name 2"] for row in await join(items, other)] == ["seven", None, None]
    assert await join(items, other, unmatched="drop") == [{"id": 7, "name": "a", "name 2": "seven"}]
    assert await join(items, other, unmatched="only") == items[1:]
    with pytest.raises(BlockError, match="Item 2 has “007”"):
        await join(items, other, unmatched="fail")


async def test_a_join_multiplies_rows_only_by_choice(join):
    items, other = [{"id": "A"}], [{"code": "a", "v": 1}, {"code": "a", "v": 2}]
    config = {"other_key": "code", "ignore_case": True}
    with pytest.raises(BlockError, match="Several matches"):
        await join(items, other, **config)
    assert [row["v"] for row in await join(items, other, several="first", **config)] == [1]
    assert [row["v"] for row in await join(items, other, several="all", **config)] == [1, 2]
    with pytest.raises(BlockError, match="4,000,000 items"):
        await join(items * 2000, other * 1000, several="all", **config)


async def test_a_cancelled_block_stops_working(start_block, monkeypatch):
    started, cancelled, stopped, seen = threading.Event(), threading.Event(), threading.Event(), []

    class Witness:
        """Lives as long as the block does, whose list it is in."""

        def __del__(self):
            stopped.set()

    def call(self, item, index):
        seen.append(index)
        started.set()
        cancelled.wait(30)
        return Witness() if index == 0 else None

    monkeypatch.setattr("flowstudio.engine.resolve.ItemFunction.__call__", call)
    handle = start_block("list.map", {"items": "input", "mode": "one_value", "value": "item"}, [0] * 50_000)
    await asyncio.to_thread(started.wait, 30)
    handle.cancel()
    assert (await handle.get_result()).status == "cancelled"
    cancelled.set()
    await asyncio.to_thread(stopped.wait, 2)
    assert len(seen) < 1000
