import asyncio
import sqlite3
import threading
from contextlib import closing

import pytest

from flowstudio.engine.declare import block
from flowstudio.graph.catalog import CATALOG
from flowstudio.graph.configs import ActionConfig
from flowstudio.graph.issues import FlowValidationError
from flowstudio.service import executor
from flowstudio.store import journal
from flowstudio.store.errors import StoreError
from flowstudio.store.writer import Writer
from tests.service.support import DAY, chain, effect, graph, node, publish, settled, until, values


async def test_a_run_is_stored_with_its_graph_input_journal_log_and_result(service, effects):
    flow = chain(
        effect("a", "{{ input.n }}"), node("say", "log", message="n is {{ steps.a }}"), output="steps.a"
    )
    run = service.start_run(flow, {"n": 10**19 + 1}, name="Mine")

    assert (await run.get_result()).output == 10**19 + 1
    start = service.runs.start_of(run.run_id)
    assert (start.program.graph, start.input, start.name) == (flow, {"n": 10**19 + 1}, "Mine")
    (entry, outcome), _ = service.runs.entries(run.run_id)
    assert (entry.kind, entry.node_id, entry.request["value"], outcome.value) == (
        "step",
        "a",
        *[10**19 + 1] * 2,
    )
    assert [line.message for line in service.runs.logs(run.run_id)] == [f"n is {10**19 + 1}"]
    assert service.runs.result(run.run_id) == {"status": "completed", "output": 10**19 + 1}


async def test_an_invalid_flow_is_refused_before_anything_is_stored(service):
    with pytest.raises(FlowValidationError):
        service.start_run(chain(node("set", "assign", mappings=[{"to": "x", "from": "1 +"}])))
    assert service.runs.list() == []


async def test_pure_nodes_write_nothing(service):
    add = node("add", "assign", mappings=[{"to": "n", "from": "loop.index"}])
    flow = graph([node("loop", "loop", mode="times", times=500), add], "start loop", "loop body add")
    run = service.start_run(flow)
    assert (await run.get_result()).context["vars"] == {"n": 499}
    assert service.db.value("SELECT count(*) FROM journal") == 0


async def test_runs_of_one_graph_store_it_once_and_share_commits(service, effects, monkeypatch):
    commits, commit = [], Writer.commit
    monkeypatch.setattr(Writer, "commit", lambda self, batch: (commits.append(1), commit(self, batch)))
    flow = chain(*(effect(f"e{index}") for index in range(5)))

    await asyncio.gather(*(service.start_run(flow).get_result() for _ in range(200)))

    assert service.db.value("SELECT count(*) FROM journal") == 1000
    assert service.db.value("SELECT count(*) FROM programs") == 1
    assert len(commits) < 350


async def test_an_outcome_is_on_disk_before_the_next_effect_while_the_loop_stays_live(
    service, effects, monkeypatch
):
    disk, commit = threading.Semaphore(0), Writer.commit
    await until(lambda: service.db.setting("pruned_at") and service.db.setting("trigger_problems") == {})
    monkeypatch.setattr(Writer, "commit", lambda self, batch: (disk.acquire(), commit(self, batch)))
    run = service.start_run(chain(effect("a"), effect("b")))
    try:
        for done in ([], ["a"], ["a", "b"]):
            await until(lambda: values(effects) == done or not done)  # noqa: B023
            await asyncio.sleep(0.03)
            assert values(effects) == done
            disk.release()
    finally:
        disk.release(100)
    assert (await run.get_result()).status == "completed"


async def test_a_result_is_seen_as_its_json_and_one_that_is_no_json_fails_its_step(service):
    results = iter([{1: (2, 3)}, {"when": object()}])

    @block("test.odd")
    async def odd(config: ActionConfig, context):
        return next(results)

    try:
        flow = chain(node("odd", "test.odd", output_key="odd"), output="steps.odd")
        assert (await service.start_run(flow).get_result()).output == {"1": [2, 3]}
        assert "not JSON" in (await service.start_run(flow).get_result()).error.message
    finally:
        CATALOG.unregister("test.odd")


async def test_a_run_keeps_the_subflows_that_it_began_with(services, effects, clock):
    first = await services()
    inner = first.flows.create("inner", chain(effect("old")))
    run = first.start_run(chain(node("wait", "wait", ms=DAY), node("call", "subflow", flow="inner")))
    await run.get_result()
    first.flows.save(inner, chain(effect("new")), base=1)
    await first.stop()

    clock.jump(DAY)
    await settled(await services(), 1)
    assert values(effects) == ["old"]


async def test_saving_a_subflow_does_not_change_a_published_flow(service, effects, clock):
    inner = service.flows.create("inner", chain(effect("whole")))
    await publish(service, "outer", chain(node("call", "subflow", flow="inner"), event_types=["go"]))
    clock.jump(10)
    service.flows.save(inner, chain(effect("half-built")), base=1)
    service.flows.create("unrelated", chain())
    await service.emit("go")
    await settled(service, 1)
    await service.publish(inner, 2)
    await service.emit("go")
    await settled(service, 2)
    assert values(effects) == ["whole", "half-built"]


