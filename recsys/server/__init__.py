"""A read-only JSON API over the active runs."""
