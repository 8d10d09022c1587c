"""Running the API on a port."""

import socket
import sys
from collections.abc import Callable, Sequence

import uvicorn

from recsys.errors import RecsysError
from recsys.server.active import ActiveRuns
from recsys.server.app import create_app
from recsys.server.log import in_background, logged
from recsys.threads import one_blas_thread

SWITCH_SECONDS = 0.0005


def serve(
    host: str, port: int, allowed_hosts: Sequence[str], announce: Callable[[str], None], log: bool = True
) -> None:
    """Answer requests until the process is interrupted. Port 0 is any free port.

    `announce` is told the address, each change of run and, with `log`, each request.
    """
    is_ipv6 = ":" in host
    name = f"[{host}]" if is_ipv6 else host
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if is_ipv6 else socket.AF_INET)
    except OSError as error:
        raise RecsysError(
            f"Cannot listen on {name}:{port}: {error.strerror}. Choose another --port or --host."
        ) from None
    # Or an answer's body, written after its headers, can wait 40 ms for their acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # A quick list lets go of the GIL hundreds of times, and by default a busy thread then keeps it for 5 ms.
    sys.setswitchinterval(SWITCH_SECONDS)
    with listener, one_blas_thread(), in_background(announce) as say, (active := ActiveRuns(say)).following():
        app = create_app(active, [name, *allowed_hosts])
        address = f"http://{name}:{listener.getsockname()[1]}"
        say(f"Listening on {address}, described at {address}/docs. Ctrl-C stops it.")
        config = uvicorn.Config(logged(app, say) if log else app, log_level="warning", access_log=False)
        uvicorn.Server(config).run([listener])
