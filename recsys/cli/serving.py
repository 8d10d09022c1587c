"""`recsys app` and `recsys serve`."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace

from recsys.cli.options import Command
from recsys.cli.output import note

MAX_PORT = 65535


def app(parser: ArgumentParser) -> Command:
    parser.add_argument("--port", metavar="N", type=_port, help="Default: 8501, or the next free one")
    parser.epilog = "Any other flag goes to Streamlit, such as --server.headless=true."
    parser.set_defaults(passed_on=[])
    return _app


def serve(parser: ArgumentParser) -> Command:
    parser.add_argument(
        "--port", metavar="N", type=_port, default=8000, help="Default: 8000; 0 picks a free one"
    )
    parser.add_argument("--host", default="127.0.0.1", help="The address to listen on. Default: 127.0.0.1")
    parser.add_argument(
        "--allow-host", metavar="NAME", action="append", default=[], help="Also answer under this host name"
    )
    parser.add_argument("--quiet", action="store_true", help="Do not log each request")
    return _serve


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > MAX_PORT:
        raise ArgumentTypeError(f"{text!r} is not a port from 0 to {MAX_PORT}")
    return int(text)


def _app(arguments: Namespace) -> None:
    from recsys.ui.launch import launch

    launch(arguments.port, [flag for flag in arguments.passed_on if flag != "--"])


def _serve(arguments: Namespace) -> None:
    from recsys.server.listener import serve

    serve(arguments.host, arguments.port, arguments.allow_host, announce=note, log=not arguments.quiet)
