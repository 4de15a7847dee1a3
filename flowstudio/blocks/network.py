"""What the blocks that talk to servers share."""

import asyncio
import functools
import importlib
import ipaddress
import sys
from typing import TYPE_CHECKING

from flowstudio.engine.host import BlockError

if TYPE_CHECKING:
    import ssl

_loaded: set[str] = set()


async def preload(module: str) -> None:
    """Imports on a thread, since a large library would stop the window for a fifth of a second."""
    if module not in _loaded:
        await asyncio.to_thread(importlib.import_module, module)
        _loaded.add(module)


def is_this_computer(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


@functools.cache
def _system_trust() -> "ssl.SSLContext":
    import ssl

    if sys.platform not in ("win32", "darwin") and ssl.get_default_verify_paths().cafile:
        # truststore would read this same file for each connection, and stop the event loop for 30 ms.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_default_certs()
        return context
    import truststore

    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def tls_context(ca_file: str = "") -> "ssl.SSLContext":
    """Verifies the server's certificate and name. It reads files, so call it from a thread."""
    import ssl

    try:
        return ssl.create_default_context(cafile=ca_file) if ca_file else _system_trust()
    except OSError as error:
        raise BlockError(
            f"The certificate file {ca_file} cannot be used: {error.strerror}.", field="connection"
        ) from None


def why_unreachable(error: BaseException) -> str:
    """The root cause of a failure to connect, in words."""
    import socket
    import ssl

    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return f"its certificate is not trusted ({getattr(cause, 'verify_message', cause)})"
        if isinstance(cause, ssl.SSLError):
            return f"it does not speak TLS on this port ({cause.reason})"
        if isinstance(cause, socket.gaierror):
            return "there is no server of that name, or this computer is offline"
        if isinstance(cause, ConnectionRefusedError):
            return "nothing is listening there"
        if isinstance(cause, TimeoutError):
            return "it did not answer in time"
        cause = cause.__cause__
    return " ".join(str(error).split()).rstrip(".") or type(error).__name__
