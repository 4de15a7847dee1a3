"""Blocks that log, wait and fail."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import Field

from flowstudio.blocks.moments import duration_text, from_milliseconds, moment_text, read_moment
from flowstudio.blocks.text import shorten
from flowstudio.engine.context import BlockContext
from flowstudio.engine.declare import block
from flowstudio.engine.host import BlockError, now_ms
from flowstudio.graph.configs import ActionConfig
from flowstudio.graph.fields import Duration, Mark, ShownWhen, Text
from flowstudio.graph.limits import MAX_WAIT_MS

FAMILY = "Basics"
TOO_LONG = f"A wait may last {duration_text(MAX_WAIT_MS)} at most. For longer, start a flow on a schedule."


class LogConfig(ActionConfig):
    message: Annotated[Text, Mark.TALL] = Field("", examples=["Order {{ input.id }} arrived"])
    level: Literal["info", "warning", "error"] = "info"


@block(
    "log",
    harmless=True,
    family=FAMILY,
    icon="scroll-text",
    summary=lambda config: shorten(config.message),
    keywords=("print", "debug", "note"),
)
async def log(config: LogConfig, context: BlockContext) -> str:
    """Writes a message to the run's log. The result is the message."""
    context.host.log(context, config.level, context.host.mask(config.message))
    return config.message


class WaitConfig(ActionConfig):
    ms: Annotated[Duration, ShownWhen("until", ""), Mark.ESSENTIAL] = Field(
        None, title="Wait for", description="At most 30 days."
    )
    until: Text = Field(
        "",
        title="Or until",
        description="A date and time, in this computer's time zone unless it names an offset.",
        examples=["2030-01-31 09:00"],
    )


def _wait_summary(config: WaitConfig) -> str:
    if config.until.strip():
        return f"until {shorten(config.until)}"
    return "" if config.ms is None else duration_text(config.ms)


def _check_wait(config: WaitConfig) -> Iterator[str]:
    if "{{" not in config.until and (config.until or config.ms):
        try:
            _deadline(config)
        except BlockError as error:
            yield str(error)


def _deadline(config: WaitConfig) -> float:
    now = now_ms()
    if config.until.strip():
        deadline, field = read_moment(config.until, field="until").timestamp() * 1000, "until"
    elif config.ms is None:
        raise BlockError("The time to wait until came out empty.", field="until")
    else:
        deadline, field = now + config.ms, "ms"
    if deadline - now > MAX_WAIT_MS:
        raise BlockError(TOO_LONG, field=field)
    return deadline


@block(
    "wait",
    harmless=True,
    family=FAMILY,
    icon="hourglass",
    summary=_wait_summary,
    check=_check_wait,
    waits=True,
    keywords=("sleep", "delay", "pause", "timer"),
)
async def wait(config: WaitConfig, context: BlockContext) -> dict[str, Any]:
    """Waits for a while, or until a date and time. A restart does not begin the wait again."""
    deadline = await context.once("deadline", lambda: _deadline(config))
    await context.host.wait_until(context, deadline)
    return {"until": moment_text(from_milliseconds(deadline))}


class FailConfig(ActionConfig):
    message: Annotated[Text, Mark.TALL] = Field("", examples=["No customer has the id {{ input.id }}"])


@block(
    "fail",
    family=FAMILY,
    icon="octagon-x",
    summary=lambda config: shorten(config.message),
    pure=True,
    keywords=("error", "throw", "raise", "stop"),
)
def fail(config: FailConfig, context: BlockContext) -> None:
    """Fails with your message, which a Try or an error outlet can catch."""
    raise BlockError(config.message.strip() or "The flow reached a Fail block.")
