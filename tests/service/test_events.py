import logging

import pytest

from flowstudio.graph.issues import FlowValidationError
from flowstudio.service import events
from tests.service.support import chain, effect, node, publish, settled, until, values


def emit(node_id, event):
    return node(node_id, "event.emit", event=event, payload="{{ input + 1 }}")


async def quiet(service):
    await until(lambda: service.runs.count() == service.runs.count(status=("completed", "failed")))


async def test_an_event_starts_the_published_revision_of_each_listener(services, effects):
    serve, terminal = await services(), await services(own_triggers=False)
    flow_id = await publish(terminal, "a", chain(effect("a", "{{ input }}"), event_types=["x", "y"]))
    terminal.flows.save(flow_id, chain(effect("draft"), event_types=["y"]), base=1)
    terminal.flows.create("inactive", chain(effect("inactive"), event_types=["y"]))

    await terminal.emit("y", {"n": 1})

    (row,) = await settled(serve, 1)
    assert (values(effects), row.cause, row.revision) == ([{"n": 1}], "event", 1)
    await terminal.publish(flow_id, None)
    assert (await serve.emit("y")).started == []


async def test_flows_that_start_each_other_are_stopped_in_sight(service):
    await publish(service, "ping", chain(emit("e", "pong"), event_types=["ping"]))
    await publish(service, "pong", chain(emit("e", "ping"), event_types=["pong"]))
    await service.emit("ping", 0)
    (stopped,) = await settled(service, 1, "failed")
    await quiet(service)
    assert "in a circle" in stopped.message
    assert service.runs.count(status="completed") == 2 * events.MAX_ROUNDS


async def test_a_circle_that_doubles_is_stopped_too(service, monkeypatch):
    monkeypatch.setattr(events, "MAX_REPEATS", 30)
    await publish(service, "twins", chain(emit("a", "again"), emit("b", "again"), event_types=["again"]))
    await service.emit("again", 0)
    await settled(service, 1, "failed")
    await quiet(service)
    assert service.runs.count(status="completed") == 31


async def test_a_failed_live_run_notifies_and_starts_a_handler_that_cannot_start_itself(service, effects):
    shown = []
    service.notifier = shown.append
    report = effect("report", "{{ input.flow }}: {{ input.error.message }}")
    await publish(
        service, "handler", chain(report, node("f", "fail", message="too"), event_types=["run.failed"])
    )
    broken = chain(node("f", "fail", message="no stock"), event_types=["order"])
    await publish(service, "Orders", broken)

    await service.start_run(broken, name="Tried", test=True).get_result()
    await service.emit("order")

    await until(lambda: len(shown) == 2)
    assert shown == [("Orders failed", "no stock", True), ("handler failed", "too", True)]
    assert (values(effects), service.runs.count()) == (["Orders: no stock"], 3)


@pytest.mark.parametrize(
    ("flow", "cause"),
    [
        (lambda: chain(node("e", "event.emit")), "not configured"),
        (lambda: chain(node("s", "subflow", flow="missing")), "missing"),
        (lambda: chain(sources=[{"type": "schedule", "mode": "cron", "cron": "61 * * * *"}]), "bad minute"),
        (lambda: chain(sources=[{"type": "schedule", "at": "8:00", "timezone": "Berlin"}]), "time zone"),
        (lambda: chain(sources=[{"type": "webhook", "path": "x"}]), "Token"),
    ],
)
async def test_publishing_refuses_a_flow_that_could_not_work(service, flow, cause):
    with pytest.raises(FlowValidationError, match=cause):
        await publish(service, "broken", flow())
    assert service.flows.active() == []


async def test_an_active_flow_that_cannot_be_read_is_shown_and_logged(services, effects, caplog):
    first = await services()
    broken = await publish(first, "broken", chain(event_types=["x"]))
    await publish(first, "sound", chain(effect("sound"), event_types=["x"]))
    first.db.write(
        lambda sql: sql.execute("UPDATE revisions SET graph = '{' WHERE flow_id = ?", (broken,)).close()
    )
    await first.stop()

    with caplog.at_level(logging.ERROR):
        second = await services()
    await second.emit("x")
    await settled(second, 1)
    assert list(second.problems()) == [broken]
    assert "could not be read" in second.problems()[broken]
    assert "'broken' cannot run" in caplog.text


async def test_an_active_flow_that_lost_its_subflow_fails_in_sight_and_keeps_the_input(service):
    inner = service.flows.create("inner", chain())
    outer = await publish(service, "outer", chain(node("s", "subflow", flow="inner"), event_types=["x"]))
    service.flows.delete(inner)
    await service.emit("x", "precious")
    (row,) = await settled(service, 1, "failed")
    assert "inner" in row.message and "inner" in service.problems()[outer]
    assert service.runs.start_of(row.id).input == "precious"


async def test_a_wait_whose_key_comes_out_empty_fails_rather_than_take_any_event(service):
    keyed = chain(node("paid", "event.wait", event="paid", key="{{ input.id }}"))
    assert (await service.start_run(keyed, {}).get_result()).error.field == "key"
    assert (await service.start_run(keyed, {"id": 7}).get_result()).status == "suspended"
    assert (await service.emit("paid", None, "7 ")).woken == 1


async def test_publishing_one_flow_leaves_the_others_compiled(service):
    for n in range(40):
        await publish(service, f"Flow {n}", chain(node("log", "log", message=str(n)), event_types=["go"]))
    before = {each.flow.id: each.program.graph for each in service.deployments.current()}
    await publish(service, "One more", chain(event_types=["go"]))
    assert sum(each.program.graph is before.get(each.flow.id) for each in service.deployments.current()) == 40


async def test_an_event_starts_each_flow_that_names_it_now_once(service):
    twice = await publish(service, "twice", chain(event_types=["go", " go "]))
    await publish(service, "other", chain(event_types=["stay"]))
    assert len((await service.emit("go")).started) == 1
    await service.publish(twice, None)
    assert (await service.emit("go")).started == []
    assert len((await service.emit("stay")).started) == 1
