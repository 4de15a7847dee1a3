"""Blocks that make, read and write single values."""

from flowstudio.blocks.values import dates, formats, texts

__all__ = ["dates", "formats", "texts"]
