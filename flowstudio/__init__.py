"""Flow Studio."""

import importlib

from flowstudio.graph.catalog import CATALOG

CATALOG.load_later(lambda: importlib.import_module("flowstudio.blocks").load_blocks())
