"""Blocks that reshape lists."""

from flowstudio.blocks.lists import joining, shaping, summaries

__all__ = ["joining", "shaping", "summaries"]
