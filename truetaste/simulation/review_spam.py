"""A review site with paid gangs: sparse, without times, and kind to nearly everything."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import Feedback, in_history_order, make_feedback

NICHE_SIZE = 40


class ReviewSite(NamedTuple):
    """Reviews of 1 to 5 stars, and for each user whether they are paid."""

    feedback: Feedback
    spammer: NDArray[np.bool_]


def review_site(
    rng: np.random.Generator,
    *,
    users: int = 6000,
    items: int = 8000,
    spam_share: float = 0.2,
    one_review_share: float = 0.5,
) -> ReviewSite:
    """Generate honest reviewers and gangs that are hard to tell from them.

    Six honest reviews in ten give five stars, and more among those who write only one. Honest
    people keep to niches, so they too meet on the same items. A gang has 5 to 40 members and 4
    to 30 clients; a member takes some of the jobs, one in seven takes a single job, and half of
    them also write honest reviews as camouflage.
    """
    appeal = rng.lognormal(0, 1.3, items)
    quality = rng.normal(0, 0.5, items)
    bestseller_odds = np.cumsum(appeal) / appeal.sum()

    def honest_reviews(count: int) -> dict[int, float]:
        chosen = np.searchsorted(bestseller_odds, rng.random(count))
        niche = np.flatnonzero(np.arange(items) // NICHE_SIZE == chosen[0] // NICHE_SIZE)
        at_home = rng.random(count) < 0.4
        chosen[at_home] = rng.choice(niche, at_home.sum(), p=appeal[niche] / appeal[niche].sum())
        kindness = rng.normal(0.4 if count == 1 else 0.0, 0.6)
        feeling = quality[chosen] + kindness + rng.normal(0, 0.7, count)
        stars = 1.0 + np.searchsorted([-1.6, -1.3, -0.9, -0.25], feeling)
        return dict(zip(chosen.tolist(), stars.tolist(), strict=True))

    def review_count() -> int:
        return 1 if rng.random() < one_review_share else 2 + int(rng.lognormal(1.2, 1.0))

    paid: list[dict[int, float]] = []
    while len(paid) < spam_share * users:
        clients = rng.choice(items, rng.integers(4, 31), replace=False)
        for _ in range(rng.integers(5, 41)):
            jobs = 1 if rng.random() < 1 / 7 else 1 + rng.binomial(len(clients) - 1, rng.beta(2, 3))
            camouflage = honest_reviews(1 + rng.poisson(jobs / 2)) if rng.random() < 0.5 else {}
            praised = rng.choice(clients, jobs, replace=False).tolist()
            paid.append(camouflage | {item: 5.0 - (rng.random() < 0.08) for item in praised})

    profiles = paid + [honest_reviews(review_count()) for _ in range(users - len(paid))]
    keys = rng.permutation(len(profiles))
    feedback = make_feedback(
        np.repeat(keys, [len(profile) for profile in profiles]),
        [item for profile in profiles for item in profile],
        [stars for profile in profiles for stars in profile.values()],
    )
    return ReviewSite(in_history_order(feedback), np.argsort(keys) < len(paid))
