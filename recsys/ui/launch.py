"""Starts the app from any folder, and tells from how it was started whether visitors may change anything."""

import importlib.metadata
import os
from collections.abc import Sequence
from pathlib import Path

import streamlit as st

from recsys.errors import RecsysError
from recsys.workspace import CHECKOUT, switched_on

DISTRIBUTION = "wide-deep-recsys"
SCRIPT = "app.py"
SETTINGS = Path(".streamlit", "config.toml")
HOSTS_FLAG, HOSTS_VARIABLE = "--server.allowedHosts", "STREAMLIT_SERVER_ALLOWED_HOSTS"
READ_ONLY = "RECSYS_READ_ONLY"
LOOPBACK = ("127.0.0.1", "::1", "localhost")


def entry_script() -> Path:
    """The path of app.py: this checkout's, or else the copy that the package installed.

    Streamlit reads the settings beside it. Without them it would listen on every interface, so a copy that
    lacks them is refused.
    """
    folders = [CHECKOUT] if (CHECKOUT / "pyproject.toml").is_file() else []
    for installed in importlib.metadata.distributions(name=DISTRIBUTION):
        folders += [Path(file.locate()).parent for file in installed.files or () if file.name == SCRIPT]
    for folder in folders:
        if (folder / SCRIPT).is_file() and (folder / SETTINGS).is_file():
            return (folder / SCRIPT).resolve()
    raise RecsysError(f"The app's {SCRIPT} and {SETTINGS} are missing. Install {DISTRIBUTION} again.")


def launch(port: int | None = None, flags: Sequence[str] = ()) -> None:
    """Run the app until the process is interrupted. `flags` are those of `streamlit run`."""
    from streamlit.web import cli

    chosen = [] if port is None else [f"--server.port={port}"]
    cli.main(["run", str(entry_script()), *chosen, *_own_hosts(flags), *flags], prog_name="streamlit")


def _own_hosts(flags: Sequence[str]) -> list[str]:
    """Flags that keep this machine's names allowed: Streamlit replaces its list with any hosts given."""
    if any(flag.partition("=")[0] == HOSTS_FLAG for flag in flags):
        hosts: Sequence[str] = LOOPBACK
    else:
        given = os.environ.get(HOSTS_VARIABLE, "").split()
        hosts = (*LOOPBACK, *given) if given else ()
    return [f"{HOSTS_FLAG}={host}" for host in hosts]


def read_only() -> bool:
    """Whether visitors may only look.

    RECSYS_READ_ONLY decides. If it is unset, an app that other machines can reach is read-only.
    In that mode a page must not draw a control that changes the workspace or takes a path: Streamlit runs
    no callback for a widget that was never drawn, whereas `disabled` binds only the browser.
    """
    if os.environ.get(READ_ONLY, "").strip():
        return switched_on(READ_ONLY)
    # Without an address Streamlit listens everywhere, and without a list of hosts it accepts any.
    names = [st.get_option("server.address"), *(st.get_option("server.allowedHosts") or ["*"])]
    return not all(str(name).strip(" []").lower() in LOOPBACK for name in names)