async def test_stopping_lets_the_step_in_flight_finish_and_the_next_start_goes_on(services, effects):
    first = await services()
    run = first.start_run(chain(effect("a", seconds=0.05), effect("b")))
    await until(lambda: effects)
    await first.stop()
    assert values(effects) == ["a"]
    with pytest.raises(StoreError, match="stopped"):
        await run.get_result()

    await settled(await services(), 1)
    assert values(effects) == ["a", "b"]


async def test_an_interrupted_test_run_goes_on_only_when_asked(services, effects):
    first = await services()
    run = first.start_run(chain(effect("a", seconds=0.05), effect("b")), test=True)
    await until(lambda: effects)
    await first.stop()

    second = await services()
    await second.executor.idle()
    assert (second.runs.get(run.run_id).status, values(effects)) == ("interrupted", ["a"])
    assert (await (await second.resume(run.run_id)).finished()).status == "completed"
    assert values(effects) == ["a", "b"]


async def test_a_long_run_goes_on_from_its_base(services, effects, clock, monkeypatch):
    monkeypatch.setattr(journal, "ROWS_PER_BASE", 10)
    loop = node("loop", "loop", mode="times", times=12, collect="steps.each", output_key="all")
    nodes = [loop, effect("each", "{{ loop.index }}"), node("wait", "wait", ms=DAY)]
    first = await services()
    run = first.start_run(graph(nodes, "start loop", "loop body each", "loop wait", output="steps.all"))
    await run.get_result()
    assert "graph" not in first.runs.base(run.run_id)
    await first.stop()

    recalled, recall = [], journal.StoredJournal.recall
    monkeypatch.setattr(
        journal.StoredJournal, "recall", lambda self, entry: (recalled.append(entry), recall(self, entry))[1]
    )
    clock.jump(DAY)
    second = await services()
    await settled(second, 1)
    assert second.runs.result(run.run_id)["output"] == values(effects) == list(range(12))
    assert sum(entry.node_id == "each" for entry in recalled) == 3
    assert second.runs.base(run.run_id) is None


@pytest.mark.parametrize("holdup", [effect("slow", seconds=600), node("slow", "wait", ms=DAY)])
async def test_another_process_cancels_a_running_or_waiting_run(services, effects, holdup):
    window, other = await services(), await services(own_triggers=False)
    run = window.start_run(chain(effect("a"), holdup, effect("b")))
    await until(lambda: len(effects) == 2 or run.status == "suspended")

    assert await other.cancel(run.run_id, "enough")

    result = await run.finished()
    assert (result.status, result.reason) == ("cancelled", "enough")
    assert not await other.cancel(run.run_id)
    assert "b" not in values(effects)


async def test_a_run_whose_lease_is_gone_writes_and_does_nothing_more(service, effects):
    run = service.start_run(chain(effect("a", seconds=0.1), effect("b")))
    await until(lambda: effects)
    with closing(sqlite3.connect(service.db.path)) as connection, connection:
        connection.execute("UPDATE runs SET owner = NULL, status = 'interrupted'")

    assert (await run.get_result()).status == "cancelled"
    assert (values(effects), service.runs.entries(run.run_id)) == (["a"], [])


async def test_run_again_uses_the_graph_and_input_of_the_earlier_run(service, effects):
    first = service.start_run(chain(effect("a", "{{ input }}")), "x")
    await first.get_result()
    await (await service.run_again(first.run_id)).get_result()
    assert values(effects) == ["x", "x"]
    assert effects[0][0] != effects[1][0]


async def test_a_queue_holds_across_processes(services, effects):
    flow = chain(effect("in", seconds=0.05), effect("out"), queue="one")
    both = [await services(), await services()]
    await asyncio.gather(*(service.start_run(flow).get_result() for service in both))
    assert values(effects) == ["in", "out", "in", "out"]


async def test_a_burst_of_one_flow_queues_without_holding_up_another(service, effects, monkeypatch):
    monkeypatch.setattr(executor, "MAX_RUNNING_PER_FLOW", 2)
    await publish(service, "slow", chain(effect("slow", seconds=600), event_types=["slow"]))
    await publish(service, "quick", chain(effect("quick"), event_types=["quick"]))
    slow = [(await service.emit("slow")).started[0] for _ in range(3)]
    await service.emit("quick")
    await settled(service, 1)
    assert [service.runs.get(run_id).status for run_id in slow] == ["running", "running", "queued"]

    await service.cancel(slow[0])
    await until(lambda: service.runs.get(slow[2]).status == "running")
    for run_id in slow:
        await service.cancel(run_id)
