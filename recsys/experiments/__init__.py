"""Judging runs: comparisons, leaderboards and ablations."""
