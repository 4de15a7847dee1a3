"""What a run shows on the canvas. Ids are full ids."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from typing import Literal

NodeState = Literal["running", "done", "failed", "skipped", "waiting", "paused"]


@dataclass(frozen=True)
class NodeMark:
    state: NodeState
    count: int = 1
    text: str = ""


@dataclass(frozen=True)
class RunMarks:
    states: Mapping[str, NodeMark] = field(default_factory=dict)
    taken: Set[tuple[str, str | None]] = frozenset()  # (node, branch) of each outlet that the run left by
    active: Set[str] = frozenset()
