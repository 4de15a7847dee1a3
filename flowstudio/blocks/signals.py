"""Blocks that talk to the world around a run: people, other flows, and a webhook's sender."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import Field, PrivateAttr

from flowstudio.blocks.connection_kinds import HEADER_NAME
from flowstudio.engine.context import BlockContext
from flowstudio.engine.declare import Routed, block
from flowstudio.engine.host import BlockError, Question, now_ms
from flowstudio.graph.configs import ActionConfig
from flowstudio.graph.fields import Data, Duration, Kind, Mark, Text
from flowstudio.graph.limits import MAX_WAIT_MS

FAMILY = "Signals"

EventType = Annotated[Text, Mark.ESSENTIAL, Field(title="Event", examples=["order.paid"])]
Patience = Annotated[Duration, Field(title="Give up after", description="Empty means 30 days, the longest.")]


class ApprovalConfig(ActionConfig):
    question: Text = Field("", examples=["Approve order {{ input.body.id }}?"])
    details: Annotated[Data, Mark.TALL] = Field(None, description="Shown beside the question.")
    within: Patience = None


class EventWaitConfig(ActionConfig):
    event: EventType = ""
    key: Text = Field(
        "", description="Only an event with this key counts. Empty means any.", examples=["{{ input.id }}"]
    )
    within: Patience = None

    # Set from the key as it is written, and kept when its values are filled in.
    _wants_a_key: bool = PrivateAttr(False)

    def model_post_init(self, context: Any) -> None:
        self._wants_a_key = bool(self.key.strip())

    def checked_key(self) -> str:
        if self._wants_a_key and not self.key.strip():
            raise BlockError("The key came out empty, so any other run's event would count.", field="key")
        return self.key.strip()


class EmitConfig(ActionConfig):
    event: EventType = ""
    key: Text = Field("", description="Picks the runs that wait for this key.", examples=["{{ input.id }}"])
    payload: Annotated[Data, Mark.TALL] = Field(None, description="The input of the flows that it starts.")


class RespondConfig(ActionConfig):
    status: int = Field(200, ge=200, le=599)
    body: Annotated[Data, Mark.TALL] = Field(
        None, description="Text is sent as it is, anything else as JSON."
    )
    headers: Annotated[dict[str, str], Kind.TEXT, Mark.ADVANCED] = {}


def _check_patience(config: ApprovalConfig | EventWaitConfig) -> Iterator[str]:
    if (config.within or 0) > MAX_WAIT_MS:
        yield "A run can wait for 30 days at most."


def _deadline(within: float | None) -> float:
    return now_ms() + (MAX_WAIT_MS if within is None else within)


@block(
    "approval",
    title="Ask for approval",
    family=FAMILY,
    icon="user-check",
    summary=lambda config: config.question,
    check=_check_patience,
    outlets=("rejected", "timeout"),
    default_outlet="approved",
    keywords=("human", "confirm", "review", "sign off"),
    waits=True,
)
async def approval(config: ApprovalConfig, context: BlockContext) -> Any:
    """Waits until someone approves or rejects, in the inbox or with `flowstudio approve`."""
    title = config.question.strip() or config.label or "Approve?"
    question = Question(
        kind="approval", title=title, details=config.details, deadline=_deadline(config.within)
    )
    answer = await context.host.ask(context, question)
    result = {
        "approved": answer.outcome == "approved",
        "outcome": answer.outcome,
        "comment": answer.value or "",
    }
    return result if answer.outcome == "approved" else Routed(answer.outcome, result)


@block(
    "event.wait",
    title="Wait for event",
    harmless=True,
    family=FAMILY,
    icon="radio-receiver",
    summary=lambda config: " ".join(filter(None, [config.event, config.key])),
    check=_check_patience,
    outlets=("timeout",),
    default_outlet="received",
    keywords=("signal", "callback", "listen", "message"),
    waits=True,
)
async def wait_for_event(config: EventWaitConfig, context: BlockContext) -> Any:
    """Waits for an event from another flow or `flowstudio emit`, and gives its payload."""
    deadline = _deadline(config.within)
    question = Question(kind="event", title=_event_type(config), key=config.checked_key(), deadline=deadline)
    answer = await context.host.ask(context, question)
    return Routed("timeout") if answer.outcome == "timeout" else answer.value


@block(
    "event.emit",
    title="Emit event",
    family=FAMILY,
    icon="radio-tower",
    summary=lambda config: config.event,
    keywords=("signal", "publish", "send", "trigger"),
)
async def emit(config: EmitConfig, context: BlockContext) -> Any:
    """Starts the active flows that listen for an event, and wakes the runs that wait for it."""
    await context.host.emit(context, _event_type(config), config.payload, config.key.strip())
    return {"event": _event_type(config), "key": config.key}


def _event_type(config: EventWaitConfig | EmitConfig) -> str:
    if not config.event.strip():
        raise BlockError("The event's name came out empty.", field="event")
    return config.event.strip()


@block(
    "webhook.respond",
    title="Respond",
    family=FAMILY,
    icon="reply",
    summary=lambda config: f"status {config.status}",
    keywords=("webhook", "reply", "answer", "response"),
)
async def respond(config: RespondConfig, context: BlockContext) -> Any:
    """Answers the webhook request that started the run. The flow then goes on."""
    for name, value in config.headers.items():
        if not HEADER_NAME.fullmatch(name) or not value.isprintable():
            raise BlockError(
                f"The header {name!r} has a character that HTTP does not allow.", field="headers"
            )
    await context.host.respond(context, config.status, config.headers, config.body)
    return {"status": config.status, "body": config.body}
