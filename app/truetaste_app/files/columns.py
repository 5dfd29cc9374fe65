"""Which column holds which field: by its name, by its place, or as `--columns` says."""

import re
from collections.abc import Callable, Sequence

from truetaste_app.files.options import FileError, Kind

_ITEM = "item movie product book isbn asin sku film song track article video game anime business"
_USER = "user customer reviewer visitor member account person"


def _ids(nouns: str) -> str:
    return " ".join([f"{noun}id" for noun in nouns.split()] + nouns.split())


_FEEDBACK = {
    "timestamp": "timestamp time datetime ratedat createdat unixreviewtime unixtime ts date"
    " invoicedate orderdate eventtime",
    "event_id": "eventid",
    "recommendation_id": "recommendationid",
    "origin": "origin",
    "verified": "verified verifiedpurchase",
}
_WHO_AND_WHAT = {
    "user_id": f"{_ids(_USER)} uid username",
    "item_id": f"{_ids(_ITEM)} iid stockcode lineitemsku handle artistid artist",
}
_RATING = "rating ratings stars starrating score overall bookrating userrating"
_RATING += " eventvalue value weight count playcount plays"
ALIASES = {
    Kind.RATINGS: {**_WHO_AND_WHAT, "rating": _RATING, **_FEEDBACK},
    Kind.EVENTS: {
        **_WHO_AND_WHAT,
        "type": "type eventtype feedbacktype event action",
        **_FEEDBACK,
        "count": "count",
        "quantity": "quantity qty lineitemquantity",
    },
    Kind.USERS: {
        "user_id": f"{_WHO_AND_WHAT['user_id']} id",
        "status": "status",
        "created_at": "createdat",
    },
    Kind.ITEMS: {
        "item_id": f"{_ids(_ITEM)} id stockcode handle artistid",
        "title": "title name movietitle booktitle productname itemname",
        "tags": "tags genres categories labels keywords tag genre category",
        "vector": "vector embedding",
        "hidden": "hidden ishidden",
        "description": "description bodyhtml body summary overview",
        "published_at": "publishedat",
        "attributes": "attributes",
        "price": "price unitprice variantprice regularprice",
    },
}
"""For each field, the names that mean it, best first. The fields are in their default order."""

Positions = list[tuple[str, int]]
"""Fields with the positions of their columns. Only `tags` may come more than once."""


class Columns:
    def __init__(self, kind: Kind, option: str | None, type_is_given: bool = False) -> None:
        self._aliases = {field: names.split() for field, names in ALIASES[kind].items()}
        if type_is_given:
            del self._aliases["type"]
        self.fields = list(self._aliases)
        is_feedback = kind in (Kind.RATINGS, Kind.EVENTS)
        self.required = self.fields[: 3 - type_is_given if is_feedback else 1]
        self._usual_order = self.fields[: 4 - type_is_given if is_feedback else 3]
        self.order_is_guessed = False
        self.in_order: list[str | None] | None = None
        self._named: list[tuple[str, str]] = []
        if option is None:
            return
        parts = [part.strip().partition("=") for part in option.split(",")]
        if all(equals for _, equals, _ in parts):
            self._named = [(self._field(field), name) for field, _, name in parts]
        elif any(equals for _, equals, _ in parts):
            raise FileError("--columns: give every part as field=column, or none")
        else:
            self.in_order = [None if name == "_" else self._field(name) for name, *_ in parts]
            if missing := [field for field in self.required if field not in self.in_order]:
                raise FileError(f"--columns lacks {', '.join(missing)}")
        given = [field for field, _ in self._named] + list(filter(None, self.in_order or ()))
        if twice := [field for field in given if given.count(field) > 1 and field != "tags"]:
            raise FileError(f"--columns names {twice[0]} twice")

    def by_place(self, width: int) -> Positions:
        order = self.in_order or self._usual_order
        return [(field, place) for place, field in enumerate(order[:width]) if field]

    def by_name(self, names: Sequence[object]) -> Positions:
        """The fields that these names reveal, whether or not they are enough."""
        plain = [_plain(name) for name in names]
        found = [
            (field, plain.index(_plain(name)))
            for field, name in self._named
            if _plain(name) in plain
        ]
        for place in [place for _, place in found]:
            plain[place] = ""
        # A remark or a type may follow a name, as in "Rating (1-5)" or "user_id:token".
        plain = [
            name and _plain(re.sub(r"[(\[].*|:(token|float).*", "", str(full)))
            for name, full in zip(plain, names, strict=True)
        ]
        for field, aliases in self._aliases.items():
            if field not in dict(self._named):
                places = [plain.index(alias) for alias in aliases if alias in plain]
                found += [(field, place) for place in places[: None if field == "tags" else 1]]
        return found

    def prefer_full_id(self, names: Sequence[object], is_full: Callable[[int], bool]) -> None:
        """Where some items lack the best-named id, such as a SKU, take the shop's own."""
        plain, aliases = list(map(_plain, names)), self._aliases.get("item_id", [])
        found = [alias for alias in aliases if alias in plain]
        rivals = found[:1] + [alias for alias in found[1:] if alias in ("id", "handle")]
        if len(rivals) > 1 and self.required == ["item_id"]:
            aliases.insert(0, next((r for r in rivals if is_full(plain.index(r))), rivals[0]))

    def is_header(self, cells: Sequence[object]) -> bool:
        """Beyond doubt: the cells name several fields, and all that are needed."""
        found = self.by_name(cells)
        return len(found) > 1 and not self.lacking(found) and not str(cells[0]).isdecimal()

    def lacking(self, positions: Positions) -> list[str]:
        wanted = dict.fromkeys([*self.required, *dict(self._named)])
        return [field for field in wanted if field not in dict(positions)]

    def insist(self, names: Sequence[object], positions: Positions) -> None:
        """Refuse a header that lacks a field, or has two columns of one name for it."""
        shown = [str(name or "")[:60] for name in names[:50]]
        if lacking := self.lacking(positions):
            mapping = ",".join(f"{field}=NAME" for field in lacking)
            way_out = ". If every row is a purchase, say: import events FILE --type purchase"
            raise FileError(
                f"no column holds {', '.join(lacking)}. The columns found are {shown}. "
                f"Name them with --columns {mapping}, or list them all in order, with _ for "
                f"one to skip: --columns {','.join(self._usual_order)}"
                + way_out
                * (lacking in (["rating"], ["type"]))
            )
        plain = [_plain(name) for name in names]
        for field, place in positions:
            if plain.count(plain[place]) > 1 and not self.in_order:
                raise FileError(
                    f"two columns could hold {field}: {shown}. List them all in order with "
                    "--columns, with _ for one to skip"
                )

    def _field(self, name: str) -> str:
        for field, aliases in self._aliases.items():
            if _plain(name) in aliases:
                return field
        raise FileError(f"--columns: {name!r} is not one of {', '.join(self.fields)} or _")


def _plain(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name or "")).casefold()
