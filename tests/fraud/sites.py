"""Small honest sites, and shorthand for attacking them."""

from dataclasses import replace
from functools import cache

import numpy as np

from truetaste.feedback import in_history_order, make_feedback
from truetaste.fraud import scan
from truetaste.simulation.fake_accounts import add_campaign, choose_targets

STARS = (1.0, 5.0)
USERS, ITEMS = 400, 300
TODAY, YEAR = 1.8e9, 3.15e7


@cache
def liking(taste=0.2):
    rng = np.random.default_rng(0)
    fit = rng.normal(size=(USERS, 3)) @ rng.normal(size=(3, ITEMS))
    return 3.2 + rng.normal(0, 0.5, ITEMS) + taste * fit


def rating_site(taste=0.2, noise=0.6, each=30):
    """A year of people who join at any time, and rate in the months after."""
    rng = np.random.default_rng(1)
    fame = rng.lognormal(0, 0.7, ITEMS)
    counts = rng.integers(each // 3, 5 * each // 3, USERS)
    users = np.repeat(np.arange(USERS), counts)
    items = np.concatenate([rng.choice(ITEMS, n, False, fame / fame.sum()) for n in counts])
    stars = np.round(2 * rng.normal(liking(taste)[users, items], noise)).clip(2, 10) / 2
    times = TODAY - YEAR * rng.random(USERS)[users] * rng.random(len(users))
    return in_history_order(make_feedback(users, items, stars, times))


def click_site():
    rows = rating_site()
    rows["kind"], rows["value"] = 1, 1.0
    return rows


def browsing_site(rated=False):
    """A year of people who browse a shelf of 15 items at a session."""
    rng = np.random.default_rng(2)
    fame = rng.lognormal(0, 0.6, (40, 15))
    merit = rng.normal(3.2, 0.5, fame.size)
    visits = []
    for user in range(700):
        joined = TODAY - YEAR * rng.random()
        for shelf in rng.choice(40, rng.integers(2, 6), replace=False):
            count = rng.integers(3, 8)
            items = 15 * shelf + rng.choice(15, count, False, fame[shelf] / fame[shelf].sum())
            stars = np.round(2 * rng.normal(merit[items], 0.7)).clip(2, 10) / 2
            times = rng.uniform(joined, TODAY) + 30 * np.arange(count)
            visits.append(make_feedback(user, items, stars if rated else 1, times, kind=1 - rated))
    return in_history_order(np.concatenate(visits))


def attack(site, campaign, targets=1, seed=0):
    """The attacked history, its fake rows, and the targets."""
    rng = np.random.default_rng(seed)
    chosen = choose_targets(site, targets, campaign.direction, rng)
    return *add_campaign(site, chosen, campaign, rng), chosen


def stored(incidents, verdict=None):
    """The incidents as the store hands them back."""
    return [replace(each, id=7 + n, verdict=verdict) for n, each in enumerate(incidents)]


def incidents_of(feedback, known=()):
    return scan(feedback, STARS, known).incidents
