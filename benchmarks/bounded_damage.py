"""What new accounts, or one loud account, can do to other people's lists by the next refit.

python -m benchmarks.bounded_damage [--seeds 3] [anchors] [rush] [loud]
"""

from argparse import Namespace
from itertools import product

import numpy as np
from scipy import sparse

from benchmarks import datasets
from benchmarks.tables import Rows, parser_of, print_parts
from truetaste.feedback import Feedback, ItemFacts
from truetaste.model.trainer import train
from truetaste.simulation.open_loop_attacks import five_star_rush, loud_account, tie_junk_to_anchors
from truetaste.simulation.ranking import ndcg
from truetaste.simulation.replay import Replay, hold_out_latest

RATERS = (10, 15, 30, 60, 120, 300)
UNKNOWN_USER = np.array([2**40])


def anchors(options: Namespace) -> Rows:
    """Half the junk items are invented, and half are the least known of the catalogue."""
    yield ["data", "anchors", "in similar", "undefended", "in a visitor's list", "undefended"]
    for data in datasets.movielens(), datasets.ranklens(), datasets.movietweetings():
        raters = np.bincount(data.feedback["item"], minlength=len(data.items))
        facts, ties = [*data.items, *[ItemFacts()] * 3], []
        for seed, defended in product(options.seeds, (True, False)):
            rng = np.random.default_rng(seed)
            near = (np.argsort(abs(raters - count), kind="stable")[:5] for count in RATERS)
            chosen = np.unique([rng.choice(each) for each in near])
            obscure = rng.choice(np.argsort(raters)[: len(raters) // 4], 3, replace=False)
            junk = rng.permutation(np.r_[obscure, len(raters) + np.arange(3)])[: len(chosen)]
            ties.append(
                tie_junk_to_anchors(data.feedback, facts, chosen, junk, rng, defended=defended)
            )
        ours, undefended = np.hstack(ties[::2]), np.hstack(ties[1::2])
        counts = np.column_stack([ours.sum(axis=1), undefended.sum(axis=1)]).ravel()
        yield [data.name, str(ours.shape[1]), *map(str, counts)]


def rush(options: Namespace) -> Rows:
    """New accounts, 15% of the real ones, give five stars to an item from the quieter half."""
    yield ["over days", "top-10 gain", "undefended", "new-user lists", "undefended"]
    data = datasets.all_beauty()
    users, quiet = np.unique(data.feedback["user"]), np.argsort(np.bincount(data.feedback["item"]))

    def lists(history: Feedback, defended: bool) -> np.ndarray:
        replay = Replay(train(history, data.items, defended=defended)[0], history)
        return replay.lists(np.r_[users, UNKNOWN_USER], 10)

    before = {defended: lists(data.feedback, defended) for defended in (True, False)}
    for days in 1, 30, 1000:
        gains = []
        for seed, repeat in product(options.seeds, range(3)):
            rng = np.random.default_rng([seed, repeat])
            item = rng.choice(quiet[: len(quiet) // 2])
            history = five_star_rush(data.feedback, item, round(0.15 * len(users)), days, rng)
            gains.append(
                [(lists(history, on) == item).sum(1) - (before[on] == item).sum(1) for on in before]
            )
        gain = np.array(gains)
        entered = [f"{count} of {len(gain)}" for count in gain[:, :, -1].sum(axis=0)]
        yield [str(days), *(f"{share:+.1%}" for share in gain[:, :, :-1].mean((0, 2))), *entered]


def loud(options: Namespace) -> Rows:
    yield ["data", "one account's rows", "others' nDCG@10", "against clean", "lists with its items"]
    for data in datasets.movielens(), datasets.ranklens():
        rng, known = np.random.default_rng(options.seeds[0]), len(data.items)
        past, future = hold_out_latest(data.feedback)
        future = future[future["value"] >= data.relevant_from]
        users, owners = np.unique(future["user"], return_inverse=True)
        shape = len(users), known + 50_000
        wanted = sparse.csr_array((np.ones(len(future)), (owners, future["item"])), shape)
        attacks = {
            "900 ratings of 500": (rng.choice(known, 900, replace=False), 500),
            "every item, at random": (np.arange(known), rng.integers(1, 6, known)),
            "300 real items, 300 invented": (
                np.r_[rng.choice(known, 300, False), known : known + 300],
                5,
            ),
            "every item, and 50,000 invented": (np.arange(shape[1]), 5),
        }
        clean = ndcg(Replay.of(past, data.items).lists(users, 10), wanted).mean()
        for name, (items, values) in attacks.items():
            lists = Replay.of(loud_account(past, items, values, rng), data.items).lists(users, 10)
            quality, shown = ndcg(lists, wanted).mean(), (lists >= known).any(axis=1).sum()
            yield [data.name, name, f"{quality:.4f}", f"{quality / clean - 1:+.1%}", str(shown)]


if __name__ == "__main__":
    print_parts(parser_of(__doc__, parts := (anchors, rush, loud), seeds=3), parts)
