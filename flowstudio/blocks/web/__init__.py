"""Blocks that call web addresses and read what comes back."""

from flowstudio.blocks.web import feeds, pages, request

__all__ = ["feeds", "pages", "request"]
