"""The same trivial workloads on each engine.

A contender takes the workload, its options and a scratch folder, and returns a function that does the
work once and gives every run's final counter. Building the graph and creating the schema are not timed.
The options FULL and NORMAL are SQLite's `synchronous`, in WAL mode; neither means the engine's default.
"""

import asyncio
import itertools
import operator
import os
import sqlite3
from typing import Annotated, NamedTuple, TypedDict


class Workload(NamedTuple):
    shape: str  # chain, loop, grow or expression
    size: int
    durable: bool = True
    runs: int = 1


def make_item(n):
    return {"id": f"o-{n}"}


def tune(db, options):
    for level in options & {"FULL", "NORMAL"}:
        db.execute("PRAGMA journal_mode=WAL")
        db.execute(f"PRAGMA synchronous={level}")
    return db


def flowstudio(work, options, folder):
    if work.shape == "expression":
        from flowstudio import evaluate

        return lambda: _evaluations(work, [(js, expected) for js, _, expected in EXPRESSIONS], evaluate)
    return _stored(work, options, folder) if work.durable else _in_memory(work)


def _in_memory(work):
    from flowstudio import create_flow_runner

    if work.shape == "chain":
        sources = ["input", *(f"steps.s{n}" for n in range(work.size))]
        nodes = [{"step": "add", "id": f"s{n}", "input": sources[n]} for n in range(work.size)]
        flow = {"nodes": nodes, "output": sources[-1]}
    else:
        loop = {"while": f"vars.n < {work.size}", "max": work.size}
        flow = {"nodes": [{"loop": loop, "flow": [{"assign": {"n": "vars.n + 1"}}]}], "output": "vars.n"}
    runner = create_flow_runner(
        lambda b: b.register_step("add", lambda n, config, context: n + 1).register_flow("flow", flow)
    )

    async def once():
        return [(await runner.run("flow", 0, vars={"n": 0}).get_result()).output]

    loop = asyncio.new_event_loop()
    return lambda: loop.run_until_complete(once())


def _stored(work, options, folder):
    from flowstudio import block, create_flow_runner
    from flowstudio.cli.session import service_without_a_window
    from flowstudio.engine.program import compile_graph
    from flowstudio.graph.configs import ActionConfig
    from flowstudio.graph.fields import Expression
    from tests.service.support import chain, graph, node

    class Config(ActionConfig):
        n: Expression = ""

    @block("bench.add")
    async def add(config: Config, context):
        return config.n + 1

    @block("bench.fetch")
    async def fetch(config: Config, context):
        return make_item(config.n)

    if work.shape == "chain":
        steps = (node(f"s{n}", "bench.add", n="steps.n ?? 0", output_key="n") for n in range(work.size))
        flow = chain(*steps, output="steps.n")
    else:
        repeat = node("loop", "loop", mode="times", times=work.size, collect="steps.item", output_key="items")
        body = node("fetch", "bench.fetch", n="loop.index", output_key="item")
        flow = graph([repeat, body], "start loop", "loop body fetch", output="steps.items.length")
    loop = asyncio.new_event_loop()
    os.environ["FLOWSTUDIO_HOME"] = str(folder)
    service = service_without_a_window()
    if "NORMAL" in options:  # only to compare like with like: the product has no such setting
        service.db.writer._connection.execute("PRAGMA synchronous=NORMAL")
    loop.run_until_complete(service.start())
    # The service would import the engine and build the graph within its first run.
    create_flow_runner(lambda b: b.register_blocks().register_flow("flow", flow))
    compile_graph(flow)

    async def once():
        runs = [service.start_run(flow) for _ in range(work.runs)]
        return [(await run.get_result()).output for run in runs]

    return lambda: loop.run_until_complete(once())


def commit(work, options, folder):
    """The floor: one bare SQLite commit a step."""
    db = tune(sqlite3.connect(folder / "bench.db", isolation_level=None), options)
    db.execute("CREATE TABLE steps (n)")
    return lambda: [sum(db.execute("INSERT INTO steps VALUES (?)", (n,)).rowcount for n in range(work.size))]


SCOPE = {
    "input": {"price": 19.5, "qty": 4, "plan": "premium", "name": "Ada"},
    "vars": {"page": 2, "pages": 5},
}
EXPRESSIONS = [  # as we and as simpleeval spell it, and the value
    (
        "input.plan === 'premium' && vars.page < vars.pages",
        "input.plan == 'premium' and vars.page < vars.pages",
        True,
    ),
    ("input.price * input.qty + 1", "input.price * input.qty + 1", 79),
    ("input.qty > 3 ? input.name + '!' : ''", "input.name + '!' if input.qty > 3 else ''", "Ada!"),
    ("input.name.startsWith('A')", "input.name.startswith('A')", True),
]


