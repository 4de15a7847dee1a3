"""Prints measurements as the Markdown tables of the manual."""

from itertools import groupby
from statistics import median
from typing import NamedTuple

MAX_GROWTH = 1.5


class Comparison(NamedTuple):
    title: str
    unit: str
    ours: list[float]
    peers: dict[str, list[float]]
    target: float | None = None  # how many times less than the best peer ours should be
    limit: float | None = None  # or the most that it may be, in its unit
    against: str | None = None  # the peer that the target names, if not the best

    def cells(self):
        ours, peers = median(self.ours), {name: median(samples) for name, samples in self.peers.items()}
        rivals = [value for name, value in peers.items() if self.against in (None, name)]
        ratio = min(rivals) / ours if rivals else None
        target = ""
        if self.limit is not None:
            target = _verdict(f"at most {self.limit:g} {self.unit}", ours <= self.limit)
        elif self.target and ratio:
            target = _verdict(f"{self.target:g}x {self.against or ''}".strip(), ratio >= self.target)
        return {
            "Work": f"{self.title}, {self.unit}",
            "Flow Studio": figure(ours),
            "Peers": ", ".join(f"{name} {figure(value)}" for name, value in peers.items()),
            "Ratio": f"{figure(ratio)}x" if ratio else "",
            "Target": target,
        }


class Sample(NamedTuple):
    size: int
    items: int  # what the job has to touch: 1 for a job, such as showing one page, that should not grow
    milliseconds: float
    megabytes: float


class Growth(NamedTuple):
    """One job at a small size and at ten times that."""

    title: str
    interface: str
    small: Sample
    large: Sample

    def cells(self):
        small, large = self.small, self.large
        growth = (large.milliseconds / large.items) / (small.milliseconds / small.items)
        what = "in all" if large.items == small.items else "an item"
        return {
            "Work": self.title,
            "Through": self.interface,
            "Size": f"{small.size:,} / {large.size:,}",
            "Time, ms": f"{figure(small.milliseconds)} / {figure(large.milliseconds)}",
            "Peak, MB": f"{small.megabytes:,.0f} / {large.megabytes:,.0f}",
            f"Growth, at most {MAX_GROWTH}x": _verdict(f"{growth:.2f}x {what}", growth <= MAX_GROWTH),
        }


def figure(value):
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _verdict(text, met):
    return text if met else f"{text}, **missed**"


def print_table(header, rows):
    print(f"| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for row in rows:
        print(f"| {' | '.join(row)} |")
    print(flush=True)


def print_rows(rows):
    """A table for each stretch of one kind of row, without the columns that are empty throughout."""
    for _, alike in groupby(rows, type):
        table = [row.cells() for row in alike]
        header = [name for name in table[0] if any(cells[name] for cells in table)]
        print_table(header, ([cells[name] for name in header] for cells in table))
