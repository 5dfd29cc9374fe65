"""Rows that are sound but are not what they seem, and doubts that only a whole file raises."""

import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Collection
from typing import Any

from truetaste_app.files.options import FileError, Kind, Observer

SHOWN = 10
MOST_IDS = 200_000
"""With more users and items than this, their order is not doubted."""

_REFORMATTED = re.compile(r"\d+\.0|\d[.,]\d+[Ee]\+\d+")


class Screen:
    def __init__(self, kind: Kind, event_types: Collection[str], order_is_guessed: bool) -> None:
        self._kind, self._event_types, self._order_is_guessed = kind, event_types, order_is_guessed
        self._places: dict[str, array[int]] = defaultdict(lambda: array("q"))
        self._unknown_types: Counter[str] = Counter()
        self._users: set[str] = set()
        self._items: set[str] = set()
        self._reformatted: str | None = None
        self.left_out = self._valid = 0

    def passes(self, number: int, row: dict[str, Any]) -> bool:
        """Whether a converted row goes on to be validated. It may be changed in place."""
        if self._kind is Kind.ITEMS:
            self._settle_item(number, row)
        elif self._kind is Kind.EVENTS:
            is_return = not row.pop("quantity", True)
            if (is_guest := row.get("user_id") in (None, "")) or is_return:
                self.left_out += 1
                why = "no user, as a guest's" if is_guest else "no quantity above 0, as a return"
                self._places[f"left out, having {why}"].append(number)
                return False
            name, unknown = row.get("type"), self._unknown_types
            if type(name) is str and name not in self._event_types and len(unknown) < 1_000:
                unknown[name[:64]] += 1
        return True

    def watch(self, valid: list[dict[str, Any]]) -> None:
        users, items = ({row.get(field, "") for row in valid} for field in ("user_id", "item_id"))
        examples = filter(_REFORMATTED.fullmatch, users | items)
        self._reformatted = self._reformatted or min(examples, default=None)
        self._valid += len(valid)
        if self._order_is_guessed and self._kind in (Kind.RATINGS, Kind.EVENTS):
            self._users |= users
            self._items |= items
            self._order_is_guessed = len(self._users) + len(self._items) < MOST_IDS

    def advice(self) -> str:
        """How to admit the types of event that were refused, if any were."""
        if not (types := dict(self._unknown_types.most_common(SHOWN))):
            return ""
        found = ", ".join(f"{name} ({count:,})" for name, count in types.items())
        setting = ",".join(f"{name}=1" for name in types)
        return (
            f"\nThese types have no weight: {found}. To admit them, give the import and the server "
            f"TRUETASTE_EVENT_WEIGHTS={setting} (a view is 0.25, a click 1, a purchase 3)"
        )

    def report(self, unit: str, observer: Observer) -> None:
        users, items = len(self._users), len(self._items)
        if self._order_is_guessed and 100 <= 10 * users <= items and self._valid < 6 * items:
            doubt = (
                f"with no header, this reads as {users:,} users of {items:,} items, so the item "
                "may come first. Say which does: --columns item_id,user_id,... or "
                "--columns user_id,item_id,..."
            )
            if self._valid > items:
                raise FileError(doubt)
            observer.note(doubt)  # no item recurs, so neither order would link anybody
        for what, numbers in self._places.items():
            count = len(numbers)
            places = ", ".join(map(str, numbers[:SHOWN])) + ", ..." * (count > SHOWN)
            observer.note(f"{count:,} row{'s' * (count > 1)} {what}: {unit} {places}")
        if self._reformatted:
            observer.note(
                f"ids such as {self._reformatted!r} are kept as they are written; "
                "has a spreadsheet or a data frame rewritten them as numbers?"
            )

    def _settle_item(self, number: int, row: dict[str, Any]) -> None:
        price, item_id = row.pop("price", None), str(row.get("item_id"))
        if price is not None and isinstance(attributes := row.get("attributes", {}), dict):
            row["attributes"] = attributes | {"price": price}
        if item_id in self._items:
            # A variant leaves blank what it shares. A line with no price adjusts the stock.
            self._places["with an earlier row's item_id, merged into it"].append(number)
            for field, value in list(row.items()):
                if value in (None, "", []) or (price == 0 and field != "item_id"):
                    del row[field]
        self._items.add(item_id)
