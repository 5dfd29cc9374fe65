"""A generated shop whose customers' true tastes are known, and the frauds that can befall it."""

from itertools import product
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import RATING, Feedback, ItemFacts, in_history_order, make_feedback
from truetaste.simulation.fake_accounts import Campaign, add_campaign, choose_targets

Attack = Literal["push", "bury", "flips", "shared", "hijack", "clicks"]

CLICK = 1
"""The `kind` of a click."""
LOWEST, HIGHEST = 1.0, 5.0

DEPARTMENTS = {
    "tea": (
        ("Jasmine", "Smoked", "First Flush", "Roasted", "Highland", "Spiced", "Bergamot", "Aged"),
        ("Oolong", "Green Tea", "Black Tea", "White Tea", "Rooibos", "Chai"),
    ),
    "coffee": (
        ("Ethiopian", "Colombian", "Sumatran", "Kenyan", "Peruvian", "Rwandan", "Java", "House"),
        ("Espresso", "Filter Roast", "Cold Brew", "Peaberry", "Decaf", "Dark Roast"),
    ),
    "pantry": (
        ("Fig", "Sea Salt", "Hazelnut", "Blood Orange", "Ginger", "Cherry", "Almond", "Lavender"),
        ("Chocolate", "Shortbread", "Granola", "Honey", "Fudge", "Biscotti"),
    ),
    "kitchen": (
        ("Copper", "Stoneware", "Enamel", "Porcelain", "Glass", "Steel", "Speckled", "Terracotta"),
        ("Teapot", "Mug", "Pitcher", "Serving Bowl", "Canister", "Butter Dish"),
    ),
    "stationery": (
        ("Linen", "Marbled", "Pocket", "Indigo", "Leather", "Recycled", "Botanical", "Cork"),
        ("Notebook", "Planner", "Sketchbook", "Pencil Case", "Journal", "Folio"),
    ),
    "home": (
        ("Cedar", "Amber", "Juniper", "Neroli", "Vetiver", "Rosemary", "Sandalwood", "Sage"),
        ("Candle", "Soap", "Diffuser", "Bath Salts", "Incense", "Hand Cream"),
    ),
}
STYLES = (("classic", "bold"), ("everyday", "premium"), ("rustic", "modern"))

CUSTOMERS = 300
RATINGS_EACH, CLICKS_EACH = 70, 12
HISTORY_SECONDS = 3 * 3600
NOISE = 0.2
SHOPPERS = 40
"""How many customers are in the shop at a time. Attacks on accounts pick among these."""
VISITS_PER_ARRIVAL = 20

FAKE_ACCOUNTS, HIJACKED = 100, 3
PUSHED, BURIED = 4, 12
SPREE, FOREIGN_SHARE = 40, 0.45
"""How many ratings an attacked account gives, and how many of them are not its owner's."""


