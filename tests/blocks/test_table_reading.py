import datetime
import zipfile

import pytest
import xlsxwriter

from flowstudio.engine.host import BlockError

CLEAN = "date,account,vendor,amount\n2026-01-31,00123,Café,1234.56\n2026-02-03,00456,Groß,-7\n"
GERMAN = "date;account;vendor;amount\r\n31.01.2026;00123;Café;1.234,56\r\n03.02.2026;00456;Groß;-7,00\r\n"
HEADER, FIRST, SECOND = CLEAN.splitlines(keepends=True)
TABLE = {
    "columns": ["date", "account", "vendor", "amount"],
    "rows": [
        {"date": "2026-01-31", "account": "00123", "vendor": "Café", "amount": 1234.56},
        {"date": "2026-02-03", "account": "00456", "vendor": "Groß", "amount": -7},
    ],
}
AS_SAVED = {
    "clean": CLEAN,
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "utf-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "german": GERMAN.encode("cp1252"),
    "carriage returns": CLEAN.replace("\n", "\r"),
    "pipes": CLEAN.replace(",", "|"),
    "sep line": "sep=;\r\n" + GERMAN,
    "title": "Statement, January\n\n" + CLEAN,
    "padded title": "Statement;;;\r\n;;;\r\n" + GERMAN,
    "preamble": "Account:;00123\nOwner:;A, B\nFrom:;01.01.2026\nTo:;28.02.2026\n" + GERMAN,
    "empty rows": f"\n{HEADER},,,\n{FIRST}\n \n{SECOND}\n\n",
    "repeated header": HEADER + FIRST + HEADER + SECOND,
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "spaces": CLEAN.replace(",", " , "),
    "spaces around quotes": CLEAN.replace("Café", ' "Café" '),
    "thousands and brackets": CLEAN.replace("1234.56", '"$1,234.56"').replace("-7", "($7.00)"),
    "spaced thousands": GERMAN.replace("1.234", "1\u00a0234").replace("-7,00", "7,00-"),
    "american dates": CLEAN.replace("2026-01-31", "1/31/2026").replace("2026-02-03", "2/3/2026"),
    "named months": CLEAN.replace("2026-01-31", "31 Jan 2026").replace("2026-02-03", '"February 3, 2026"'),
    "pages": f"Statement\n{HEADER}{FIRST}Page 2 of 2\nStatement\n{HEADER}{SECOND}",
    "joined files": f"\ufeff{HEADER}{FIRST}\ufeff{HEADER}{SECOND}",
    "units": f"{HEADER},,,(EUR)\n{FIRST}{SECOND}",
    "copied from a chat": f"```csv\n{CLEAN}```\n",
    "full-width digits": CLEAN.replace("1234.56", "１２３４．５６"),
    "guarded zeros": CLEAN.replace("00123", '="00123"'),
}


@pytest.fixture
def read(run_block, tmp_path):
    def read(data, **config):
        (tmp_path / "table.csv").write_bytes(data.encode() if isinstance(data, str) else data)
        return run_block("table.read", {"path": "table.csv", **config})

    return read


@pytest.fixture
def column(read):
    async def column(cells, **config):
        table = await read("name;value\n" + "".join(f"n;{cell}\n" for cell in cells), **config)
        return [row["value"] for row in table["rows"]]

    return column


@pytest.mark.parametrize("form", AS_SAVED)
async def test_a_table_as_people_save_it_gives_the_clean_rows(read, form):
    assert await read(AS_SAVED[form]) == TABLE


@pytest.mark.parametrize(
    "cells",
    [
        ["00123", "456"],
        ["1234567890123456789", "1"],
        ["0.12345678901234567891"],
        ["+4915112345678"],
        ["12E3", "1E5"],
        ["192.168.100.200"],
        ["$5", "€5"],
        ["5", "n/a"],
        ["1,5", "2.5"],
        ["NaN", "Infinity"],
        ["1_000"],
        ["1.2.10"],
        ["31/02/2026"],
    ],
)
async def test_a_column_stays_text_where_a_number_would_lose_something(column, cells):
    assert await column(cells) == cells


@pytest.mark.parametrize(
    ("cells", "option", "choices"),
    [
        (["1.234", "5"], "decimal", {"point": [1.234, 5], "comma": [1234, 5]}),
        (["1,234"], "decimal", {"point": [1234], "comma": [1.234]}),
        (["03/04/2026"], "date_order", {"day_first": ["2026-04-03"], "month_first": ["2026-03-04"]}),
        (["26/01/25"], "date_order", {"day_first": ["2025-01-26"]}),
    ],
)
async def test_an_ambiguous_value_names_its_column_and_the_option(column, cells, option, choices):
    with pytest.raises(BlockError, match=f"column “value”, “{cells[0]}”.*{option}") as raised:
        await column(cells)
    assert raised.value.field == option
    for choice, values in choices.items():
        assert await column(cells, **{option: choice}) == values
    assert await column(cells, types=[{"column": "value", "type": "text"}]) == cells


