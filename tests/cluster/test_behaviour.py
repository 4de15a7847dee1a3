"""One suite for the local service and for a cluster of two worker processes."""

import asyncio
import itertools
import uuid
from contextlib import closing

import pytest

from flowstudio.cluster.address import Address
from flowstudio.cluster.cluster import Cluster
from flowstudio.graph.issues import FlowValidationError
from flowstudio.graph.sources import WebhookSource
from flowstudio.service import events
from flowstudio.service.service import Service
from tests.cluster.support import (
    HOOK,
    HOOK_ENVIRONMENT,
    TOKEN,
    WorkerProcess,
    deploy,
    hook,
    post,
    reaches,
    start,
    until,
)
from tests.service.support import DAY, chain, graph, node


class Local:
    def __init__(self, service):
        self.store = service

    async def publish(self, name, flow, flows=None):
        for called, subflow in (flows or {}).items():
            self.store.flows.create(called, subflow)
        flow_id = self.store.flows.create(name, flow)
        await self.store.publish(flow_id, 1)
        return flow_id

    async def withdraw(self, name):
        await self.store.publish(self.store.flows.get(name).id, None)

    async def url(self, path):
        await until(lambda: self.store.db.setting("webhook_listener"))
        return self.store.webhook_url(WebhookSource(path=path))


class Remote:
    def __init__(self, cluster, workers):
        self.store = cluster
        self._workers = itertools.cycle(workers)

    async def publish(self, name, flow, flows=None):
        return deploy(self.store, name, flow, flows)

    async def withdraw(self, name):
        self.store.remove(name)

    async def url(self, path):
        return next(self._workers).hooks + path


@pytest.fixture(scope="module")
def remote(postgres, tmp_path_factory):
    """Both workers start on an empty database at once. The tests share them, each under its own names."""
    url = postgres.url(postgres.new_database())
    workers = [WorkerProcess(url, tmp_path_factory.mktemp("worker")) for _ in range(2)]
    try:
        for each in workers:
            each.ready()
        with closing(Cluster.connect(Address.parse(url))) as cluster:
            yield Remote(cluster, workers)
        assert not [each.log for each in workers if "Traceback" in each.log]
    finally:
        for each in workers:
            each.kill()


@pytest.fixture(params=["local", "cluster"])
async def site(request, monkeypatch, trace):
    if request.param == "cluster":
        remote = request.getfixturevalue("remote")
        yield remote
        for flow in remote.store.deployed():
            remote.store.remove(flow.name)
        return
    for variable, value in HOOK_ENVIRONMENT.items():
        monkeypatch.setenv(variable, value)
    service = Service()
    service.triggers.webhooks.address = ("127.0.0.1", 0)
    await service.start()
    yield Local(service)
    await service.stop()


@pytest.fixture
def name():
    """Of the test's flow, and of the event that starts it."""
    return uuid.uuid4().hex


async def approval_of(site, run_id):
    await reaches(site.store, run_id, "waiting")
    (approval,) = [each for each in site.store.approvals() if each.run_id == run_id]
    return approval


async def test_an_event_runs_loops_and_subflows_and_leaves_a_journal_and_a_log(site, trace, name):
    double = chain(trace.node("twice", "{{ input.n * 2 }}"), output="steps.twice.value")
    nodes = [
        node("each", "loop", items="input", collect="steps.call", output_key="all"),
        node("call", "subflow", flow="Double", input={"n": "loop.item"}, output_key="call"),
        node("say", "log", message="Made {{ steps.all.length }}"),
    ]
    flow = graph(nodes, "start each", "each body call", "each say", event_types=[name], output="steps.all")
    flow_id = await site.publish(name, flow, {"Double": double})
    run_id = await start(site.store, name, [1, 2, 3])
    assert await reaches(site.store, run_id) == {"status": "completed", "output": [2, 4, 6]}
    runs = site.store.runs
    assert [(row.id, row.name, row.cause) for row in runs.list(flow_id=flow_id)] == [(run_id, name, "event")]
    assert runs.start_of(run_id).input == [1, 2, 3]
    assert [out.value["value"] for entry, out in runs.entries(run_id) if entry.node_id == "twice"] == [
        2,
        4,
        6,
    ]
    assert [line.message for line in await until(lambda: runs.logs(run_id))] == ["Made 3"]
    assert runs.list(text=name.upper(), status=["completed", "failed"]) == [runs.get(runs.get(run_id).number)]
    assert runs.list(flow_id=flow_id, test=True) == runs.list(text="%" + name) == []


