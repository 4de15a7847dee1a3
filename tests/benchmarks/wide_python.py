"""The wide benchmarks through the library and the service."""

import asyncio
import itertools
import random

from flowstudio import create_flow_runner, dump_graph, parse_graph, validate_graph
from flowstudio.graph import edits
from flowstudio.graph.diff import diff_graphs
from flowstudio.service.debug.inspection import open_run
from flowstudio.service.service import Service
from tests.benchmarks.wide_seeds import LIST_BLOCKS, ROWS, lengths
from tests.benchmarks.wide_timing import HOME, chosen_topic, timed, until
from tests.service.support import chain, node


async def editing(service, size):
    flow_id = service.flows.get("Large").id
    old, flow = service.flows.load(flow_id, 1), service.flows.load(flow_id)
    raw, text = dump_graph(flow), edits.copy_nodes(flow, [each.id for each in flow.nodes[1:]])
    await timed(
        "Read and validate a flow",
        size,
        lambda: validate_graph(parse_graph(raw)),
        lambda issues: all(issue.level != "error" for issue in issues),
    )
    await timed(
        "Paste nodes",
        size,
        lambda: edits.paste(edits.new_graph(), (), text, 0, 0)[0],
        lambda pasted: len(pasted.nodes) == size,
    )
    await timed("Tidy", size, lambda: edits.tidy(flow), lambda tidied: tidied.nodes != flow.nodes)
    await timed(
        "Compare two revisions",
        size,
        lambda: diff_graphs(old, flow),
        lambda diff: len(diff.changed) == size // 10 - 1,
    )
    await timed(
        "Find a node", size, lambda: edits.find_nodes(flow, "changed"), lambda ids: len(ids) == size // 10 - 1
    )


async def revisions(service, size):
    flows, flow_id, numbers = service.flows, service.flows.get("Edited").id, itertools.count()
    await timed("List revisions", 1, lambda: flows.revisions(flow_id), lambda page: page[0].number == size)
    await timed(
        "Save one more revision",
        1,
        lambda: flows.save(
            flow_id, edits.set_config(flows.load(flow_id), "n1", {"label": str(next(numbers))}), base=None
        ),
        lambda saved: saved.written,
    )


async def flows(service, size):
    await timed("List flows", size, service.flows.list, lambda rows: len(rows) == size)
    await timed(
        "Start the triggers of active flows",
        size,
        service.start,
        lambda _: len(service.deployments.current()) == size,
        once=True,
    )
    await timed(
        "Emit an event for one of the flows",
        1,
        lambda: service.emit("order.7"),
        lambda delivered: len(delivered.started) == 1,
    )
    flow_id = service.flows.get("Orders 7").id

    async def publish():
        await service.publish(flow_id, 1)
        return await asyncio.to_thread(service.deployments.current)

    await timed("Publish one of the flows", size, publish, lambda active: len(active) == size)


async def runs(service, size):
    runs = service.runs
    await timed(
        "List failed runs", 1, lambda: runs.list(status="failed", limit=50), lambda rows: len(rows) == 50
    )
    await timed("Search runs", size, lambda: runs.list(text="order 100."), lambda rows: len(rows) == 1)
    flow_id = service.flows.get("Busy").id
    await timed(
        "One more run",
        1,
        lambda: service.start_run(service.flows.load(flow_id), flow_id=flow_id).get_result(),
        lambda result: result.output == 1,
    )


async def rewinding(service, size):
    run, chance = await open_run(service, service.runs.get(1).id), random.Random(1)
    await timed("Open a past run's steps", size, run.load, lambda _: len(run.timeline) > size, once=True)

    async def jump():
        position = chance.randrange(size)
        return position, await run.visit_at(position)

    await timed("Rewind to any step", 1, jump, lambda found: found[1].place == run.timeline[found[0]].place)


async def wake_all(service, size):
    assert (await service.emit("paid")).woken == size
    await until(lambda: not service.runs.list(status=("waiting", "running"), limit=1), every=0.02)


async def waiting(service, size):
    await service.start()
    await timed(
        "Wake waiting runs and finish them",
        size,
        lambda: wake_all(service, size),
        lambda _: service.runs.count(status="completed") == size,
        once=True,
    )


async def tables(service, size):
    runner = create_flow_runner(lambda builder: builder.register_blocks(folder=HOME))

    async def block(title, block_type, config, given, check):
        """In memory, with the rows as the run's input."""
        flow = chain(node("step", block_type, output_key="out", **config), output="steps.out")

        async def run():
            result = await runner.run(flow, given).get_result()
            assert result.status == "completed", result.error
            return result.shared_output

        return await timed(title, size, run, check, once=size > 10_000)

    def is_whole(table):
        return len(table["rows"]) == size

    rows = (await block("Read a CSV file", "table.read", {"path": "orders.csv"}, {}, is_whole))["rows"]
    for name, length in lengths(size).items():
        config = {"items": ROWS, **LIST_BLOCKS[name]}
        config = {key: v.replace(ROWS, "input") if isinstance(v, str) else v for key, v in config.items()}
        await block(
            f"Rows through list.{name}", f"list.{name}", config, rows, lambda out, n=length: len(out) == n
        )
    for title, path in (("Write a CSV file", "copy.csv"), ("Write a workbook", "copy.xlsx")):
        config = {"rows": "input", "path": path, "if_exists": "replace"}
        await block(title, "table.write", config, rows, lambda _, at=HOME / path: at.stat().st_size > size)
    await block("Read a workbook", "table.read", {"path": "copy.xlsx"}, {}, is_whole)


async def _main():
    measure, size = chosen_topic(globals())
    service = Service()
    await measure(service, size)
    await service.stop()


if __name__ == "__main__":
    asyncio.run(_main())
