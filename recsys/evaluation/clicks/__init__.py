"""Splits, metrics and baselines for clicks."""