async def test_awkward_text_survives_storage(site, trace, name):
    text = "a\0b %s ' \\ 🙂 " + "".join(uuid.uuid4().hex for _ in range(300))
    nodes = (
        node("set", "memory.set", name="{{ input }}", value="input"),
        node("get", "memory.get", name="{{ input }}", output_key="got"),
        node("say", "log", message="{{ input }}"),
        node("wait", "event.wait", event=f"{name}.reply", key="{{ input }}"),
    )
    await site.publish(name, chain(*nodes, event_types=[name], output="steps.got"))
    run_id = await start(site.store, name, text)
    await reaches(site.store, run_id, "waiting")
    await site.store.emit(f"{name}.reply", None, text)
    assert (await reaches(site.store, run_id))["output"] == text


async def test_an_approval_is_answered_once_and_nothing_before_it_repeats(site, trace, name):
    ask = node("ask", "approval", question="Pay {{ input }}?", details={"b": 1, "a": 2}, output_key="ask")
    nodes = [trace.node("before"), ask, trace.node("paid"), trace.node("refused")]
    edges = ("start before", "before ask", "ask paid", "ask rejected refused")
    await site.publish(name, graph(nodes, *edges, event_types=[name], output="steps.ask.comment"))
    for approved in (True, False):
        run_id = await start(site.store, name, 5)
        approval = await approval_of(site, run_id)
        assert (approval.title, approval.flow_name, list(approval.details)) == ("Pay 5?", name, ["b", "a"])
        answers = await asyncio.gather(*(site.store.answer(approval.id, approved, "Why") for _ in range(3)))
        assert sorted(answers) == [False, False, True]
        assert (await reaches(site.store, run_id))["output"] == "Why"
    assert trace.values == ["before", "paid", "before", "refused"]


async def test_timers_end_waits_and_unanswered_questions(site, trace, name):
    nodes = [node("nap", "wait", ms=50), node("ask", "approval", within=300), trace.node("late")]
    await site.publish(name, graph(nodes, "start nap", "nap ask", "ask timeout late", event_types=[name]))
    run_id = await start(site.store, name)
    await reaches(site.store, run_id)
    row = site.store.runs.get(run_id)
    assert trace.values == ["late"]
    assert row.ended_at - row.started_at >= 350


async def test_a_long_wait_frees_its_queue_and_can_be_cancelled(site, trace, name):
    await site.publish(name, chain(node("nap", "wait", ms=DAY), event_types=[name], queue=name))
    first, second = await start(site.store, name), await start(site.store, name)
    for run_id in (first, second):
        await reaches(site.store, run_id, "waiting")
    row = site.store.runs.get(first)
    assert row.wake_at - row.started_at >= DAY
    assert row.message.startswith("Waiting until")
    assert [await site.store.cancel(first), await site.store.cancel(first)] == [True, False]
    await reaches(site.store, first, "cancelled")


async def test_cancelling_stops_a_step_in_flight_and_lets_its_queue_go_on(site, trace, name):
    nodes = (trace.node("a", "{{ input }}", held="{{ input == 1 }}"), trace.node("b"))
    await site.publish(name, chain(*nodes, event_types=[name], queue=name))
    first = await start(site.store, name, 1)
    await until(lambda: trace.values)
    second = await start(site.store, name, 2)
    assert await site.store.cancel(first)
    await reaches(site.store, second)
    assert trace.values == [1, 2, "b"]


async def test_a_wait_takes_the_event_with_its_key_however_early_it_comes(site, trace, name):
    wait = node("wait", "event.wait", event=f"{name}.paid", key="{{ input }}", output_key="got")
    await site.publish(name, chain(wait, event_types=[name], output="steps.got"))
    runs = []
    for number in range(12):
        runs.append(await start(site.store, name, number))
        await asyncio.sleep(number * 0.01)
        await site.store.emit(f"{name}.paid", {"for": number}, str(number))
    assert [(await reaches(site.store, each))["output"] for each in runs] == [{"for": n} for n in range(12)]


