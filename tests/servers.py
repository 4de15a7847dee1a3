"""Real web and mail servers on loopback, and a host that holds connections."""

import asyncio
import email
import email.policy
import ssl
import uuid
from contextlib import asynccontextmanager

import trustme
from aiohttp import web
from aiosmtpd.smtp import SMTP, AuthResult

from flowstudio.engine.host import Connection, Host
from flowstudio.service.connections import checked_settings
from flowstudio.service.masking import Masker

SECRET = 'mark/er+Zx9 "7é&q=Lk2?'


class Site:
    def __init__(self, handler):
        self.handler = handler
        self.requests = []

    async def handle(self, request):
        self.requests.append(request)
        answer = self.handler(request)
        answer = await answer if asyncio.iscoroutine(answer) else answer
        return answer if isinstance(answer, web.StreamResponse) else web.json_response(answer)


async def echo(request):
    return {
        "method": request.method,
        "target": request.raw_path,
        "query": list(request.query.items()),
        "sent": dict(request.headers),
        "text": await request.text(),
    }


@asynccontextmanager
async def serving(handler=echo, tls=None):
    """The handler gives a response, or a value to send as JSON."""
    site = Site(handler)
    runner = web.ServerRunner(web.Server(site.handle, handler_cancellation=True), shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
    site.url = f"{'https' if tls else 'http'}://127.0.0.1:{runner.addresses[0][1]}"
    try:
        yield site
    finally:
        await runner.cleanup()


def certificate(folder, name="127.0.0.1"):
    """A server's TLS context, and the file of the authority that signed it."""
    authority = trustme.CA()
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(name).configure_cert(context)
    authority.cert_pem.write_to_path(folder / "authority.pem")
    return context, str(folder / "authority.pem")


class Mailbox:
    def __init__(self):
        self.mails = []
        self.logins = []
        self.refusing = False

    def authenticate(self, server, session, envelope, mechanism, given):
        self.logins.append(given.login)
        return AuthResult(success=given.password == b"mail-password", handled=False)

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("nobody@"):
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if self.refusing:
            return "451 Try again later"
        mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
        mail.recipients = envelope.rcpt_tos
        self.mails.append(mail)
        return "250 OK"


@asynccontextmanager
async def mail_server(tls=None, security="none"):
    box = Mailbox()
    starttls = tls if security == "starttls" else None
    server = await asyncio.get_running_loop().create_server(
        lambda: SMTP(
            box, hostname="mail", tls_context=starttls, authenticator=box.authenticate, auth_require_tls=False
        ),
        "127.0.0.1",
        0,
        ssl=tls if security == "tls" else None,
    )
    port = server.sockets[0].getsockname()[1]
    box.settings = {"host": "127.0.0.1", "port": port, "security": security, "sender": "flows@example.com"}
    try:
        yield box
    finally:
        server.close()


class ConnectedHost(Host):
    def __init__(self, folder=None):
        super().__init__(folder)
        self.connections = {}
        self.logged = []
        masker = Masker()
        self.mask, self.hide = masker.mask, masker.hide

    def add(self, kind, secret=SECRET, **settings):
        made = Connection(
            id=str(uuid.uuid4()),
            name="mine",
            kind=kind,
            settings=checked_settings(kind, settings),
            secret=secret,
        )
        self.connections[made.id] = made
        self.hide(secret)
        return made.id

    async def connection(self, connection_id):
        return self.connections.get(connection_id) or await super().connection(connection_id)

    def log(self, context, level, message):
        self.logged.append(message)
