"""What validation reports."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from flowstudio.graph.models import FlowGraph

FlowPath = tuple[str | int, ...]


@dataclass(frozen=True)
class Fix:
    title: str
    apply: Callable[[FlowGraph], FlowGraph]  # takes and returns the outermost graph


@dataclass(frozen=True, kw_only=True, slots=True)
class Issue:
    level: Literal["error", "warning"]  # errors stop a run; nothing stops a save
    code: str
    message: str
    node_id: str | None = None  # `outer::inner` for a node inside a group or an inline subflow
    path: FlowPath = ()
    config_field: FlowPath = ()  # JSON keys within the node's config
    fixes: Sequence[Fix] = field(default=(), compare=False)

    @property
    def severity(self) -> str:
        return self.level

    def to_dict(self) -> dict[str, Any]:
        return {
            "level": self.level,
            "code": self.code,
            "message": self.message,
            "nodeId": self.node_id,
            "path": list(self.path),
        }


class FlowValidationError(Exception):
    """A flow, config or snapshot cannot be used. `issues` lists every reason."""

    def __init__(self, issues: Iterable[Issue]) -> None:
        self.issues = list(issues)
        super().__init__("\n".join(map(_describe, self.issues)))


def _describe(issue: Issue) -> str:
    place = ".".join(map(str, issue.path)) or issue.node_id
    return f"{place}: {issue.message} [{issue.code}]" if place else f"{issue.message} [{issue.code}]"


def errors_in(issues: Iterable[Issue]) -> list[Issue]:
    return [issue for issue in issues if issue.level == "error"]