async def test_parallel_branches_wait_for_their_own_answers(site, trace, name):
    nodes = [
        node("both", "parallel", branches=["a", "b"]),
        node("ask", "approval"),
        node("wait", "event.wait", event=f"{name}.paid"),
        trace.node("asked"),
        trace.node("after"),
    ]
    edges = ("start both", "both a ask", "both b wait", "ask asked", "both after")
    await site.publish(name, graph(nodes, *edges, event_types=[name]))
    run_id = await start(site.store, name)
    await site.store.answer((await approval_of(site, run_id)).id, True)
    await until(lambda: trace.values)
    assert (await site.store.emit(f"{name}.paid")).woken == 1
    await reaches(site.store, run_id)
    assert trace.values == ["asked", "after"]


async def test_a_failure_starts_the_flows_that_handle_failures(site, trace, name):
    await site.publish("Handler", chain(trace.node("told", "{{ input }}"), event_types=["run.failed"]))
    flow_id = await site.publish(name, chain(node("no", "fail", message="Out of stock"), event_types=[name]))
    run_id = await start(site.store, name)
    error = (await reaches(site.store, run_id, "failed"))["error"]
    assert error["message"] == site.store.runs.get(run_id).message == "Out of stock"
    told = {"run_id": run_id, "flow": name, "flow_id": flow_id, "error": error}
    assert await until(lambda: trace.values) == [told]


async def test_a_flow_that_keeps_starting_itself_is_stopped(site, name):
    flow_id = await site.publish(name, chain(node("again", "event.emit", event=name), event_types=[name]))
    await start(site.store, name)
    (stopped,) = await until(lambda: site.store.runs.list(flow_id=flow_id, status="failed"))
    assert "in a circle" in stopped.message
    assert site.store.runs.count(flow_id=flow_id) == events.MAX_ROUNDS + 1


async def test_a_guards_side_run_is_a_stored_run_that_can_wait(site, trace, name):
    side = chain(node("ask", "approval"), trace.node("told", "{{ input }}"))
    guards = [{"validate": "input > 0", "onFailure": f"{name} side"}]
    await site.publish(name, chain(event_types=[name], guards=guards), {f"{name} side": side})
    await reaches(site.store, await start(site.store, name, -1), "rejected")
    (row,) = site.store.runs.list(text=f"{name} side")
    await site.store.answer((await approval_of(site, row.id)).id, True)
    await reaches(site.store, row.id)
    assert trace.values == [-1]


async def test_items_count_as_seen_only_once_a_run_completes(site, name):
    nodes = [
        node("new", "memory.only_new", items="input.items", output_key="new"),
        node("check", "if", cases=[{"label": "bad", "when": "input.fail"}]),
        node("no", "fail"),
    ]
    edges = ("start new", "new check", "check bad no")
    await site.publish(name, graph(nodes, *edges, event_types=[name], output="steps.new"))
    await reaches(site.store, await start(site.store, name, {"items": [1, 2], "fail": True}), "failed")
    for items, new in (([2, 1, 2], [2, 1]), ([3, 2, 1], [3])):
        run_id = await start(site.store, name, {"items": items, "fail": False})
        assert (await reaches(site.store, run_id))["output"] == new


async def test_runs_that_overlap_never_both_take_an_item_as_new(site, name):
    nodes = (node("new", "memory.only_new", items="input", output_key="new"), node("nap", "wait", ms=300))
    await site.publish(name, chain(*nodes, event_types=[name], output="steps.new"))
    runs = [await start(site.store, name, [1, 2, own]) for own in (3, 4, 5)]
    taken = [item for run_id in runs for item in (await reaches(site.store, run_id))["output"]]
    assert sorted(taken) == [1, 2, 3, 4, 5]


