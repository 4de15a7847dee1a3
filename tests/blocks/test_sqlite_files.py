"""SQLite files that another connection uses at the same time."""

import asyncio
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from flowstudio.engine.host import BlockError
from flowstudio.store.database import Database


@pytest.fixture
def other(tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.db", isolation_level=None)) as connection:
        connection.executescript("CREATE TABLE t (name); INSERT INTO t VALUES ('a')")
        yield connection


@pytest.fixture
def query(run_block):
    return lambda sql, **config: run_block("sql.query", {"path": "a.db", "sql": sql, **config})


async def test_a_step_deletes_no_row_that_its_select_has_not_seen(query, other):
    other.executescript("BEGIN IMMEDIATE; INSERT INTO t VALUES ('b')")
    step = asyncio.ensure_future(query("SELECT * FROM t; DELETE FROM t"))
    await asyncio.sleep(0.2)
    other.commit()
    assert await step == {"rows": [{"name": "a"}, {"name": "b"}], "columns": ["name"], "changed": 2}


async def test_a_step_that_only_reads_waits_for_no_writer(query, other):
    other.execute("BEGIN IMMEDIATE")
    result = await query("WITH kept AS (SELECT * FROM t WHERE name != 'delete') SELECT * FROM kept")
    assert result["rows"] == [{"name": "a"}]


@pytest.mark.parametrize("timeout", [100, None])
async def test_a_commit_waits_for_a_reader_but_not_past_the_steps_timeout(query, other, timeout):
    other.executescript("BEGIN; SELECT * FROM t")
    step = asyncio.ensure_future(query("INSERT INTO t VALUES ('b')", timeout=timeout))
    await asyncio.wait([step], timeout=None if timeout else 0.2)
    other.commit()
    (outcome,) = await asyncio.gather(step, return_exceptions=True)
    other.execute("BEGIN IMMEDIATE")  # once the step has let go
    assert isinstance(outcome, BlockError) == bool(timeout)
    assert other.execute("SELECT count(*) FROM t").fetchone() == (1 if timeout else 2,)


async def test_statements_that_cannot_be_in_a_transaction_work_until_something_is_written(query, other):
    await query("BEGIN EXCLUSIVE; CREATE TABLE u (id PRIMARY KEY, parent REFERENCES u); COMMIT")
    await query("SELECT * FROM t; PRAGMA foreign_keys = OFF; INSERT INTO u VALUES (1, 99)")
    assert other.execute("SELECT * FROM u").fetchall() == [(1, 99)]
    await query("SELECT * FROM t; VACUUM")


@pytest.mark.parametrize(
    ("row", "message"),
    [({"Name": 1, "name": 2}, "are one column"), ({"name": "\ud83d"}, "not valid Unicode")],
)
async def test_a_row_that_sqlite_cannot_keep_whole_is_refused(run_block, other, row, message):
    with pytest.raises(BlockError, match=message):
        await run_block("sql.insert", {"path": "a.db", "table": "t", "rows": "input"}, [{"name": "b"}, row])
    assert other.execute("SELECT count(*) FROM t").fetchone() == (1,)


@pytest.mark.parametrize("block", ["file.copy", "file.read"])
async def test_a_flow_that_reaches_for_the_live_database_costs_no_later_write(run_block, home, block):
    def read_elsewhere():
        code = "import sqlite3, sys; c = sqlite3.connect(sys.argv[1])\n"
        code += "print(c.execute(\"SELECT value FROM settings WHERE name = 'n'\").fetchone()[0]); c.close()"
        return int(subprocess.check_output([sys.executable, "-c", code, db.path]))

    with closing(Database(home)) as db:
        db.set_setting("n", 1)
        config = {"path": str(db.path), **({"folder": "copies"} if block == "file.copy" else {})}
        (outcome,) = await asyncio.gather(run_block(block, config), return_exceptions=True)
        assert read_elsewhere() == 1
        db.set_setting("n", 2)
        assert read_elsewhere() == 2
    assert "flowstudio backup" in str(outcome)
