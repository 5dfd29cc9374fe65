"""Public data sets, which live beside the checkout and never in it."""

import pytest

from benchmarks.data import DATA


def public_data(name):
    path = DATA / name
    if not path.exists():
        pytest.skip(f"the public data set {name} is not under {DATA}")
    return path
