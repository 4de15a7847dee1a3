"""Fills the data folder for each topic of the wide benchmarks. Nothing here is timed."""

import asyncio
import csv
import json
import random
from dataclasses import replace

from flowstudio.graph import edits
from flowstudio.graph.reading import dump_graph
from flowstudio.service.service import Service
from flowstudio.store import run_states
from flowstudio.store.runs import new_run_id
from tests.benchmarks.wide_timing import HOME, chosen_topic
from tests.service.support import chain, graph, node, publish

ROWS = "steps.read.rows"
LIST_BLOCKS = {
    "filter": {"where": "item.amount > 100 && item.region !== 'north'"},
    "map": {"fields": [{"name": "gross", "value": "item.amount * 1.2"}]},
    "sort": {"by": [{"field": "customer"}, {"field": "amount", "order": "descending"}]},
    "limit": {"count": f"{ROWS}.length / 2"},
    "unique": {"by": ["customer"]},
    "batch": {"size": "100"},
    "group": {"by": "customer"},
    "summarize": {"by": ["customer"], "totals": [{"field": "amount"}, {"operation": "count"}]},
    "join": {"key": "id", "other": ROWS},
}


def lengths(rows):
    """Of each list block's output, for a table from `tables`."""
    kept = sum(1 for n in range(rows) if _amount(n) > 100 and n % 4)
    by_customer = dict.fromkeys(("unique", "group", "summarize"), rows // 10)
    given = {"filter": kept, "limit": rows // 2, "batch": rows // 100, **by_customer}
    return {name: given.get(name, rows) for name in LIST_BLOCKS}


def _amount(n):
    return n * 7919 % 50_000 / 100


def counter(node_id, **config):
    return node(node_id, "assign", mappings=[{"to": "n", "from": "(vars.n ?? 0) + 1"}], **config)


def branching(size):
    """A flow that can run, of Ifs whose outlets skip ahead, and assignments. Its cards lie at random."""
    chance, last = random.Random(size), size - 1
    nodes, edges = [], ["start n1"]
    for n in range(1, size):
        if n % 3 and n < last:
            cases = [{"label": f"over{k}", "when": f"input.total > {n * k}"} for k in (3, 2, 1)]
            nodes.append(node(f"n{n}", "if", label=f"Check {n}", cases=cases))
            edges += [f"n{n} {case['label']} n{min(n + chance.randint(2, 12), last)}" for case in cases]
        else:
            nodes.append(counter(f"n{n}", label=f"Count {n}"))
        edges += [f"n{n} n{n + 1}"] * (n < last)
    flow = graph(nodes, *edges, output="vars.n")
    return edits.move_nodes(
        flow, {each.id: (chance.randrange(size * 15), chance.randrange(size * 8)) for each in flow.nodes}
    )


def _write(name, flow):
    (HOME / name).write_text(json.dumps(dump_graph(flow)))


def _small(text="Hello"):
    return chain(node("log", "log", message=text), counter("count"), output="vars.n")


async def start(service, size):
    _write("flow.json", chain(*(counter(f"n{n}") for n in range(size - 1)), output="vars.n"))


async def editing(service, size):
    flow = changed = branching(size)
    for n in range(10, size, 10):
        changed = edits.set_config(changed, f"n{n}", {"label": f"Changed {n}"})
    service.flows.save(service.flows.create("Large", flow), changed, base=1)
    inner = branching(size - 2)
    service.flows.create("Grouped", edits.group(inner, [each.id for each in inner.nodes[1:]])[0])


async def revisions(service, size):
    flow_id = service.flows.create("Edited", branching(20))
    copy = "INSERT INTO revisions SELECT flow_id, ?, created_at, '', 'Changed Check 1',"
    copy += " replace(graph, '\"Check 1\"', ?) FROM revisions WHERE flow_id = ? AND number = 1"
    service.db.write(
        lambda sql: sql.executemany(copy, ((n, f'"Take {n}"', flow_id) for n in range(2, size + 1))).close()
    )
    service.db.write(
        lambda sql: sql.execute("UPDATE flows SET head = ? WHERE id = ?", (size, flow_id)).close()
    )


async def flows(service, size):
    def create(n):
        flow = chain(node("log", "log", message=f"Order {n}"), event_types=[f"order.{n}"])
        service.flows.publish(service.flows.create(f"Orders {n}", flow), 1)

    await asyncio.gather(*(asyncio.to_thread(create, n) for n in range(size)))


async def runs(service, size):
    first = service.start_run(_small(), flow_id=await publish(service, "Busy", _small()))
    await first.get_result()

    def copy(sql):
        for n in range(2, size + 1):
            start = replace(first.start, id=new_run_id())
            run_states.add(sql, start)
            failed = {"status": "failed", "error": {"kind": "step", "message": f"No order {n}."}}
            ending = ({"status": "completed"}, "") if n % 100 else (failed, failed["error"]["message"])
            run_states.end_unfinished(sql, start.id, *ending)

    service.db.write(copy)


async def rewinding(service, size):
    """A run of `size` steps, half of which are journaled."""
    body = [node("id", "random.id"), counter("count")]
    flow = graph(
        [node("loop", "loop", mode="times", times=size // 2), *body],
        *("start loop", "loop body id", "id count"),
        output="vars.n",
    )
    service.db.commits_in_place = True
    assert (await service.start_run(flow, name="Long").get_result()).output == size // 2


async def waiting(service, size):
    flow = chain(node("id", "random.id"), node("wait", "event.wait", event="paid"), counter("count"))
    flow_id = await publish(service, "Waiting", flow)
    started = [service.start_run(flow, flow_id=flow_id) for _ in range(size)]
    assert {(await run.get_result()).status for run in started} == {"suspended"}


async def tables(service, size):
    with open(HOME / "orders.csv", "w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "customer", "region", "day", "amount"])
        for n in range(size):
            customer, region = f"Café {n * 7 % (size // 10)}, Ltd", ("north", "south", "east", "west")[n % 4]
            writer.writerow([n + 1, customer, region, f"2026-{n % 12 + 1:02}-{n % 28 + 1:02}", _amount(n)])

    def step(name, items):
        return node(name, f"list.{name}", items=items, output_key=name, **LIST_BLOCKS[name])

    read = node("read", "table.read", path="orders.csv", output_key="read")
    write = node("write", "table.write", rows="steps.summarize", path="totals.csv", if_exists="replace")
    every = f"[{', '.join(f'steps.{name}.length' for name in LIST_BLOCKS)}]"
    _write("every.json", chain(read, *(step(name, ROWS) for name in LIST_BLOCKS), output=every))
    report = (read, step("filter", ROWS), step("summarize", "steps.filter"), write)
    _write("report.json", chain(*report, output="steps.filter.length"))
    (HOME / "lengths.json").write_text(json.dumps(lengths(size)))


def _hook(service, path):
    token = (service.connections.list() or [service.connections.save("Token", "webhook", {}, "t" * 32)])[0]
    return {"type": "webhook", "path": path, "connection": token.id}


async def webhooks(service, size):
    await publish(service, "Orders", chain(counter("count"), sources=[_hook(service, "orders")]))


async def idle(service, size):
    for n in range(size):
        folder = service.db.folder / f"inbox{n}"
        sources = [
            _hook(service, f"orders{n}"),
            {"type": "schedule", "mode": "cron", "cron": "0 4 29 2 *"},
            {"type": "folder", "path": str(folder)},
        ]
        folder.mkdir()
        await publish(service, f"Flow {n}", chain(counter("count"), sources=[sources[n % 3]]))


async def hour(service, size):
    service.flows.create("Large", edits.tidy(branching(200)))
    service.flows.create("Other", edits.tidy(branching(30)))
    await publish(service, "Live", chain(node("id", "random.id"), counter("count"), event_types=["order"]))


async def _main():
    fill, size = chosen_topic(globals())
    service = Service()
    await service.start(own_triggers=False)
    await fill(service, size)
    await service.stop()


if __name__ == "__main__":
    asyncio.run(_main())
