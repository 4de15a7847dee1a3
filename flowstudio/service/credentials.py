"""Moves credentials that were typed into a request's headers or URL out of the graph, into connections."""

import base64
import hmac
import itertools
import re
import secrets
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple
from urllib.parse import unquote, unquote_plus

from flowstudio.blocks.connection_kinds import KINDS, PATH_PLACEHOLDER, origin_of
from flowstudio.blocks.web.curl import read_curl
from flowstudio.blocks.web.headers import is_secret_header, looks_like_credential
from flowstudio.engine.host import BlockError
from flowstudio.graph.models import FlowGraph, FlowNode, PlaceholderNode
from flowstudio.graph.nesting import inner_graph, own_json, with_inner_graph, with_nodes
from flowstudio.graph.values import remembered
from flowstudio.service.access import remap_connections, with_config
from flowstudio.service.connections import Connections
from flowstudio.store.connections import ConnectionRow

_TYPES = ("http.request", "feed.read", "ai.chat")
_SECRET_PARAMETER = re.compile(
    r"(api|access|auth|private|client|app|secret|subscription)[-_]?(key|token|secret)|secret|passw(or)?d",
    re.I,
)
# These also name ordinary values, as in key=name, so only a long value counts.
_MAYBE_SECRET_PARAMETER = re.compile(r"key|token|auth|appid|sig", re.I)
_HINTING_PARAMETER = re.compile(r"jwt|[\w-]*(api[-_]?(key|token)|access[-_]?token|secret|password)", re.I)
_KEY_LENGTH = 12
_USER_INFO = re.compile(r"(?<=://)([^/?#]*)@")
# What follows a colon in the server's place is a port, or else a password whose @ is still to be typed.
_UNFINISHED_PASSWORD = re.compile(r"^([^/]*://[^/?#@:\[{]*:)(?!\d{0,5}\s*([/?#]|$)|\{\{)[^/?#]*")
# Services whose address is itself the key.
_SECRET_PATH = re.compile(
    r"https://(?:hooks\.slack\.com/(?:services|triggers|workflows)/([\w/-]+)"
    r"|discord(?:app)?\.com/api/webhooks/\d+/([\w-]+)|api\.telegram\.org/bot(\d+:[\w-]+))"
)
_CURL = re.compile(r"\W*curl(\.exe)?\s", re.I)
_CURL_CREDENTIAL = re.compile(r"\s(-[a-zA-Z]*[Hub]|--header|--user|--cookie|--oauth2-bearer).*", re.S)
# In text that is no JSON. A value may lack its closing quote.
_PAIRS = (
    re.compile(r'(?<![\w-])([\w-]+)("\s*:\s*")((?:[^"\\\n]|\\.)*)'),
    re.compile(r"""(?<![\w-])([\w-]+)(\\+"\s*:\s*\\+"|'\s*:\s*'|:\s*"|"\s+")([^"'\\\n]*)"""),
)
_OBJECT = r'\s*:\s*\{(?:\}\}(?=[^"\n:,]*")|[^}])*'
# One credential gets one id, in every node and undo step, from which the secret cannot be worked out.
_ID_KEY = secrets.token_bytes(32)


@dataclass(frozen=True)
class Credential:
    row: ConnectionRow
    secret: str = field(repr=False)


class Found(NamedTuple):
    graph: FlowGraph  # without them, naming the connections that they are to become
    credentials: tuple[Credential, ...]


_Typed = tuple[str, dict[str, str], str]  # kind, settings, secret


@remembered
def _found_in(graph: FlowGraph) -> Found | None:
    changes = [_found_in_node(node) for node in graph.nodes]
    if not any(changes):
        return None
    nodes = [change[0] if change else node for change, node in zip(changes, graph.nodes, strict=True)]
    unique = {each.row.id: each for change in changes if change for each in change[1]}
    return Found(with_nodes(graph, nodes), tuple(unique.values()))


def find_credentials(graph: FlowGraph) -> Found:
    """Touches nothing outside the graph. Pass what it finds to `keep_credentials`."""
    return _found_in(graph) or Found(graph, ())


def has_credentials(graph: FlowGraph) -> bool:
    return _found_in(graph) is not None


def without_credentials(graph: FlowGraph) -> FlowGraph:
    """Its requests name connections that do not exist yet, so none runs without its credential by mistake."""
    return find_credentials(graph).graph


