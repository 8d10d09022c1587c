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

from recsys.files import replacing
from recsys.workspace import home, offline

API = "https://api.themoviedb.org/3"
ATTRIBUTION = "This product uses the TMDB API but is not endorsed or certified by TMDB."
SIZE = "w185"
THREADS = 4
TIMEOUT_SECONDS = 5
PAUSE_SECONDS = 60  # after any failure, which is also how a 429 is honoured
MAX_POSTERS = 2000
MAX_POSTER_BYTES = 100_000  # five times the usual at this size
MAX_AGE_SECONDS = 180 * 86400  # TMDB's terms allow six months
IMAGE_TYPES = {b"\xff\xd8\xff": "jpeg", b"\x89PNG": "png"}
REFUSED = "TMDB refused the key in TMDB_API_KEY, so there are no new posters."
UNREACHABLE = "TMDB did not answer, so some posters are missing for now."


class Posters:
    """`key` is TMDB's API key or its read access token. `problem` says why the last fetch failed."""

    def __init__(self, key: str, folder: Path, api: str = API) -> None:
        self.problem = ""
        self._key, self._folder, self._api = key, folder, api.rstrip("/")
        self._images = ""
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
        """None without TMDB_API_KEY."""
        key = os.environ.get("TMDB_API_KEY", "").strip()
        return cls(key, home() / "posters", os.environ.get("RECSYS_TMDB_URL") or API) if key else None

    def get(self, tmdb_id: str) -> str | None:
        """A poster as a data address, at once. One that is not here yet is fetched for a later call."""
        if not (tmdb_id.isascii() and tmdb_id.isdecimal()):
            return None
        with suppress(OSError):
            path = self._folder / tmdb_id
            if time.time() - path.stat().st_mtime < MAX_AGE_SECONDS:
                return _data_address(path.read_bytes())
        with self._lock:
            if tmdb_id not in self._waiting and not offline() and time.monotonic() >= self._paused_until:
                self._waiting.add(tmdb_id)
                self._queue.put(tmdb_id)
        return None

    def waiting(self, tmdb_ids: Iterable[str]) -> set[str]:
        """Those of the ids that are still being fetched."""
        with self._lock:
            return self._waiting.intersection(tmdb_ids)

    def _work(self) -> None:
        while tmdb_id := self._queue.get():
            try:
                if time.monotonic() >= self._paused_until:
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
        import requests

        self._images = self._images or self._ask("configuration")["images"]["secure_base_url"]
        if not (poster := self._ask(f"movie/{tmdb_id}").get("poster_path")):
            return b""
        with requests.get(f"{self._images}{SIZE}{poster}", timeout=TIMEOUT_SECONDS, stream=True) as response:
            if response.status_code == 404:
                return b""
            response.raise_for_status()
            image = response.raw.read(MAX_POSTER_BYTES + 1, decode_content=True)
        return image if len(image) <= MAX_POSTER_BYTES and _data_address(image) else b""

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


def _data_address(image: bytes) -> str | None:
    kind = next((kind for start, kind in IMAGE_TYPES.items() if image.startswith(start)), None)
    return kind and f"data:image/{kind};base64,{base64.b64encode(image).decode()}"
