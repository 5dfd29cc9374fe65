"""The demo's shop on a simulated clock, served by the product's own model, learner and ranker."""

from dataclasses import replace

import numpy as np

from truetaste.feedback import in_history_order
from truetaste.model.ranking.ranker import rank
from truetaste.model.taste.learner import Learner
from truetaste.model.trainer import train
from truetaste.simulation.shop import Shop
from truetaste_app.demo.traffic import LIST, SCRIPT, STEP_SECONDS, VISITS_PER_STEP

OPENING = 1.8e9
ATTACK_SECONDS = 5


class Demo:
    def __init__(self, seed=0, query=LIST, script=SCRIPT):
        self.shop, self.query, self.script = Shop(OPENING, seed), query, script
        self.feedback, self.seconds = self.shop.history, 0.0
        self.incidents, self._filed, self._fresh = [], 0, []
        self.refit()

    def run(self, seconds):
        """Serve visits, and the attacks that are due, and then refit."""
        for _ in range(round(seconds / STEP_SECONDS)):
            if attack := self.script.get(self.seconds):
                self.launch(attack)
            users = self.shop.next_visitors(VISITS_PER_STEP)
            profiles, available = self._learner.profiles(users), np.ones(self.model.n_items, bool)
            pages = rank(self.model, profiles, [self.query] * len(users), available)
            for user, page in zip(users, pages, strict=True):
                self._send(self.shop.respond(user, page.items), 0, served=True)
            self.seconds += STEP_SECONDS
        self.refit()

    def launch(self, attack):
        rows = self.shop.attack(attack)
        self._send(rows, np.linspace(0, ATTACK_SECONDS, len(rows)), served=False)

    def refit(self):
        rows = np.concatenate([self.feedback, *self._fresh])[::-1]
        latest = np.unique(rows[["user", "item", "kind"]], return_index=True)[1]
        self.feedback, self._fresh = in_history_order(rows[latest]), []
        self.model, found = train(self.feedback, self.shop.facts, known=self.incidents)
        self.incidents = [each if each.id else self._file(each) for each in found]
        self._learner = Learner(self.model)
        self._learner.load(self.feedback)

    def _file(self, incident):
        self._filed += 1
        return replace(incident, id=self._filed)

    def _send(self, rows, delays, served):
        rows["time"], rows["served"] = OPENING + self.seconds + delays, served
        rows["revision"] += round(1e4 * (10 + self.seconds))
        self.shop.note(rows)
        self._learner.learn(rows)
        self._fresh.append(rows)
