"""Receives webhooks. What a request leads to is up to the `Endpoint` that its path names."""

import asyncio
import hmac
import logging
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl

from aiohttp import web
from aiohttp.http import HttpProcessingError
from multidict import MultiDict, MultiMapping

from flowstudio.graph.json_text import UnreadableError, load_json
from flowstudio.service.replies import Refused, Reply

log = logging.getLogger(__name__)
# The error for a malformed request quotes it, token and all. Its sender is told, and that is enough.
log.addFilter(lambda record: not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError)))

# A body is parsed in memory and stored with its run, so one large upload could stall or fill the machine.
MAX_BODY_BYTES = 5 * 1024 * 1024
# A body of nothing but separators would take seconds to parse.
MAX_FORM_FIELDS = 1_000
# A sender that never finishes its body would otherwise hold its connection and buffer for ever.
BODY_SECONDS = 60

TOKEN_HEADER = "X-Webhook-Token"
_SECRET_HEADER_WORDS = ("auth", "cookie", "token", "secret", "api-key", "apikey", "password", "credential")


@dataclass(frozen=True, kw_only=True)
class Endpoint:
    token: str = field(repr=False)
    # Takes the run's input and the sender's idempotency key. It returns once the request is stored.
    accept: Callable[[dict[str, Any], str], Awaitable[Reply]]


# Takes a URL's path, and gives what listens there by method.
FindEndpoints = Callable[[str], Awaitable[Mapping[str, Endpoint]]]


class WebhookServer:
    def __init__(self, find: FindEndpoints) -> None:
        self._find = find
        self._runner: web.AppRunner | None = None

    async def start(self, host: str, port: int) -> int:
        """The port, which is chosen freely if 0 is given. Raises OSError if it cannot be had."""
        app = web.Application(client_max_size=MAX_BODY_BYTES)
        app.router.add_route("*", "/{path:.*}", self._handle)
        # An access log would hold the tokens that senders put in the URL.
        runner = web.AppRunner(app, access_log=None, logger=log, shutdown_timeout=2)
        await runner.setup()
        try:
            await web.TCPSite(runner, host, port, backlog=1024).start()
        except OSError:
            await runner.cleanup()
            raise
        self._runner = runner
        return int(runner.addresses[0][1])

    async def stop(self) -> None:
        if self._runner:
            await self._runner.cleanup()

    async def _handle(self, request: web.Request) -> web.Response:
        try:
            endpoint = await self._authorize(request)
            received = await _read(request)
            reply = await endpoint.accept(received, request.headers.get("Idempotency-Key", ""))
        except Refused as refusal:
            reply = refusal.reply
        headers, body = reply.encode()
        return web.Response(status=reply.status, headers=headers, body=body)

    async def _authorize(self, request: web.Request) -> Endpoint:
        endpoints = await self._find(request.path.rstrip("/"))
        if not endpoints:
            raise Refused(404, "No active flow listens here.")
        if request.method not in endpoints:
            allowed = ", ".join(sorted(endpoints))
            raise Refused(405, f"This webhook takes {allowed}.", {"Allow": allowed})
        endpoint = endpoints[request.method]
        scheme, _, bearer = request.headers.get("Authorization", "").partition(" ")
        offered = (
            bearer.strip() if scheme.lower() == "bearer" else "",
            request.headers.get(TOKEN_HEADER, ""),
            request.query.get("token", ""),
        )
        expected = endpoint.token.encode()
        if not any(
            token and hmac.compare_digest(token.encode(errors="replace"), expected) for token in offered
        ):
            raise Refused(401, "The token is missing or wrong.", {"WWW-Authenticate": "Bearer"})
        return endpoint


async def _read(request: web.Request) -> dict[str, Any]:
    too_large = Refused(
        413, f"The body is larger than {MAX_BODY_BYTES // 1024**2} MB, or has too many fields."
    )
    if (request.content_length or 0) > MAX_BODY_BYTES:
        raise too_large
    try:
        async with asyncio.timeout(BODY_SECONDS):
            body = await _body(request)
        query = _form(request.rel_url.raw_query_string.encode(errors="surrogateescape"), None)
    except web.HTTPRequestEntityTooLarge:
        raise too_large from None
    except TimeoutError:
        raise Refused(408, "The body took too long to arrive.") from None
    except (UnreadableError, ValueError, LookupError, web.RequestPayloadError, ConnectionError) as error:
        raise Refused(400, f"The request could not be read. {error}") from None
    return {
        "method": request.method,
        "path": request.path,
        "query": {name: value for name, value in query.items() if name != "token"},
        "headers": {
            name.lower(): ", ".join(request.headers.getall(name)).encode(errors="replace").decode()
            for name in request.headers
            if not any(word in name.lower() for word in _SECRET_HEADER_WORDS)
        },
        "body": body,
    }


async def _body(request: web.Request) -> Any:
    if request.content_type == "multipart/form-data":
        try:
            return _fields(await request.post())
        except (HttpProcessingError, RuntimeError):
            raise ValueError("A part of the form has a wrong header or an unknown encoding.") from None
    data = await request.read()
    if not data:
        return None
    is_form = request.content_type == "application/x-www-form-urlencoded"
    # `curl -d '{"n": 1}'` calls its JSON a form, and no real form begins with a bare bracket.
    if request.content_type.endswith("json") or (is_form and data.lstrip().startswith((b"{", b"["))):
        return await asyncio.to_thread(load_json, data)
    if is_form and data.count(b"&") >= MAX_FORM_FIELDS:
        raise web.HTTPRequestEntityTooLarge(MAX_FORM_FIELDS, data.count(b"&"))
    return _form(data.rstrip(), request.charset) if is_form else await request.text()


def _form(data: bytes, charset: str | None) -> dict[str, Any]:
    """aiohttp would put U+FFFD for what it cannot decode. A form from an older page names no charset."""

    def text(part: str) -> str:
        raw = part.encode("latin-1")
        try:
            return raw.decode(charset or "utf-8")
        except UnicodeDecodeError as error:
            is_cut_off_utf8 = error.reason == "unexpected end of data" and not raw[: error.start].isascii()
            if charset or is_cut_off_utf8:
                raise
        return raw.decode("cp1252")

    pairs = parse_qsl(data.decode("latin-1"), keep_blank_values=True, encoding="latin-1")  # byte for byte
    return _fields(MultiDict((text(name), text(value)) for name, value in pairs))


def _fields(pairs: MultiMapping[Any]) -> dict[str, Any]:
    """A name that is given several times gets a list."""
    found: dict[str, list[str]] = {}
    for name, value in pairs.items():
        if isinstance(value, bytes | bytearray):  # a field whose own type is not text/*, such as JSON
            value = value.decode()
        if not isinstance(value, str):
            raise Refused(415, "A webhook takes JSON, form fields or text, but no files.")
        found.setdefault(name, []).append(value)
    return {name: values[0] if len(values) == 1 else values for name, values in found.items()}
