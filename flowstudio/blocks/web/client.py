"""Sends requests. A connection's secret is added here, hop by hop, and only for its own origin."""

import asyncio
import contextlib
import time
import urllib.request
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, replace
from email.utils import parsedate_to_datetime
from http.cookies import BaseCookie, CookieError

import aiohttp
from yarl import URL

from flowstudio.blocks.limits import MAX_FILE_BYTES, MEGABYTE
from flowstudio.blocks.moments import duration_text
from flowstudio.blocks.network import is_this_computer, tls_context, why_unreachable
from flowstudio.blocks.text import shorten
from flowstudio.blocks.web import compression, signing
from flowstudio.blocks.web.headers import is_secret_header, looks_like_credential
from flowstudio.blocks.web.messages import Request, Response, check_header, parse_url
from flowstudio.engine.host import BlockError, Connection, Host
from flowstudio.graph.configs import ActionConfig

SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
# A server that never answers would otherwise hold its run for ever. A step's own timeout replaces this.
DEFAULT_SECONDS = 120
CONNECT_SECONDS = 30
# Two pages that point at each other would otherwise be fetched for ever.
MAX_REDIRECTS = 10
# A run that waits in place looks hung, so a longer pause fails with a message instead.
MAX_PAUSE_SECONDS = 120
MAX_REPEATS = 4
FIRST_PAUSE_SECONDS = 0.5


class Unreachable(BlockError):
    pass


class _NotResent(aiohttp.ClientError):
    pass


