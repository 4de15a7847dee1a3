"""Real worker processes that are killed, frozen and stopped, and a database that crashes under them."""

import asyncio
import signal

import aiohttp
import pytest

from flowstudio.cluster import run_states, turns
from flowstudio.cluster.lease import Lease
from flowstudio.engine.journal import Entry, Outcome
from flowstudio.store.errors import LeaseLostError
from tests.cluster.support import deploy, hook, post, reaches, start, until
from tests.postgres import PASSWORD
from tests.service.support import DAY, chain, graph, node

SHORT_LEASE = "--lease=2"

needs_signals = pytest.mark.skipif(not hasattr(signal, "SIGSTOP"), reason="Windows has no such signals")


def queued_flow(trace, *more):
    """Run 1 is held in its second step."""
    steps = [
        trace.node(each, each + "{{ input }}", held=each == "b" and "{{ input == 1 }}") for each in "abc"
    ]
    return chain(*steps, *more, event_types=["go"], queue="orders", output="steps.b.pid")


IN_ORDER = [f"{step}{run}" for run in (2, 3, 4) for step in "abc"]


async def held_run(cluster, trace, pair):
    """Four runs in one queue, the worker that is in the middle of the first, and the other."""
    runs = [await start(cluster, "go", number) for number in (1, 2, 3, 4)]
    await until(lambda: "b1" in trace.values)
    return runs, *sorted(pair, key=lambda worker: worker.pid != trace.lines[-1][1])


async def health(worker):
    async with aiohttp.ClientSession() as session, session.get(worker.health) as response:
        return response.status, (await response.json())["status"]


async def becomes(worker, wanted):
    async with asyncio.timeout(60):
        while await health(worker) != wanted:
            await asyncio.sleep(0.05)


async def test_a_killed_workers_run_is_taken_over_and_only_the_node_in_flight_repeats(
    cluster, workers, trace
):
    deploy(cluster, "Orders", queued_flow(trace))
    runs, victim, heir = await held_run(cluster, trace, workers(2, SHORT_LEASE))
    victim.kill()
    trace.release()
    await reaches(cluster, runs[-1])
    assert trace.values == ["a1", "b1", "b1", "c1", *IN_ORDER]
    assert cluster.runs.result(runs[0])["output"] == heir.pid
    assert cluster.workers() == [heir.id]


@needs_signals
async def test_a_frozen_worker_that_wakes_cannot_write_to_the_run_it_lost(cluster, workers, trace):
    deploy(cluster, "Orders", queued_flow(trace))
    runs, frozen, heir = await held_run(cluster, trace, workers(2, SHORT_LEASE))
    trace.freeze(frozen)
    await until(lambda: ["b1", heir.pid] in trace.lines)
    # Its step ends the moment it wakes, while the heir is still in the same one.
    frozen.process.send_signal(signal.SIGCONT)
    await until(lambda: "Run 1 is no longer this worker's" in frozen.log and frozen.id in cluster.workers())
    assert [entry.node_id for entry, _ in cluster.runs.entries(runs[0])] == ["a"]
    assert cluster.runs.get(runs[0]).status == "running"
    assert trace.values == ["a1", "b1", "b1"]

    trace.release()
    await reaches(cluster, runs[-1])
    assert trace.values == ["a1", "b1", "b1", "c1", *IN_ORDER]
    assert cluster.runs.result(runs[0])["output"] == heir.pid

    heir.kill()
    await reaches(cluster, await start(cluster, "go", 5))
    assert trace.lines[-1] == ["c5", frozen.pid]


async def test_no_kind_of_write_passes_without_the_lease(cluster):
    deploy(cluster, "Orders", chain(event_types=["go"]))
    run_id = await start(cluster, "go")
    cluster.db.rows("UPDATE runs SET owner = 'heir'")
    lost = Lease(cluster.db, 1, 0, "frozen", {})
    with pytest.raises(LeaseLostError):
        await lost.record(Entry("step", "a", "a"), Outcome(1))
    lost.log_lines.append(("digest", 0, "a", "info", "Late"))
    with pytest.raises(LeaseLostError):
        await lost.write(lambda sql: run_states.end(sql, 1, {"status": "completed"}, ""))
    assert cluster.db.once(lambda sql: run_states.claim(sql, 1, 0, "frozen")) is None
    assert (cluster.runs.entries(run_id), cluster.runs.logs(run_id), cluster.runs.result(run_id)) == (
        [],
        [],
        None,
    )


