"""A process that ends the steps' processes once the program has gone, however it went.

A killed program enforces no timeout, and its runs will execute those steps again. It writes a line to the
guard's standard input, with the ids of all that are running, at each change. The system closes that pipe.
"""

import contextlib
import os
import signal
import sys


def end_tree(pid: int) -> None:
    import psutil

    family = []
    with contextlib.suppress(psutil.Error):
        family = [psutil.Process(pid)]
        family += family[0].children(recursive=True)
    if sys.platform != "win32":  # the group also holds those whose parent has ended
        with contextlib.suppress(OSError):
            os.killpg(pid, signal.SIGKILL)
    for member in family:
        with contextlib.suppress(psutil.Error):
            member.kill()


def main() -> None:
    running = b""
    with open(0, "rb") as lines:  # by descriptor, since a windowed build has no sys.stdin
        for line in lines:
            if line.endswith(b"\n"):
                running = line
    for pid in running.split():
        end_tree(int(pid))


if __name__ == "__main__":
    main()
