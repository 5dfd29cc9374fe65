"""Generated ratings with tastes and a long tail of popularity."""

import numpy as np

DIMENSIONS = 8
REGIONS = ["us", "uk", "eu", "jp"]
FIRST_TIME = 1_700_000_000


class Shop:
    def __init__(self, users, items, each):
        self.users, self.items, self.each = users, items, each
        self._rng = np.random.default_rng(0)
        self._tastes = self._rng.normal(size=(users, DIMENSIONS)) / DIMENSIONS**0.5
        self._traits = self._rng.normal(size=(items, DIMENSIONS)) * 0.7
        self._quality = self._rng.normal(3.5, 0.4, items)

    def catalogue(self):
        return [
            {"item_id": f"i{key}", "title": f"Item {key}", "tags": [f"tag{trait.argmax()}"]}
            | {
                "attributes": {
                    "price": key * 37 % 200,
                    "in_stock": key % 9 > 0,
                    "regions": REGIONS[key % 4 :],
                }
            }
            for key, trait in enumerate(self._traits)
        ]

    def history(self):
        """Batches in which each user rates exactly `each` different items."""
        odds = np.cumsum(1 / (np.arange(self.items) + self.items / 50))
        step = 10_000 // self.each
        for first in range(0, self.users, step):
            users = np.arange(first, min(first + step, self.users))
            draws = np.searchsorted(odds, odds[-1] * self._rng.random((len(users), 3 * self.each)))
            items = [list(dict.fromkeys(row))[: self.each] for row in draws.tolist()]
            rows = self._rate(np.repeat(users, self.each), np.ravel(items))
            times = FIRST_TIME + self._rng.integers(365 * 86_400, size=len(rows))
            yield [
                row | {"timestamp": when} for row, when in zip(rows, times.tolist(), strict=True)
            ]

    def live_batch(self, size, first_user=0, users=None):
        """Users and items at random, which is the worst case for an index and for the learner."""
        drawn, items = self._rng.integers((users or self.users, self.items), size=(size, 2)).T
        return self._rate(first_user + drawn, items)

    def _rate(self, users, items):
        liking = self._quality[items] + np.einsum(
            "nd,nd->n", self._tastes[users], self._traits[items]
        )
        stars = np.clip(np.round(self._rng.normal(liking, 0.6)), 1, 5)
        return [
            {"user_id": f"u{user}", "item_id": f"i{item}", "rating": value}
            for user, item, value in zip(
                users.tolist(), items.tolist(), stars.tolist(), strict=True
            )
        ]
