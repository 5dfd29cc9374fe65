"""Public data sets, which live beside the checkout and never in it."""

import os

import pytest

from benchmarks.data import DATA


def public_data(name):
    path = DATA / name
    if not path.exists():
        # With the folder there, a skip in CI would hide a misspelt or moved name.
        folder = DATA if "TRUETASTE_PUBLIC_DATA" in os.environ else DATA.parent
        give_up = pytest.fail if os.environ.get("CI") and folder.exists() else pytest.skip
        give_up(f"the public data set {name} is not under {DATA}")
    return path
