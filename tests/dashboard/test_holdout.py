"""The holdout's difference, and its interval."""

import time
from collections import Counter

import numpy as np
import pytest

from tests.conftest import running_api
from tests.dashboard.scene import view
from tests.service.calls import rate, rating
from truetaste.store.sql import counts
from truetaste.store.telemetry import rollups
from truetaste.store.telemetry.rollups import DAY
from truetaste_app.dashboard.experiment import MEASURES, measure
from truetaste_app.service.holdout import arm_of

GAIN = 0.2


def simulated_sums(arms, rng):
    """Users differ in mood and, far more, in activity, so their answers are not independent."""
    sums = Counter()
    answers = np.ceil(rng.lognormal(1.5, 1, len(arms)))
    means = rng.normal(3.5, 0.5, len(arms)) + rng.normal(0, 1 / np.sqrt(answers))
    for arm, count, mean in zip(arms, answers.tolist(), means.tolist(), strict=True):
        sums[arm.metric("answered_ratings")] += count
        sums[arm.metric("answered_rating_sum")] += count * (mean + GAIN * (not arm.held_out))
    return sums


@pytest.mark.parametrize(("users", "share"), [(150, 0.2), (600, 0.5)])
def test_the_interval_covers_a_known_difference_95_times_in_100(users, share):
    rng = np.random.default_rng(0)
    arms = [arm_of(f"u{number}", share) for number in range(users)]
    found = [measure(simulated_sums(arms, rng), *MEASURES["mean_rating"]) for _ in range(600)]
    assert 0.92 <= np.mean([each.low <= GAIN <= each.high for each in found]) <= 0.98


def test_a_few_users_give_no_interval():
    arms = [arm_of(f"u{number}", 0.5) for number in range(6)]
    assert measure(simulated_sums(arms, np.random.default_rng(0)), *MEASURES["mean_rating"]) is None


def test_a_difference_sent_over_http_is_found(tmp_path):
    rng = np.random.default_rng(1)
    with running_api(data_dir=tmp_path, holdout_share=0.3) as api:
        rows = []
        for user_id in (f"u{number}" for number in range(1_000)):
            stars = rng.normal(3 + GAIN * (not arm_of(user_id, 0.3).held_out), 0.4)
            rows.append(rating(user_id, "tea", stars, recommendation_id="a-list"))
        rate(api, *rows)
        api.service.journal.flush()
        result = view(api, "overview")["holdout"]["mean_rating"]
    assert 0 < result["low"] < GAIN < result["high"] < 2 * GAIN


def test_the_holdout_and_the_charts_cover_one_period(stores):
    now, arm = int(time.time()), arm_of("anybody", 0.5)
    ages = {*range(400), *range(0, 2 * DAY, 97), *range(0, 40 * DAY, 2_999)}
    served = {(now - age, metric): 1 for age in ages for metric in ("lists", arm.metric("lists"))}
    with running_api(workers=1, holdout_share=0.5, **stores) as api:
        with api.service.database.write() as connection:
            counts.advance(connection, "created_at", -41 * DAY)
            rollups.add(connection, served)
        for period in (
            {"seconds": 300},
            {"seconds": 3_600},
            {"seconds": DAY},
            {"seconds": 30 * DAY},
            {},
        ):
            overview = view(api, "overview", **period)
            compared = overview["holdout"]["holdout_lists"] + overview["holdout"]["defended_lists"]
            assert compared == sum(overview["series"]["lists"]) > 0, period
