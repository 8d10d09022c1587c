"""Judging runs: comparisons, leaderboards, ablations and searches for settings."""
