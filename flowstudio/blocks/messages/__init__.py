"""Blocks that tell a person something."""

from typing import Annotated, Any

from pydantic import Field

from flowstudio.blocks.connection_kinds import connection_of
from flowstudio.blocks.network import preload
from flowstudio.blocks.text import shorten
from flowstudio.engine.context import BlockContext
from flowstudio.engine.declare import block
from flowstudio.graph.configs import ActionConfig
from flowstudio.graph.fields import ConnectionKinds, ConnectionRef, Data, Kind, Mark, Text

FAMILY = "Messages"


class EmailConfig(ActionConfig):
    connection: Annotated[ConnectionRef, ConnectionKinds(("smtp",)), Mark.ESSENTIAL] = Field(
        "", title="Mail server"
    )
    to: Annotated[Data, Mark.ESSENTIAL] = Field(
        "", description="Addresses with commas between them, or a list.", examples=["team@example.com"]
    )
    subject: Text = Field("", examples=["Report for {{ input.day }}"])
    body: Annotated[Text, Mark.TALL] = Field("", title="Text")
    attachments: Annotated[list[str], Kind.PATH] = Field([], examples=["{{ steps.report.path }}"])
    html: Annotated[str, Kind.HTML, Mark.TALL, Mark.ADVANCED] = Field(
        "",
        title="HTML",
        description="Shown instead of the text. Values are escaped, unless it is only {{ }}.",
    )
    cc: Annotated[Data, Mark.ADVANCED] = ""
    bcc: Annotated[Data, Mark.ADVANCED] = ""
    sender: Annotated[Text, Mark.ADVANCED] = Field("", title="From", description="Empty means the server's.")
    reply_to: Annotated[Text, Mark.ADVANCED] = ""


@block(
    "email.send",
    title="Send email",
    family=FAMILY,
    icon="mail",
    summary=lambda config: shorten(f"to {config.to}" if isinstance(config.to, str) and config.to else ""),
    access=("network",),
    keywords=("mail", "smtp", "attachment", "message"),
)
async def send_email(config: EmailConfig, context: BlockContext) -> dict[str, Any]:
    """Sends an email through an SMTP server. The result has `message_id` and `recipients`."""
    await preload("flowstudio.blocks.messages.smtp")
    from flowstudio.blocks.messages.smtp import send

    return await send(config, await connection_of(context, config.connection, ("smtp",)), context)


class NotifyConfig(ActionConfig):
    title: Text = Field("", title="Heading", examples=["Report ready"])
    message: Annotated[Text, Mark.TALL, Mark.ESSENTIAL] = Field("", examples=["{{ vars.count }} new orders"])


@block(
    "notify",
    title="Desktop notification",
    family=FAMILY,
    icon="bell",
    summary=lambda config: shorten(config.title or config.message),
    one_machine=True,
    keywords=("notify", "alert", "toast", "popup"),
)
async def notify(config: NotifyConfig, context: BlockContext) -> None:
    """Shows a notification on this computer. `serve` needs `notify-send` for that, and also logs it."""
    await context.host.notify(shorten(config.title, 100) or "Flow Studio", config.message[:1000])
