"""The interpreter's settings in a process of Flow Studio's own. The library leaves them alone."""

import gc
import sys


def tune_python(*, switch_seconds: float) -> None:
    """`switch_seconds` is how long a thread waits for the interpreter lock before it insists."""
    # By default the collector walks the whole heap in the middle of opening a large flow, for some 60 ms,
    # and takes a quarter of the time of a thousand runs at once.
    gc.set_threshold(50_000, 20, 20)
    sys.setswitchinterval(switch_seconds)
