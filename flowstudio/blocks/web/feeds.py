"""Reads RSS and Atom feeds into one shape."""

import asyncio
import contextlib
from datetime import UTC
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from flowstudio.blocks.connection_kinds import web_connections
from flowstudio.blocks.limits import MEGABYTE
from flowstudio.blocks.moments import moment_text, read_moment
from flowstudio.blocks.network import preload
from flowstudio.blocks.text import shorten
from flowstudio.blocks.web.config import MoreConnections, WebConnection
from flowstudio.blocks.web.pages import parse_html, text_of, whole_link
from flowstudio.blocks.web.request import FAMILY, short_url
from flowstudio.blocks.xml_text import parse_xml
from flowstudio.engine.context import BlockContext
from flowstudio.engine.declare import block
from flowstudio.engine.host import BlockError
from flowstudio.graph.configs import ActionConfig
from flowstudio.graph.fields import Mark, Url

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

# Every entry's text is parsed as HTML and kept twice, so a larger feed would hold a run for minutes.
MAX_FEED_BYTES = 32 * MEGABYTE

_OWN_NAMESPACES = ("", "{http://www.w3.org/2005/Atom}", "{http://purl.org/rss/1.0/}")
_DUBLIN_CORE = "{http://purl.org/dc/elements/1.1/}"
_CONTENT = "{http://purl.org/rss/1.0/modules/content/}encoded"
_ACCEPT = "application/atom+xml, application/rss+xml, application/xml;q=0.9, */*;q=0.8"


class FeedConfig(ActionConfig):
    url: Annotated[Url, Mark.ESSENTIAL] = Field("", title="URL", examples=["https://example.com/feed.xml"])
    connection: WebConnection = Field("", description="Only for a private feed.")
    more_connections: MoreConnections = []


def _children(parent: "Element", *names: str) -> list["Element"]:
    """In the order of the names."""
    tags = [space + name for name in names for space in _OWN_NAMESPACES]
    return [child for tag in tags for child in parent if child.tag == tag]


def _text(parent: "Element", *names: str) -> str:
    return next(filter(None, ("".join(child.itertext()).strip() for child in _children(parent, *names))), "")


def _plain(parent: "Element", *names: str) -> str:
    """RSS descriptions hold HTML; elsewhere an element says so itself."""
    for child in _children(parent, *names):
        if text := "".join(child.itertext()).strip():
            is_html = child.get("type") == "html" or child.tag.endswith(("description", "encoded"))
            body = parse_html(text).body if is_html else None
            return " ".join(text.split()) if body is None else text_of(body)
    return ""


def _link(parent: "Element", base: str) -> str:
    links = (each.get("href") for each in _children(parent, "link") if each.get("rel") in (None, "alternate"))
    return whole_link(base, _text(parent, "link") or next(filter(None, links), ""))


def _item(entry: "Element", base: str) -> dict[str, Any]:
    date = _text(entry, "published", "pubDate", f"{_DUBLIN_CORE}date", "updated")
    published = None
    with contextlib.suppress(BlockError):  # one odd date must not cost the whole feed
        published = moment_text(read_moment(date, UTC, field="url"))
    title, link = _plain(entry, "title"), _link(entry, base)
    summary = _plain(entry, "summary", "description", "content", _CONTENT)
    named = (_text(author, "name") for author in _children(entry, "author"))
    return {
        "id": _text(entry, "id", "guid") or link or f"{title or summary} {date}".strip(),
        "title": title,
        "link": link,
        "published": published,
        "author": next(filter(None, named), "") or _text(entry, f"{_DUBLIN_CORE}creator", "author"),
        "summary": summary,
        "content": _text(entry, _CONTENT, "content", "description", "summary"),
    }


def parse_feed(data: bytes, base: str) -> dict[str, Any]:
    advice = "This is not an RSS or Atom feed."
    try:
        root = parse_xml(data)
    except BlockError as error:
        raise BlockError(f"{advice} {error}", field="url") from None
    if (name := root.tag.rpartition("}")[2]) not in ("rss", "feed", "RDF"):
        raise BlockError(f"{advice} It begins with <{shorten(name)}>.", field="url")
    channel = next(iter(_children(root, "channel")), root)
    entries = _children(channel, "item", "entry") or _children(root, "item")
    items = [_item(entry, base) for entry in entries]
    return {"title": _plain(channel, "title"), "link": _link(channel, base), "items": items}


@block(
    "feed.read",
    title="Read feed",
    harmless=True,
    family=FAMILY,
    icon="rss",
    summary=lambda config: shorten(short_url(config.url)),
    access=("network",),
    keywords=("rss", "atom", "news", "blog"),
)
async def read(config: FeedConfig, context: BlockContext) -> dict[str, Any]:
    """Reads an RSS or Atom feed. Its `items` have `id`, `title`, `link`, `published` and `summary`."""
    await preload("flowstudio.blocks.web.client")
    from flowstudio.blocks.web.client import open_client, seconds_for
    from flowstudio.blocks.web.messages import Request, parse_url

    connections = await web_connections(context, config.connection, *config.more_connections)
    request = Request("GET", parse_url(config.url), {"Accept": _ACCEPT})
    async with open_client(
        context.host, connections, seconds=seconds_for(config), limit=MAX_FEED_BYTES
    ) as web:
        response = await web.fetch(request)
    return await asyncio.to_thread(parse_feed, response.data, str(response.request.url))
