"""Parquet files."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from truetaste_app.files import duck
from truetaste_app.files.table import Record, Table
from truetaste_app.files.unpacking import check_expansion

_SOURCE = "read_parquet($file, hive_partitioning = false)"
_SIZES = """SELECT coalesce(sum(total_uncompressed_size), 0),
    coalesce(sum(row_group_num_rows) FILTER (column_id = 0), 0) FROM parquet_metadata($file)"""
# Through text, so that a single-precision 4.1 does not arrive as 4.099999904632568.
_CASTS = {
    "FLOAT": "::VARCHAR::DOUBLE",
    "DECIMAL": "::VARCHAR",
    "UUID": "::VARCHAR",
    "TIMESTAMP WITH TIME ZONE": "::TIMESTAMP",
}


def parquet_table(path: Path, scratch: Path) -> Table:
    file = {"file": duck.pattern_for(path)}
    with duck.connect(scratch) as connection:
        ((size, length),) = connection.execute(_SIZES, file).fetchall()
        check_expansion(path.stat().st_size, size)
        columns = connection.execute(f"DESCRIBE FROM {_SOURCE}", file).fetchall()
    names = [name for name, *_ in columns]
    selected = ", ".join(
        f"#{position}{_CASTS.get(sql_type.partition('(')[0], '')}"
        for position, (_, sql_type, *_) in enumerate(columns, 1)
    )

    def records() -> Iterator[tuple[int, Record]]:
        with duck.connect(scratch) as connection:
            result = connection.execute(f"SELECT {selected} FROM {_SOURCE}", file)
            rows = chain.from_iterable(iter(lambda: result.fetchmany(256), []))
            for number, row in enumerate(rows, 1):
                yield number, dict(zip(names, row, strict=True))

    return Table(records, "row", length, False, 8 * size // max(length, 1))
