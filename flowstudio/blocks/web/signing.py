"""Adds a connection's credentials to a request."""

import base64
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING
from urllib.parse import quote, quote_plus, urlencode

from yarl import URL

from flowstudio.blocks.connection_kinds import PATH_PLACEHOLDER, OAuthSettings
from flowstudio.blocks.web.messages import Request, parse_url
from flowstudio.engine.host import BlockError, Connection

if TYPE_CHECKING:
    from flowstudio.blocks.web.client import Client

# A token is given up this long before its end, so that it cannot expire on the way.
TOKEN_MARGIN_SECONDS = 30

_tokens: dict[str, tuple[Connection, str, float]] = {}  # by connection id: as it was, token, good until


def check_destination(connection: Connection, request: Request) -> None:
    origin = connection.settings.get("origin")
    if not origin:
        problem = "does not say which server it is for. Fill in its Server"
    elif origin != request.origin:
        problem = f"is only for {origin}, so nothing was sent to {request.origin}"
    elif request.header("host") is not None:
        problem = "cannot be combined with a Host header, which could lead it to another site"
    elif connection.kind == "path" and PATH_PLACEHOLDER not in request.url.path:
        problem = f"needs {PATH_PLACEHOLDER} in the URL's path, where its key goes"
    else:
        return
    raise BlockError(f"The connection “{connection.name}” {problem}.", field="connection")


async def sign(request: Request, connection: Connection, client: "Client") -> Request:
    name, value, url = "Authorization", connection.secret, request.url
    match connection.kind:
        case "query":
            parameter = connection.settings["parameter"]
            rest = url.without_query_params(parameter) if parameter in url.query else url
            return replace(request, url=rest.extend_query({parameter: value}))
        case "path":
            path = url.raw_path.replace(PATH_PLACEHOLDER, quote(value, safe="/:"), 1)
            return replace(request, url=url.with_path(path, encoded=True, keep_query=True))
        case "header":
            name = connection.settings["header"]
        case "basic":
            value = _basic(connection.settings.get("username", ""), value)
        case "oauth2":
            value = f"Bearer {await access_token(connection, client)}"
        case _:
            value = f"Bearer {value}"
    others = {key: text for key, text in request.headers.items() if key.lower() != name.lower()}
    return replace(request, headers={**others, name: value})


def unsigned(url: URL, connections: Sequence[Connection]) -> URL:
    """A redirect often repeats the path and the query, and so would carry a key along."""
    for connection in connections:
        if connection.kind == "query" and connection.secret in url.query.values():
            url = url.with_query([pair for pair in url.query.items() if pair[1] != connection.secret])
        if connection.kind == "path" and connection.secret in url.path:
            url = url.with_path(url.path.replace(connection.secret, PATH_PLACEHOLDER), keep_query=True)
    return url


def forget_tokens(connections: Sequence[Connection]) -> bool:
    """True if there were any, so that another try would be made with new ones."""
    return bool([each for each in connections if _tokens.pop(each.id, None)])


async def access_token(connection: Connection, client: "Client") -> str:
    known = _tokens.get(connection.id)
    if known is None or known[0] != connection or known[2] < time.time():
        token, seconds = await _request_token(connection, client)
        known = _tokens[connection.id] = (connection, token, time.time() + seconds - TOKEN_MARGIN_SECONDS)
    client.host.hide(known[1])
    return known[1]


async def _request_token(connection: Connection, client: "Client") -> tuple[str, float]:
    settings = OAuthSettings.model_validate(connection.settings)
    form = {"grant_type": "client_credentials", "scope": settings.scope, "audience": settings.audience}
    headers = {"Content-Type": "application/x-www-form-urlencoded", "Accept": "application/json"}
    if settings.send_in == "body":
        form |= {"client_id": settings.client_id, "client_secret": connection.secret}
    else:
        headers["Authorization"] = _basic(quote_plus(settings.client_id), quote_plus(connection.secret))
    body = urlencode({name: value for name, value in form.items() if value}).encode()
    request = Request("POST", parse_url(settings.token_url), headers, body)
    response = await client.exchange(request, shown=request)
    problem = f"The connection “{connection.name}” got no access token."
    if response.status != 200:
        raise BlockError(f"{problem} {client.failure(response)}", field="connection")
    match response.json():
        case {"access_token": str(token), **rest} if token:
            seconds = str(rest.get("expires_in")).partition(".")[0]
            return token, float(seconds) if seconds.isdecimal() else 3600
    raise BlockError(f"{problem} The answer to {request} has none.", field="connection")


def _basic(username: str, password: str) -> str:
    return f"Basic {base64.b64encode(f'{username}:{password}'.encode()).decode()}"
