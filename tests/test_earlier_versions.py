"""What version 1 stored must open in every later version. Never write these fixtures again: add new ones."""

import json
import shutil
from pathlib import Path

import pytest

from flowstudio import FlowValidationError, create_flow_runner
from flowstudio.engine.host import now_ms
from flowstudio.service.debug.suites import stored_suite
from flowstudio.service.service import Service
from flowstudio.store import memory
from flowstudio.store.backup import restore
from flowstudio.store.beside import BesideFlow
from flowstudio.store.database import FILE_NAME
from tests.service.support import Clock, settled, until

STORED = Path(__file__).parent / "fixtures" / "version-1"


@pytest.fixture(params=["opened", "restored"])
async def service(request, home, monkeypatch):
    Clock(monkeypatch).set("2026-01-16T09:00:00+00:00")
    if request.param == "opened":
        shutil.copyfile(STORED / FILE_NAME, home / FILE_NAME)
    else:
        await Service().stop()
        restore(STORED / FILE_NAME, home)
    service = Service()
    await service.start()
    # A restore makes each waiting run due at once, to look at its question again.
    await until(lambda: any(row.wake_at > now_ms() for row in service.runs.list(status="waiting")))
    yield service
    await service.stop()


async def test_a_database_opens_whole(service):
    orders, price = service.flows.list()
    assert (orders.name, orders.active_revision, price.name, service.problems()) == ("Orders", 2, "Price", {})
    assert [row.name for row in service.flows.revisions(orders.id)] == ["Names the order", ""]
    assert service.flows.load(orders.id, 1).nodes[4].config.question == "Accept?"
    assert [(row.number, row.status) for row in service.runs.list()] == [(2, "waiting"), (1, "completed")]
    finished = service.runs.get(1).id
    assert service.runs.result(finished)["output"].items() >= {"price": 8, "comment": "Fine"}.items()
    assert memory.recall(service.db, service.runs.start_of(finished), "orders") == 2
    shop = service.connections.find("Shop")
    assert (shop.kind, shop.server, shop.secret_in) == ("bearer", "https://shop.example.com", "")
    assert BesideFlow(service.db, "pins").all(orders.id) == {"ticket": "pinned-ticket"}
    verdicts = await stored_suite(service.db, orders.id).run()
    assert [(each.name, each.differences) for each in verdicts] == [("Approved", [])]


async def test_its_waiting_run_goes_on_in_the_new_folder_and_repeats_nothing(service, home):
    (approval,) = service.approvals()
    ticket = service.runs.entries(approval.run_id)[0][1].value
    assert approval.title == "Accept order 2?"
    assert service.runs.start_of(approval.run_id).folder.is_relative_to(home)

    await service.answer(approval.id, True, "Later")
    await settled(service, 2)

    assert service.runs.result(approval.run_id)["output"] == {
        "ticket": ticket,
        "price": 12,
        "comment": "Later",
    }
    steps = [entry.node_id for entry, _ in service.runs.entries(approval.run_id)]
    assert steps == ["ticket", "count", "remember", "ask"]


async def test_a_snapshot_goes_on_at_the_step_that_suspended_it():
    sent = []

    def send(input, config, ctx):
        sent.append(input["n"])
        return input["n"] * 10

    runner = create_flow_runner(lambda builder: builder.register_step("send", send))
    snapshot = json.loads((STORED / "snapshot.json").read_text("utf-8"))
    result = await runner.restore(snapshot).get_result()
    assert (result.output, sent) == ({"left": 1, "right": 2, "sent": 60, "closed": True}, [2, 3])
    with pytest.raises(FlowValidationError, match="version 1000"):
        runner.restore({**snapshot, "version": 1_000})
