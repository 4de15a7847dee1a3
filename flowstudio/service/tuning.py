"""The interpreter's settings in a process of Flow Studio's own. The library leaves them alone."""

import gc
import sys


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
