"""Prints measurements as the Markdown tables of the manual."""

from statistics import median
from typing import NamedTuple


class Comparison(NamedTuple):
    title: str
    unit: str
    ours: list[float]
    peers: dict[str, list[float]]
    target: float  # how many times less than the best peer ours should be


def figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def print_table(header, rows):
    print(f"| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
    print()


def print_comparisons(comparisons):
    def cells(row):
        ours, peers = median(row.ours), {name: median(samples) for name, samples in row.peers.items()}
        ratio = min(peers.values()) / ours
        listed = ", ".join(f"{name} {figure(value)}" for name, value in peers.items())
        verdict = f"{row.target:g}x" + ("" if ratio >= row.target else ", **missed**")
        return f"{row.title}, {row.unit}", figure(ours), listed, f"{figure(ratio)}x", verdict

    print_table(("Work", "Flow Studio", "Peers", "Ratio", "Target"), map(cells, comparisons))
