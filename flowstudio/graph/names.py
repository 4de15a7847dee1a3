"""Fresh ids and names."""

import itertools
import re
import secrets
from collections.abc import Container


def unused(stem: str, taken: Container[str], joiner: str = "_", first: int = 1) -> str:
    """The first of stem, stem_2, stem_3... that is free."""
    names = (stem if number == 1 else f"{stem}{joiner}{number}" for number in itertools.count(first))
    return next(name for name in names if name not in taken)


def type_stem(block_type: str) -> str:
    return re.sub(r"\W+", "_", block_type)[:40] or "node"


def node_id(block_type: str, taken: Container[str] = ()) -> str:
    """Random, so that a new node never inherits a deleted one's history, pinned data or journal."""
    return unused(f"{type_stem(block_type)}_{secrets.token_hex(3)}", taken)


def edge_id(source: str, branch: str | None, target: str, taken: Container[str] = ()) -> str:
    """Derived from the edge's ends, so that wiring the same thing again is no change."""
    return unused(f"{source}:{branch}->{target}" if branch else f"{source}->{target}", taken, "#")
