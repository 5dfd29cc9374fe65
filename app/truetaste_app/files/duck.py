"""DuckDB, kept off the network and within a memory budget."""

import glob
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb

from truetaste_app.files.options import FileError

MEMORY_LIMIT = "384MB"


@contextmanager
def connect(scratch: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    config: dict = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "memory_limit": MEMORY_LIMIT,
        "temp_directory": str(scratch / "spill"),
        "threads": 1,  # a server may be running on the same machine
    }
    try:
        with closing(duckdb.connect(config=config)) as connection:
            connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
            yield connection
    except duckdb.Error as error:
        raise FileError(str(error).splitlines()[0]) from None


def pattern_for(path: Path) -> str:
    """DuckDB takes every file name as a pattern."""
    return glob.escape(str(path.resolve()))
