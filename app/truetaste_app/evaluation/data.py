"""The ratings to evaluate on: a user's file, or the generated shop."""

from array import array
from pathlib import Path
from typing import NamedTuple

import numpy as np

from truetaste.feedback import RATING, UNTIMED, Feedback, ItemFacts, in_history_order, make_feedback
from truetaste.model.scale import learn_scale
from truetaste.simulation.shop import Shop
from truetaste_app.files.options import FileError, Kind, Observer, ReadOptions
from truetaste_app.files.reading import read_rows

MOST_RATINGS = 500_000
"""The peers are tuned over grids, so a larger file is sampled, by user."""
FEWEST_USERS, FEWEST_ITEMS = 20, 20


class Ratings(NamedTuple):
    rows: Feedback
    facts: list[ItemFacts]


def generated() -> Ratings:
    shop = Shop(now=1.7e9)
    return Ratings(shop.history[shop.history["kind"] == RATING], shop.facts)


def from_file(path: Path, options: ReadOptions, observer: Observer) -> Ratings:
    """The current rating of each pair, as the store would settle it, less any far off the scale."""
    users: dict[str, int] = {}
    items: dict[str, int] = {}
    cells = array("d")
    for row in read_rows(path, Kind.RATINGS, options, observer=observer):
        user, item = (
            users.setdefault(row["user_id"], len(users)),
            items.setdefault(row["item_id"], len(items)),
        )
        when = row["timestamp"] / 1e6 if row.get("timestamp") else UNTIMED
        cells.extend((user, item, row["rating"], when))
    if len(users) < FEWEST_USERS or len(items) < FEWEST_ITEMS:
        raise FileError(
            f"evaluating needs at least {FEWEST_USERS} users and {FEWEST_ITEMS} items; "
            f"the file has {len(users)} and {len(items)}"
        )
    rows = make_feedback(*np.reshape(cells, (-1, 4)).T)
    if len(rows) > MOST_RATINGS:
        share = MOST_RATINGS / len(rows)
        rows = rows[(np.random.default_rng(0).random(len(users)) < share)[rows["user"]]]
        observer.note(f"evaluating on a random {share:.0%} of the users")
    newest_first = in_history_order(rows)[::-1]
    _, current = np.unique(newest_first["user"] << 32 | newest_first["item"], return_index=True)
    rows = in_history_order(newest_first[current])
    rows = rows[learn_scale(rows).admits(rows["value"])]
    rated, rows["item"] = np.unique(rows["item"], return_inverse=True)
    return Ratings(rows, [ItemFacts()] * len(rated))
