"""Runs: their base classes, their file format, the store, and background jobs."""
