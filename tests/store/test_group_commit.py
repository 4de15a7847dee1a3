import asyncio
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flowstudio.engine.journal import Entry, Outcome
from flowstudio.store import run_states
from flowstudio.store.database import Database
from flowstudio.store.errors import LeaseLostError
from flowstudio.store.journal_rows import encode_row, read_outcome
from flowstudio.store.programs import program_of
from flowstudio.store.run_states import Ending, NewRun
from flowstudio.store.runs import RunStart, RunStore
from flowstudio.store.statements import ROWS_PER_STATEMENT, execute_for
from tests.service.support import chain

PROGRAM = program_of(chain())


@pytest.fixture
def db():
    with closing(Database()) as db:
        yield db


@settings(max_examples=40, deadline=None)
@given(st.integers(0, 9) | st.integers(0, 3 * ROWS_PER_STATEMENT))
def test_a_statement_gets_exactly_the_rows_given_in_order(count):
    rows = [(n, f"row {n}") for n in range(count)]
    with closing(sqlite3.connect(":memory:")) as sql:
        sql.execute("CREATE TABLE kept (n, text)")
        assert execute_for(sql, "INSERT INTO kept {rows}", rows) == count
        assert sql.execute("SELECT * FROM kept ORDER BY rowid").fetchall() == rows


async def test_of_runs_that_end_together_only_those_without_their_lease_are_refused(db):
    starts = [RunStart(program=PROGRAM, input=n) for n in range(700)]
    taken = {0, 255, 256, 699}
    with db.writer.held():
        added = [
            db.commit_together(run_states.add_all, NewRun(start, "other" if n in taken else "me"))
            for n, start in enumerate(starts)
        ]
        ended = [
            db.commit_together(
                run_states.end_all, Ending(start.id, "me", {"status": "completed", "output": n}, "")
            )
            for n, start in enumerate(starts)
        ]
    await asyncio.gather(*added)
    errors = await asyncio.gather(*ended, return_exceptions=True)

    runs = RunStore(db)
    for n, (start, error) in enumerate(zip(starts, errors, strict=True)):
        assert runs.start_of(start.id).input == n
        assert runs.get(start.id).number == n + 1
        if n in taken:
            assert isinstance(error, LeaseLostError) and start.id in str(error)
            assert (runs.get(start.id).status, runs.result(start.id)) == ("running", None)
        else:
            assert (error, runs.get(start.id).status) == (None, "completed")
            assert runs.result(start.id)["output"] == n


def test_a_run_that_is_stored_already_keeps_its_input(db):
    first = RunStart(program=PROGRAM, input="first")
    assert db.write(lambda sql: run_states.add(sql, first))
    assert not db.write(
        lambda sql: run_states.add(sql, RunStart(id=first.id, program=PROGRAM, input="again"))
    )
    assert RunStore(db).start_of(first.id) == first


async def test_callers_hear_in_the_order_of_their_writes_however_many_commits_those_take(db):
    heard, loop = [], asyncio.get_running_loop()
    pending = []
    for n in range(1_000):
        pending.append(db.append("INSERT INTO settings {rows}", (f"s{n}", None if n % 97 == 0 else n), loop))
        pending[-1].add_done_callback(lambda _, n=n: heard.append(n))
        if n == 900:
            db.set_setting("a commit of its own", 1)
    results = await asyncio.gather(*pending, return_exceptions=True)
    assert heard == list(range(1_000))
    assert [n for n, result in enumerate(results) if isinstance(result, sqlite3.IntegrityError)] == list(
        range(0, 1_000, 97)
    )


@settings(max_examples=300)
@given(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(exclude_categories=()))
)
def test_a_plain_value_is_replayed_as_the_run_saw_it(value):
    _, text, live = encode_row(Entry("step", "a", "a"), Outcome(value))
    replayed = read_outcome(text).value
    assert live.error is None and type(replayed) is type(value)
    assert repr(replayed) == repr(live.value) or (
        isinstance(value, str)
        and replayed.encode("utf-16", "surrogatepass") == value.encode("utf-16", "surrogatepass")
    )


def test_a_number_too_long_to_read_back_fails_its_step():
    _, text, live = encode_row(Entry("step", "a", "a"), Outcome(10**5000))
    assert "not JSON" in live.error["message"]
    assert read_outcome(text) == live