def without_half_typed(graph: FlowGraph) -> FlowGraph:
    """For a draft, which is stored between keystrokes, before a password can be told from the rest."""

    def cut(node: FlowNode) -> FlowNode:
        if (inner := inner_graph(node)) is not None:
            return with_inner_graph(node, without_half_typed(inner))
        url = getattr(node.config, "url", None) if node.type in _TYPES else None
        if isinstance(url, str) and (kept := _UNFINISHED_PASSWORD.sub(r"\1", url)) != url:
            return node.replace(config=node.config.replace(url=kept))
        return node

    return with_nodes(graph, [cut(node) for node in graph.nodes])


def text_without_credentials(text: str) -> str:
    """For the draft of JSON that cannot be read yet."""

    def blank(text: str, is_secret: Callable[[str, str], object]) -> str:
        for pattern in _PAIRS:
            text = pattern.sub(
                lambda pair: pair[1] + pair[2] if is_secret(pair[1], pair[3]) else pair[0], text
            )
        return text

    text = re.sub(r'"curl\s(?:[^"\\\n]|\\.)*', lambda command: _CURL_CREDENTIAL.sub("", command[0]), text)
    text = re.sub(
        r"""https?://[^\s"'\\]*""", lambda url: _UNFINISHED_PASSWORD.sub(r"\1", _clean_url(url[0], [])), text
    )
    # Elsewhere than in a query, a name such as "key" is an ordinary setting.
    text = re.sub(f'"query"{_OBJECT}', lambda query: blank(query[0], _from_any_parameter), text)
    text = re.sub(f'"headers"{_OBJECT}', lambda headers: blank(headers[0], _from_any_header), text)
    return blank(text, _from_header)


def lift_credentials(graph: FlowGraph, connections: Connections) -> FlowGraph:
    """Waits for the keychain. A connection that holds the same credential already is used again."""
    return with_kept(graph, keep_credentials(find_credentials(graph).credentials, connections))


def with_kept(graph: FlowGraph, twins: Mapping[str, str]) -> FlowGraph:
    """Without its credentials, given what `keep_credentials` returned for them."""
    graph = without_credentials(graph)
    return remap_connections(graph, twins) if twins else graph


def keep_credentials(credentials: tuple[Credential, ...], connections: Connections) -> dict[str, str]:
    """Waits for the keychain. Returns, by a credential's id, the connection that held it already."""
    twins = {each.row.id: twin for each in credentials if (twin := _twin_of(each, connections))}
    for each in credentials:
        if each.row.id not in twins and each.row.id not in connections.ids():
            numbered = (replace(each.row, name=f"{each.row.name}_{number}") for number in itertools.count(2))
            rows = itertools.chain([each.row], numbered)
            connections.keep(next(row for row in rows if not connections.namesake(row)), each.secret)
    return twins


def _twin_of(credential: Credential, connections: Connections) -> str | None:
    """What the flow left open, such as a server that an expression supplies, may be filled in by now."""
    known = {name: value for name, value in credential.row.settings.items() if value}
    for listed in connections.list():
        if listed.kind == credential.row.kind and known.items() <= listed.settings.items():
            try:
                if connections.reveal(listed.id).secret == credential.secret:
                    return listed.id
            except BlockError:
                continue
    return None


@remembered
def _found_in_node(node: FlowNode) -> tuple[FlowNode, tuple[Credential, ...]] | None:
    if (inner := inner_graph(node)) is not None:
        found = _found_in(inner)
        return found and (with_inner_graph(node, found.graph), found.credentials)
    config = own_json(node).get("config") if node.type in _TYPES else None
    if not isinstance(config, dict):
        return None
    command = config.get("url")
    if isinstance(command, str) and _CURL.match(command) and _CURL_CREDENTIAL.search(command):
        # Typed where it is meant to be pasted. One that cannot be read is cut before its credentials.
        settings = read_curl(command) if node.type == "http.request" else None
        meant = with_config(node, config | (settings or {"url": _CURL_CREDENTIAL.sub("", command)}))
        return _found_in_node(meant) or (meant, ())
    typed: list[_Typed] = []
    clean = dict(config)
    url = config.get("url")
    # A connection for a computed server refuses until it is filled in, and a guess must not stop a flow.
    may_guess = isinstance(url, str) and _origin(_clean_url(url, []))
    from_parameter = _from_any_parameter if may_guess else _from_parameter
    from_header = _from_any_header if may_guess else _from_header
    if isinstance(url, str):
        clean["url"] = url = _clean_url(url, typed, from_parameter)
    for key, read in (("query", from_parameter), ("headers", from_header)):
        if isinstance(pairs := config.get(key), dict):
            taken = {name: each for name, value in pairs.items() if (each := read(name, value))}
            clean[key] = {name: value for name, value in pairs.items() if name not in taken}
            typed += taken.values()
    if not typed:
        return None
    credentials = tuple(_credential(each, _origin(url)) for each in typed)
    earlier = [] if isinstance(node, PlaceholderNode) else clean.get("more_connections", [])
    named = [clean.get("connection"), *earlier, *(each.row.id for each in credentials)]
    clean["connection"], *clean["more_connections"] = dict.fromkeys(
        each for each in named if each and isinstance(each, str)
    )
    return with_config(node, clean), credentials


