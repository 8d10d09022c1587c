"""Saved runs: the store, and the objects that serve from it."""
