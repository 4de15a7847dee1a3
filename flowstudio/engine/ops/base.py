"""What all compiled nodes share."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from flowstudio.engine.frames import Frame
from flowstudio.engine.unwinds import Unwind
from flowstudio.graph.from_config import path_of
from flowstudio.graph.models import BaseNode

if TYPE_CHECKING:
    from flowstudio.engine.walk import Walk


@dataclass(slots=True)
class Route:
    source: "Op"
    branch: str | None
    target: "Op | None" = None  # None ends the body
    backward: bool = False


class Routes(dict[str | None, Route]):
    """An op's wired outlets. Looking up any other gives a route that ends the body."""

    def __init__(self, source: "Op") -> None:
        self._source = source

    def __missing__(self, branch: str | None) -> Route:
        return Route(self._source, branch)


class Op:
    step_id: str | None = None

    def __init__(self, node: BaseNode) -> None:
        self.id = node.id
        # Plain ASCII, without the marks that separate the parts of an execution key.
        self.key = quote(node.id, safe=":").replace("~", "%7E")
        self.path = path_of(node.id)
        self.routes = Routes(self)
        self.next = self.routes[None]

    async def run(self, walk: "Walk") -> None:
        """Does the node's work, then sends the walk on or raises an Unwind."""
        walk.follow(self.next)


class BodyOp(Op):
    """A node that runs bodies under a frame of its own."""

    kind: str
    repeats = False
    calls = False

    async def resume(self, walk: "Walk", frame: Frame, unwinding: Unwind | None) -> None:
        """A body has ended, and `frame` is already off the stack."""
        raise NotImplementedError

    def dump_state(self, state: Any) -> dict[str, Any]:
        return {}

    def load_state(self, data: dict[str, Any]) -> Any:
        return None