async def _send_once(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """After these errors aiohttp would resend a PUT or DELETE, which may have had its effect."""
    try:
        return await send(request)
    except aiohttp.ClientConnectorError:
        raise  # nothing was sent
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise _NotResent from error


class _Cookies(aiohttp.CookieJar):
    """Returns a cookie as it was spelled. aiohttp would put quotes around one that holds a / or an =."""

    def filter_cookies(self, request_url: URL) -> BaseCookie[str]:  # type: ignore[override]
        spellings = {(cookie.key, cookie.value): cookie.coded_value for cookie in self}
        chosen = super().filter_cookies(request_url)
        for cookie in chosen.values():
            with contextlib.suppress(CookieError, KeyError):
                cookie.set(cookie.key, cookie.value, spellings[cookie.key, cookie.value])
        return chosen


@dataclass(kw_only=True)
class Client:
    session: aiohttp.ClientSession
    host: Host
    connections: Sequence[Connection]
    limit: int

    async def fetch(self, request: Request, *, persist: bool = False) -> Response:
        """Comes back when the server asks for that, and fails on a status of 400 and above.

        With `persist`, it also repeats a safe request that failed in a way which tends to pass.
        """
        safe = request.method in SAFE_METHODS
        repeats = 0
        while True:
            may_repeat = repeats < MAX_REPEATS
            pause = FIRST_PAUSE_SECONDS * 2**repeats
            try:
                response = await self.send(request)
            except Unreachable:
                if not (persist and safe and may_repeat):
                    raise
            else:
                if response.status < 400:
                    return response
                passing = response.status == 429 or (safe and response.status >= 500)
                asked = _retry_after(response)
                if passing and asked is not None and asked > MAX_PAUSE_SECONDS:
                    raise self.failure(response, f" It asks to wait {duration_text(round(asked) * 1000)}.")
                if not (passing and may_repeat and (persist or asked is not None)):
                    raise self.failure(response, f" It was tried {repeats + 1} times." if repeats else "")
                pause = pause if asked is None else asked
            repeats += 1
            await asyncio.sleep(pause)

    def failure(self, response: Response, remark: str = "") -> BlockError:
        # Masked before it is cut short, because half a secret would no longer be recognized.
        said = shorten(self.host.mask(response.data[: 64 * 1024].decode(errors="replace")), 300)
        status = f"{response.status} {response.reason}".strip()
        return BlockError(f"{response.request} answered {status}.{remark}{f' It said: {said}' * bool(said)}")

    async def send(self, request: Request) -> Response:
        """One request, with its redirects, whatever the status."""
        for connection in self.connections:
            signing.check_destination(connection, request)
        response = await self._follow(request)
        if response.status == 401 and signing.forget_tokens(self.connections):
            response = await self._follow(request)
        return response

    async def _follow(self, first: Request) -> Response:
        request, connections = first, self.connections
        for _ in range(MAX_REDIRECTS + 1):
            signed = request
            for connection in connections:
                signed = await signing.sign(signed, connection, self)
            response = await self.exchange(signed, shown=request)
            if response.status not in (301, 302, 303, 307, 308) or "location" not in response.headers:
                return response
            request = _redirected(request, response)
            request = replace(request, url=signing.unsigned(request.url, self.connections))
            if request.origin != first.origin:
                connections = ()
                harmless = {
                    name: value
                    for name, value in request.headers.items()
                    if not (is_secret_header(name) or looks_like_credential(name, value))
                }
                request = replace(request, headers=harmless)
        raise BlockError(f"{first} was redirected more than {MAX_REDIRECTS} times.", field="url")

    async def exchange(self, request: Request, *, shown: Request) -> Response:
        local = is_this_computer(request.url.host or "")
        proxy = None if local else await asyncio.to_thread(_proxy_for, request.url)
        if proxy is None or proxy.scheme in ("http", "https"):
            return await self._exchange(request, shown, proxy)
        try:  # many a local proxy takes both on one port
            return await self._exchange(request, shown, proxy.with_scheme("http"))
        except Unreachable as error:
            remark = "This computer's proxy is a SOCKS proxy, which works only if it also speaks HTTP."
            raise Unreachable(f"{error} {remark}", field="url") from None

    async def _exchange(self, request: Request, shown: Request, proxy: URL | None) -> Response:
        for name, value in request.headers.items():
            check_header(name, value)
        ca_file = next(filter(None, (each.settings.get("ca_file") for each in self.connections)), "")
        secure = request.url.scheme == "https"
        try:
            async with self.session.request(
                request.method,
                request.url,
                headers=request.headers,
                data=request.body,
                allow_redirects=False,
                middlewares=() if request.method in SAFE_METHODS else (_send_once,),
                ssl=await asyncio.to_thread(tls_context, ca_file) if secure else True,
                proxy=proxy,
            ) as answer:
                return Response(
                    request=shown,
                    status=answer.status,
                    reason=_readable(answer.reason or ""),
                    headers={
                        k.lower(): _readable(", ".join(answer.headers.getall(k))) for k in answer.headers
                    },
                    media_type=answer.content_type,
                    charset=answer.charset,
                    next_link=_next_link(answer),
                    data=await self._read(answer, shown),
                )
        except aiohttp.ConnectionTimeoutError:
            problem = f"the server accepted no connection within {duration_text(CONNECT_SECONDS * 1000)}"
            raise Unreachable(f"{shown} failed: {problem}.", field="url") from None
        except TimeoutError:
            raise BlockError(f"{shown} timed out. Set a longer Timeout to wait for it.") from None
        except aiohttp.ClientSSLError as error:
            raise BlockError(f"{shown} failed: {why_unreachable(error)}.", field="url") from None
        except aiohttp.ClientHttpProxyError as error:
            raise BlockError(f"{shown} failed: the proxy answered {error.status}.", field="url") from None
        except aiohttp.ClientResponseError:
            raise BlockError(f"{shown} failed: the answer is not valid HTTP.", field="url") from None
        except _NotResent:
            problem = "the connection was lost. The server may have acted on it, so it was not sent again"
            raise Unreachable(f"{shown} failed: {problem}.", field="url") from None
        except (aiohttp.ServerDisconnectedError, aiohttp.ClientPayloadError, *compression.DAMAGE):
            # Not in the error's own words, which may quote the headers, cookies and all.
            raise Unreachable(f"{shown} failed: the answer was cut off or damaged.", field="url") from None
        except aiohttp.ClientProxyConnectionError as error:
            problem = f"the proxy {error.host}:{error.port} cannot be used: {why_unreachable(error)}"
            raise Unreachable(f"{shown} failed: {problem}.", field="url") from None
        except ValueError as error:
            raise BlockError(f"{shown} cannot be sent: {error}") from None
        except (aiohttp.ClientError, OSError) as error:
            raise Unreachable(f"{shown} failed: {why_unreachable(error)}.", field="url") from None

    async def _read(self, answer: aiohttp.ClientResponse, request: Request) -> bytes:
        too_large = BlockError(f"The answer to {request} passes the limit of {self.limit // MEGABYTE} MB.")
        if request.method != "HEAD" and (answer.content_length or 0) > self.limit:
            raise too_large
        chunks, size = [], 0
        async for chunk in answer.content.iter_chunked(MEGABYTE):
            size += len(chunk)
            if size > self.limit:
                raise too_large
            chunks.append(chunk)
        data, encoding = b"".join(chunks), answer.headers.get("Content-Encoding", "").lower()
        if data and encoding in compression.NOT_OFFERED:
            raise BlockError(f"The answer to {request} is compressed with {encoding}, which cannot be read.")
        if data and encoding in compression.OFFERED:
            data = await asyncio.to_thread(compression.unpack, data, encoding, self.limit + 1)
        if len(data) > self.limit:
            raise too_large
        return data


def _next_link(answer: aiohttp.ClientResponse) -> str | None:
    try:
        # A link may have several relations, as in rel="next last".
        found = (link["url"] for names, link in answer.links.items() if "next" in names.lower().split())
        return str(next(found, ""))
    except ValueError:
        return None  # the request was delivered, so only paging may fail for this


def seconds_for(config: ActionConfig, default: float = DEFAULT_SECONDS) -> float | None:
    return None if config.timeout else default


@contextlib.asynccontextmanager
async def open_client(
    host: Host,
    connections: Sequence[Connection] = (),
    *,
    seconds: float | None = DEFAULT_SECONDS,
    limit: int = MAX_FILE_BYTES,
) -> AsyncIterator[Client]:
    """Proxies are looked up here, since aiohttp's `trust_env` would also send the passwords in .netrc."""
    async with aiohttp.ClientSession(
        timeout=aiohttp.ClientTimeout(total=seconds, sock_connect=CONNECT_SECONDS),
        headers={"User-Agent": "FlowStudio", "Accept-Encoding": ", ".join(compression.OFFERED)},
        auto_decompress=False,
        skip_auto_headers=("Content-Type",),  # an empty POST would claim to be binary, which servers refuse
        cookie_jar=_Cookies(unsafe=True),  # or a server named by its address gets no cookies back
        max_field_size=64 * 1024,  # real servers send security policies longer than the default
    ) as session:
        yield Client(session=session, host=host, connections=connections, limit=limit)


def _proxy_for(url: URL) -> URL | None:
    given = urllib.request.getproxies().get(url.scheme)
    # An exception may name a port, while macOS would match its patterns against the port too.
    if not given or any(map(urllib.request.proxy_bypass, (url.host or "", f"{url.host}:{url.port}"))):
        return None
    with contextlib.suppress(ValueError):
        proxy = URL(given if "://" in given else f"http://{given}")
        if proxy.host and proxy.scheme.startswith(("http", "socks")):
            return proxy
    # The setting is not quoted, since it may hold a password.
    raise BlockError(f"This computer's proxy for {url.scheme} is not of the form http://host:port.")


def _readable(text: str) -> str:
    """aiohttp keeps bytes that are not UTF-8 as lone surrogates, which cannot be stored."""
    return text.encode(errors="surrogateescape").decode(errors="replace")


def _redirected(request: Request, response: Response) -> Request:
    url = parse_url(response.headers["location"], request.url)
    becomes_get = request.method != "HEAD" if response.status == 303 else request.method == "POST"
    if response.status in (307, 308) or not becomes_get:
        return replace(request, url=url)
    if response.status == 301:
        # Browsers go on with a GET, which would report success although the data never arrived.
        moved = Request(request.method, url)
        raise BlockError(f"{request} has moved. Change the URL, to send {moved}.", field="url")
    headers = {k: v for k, v in request.headers.items() if not k.lower().startswith("content-")}
    return Request("GET", url, headers)


def _retry_after(response: Response) -> float | None:
    text = response.headers.get("retry-after", "").strip()
    try:
        seconds = float(text) if text[:1].isdigit() else parsedate_to_datetime(text).timestamp() - time.time()
    except ValueError:
        return None
    return min(max(seconds, 0), 1e9)
