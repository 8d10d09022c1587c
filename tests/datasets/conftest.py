import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


@pytest.fixture
def zipped():
    """Turns {name: content} into the bytes of a zip."""

    def pack(files):
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        return packed.getvalue()

    return pack


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.paths.append(self.path)
        if server.stall:
            server.released.wait(5)
            return
        self.send_response(server.status)
        self.send_header("Content-Length", str(len(server.body)))
        self.end_headers()
        server.cuts -= 1
        self.wfile.write(server.body[: len(server.body) // 2 if server.cuts >= 0 else server.sent])

    def log_message(self, *arguments):
        pass


@pytest.fixture
def host(monkeypatch):
    """Starts a file server on loopback, under a TLS context if one is given.

    Set its `.body`, `.status`, `.sent` (bytes), `.cuts` (how many answers to cut short) or `.stall`.
    """
    servers = []

    def start(tls=None):
        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.body, server.status, server.sent, server.stall, server.paths = b"", 200, None, False, []
        server.cuts, server.released = 0, threading.Event()
        server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return server

    monkeypatch.setenv("RECSYS_OFFLINE", "0")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield start
    for server in servers:
        server.released.set()
        server.shutdown()
        server.server_close()


@pytest.fixture
def mirror(host, monkeypatch):
    """A host that stands in for GroupLens."""
    server = host()
    monkeypatch.setenv("RECSYS_MOVIELENS_URL", server.url)
    return server
