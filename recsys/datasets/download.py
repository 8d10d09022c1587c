"""Downloading a file whole and verified, or not at all."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock

from recsys.datasets import limits
from recsys.errors import RecsysError
from recsys.files import explained, replacing
from recsys.progress import Progress, Reporter, silent
from recsys.workspace import offline

TIMEOUT_SECONDS = (5, 30)  # to connect, and between two pieces
PIECE_BYTES = 2**16
MAX_DOWNLOAD_BYTES = 1 * limits.GB
ALGORITHMS = {32: "md5", 64: "sha256"}  # by the digest's length; GroupLens publishes some as MD5 only


def download(url: str, destination: Path, digest: str | None, report: Reporter = silent) -> Path:
    """Fetch `url` unless `destination` is already there. `digest` is SHA-256 or MD5 in hex, if one is known.

    The file takes its name only once it is complete and matches, so a failure leaves nothing behind.
    """
    if destination.is_file():
        return destination
    if offline():
        raise RecsysError(f"Cannot download {destination.name}: RECSYS_OFFLINE is set.")
    with explained(f"save {destination.name}"):
        destination.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(destination.with_name(f".{destination.name}.lock")):
            if not destination.is_file():  # another process may have fetched it while this one waited
                _save(url, destination, digest, report)
    return destination


def _save(url: str, destination: Path, digest: str | None, report: Reporter) -> None:
    hasher = hashlib.new(ALGORITHMS[len(digest)] if digest else "sha256", usedforsecurity=False)
    with replacing(destination) as file:
        for piece in _pieces(url, destination.name, report):
            hasher.update(piece)
            file.write(piece)
        if digest and hasher.hexdigest() != digest:
            raise RecsysError(
                f"The download of {destination.name} has the wrong digest ({hasher.hexdigest()[:12]}..., "
                f"not {digest[:12]}...), so it was damaged or has changed, and was discarded. Try again."
            )


def _pieces(url: str, name: str, report: Reporter) -> Iterator[bytes]:
    import requests  # slow to import, and rarely needed

    stage = f"Downloading {name}"
    report(Progress(stage, 0.0))
    received = 0
    try:
        with requests.get(url, stream=True, timeout=TIMEOUT_SECONDS) as response:
            response.raise_for_status()
            length = response.headers.get("Content-Length", "")
            total = int(length) if length.isdecimal() else 0
            for piece in response.iter_content(PIECE_BYTES):
                received += len(piece)
                limits.check_size(name, max(received, total), MAX_DOWNLOAD_BYTES, "a download")
                yield piece
                if total and 100 * received // total > 100 * (received - len(piece)) // total:
                    report(Progress(stage, min(received / total, 1.0)))
        return
    except requests.exceptions.SSLError:
        cause = "the connection is not secure; the server's certificate may have expired"
    except requests.Timeout:
        cause = "the server did not answer in time"
    except requests.HTTPError:
        cause = f"the server answered {response.status_code} {response.reason}"
    except requests.RequestException as error:
        cut = received or isinstance(error, requests.exceptions.ChunkedEncodingError)
        cause = "the download was cut short" if cut else "the server cannot be reached"
    raise RecsysError(f"Cannot download {name}: {cause}. Check the connection and try again.")
