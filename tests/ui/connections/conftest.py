import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.ui.connections.support import MARKER


@pytest.fixture
def api():
    """A server on loopback that wants the marker, and echoes the request. `heard` has each Authorization."""
    heard = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append(self.headers["Authorization"])
            self.send_response(200 if heard[-1] == f"Bearer {MARKER}" else 401)
            self.end_headers()
            self.wfile.write(f"{self.path} {self.headers}".encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.heard = f"http://127.0.0.1:{server.server_port}", heard
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def window(bare_window):
    return bare_window
