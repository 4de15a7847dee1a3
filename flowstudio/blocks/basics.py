"""Blocks that log, wait and fail."""
