"""The ratings to evaluate on: a user's file, or the generated shop."""

from array import array
from pathlib import Path
from typing import NamedTuple

import numpy as np

from truetaste.feedback import (
    RATING,
    UNTIMED,
    Feedback,
    ItemFacts,
    in_history_order,
    make_feedback,
    run_starts,
)
from truetaste.model.scale import Scale, learn_scale
from truetaste.simulation.shop import Shop
from truetaste_app.files.options import FileError, Kind, Observer, ReadOptions
from truetaste_app.files.reading import read_rows

MOST_RATINGS = 500_000
"""The peers are tuned over grids, so a larger file is sampled, by user."""
FEWEST_USERS, FEWEST_ITEMS = 20, 20


class Ratings(NamedTuple):
    rows: Feedback
    """As the model takes them: counts, and ratings that are all 1, are events."""
    facts: list[ItemFacts]
    scale: Scale

    @property
    def are_scores(self) -> bool:
        return self.scale.meaning == "scores"

    @property
    def are_timed(self) -> bool:
        """Whether times put most users' rows in some order."""
        starts, times = run_starts(self.rows["user"]), self.rows["time"]
        differ = (times[starts[:-1]] != times[starts[1:] - 1])[np.diff(starts) > 1]
        return 2 * int(differ.sum()) > len(differ)

    def remarks(self) -> list[str]:
        """What a reader must know of the data before believing the figures."""
        users, values = len(run_starts(self.rows["user"])) - 1, self.rows["value"]
        size = f"{len(values):,} ratings by {users:,} users of {len(self.facts):,} items."
        remarks = [f"{size} {self.scale.describe()}"]
        if not self.are_timed:
            remarks.append(
                "Most users' ratings have no times, or all the same, so a random fifth of theirs "
                "is hidden. Live ratings have times, which help both lists and the fraud scan."
            )
        if self.scale.zero_is_unrated:
            remarks.append(
                f"{np.mean(self.rows['kind'] != RATING):.0%} of the ratings are 0. They count as "
                "clicks, so a list that finds one has a hit, and no error is measured on them."
            )
        elif self.are_scores and self.scale.high > 1 and (zeros := np.mean(values == 0)) > 0.25:
            remarks.append(
                f"{zeros:.0%} of the ratings are 0, which is read as a score. If it means "
                '"not rated", these figures mislead: leave them out, and import them as events.'
            )
        return remarks


def generated() -> Ratings:
    shop = Shop(now=1.7e9)
    rows = shop.history[shop.history["kind"] == RATING]
    return Ratings(rows, shop.facts, learn_scale(rows))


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
    scale = learn_scale(rows)
    rows = scale.interpret(rows[scale.admits(rows["value"])])
    rated, rows["item"] = np.unique(rows["item"], return_inverse=True)
    return Ratings(rows, [ItemFacts()] * len(rated), scale)