async def test_a_database_crash_loses_nothing_and_repeats_nothing(postgres, cluster, workers, trace):
    deploy(cluster, "Orders", queued_flow(trace))
    deploy(cluster, "Asks", chain(node("ask", "approval"), event_types=["ask"]))
    every = {"type": "schedule", "mode": "interval", "every": 500, "missed": "all", "overlap": "allow"}
    clock = deploy(cluster, "Clock", chain(sources=[every]))
    hooked = deploy(cluster, "Hooked", chain(sources=hook("in"), output="input.body"))
    pair = workers(2, "--lease=3")
    asking = await start(cluster, "ask")
    await reaches(cluster, asking, "waiting")
    runs, *_ = await held_run(cluster, trace, pair)

    postgres.stop("immediate")
    try:
        trace.release()  # the step ends while its outcome cannot be stored
        for worker in pair:  # by when every lease has run out
            await becomes(worker, (503, "no database"))
            assert (await post(worker.hooks + "in", "refused"))[0] == 503
    finally:
        postgres.start()

    await reaches(cluster, runs[-1])
    assert trace.values == ["a1", "b1", "c1", *IN_ORDER]
    assert await cluster.answer(cluster.approvals()[0].id, True)
    await reaches(cluster, asking)
    restarted = cluster.runs.get(runs[-1]).ended_at
    await until(lambda: any(row.started_at > restarted for row in cluster.runs.list(flow_id=clock, limit=1)))
    times = [cluster.runs.start_of(row.id).input["scheduled_at"] for row in cluster.runs.list(flow_id=clock)]
    assert times == list(range(times[0], times[-1] - 1, -500))
    for worker in pair:
        await becomes(worker, (200, "ok"))
        status, reply = await post(worker.hooks + "in", "taken")
        assert (status, (await reaches(cluster, reply["run_id"]))["output"]) == (202, "taken")
        assert PASSWORD[:9] not in worker.log
    assert cluster.runs.count(flow_id=hooked) == 2


async def test_a_database_that_is_read_only_for_a_while_is_waited_for(postgres, cluster, workers, trace):
    deploy(cluster, "Orders", queued_flow(trace))
    (worker,) = workers(1, SHORT_LEASE)
    runs, _ = await held_run(cluster, trace, [worker])
    # DBOS's own record of the first turn's end is refused too, once.
    cluster.db.rows(
        "CREATE SEQUENCE ends; CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN"
        " IF nextval('flowstudio.ends') = 1 THEN RAISE read_only_sql_transaction; END IF; RETURN NEW; END $$;"
        " CREATE TRIGGER refuse BEFORE UPDATE ON dbos.workflow_status FOR EACH ROW"
        " WHEN (NEW.status = 'SUCCESS') EXECUTE FUNCTION refuse()"
    )
    postgres.execute("ALTER SYSTEM SET default_transaction_read_only = on")
    try:
        postgres.execute("SELECT pg_reload_conf()")
        await becomes(worker, (503, "no database"))
        trace.release()
        await until(lambda: "Waiting for the database" in worker.log)
    finally:
        postgres.execute("ALTER SYSTEM RESET default_transaction_read_only")
        postgres.execute("SELECT pg_reload_conf()")
    await reaches(cluster, runs[-1])
    assert trace.values == ["a1", "b1", "c1", *IN_ORDER]


async def test_a_guards_side_run_outlives_its_worker_and_starts_once(cluster, workers, trace):
    guards = [{"validate": "true", "onSuccess": "Side"}]
    flow = chain(trace.node("main", held=True), event_types=["go"], guards=guards)
    deploy(cluster, "Guarded", flow, {"Side": chain(trace.node("side", held=True), trace.node("done"))})
    (victim,) = workers(1, SHORT_LEASE)
    await start(cluster, "go")
    await until(lambda: len(trace.values) == 2)
    victim.kill()
    trace.release()
    workers(1, SHORT_LEASE)
    await reaches(cluster, 1)
    await reaches(cluster, 2)
    assert [row.name for row in cluster.runs.list()] == ["Side", "Guarded"]
    assert sorted(trace.values) == ["done", "main", "main", "side", "side"]


@needs_signals
async def test_a_drain_during_a_short_wait_keeps_the_runs_place_in_its_queue(cluster, workers, trace):
    nap = node("nap", "wait", ms=1_500)
    steps = (trace.node("a", "a{{ input }}"), nap, trace.node("b", "b{{ input }}"))
    deploy(cluster, "Orders", chain(*steps, event_types=["go"], queue="orders"))
    pair = workers(2)
    runs = [await start(cluster, "go", number) for number in (1, 2)]
    await until(lambda: len(cluster.runs.entries(runs[0])) == 2)  # the step, and the wait's deadline
    next(each for each in pair if each.pid == trace.lines[0][1]).process.terminate()
    await until(lambda: len(trace.values) >= 3)
    assert trace.values[:3] == ["a1", "b1", "a2"]


