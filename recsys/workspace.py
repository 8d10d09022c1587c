"""Where datasets, runs and profiles live, and whether the network may be used."""

import os
from pathlib import Path

import platformdirs

CHECKOUT = Path(__file__).resolve().parent.parent


def home() -> Path:
    """RECSYS_HOME, else `data/` in a checkout, else the platform's user data folder."""
    if chosen := os.environ.get("RECSYS_HOME"):
        return Path(chosen).expanduser().resolve()
    if (CHECKOUT / "app.py").is_file() and (CHECKOUT / "data" / "README.md").is_file():
        return CHECKOUT / "data"
    return platformdirs.user_data_path("recsys", appauthor=False)


def switched_on(variable: str) -> bool:
    """Whether an environment variable is set to anything but an empty value, 0, false or no."""
    return os.environ.get(variable, "").strip().lower() not in ("", "0", "false", "no")


def offline() -> bool:
    """Whether RECSYS_OFFLINE forbids every outgoing request."""
    return switched_on("RECSYS_OFFLINE")
