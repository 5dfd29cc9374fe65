"""From a path to plain bytes and lines of text, within the limits."""

import gzip
import zlib
from collections.abc import Iterator
from functools import partial
from itertools import filterfalse
from pathlib import Path
from typing import NamedTuple

import chardet

from truetaste_app.files.options import FileError

MAX_UNPACKED_BYTES = 16 * 2**30
MAX_EXPANSION = 200
ALWAYS_UNPACKED_BYTES = 32 * 2**20
MAX_LINE_LENGTH = 2 * 2**20
BLOCK = 2**20
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252")


class Text(NamedTuple):
    path: Path
    encoding: str
    length: int
    """In lines."""
    longest: int

    def lines(self) -> Iterator[str]:
        # A byte that does not decode spoils only its own row, which is then reported by line.
        with self.path.open(encoding=self.encoding, errors="surrogateescape", newline="") as file:
            try:
                yield file.readline().removeprefix("\ufeff")
                yield from file
            except UnicodeError as error:
                raise FileError(f"the file is not {self.encoding}: {error}") from None


def signature(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def check_expansion(packed: int, unpacked: int) -> None:
    allowed = min(MAX_UNPACKED_BYTES, max(ALWAYS_UNPACKED_BYTES, MAX_EXPANSION * packed))
    if unpacked > allowed:
        raise FileError(
            f"the file unpacks to more than {allowed >> 20:,} MiB; the limit is {MAX_EXPANSION} "
            f"times its own size, and at most {MAX_UNPACKED_BYTES >> 30} GiB"
        )


def unpack(path: Path, scratch: Path) -> Path:
    """The file itself or, if it is gzip, its contents in the scratch folder."""
    if not path.is_file():
        raise FileError(f"{path} {'is not a regular file' if path.exists() else 'does not exist'}")
    if not signature(path).startswith(b"\x1f\x8b"):
        return path
    plain, size = scratch / "unpacked", path.stat().st_size
    try:
        with gzip.open(path) as packed, plain.open("wb") as copy:
            for block in iter(partial(packed.read, BLOCK), b""):
                check_expansion(size, copy.tell() + len(block))
                copy.write(block)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise FileError(f"the gzip file is damaged or cut short: {error}") from None
    return plain


def measure_text(path: Path, encoding: str | None) -> Text:
    """Count the lines, bound their length and settle the encoding."""
    length, longest, unfinished = 1, 0, ""
    with path.open(encoding="latin-1") as file:  # a character a byte
        for block in iter(partial(file.read, BLOCK), ""):
            lines = (unfinished + block).split("\n")
            longest = max(longest, max(map(len, lines)))
            if longest > MAX_LINE_LENGTH:
                raise FileError(f"line {length:,} is longer than {MAX_LINE_LENGTH >> 20} MiB")
            unfinished = lines.pop()
            length += len(lines)
        file.seek(0)
        line = next(filterfalse(str.isascii, file), "").encode("latin-1")
    encoding = encoding or chardet.detect(
        line, max_bytes=MAX_LINE_LENGTH, include_encodings=ENCODINGS, compat_names=False
    ).get("encoding")
    try:
        "".encode(encoding := encoding or "utf-8")
    except LookupError:
        raise FileError(f"--encoding: there is no encoding named {encoding!r}") from None
    return Text(path, encoding, length, longest)
