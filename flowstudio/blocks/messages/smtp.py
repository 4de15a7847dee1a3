"""Composes mail and hands it to a server."""

import asyncio
import contextlib
import hashlib
import mimetypes
import re
from collections.abc import AsyncIterator
from email import policy
from email.errors import NonASCIILocalPartDefect, ObsoleteHeaderDefect
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import formatdate
from pathlib import Path
from typing import Any

import aiosmtplib

from flowstudio.blocks.connection_kinds import SmtpSettings
from flowstudio.blocks.disk import read_file
from flowstudio.blocks.limits import MEGABYTE
from flowstudio.blocks.messages import EmailConfig
from flowstudio.blocks.network import is_this_computer, tls_context, why_unreachable
from flowstudio.blocks.text import kind_of, shorten
from flowstudio.engine.context import BlockContext
from flowstudio.engine.host import BlockError, Connection

# A server that stops answering would otherwise hold its run for ever.
COMMAND_SECONDS = 120
# Few servers take more, and most say so only after the whole upload.
MAX_MAIL_BYTES = 35 * MEGABYTE
# Servers refuse more in one mail, and parsing a whole table of addresses takes seconds.
MAX_ADDRESS_CHARACTERS = 20_000

_PORTS = {"starttls": 587, "tls": 465, "none": 25}
_POLICY = policy.SMTP.clone(cte_type="7bit")
_LINE_BREAK = re.compile(r"[\x00-\x08\x0a-\x1f\x7f\x85\u2028\u2029]")
_SEMICOLON_OUTSIDE_QUOTES = re.compile(r'("(?:[^"\\]|\\.)*")|;')


@contextlib.asynccontextmanager
async def signed_in(connection: Connection, *, is_timed: bool = False) -> AsyncIterator[aiosmtplib.SMTP]:
    """A caller that `is_timed` has a limit of its own, which may be longer than the one for a command."""
    settings = SmtpSettings.model_validate(connection.settings)
    port = settings.port or _PORTS[settings.security]
    where = f"The mail server {settings.host}:{port}"
    if settings.username and settings.security == "none" and not is_this_computer(settings.host):
        raise BlockError(f"{where} would get the password unencrypted. Choose TLS.", field="connection")
    server = aiosmtplib.SMTP(
        hostname=settings.host,
        port=port,
        use_tls=settings.security == "tls",
        start_tls=settings.security == "starttls",
        tls_context=await asyncio.to_thread(tls_context, settings.ca_file),
        timeout=None if is_timed else COMMAND_SECONDS,
    )
    try:
        await server.connect()
        await (server.login(settings.username, connection.secret) if settings.username else server.noop())
        yield server
        with contextlib.suppress(aiosmtplib.SMTPException):  # the mail has been accepted by now
            await server.quit(timeout=2)
    except aiosmtplib.SMTPAuthenticationError as error:
        raise BlockError(f"{where} refused the user name or password: {error.message}") from None
    except aiosmtplib.SMTPRecipientRefused as error:
        raise BlockError(f"{where} refused {error.recipient}, so nothing was sent: {error.message}") from None
    except aiosmtplib.SMTPResponseException as error:
        raise BlockError(f"{where} answered {error.code}: {error.message}") from None
    except (aiosmtplib.SMTPException, OSError) as error:
        raise BlockError(f"{where} cannot be used: {why_unreachable(error)}.", field="connection") from None
    finally:
        server.close()


async def send(config: EmailConfig, connection: Connection, context: BlockContext) -> dict[str, Any]:
    settings = SmtpSettings.model_validate(connection.settings)
    # The same after a crash, so that mail programs show a repeated mail once.
    mark = hashlib.sha256(context.execution_key.encode()).hexdigest()[:32]
    message_id, sender, recipients, data = await asyncio.to_thread(_compose, config, settings, mark)
    async with signed_in(connection, is_timed=bool(config.timeout)) as server:
        plain = "".join((sender, *recipients)).isascii()
        encoding = "ascii" if plain else "utf-8"
        await server.mail(sender, options=[] if plain else ["SMTPUTF8"], encoding=encoding)
        for recipient in recipients:  # all or none, so that a retry mails nobody twice
            await server.rcpt(recipient, encoding=encoding)
        await server.data(data)
    return {"message_id": message_id, "recipients": recipients}


def _one_line(text: str, field: str) -> str:
    if _LINE_BREAK.search(text := text.strip()):
        raise BlockError(f"“{shorten(text)}” holds a line break, so nothing was sent.", field=field)
    return text


def _addresses(value: Any, field: str) -> list[Address]:
    if isinstance(value, list):
        return [address for item in value for address in _addresses(item, field)]
    refusal = BlockError(f"Expected email addresses, but got {kind_of(value)}.", field=field)
    if not isinstance(value, str | None) or len(value or "") > MAX_ADDRESS_CHARACTERS:
        raise refusal
    text = _SEMICOLON_OUTSIDE_QUOTES.sub(lambda found: found[1] or ",", _one_line(value or "", field))
    try:
        header = _POLICY.header_factory("To", text.strip(", "))
    except Exception:  # the parser has no one error for text that it cannot read
        raise refusal from None
    harmless = (ObsoleteHeaderDefect, NonASCIILocalPartDefect)
    if not all(isinstance(defect, harmless) for defect in header.defects):
        raise refusal
    return list(header.addresses)


def _compose(config: EmailConfig, settings: SmtpSettings, mark: str) -> tuple[str, str, list[str], bytes]:
    given = config.sender.strip() or settings.sender or settings.username
    senders = _addresses(given, "sender") if "@" in given else []
    if len(senders) != 1:
        raise BlockError("Fill in From with one address, here or in the connection.", field="sender")
    to, cc, bcc, reply_to = (
        _addresses(getattr(config, each), each) for each in ("to", "cc", "bcc", "reply_to")
    )
    recipients = list(dict.fromkeys(address.addr_spec for address in (*to, *cc, *bcc)))
    if not recipients:
        raise BlockError("There is nobody to send to: To came out empty.", field="to")
    sender = senders[0].addr_spec
    message = EmailMessage(_POLICY.clone(utf8=not "".join((sender, *recipients)).isascii()))
    for name, addresses in (("From", senders), ("To", to), ("Cc", cc), ("Reply-To", reply_to)):
        if addresses:
            message[name] = addresses
    message["Subject"] = _one_line(config.subject, "subject")
    _one_line(str(message["Subject"]), "subject")  # a break may have been written as an encoded word
    message["Date"] = formatdate(localtime=True)
    message["Message-ID"] = message_id = f"<{mark}@{senders[0].domain.encode('idna').decode()}>"
    message.set_content(config.body)
    if config.html.strip():
        message.add_alternative(config.html, subtype="html")
    size = len(config.body) + len(config.html)
    for path in map(Path, filter(None, config.attachments)):
        data = read_file(path)
        if (size := size + len(data)) > MAX_MAIL_BYTES:
            break
        guessed, packed = mimetypes.guess_type(path.name)
        readable = guessed and not packed and not guessed.startswith(("message/", "multipart/"))
        main, _, sub = (guessed if guessed and readable else "application/octet-stream").partition("/")
        message.add_attachment(data, maintype=main, subtype=sub, filename=_one_line(path.name, "attachments"))
    if size > MAX_MAIL_BYTES:
        raise BlockError(
            f"The mail passes the limit of {MAX_MAIL_BYTES // MEGABYTE} MB.", field="attachments"
        )
    return message_id, sender, recipients, message.as_bytes()
