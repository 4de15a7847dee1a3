"""Takes values out of HTML."""

import re
from collections import Counter
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import urljoin

from pydantic import Field

from flowstudio.blocks.limits import MAX_FILE_BYTES, MEGABYTE
from flowstudio.blocks.pacing import paced
from flowstudio.blocks.text import kind_of, shorten
from flowstudio.blocks.web.request import FAMILY
from flowstudio.engine.context import BlockContext
from flowstudio.engine.declare import block
from flowstudio.engine.host import BlockError
from flowstudio.graph.configs import ActionConfig
from flowstudio.graph.fields import Expression, Mark, Text
from flowstudio.graph.values import Value

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser, LexborNode

# The parsed page takes twenty times the memory of its text.
MAX_HTML_CHARACTERS = 16 * MEGABYTE

# Parsing takes time by the square of the depth, and cannot be stopped.
MAX_HTML_DEPTH = 10_000

# Not those that have no end, or that end by themselves.
_NESTING_TAG = re.compile(
    r"<(/?)(?!(?:a|area|br|col|d[dt]|hr|img|input|li|link|meta|option|p|source|t[dhr]|wbr)[\s/>])"
    r"([a-z][\w-]*+)[^<>]*+(?<!/)>",
    re.IGNORECASE,
)
_BREAKS = "br, p, div, li, td, th, tr, dd, dt, h1, h2, h3, h4, h5, h6"


class PageField(Value):
    name: str = Field("", title="Field", examples=["price"])
    selector: str = Field("", title="CSS selector", description="Empty means the item.", examples=[".price"])
    attribute: str = Field("", description="Empty means the text.", examples=["href"])
    all: bool = Field(False, title="Every match, as a list")


class ExtractConfig(ActionConfig):
    html: Annotated[Expression, Mark.ESSENTIAL] = Field("", title="HTML", examples=["steps.page.body"])
    each: str = Field(
        "", title="One item for each", description="Empty gives one object.", examples=["li.product"]
    )
    fields: Annotated[list[PageField], Mark.ESSENTIAL] = []
    base_url: Annotated[Text, Mark.ADVANCED] = Field(
        "", title="Page address", description="Completes links in href and src."
    )
    must_match: Annotated[bool, Mark.ADVANCED] = Field(
        True, title="Fail if a selector finds nothing", description="That usually means the page has changed."
    )


def parse_html(html: str) -> "LexborHTMLParser":
    from selectolax.lexbor import LexborHTMLParser

    if html.count("<") > MAX_HTML_DEPTH:
        _check_depth(html)
    return LexborHTMLParser(html)


def _check_depth(html: str) -> None:
    unclosed: Counter[str] = Counter()
    depth = 0
    for tag in _NESTING_TAG.finditer(html):
        name, step = tag[2].lower(), -1 if tag[1] else 1
        if unclosed[name] + step >= 0:
            unclosed[name] += step
            depth += step
        if depth > MAX_HTML_DEPTH:
            raise BlockError(f"The HTML is nested more than {MAX_HTML_DEPTH:,} levels deep.")


def text_of(node: "LexborNode") -> str:
    """As a reader sees it: no scripts, and a space where a line would break."""
    if node.tag in ("script", "style"):
        return node.text().strip()
    if node.css_first(f"{_BREAKS}, script, style") is not None:
        node = node.clone()
        node.strip_tags(["script", "style"])
        for broken in node.css(_BREAKS):
            if broken.parent is not None:
                broken.insert_before(" ")
                broken.insert_after(" ")
    return " ".join(node.text().split())


def whole_link(base: str, link: str) -> str:
    try:
        return link and urljoin(base, link)
    except ValueError:  # one broken link must not cost the whole page
        return link


def _select(within: "LexborHTMLParser | LexborNode", selector: str, field: str) -> list["LexborNode"]:
    from selectolax.lexbor import SelectolaxError

    try:
        return list({node.mem_id: node for node in within.css(selector)}.values())
    except SelectolaxError:
        raise BlockError(f"“{shorten(selector)}” is not a CSS selector.", field=field) from None


@block(
    "html.extract",
    title="Extract from HTML",
    family=FAMILY,
    icon="scan-text",
    pure=True,
    heavy=True,
    starter={"fields": [{}]},
    summary=lambda config: shorten(", ".join(field.name for field in config.fields if field.name)),
    keywords=("scrape", "css", "selector", "page", "parse"),
)
def extract(config: ExtractConfig, context: BlockContext) -> Any:
    """Picks text and attributes from a page by CSS selector, as one object or as a list of them."""
    if not isinstance(config.html, str):
        raise BlockError(f"Expected HTML text, but got {kind_of(config.html)}.", field="html")
    if len(config.html) > MAX_HTML_CHARACTERS:
        raise BlockError(f"The page passes the limit of {MAX_HTML_CHARACTERS // MEGABYTE} MB.", field="html")
    page = parse_html(config.html)
    fields = [field for field in config.fields if field.name.strip()]
    unmatched = {field.selector.strip() for field in fields} - {""}
    size = 0

    def value_of(node: "LexborNode", attribute: str) -> str | None:
        nonlocal size
        value = (node.attributes.get(attribute) or "") if attribute else text_of(node)
        size += len(value)
        if size > MAX_FILE_BYTES:  # nested matches repeat each other's text
            raise BlockError(f"The result passes the limit of {MAX_FILE_BYTES // MEGABYTE} MB.")
        if attribute and attribute not in node.attributes:
            return None
        return whole_link(config.base_url, value) if attribute in ("href", "src") else value

    def read(item: "LexborNode", field: PageField) -> Any:
        nodes = _select(item, field.selector, "fields") if field.selector.strip() else [item]
        if nodes:
            unmatched.discard(field.selector.strip())
        wanted = paced(nodes if field.all else nodes[:1], context)
        values = [value_of(node, field.attribute.strip().lower()) for node in wanted]
        return values if field.all else next(iter(values), None)

    items = _select(page, config.each.strip() or "html", "each")
    rows = [{field.name.strip(): read(item, field) for field in fields} for item in paced(items, context)]
    if config.must_match and (unmatched or not items):
        selector, where = (min(unmatched), "fields") if items else (config.each, "each")
        raise BlockError(f"Nothing on the page matches “{shorten(selector)}”.", field=where)
    return rows if config.each.strip() else rows[0]