@needs_signals
async def test_a_drain_ends_the_step_in_flight_and_hands_the_run_over_in_its_place(cluster, workers, trace):
    deploy(cluster, "Orders", queued_flow(trace))
    runs, leaving, staying = await held_run(cluster, trace, workers(2))
    assert await health(leaving) == (200, "ok")
    assert leaving.health.startswith("http://127.0.0.1:")
    leaving.process.terminate()
    await becomes(leaving, (503, "draining"))
    trace.release()
    await reaches(cluster, runs[-1])
    assert trace.values == ["a1", "b1", "c1", *IN_ORDER]
    assert {pid for _, pid in trace.lines[2:]} == {staying.pid}
    assert await asyncio.to_thread(leaving.process.wait) == 0
    assert cluster.workers() == [staying.id]
    assert "Traceback" not in leaving.log


@needs_signals
async def test_a_worker_keeps_to_its_limit_and_a_drain_gives_up_on_steps_that_hang(cluster, workers, trace):
    for name, queue in (("Free", ""), ("One", "1"), ("Two", "2")):
        deploy(cluster, name, chain(trace.node("a", held=True), event_types=["go"], queue=queue))
    for _ in range(2):
        await cluster.emit("go")
    (worker,) = workers(1, "--max-runs=2", "--drain=0.2")
    assigned = "SELECT count(*) FROM dbos.workflow_status WHERE status = 'PENDING'"
    await until(lambda: cluster.db.value(assigned) == 4 and len(trace.values) >= 2)
    worker.process.terminate()
    assert await asyncio.to_thread(worker.process.wait) == 0
    assert len(trace.values) == 2
    assert sorted(row.status for row in cluster.runs.list()) == ["interrupted"] * 2 + ["queued"] * 4
    assert cluster.db.value(assigned) == 0


async def test_a_run_whose_timer_ends_joins_the_back_of_its_queue(cluster, workers, trace):
    nodes = [node("ask", "approval", within=DAY), trace.node("late")]
    deploy(cluster, "Asks", graph(nodes, "start ask", "ask timeout late", event_types=["ask"], queue="q"))
    deploy(cluster, "Holds", chain(trace.node("a", "{{ input }}", held=True), event_types=["go"], queue="q"))
    workers(1)
    early = await start(cluster, "ask")
    await reaches(cluster, early, "waiting")
    for number in (1, 2):
        await start(cluster, "go", number)
    await until(lambda: trace.values)
    cluster.db.rows("UPDATE questions SET deadline = 1")
    (timer,) = await cluster.db.dbos.list_workflows_async(status="DELAYED")
    await cluster.db.dbos.set_workflow_delay_async(timer.workflow_id, delay_seconds=0)
    await until(lambda: cluster.runs.get(early).wake_at == 0)
    trace.release()
    await reaches(cluster, early)
    assert trace.values == [1, 2, "late"]


async def test_the_databases_password_is_masked_when_it_comes_from_the_environment(
    url, cluster, workers, trace
):
    deploy(
        cluster, "Tells", chain(trace.node("a", "{{ input }}"), event_types=["go"], output="steps.a.value")
    )
    bare = "postgresql://tester@" + url.partition("@")[2]
    workers(1, url=bare, environment={"PGPASSWORD": PASSWORD})
    assert PASSWORD not in (await reaches(cluster, await start(cluster, "go", PASSWORD)))["output"]


async def test_runs_that_a_worker_cannot_execute_fail_with_the_reason(cluster, workers, trace):
    deploy(cluster, "Plugin", chain(trace.node("a"), event_types=["plugin"]))
    deploy(cluster, "Poison", chain(event_types=["poison"]))
    poison = await start(cluster, "poison")
    cluster.db.rows("UPDATE dbos.workflow_status SET recovery_attempts = %s", turns.MAX_TAKEOVERS + 1)
    deploy(cluster, "Damaged", chain(event_types=["damaged"]))
    damaged = await start(cluster, "damaged")
    cluster.db.rows("UPDATE runs SET start = '{' WHERE id = %s", damaged)
    (worker,) = workers(1, plugin=False)
    assert "cannot go on" in (await reaches(cluster, damaged, "failed"))["error"]["message"]
    assert "“Plugin” cannot run here. The block “test.trace” is not installed" in worker.log
    assert (
        "test.trace" in (await reaches(cluster, await start(cluster, "plugin"), "failed"))["error"]["message"]
    )
    assert "workers stopped" in (await reaches(cluster, poison, "failed"))["error"]["message"]
