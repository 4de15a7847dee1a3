"""Importing this takes out the hook that PySide puts on every later import.

The hook serves only `from __feature__ import ...`, and for that reads and keeps the source of each module.
"""

import builtins

import PySide6.QtCore  # noqa: F401  (puts the hook in)

builtins.__import__ = getattr(builtins, "__orig_import__", builtins.__import__)
