"""Robust regression on images. Run one with `python -m examples.NAME`."""
