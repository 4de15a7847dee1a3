"""A request as it will be sent, and a response as it arrived."""

import contextlib
import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, urlsplit

from yarl import URL

from flowstudio.blocks.connection_kinds import HEADER_NAME, origin_of
from flowstudio.blocks.text import decode_text, read_json, shorten
from flowstudio.engine.host import BlockError
from flowstudio.graph.json_text import UnreadableError

_STRAY_PERCENT = re.compile("%(?![0-9A-Fa-f]{2})")
_DOT_SEGMENT = re.compile(r"/\.\.?(/|$)")
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


def parse_url(text: str, base: URL | None = None) -> URL:
    try:
        url = base.join(URL(text)) if base else URL(text.strip())
        origin_of(str(url))
    except ValueError:
        shown = shorten(text.partition("?")[0].rpartition("@")[2][:20])
        raise BlockError(
            f"“{shown}…” is not a web address. One begins with https:// or http:// and a server's name.",
            field="url",
        ) from None
    url = url.with_fragment(None)
    # The library would unescape some characters. That turns a value's ; or = into syntax, and breaks an
    # address that is signed as it is spelled.
    written = urlsplit(text.strip())
    if "%" in written.path and written.path.startswith("/") and not _DOT_SEGMENT.search(written.path):
        url = url.with_path(_escaped(written.path), encoded=True, keep_query=True)
    if written.query:
        return URL(f"{url.with_query(None)}?{_escaped(written.query)}", encoded=True)
    return url


def _escaped(text: str) -> str:
    return quote(_STRAY_PERCENT.sub("%25", text), safe="%!$&'()*+,/:;=?@")


def check_header(name: str, value: str) -> None:
    if not HEADER_NAME.fullmatch(name):
        raise BlockError(f"{shorten(name)!r} cannot be the name of a header.", field="headers")
    if _CONTROL_CHARACTER.search(value):
        raise BlockError(
            f"The header {name} holds a line break or a control character, so nothing was sent.",
            field="headers",
        )


@dataclass(frozen=True)
class Request:
    method: str
    url: URL
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes | None = None

    @property
    def origin(self) -> str:
        return origin_of(str(self.url))

    def header(self, name: str) -> str | None:
        return next((value for key, value in self.headers.items() if key.lower() == name.lower()), None)

    def __str__(self) -> str:
        return f"{self.method} {self.origin}{self.url.raw_path}"


@dataclass(frozen=True, kw_only=True)
class Response:
    request: Request  # the last one after redirects, without its connections' secrets
    status: int
    reason: str
    headers: dict[str, str]  # by lower-case name
    media_type: str
    charset: str | None
    next_link: str | None  # None if the Link header cannot be read
    data: bytes

    def text(self) -> str:
        if self.charset:
            with contextlib.suppress(LookupError):
                return self.data.decode(self.charset, "replace").removeprefix("\ufeff")
        with contextlib.suppress(BlockError):
            if "\0" not in (text := decode_text(self.data)):
                return text
        raise BlockError(
            f"{self.request} answered with {self.media_type}, which is not text. Save it as a file.",
            field="response",
        )

    def json(self) -> Any:
        try:
            return read_json(self.text() if self.charset else self.data) if self.data else None
        except UnreadableError as error:
            raise BlockError(
                f"{self.request} answered with {self.media_type} that cannot be read as JSON. {error}",
                field="response",
            ) from None

    def value(self) -> Any:
        """JSON if the server says that it is, otherwise text."""
        if re.search(r"[/+]json$", self.media_type):
            try:
                return self.json()
            except BlockError:
                if self.status < 400:
                    raise
        return self.text()
