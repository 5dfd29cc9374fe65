"""Numbered pages, as the page's tables show them."""

import math
from collections.abc import Callable, Sequence
from typing import Any

PAGE_SIZE = 25


def paged(
    total: int, page: int, read: Callable[[slice], Sequence[Any]], size: int = PAGE_SIZE
) -> dict[str, Any]:
    """One page of `total` rows. A page past the end gives the last, since rows come and go."""
    page = max(1, min(page, math.ceil(total / size)))
    rows = read(slice((page - 1) * size, page * size))
    return {"rows": rows, "page": page, "size": size, "total": total}
