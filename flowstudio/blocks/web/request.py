"""The HTTP request block."""

import asyncio
import re
from pathlib import Path
from typing import Any

from flowstudio.blocks.connection_kinds import web_connections
from flowstudio.blocks.disk import write_file
from flowstudio.blocks.limits import MAX_FILE_BYTES, MAX_UNPACKED_BYTES
from flowstudio.blocks.network import preload
from flowstudio.blocks.text import shorten
from flowstudio.blocks.web.config import RequestConfig
from flowstudio.blocks.web.headers import hide_secret_headers
from flowstudio.engine.context import BlockContext
from flowstudio.engine.declare import block

FAMILY = "Web"

# Parsing less than this takes no longer than handing it to a thread.
_INLINE_BYTES = 32 * 1024


def short_url(url: str) -> str:
    """For a card: without the scheme, and without the parts in which a password may have been typed."""
    return re.sub(r"^\w+://([^/]*@)?|\?(?![^{]*\}\}).*", "", url.strip())


@block(
    "http.request",
    title="HTTP request",
    family=FAMILY,
    icon="globe",
    summary=lambda config: shorten(f"{config.method} {short_url(config.url)}") if config.url else "",
    access=("network",),
    keywords=(
        "api",
        "rest",
        "get",
        "post",
        "fetch",
        "download",
        "upload",
        "curl",
        "url",
        "pages",
        "slack",
        "discord",
        "telegram",
    ),
)
async def request(config: RequestConfig, context: BlockContext) -> dict[str, Any]:
    """Calls a web address. The result has `status`, `headers` and `body`, with JSON parsed."""
    await preload("flowstudio.blocks.web.paging")
    from flowstudio.blocks.web.building import build_request, with_idempotency_key
    from flowstudio.blocks.web.client import open_client, seconds_for
    from flowstudio.blocks.web.paging import fetch_pages

    connections = await web_connections(context, config.connection, *config.more_connections)
    first = await build_request(config, context)
    saving = config.response == "file"
    async with open_client(
        context.host,
        connections,
        seconds=seconds_for(config),
        limit=MAX_UNPACKED_BYTES if saving else MAX_FILE_BYTES,
    ) as client:
        if config.pagination != "none" and not saving:
            return await fetch_pages(client, first, config, context)
        first = with_idempotency_key(first, config, context.execution_key)
        response = await (client.fetch(first) if config.fail_on_status else client.send(first))
    # An error page is no download, and seldom in the format that was asked for.
    form = config.response if response.status < 400 else "auto"
    if form == "file":
        body = await write_file(context, Path(config.save_as), response.data, config.if_exists)
    else:
        read = {"auto": response.value, "json": response.json, "text": response.text}[form]
        body = read() if len(response.data) < _INLINE_BYTES else await asyncio.to_thread(read)
    return {"status": response.status, "headers": hide_secret_headers(response.headers), "body": body}