async def test_other_values_settle_an_ambiguous_one(column, read):
    assert await column(["1.234", "2,5", ""]) == [1234, 2.5, None]
    assert await column(["1.234", "0.125"]) == [1.234, 0.125]
    assert (await read("a;b\n1.234;2,50\n"))["rows"] == [{"a": 1234, "b": 2.5}]


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("", []),
        ("a,b\n", []),
        ("a:,b:\nx,1\na:,b:\ny,2\n", [{"a:": "x", "b:": 1}, {"a:": "y", "b:": 2}]),
        ("Owner:;Ann\nFrom:;2026\na;b\nx;1\n", [{"a": "x", "b": 1}]),
        ("name\nSmith, John\nDoe, Jane\n", [{"name": "Smith, John"}, {"name": "Doe, Jane"}]),
        ("Report, May\n\na,b\nx,1\n", [{"a": "x", "b": 1}]),
        ("Report, Jan\na,b\nx,1\n", [{"a": "x", "b": 1}]),
        ("a, b\nx,y\nz,w\n", [{"a": "x", "b": "y"}, {"a": "z", "b": "w"}]),
        ("Account;123\na;b\nx;1\n", [{"a": "x", "b": 1}]),
        ("Title\n\namount\n1\n", [{"amount": 1}]),
        ("a,b\nx,n/a\ny,1\n", [{"a": "x", "b": "n/a"}, {"a": "y", "b": "1"}]),
        (
            "a,b\nx,1\ny,\nz,n/a\nw,2\n",
            [{"a": a, "b": b} for a, b in zip("xyzw", ["1", None, "n/a", "2"], strict=True)],
        ),
        ("amount\n1,5\n2,25\n", [{"amount": 1.5}, {"amount": 2.25}]),
        ("mail\na@example.com\nb@example.com\n", [{"mail": "a@example.com"}, {"mail": "b@example.com"}]),
        ("a,a,\n1,2,3\n", [{"a": 1, "a 2": 2, "column 3": 3}]),
        (",a\n0,x\n1,y\n", [{"column 1": 0, "a": "x"}, {"column 1": 1, "a": "y"}]),
        ("Sales\nregion,2025,2026\nN,1,2\n", [{"region": "N", "2025": 1, "2026": 2}]),
        ('a,b\r\n"x\r\n""y"";z",TRUE\r\nw\r\n', [{"a": 'x\n"y";z', "b": True}, {"a": "w", "b": None}]),
        ("a;b\n1,5;2,5\n3,5;4,5\n", [{"a": 1.5, "b": 2.5}, {"a": 3.5, "b": 4.5}]),
    ],
)
async def test_unusual_shapes_keep_every_value(read, text, rows):
    assert (await read(text))["rows"] == rows


async def test_totals_and_remarks_below_a_table_are_not_rows(read):
    table = await read(GERMAN + "Summe;;;1.227,56\r\n\r\nErstellt von der Bank\r\n")
    assert table["rows"] == TABLE["rows"]
    assert [line["line"] for line in table["footer"]] == [4, 6]
    assert len((await read("vendor,amount\nShell,5\nAral,6\nTotal,7\n"))["rows"]) == 3


async def test_two_lines_that_could_each_be_the_header_are_not_guessed_at(read):
    text = "Report,Jan\nname,amount\nx,1\ny,2\n"
    with pytest.raises(BlockError, match="Line 1 and line 2 both look like column names"):
        await read(text)
    rows = [{"name": "x", "amount": 1}, {"name": "y", "amount": 2}]
    assert (await read(text, header_line=2))["rows"] == rows
    assert (await read(text, types=[{"column": "amount"}]))["rows"] == rows


async def test_a_first_row_of_data_is_not_taken_for_a_header(read):
    with pytest.raises(BlockError, match="Line 1 looks like data"):
        await read(FIRST + SECOND)
    assert (await read("1,x\n", header_line=0))["rows"] == [{"column 1": 1, "column 2": "x"}]


BAD = 'Title\nname,Amount\n"two\nlines",1\nlong,1,2\n\nword,soon\n"open,3\nblank,\n"last",4\n'
RULES = [{"column": "amount", "type": "number", "required": True}]


