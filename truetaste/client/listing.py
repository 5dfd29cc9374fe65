"""A listing that is read a page at a time."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from .exchange import Call, Plan
from .results import Result

PAGE_ROWS = 1_000

Shape = TypeVar("Shape", bound=Result)


@dataclass
class Listing(Generic[Shape]):
    name: str
    shape: type[Shape]
    query: Mapping[str, Any] = field(default_factory=dict)
    has_more: bool = True
    _cursor: str | None = None

    def next_page(self) -> Plan[list[Shape]]:
        paging = {"limit": PAGE_ROWS, "cursor": self._cursor}
        page = yield Call("GET", f"/v1/{self.name}", {**self.query, **paging})
        self._cursor, self.has_more = page["next_cursor"], page["next_cursor"] is not None
        return [self.shape.model_validate(row) for row in page[self.name]]
