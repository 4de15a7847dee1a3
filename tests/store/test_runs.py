from contextlib import closing

import pytest

from flowstudio.store import run_states
from flowstudio.store.database import Database
from flowstudio.store.programs import program_of
from flowstudio.store.runs import RunStart, RunStore
from tests.service.support import chain


@pytest.fixture
def db():
    def fill(sql):
        program = program_of(chain())
        for index in range(1, 601):
            start = RunStart(program=program, flow_id=f"flow {index % 3}", name="Orders", test=index % 2 == 0)
            run_states.add(sql, start)
            status, message = ("failed", "100% wrong") if index % 100 == 0 else ("completed", "100 right")
            run_states.end_unfinished(sql, start.id, {"status": status}, message)

    with closing(Database()) as db:
        db.write(fill)
        yield db


def test_runs_are_filtered_and_paged_newest_first(db):
    def numbers(**filters):
        return [row.number for row in RunStore(db).list(**filters)]

    assert numbers(limit=2) + numbers(before=599, limit=2) == [600, 599, 598, 597]
    assert numbers(status="failed", flow_id="flow 0") == [600, 300]
    assert numbers(status=["failed", "completed"], test=False, limit=2) == [599, 597]
    assert numbers(text="100% WRONG", before=300) == [200, 100]
    assert numbers(text="100_") == []
    assert RunStore(db).count(status=["failed", "waiting"]) == 6


@pytest.mark.parametrize(
    "filters",
    [
        {},
        {"status": ["waiting", "completed"]},
        {"flow_id": "flow 1"},
        {"flow_id": "flow 1", "status": "failed"},
    ],
)
def test_a_page_costs_no_more_for_the_runs_beyond_it(db, filters):
    steps = []
    with db.reader() as connection:
        connection.execute("SELECT 1 FROM runs").fetchone()
        connection.set_progress_handler(lambda: steps.append(1), 1)
    RunStore(db).list(**filters, limit=2, before=500)
    assert 0 < len(steps) < 200


@pytest.mark.parametrize("typed", ["über", "ÜBERW", "weisung", "ПРИВЕТ"])
def test_a_search_ignores_case_in_every_alphabet(db, typed):
    start = RunStart(program=program_of(chain()), name="Überweisung привет")
    db.write(lambda sql: run_states.add(sql, start))
    assert [row.id for row in RunStore(db).list(text=typed)] == [start.id]
