"""What visitors may do."""

import os

import streamlit as st

from recsys.workspace import switched_on

READ_ONLY = "RECSYS_READ_ONLY"
LOOPBACK = ("127.0.0.1", "::1", "localhost")


def read_only() -> bool:
    """Whether visitors may only look. RECSYS_READ_ONLY decides; without it, an app that others can reach is.

    In that mode a page must not draw a control that changes the workspace or takes a path: Streamlit runs
    no callback for a widget that was never drawn, whereas `disabled` binds only the browser.
    """
    if os.environ.get(READ_ONLY, "").strip():
        return switched_on(READ_ONLY)
    # Without an address Streamlit listens everywhere, and without a list of hosts it accepts any.
    names = [st.get_option("server.address"), *(st.get_option("server.allowedHosts") or ["*"])]
    return not all(str(name).strip(" []").lower() in LOOPBACK for name in names)
