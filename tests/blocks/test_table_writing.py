import csv
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from flowstudio.engine.host import BlockError
from flowstudio.graph.issues import FlowValidationError

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "'=1", "{=A1}", "a;=1+1", "<r>x</r>"]
FORMS = [
    {"path": "a.csv"},
    {"path": "a.tsv"},
    {"path": "a.xlsx"},
    {"path": "b.csv", "separator": "semicolon", "decimal": "comma"},
]


@pytest.fixture
def round_trip(run_block):
    async def round_trip(rows, form):
        written = await run_block("table.write", {"rows": "input", "if_exists": "replace", **form}, rows)
        return (await run_block("table.read", {"path": written["path"]}))["rows"]

    return round_trip


@pytest.mark.parametrize("form", FORMS, ids=str)
async def test_ids_zeros_dates_and_formula_like_text_survive_both_ways(round_trip, form):
    rows = [
        {
            "id": "1234567890123456789",
            "account": "00123",
            "=sum": -12.5,
            "day": "2026-03-04",
            "ok": True,
            "é": text,
        }
        for text in [*FORMULAS, None]
    ]
    assert await round_trip(rows, form) == rows
    assert await round_trip([{"id": 1234567890123456789}], form) == [{"id": "1234567890123456789"}]


@pytest.mark.parametrize("form", FORMS, ids=str)
@given(
    st.lists(
        st.tuples(st.text("ab é,;|\t\n\"'=-", max_size=8), st.integers(-(10**13), 10**13)),
        min_size=1,
        max_size=4,
    )
)
async def test_any_text_and_any_amount_of_money_survive_both_ways(round_trip, form, cells):
    rows = [{"text": f"{text}x".strip(), "money": cents / 100} for text, cents in cells]
    assert await round_trip(rows, form) == rows


async def test_no_csv_cell_is_a_formula_and_negative_numbers_stay_numbers(run_block, tmp_path):
    rows = [{"text": text, "n": -1.5, "signed": "-7"} for text in [*FORMULAS, " =1", "\t=1"]]
    await run_block("table.write", {"rows": "input", "path": "a.csv"}, rows)
    with (tmp_path / "a.csv").open(newline="") as file:
        written = list(csv.DictReader(file))
    assert not [row for row in written if row["text"].strip().startswith(tuple("=+-@"))]
    assert {(row["n"], row["signed"]) for row in written} == {("-1.5", "-7")}


async def test_no_workbook_cell_is_a_formula_and_negative_numbers_stay_numbers(run_block, tmp_path):
    rows = [{"text": text, "n": -1.5} for text in [*FORMULAS, "http://example.com"]]
    await run_block("table.write", {"rows": "input", "path": "a.xlsx", "sheet": "Totals"}, rows)
    with zipfile.ZipFile(tmp_path / "a.xlsx") as archive:
        sheet = archive.read("xl/worksheets/sheet1.xml")
    assert b"<f" not in sheet and b"hyperlink" not in sheet
    cells = (
        CalamineWorkbook.from_path(tmp_path / "a.xlsx")
        .get_sheet_by_name("Totals", load_merged_cells=False)
        .iter_rows()
    )
    assert list(cells)[1:] == [list(row.values()) for row in rows]


async def test_a_replayed_workbook_is_written_once(replay_block, tmp_path):
    await replay_block("table.write", {"rows": "input", "path": "a.xlsx"}, [{"a": 1}])
    assert [path.name for path in tmp_path.iterdir()] == ["a.xlsx"]


async def test_columns_are_those_of_all_rows_or_those_chosen(run_block, tmp_path):
    rows = [{"a": 1}, {"b": [1e-7], "a": 1e-7}]
    await run_block("table.write", {"rows": "input", "path": "all.csv"}, rows)
    await run_block("table.write", {"rows": "[]", "path": "none.csv", "columns": ["b", "a"]})
    assert (tmp_path / "all.csv").read_text() == "a,b\n1,\n0.0000001,[1e-7]\n"
    assert (tmp_path / "none.csv").read_text() == "b,a\n"


@pytest.mark.parametrize(
    ("rows", "config", "message"),
    [
        ({"rows": []}, {}, r"Add \.rows"),
        ([1], {}, "item 1 is the number 1"),
        ([{"a": 1}], {"columns": ["b"]}, "No row has a column “b”"),
        ([{"a": "x" * 40_000}], {}, "“a” in row 1 has 40,000 characters"),
        ([{"a": 1}], {"sheet": "a/b"}, "sheetname"),
    ],
)
async def test_rows_that_cannot_be_written_leave_no_file(run_block, tmp_path, rows, config, message):
    with pytest.raises(BlockError, match=message):
        await run_block("table.write", {"rows": "input", "path": "a.xlsx", **config}, rows)
    assert not list(tmp_path.iterdir())


async def test_an_unknown_extension_is_a_validation_error(run_block):
    with pytest.raises(FlowValidationError, match="xlsx"):
        await run_block("table.write", {"rows": "[]", "path": "a.xls"})


APPEND = {"rows": "input", "path": "log.csv", "if_exists": "append"}


async def test_appending_starts_the_file_once_and_keeps_to_its_columns(run_block):
    for rows in ([], [{"id": 1, "name": "=A1"}], [], [{"name": 'Zoë "Z"\nLee', "id": 2}], [{"id": 3}]):
        assert (await run_block("table.write", APPEND, rows))["count"] == len(rows)
    assert (await run_block("table.read", {"path": "log.csv"}))["rows"] == [
        {"id": 1, "name": "=A1"},
        {"id": 2, "name": 'Zoë "Z"\nLee'},
        {"id": 3, "name": None},
    ]


@pytest.mark.parametrize(
    ("held", "reason"),
    [
        (b"id\n1\n", "no column “name”"),
        (b"id;name\n1;a\n", "no column “id”"),
        (b"id,name\n1,Zo\xeb\n", "UTF-8"),
    ],
)
async def test_rows_that_do_not_fit_the_file_are_refused_and_it_is_untouched(
    run_block, tmp_path, held, reason
):
    (tmp_path / "log.csv").write_bytes(held)
    with pytest.raises(BlockError, match=reason):
        await run_block("table.write", APPEND | {"path": str(tmp_path / "log.csv")}, [{"id": 2, "name": "b"}])
    assert (tmp_path / "log.csv").read_bytes() == held


async def test_a_workbook_cannot_be_appended_to(run_block):
    with pytest.raises(FlowValidationError, match="not to a workbook"):
        await run_block("table.write", APPEND | {"path": "log.xlsx"}, [{"id": 1}])


async def test_one_object_is_one_row_but_a_whole_result_is_not(round_trip):
    assert await round_trip({"name": "Ada", "n": 1}, FORMS[0]) == [{"name": "Ada", "n": 1}]
    assert await round_trip({"name": "Bo", "tags": []}, FORMS[0]) == [{"name": "Bo", "tags": "[]"}]
    with pytest.raises(BlockError, match="Expected a list"):
        await round_trip({"rows": [{"n": 1}], "columns": ["n"]}, FORMS[0])


async def test_one_object_counts_as_one_row(run_block):
    written = await run_block("table.write", {"rows": "input", "path": "a.csv"}, {"a": 1, "b": 2, "c": 3})
    assert written["count"] == 1
