import os

import pytest

from flowstudio.service.service import Service
from flowstudio.store import retention
from flowstudio.store.retention import Retention
from tests.service.support import DAY, Clock, chain, node, until

BULKY = node("hash", "log", message="{{ input }}", output_key="text")


@pytest.fixture
async def service():
    service = Service()
    yield service
    await service.stop()


def size_on_disk(service):
    return sum(file.stat().st_size for file in service.db.folder.glob("flowstudio.db*"))


async def fill(service, count):
    for index in range(count):
        await service.start_run(chain(BULKY, output=str(index)), os.urandom(100_000).hex()).get_result()


async def test_old_runs_go_by_themselves_and_free_the_disk_while_a_waiting_run_is_spared(
    service, monkeypatch
):
    clock = Clock(monkeypatch)
    retention.set_policy(service.db, Retention(days=7))
    waiting = service.start_run(chain(BULKY, node("ask", "approval"), output="steps.text"), "kept")
    await waiting.get_result()
    await fill(service, 17)
    assert size_on_disk(service) > 10_000_000

    clock.jump(8 * DAY)
    await service.start()
    await until(lambda: service.runs.count() == 1 and size_on_disk(service) < 500_000)

    assert service.db.value("SELECT count(*) FROM programs") == 1
    await service.answer(service.approvals()[0].id, True)
    assert (await waiting.finished()).output == "kept"


@pytest.mark.parametrize(
    ("limits", "left"),
    [(Retention(), 6), (Retention(runs=2), 2), (Retention(megabytes=2.4), 3), (Retention(megabytes=0.01), 1)],
)
async def test_the_oldest_runs_go_once_there_are_too_many_or_they_are_too_large(service, limits, left):
    await fill(service, 6)
    retention.set_policy(service.db, limits)
    assert retention.prune(service.db) == 6 - left
    assert [row.number for row in service.runs.list()] == list(range(6, 6 - left, -1))


async def test_a_run_stays_for_as_long_as_an_unfinished_one_continues_it():
    service = Service()
    failed = service.start_run(chain(node("stop", "fail")))
    await failed.get_result()
    waiting = service.start_run(chain(node("ask", "approval")), options={"reuses": [failed.run_id]})
    await waiting.get_result()
    retention.set_policy(service.db, retention.Retention(runs=0))
    assert retention.prune(service.db) == 0
    await service.cancel(waiting.run_id)
    assert retention.prune(service.db) == 2
    await service.stop()


async def test_a_prune_that_lands_in_the_middle_of_another_removes_nothing_that_should_stay(service):
    await fill(service, 3)
    retention.set_policy(service.db, Retention(runs=1))
    interruptions = []

    def interrupt(statement):
        if statement.endswith("ORDER BY ended_at LIMIT 2") and not interruptions:
            interruptions.append(statement)
            retention.prune(service.db)

    with service.db.reader() as connection:  # the next one to be lent
        connection.set_trace_callback(interrupt)
    retention.prune(service.db)
    assert (len(interruptions), [run.number for run in service.runs.list()]) == (1, [3])
