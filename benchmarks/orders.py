"""python -m benchmarks.orders [--tuning]

Repeat purchases and baskets on Online Retail (Daqing Chen, UCI; CC BY 4.0), with the default
settings and `explore=false`. Cancellations, and guests' orders, are left out for every method.

The constants were tuned on customers with even keys (`--tuning`); the others are reported. Each
peer gets its best setting on the reported customers.
"""

import argparse
from typing import NamedTuple

import duckdb
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from benchmarks.data import DATA
from truetaste.feedback import DEFAULT_EVENT_WEIGHTS, ItemFacts, in_history_order, make_feedback
from truetaste.model.ranking.query import Query
from truetaste.simulation.replay import Replay

N, LATER_SHARE, RESAMPLES = 10, 0.2, 1_000
PURCHASE, GUEST = 3, 10**6
LINE = np.dtype([("order", int), ("user", int), ("item", np.int32), ("time", float)])
_LINES = """SELECT dense_rank() OVER (ORDER BY min(InvoiceDate), InvoiceNo) - 1,
    dense_rank() OVER (ORDER BY CustomerID) - 1, dense_rank() OVER (ORDER BY StockCode) - 1,
    epoch(min(InvoiceDate)), min(Description)
FROM read_parquet(?) WHERE Quantity > 0 AND CustomerID IS NOT NULL
GROUP BY InvoiceNo, CustomerID, StockCode ORDER BY 1, 3"""


class Scores(NamedTuple):
    """A figure for each trial, and whose trial it is."""

    users: NDArray
    ours: dict[str, NDArray]
    peers: dict[str, NDArray]


def online_retail():
    rows = duckdb.execute(_LINES, [str(DATA / "online-retail" / "orders.parquet")]).fetchall()
    titles = {item: title for _, _, item, _, title in rows}
    lines = np.array([row[:4] for row in rows], LINE)
    return lines, [ItemFacts(titles[item]) for item in range(len(titles))]


def as_stored(lines):
    """A row for each customer and item, with the last time and the number of purchases."""
    latest_first = lines[::-1]
    pairs = latest_first["user"] << 32 | latest_first["item"]
    _, places, counts = np.unique(pairs, return_index=True, return_counts=True)
    order = np.argsort(-places)
    last, counts = latest_first[places[order]], counts[order]
    weight = DEFAULT_EVENT_WEIGHTS["purchase"]
    return in_history_order(
        make_feedback(last["user"], last["item"], weight, last["time"], kind=PURCHASE, count=counts)
    )


def last_orders(lines, items, parity):
    """Recall@10 of each customer's last order, from everybody's earlier ones."""
    first, last = np.full((2, lines["user"].max() + 1), [[np.inf], [-np.inf]])
    np.minimum.at(first, lines["user"], lines["time"])
    np.maximum.at(last, lines["user"], lines["time"])
    is_tested = (first < last) & (np.arange(len(last)) % 2 == parity)
    is_hidden = is_tested[lines["user"]] & (lines["time"] == last[lines["user"]])
    users, history = np.flatnonzero(is_tested), as_stored(lines[~is_hidden])
    wanted = _matrix(lines[is_hidden], "user", len(items))[users].toarray() > 0

    def recall(lists):
        return np.take_along_axis(wanted, lists, 1).sum(1) / wanted.sum(1)

    counts, times = np.zeros((2, len(last), len(items)))
    counts[history["user"], history["item"]] = history["count"]
    times[history["user"], history["item"]] = history["time"]
    popularity = np.broadcast_to((counts > 0).sum(0), wanted.shape)
    keys = {"most frequent": (times, counts), "most recent": (counts, times)}
    peers = {
        name: recall(np.lexsort((popularity, then[users], leading[users]))[:, -N:])
        for name, (then, leading) in keys.items()
    }
    queries = [Query(N, explore=False, seen="include")] * len(users)
    lists = Replay.of(history, items).answers(users, queries)
    return Scores(users, {"seen=include": recall(lists)}, peers)


def later_baskets(lines, items, parity):
    """Hit@10 of one item hidden from each of the last fifth of the orders."""
    is_later = lines["order"] > (1 - LATER_SHARE) * lines["order"].max()
    past, later = lines[~is_later], lines[is_later & (lines["user"] % 2 == parity)]
    orders = np.split(later, np.flatnonzero(np.diff(later["order"])) + 1)
    rng = np.random.default_rng(0)
    orders = [rng.permutation(order) for order in orders if len(order) > 1]
    users, hidden = (np.array([order[field][0] for order in orders]) for field in ("user", "item"))
    baskets = [order["item"][1:].copy() for order in orders]

    def hits(lists):
        return np.array([item in listed for item, listed in zip(hidden, lists, strict=True)])

    given = np.zeros((len(baskets), len(items)), np.float32)
    for row, basket in zip(given, baskets, strict=True):
        row[basket] = 1
    peers = {}
    for group in "order", "user":
        for neighbours, cosines in _cosines(_matrix(past, group, len(items))):
            scores = np.where(given, -np.inf, given @ cosines)
            peers[f"cosine by {group}, {neighbours} neighbours"] = hits(np.argsort(scores)[:, -N:])

    is_repeat = np.isin(users << 32 | hidden, past["user"] << 32 | past["item"])
    print(f"{is_repeat.mean():.0%} of the baskets' hidden items are repeat purchases.")
    replay, ours = Replay.of(as_stored(past), items), {}
    for name, who, seen in [
        ("as a guest", np.full_like(users, GUEST), None),
        ("with user_id, which leaves out earlier purchases", users, None),
        ("with user_id and seen=include", users, "include"),
    ]:
        queries = [Query(N, explore=False, seen=seen, basket=basket) for basket in baskets]
        ours[name] = hits(replay.answers(who, queries))
    return Scores(users, ours, peers)


def _matrix(lines, group, n_items):
    ones = np.ones(len(lines), np.float32)
    shape = lines[group].max() + 1, n_items
    return sparse.csr_array((ones, (lines[group], lines["item"])), shape).sign()


def _cosines(matrix):
    together = (matrix.T @ matrix).toarray()
    lengths = np.sqrt(together.diagonal().clip(1))
    cosines = together / lengths / lengths[:, None]
    np.fill_diagonal(cosines, 0)
    ordered = -np.sort(-cosines)
    for neighbours in 5, 20, 100, len(cosines):
        yield neighbours, cosines * (cosines >= ordered[:, neighbours - 1, None])


def report(title, scores):
    """The spread is a bootstrap standard deviation over customers."""
    name, best = max(scores.peers.items(), key=lambda peer: peer[1].mean())
    print(f"{title}, {len(scores.users):,} trials. The best peer is {name}: {best.mean():.4f}")
    customers, owner = np.unique(scores.users, return_inverse=True)
    draws = np.random.default_rng(0).poisson(size=(RESAMPLES, len(customers)))[:, owner]
    for name, ours in scores.ours.items():
        ratio, spread = ours.mean() / best.mean(), np.std(draws @ ours / (draws @ best))
        print(f"  TrueTaste {name}: {ours.mean():.4f}, {ratio:.2f} ± {spread:.2f} times that")


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--tuning", action="store_true")
    parity = 0 if parser.parse_args().tuning else 1
    lines, items = online_retail()
    report("Recall@10 of the last order", last_orders(lines, items, parity))
    report("Hit@10 of a basket's hidden item", later_baskets(lines, items, parity))


if __name__ == "__main__":
    main()