async def test_bad_rows_fail_the_step_by_line(read):
    with pytest.raises(BlockError, match=r"Line 5: it has 3 cells.*Line 7: “soon” in “amount”.*Bad rows"):
        await read(BAD, types=RULES)


async def test_bad_rows_can_be_set_aside_by_line(read):
    table = await read(BAD, types=RULES, bad_rows="set_aside", line_column="line")
    assert [(row["line"], row["amount"]) for row in table["rows"]] == [(3, 1), (10, 4)]
    assert [(row["line"], row["reason"]) for row in table["rejected"]] == [
        (5, "it has 3 cells, but the header has 2"),
        (7, "“soon” in “amount” is not a number"),
        (8, "a quote is not closed"),
        (9, "“amount” is empty"),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [("a," * 20_000, "too large"), ("a\n" * 1_000_002, "too large"), ("a,b\n" + 'x","y\n' * 5000, "quotes")],
    ids=["wide", "long", "quotes"],
)
async def test_a_table_past_the_limits_is_refused(read, text, message):
    with pytest.raises(BlockError, match=message):
        await read(text)


async def test_a_missing_column_is_named_beside_those_that_exist(read):
    with pytest.raises(BlockError, match=r"no column “total”\. Its columns are “date”, “account”"):
        await read(CLEAN, types=[{"column": "total"}])


