"""Short ways to write flow documents, and strategies that generate them."""

from hypothesis import strategies as st

from flowstudio.graph.models import nodes_by_id
from flowstudio.graph.reading import read_graph


def node(node_id, node_type="step", at=None, **config):
    written = {"id": node_id, "type": node_type, "config": config}
    return written if at is None else {**written, "position": {"x": at[0], "y": at[1]}}


def document(*nodes, wires=""):
    """`wires` reads "a>b b:yes>c"."""
    edges = []
    for wire in wires.split():
        outlet, target = wire.split(">")
        source, _, branch = outlet.partition(":")
        edges.append({"source": source, "target": target, "branch": branch or None})
    return {"nodes": list(nodes), "edges": edges}


def flow(*nodes, wires=""):
    return read_graph(document(*nodes, wires=wires))


def wires_of(graph):
    return {f"{e.source}{f':{e.branch}' if e.branch else ''}>{e.target}" for e in graph.edges}


def config_of(graph, node_id):
    return nodes_by_id(graph)[node_id].config


def cases(*labels):
    return [{"label": label, "when": "input.ok"} for label in labels]


SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)
JSON = st.recursive(
    SCALARS | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=5,
)
_KINDS = [
    ("step", {"output_key": "result", "input": "steps.result"}, [None, "error"]),
    ("assign", {}, [None]),
    ("if", {"cases": cases("yes", "no")}, ["yes", "no", None]),
    ("loop", {"as": "row"}, ["body", None]),
    ("try", {}, ["try", "catch", None]),
    ("note", {}, [None]),
    ("from.the.future", {"speed": 1.5}, [None, "odd"]),
]


@st.composite
def documents(draw, depth=1):
    """Any wiring at all: cycles, self-loops, repeated edges and loose nodes."""
    nodes, outlets = [node("n0", "trigger")], [("n0", None)]
    for number in range(1, draw(st.integers(1, 8))):
        if depth and draw(st.integers(0, 7)) == 0:
            node_type, config, branches = "flow.call", {"graph": draw(documents(depth - 1))}, [None]
        else:
            node_type, config, branches = draw(st.sampled_from(_KINDS))
        at = draw(st.none() | st.tuples(st.integers(-900, 900), st.floats(-900, 900)))
        extra = {"extra": draw(JSON)} if draw(st.booleans()) else {}
        nodes.append(node(f"n{number}", node_type, at, **config, **extra))
        outlets += [(f"n{number}", branch) for branch in branches]
    wired = draw(st.lists(st.tuples(st.sampled_from(outlets), st.sampled_from(nodes)), max_size=12))
    edges = [{"source": source, "branch": branch, "target": to["id"]} for (source, branch), to in wired]
    return {"nodes": nodes, "edges": edges}


GRAPHS = documents().map(read_graph)
