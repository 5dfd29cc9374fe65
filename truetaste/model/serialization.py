"""Nested records of arrays and scalars, to and from named arrays. Nothing is pickled."""

from collections.abc import Mapping
from typing import Any, TypeVar, get_type_hints

import numpy as np
from numpy.typing import NDArray

Record = TypeVar("Record")


def flatten(record: Any, prefix: str) -> dict[str, NDArray]:
    """The fields of a named tuple, under dotted names."""
    if not hasattr(record, "_fields"):
        return {prefix: np.asarray(record)}
    return {
        name: array
        for field, value in record._asdict().items()
        for name, array in flatten(value, f"{prefix}.{field}").items()
    }


def restore(kind: type[Record], prefix: str, arrays: Mapping[str, NDArray]) -> Record:
    """The inverse of `flatten`."""
    if not hasattr(kind, "_fields"):
        array: Any = arrays[prefix]
        return array if array.ndim else array.item()
    fields = get_type_hints(kind).items()
    return kind(*(restore(inner, f"{prefix}.{field}", arrays) for field, inner in fields))
