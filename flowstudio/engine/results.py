"""How a run ended."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from flowstudio.engine.data import copy_data
from flowstudio.engine.errors import FlowError

EndStatus = Literal["completed", "rejected", "cancelled", "failed", "suspended"]
Status = Literal["queued", "running", "paused"] | EndStatus
Snapshot = dict[str, Any]


@dataclass(kw_only=True)
class FlowResult:
    """`output`, `context` and `snapshot` are the caller's own copies, made when first read."""

    status: EndStatus
    finished_by: str | None = None  # completed: the tag of the finish that ended it
    guard: str | None = None  # rejected
    error: FlowError | None = None  # failed
    reason: Any = None  # cancelled or suspended
    wake_at: float | None = None  # suspended: when to continue at the latest
    shared_output: Any = field(default=None, repr=False)
    shared_context: dict[str, Any] = field(default_factory=dict, repr=False)
    build_snapshot: Callable[[], Snapshot] | None = field(default=None, repr=False, compare=False)

    @cached_property
    def output(self) -> Any:
        return copy_data(self.shared_output)

    @cached_property
    def context(self) -> Any:
        return copy_data(self.shared_context)

    @cached_property
    def snapshot(self) -> Snapshot | None:
        return self.build_snapshot() if self.build_snapshot else None

    def to_dict(self) -> dict[str, Any]:
        """For serializing at once: the output and the context are not copied."""
        described: dict[str, Any] = {"status": self.status}
        if self.status == "completed":
            described["output"] = self.shared_output
        for key, detail in (
            ("finishedBy", self.finished_by),
            ("guard", self.guard),
            ("error", self.error and self.error.to_dict()),
            ("reason", self.reason),
            ("snapshot", self.build_snapshot and self.snapshot),
            ("context", self.shared_context),
        ):
            if detail is not None:
                described[key] = detail
        return described
