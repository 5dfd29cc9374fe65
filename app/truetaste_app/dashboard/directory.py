"""All users and all items, sorted and a page at a time. A "-" before an order reverses it."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from truetaste.store.sql import counts
from truetaste.store.telemetry import browsing, inspection
from truetaste_app.dashboard.paging import paged
from truetaste_app.dashboard.previews import listed
from truetaste_app.dashboard.users import account
from truetaste_app.service.service import Service

USER_ORDERS = "^-?(name|active|ratings|events|distrusted)$"
ITEM_ORDERS = "^-?(name|lists|ratings|events|distrusted)$"
LISTS_READ = 300


def user_page(service: Service, sort: str, page: int) -> dict[str, Any]:
    def read(part: slice) -> list[dict[str, Any]]:
        with service.database.read() as connection:
            found = browsing.sorted_users(connection, sort.lstrip("-"), sort.startswith("-"), part)
            tallies = browsing.tallies(connection, "user_key", [user.key for user in found])
        return [
            account(service, user) | tallies[user.key] | {"active": user.written_at or None}
            for user in found
        ]

    with service.database.read() as connection:
        total = counts.totals(connection).users
    return paged(total, page, read)


def item_page(service: Service, sort: str, page: int) -> dict[str, Any]:
    service.model_cache.sync_catalogue()
    catalogue = service.model_cache.catalogue

    def order(by: str) -> Callable[[int], Any]:
        if by == "name":
            return lambda key: (catalogue.facts[key].title or catalogue.ids[key]).casefold()
        numbers = served if by == "lists" else Counter(browsing.rows_by_item(connection, by))
        return numbers.__getitem__

    def read(part: slice) -> list[dict[str, Any]]:
        tallies = browsing.tallies(connection, "item_key", keys[part])
        return [listed(service, key) | tallies[key] | {"lists": served[key]} for key in keys[part]]

    with service.database.read() as connection:
        lists = inspection.latest_lists(connection, LISTS_READ)
        served = Counter(item for logged in lists for item in logged.detail.items)
        keys = [key for key in range(len(catalogue.available)) if key not in catalogue.deleted]
        keys.sort(key=order(sort.lstrip("-")), reverse=sort.startswith("-"))
        return paged(len(keys), page, read) | {"lists": len(lists)}
