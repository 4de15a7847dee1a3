"""The configs of control nodes, and what every action's config shares. A bare `{}` is always valid."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from flowstudio.graph.fields import (
    UNFILLED_IS_NONE,
    Condition,
    Duration,
    Expression,
    Expressions,
    Json,
    Kind,
    Mark,
    Multiline,
    ShownWhen,
)
from flowstudio.graph.limits import MAX_COORDINATE
from flowstudio.graph.sources import Source
from flowstudio.graph.values import Value

Count = Annotated[int, Field(ge=0)]
OutputKey = Annotated[str, Field(title="Store result as", description="Later nodes read it as steps.<name>.")]
NoteSide = Annotated[int | float, Field(ge=0, le=MAX_COORDINATE), Mark.HIDDEN]
NOTE_COLORS = ("yellow", "blue", "green", "pink", "grey")


class NodeConfig(Value):
    label: str = Field("", title="Title")


class Retry(Value):
    attempts: Count = Field(0, title="Extra tries")
    delay: Duration = Field(0, title="Wait between tries")
    backoff: Literal["fixed", "linear", "exponential"] = "fixed"


class ActionConfig(NodeConfig):
    output_key: OutputKey = ""
    timeout: Annotated[Duration, Mark.ADVANCED] = Field(
        None, description="For each try. Empty means the usual limit."
    )
    retry: Annotated[Retry, BeforeValidator(lambda raw: raw or {}), Mark.ADVANCED] = Field(
        default_factory=Retry
    )
    on_error: Annotated[Literal["fail", "skip"], Mark.ADVANCED] = Field(
        "fail", description="Fail takes the error outlet, if wired. Skip goes on, with null as the result."
    )
    disabled: Annotated[bool, Mark.ADVANCED] = False


class TriggerConfig(NodeConfig):
    sources: list[Source] = Field([], title="Starts on", description="These work once the flow is published.")
    event_types: list[str] = Field(
        [],
        title="Events",
        description="Sent by another flow's Emit event. `run.failed` is sent when a live run fails.",
        examples=["order.created"],
    )
    output: Expression = Field(
        "",
        title="Flow output",
        description="What a run returns. Empty means all its data.",
        examples=["vars.total"],
    )
    tag: Annotated[str, Mark.ADVANCED] = Field("", description="Lets a Finish in a subflow end this flow.")
    queue: Annotated[str, Mark.ADVANCED] = Field("", description="Runs in one queue go one at a time.")
    guards: Annotated[list[str | dict[str, Any]], Kind.JSON, Mark.ADVANCED] = []

    @model_validator(mode="before")
    @classmethod
    def _read_single_event_type(cls, raw: Any) -> Any:
        if not isinstance(raw, dict) or "event_types" in raw or "event_type" not in raw:
            return raw
        rest = dict(raw)
        event_type = rest.pop("event_type")
        return {**rest, "event_types": [event_type] if event_type else []}


class Assignment(Value):
    to: str = Field("", title="Variable", examples=["total"])
    from_: Expression = Field("", alias="from", title="Value", examples=["vars.total + 1"])


class AssignConfig(NodeConfig):
    # A list, because order matters and the canonical form sorts keys.
    mappings: list[Assignment] = Field([], title="Set")


class Case(Value):
    label: str = Field("", title="Outlet")
    when: Condition = Field("", examples=["input.amount > 100"])


class IfConfig(NodeConfig):
    cases: list[Case] = Field([], description="The first true case wins; otherwise the flow takes else.")


class LoopConfig(NodeConfig):
    mode: Literal["forEach", "times", "while"] = Field("forEach", title="Repeat")
    items: Annotated[Expression, ShownWhen("mode", "forEach"), Mark.ESSENTIAL] = Field(
        "", examples=["steps.table_read.rows"]
    )
    as_: Annotated[str, ShownWhen("mode", "forEach")] = Field(
        "",
        alias="as",
        title="Item name",
        description="Read it as loop.item or loop.<name>.",
        examples=["row"],
    )
    times: Annotated[Count | str, Kind.EXPRESSION, ShownWhen("mode", "times"), Mark.ESSENTIAL] = Field(
        "", examples=["3"]
    )
    condition: Annotated[Condition, ShownWhen("mode", "while"), Mark.ESSENTIAL] = ""
    max: Annotated[Count | None, UNFILLED_IS_NONE, ShownWhen("mode", "while")] = Field(
        None, title="At most", description="The run fails if the loop would go on past this."
    )
    collect: Expression = Field("", description="Gathered after each iteration into a list.")
    output_key: OutputKey = ""
    name: Annotated[str, Mark.ADVANCED] = Field("", description="For a Break or Continue in an inner loop.")


class ParallelConfig(NodeConfig):
    branches: list[str] = []
    settle: Literal["failFast", "all"] = Field(
        "failFast", title="When a branch fails", description="Stop the others at once, or let all finish."
    )


class TryConfig(NodeConfig):
    pass


class FinishConfig(NodeConfig):
    output: Expression = Field("", description="Empty means the flow's own output.")
    tag: Annotated[str, Mark.ADVANCED] = Field("", description="Ends the enclosing flow that has this tag.")


class JumpConfig(NodeConfig):
    loop: str = Field("", description="A loop's name. Empty means the nearest loop.")


class StepConfig(ActionConfig):
    step: Annotated[str, Mark.ESSENTIAL] = Field("", description="A handler registered in code.")
    input: Expressions = None
    config: Json = None


class NoteConfig(NodeConfig):
    text: Multiline = ""
    width: NoteSide = 240
    height: NoteSide = 140
    color: str = Field(
        "", title="Colour", examples=["blue"], json_schema_extra={"suggestions": [*NOTE_COLORS]}
    )
