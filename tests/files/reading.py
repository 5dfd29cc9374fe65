"""Reading bytes as a file, and the ratings that most of these tests spell in one way or another."""

import tempfile
from datetime import datetime
from pathlib import Path

import pytest

from truetaste_app.files.options import FileError, Observer, ReadOptions
from truetaste_app.files.reading import read_rows

HEADER = ["user_id", "item_id", "rating", "timestamp"]
CELLS = [
    ["José", "007", "4.5", "2026-03-14T12:30:00"],
    ["ann", "7", "3", "2026-03-02T08:00:00"],
    ["ann", "€x", "0.5", "2025-12-25T23:15:10"],
]


def microseconds(iso):
    return round(datetime.fromisoformat(f"{iso}Z").timestamp() * 1e6)


RATINGS = [
    {"user_id": user, "item_id": item, "rating": float(value), "timestamp": microseconds(time)}
    for user, item, value, time in CELLS
]


class Notes(Observer):
    text = ""

    def note(self, message):
        self.text += message + "\n"


def lines(rows, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


def read(content, kind="ratings", notes=None, settings=None, **options):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "name [that] says nothing"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_rows(path, kind, ReadOptions(**options), settings, notes or Notes()))


def refusal(*arguments, **options):
    with pytest.raises(FileError) as caught:
        read(*arguments, **options)
    return str(caught.value)
