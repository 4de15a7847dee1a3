"""`make bench`. For a part: make bench ARGS="engine --rounds 1 --matching durable"."""

import argparse
import os
import platform
from importlib import import_module
from importlib.metadata import version

from tests.benchmarks.report import print_comparisons

PARTS = ["engine"]
PACKAGES = "PySide6-Essentials NodeGraphQt qtpynodeeditor ryven apache-burr langgraph dbos simpleeval"

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", default=PARTS, metavar="|".join(PARTS))
parser.add_argument("--rounds", type=int, default=3)
parser.add_argument("--matching", default="", help="only the rows whose title holds this text")
arguments = parser.parse_args()

print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
print(", ".join(f"{name} {version(name)}" for name in PACKAGES.split()), end="\n\n")
for part in arguments.parts:
    print(f"## {part.capitalize()}\n", flush=True)
    print_comparisons(import_module(f"tests.benchmarks.{part}").compare(arguments.rounds, arguments.matching))
