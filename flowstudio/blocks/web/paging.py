"""Fetches a list page by page. Each page is journaled, so a restart repeats only the one in flight."""

import asyncio
import functools
import hashlib
from dataclasses import replace
from typing import Any

from flowstudio.blocks.limits import MAX_ITEMS, MAX_UNPACKED_BYTES, MEGABYTE
from flowstudio.blocks.text import kind_of, shorten
from flowstudio.blocks.web.building import with_idempotency_key
from flowstudio.blocks.web.client import Client
from flowstudio.blocks.web.config import RequestConfig
from flowstudio.blocks.web.headers import hide_secret_headers
from flowstudio.blocks.web.messages import Request, Response, parse_url
from flowstudio.blocks.web.signing import unsigned
from flowstudio.engine.context import BlockContext
from flowstudio.engine.host import BlockError
from flowstudio.expressions import to_text

# A server that never runs out of pages would otherwise be asked for ever.
MAX_PAGES = 10_000

_ABSENT = object()


async def fetch_pages(
    client: Client, first: Request, config: RequestConfig, context: BlockContext
) -> dict[str, Any]:
    parameter = config.page_parameter.strip() or config.pagination
    position = _start(first, parameter, config)
    items: list[Any] = []
    digests: set[str] = set()
    number = size = 0

    async def fetch(request: Request, number: int) -> dict[str, Any]:
        request = with_idempotency_key(request, config, f"{context.execution_key}#{number}")
        try:
            response = await client.fetch(request, persist=True)
            page = await asyncio.to_thread(_read_page, response, config, number)
        except BlockError as error:
            raise BlockError(f"Page {number}: {error}", field=error.field) from None
        if config.pagination == "link" and page["next"]:
            page["next"] = str(unsigned(parse_url(page["next"], response.request.url), client.connections))
        return page

    while True:
        number += 1
        request = _at(first, position, parameter, config)
        # Named by what it asks for, so that a run which continues with another URL reuses no old page.
        asked = hashlib.sha256(f"{request.url} {config.items_field} {config.next_field}".encode()).hexdigest()
        page = await context.once(f"page {number} {asked[:8]}", functools.partial(fetch, request, number))
        if page["items"] and page["digest"] in digests:
            raise BlockError(
                f"Page {number} has the same items as an earlier one. Check how this server names its pages.",
                field="page_parameter",
            )
        digests.add(page["digest"])
        items += page["items"]
        size += page["size"]
        if len(items) > MAX_ITEMS or size > MAX_UNPACKED_BYTES or number >= MAX_PAGES:
            limits = f"{MAX_PAGES:,} pages, {MAX_ITEMS:,} items or {MAX_UNPACKED_BYTES // MEGABYTE} MB"
            raise BlockError(f"The list passes the limit of {limits}.", field="max_pages")
        position = _after(position, page, config)
        if not position or number == config.max_pages:
            return {"status": page["status"], "headers": page["headers"], "body": items, "pages": number}


def _start(first: Request, parameter: str, config: RequestConfig) -> str:
    if config.pagination in ("cursor", "link"):
        return ""
    given = first.url.query.get(parameter) or str(config.first_page if config.pagination == "page" else 0)
    if not given.isdecimal():
        raise BlockError(f"The parameter {parameter} must be a whole number to count from.", field="query")
    return given


def _at(first: Request, position: str, parameter: str, config: RequestConfig) -> Request:
    if not position:
        return first
    if config.pagination != "link":
        return replace(first, url=first.url.update_query({parameter: position}))
    request = replace(first, url=parse_url(position))
    if request.origin != first.origin:
        raise BlockError(f"The next page is on another server, {request.origin}, and was not fetched.")
    return request


def _after(position: str, page: dict[str, Any], config: RequestConfig) -> str:
    """The position of the next page, or "" if there is none."""
    if config.pagination in ("cursor", "link"):
        stands_still = page["next"] == position and not page["items"]
        return "" if stands_still else str(page["next"])
    step = 1 if config.pagination == "page" else len(page["items"])
    return str(int(position) + step) if page["items"] and not page["last"] else ""


def _read_page(response: Response, config: RequestConfig, number: int) -> dict[str, Any]:
    body = response.json()
    items = [] if body is None else _items(body, config.items_field.strip())
    following: Any = response.next_link
    if following is None and config.pagination == "link" and not config.next_field.strip():
        raise BlockError(
            f"Page {number} has a Link header that cannot be read, so later pages would be lost."
        )
    if config.pagination == "cursor" or config.next_field.strip():
        name = config.next_field.strip() or "next_cursor"
        following = _dig(body, name)
        # A last page may leave the field out. On a first page that says there is more, it is misspelt.
        if following is _ABSENT and number == 1 and (hint := _likely_next(body)):
            raise BlockError(f"The answer has no field “{name}”, but it has “{hint}”.", field="next_field")
        if isinstance(following, dict | list):
            raise BlockError(f"The field “{name}” is {kind_of(following)}.", field="next_field")
    elif config.pagination == "link" and not following and number == 1:
        hint = _likely_next(body)
        if hint and str(_dig(body, hint)).startswith(("http", "/", "?")):
            raise BlockError(f"The answer has no Link header, but it has “{hint}”.", field="next_field")
    # Such servers often answer 404 for a page past the end.
    no_next = config.pagination in ("page", "offset") and _dig(body, "next") is None
    last = no_next or _dig(body, "has_more") is False
    return {
        "status": response.status,
        "headers": hide_secret_headers(response.headers),
        "items": items,
        "next": "" if last or following is _ABSENT or not following else to_text(following),
        "last": last,
        "size": len(response.data),
        "digest": hashlib.sha256(repr(items).encode()).hexdigest()[:16],
    }


def _dig(value: Any, path: str) -> Any:
    if isinstance(value, dict) and path in value:
        return value[path]
    for part in path.split("."):
        if not isinstance(value, dict) or part not in value:
            return _ABSENT
        value = value[part]
    return value


def _likely_next(body: Any) -> str:
    for name, value in body.items() if isinstance(body, dict) else ():
        if isinstance(value, dict):
            if inner := _likely_next(value):
                return f"{name}.{inner}"
        elif value and any(word in name.lower() for word in ("next", "after", "cursor")):
            return str(name)
    return ""


def _items(body: Any, path: str) -> list[Any]:
    lists = [value for value in body.values() if isinstance(value, list)] if isinstance(body, dict) else []
    found = _dig(body, path) if path else lists[0] if len(lists) == 1 else body
    if isinstance(found, list):
        return found
    has = f"has: {shorten(', '.join(body), 200)}" if isinstance(body, dict) else "is not an object"
    problem = f"There is no list at “{path}”" if path else "Say which field holds the items"
    raise BlockError(f"{problem}. The answer {has}.", field="items_field")