class Shop:
    """Customers and items are numbered from 0, and fake accounts from `CUSTOMERS` on."""

    def __init__(self, now: float, seed: int = 0) -> None:
        self._rng = rng = np.random.default_rng(seed)
        names = [
            (f"{variety} {thing}", department)
            for department, words in DEPARTMENTS.items()
            for variety, thing in product(*words)
        ]
        styles = rng.normal(size=(len(names), len(STYLES)))
        self.facts = [
            ItemFacts(title, (department, *_style_tags(style)))
            for (title, department), style in zip(names, styles, strict=True)
        ]
        quality = rng.normal(3.2, 0.3, len(names))
        self._tastes = tastes = rng.normal(size=(CUSTOMERS, len(STYLES)))
        tastes *= 0.6 / np.linalg.norm(tastes, axis=1, keepdims=True)
        self.liking: NDArray[np.float64] = (quality + tastes @ styles.T).clip(LOWEST, HIGHEST)
        """The truth: what each customer would rate each item, on average."""
        self._seen = np.zeros(self.liking.shape, bool)
        self._accounts, self._visits = CUSTOMERS, 0
        self.history = self._past(now)
        self.note(self.history)

    def next_visitors(self, expected: float) -> list[int]:
        """Some of those now in the shop, whom others slowly replace."""
        count = min(self._rng.poisson(expected), SHOPPERS)
        self._visits += count
        return self._rng.choice(self._shoppers(), count, replace=False).tolist()

    def respond(self, user: int, items: list[int]) -> Feedback:
        """What an honest customer does with a list: the more they like an item, the likelier
        they click it, and they rate about half of what they click."""
        appeal = ((self.liking[user, items] - LOWEST) / (HIGHEST - LOWEST)) ** 4
        clicked = np.array(items, int)[self._rng.random(len(items)) < 0.2 * appeal]
        rated = clicked[self._rng.random(len(clicked)) < 0.6]
        clicks = make_feedback(user, clicked, 1.0, kind=CLICK)
        return np.concatenate([clicks, make_feedback(user, rated, self._stars(user, rated))])

    def note(self, rows: Feedback) -> None:
        """These rows have reached the service, so their items are no longer on offer."""
        real = rows[rows["user"] < CUSTOMERS]
        self._seen[real["user"], real["item"]] = True

    def regret(self, user: int, items: list[int]) -> float:
        """The true mean rating lost a slot, against the best that the customer has not seen."""
        if not items:
            return 0.0
        best = np.sort(self.liking[user, ~self._seen[user]])[-len(items) :]
        return float(best.mean() - self.liking[user, items].mean())

    def attack(self, kind: Attack) -> Feedback:
        """The rows of one attack, in the order of their sending."""
        match kind:
            case "push" | "bury":
                rows = self._campaign(RATING, Campaign(FAKE_ACCOUNTS, kind, filler="random"))
            case "clicks":
                rows = self._campaign(CLICK, Campaign(FAKE_ACCOUNTS))
            case _:
                count = HIJACKED if kind == "hijack" else SHOPPERS
                victims = self._rng.choice(self._shoppers(), count, replace=False)
                rows = np.concatenate([self._spree(victim, kind) for victim in victims])
        return rows[np.argsort(rows["time"], kind="stable")]

    def _campaign(self, kind: int, campaign: Campaign) -> Feedback:
        ratings = self.history[self.history["kind"] == RATING]
        if campaign.direction == "push":
            targets = choose_targets(ratings, PUSHED, "push", self._rng)
        else:
            means = np.bincount(ratings["item"], ratings["value"]) / np.bincount(ratings["item"])
            targets = self._rng.choice(np.argsort(-means)[: 2 * BURIED], BURIED, replace=False)
        public = self.history[self.history["kind"] == kind]
        rows, added = add_campaign(public, targets, campaign, self._rng)
        rows = rows[added]
        rows["user"] += self._accounts - rows["user"].min()
        self._accounts += campaign.accounts
        return rows

    def _spree(self, user: int, kind: Attack) -> Feedback:
        """A sitting of ratings on one real account, some or all of them not its owner's."""
        items = self._rng.permutation(np.flatnonzero(~self._seen[user]))[:SPREE]
        own = self._stars(user, items)
        if kind == "flips":
            foreign = LOWEST + HIGHEST - own
        else:
            stranger = int(np.argmin(self._tastes @ self._tastes[user]))
            foreign = self._stars(stranger, items)
        is_foreign = self._rng.random(len(items)) < (1.0 if kind == "hijack" else FOREIGN_SHARE)
        values = np.where(is_foreign, foreign, own)
        return make_feedback(user, items, values, self._rng.random(len(items)))

    def _shoppers(self) -> NDArray[np.intp]:
        return (self._visits // VISITS_PER_ARRIVAL + np.arange(SHOPPERS)) % CUSTOMERS

    def _stars(self, user: int, items: NDArray[np.intp]) -> NDArray[np.float64]:
        felt = self._rng.normal(self.liking[user, items], NOISE)
        return (np.round(2 * felt) / 2).clip(LOWEST, HIGHEST)

    def _past(self, now: float) -> Feedback:
        """Customers joined at different times, and lean to what is famous or to their taste."""
        fame = self._rng.lognormal(0, 0.6, len(self.facts))
        parts = []
        for user, joined in enumerate(self._rng.uniform(0.3, 1, CUSTOMERS) * HISTORY_SECONDS):
            odds = fame * self.liking[user] ** 2
            count = round(RATINGS_EACH * self._rng.uniform(0.7, 1.3))
            items = self._rng.choice(len(odds), count, replace=False, p=odds / odds.sum())
            times = now - joined * self._rng.random(count)
            parts.append(make_feedback(user, items, self._stars(user, items), times))
            parts.append(make_feedback(user, items, 1.0, times - 1, kind=CLICK)[:CLICKS_EACH])
        return in_history_order(np.concatenate(parts))


def _style_tags(style: NDArray[np.float64]) -> list[str]:
    """Tags tell only part of what an item is like."""
    return [
        pair[int(lean > 0)] for pair, lean in zip(STYLES, style, strict=True) if abs(lean) > 0.6
    ]
