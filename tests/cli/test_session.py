import asyncio

from flowstudio.cli.session import with_service
from tests.service.support import chain, graph, node


def test_a_run_that_computes_holds_up_no_commit_of_another():
    count = node("count", "assign", mappings=[{"to": "n", "from": "loop.index"}])
    computing = graph(
        [node("loop", "loop", mode="times", times=900_000), count], "start loop", "loop body count"
    )

    async def beside_it(service):
        busy = service.start_run(computing)
        while not busy.handle.get_snapshot()["context"]["vars"]:
            await asyncio.sleep(0)
        result = await service.start_run(chain(node("id", "random.id"))).get_result()
        status = busy.status
        busy.cancel()
        return result.status, status

    assert with_service(beside_it) == ("completed", "running")
