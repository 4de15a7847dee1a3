"""Stops a loop that wraps a value in itself, before the value is past copying or saving."""

from typing import Any

from flowstudio.engine.data import MAX_DATA_DEPTH, SCALARS, TOO_DEEP, UnfitData

# `[a, a]` stored forty times over is small in memory, but no snapshot of it could ever be written.
MAX_PARTS = 5_000_000
# A value that took long to measure is trusted for a few passes, so a growing list is not walked on each.
_ITEMS_PER_FREE_PASS = 16
_MOST_FREE_PASSES = 64

# By identity: a container, which keeps its id from being reused; its depth; and its parts, unfolded.
_Sizes = dict[int, tuple[Any, int, int]]


class Gauge:
    """Watches one stored name. What a value shares with the one before it is not walked again."""

    def __init__(self) -> None:
        self._sizes: _Sizes = {}
        self._free_passes = 1
        self._items_seen = 0

    def check(self, value: Any) -> None:
        if self._free_passes:
            self._free_passes -= 1
            return
        before, self._sizes, self._items_seen = self._sizes, {}, 0
        try:
            _, depth, parts = self._measure(value, before)
        except RecursionError:
            raise UnfitData(TOO_DEEP) from None
        if depth > MAX_DATA_DEPTH:
            raise UnfitData(TOO_DEEP)
        if parts > MAX_PARTS:
            raise UnfitData(f"holds more than {MAX_PARTS:,} lists and objects")
        self._free_passes = min(self._items_seen // _ITEMS_PER_FREE_PASS, _MOST_FREE_PASSES)

    def _measure(self, value: Any, before: _Sizes) -> tuple[Any, int, int]:
        key = id(value)
        size = before.get(key) or self._sizes.get(key)
        if size is None:
            if not isinstance(value, dict | list | tuple):
                return value, 0, 0
            depth = parts = 0
            self._items_seen += len(value)
            for item in value.values() if isinstance(value, dict) else value:
                if type(item) not in SCALARS:
                    _, below, within = self._measure(item, before)
                    parts += within
                    if below > depth:
                        depth = below
            size = value, depth + 1, parts + 1
        self._sizes[key] = size
        return size
