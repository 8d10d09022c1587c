"""Downloading a file whole and verified, or not at all."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import urlsplit

from recsys.datasets import limits
from recsys.datasets.library import ALGORITHMS, write_lock, write_receipt
from recsys.errors import RecsysError
from recsys.files import explained, replacing
from recsys.progress import Progress, Reporter, silent
from recsys.workspace import offline

TIMEOUT_SECONDS = (5, 30)  # to connect, and between two pieces
PIECE_BYTES = 2**16
ATTEMPTS = 3  # at one address, while the download is cut short
MAX_DOWNLOAD_BYTES = 1 * limits.GB


class _SourceError(Exception):
    """One address did not give the file. Another may."""


class _CutShortError(_SourceError):
    """The connection broke part of the way through, which need not happen again."""


def download(urls: Sequence[str], destination: Path, digest: str, report: Reporter = silent) -> Path:
    """Fetch a file from the first of `urls` that gives it, unless `destination` is already there.

    `digest` is SHA-256 or MD5 in hex, and holds for every address. The file takes its name only once it is
    complete and matches, so a failure leaves nothing behind.
    """
    if destination.is_file():
        return destination
    if offline():
        raise RecsysError(f"Cannot download {destination.name}: RECSYS_OFFLINE is set.")
    with explained(f"save {destination.name}"):
        destination.parent.mkdir(parents=True, exist_ok=True)
        with write_lock(destination):
            if not destination.is_file():  # another process may have fetched it while this one waited
                _save_from_any(urls, destination, digest, report)
                write_receipt(destination)
    return destination


def _save_from_any(urls: Sequence[str], destination: Path, digest: str, report: Reporter) -> None:
    causes = {}
    for url in urls:
        for _ in range(ATTEMPTS):
            try:
                return _save(url, destination, digest, report)
            except _SourceError as error:
                causes[url] = f"from {urlsplit(url).hostname}, {error}"
                if not isinstance(error, _CutShortError):
                    break
    raise RecsysError(
        f"Cannot download {destination.name}: {'; '.join(causes.values())}. "
        "Check the connection and try again."
    )


def _save(url: str, destination: Path, digest: str, report: Reporter) -> None:
    hasher = hashlib.new(ALGORITHMS[len(digest)], usedforsecurity=False)
    with replacing(destination) as file:
        for piece in _pieces(url, destination.name, report):
            hasher.update(piece)
            file.write(piece)
        if hasher.hexdigest() != digest:
            raise _SourceError(
                f"the file has the wrong digest ({hasher.hexdigest()[:12]}..., not {digest[:12]}...), "
                "so it was damaged or has changed"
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
        if received or isinstance(error, requests.exceptions.ChunkedEncodingError):
            raise _CutShortError("the download was cut short") from None
        cause = "the server cannot be reached"
    raise _SourceError(cause)
