"""What blocks need from the program around the engine. The base class is a bare library's answer."""

import asyncio
import logging
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from flowstudio.engine.context import BlockContext

flow_log = logging.getLogger("flowstudio.flow")

# The event loop's clock stops while a laptop sleeps, so a wait looks at the wall clock this often.
CLOCK_CHECK_SECONDS = 20


class BlockError(Exception):
    """Fails a step with a message written for the flow's author."""

    def __init__(self, message: str, *, field: str = "") -> None:
        super().__init__(message)
        self.field = field


@dataclass(frozen=True, kw_only=True)
class Connection:
    id: str
    name: str
    kind: str  # bearer, basic, header, query, oauth2, smtp, database or webhook
    settings: dict[str, Any]
    secret: str = field(default="", repr=False)


@dataclass(frozen=True, kw_only=True)
class Question:
    """Something that a run waits for the outside world to answer."""

    kind: Literal["approval", "event"]
    title: str  # the approval's question, or the event's type
    key: str = ""  # of the event; empty matches any
    details: Any = None
    deadline: float  # milliseconds since the epoch


@dataclass(frozen=True, kw_only=True)
class Answer:
    outcome: Literal["approved", "rejected", "received", "timeout"]
    value: Any = None  # the approver's comment, or the event's payload


def now_ms() -> int:
    return time.time_ns() // 1_000_000


class Host:
    """Methods with an effect take the block's context, whose execution key makes a repeat harmless."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder  # what relative paths are relative to

    def mask(self, value: Any) -> Any:
        """Hides secrets in a result or an error message before it enters the context."""
        return value

    def log(self, context: "BlockContext", level: str, message: str) -> None:
        flow_log.log(logging.getLevelNamesMapping()[level.upper()], "%s", message)

    async def wait_until(self, context: "BlockContext", deadline: float) -> None:
        while (remaining := deadline - now_ms()) > 0:
            await asyncio.sleep(min(remaining / 1000, CLOCK_CHECK_SECONDS))

    async def connection(self, connection_id: str) -> Connection:
        raise BlockError(f"The connection {connection_id} does not exist here.", field="connection")

    def hide(self, secret: str) -> None:
        """Adds a secret derived during the run, such as an access token, to what `mask` hides."""

    async def ask(self, context: "BlockContext", question: Question) -> Answer:
        raise _needs_the_service("Waiting for an approval or an event")

    async def emit(self, context: "BlockContext", event_type: str, payload: Any, key: str) -> None:
        raise _needs_the_service("Emitting an event")

    async def respond(self, context: "BlockContext", status: int, headers: dict[str, str], body: Any) -> None:
        raise _needs_the_service("Answering a webhook")

    def start_side_run(self, flow: Any, given: Any) -> bool:
        """Whether the host has started a guard's side run itself, as one that stores runs must."""
        return False

    async def notify(self, title: str, message: str) -> None:
        flow_log.info("%s: %s", title, message)

    async def memory_get(self, name: str) -> Any:
        raise _needs_the_service("Memory across runs")

    async def memory_set(self, context: "BlockContext", name: str, value: Any) -> None:
        raise _needs_the_service("Memory across runs")

    async def unseen(self, context: "BlockContext", name: str, keys: list[str]) -> list[str]:
        """Those keys that no completed run has seen. They count as seen once this run completes."""
        raise _needs_the_service("Memory across runs")


def _needs_the_service(what: str) -> BlockError:
    return BlockError(f"{what} needs a stored run: use the window, `flowstudio run` or `flowstudio serve`.")
