"""The graph that every canvas is timed on, and the places in it that are looked at and dragged."""

import random

WIDTH, HEIGHT = 1600, 1000
COLS, ROWS, PITCH_X, PITCH_Y = 25, 20, 300, 190
NODES, EDGES = COLS * ROWS, 2_000
FIT = (COLS * PITCH_X / 2, ROWS * PITCH_Y / 2, 0.205)  # centre x, centre y, zoom
NEAR = (COLS * PITCH_X / 2, ROWS * PITCH_Y / 2, 1.0)
GRABBED = 10 * COLS + 12
BLOCK = [row * COLS + col for row in range(5, 15) for col in range(7, 17)]
TITLES = {1: "Send email", 2: "Condition", 3: "HTTP call", 4: "Switch"}
SUBTITLES = {1: "to customer", 2: "total > 100", 3: "POST /orders", 4: "on event.kind"}
OUTLETS = ["yes", "no", "error", "other"]


def synthetic_graph():
    """500 nodes and left-to-right edges: 95% reach 1-2 columns, 5% reach anywhere."""
    rng = random.Random(7)
    nodes = []
    for i in range(COLS * ROWS):
        outs = rng.randint(1, 4)
        nodes.append(
            {
                "title": f"{TITLES[outs]} {i}",
                "subtitle": SUBTITLES[outs],
                "outs": outs,
                "x": i % COLS * PITCH_X,
                "y": i // COLS * PITCH_Y,
            }
        )
    edges = set()
    while len(edges) < EDGES:
        col, row = rng.randrange(COLS - 1), rng.randrange(ROWS)
        if rng.random() < 0.05:
            to_col, to_row = rng.randrange(col + 1, COLS), rng.randrange(ROWS)
        else:
            to_col, to_row = col + rng.choice((1, 1, 1, 2)), row + rng.choice((-1, 0, 0, 1))
        if to_col < COLS and 0 <= to_row < ROWS:
            source = row * COLS + col
            edges.add((source, rng.randrange(nodes[source]["outs"]), to_row * COLS + to_col))
    # Rightmost first: the best case for qtpynodeeditor, whose load walks each source's ancestors.
    return {"nodes": nodes, "edges": sorted(edges, key=lambda e: (-(e[0] % COLS), e))}