def _evaluations(work, cases, evaluate):
    rounds = range(work.size // len(cases))
    return [sum(evaluate(source, SCOPE) == expected for _ in rounds for source, expected in cases)]


def simpleeval(work, options, folder):
    """With one evaluator. By default it parses on every call; `parsed` spares it that."""
    from simpleeval import SimpleEval

    evaluator = SimpleEval(names=SCOPE)
    if "parsed" not in options:
        texts = [(python, expected) for _, python, expected in EXPRESSIONS]
        return lambda: _evaluations(work, texts, lambda text, scope: evaluator.eval(text))
    cases = [(evaluator.parse(python), expected) for _, python, expected in EXPRESSIONS]
    return lambda: _evaluations(work, cases, lambda tree, scope: evaluator.eval("", tree))


def dbos(work, options, folder):
    import sqlalchemy
    from dbos import DBOS

    sqlalchemy.event.listen(sqlalchemy.Engine, "connect", lambda db, _: tune(db, options))
    url = f"sqlite:///{folder / 'bench.db'}"
    DBOS(config={"name": "bench", "system_database_url": url, "enable_otlp": False, "log_level": "ERROR"})
    add = DBOS.step(name="add")(lambda n: n + 1)
    fetch = DBOS.step(name="fetch")(make_item)

    @DBOS.workflow()
    def flow():
        if work.shape == "grow":
            return len([fetch(n) for n in range(work.size)])
        n = 0
        for _ in range(work.size):
            n = add(n)
        return n

    DBOS.launch()
    return lambda: [flow()]


def langgraph(work, options, folder):
    from langgraph.channels.delta import DeltaChannel
    from langgraph.checkpoint.sqlite import SqliteSaver
    from langgraph.graph import END, START, StateGraph

    extend = DeltaChannel(lambda items, writes: items + [item for write in writes for item in write])

    class Counter(TypedDict):
        n: int

    class Growing(Counter):
        items: Annotated[list, extend if "delta" in options else operator.add]

    graph = StateGraph(Growing if work.shape == "grow" else Counter)
    if work.shape == "chain":
        graph.add_sequence([(f"s{n}", lambda state: {"n": state["n"] + 1}) for n in range(work.size)])
    else:
        if work.shape == "grow":
            graph.add_node("s0", lambda state: {"n": state["n"] + 1, "items": [make_item(state["n"])]})
        else:
            graph.add_node("s0", lambda state: {"n": state["n"] + 1})
        graph.add_conditional_edges("s0", lambda state: "s0" if state["n"] < work.size else END)
    graph.add_edge(START, "s0")
    db = (
        tune(sqlite3.connect(folder / "bench.db", check_same_thread=False), options) if work.durable else None
    )
    app = graph.compile(checkpointer=db and SqliteSaver(db))
    threads = itertools.count()

    def once():
        config = {"recursion_limit": 10**6, "configurable": {"thread_id": str(next(threads))}}
        # Its default, "async", lets the next step start before the commit.
        return [app.invoke({"n": 0}, config, durability="sync" if work.durable else None)["n"]]

    return once


def burr(work, options, folder):
    from burr.core import ApplicationBuilder, action, expr
    from burr.core.graph import GraphBuilder
    from burr.core.persistence import SQLitePersister

    @action(reads=["n"], writes=["n"])
    def add(state):
        return state.update(n=state["n"] + 1)

    @action(reads=[], writes=[])
    def end(state):
        return state

    if work.shape == "chain":
        names = [f"s{n}" for n in range(work.size)]
        actions, edges, last = dict.fromkeys(names, add), list(itertools.pairwise(names)), names[-1]
    else:
        actions, edges, last = (
            {"s0": add, "end": end},
            [("s0", "s0", expr(f"n < {work.size}")), ("s0", "end")],
            "end",
        )
    graph = GraphBuilder().with_actions(**actions).with_transitions(*edges).build()
    persister = None
    if work.durable:
        path = str(folder / "bench.db")
        persister = SQLitePersister(path, connection=tune(sqlite3.connect(path), options))
        persister.initialize()

    def application():
        builder = ApplicationBuilder().with_graph(graph).with_state(n=0).with_entrypoint("s0")
        return (builder.with_state_persister(persister) if persister else builder).build()

    def once():
        # Its SQLite persister is synchronous, so concurrent runs take turns, a step each.
        runs = [application().iterate(halt_after=[last]) for _ in range(work.runs)]
        *_, final = zip(*runs, strict=True)
        return [state["n"] for _, _, state in final]

    return once
