import pytest

from flowstudio.service.service import Service
from tests.service.support import chain, node


@pytest.fixture
async def flow(home):
    """Saves a flow of these nodes, and gives the function that runs it."""
    service = Service(home)
    await service.start(own_triggers=False)

    def save(name, *nodes):
        graph = chain(*nodes, output="steps.result")
        flow_id = service.flows.create(name, graph)
        return lambda input=None: service.start_run(graph, input, flow_id=flow_id).get_result()

    yield save
    await service.stop()


async def test_each_flow_remembers_its_own_values_across_runs(flow):
    counter = [
        node("get", "memory.get", name="count", default="10", output_key="count"),
        node("set", "memory.set", name="count", value="steps.count - 5", output_key="result"),
    ]
    first, second = flow("first", *counter), flow("second", *counter)
    assert [(await run()).output for run in (first, first, first, second)] == [5, 0, -5, 5]


async def test_items_count_as_seen_only_once_a_run_completes(flow):
    run = flow(
        "digest",
        node("new", "memory.only_new", items="input.items", by=["id"], output_key="result"),
        node("send", "json.parse", text="{{ input.reply }}"),
    )
    one, two = {"id": 1}, {"id": 2}
    assert (await run({"items": [one], "reply": "broken"})).status == "failed"
    assert (await run({"items": [one, one], "reply": "1"})).output == [one]
    assert (await run({"items": [{"id": "1", "edited": True}, two], "reply": "1"})).output == [two]
    assert (await run({"items": [two, one], "reply": "1"})).output == []


async def test_items_without_an_id_are_not_taken_for_each_other(flow):
    run = flow("feed", node("new", "memory.only_new", items="input", by=["id"], output_key="result"))
    items = [{"id": None, "title": "a"}, {"title": "b"}]
    assert (await run(items)).output == items
    assert (await run([{"title": "a", "id": None}])).output == []
