"""The interpreter's settings in a process of Flow Studio's own. The library leaves them alone."""

import gc
import sys
from time import monotonic

COLLECT_SECONDS = 30


def tune_for_a_window() -> None:
    # By default the collector walks the whole heap in the middle of opening a large flow, for some 60 ms.
    gc.set_threshold(50_000, 20, 20)
    # Many calls into Qt give up the interpreter lock. While a block computes on a thread, winning it back
    # takes this long each time, and at the default of 5 ms one repaint took half a second.
    sys.setswitchinterval(0.0001)


def tune_for_runs() -> None:
    # A burst of runs frees its own objects when it ends, so collecting in the middle of it finds nothing.
    # The rarer pauses are longer, which only a window would mind.
    gc.set_threshold(200_000, 20, 20)
    # The writer's wait for the interpreter lock starts afresh at each turn of the event loop. At the default
    # of 5 ms, which is longer than a turn, it would commit nothing for as long as any run computes.
    sys.setswitchinterval(0.001)


class Sweeper:
    """Listens to the store, and collects now and then while runs come and go.

    A step's error ties its run's data into a cycle. The collector counts objects, not bytes, and left to
    itself would let a thousand such runs pile up, however large they are.
    """

    def __init__(self) -> None:
        self._swept_at = monotonic()

    def __call__(self, topics: set[str]) -> None:
        if monotonic() - self._swept_at >= COLLECT_SECONDS and "runs" in topics:
            gc.collect()
            self._swept_at = monotonic()
