"""The built-in action blocks, one module a family."""

import importlib

FAMILIES = (
    "basics",
    "web",
    "files",
    "tables",
    "lists",
    "values",
    "memory",
    "signals",
    "databases",
    "messages",
    "code",
    "ai",
)


def load_blocks() -> None:
    for family in FAMILIES:
        importlib.import_module(f"{__name__}.{family}")
