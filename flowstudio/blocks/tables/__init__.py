"""Blocks that read and write CSV, TSV and xlsx."""

from flowstudio.blocks.tables import reading, writing

__all__ = ["reading", "writing"]
