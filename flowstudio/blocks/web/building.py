"""Builds a request from a resolved config. Values are encoded, never pasted into text."""

import asyncio
import hashlib
import json
import mimetypes
import uuid
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import aiohttp

from flowstudio.blocks.disk import read_file
from flowstudio.blocks.text import json_text, kind_of
from flowstudio.blocks.web.config import RequestConfig
from flowstudio.blocks.web.messages import Request, parse_url
from flowstudio.engine.context import BlockContext
from flowstudio.engine.host import BlockError
from flowstudio.expressions import to_text

FORM = "application/x-www-form-urlencoded"
JSON = "application/json"
_SET_BY_THE_CLIENT = ("", "content-length", "transfer-encoding", "accept-encoding")


async def build_request(config: RequestConfig, context: BlockContext) -> Request:
    url = parse_url(config.url)
    if query := _pairs(config.query):
        url = url.extend_query(query)
    headers = {
        name.strip(): to_text(value).strip(" \t")
        for name, value in config.headers.items()
        if value is not None and name.strip().lower() not in _SET_BY_THE_CLIENT
    }
    request = Request(config.method, url, headers)
    declared = request.header("content-type")
    if config.body_format == "multipart":
        body, media_type = await _multipart(config)
        declared = None  # the type names the boundary
    elif config.body_format == "file":
        body, media_type = await asyncio.to_thread(_upload, config.file)
    elif config.body is None or config.body == "":
        return request
    else:
        body, media_type = await asyncio.to_thread(_encode, config, declared or "", context)
    others = {name: value for name, value in headers.items() if name.lower() != "content-type"}
    return replace(request, headers={**others, "Content-Type": declared or media_type}, body=body)


def with_idempotency_key(request: Request, config: RequestConfig, execution: str) -> Request:
    wanted = config.idempotency_key and request.method in ("POST", "PATCH")
    if not wanted or request.header("idempotency-key") is not None:
        return request
    key = uuid.UUID(bytes=hashlib.sha256(execution.encode()).digest()[:16], version=4)
    return replace(request, headers={**request.headers, "Idempotency-Key": str(key)})


def _pairs(fields: Any) -> list[tuple[str, str]]:
    if not isinstance(fields, dict):
        raise BlockError(f"A form needs named fields, but the body is {kind_of(fields)}.", field="body")
    return [
        (name, to_text(item))
        for name, value in fields.items()
        for item in (value if isinstance(value, list) else [value])
        if name and item is not None
    ]


def _encode(config: RequestConfig, declared: str, context: BlockContext) -> tuple[bytes, str]:
    body, form = config.body, config.body_format
    if form == "text":
        return to_text(body).encode(), "text/plain; charset=utf-8"
    if form == "form" or (form == "auto" and declared.startswith(FORM) and isinstance(body, dict)):
        return urlencode(_pairs(body)).encode(), FORM
    if not isinstance(body, str):
        return json_text(body, context, indent=False).encode(), JSON
    try:
        if isinstance(json.loads(body), dict | list) or form == "json":
            return body.encode(), JSON
    except (ValueError, RecursionError) as error:
        if form == "json" or declared.partition(";")[0].strip() == JSON:
            raise BlockError(
                f"The body is text that is not valid JSON: {error}. Build it from fields instead.",
                field="body",
            ) from None
    return body.encode(), "text/plain; charset=utf-8"


def _upload(path: str) -> tuple[bytes, str]:
    return read_file(Path(path)), mimetypes.guess_type(path)[0] or "application/octet-stream"


async def _multipart(config: RequestConfig) -> tuple[bytes, str]:
    form = aiohttp.FormData(quote_fields=False, default_to_multipart=True)
    for name, value in _pairs(config.body or {}):
        form.add_field(name, value)
    for name, path in config.files.items():
        if name and path:
            data, media_type = await asyncio.to_thread(_upload, path)
            form.add_field(name, data, filename=Path(path).name, content_type=media_type)
    payload = form()
    return await payload.as_bytes(), payload.content_type
