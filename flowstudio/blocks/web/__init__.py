"""Blocks that call web addresses and read what comes back."""

from flowstudio.blocks.web import request

__all__ = ["request"]
