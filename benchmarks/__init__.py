"""Measures the product beside its peers, and writes the tables of docs/benchmarks.md."""
