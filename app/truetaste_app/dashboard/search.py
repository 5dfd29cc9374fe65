"""Finding a user or an item by what an operator types."""

import re
import unicodedata
from typing import Any

from truetaste.feedback import ItemFacts
from truetaste.serving.catalogue import Catalogue
from truetaste.store.telemetry import inspection
from truetaste_app.dashboard.paging import PAGE_SIZE, paged
from truetaste_app.dashboard.previews import listed
from truetaste_app.service.service import Service

_ACCENTS = re.compile("[\u0300-\u036f]")
_WORD = re.compile(r"[^\W_]+")


def search(service: Service, text: str, page: int) -> dict[str, Any]:
    """Users by the start of their id; items by the words of their id, title and tags."""
    with service.database.read() as connection:
        # Space around an id is mostly a slip of copying, but an id may hold it too.
        user_ids = inspection.users_starting_with(connection, text, PAGE_SIZE)
        user_ids += inspection.users_starting_with(connection, text.strip() or text, PAGE_SIZE)
    service.model_cache.sync_catalogue()
    keys = _matching_items(service.model_cache.catalogue, text)
    return {
        "user_ids": list(dict.fromkeys(user_ids))[:PAGE_SIZE],
        "items": paged(len(keys), page, lambda part: [listed(service, key) for key in keys[part]]),
    }


def _matching_items(catalogue: Catalogue, text: str) -> list[int]:
    """Best first. A deleted item is found only by its very id."""
    wanted = _WORD.findall(_fold(text)) or [_fold(text)]
    matches = []
    for key, (item_id, facts) in enumerate(zip(catalogue.ids, catalogue.facts, strict=False)):
        everything = _fold(" ".join([item_id, facts.title or "", *facts.tags]))
        if all(map(everything.__contains__, wanted)) and key not in catalogue.deleted:
            matches.append((_distance(wanted, item_id, facts), key))
    exact = [catalogue.keys[name] for name in (text, text.strip()) if name in catalogue.keys]
    return list(dict.fromkeys(exact + [key for _, key in sorted(matches)]))


def _distance(wanted: list[str], item_id: str, facts: ItemFacts) -> tuple[int, int]:
    """A whole word of the name is nearest, then of a tag, then a word's start. Short names win."""
    title, name = _words(facts.title or item_id), _words(f"{item_id} {facts.title or ''}")
    tags = _words(" ".join(facts.tags))
    grades = (
        0 if f" {word} " in name else 1 if f" {word} " in tags else 2 if f" {word}" in name else 3
        for word in wanted
    )
    return sum(grades), title.count(" ")


def _words(text: str) -> str:
    """Each with a space on either side."""
    return f" {' '.join(_WORD.findall(_fold(text)))} "


def _fold(text: str) -> str:
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", text)).casefold()
