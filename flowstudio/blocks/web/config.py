"""The settings of an HTTP request."""

import contextlib
import re
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field, model_validator

from flowstudio.blocks.connection_kinds import WEB_KINDS
from flowstudio.blocks.disk import IF_EXISTS_TITLE, KEEP_BOTH_HINT, IfExists
from flowstudio.graph.configs import ActionConfig
from flowstudio.graph.fields import (
    UNFILLED_IS_NONE,
    ConnectionKinds,
    ConnectionRef,
    Data,
    FilePath,
    Kind,
    Mark,
    ShownWhen,
    Url,
)
from flowstudio.graph.json_text import UnreadableError, load_json

Method = Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"]
Pairs = Annotated[dict[str, Any], BeforeValidator(lambda raw: raw or {}), Kind.DATA]
WebConnection = Annotated[ConnectionRef, ConnectionKinds(WEB_KINDS)]
MoreConnections = Annotated[
    list[ConnectionRef],
    Field(description="For a server that wants several keys."),
    Kind.CONNECTION,
    ConnectionKinds(WEB_KINDS),
    Mark.ADVANCED,
]

_HAS_BODY = ShownWhen("method", "POST", "PUT", "PATCH", "DELETE")
_SAVED = ShownWhen("response", "file")
_NOT_SAVED = ShownWhen("response", "auto", "json", "text")
_PAGED = ShownWhen("pagination", "page", "offset", "cursor", "link")


class RequestConfig(ActionConfig):
    paste_hint: ClassVar[str] = "Paste a curl command"

    method: Annotated[Method, BeforeValidator(lambda raw: str(raw or "GET").upper())] = "GET"
    url: Annotated[Url, Mark.ESSENTIAL] = Field(
        "", title="URL", examples=["https://api.example.com/orders/{{ input.id }}"]
    )
    connection: WebConnection = Field("", description="Holds the key or password, outside the flow.")
    query: Pairs = Field({}, description="A list repeats its parameter, and null leaves it out.")
    headers: Pairs = {}
    body_format: Annotated[Literal["auto", "json", "form", "multipart", "text", "file"], _HAS_BODY] = Field(
        "auto", title="Send as", description="Auto sends fields and lists as JSON, and text as it is."
    )
    body: Annotated[
        Data, _HAS_BODY, ShownWhen("body_format", "auto", "json", "form", "multipart", "text")
    ] = Field(None, description="A field that is only {{ }} keeps its type.")
    files: Annotated[dict[str, str], Kind.PATH, _HAS_BODY, ShownWhen("body_format", "multipart")] = Field(
        {}, description="The form's field, and the file to upload in it."
    )
    file: Annotated[FilePath, Mark.ESSENTIAL, _HAS_BODY, ShownWhen("body_format", "file")] = Field(
        "", title="File to send", examples=["report.xlsx"]
    )
    response: Literal["auto", "json", "text", "file"] = Field(
        "auto", title="Read the answer as", description="Auto parses JSON when the server says it is JSON."
    )
    save_as: Annotated[FilePath, Mark.ESSENTIAL, Mark.NEW_FILE, _SAVED] = Field(
        "", examples=["downloads/{{ input.id }}.pdf"]
    )
    if_exists: Annotated[IfExists, _SAVED] = Field(
        "keep_both", title=IF_EXISTS_TITLE, description=KEEP_BOTH_HINT
    )
    pagination: Annotated[Literal["none", "page", "offset", "cursor", "link"], _NOT_SAVED] = Field(
        "none", title="More pages", description="The body becomes one list, with the items of every page."
    )
    items_field: Annotated[str, _NOT_SAVED, _PAGED] = Field(
        "", title="Items are in", description="Empty means the answer's only list.", examples=["data.orders"]
    )
    page_parameter: Annotated[str, _NOT_SAVED, ShownWhen("pagination", "page", "offset", "cursor")] = Field(
        "", description="Empty means page, offset or cursor. A value in the URL is where it starts."
    )
    first_page: Annotated[int, _NOT_SAVED, ShownWhen("pagination", "page")] = Field(
        1, ge=0, description="Check the API's manual: if it counts from 0, starting at 1 misses a page."
    )
    next_field: Annotated[str, _NOT_SAVED, ShownWhen("pagination", "cursor", "link")] = Field(
        "",
        title="Next page is in",
        description="The field with the next cursor or address. For links, empty means the Link header.",
        examples=["meta.next"],
    )
    max_pages: Annotated[Annotated[int, Field(ge=1)] | None, UNFILLED_IS_NONE, _NOT_SAVED, _PAGED] = Field(
        None, title="Stop after page", description="Empty means the last one."
    )
    fail_on_status: Annotated[bool, Mark.ADVANCED] = Field(True, title="Fail on status 400 and above")
    idempotency_key: Annotated[bool, Mark.ADVANCED, ShownWhen("method", "POST", "PATCH")] = Field(
        True,
        title="Send an Idempotency-Key",
        description="Lets the server recognize this request if it is repeated after a crash or by a retry.",
    )
    more_connections: MoreConnections = []

    @model_validator(mode="before")
    @classmethod
    def _read_json_text_as_values(cls, raw: Any) -> Any:
        """Filled in as text, a value with a quote would break the JSON, or add fields to it."""
        if isinstance(raw, dict) and raw.get("body_format", "auto") in ("auto", "json"):
            body = raw.get("body")
            if isinstance(body, str) and "{{" in body and body.lstrip()[0] in "{[":
                with contextlib.suppress(UnreadableError):
                    return {**raw, "body": load_json(body)}
        return raw

    @classmethod
    def from_pasted(cls, text: str) -> dict[str, Any] | None:
        """The settings that a curl command stands for, or None if the text is not one."""
        from flowstudio.blocks.web.curl import read_curl

        settings = read_curl(text)
        if settings is None and re.match(r"\W*curl\s", text) and "://" in text:
            raise ValueError("This curl command could not be read. Is it complete, with every quote closed?")
        return settings
