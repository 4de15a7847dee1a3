"""What the inspector asks of the window around it. Every part is optional."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QWidget


@dataclass(kw_only=True)
class InspectorSources:
    scope_at: Callable[[str], dict[str, Any] | None] | None = None  # the roots that a node saw last run
    connections: Callable[[], Sequence[tuple[str, str, str]]] | None = None  # id, name, kind
    manage_connections: Callable[[tuple[str, ...]], object] | None = None  # given the kinds wanted
    new_connection: Callable[[tuple[str, ...]], object] | None = None  # likewise
    open_flow: Callable[[str], object] | None = None  # by name or id
    flows: Callable[[], Sequence[str]] | None = None
    folder: Callable[[], Path | None] | None = None  # what relative paths start from
    source_panel: Callable[[QWidget, Any, int], QWidget | None] | None = None  # parent, source, index
    editing_finished: Callable[[str], object] | None = None  # a node's edited field lost the focus
