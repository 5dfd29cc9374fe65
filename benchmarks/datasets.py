"""The public data sets as feedback rows and item facts."""

import csv
import gzip
import json
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.data import DATA
from truetaste.feedback import RATING, UNTIMED, Feedback, ItemFacts, in_history_order, make_feedback

CLICK = RATING + 1
BEAUTY_START = 1.3e9
"""The file has only the gaps between a user's purchases, so all histories start together."""


class Dataset(NamedTuple):
    """A history with dense user and item keys, and the least value that counts as relevant."""

    name: str
    feedback: Feedback
    items: list[ItemFacts]
    relevant_from: float


def movielens() -> Dataset:
    """MovieLens small (GroupLens; Harper and Konstan 2015)."""

    def read(name: str) -> list[list[str]]:
        with (DATA / "movielens-small" / name).open(encoding="utf-8", newline="") as file:
            return list(csv.reader(file))[1:]

    return _assemble("MovieLens small", read("ratings.csv"), _films(read("movies.csv")), 4.0)


def movietweetings() -> Dataset:
    """MovieTweetings 100K (Simon Dooms)."""

    def read(name: str) -> list[list[str]]:
        text = (DATA / "movietweetings" / name).read_text(encoding="utf-8")
        return [line.split("::") for line in text.splitlines()]

    return _assemble("MovieTweetings", read("ratings.dat"), _films(read("movies.dat")), 8.0)


def ranklens() -> Dataset:
    """The clicks of RankLens (Metarank); genres, tags, actors and director become tags."""
    facts, clicks = {}, {}
    with gzip.open(DATA / "ranklens" / "events.jsonl.gz", "rt", encoding="utf-8") as file:
        for event in map(json.loads, file):
            if event["event"] == "item":
                fields = {field["name"]: field["value"] for field in event["fields"]}
                tags = [
                    tag for name in ("genres", "tags", "actors") for tag in fields.get(name, [])
                ]
                tags += [fields["director"]] if "director" in fields else []
                facts[event["item"]] = ItemFacts(fields["title"], tuple(dict.fromkeys(tags)))
            elif event["event"] == "interaction":
                pair, seconds = (event["user"], event["item"]), int(event["timestamp"]) / 1000
                clicks[pair] = max(seconds, clicks.get(pair, seconds))
    rows = [(user, item, 1.0, seconds) for (user, item), seconds in clicks.items()]
    return _assemble("RankLens", rows, facts, 1.0, CLICK)


def all_beauty() -> Dataset:
    """Amazon's All Beauty reviews, 88% of them five stars (Ni, Li and McAuley 2019)."""
    return _amazon("All Beauty", "all-beauty-ratings.csv")


def magazines() -> Dataset:
    """Amazon's magazine reviews, 65% of them five stars (Ni, Li and McAuley 2019)."""
    return _amazon("Magazines", "magazines-ratings.csv")


def _amazon(name: str, file_name: str) -> Dataset:
    with (DATA / "amazon" / file_name).open(encoding="utf-8", newline="") as file:
        return _assemble(name, [row[:4] for row in csv.reader(file)][1:], {}, 4.0)


def beauty() -> Dataset:
    """Amazon Beauty purchases (McAuley and others 2015), in the order of the usual split."""
    rows = []
    with gzip.open(DATA / "amazon" / "beauty-sequences.tsv.gz", "rt") as file:
        for line in file:
            sequence, gaps = line.split("\t")
            user, *items = sequence.split()
            times = BEAUTY_START + np.cumsum(np.array(gaps.split(), float))
            rows += [(user, item, 1.0, time) for item, time in zip(items, times, strict=True)]
    return _assemble("Beauty", rows, {}, 1.0, CLICK)


def lastfm() -> Dataset:
    """Who listened to whom on Last.fm (HetRec 2011), as clicks without times."""
    pairs = np.loadtxt(DATA / "lastfm" / "user_artists.dat", int, skiprows=1, usecols=(0, 1))
    return _assemble("Last.fm", [(*pair, 1.0, UNTIMED) for pair in pairs.tolist()], {}, 1.0, CLICK)


def jester() -> NDArray[np.float64]:
    """3,600 people by 100 jokes, all rated from -10 to 10 (Goldberg and others 2001)."""
    return np.loadtxt(DATA / "jester" / "dense.csv", delimiter=",")


def _films(rows: Iterable[Sequence[str]]) -> dict[str, ItemFacts]:
    return {
        key: ItemFacts(title, tuple(filter(None, genres.split("|")))) for key, title, genres in rows
    }


def _assemble(
    name: str,
    rows: Iterable[Sequence],
    facts: dict[str, ItemFacts],
    relevant_from: float,
    kind: int = RATING,
) -> Dataset:
    user_ids, item_ids, values, times = zip(*rows, strict=True)
    user_keys = {user: key for key, user in enumerate(dict.fromkeys(user_ids))}
    item_keys = {item: key for key, item in enumerate(dict.fromkeys([*facts, *item_ids]))}
    feedback = make_feedback(
        [user_keys[user] for user in user_ids],
        [item_keys[item] for item in item_ids],
        np.array(values, float),
        np.array(times, float),
        kind=kind,
    )
    items = [facts.get(item, ItemFacts()) for item in item_keys]
    return Dataset(name, in_history_order(feedback), items, relevant_from)
