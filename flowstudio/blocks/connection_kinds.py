"""The kinds of connection, each with the settings from which its form is generated."""

import re
from dataclasses import dataclass
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from flowstudio.engine.context import BlockContext
from flowstudio.engine.host import BlockError, Connection
from flowstudio.graph.fields import UNFILLED_IS_NONE, Mark

SECRET_VARIABLE = "FLOWSTUDIO_SECRET_"
CONNECTION_VARIABLE = "FLOWSTUDIO_CONNECTION_"
HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
# Stands in a URL for the part of its path that a connection supplies.
PATH_PLACEHOLDER = "~secret~"

_DEFAULT_PORTS = {"http": 80, "https": 443}


def origin_of(url: str) -> str:
    """Scheme, host and port in one spelling. Raises ValueError if `url` is no web address."""
    parts = urlsplit(url)
    if parts.scheme not in _DEFAULT_PORTS or not parts.hostname or re.search(r"[\s{}\\]", parts.netloc):
        raise ValueError("a web address begins with https:// or http://, as in https://api.example.com")
    host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname.encode("idna").decode()
    port = "" if parts.port in (None, _DEFAULT_PORTS[parts.scheme]) else f":{parts.port}"
    return f"{parts.scheme}://{host}{port}"


def _as_origin(text: str) -> str:
    return text and origin_of(text if "://" in text else f"https://{text}")


def _web_address(text: str) -> str:
    if text and origin_of(text) and urlsplit(text).password:
        raise ValueError("the address must not hold a password")
    return text


def _header_name(text: str) -> str:
    if text and not HEADER_NAME.fullmatch(text):
        raise ValueError("a header's name has only letters, digits and dashes")
    return text


def _host_name(text: str) -> str:
    if re.search(r"[\s@]|://", text):
        raise ValueError("give only the server's name, without a scheme, user or password")
    return text


Required = Annotated[str, Mark.ESSENTIAL]
HostName = Annotated[Required, AfterValidator(_host_name)]
Port = Annotated[Annotated[int, Field(ge=1, le=65535)] | None, UNFILLED_IS_NONE]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, str_strip_whitespace=True)


class TlsSettings(Settings):
    ca_file: Annotated[str, Mark.ADVANCED] = Field(
        "", title="Certificate file", description="For a server that a private authority has signed."
    )


class WebSettings(TlsSettings):
    origin: Annotated[Required, AfterValidator(_as_origin)] = Field(
        "",
        title="Server",
        description="The secret is sent to this server and to no other.",
        examples=["https://api.example.com"],
    )
    test_path: Annotated[str, Mark.ADVANCED] = Field(
        "", description="What Test fetches. Choose a page that needs the secret.", examples=["/v1/me"]
    )


class BasicSettings(WebSettings):
    username: str = Field("", title="User name")


class HeaderSettings(WebSettings):
    header: Annotated[Required, AfterValidator(_header_name)] = "X-API-Key"


class QuerySettings(WebSettings):
    parameter: Required = "api_key"


class OAuthSettings(WebSettings):
    token_url: Annotated[Required, AfterValidator(_web_address)] = Field(
        "", title="Token URL", examples=["https://login.example.com/oauth/token"]
    )
    scope: str = Field("", examples=["orders.read"])
    client_id: Required = Field("", title="Client ID")
    audience: Annotated[str, Mark.ADVANCED] = ""
    send_in: Annotated[Literal["header", "body"], Mark.ADVANCED] = Field("header", title="Send the secret in")


class SmtpSettings(TlsSettings):
    host: HostName = Field("", title="Server", examples=["smtp.example.com"])
    security: Literal["starttls", "tls", "none"] = Field(
        "starttls", description="With none, a password goes only to a server on this computer."
    )
    port: Port = Field(None, description="Empty means 587, 465 or 25, to match the security.")
    sender: str = Field("", title="From", examples=["Reports <reports@example.com>"])
    username: str = Field("", title="User name")


class DatabaseSettings(TlsSettings):
    host: HostName = Field("", title="Server", examples=["db.example.com"])
    port: Port = Field(None, examples=["5432"])
    database: Required = ""
    security: Literal["auto", "verify", "encrypt", "none"] = Field(
        "auto", description="Auto requires verified TLS, except from a server on this computer."
    )
    username: Required = Field("", title="User name")


@dataclass(frozen=True)
class ConnectionKind:
    title: str
    settings: type[Settings]
    secret_title: str
    needs_secret: bool = True


KINDS = {
    "bearer": ConnectionKind("Bearer token", WebSettings, "Token"),
    "basic": ConnectionKind("User name and password", BasicSettings, "Password"),
    "header": ConnectionKind("Key in a header", HeaderSettings, "Key"),
    "query": ConnectionKind("Key in the query", QuerySettings, "Key"),
    "path": ConnectionKind("Key in the path", WebSettings, f"What {PATH_PLACEHOLDER} stands for"),
    "oauth2": ConnectionKind("OAuth2 client credentials", OAuthSettings, "Client secret"),
    "smtp": ConnectionKind("Mail server (SMTP)", SmtpSettings, "Password", needs_secret=False),
    "database": ConnectionKind("PostgreSQL database", DatabaseSettings, "Password", needs_secret=False),
    "webhook": ConnectionKind("Webhook token", Settings, "Token"),
}
WEB_KINDS = tuple(name for name, kind in KINDS.items() if issubclass(kind.settings, WebSettings))


async def connection_of(context: BlockContext, connection_id: str, kinds: tuple[str, ...]) -> Connection:
    connection = await context.host.connection(connection_id)
    if connection.kind not in kinds:
        raise BlockError(
            f"This block cannot use “{connection.name}”, which is a {connection.kind} connection.",
            field="connection",
        )
    return connection


async def web_connections(context: BlockContext, *connection_ids: str) -> list[Connection]:
    return [await connection_of(context, each, WEB_KINDS) for each in connection_ids if each]
