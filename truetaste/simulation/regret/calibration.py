"""The service's estimate of regret, set against the truth."""

from typing import NamedTuple

import numpy as np

from truetaste.model.ranking.regret import ServedList, interval, judge
from truetaste.simulation.regret.game import Answers, Choice, Items, World, play
from truetaste.simulation.regret.product import TrueTaste


class Calibration(NamedTuple):
    """Mean cumulative regret a person, of the served lists and of their undefended shadows."""

    true: float
    estimated: float
    low: float
    high: float
    true_undefended: float
    estimated_undefended: float


class _Logged:
    def __init__(self, policy: TrueTaste) -> None:
        self.policy = policy
        self.rounds: list[list[ServedList]] = []

    def choose(self, candidates: Items) -> Choice:
        choice = self.policy.choose(candidates)
        self.rounds.append(self.policy.served)
        return choice

    def learn(self, answers: Answers) -> None:
        self.policy.learn(answers)


def calibrate(world: World, policy: TrueTaste) -> Calibration:
    """Play, then judge every list with the histories as they end."""
    log = _Logged(policy)
    true = play(world, log)[:, -1].mean()
    by_person, judgements = list(zip(*log.rounds, strict=True)), []
    for service, group in zip(policy.services, policy.groups, strict=True):
        history = service.history()
        lists = [served for person in by_person[group] for served in person]
        histories = history[np.isin(history["user"], service.users)]
        judgements += judge(service.learner.model, histories, lists, service.available)
    shadows = np.array([each.shadow[0] for each in judgements], np.int32).reshape(world.people, -1)
    regret = sum(each.regret for each in judgements)
    low, high = interval(regret, sum(each.regret_deviation for each in judgements), len(judgements))
    return Calibration(
        float(true),
        regret / world.people,
        low / world.people,
        high / world.people,
        float(sum(world.loss(now, items).mean() for now, items in enumerate(shadows.T))),
        sum(each.undefended_regret for each in judgements) / world.people,
    )