async def test_a_workbook_as_people_lay_it_out_gives_the_clean_rows(run_block, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx", {"default_date_format": "dd/mm/yyyy"}) as book:
        hidden, sheet = book.add_worksheet("Lookup"), book.add_worksheet("Bank")
        hidden.write_column("A1", ["code", "x"])
        sheet.activate()
        hidden.hide()
        sheet.merge_range("B2:E2", "Statement", book.add_format())
        sheet.write_row("B4", TABLE["columns"])
        sheet.write_row("B5", [datetime.date(2026, 1, 31), "00123", "Café "])
        sheet.write_formula("E5", "=1234+0.56", None, 1234.5600000000004)
        sheet.write_row("B7", [datetime.date(2026, 2, 3), None, "Groß", "-7"])
        sheet.write("C7", 456, book.add_format({"num_format": "00000"}))
        sheet.write_blank("XFD1048576", None, book.add_format({"bold": True}))
    assert await run_block("table.read", {"path": "a.xlsx"}) == TABLE
    numbered = await run_block("table.read", {"path": "a.xlsx", "line_column": "line"})
    assert [row["line"] for row in numbered["rows"]] == [5, 7]
    assert (await run_block("table.read", {"path": "a.xlsx", "sheet": "lookup"}))["rows"] == [{"code": "x"}]
    with pytest.raises(BlockError, match="no sheet “May”, only “Lookup”, “Bank”"):
        await run_block("table.read", {"path": "a.xlsx", "sheet": "May"})


def far_corners(path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", 1)
        sheet.write("XFD1048576", 1)


def one_long_text_many_times(path):
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet().write_column("A1", ["x" * 32_000] * 9000)


def packed_tightly(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/workbook.xml", b" " * (257 * 1024 * 1024))


def with_a_cover(path):
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("About").write_column("A1", ["Export", "by the bank"])
        book.add_worksheet("Data").write_row("A1", ["a", "b"])


def never_calculated(path):
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet().write_formula("B2", "=1+1", None, "")


def cut_short(path):
    far_corners(path)
    path.write_bytes(path.read_bytes()[:2000])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (far_corners, "too large"),
        (one_long_text_many_times, "limit of 256 MB"),
        (packed_tightly, "limit of 256 MB"),
        (with_a_cover, "“About” may be just a cover for “Data”"),
        (never_calculated, "B2 was never calculated"),
        (cut_short, "damaged"),
        (lambda path: path.write_bytes(b"\xd0\xcf\x11\xe0"), "old xls"),
        (lambda path: path.write_bytes(b"<html><table>"), "not a CSV"),
    ],
)
async def test_a_workbook_that_cannot_be_read_faithfully_is_refused(run_block, tmp_path, make, message):
    make(tmp_path / "a.xlsx")
    with pytest.raises(BlockError, match=message):
        await run_block("table.read", {"path": "a.xlsx"})


@pytest.mark.parametrize(
    "text",
    [
        "Staff\nName\nAda\nBo\n",
        "Branch,North\nName,City,Team\nAda,London,\nBo,,\nCy,Rome,Ops\nDi,Bonn,Sales\n",
        "Branch,North,\nFruit,Taste,Shape\napple,sweet,round\nlime,sour,oval\n",
        "Account,123\nPeriod,2026-01\nWho,Sum\nAda,1\nBo,2\n",
        "Customer,Acme\nBranch,North\n\nWho,Sum\nAda,1\nBo,2\n",
        "Report:,Staff list\nCreated:,2026-01-31\nName,City\nAda,London\nBo,Oslo\n",
        "Branch,North,\nWritten by,Ann,\nName,City,Team\nAda,London,Sales\nBo,Oslo,Support\n",
        "Staff list,North,\nName,City,Team\nAda,London,Sales\nBo,Oslo,Support\n",
        "Report:,Staff list\nCreated:,2026-01-31\n\nName,City\nAda,London\nBo,Oslo\n",
        "Staff list\nHead office\n\nemail\na@example.com\nb@example.com\n",
        "Staff\n\nemail\na@example.com\nb@example.com\n",
        "# Exported: 2026-01-31\n# Source: Acme\nWho\na@example.com\nb@example.com\n",
        "Staff, head office\nFirst name,City\nAda,London\nBo,Oslo\n",
        "Branch:,North\nName,Team\nAda,Sales\nBo,Support\n",
        "Staff,2026-01-31\nName,Team\nAda,Sales\nBo,Support\n",
        "Member, Login\nAnn,pending\nBo,b@example.com\nCy,c@example.com\n",
        "Mitglied:,Zugang:\nAnn,offen\nBo,b@example.com\nCy,c@example.com\n",
        "Staff,North\nName,Team\nAda,Sales\nBo,Support\n",
        "Staff,North\nWho,Reach at\nAda,a@example.com\nBo,b@example.com\n",
        "Harvest,North\n\nFruit,Taste\napple,sweet\nlime,sour\n",
        "Orchard:,North\nFruit,Taste\napple,sweet\nlime,sour\n",
    ],
)
async def test_what_may_be_a_title_over_a_table_of_text_is_not_taken_for_the_header(read, text):
    with pytest.raises(BlockError, match=r"Line 1 may be a title.*Header line"):
        await read(text)


@pytest.mark.parametrize(
    "text",
    [
        "Fruit,Taste\napple,sweet\nlime,sour\n",
        "Fruit,Taste\n\napple,sweet\n\nlime,sour\n",
        "Name,City\n\nAda,Kansas City\nBo,Oslo\n",
        "Name,Email\nAda,ask Bo\nBo,b@example.com\nCy,c@example.com\n",
        "Wanted\nname\nemail\ncity\n",
        "Who,Score\nAda,3\nBo,absent\nCy,4\nDi,5\n",
        "Region,2025,2026\nNorth,1,2\nSouth,n/a,n/a\nEast,3,4\nWest,5,6\n",
        "Setting,Choice\nName,Ada\nShade,red\n",
        "Fruit:\napple\nlime\n",
        'Fruit,Taste\napple,"sweet\nand crisp"\nlime,sour\nfig,sweet\n',
    ],
)
async def test_a_table_of_text_without_a_title_keeps_its_first_line_as_the_header(read, text):
    assert (await read(text))["columns"] == text.partition("\n")[0].split(",")


@pytest.mark.parametrize("rest", ["Ada,cook\nBo,clean\nCy,walk\n", "Ada,none\nBo,1\nCy,2\n"])
async def test_a_line_break_in_a_column_name_is_no_gap_under_a_title(read, rest):
    assert await read('Who,"What\nand where"\n' + rest) == await read("Who,What and where\n" + rest)


async def test_cells_are_counted_before_a_file_is_parsed_and_without_its_header(read, monkeypatch):
    monkeypatch.setattr("flowstudio.blocks.tables.grid.MAX_CELLS", 6)
    assert len((await read("a,b\n" + "1,2\n" * 3))["rows"]) == 3
    monkeypatch.delattr("flowstudio.blocks.tables.delimited._records")
    with pytest.raises(BlockError, match="too large"):
        await read("a,b\n" + "1,2\n" * 4)


@pytest.mark.parametrize("first_remark", ["vip", ""])
async def test_a_last_column_without_a_name_costs_a_table_of_text_no_rows(read, first_remark):
    table = await read(f"Name,City,\nAda,London,{first_remark}\nBo,Oslo,new\nCy,Rome,vip\nDi,Bonn,new\n")
    assert (table["columns"], len(table["rows"])) == (["Name", "City", "column 3"], 4)


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("end", ["", "\n", "\n\n"])
async def test_a_title_over_a_header_without_rows_gives_no_rows(read, separator, end):
    table = await read(f"Sales report March\n\nOrder{separator}Customer{separator}Amount{end}")
    assert (table["columns"], table["rows"]) == (["Order", "Customer", "Amount"], [])
