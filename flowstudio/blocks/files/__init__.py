"""Blocks that read, write, list, move and copy files."""

from flowstudio.blocks.files import contents, folders

__all__ = ["contents", "folders"]
