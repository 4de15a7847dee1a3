"""What can start a flow, besides a person or an event."""

from typing import Annotated, Literal

from pydantic import Field

from flowstudio.graph.fields import ConnectionKinds, ConnectionRef, Duration, Mark, ShownWhen
from flowstudio.graph.values import Value

Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]


class ScheduleSource(Value):
    type: Literal["schedule"] = "schedule"
    mode: Literal["interval", "daily", "weekly", "cron"] = Field("daily", title="Repeat")
    every: Annotated[Duration, ShownWhen("mode", "interval"), Mark.ESSENTIAL] = None
    days: Annotated[list[Weekday], ShownWhen("mode", "weekly"), Mark.ESSENTIAL] = []
    at: Annotated[str, ShownWhen("mode", "daily", "weekly"), Mark.ESSENTIAL] = Field("", examples=["08:30"])
    cron: Annotated[str, ShownWhen("mode", "cron"), Mark.ESSENTIAL] = Field(
        "", examples=["*/15 9-17 * * 1-5"]
    )
    timezone: str = Field(
        "", title="Time zone", description="Empty means this computer's.", examples=["Europe/Berlin"]
    )
    missed: Annotated[Literal["once", "all", "skip"], Mark.ADVANCED] = Field(
        "once", title="Missed runs", description="What to catch up after sleep or while closed."
    )
    overlap: Annotated[Literal["skip", "queue", "allow"], Mark.ADVANCED] = Field(
        "skip", title="While still running"
    )


class WebhookSource(Value):
    type: Literal["webhook"] = "webhook"
    path: Annotated[str, Mark.ESSENTIAL] = Field("", examples=["orders"])
    method: Literal["POST", "GET", "PUT", "PATCH", "DELETE"] = "POST"
    connection: Annotated[ConnectionRef, ConnectionKinds(("webhook",)), Mark.ESSENTIAL] = Field(
        "", title="Token"
    )
    reply: Literal["immediately", "respond"] = Field(
        "immediately", description="Answer 202 at once, or wait for a Respond block."
    )


class FolderSource(Value):
    type: Literal["folder"] = "folder"
    path: Annotated[str, Mark.FOLDER, Mark.ESSENTIAL] = Field("", title="Folder", examples=["inbox"])
    pattern: str = Field("", description="Empty means every file.", examples=["*.csv"])
    quiet: Annotated[Duration, Mark.ADVANCED] = Field(
        2000, title="Complete after", description="How long a file must stay unchanged."
    )


Source = Annotated[ScheduleSource | WebhookSource | FolderSource, Field(discriminator="type")]
