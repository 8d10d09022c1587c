"""DeepCTR asks PyPI for its latest version when it is imported. A benchmark should not wait on a network."""

import importlib
from unittest import mock


def import_deepctr() -> None:
    """Import the package without the thread that makes that request."""
    importlib.import_module("requests")  # loaded first, so that only DeepCTR sees the stand-in
    with mock.patch("threading.Thread"):
        importlib.import_module("deepctr")