def _literal(value: Any) -> str:
    text = str(value).strip() if type(value) in (str, int) else ""
    return "" if "{{" in text or "}}" in text else text


def _from_header(name: str, value: Any) -> _Typed | None:
    text = _literal(value)
    if not is_secret_header(name) or text.lower() in ("", "bearer", "basic", "token"):
        return None
    if name.strip().lower() == "authorization" and text.lower().startswith("bearer "):
        return "bearer", {}, text[len("bearer ") :].strip()
    return "header", {"header": name.strip()}, text


def _from_any_header(name: str, value: Any) -> _Typed | None:
    text = _literal(value)
    guessed = text and not is_secret_header(name) and looks_like_credential(name, text)
    return ("header", {"header": name.strip()}, text) if guessed else _from_header(name, value)


def _from_parameter(name: str, value: Any) -> _Typed | None:
    text = _literal(value)
    likely = _MAYBE_SECRET_PARAMETER.fullmatch(name) and len(text) >= _KEY_LENGTH
    return (
        ("query", {"parameter": name}, text)
        if text and (likely or _SECRET_PARAMETER.fullmatch(name))
        else None
    )


def _from_any_parameter(name: str, value: Any) -> _Typed | None:
    text = _literal(value)
    guessed = _HINTING_PARAMETER.fullmatch(name) and len(text) >= _KEY_LENGTH
    return ("query", {"parameter": name}, text) if guessed else _from_parameter(name, value)


def _clean_url(
    url: str, typed: list[_Typed], from_parameter: Callable[[str, Any], _Typed | None] = _from_any_parameter
) -> str:
    if (user := _USER_INFO.search(url)) and "/" not in url[: user.start() - 2] and _literal(user[1]):
        name, _, password = map(unquote, user[1].partition(":"))
        if password:
            typed.append(("basic", {"username": name}, password))
        else:  # the user name is the key
            encoded = base64.b64encode(f"{name}:".encode()).decode()
            typed.append(("header", {"header": "Authorization"}, f"Basic {encoded}"))
        url = url[: user.start()] + url[user.end() :]
    if (path := _SECRET_PATH.match(url.strip())) and len(key := path[path.lastindex or 0]) >= _KEY_LENGTH:
        typed.append(("path", {}, key))
        url = url.replace(key, PATH_PLACEHOLDER, 1)

    def take(pair: re.Match[str]) -> str:
        found = from_parameter(unquote_plus(pair[1]), unquote_plus(pair[2]))
        typed.extend([found] if found else [])
        return "" if found else pair[0]

    rest = re.sub(r"(?<=[?&])([\w%.-]+)=([^&#]*)&?", take, url)
    return url if rest == url else re.sub(r"[?&](?=#|\s*$)", "", rest)


def _origin(url: Any) -> str:
    """Empty where an expression supplies the server. The connection then refuses until it is filled in."""
    try:
        return origin_of(url.strip()) if isinstance(url, str) else ""
    except ValueError:
        return ""


def _credential(typed: _Typed, origin: str) -> Credential:
    kind, given, secret = typed
    digest = hmac.digest(_ID_KEY, repr((typed, origin)).encode(), "sha256")
    row = ConnectionRow(
        id=str(uuid.UUID(bytes=digest[:16], version=4)),
        name=origin.partition("://")[2] or "key",
        kind=kind,
        settings={**KINDS[kind].settings().model_dump(), **given, "origin": origin},
    )
    return Credential(row, secret)
