"""Splits, metrics, baselines and comparisons."""
