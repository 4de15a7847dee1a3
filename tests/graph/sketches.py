"""Graphs written in one line, random flows, and a way to run either."""

import asyncio
import itertools

from flowstudio.engine.runner import create_flow_runner
from flowstudio.graph.reading import read_graph

INPUTS = [{"n": n, "list": ["u", "v"]} for n in range(3)]


def traced(text):
    return f"(vars.trace ?? '') + {text} + ';'"


def mark(name):
    return "assign", {"label": name, "mappings": [{"to": "trace", "from": traced(f"'{name}'")}]}


def choose(**cases):
    return "if", {"cases": [{"label": label, "when": when} for label, when in cases.items()]}


def group_of(wiring, /, **nodes):
    return "flow.call", {"graph": sketch(wiring, **nodes)}


TWICE = "loop", {"mode": "times", "times": 2}
BOOM = "step", {"step": "boom", "output_key": "boom"}


def sketch(wiring, /, **nodes):
    """`"t>a a.yes>b"` as JSON. A node is a type or (type, config); `t` triggers, others leave a mark."""
    edges, names = [], dict.fromkeys(nodes)
    for chain in wiring.split():
        stops = [stop.partition(".") for stop in chain.split(">")]
        names.update(dict.fromkeys(name for name, _, _ in stops))
        for (source, _, branch), (target, _, _) in itertools.pairwise(stops):
            edges.append(
                {"id": f"e{len(edges)}", "source": source, "target": target, "branch": branch or None}
            )
    written = []
    for index, name in enumerate(names):
        node = nodes.get(name, "trigger" if name == "t" else mark(name))
        if node is not None:
            node_type, config = (node, {}) if isinstance(node, str) else node
            written.append(
                {"id": name, "type": node_type, "config": config, "position": {"x": 300 * index, "y": 0}}
            )
    return {"nodes": written, "edges": edges}


def draw(wiring, /, **nodes):
    return read_graph(sketch(wiring, **nodes))


def _boom(given, config, context):
    raise RuntimeError("boom")


def outcomes(flow):
    """What a config or graph does with each of the inputs."""

    async def run_all():
        runner = create_flow_runner(
            lambda b: b.register_step("boom", _boom).register_step("echo", lambda given, *_: given)
        )
        return [await runner.run(flow, given).get_result() for given in INPUTS]

    return [
        (r.status, r.output, r.finished_by, r.error and r.error.kind, r.context["vars"], r.context["steps"])
        for r in asyncio.run(run_all())
    ]


def traces(flow):
    return [variables.get("trace", "") for *_, variables, _ in outcomes(flow)]


def _condition(rng):
    return rng.choice(["input.n > 0", "input.n > 1", "input.n === 1", "(vars.trace ?? '').length % 2 === 0"])


def random_config(rng):
    numbers = itertools.count()

    def nodes(depth, loops, variable):
        return [node(depth, loops, variable) for _ in range(rng.choice([0, 1, 1, 2, 3] if depth else [3, 5]))]

    def flow(depth):
        return {"tag": rng.choice("ab"), "nodes": nodes(depth, (), "trace"), "output": "vars"}

    def node(depth, loops, variable):
        name = f"n{next(numbers)}"
        kinds = [
            "mark",
            "mark",
            "mark",
            "echo",
            *(["boom", "finish"] if depth else []),
            *["jump"] * bool(loops),
        ]
        kind = rng.choice(kinds + ["if", "if", "if", "loop", "try", "parallel", "subflow"] * (depth < 3))

        def inner():
            return nodes(depth + 1, loops, variable)

        match kind:
            case "mark":
                return {"assign": {variable: f"(vars.{variable} ?? '') + '{name};'"}}
            case "echo":
                return {"step": "echo", "id": name, "input": {"seen": "vars.trace", "fixed": [1, True]}}
            case "boom":
                return {"step": "boom", "id": name, "onError": rng.choice(["fail", "skip"])}
            case "finish":
                return {"finish": rng.choice([True, {"tag": "a"}, {"output": f"'{name}'"}])}
            case "jump":
                return {rng.choice(["break", "continue"]): rng.choice([True, {"label": rng.choice(loops)}])}
            case "if":
                arms = [{"when": _condition(rng), "flow": inner()} for _ in range(rng.randint(1, 2))]
                return {"if": arms, "else": inner()}
            case "loop":
                how = rng.choice(
                    [{"times": 2}, {"forEach": "input.list"}, {"while": _condition(rng), "max": 2}]
                )
                return {"loop": how, "label": name, "flow": nodes(depth + 1, (*loops, name), variable)}
            case "try":
                sections = rng.choice([["catch"], ["finally"], ["catch", "finally"]])
                return {section: inner() for section in ["try", *sections]}
            case "parallel":
                return {"parallel": [nodes(depth + 1, (), f"{name}_{i}") for i in range(2)], "settle": "all"}
            case _:
                return {"subflow": flow(depth + 1), "as": name}

    return flow(0)


def random_drawing(rng, *, error_outlets=True):
    """Wired as a hand would: paths cross, end early, and return to a body's owner or run on past it."""
    nodes, wiring, numbers = {}, [], itertools.count()

    def region(ends, depth, in_loop):
        names = [f"n{next(numbers)}" for _ in range(rng.randint(1, 3) if depth else rng.randint(3, 6))]
        for index, name in enumerate(names):
            later = names[index + 1 :]

            def wire(outlet, name=name, later=later):
                target = rng.choice([*later[:1] * 4, *later, *ends, None])
                wiring.extend([f"{name}{outlet}>{target}"] if target else [])
                return target

            kinds = ["mark", "mark", "if", "if", "boom", *["leave"] * bool(depth or not later)]
            kind = rng.choice(kinds + ["loop", "try"] * (depth < 2))
            if kind == "leave":
                nodes[name] = rng.choice(["finish", "break", "continue"] if in_loop else ["finish"])
                continue
            after = wire("")
            nodes[name] = mark(name)
            if kind == "if":
                nodes[name] = choose(yes=_condition(rng), maybe=rng.choice(["", _condition(rng)]))
                wire(".yes"), wire(".maybe")
            elif kind == "boom":
                nodes[name] = "step", {"step": rng.choice(["boom", "echo"]), "output_key": name}
                if error_outlets:
                    wire(".error")
            elif kind == "loop":
                nodes[name] = TWICE
                wiring.append(f"{name}.body>{region([name], depth + 1, True)}")
            elif kind == "try":
                nodes[name] = "try"
                for section in ["try", *rng.sample(["catch", "finally"], rng.randint(0, 2))]:
                    first = region([name, after], depth + 1, in_loop)
                    wiring.append(f"{name}.{section}>{after if after and rng.random() < 0.1 else first}")
        return names[0]

    wiring.append(f"t>{region([], 0, False)}")
    return draw(" ".join(wiring), **nodes)
