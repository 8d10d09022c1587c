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


@pytest.fixture
def mirror(monkeypatch):
    """A stand-in for GroupLens on loopback. Set `.body`, `.status`, `.sent` (bytes) or `.stall`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.paths.append(self.path)
            if server.stall:
                released.wait(5)
                return
            self.send_response(server.status)
            self.send_header("Content-Length", str(len(server.body)))
            self.end_headers()
            self.wfile.write(server.body[: server.sent])

        def log_message(self, *arguments):
            pass

    released = threading.Event()
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.body, server.status, server.sent, server.stall, server.paths = b"", 200, None, False, []
    server.url = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setenv("RECSYS_MOVIELENS_URL", server.url)
    monkeypatch.setenv("RECSYS_OFFLINE", "0")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    released.set()
    server.shutdown()
    server.server_close()
