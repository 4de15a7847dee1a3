import gc
import weakref

import pytest

from flowstudio import create_flow_runner
from flowstudio.engine.program import compile_graph
from flowstudio.service import tuning
from tests.service.support import chain, node, until


@pytest.fixture
def no_collector():
    gc.disable()
    yield
    gc.enable()


@pytest.mark.parametrize("stored", [False, True])
async def test_a_completed_run_frees_its_data_without_waiting_for_the_collector(
    service, no_collector, stored
):
    flow = chain(node("id", "random.id"))
    start = service.start_run if stored else create_flow_runner(lambda b: b.register_blocks()).run
    result = weakref.ref(await start(flow, {}).get_result())
    await start(flow, {}).get_result()  # the writer holds on to its latest job
    await until(lambda: result() is None, seconds=5)


async def test_a_runner_does_not_keep_every_large_graph_that_it_has_run():
    runner, versions = create_flow_runner(lambda builder: builder.register_blocks()), []
    for _ in range(10):
        flow = chain(*(node(f"n{n}", "assign") for n in range(400)))
        assert (await runner.run(flow, {}).get_result()).status == "completed"
        versions.append(weakref.ref(compile_graph(flow)))
    gc.collect()
    assert versions[0]() is None and versions[-1]() is not None


async def test_without_a_window_the_data_of_failed_runs_does_not_pile_up(service, no_collector, monkeypatch):
    monkeypatch.setattr(tuning, "COLLECT_SECONDS", 0)
    service.db.listen(tuning.Sweeper())
    flow = chain(node("read", "file.read", path="missing.txt"))
    result = weakref.ref(await service.start_run(flow, {}).get_result())
    assert result().status == "failed"
    for _ in range(2):
        await service.start_run(flow, {}).get_result()
    assert result() is None
