"""The names that a flow may refer to."""

from collections.abc import Container
from dataclasses import dataclass


@dataclass(frozen=True)
class Known:
    """None means "do not check". Names that can also be iterated are offered as corrections."""

    steps: Container[str] | None = None
    conditions: Container[str] | None = None
    flows: Container[str] | None = None
    guards: Container[str] | None = None
    blocks: Container[str] | None = None
    connections: Container[str] | None = None
    sources: Container[str] | None = None  # of background flows
