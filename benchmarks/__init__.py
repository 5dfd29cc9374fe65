"""Benchmarks: each runs the product beside its peers. Run one with `python -m`."""
