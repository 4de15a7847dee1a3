"""Bank statements dropped in a folder become reports, through the real command and a real kill."""

import csv
import json
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from decimal import Decimal
from importlib import resources

import pytest
from python_calamine import CalamineWorkbook

from flowstudio.graph.reading import read_graph
from flowstudio.store.database import Database
from flowstudio.store.flows import FlowStore
from flowstudio.store.runs import RunStore

COMMAND = [sys.executable, "-m", "flowstudio"]
HEADER = ["Account", "Category", "Total", "Payments"]
PLAIN = (
    "Date,Account,Vendor,Amount\n"
    "2026-01-05,00123,Café Müller,0.10\n"
    "2026-01-06,00123,BÄCKEREI GROß,0.20\n"
    "2026-01-07,00123,Northside Lettings,-1234.56\n"
    "2026-01-08,00123,=Unknown,5\n"
)
GERMAN = (
    "Date;Account;Vendor;Amount\r\n"
    "05.01.2026;00123;Café Müller;0,10\r\n"
    "06.01.2026;00123;Bäckerei Groß;0,20\r\n"
    "06.01.2026;00123;City Transit;offen\r\n"
    "\r\n"
    "07.01.2026;00123;Northside Lettings;-1.234,56\r\n"
    "07.01.2026;00123;City;Transit;2,50\r\n"
    "08.01.2026;00123;=Unknown;5,00\r\n"
)
TOTALS = [HEADER, ["00123", "Food", 0.3, 2], ["00123", "Rent", -1234.56, 1], ["00123", "Other", 5, 1]]


@pytest.fixture
def folder(tmp_path):
    example = resources.files("flowstudio_resources") / "examples" / "11-bank-csv-inbox"
    shutil.copytree(example, tmp_path / "bank")
    (tmp_path / "bank/inbox").mkdir()
    return tmp_path / "bank"


@pytest.fixture
def runs(home, folder):
    """The runs of the example, which is published."""
    db = Database(home)
    flows = FlowStore(db)
    flows.publish(flows.create("Bank", read_graph((folder / "flow.json").read_bytes()), folder), 1)
    yield RunStore(db)
    db.close()


@contextmanager
def serving():
    process = subprocess.Popen([*COMMAND, "serve"])
    try:
        yield
    finally:
        process.kill()
        process.wait()


def until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def report(folder, name):
    return list(
        CalamineWorkbook.from_path(folder / f"reports/{name}.xlsx")
        .get_sheet_by_name("Totals", load_merged_cells=False)
        .iter_rows()
    )


def test_each_statement_is_reported_once_however_it_was_saved_and_whenever_it_came(folder, runs):
    inbox = folder / "inbox"
    (inbox / "while closed.csv").write_bytes(PLAIN.encode("utf-8-sig"))
    (inbox / "ambiguous.csv").write_text("Date;Account;Vendor;Amount\n2026-01-05;00123;City Transit;1.234\n")
    with serving():
        until(lambda: runs.count(status="completed") == 1)
        (inbox / "german.CSV").write_bytes(GERMAN.encode("cp1252"))
        with (inbox / "slow.csv").open("wb", buffering=0) as file:
            for byte in PLAIN.encode():
                file.write(bytes([byte]))
                time.sleep(0.015)
        until(lambda: runs.count(status="completed") == 3)

    assert names(inbox) == ["ambiguous.csv"]
    assert names(folder / "archive") == ["german.CSV", "slow.csv", "while closed.csv"]
    assert (folder / "archive/german.CSV").read_bytes() == GERMAN.encode("cp1252")
    assert names(folder / "reports") == [
        "german rejected.csv",
        "german.xlsx",
        "slow.xlsx",
        "while closed.xlsx",
    ]
    for name in ("german", "slow", "while closed"):
        assert report(folder, name) == TOTALS
    with (folder / "reports/german rejected.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [(row["line"], row["reason"]) for row in csv.DictReader(file)] == [
            ("4", "“offen” in “Amount” is not a number"),
            ("7", "it has 5 cells, but the header has 4"),
        ]
    (failed,) = runs.list(status="failed")
    message = runs.result(failed.id)["error"]["message"]
    assert "“Amount”" in message and "Decimal mark" in message
    assert runs.count() == 4


def test_a_kill_among_many_statements_loses_and_doubles_nothing(folder, runs):
    cents = [number * 7919 % 300_000 - 100_000 for number in range(500)]
    lines = "".join(f"2026-01-05,00123,City Transit,{Decimal(amount) / 100}\n" for amount in cents)
    stems = [f"{number:02}" for number in range(12)]
    for stem in stems:
        (folder / f"inbox/{stem}.csv").write_text(f"Date,Account,Vendor,Amount\n{lines}")
    with serving():
        until(lambda: any(folder.glob("reports/*.xlsx")))
    with serving():
        until(lambda: runs.count(status="completed") == len(stems))

    assert runs.count() == len(stems)
    assert names(folder / "inbox") == []
    assert names(folder / "archive") == [f"{stem}.csv" for stem in stems]
    assert names(folder / "reports") == [f"{stem}.xlsx" for stem in stems]
    for stem in stems:
        assert report(folder, stem) == [HEADER, ["00123", "Travel", sum(cents) / 100, 500]]


def test_the_example_runs_on_its_sample_again_and_again(folder):
    for name in ("sample", "sample (2)"):
        result = json.loads(subprocess.check_output([*COMMAND, "run", folder / "flow.json", "--json"]))
        assert [row["line"] for row in result["output"]["rejected"]] == [7]
        assert report(folder, name)[2] == ["00123", "Food", -11.3, 2]
