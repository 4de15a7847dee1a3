"""How a run fails, and the other ways in which control leaves a node."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from flowstudio.graph.issues import FlowPath

ErrorKind = Literal["step", "timeout", "expression", "subflow", "parallel", "loop"]


class Iteration(NamedTuple):
    loop_id: str
    number: int  # loop.index
    item: Any


RECURSION_LIMIT = "the limit on recursion."


@dataclass(frozen=True, kw_only=True)
class FlowError:
    kind: ErrorKind
    message: str
    path: FlowPath = ()
    step_id: str | None = None
    cause: "BaseException | FlowError | None" = None
    branch_errors: "list[FlowError] | None" = None
    node_id: str | None = None
    field: str = ""  # within the node's config, such as `cases.0.when`
    expression: str = ""
    values: dict[str, Any] | None = None  # what the expression read, by path
    iterations: tuple[Iteration, ...] = ()

    @property
    def is_runaway(self) -> bool:
        """Each level of a recursion passes such an error on as it is, or they would bury it."""
        return self.kind in ("parallel", "subflow") and self.message.endswith(RECURSION_LIMIT)

    def to_dict(self) -> dict[str, Any]:
        """As JSON. A raised exception is left out, while a subflow's inner error stays, as `inner`."""
        optional = {
            "stepId": self.step_id,
            "branchErrors": [error.to_dict() for error in self.branch_errors or ()],
            "inner": self.cause.to_dict() if isinstance(self.cause, FlowError) else None,
            "nodeId": self.node_id,
            "field": self.field,
            "expression": self.expression,
            "values": self.values,
            "iterations": [list(iteration) for iteration in self.iterations],
        }
        present = {key: value for key, value in optional.items() if value}
        return {"kind": self.kind, "message": self.message, "path": list(self.path), **present}

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "FlowError":
        return cls(
            kind=data["kind"],
            message=data["message"],
            path=tuple(data.get("path", ())),
            step_id=data.get("stepId"),
            cause=cls.from_dict(data["inner"]) if "inner" in data else None,
            branch_errors=[cls.from_dict(error) for error in data.get("branchErrors", ())] or None,
            node_id=data.get("nodeId"),
            field=data.get("field", ""),
            expression=data.get("expression", ""),
            values=data.get("values"),
            iterations=tuple(Iteration(*iteration) for iteration in data.get("iterations", ())),
        )


class Suspend(BaseException):
    """Freezes the run at this node. Not an `Exception`, so a handler's `except Exception` lets it by."""

    def __init__(self, reason: str | None = None, *, wake_at: float | None = None) -> None:
        super().__init__(reason)
        self.reason = reason
        self.wake_at = wake_at  # when to continue at the latest, in milliseconds since the epoch