async def test_a_named_queue_runs_one_at_a_time_in_order_across_flows(site, trace, name):
    for each in "ab":
        nodes = (
            trace.node("first", "{{ input }}"),
            node("nap", "wait", ms=10),
            trace.node("last", "{{ input }}"),
        )
        await site.publish(name + each, chain(*nodes, event_types=[name + each], queue=name))
    runs = [await start(site.store, name + "ab"[number % 2], number) for number in range(12)]
    await reaches(site.store, runs[-1])
    assert trace.values == [number for number in range(12) for _ in range(2)]


async def test_a_webhook_checks_its_token_and_takes_a_repeated_request_once(site, trace, name):
    flow_id = await site.publish(name, chain(sources=hook(name), output="input.body"))
    assert (await post(await site.url(name), 1, token="wrong"))[0] == 401
    assert (await post(await site.url("nowhere"), 1))[0] == 404
    first, again = [await post(await site.url(name), {"n": TOKEN}, **{"Idempotency-Key": "k"}) for _ in "12"]
    assert first == again == (202, {"run_id": site.store.runs.list(flow_id=flow_id)[0].id})
    assert TOKEN not in (await reaches(site.store, first[1]["run_id"]))["output"]["n"]
    assert site.store.runs.count(flow_id=flow_id) == 1
    with pytest.raises(FlowValidationError, match="already listens"):
        await site.publish("Rival", chain(sources=hook(name)))
    await site.withdraw(name)
    assert (await post(await site.url(name), 1))[0] == 404


async def test_a_webhook_is_answered_by_its_run(site, name):
    nodes = [
        node("check", "if", cases=[{"label": "bad", "when": "input.body < 0"}]),
        node("no", "fail"),
        node("reply", "webhook.respond", status=201, body={"twice": "{{ input.body * 2 }}"}),
    ]
    edges = ("start check", "check bad no", "check reply")
    await site.publish(name, graph(nodes, *edges, sources=hook(name, reply="respond")))
    replies = await asyncio.gather(*[post(await site.url(name), number) for number in range(-1, 6)])
    assert replies[0][0] == 500
    assert replies[1:] == [(201, {"twice": number * 2}) for number in range(6)]


async def test_secrets_come_from_the_environment_and_are_not_stored(site, trace, name):
    await site.publish(
        name, chain(trace.node("a", connection=HOOK["id"]), event_types=[name], output="steps.a")
    )
    output = (await reaches(site.store, await start(site.store, name)))["output"]
    assert output["length"] == len(TOKEN)
    assert TOKEN not in output["secret"]


@pytest.mark.parametrize("overlap", ["allow", "queue"])
async def test_each_time_of_a_schedule_runs_once(site, trace, name, overlap):
    source = {"type": "schedule", "mode": "interval", "every": 150, "missed": "all", "overlap": overlap}
    flow_id = await site.publish(name, chain(trace.node("a", "{{ input.scheduled_at }}"), sources=[source]))
    await until(lambda: len(trace.values) >= 6)
    await site.withdraw(name)
    await until(lambda: all(row.ended_at for row in site.store.runs.list(flow_id=flow_id)))
    times = trace.values if overlap == "queue" else sorted(trace.values)
    assert {later - earlier for earlier, later in itertools.pairwise(times)} == {150}


@pytest.mark.parametrize(("overlap", "statuses"), [("skip", ["waiting"]), ("queue", ["waiting", "queued"])])
async def test_a_schedule_does_not_overlap_a_run_that_waits(site, trace, name, overlap, statuses):
    every = {"type": "schedule", "mode": "interval", "every": 100}
    flow_id = await site.publish(
        name, chain(node("ask", "approval"), sources=[{**every, "overlap": overlap}])
    )
    (first,) = await until(lambda: site.store.runs.list(flow_id=flow_id, status="waiting"))
    await site.publish("Clock", chain(trace.node("tick"), sources=[every]))
    await until(lambda: len(trace.values) >= 4)
    await site.withdraw("Clock")
    assert [row.status for row in site.store.runs.list(flow_id=flow_id, limit=10_000)[::-1][:2]] == statuses
    await site.store.answer((await approval_of(site, first.id)).id, True)
    await until(
        lambda: [r for r in site.store.runs.list(flow_id=flow_id, status="waiting") if r.id != first.id]
    )
