"""Tries a connection against its real server, without changing anything there."""

import asyncio

from flowstudio.blocks.connection_kinds import KINDS, PATH_PLACEHOLDER
from flowstudio.blocks.network import preload
from flowstudio.engine.host import BlockError, Connection, Host
from flowstudio.service.masking import Masker

# Someone is watching a button.
TRIAL_SECONDS = 20
# A shorter token could be guessed by anyone who can reach the webhook.
MIN_TOKEN_LENGTH = 16


class _MaskingHost(Host):
    def __init__(self, masker: Masker) -> None:
        super().__init__()
        self.mask, self.hide = masker.mask, masker.hide  # type: ignore[method-assign]


async def trial(connection: Connection, masker: Masker) -> str:
    """What was shown to work. Raises BlockError with what did not."""
    if KINDS[connection.kind].needs_secret and not connection.secret:
        raise BlockError("Fill in the secret.")
    try:
        async with asyncio.timeout(TRIAL_SECONDS):
            match connection.kind:
                case "smtp":
                    return await _mail(connection)
                case "database":
                    return await asyncio.to_thread(_database, connection)
                case "webhook" if len(connection.secret) < MIN_TOKEN_LENGTH:
                    raise BlockError(
                        f"The token is easy to guess. Use {MIN_TOKEN_LENGTH} characters or more."
                    )
                case "webhook":
                    return "The token is ready for senders to use."
            return await _web(connection, _MaskingHost(masker))
    except TimeoutError:
        raise BlockError(f"The server did not answer within {TRIAL_SECONDS} seconds.") from None


async def _mail(connection: Connection) -> str:
    await preload("flowstudio.blocks.messages.smtp")
    from flowstudio.blocks.messages.smtp import signed_in

    async with signed_in(connection):
        verb = "Signed in to" if connection.settings.get("username") else "Connected to"
        return f"{verb} {connection.settings['host']}. No mail was sent."


def _database(connection: Connection) -> str:
    from flowstudio.blocks.databases.postgres import open_postgres

    with open_postgres(connection) as session, session.run("SHOW server_version", ()) as outcome:
        return f"Signed in to PostgreSQL {next(iter(outcome.rows))[0]}."


async def _web(connection: Connection, host: Host) -> str:
    await preload("flowstudio.blocks.web.client")
    from flowstudio.blocks.web.client import open_client
    from flowstudio.blocks.web.messages import Request, parse_url
    from flowstudio.blocks.web.signing import access_token, forget_tokens

    origin, path = connection.settings.get("origin"), connection.settings.get("test_path", "")
    if not origin:
        raise BlockError("Fill in the Server.")
    async with open_client(host, [connection]) as client:
        if connection.kind == "oauth2":
            forget_tokens([connection])
            await access_token(connection, client)
            if not path:
                return "The server issued an access token."
        if connection.kind == "path" and PATH_PLACEHOLDER not in path:
            raise BlockError(f"To test it, fill in a Test path that holds {PATH_PLACEHOLDER}.")
        request = Request("GET", parse_url(path or "/", parse_url(origin)))
        response = await client.send(request)
        if response.status in (401, 403) or response.status >= 500 or (path and response.status >= 400):
            raise client.failure(response)
        client.connections = ()  # the same request again, as a stranger
        if (await client.send(request)).status != response.status:
            return f"{origin} accepted the secret."
    return (
        f"{origin} can be reached, but answers {response.status} with or without the secret."
        " To check the secret, fill in a Test path that needs it."
    )
