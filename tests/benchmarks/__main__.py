"""`make bench`. For a part: make bench ARGS="engine --rounds 1 --matching durable"."""

import argparse
import compileall
import os
import platform
import subprocess
from contextlib import contextmanager
from importlib import import_module
from importlib.metadata import version

from tests.benchmarks.processes import ROOT
from tests.benchmarks.report import print_rows

PARTS = ["canvas", "engine", "cluster", "wide"]
PACKAGES = "PySide6-Essentials NodeGraphQt qtpynodeeditor ryven apache-burr langgraph dbos simpleeval"


@contextmanager
def own_display():
    """Large enough for a canvas of 1600 x 1000 in the whole window, and with nobody's mouse in it."""
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "2400x1400x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            os.environ.update(DISPLAY=f":{int(server.stdout.readline())}", QT_QPA_PLATFORM="xcb")
            yield
        finally:
            server.terminate()


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", default=PARTS, metavar="|".join(PARTS))
parser.add_argument("--rounds", type=int, default=3, help="of the parts that have peers")
parser.add_argument("--matching", default="", help="only the rows, or wide topics, that hold this text")
arguments = parser.parse_args()

compileall.compile_dir(ROOT / "flowstudio", quiet=1)  # as installing has done for the peers
print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
print(", ".join(f"{name} {version(name)}" for name in PACKAGES.split()), end="\n\n")
with own_display():
    for part in arguments.parts:
        print(f"## {part.capitalize()}\n", flush=True)
        print_rows(import_module(f"tests.benchmarks.{part}").compare(arguments.rounds, arguments.matching))
