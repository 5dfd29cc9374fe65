"""The simulator's figures are the service's: the same game, played over HTTP."""

import numpy as np
import pytest

from tests.service.calls import NOON, ok, rate, rating, refit
from truetaste.simulation.regret.game import Choice, play
from truetaste.simulation.regret.linear import LinearWorld
from truetaste.simulation.regret.product import FIRST_REFIT, TrueTaste


class OverHttp:
    def __init__(self, api, world):
        self.api, self.ratings, self.next_refit = api, 0, FIRST_REFIT
        items = [{"item_id": n, "vector": f.vector.tolist()} for n, f in enumerate(world.facts)]
        ok(api.post("/v1/items", json=items))

    def choose(self, candidates):
        asked = {"user_id": "u", "item_ids": candidates[0].tolist(), "n": 1}
        self.served = ok(self.api.post("/v1/rankings", json=asked))
        (item,) = self.served["items"]
        return Choice(np.array([int(item["item_id"])]), np.array([item["score"]]))

    def learn(self, answers):
        self.ratings += 1
        about = {
            "timestamp": NOON + self.ratings,
            "recommendation_id": self.served["recommendation_id"],
        }
        rate(self.api, rating("u", answers.items.item(), answers.values.item(), **about))
        if self.ratings == self.next_refit:
            self.next_refit *= 2
            refit(self.api)


def test_the_linear_world_gives_the_same_regret_through_http(api):
    world = LinearWorld("flip", people=1, rounds=90, candidates=20)
    (simulated,), (served,) = (
        play(world, TrueTaste(world)),
        play(world, OverHttp(api, world)),
    )
    assert served == pytest.approx(simulated)

    regret = ok(api.get("/v1/regret?user_id=u"))
    assert regret["recommendations"] == world.rounds
    assert regret["estimated_regret"] == pytest.approx(served[-1], rel=0.25)
    assert regret["regret_interval"][0] < served[-1] < regret["regret_interval"][1]
    assert regret["undefended_regret"] > 1.5 * regret["estimated_regret"]
