"""Posters from TMDB, fetched in the background and kept in a bounded folder. The key stays in this module.

The browser gets each image from the app, so it never learns the key, and TMDB never learns who is looking.
"""

import base64
import logging
import os
import queue
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

from recsys.files import replacing
from recsys.workspace import home, offline

API = "https://api.themoviedb.org/3"
SITE = "https://www.themoviedb.org"
LOGO_PATH = (
    "/assets/2/v4/logos/v2/blue_short-8e7b30f73a4020692ccca9c88bafe5dcb6f8a62a4c6bc55cd9ba82bb2cd95f6c.svg"
)
LOGO = "logo.svg"
ATTRIBUTION = (
    "This product uses TMDB and the TMDB APIs but is not endorsed, certified, or otherwise approved by TMDB."
)
SIZE = "w185"
THREADS = 4
TIMEOUT_SECONDS = 5
PAUSE_SECONDS = 60  # after any failure, which is also how a 429 is honoured
MAX_POSTERS = 2000
MAX_POSTER_BYTES = 100_000  # five times the usual at this size
MAX_AGE_SECONDS = 180 * 86400  # TMDB's terms allow six months
SWEEP_SECONDS = 3600
IMAGE_TYPES = {b"\xff\xd8\xff": "jpeg", b"\x89PNG": "png"}
REFUSED = "TMDB refused the key in TMDB_API_KEY, so there are no new posters."
UNREACHABLE = "TMDB did not answer, so some posters are missing for now."


class Posters:
    """`key` is TMDB's API key or its read access token. `problem` says why the last fetch failed."""

    def __init__(self, key: str, folder: Path, api: str = API) -> None:
        self.problem = ""
        self._key, self._folder, self._api = key, folder, api.rstrip("/")
        self._images = ""
        self._logo_address = urljoin(SITE if self._api == API else self._api, LOGO_PATH)
        self._logo_due = 0.0
        self._paused_until = 0.0
        self._lock = threading.Lock()
        self._waiting: set[str] = set()
        self._queue: queue.SimpleQueue[str] = queue.SimpleQueue()
        # A key travels in the address, which these loggers quote.
        for name in ("urllib3.connectionpool", "urllib3.connection"):
            logging.getLogger(name).addFilter(lambda record: key not in record.getMessage())
        for _ in range(THREADS):
            threading.Thread(target=self._work, daemon=True).start()

    @classmethod
    def from_environment(cls) -> "Posters | None":
        """None without TMDB_API_KEY. Posters that an earlier key fetched expire all the same."""
        folder = home() / "posters"
        threading.Thread(target=_sweep_forever, args=(folder,), daemon=True).start()
        key = os.environ.get("TMDB_API_KEY", "").strip()
        return cls(key, folder, os.environ.get("RECSYS_TMDB_URL") or API) if key else None

    def get(self, tmdb_id: str) -> str | None:
        """A poster as a data URL, without waiting. One that is not here yet is fetched for a later call."""
        if not (tmdb_id.isascii() and tmdb_id.isdecimal()):
            return None
        return _data_url(self._kept(tmdb_id))

    def logo(self) -> str | None:
        """TMDB's logo as a data URL, fetched and kept like a poster. Show it only as an image."""
        image = self._kept(LOGO, self._logo_due)
        return f"data:image/svg+xml;base64,{base64.b64encode(image).decode()}" if image else None

    def _kept(self, name: str, due: float = 0.0) -> bytes:
        with suppress(OSError):
            if not _is_expired(path := self._folder / name):
                return path.read_bytes()
        with self._lock:
            if (
                name not in self._waiting
                and not offline()
                and time.monotonic() >= max(self._paused_until, due)
            ):
                self._waiting.add(name)
                self._queue.put(name)
        return b""

    def waiting(self, tmdb_ids: Iterable[str]) -> set[str]:
        """Those of the ids that are still being fetched."""
        with self._lock:
            return self._waiting.intersection(tmdb_ids)

    def _work(self) -> None:
        while tmdb_id := self._queue.get():
            try:
                if tmdb_id == LOGO:
                    self._fetch_logo()
                elif time.monotonic() >= self._paused_until:
                    self._keep(tmdb_id, self._fetch(tmdb_id))
                    self.problem = ""
            except Exception as error:  # Its text may hold the key, so it is never shown or logged.
                status = getattr(getattr(error, "response", None), "status_code", None)
                self.problem = REFUSED if status == 401 else UNREACHABLE
                self._paused_until = time.monotonic() + PAUSE_SECONDS
            finally:
                with self._lock:
                    self._waiting.discard(tmdb_id)

    def _fetch(self, tmdb_id: str) -> bytes:
        """The image, or nothing for a movie that has none."""
        self._images = self._images or self._ask("configuration")["images"]["secure_base_url"]
        if not (poster := self._ask(f"movie/{tmdb_id}").get("poster_path")):
            return b""
        image = _download(f"{self._images}{SIZE}{poster}")
        return image if _data_url(image) else b""

    def _fetch_logo(self) -> None:
        """The logo is on another server than the posters, so its failure does not pause them."""
        self._logo_due = time.monotonic() + PAUSE_SECONDS
        with suppress(Exception):
            if (image := _download(self._logo_address)).lstrip().startswith((b"<svg", b"<?xml")):
                self._keep(LOGO, image)

    def _ask(self, path: str) -> dict[str, Any]:
        import requests

        is_token = "." in self._key  # a JSON web token; a key is hexadecimal
        response = requests.get(
            f"{self._api}/{path}",
            params={} if is_token else {"api_key": self._key},
            headers={"Authorization": f"Bearer {self._key}"} if is_token else {},
            timeout=TIMEOUT_SECONDS,
        )
        if response.status_code == 404:
            return {}
        response.raise_for_status()
        return response.json()

    def _keep(self, tmdb_id: str, image: bytes) -> None:
        """An empty file records that there is no poster. The oldest files make room."""
        self._folder.mkdir(parents=True, exist_ok=True)
        with replacing(self._folder / tmdb_id, durable=False) as file:
            file.write(image)
        if len(kept := list(self._folder.iterdir())) > MAX_POSTERS:
            with suppress(FileNotFoundError):  # Another thread is making room too.
                for path in sorted(kept, key=lambda path: path.stat().st_mtime)[:-MAX_POSTERS]:
                    path.unlink()


def _download(address: str) -> bytes:
    """An image, or nothing if it is missing or too large."""
    import requests

    with requests.get(address, timeout=TIMEOUT_SECONDS, stream=True) as response:
        if response.status_code == 404:
            return b""
        response.raise_for_status()
        image = response.raw.read(MAX_POSTER_BYTES + 1, decode_content=True)
    return image if len(image) <= MAX_POSTER_BYTES else b""


def _is_expired(path: Path) -> bool:
    return time.time() - path.stat().st_mtime >= MAX_AGE_SECONDS


def _sweep_forever(folder: Path) -> None:
    """Delete what has expired, whether or not anyone asks for it again."""
    while True:
        for path in folder.glob("*"):
            with suppress(OSError):
                if _is_expired(path):
                    path.unlink()
        time.sleep(SWEEP_SECONDS)


def _data_url(image: bytes) -> str | None:
    kind = next((kind for start, kind in IMAGE_TYPES.items() if image.startswith(start)), None)
    return kind and f"data:image/{kind};base64,{base64.b64encode(image).decode()}"
