"""Learn the item side of interest, and choose its style on this site's own data."""

from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import Feedback, run_starts
from truetaste.model.content import Description
from truetaste.model.interest.audiences import Trails, shared_audiences
from truetaste.model.interest.belief import believe_all
from truetaste.model.interest.engagements import (
    Engagements,
    people_choose,
    scrambled,
)
from truetaste.model.interest.neighbours import neighbours
from truetaste.model.interest.parameters import PULLS, Interest, Mix, Norms
from truetaste.model.interest.styles import (
    STRONG_FOCUS,
    STRONG_LIKENESS,
    STYLES,
    UNORDERED,
    Parts,
    Style,
)
from truetaste.model.ranking.scorer import Eligible, shortlists
from truetaste.model.scale import Scale
from truetaste.model.spectral import Matrix, unit_rows

UNIT = 0.42
"""One unit of log odds is worth this share of the rating scale."""

USUALLY_UNEXPLAINED = 0.4
"""Of the variance of ratings. It is 0.5 to 0.7 on MovieLens, MovieTweetings and Amazon."""

SAMPLED_PEOPLE = 200
FEWEST_BREAKS = 100
"""With fewer places at which to compare a history with itself, no continuity is known."""

TRIAL_ROWS, HIDDEN_ROWS, TRIAL_DEPTH = 100_000, 5000, 20
FEWEST_TRIAL_USERS, MOST_TRIAL_USERS = 30, 2000
CONVINCING = 2.5
"""Standard errors by which a style must beat the current one to replace it."""


def fit_interest(
    rows: Feedback, influence: NDArray, description: Description, facts: Matrix, scale: Scale
) -> tuple[Interest, Interest]:
    """Fit on the trusted rows of a history; return that, and the undefended shadow of it.

    `facts` are the columns that liking starts with, the constant first.
    """
    heeds_answers = people_choose(rows, influence)
    trusted = Engagements.of(rows, influence, scale, heeds_answers)
    is_ordered = trusted.are_ordered()
    fit = partial(
        _fit_parts,
        traits=description.traits(),
        blank=_unit_mix(facts[:, 1:], description.vectors.shape[1], scale),
        is_ordered=is_ordered,
        heeds_answers=heeds_answers,
    )
    style = _choose_style(trusted, fit, facts, Style() if is_ordered else UNORDERED)
    interest = fit(trusted).mixed(style)
    if (influence == 1).all():
        return interest, interest
    everything = Engagements.of(rows, np.ones_like(influence), scale, heeds_answers)
    return interest, fit(everything).mixed(style)


def beside_liking(interest: Interest, noise: float, ratings: NDArray[np.float64]) -> Interest:
    """Where tastes explain nearly all of the ratings, a star of liking outweighs more interest.

    It is evidence, whose weight in log odds is its precision.
    """
    unexplained = noise / ratings.var() if len(ratings) and ratings.var() > 0 else 1.0
    share = float(np.clip(unexplained / USUALLY_UNEXPLAINED, 0.3, 1)) ** 2
    return interest._replace(mix=interest.mix._replace(unit=interest.mix.unit * share))


def _unit_mix(facts: Matrix, vector_length: int, scale: Scale) -> Mix:
    """Weigh the caller's vectors and the topics alike, whatever their lengths."""
    described = facts[facts.any(axis=1)]
    usual = described.sum(axis=0) / np.float32(len(described) + 5)
    # A share of the squares keeps a catalogue of near twins from magnifying their differences.
    squares = (described - usual) ** 2 + 0.05 * described**2
    variances = squares.sum(axis=0) / max(len(described), 1)
    likeness = np.empty(facts.shape[1], np.float32)
    for block in slice(vector_length), slice(vector_length, None):
        likeness[block] = 1 / (variances[block].sum() if variances[block].sum() > 1e-9 else 0.5)
    unset, unit = np.empty(0, np.float32), UNIT * (scale.high - scale.low)
    return Mix(unset, unset, unset, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, likeness, usual, unit, unit)


def _fit_parts(
    rows: Engagements, traits: Matrix, blank: Mix, is_ordered: bool, heeds_answers: bool
) -> Parts:
    trails = Trails.of(rows.users, rows.items, rows.strengths)
    sizes, seconded = trails.sizes(len(traits)), rows.seconded(len(traits))
    audiences = shared_audiences(trails, sizes)
    # An item with little feedback leans on the audiences of items with the same traits.
    known = (sizes / (sizes + 1))[:, None]
    sources, weighted = unit_rows(audiences.directions), traits * known
    ridge = 3 * np.eye(traits.shape[1], dtype=np.float32)
    from_traits = np.linalg.solve(weighted.T @ traits + ridge, weighted.T @ sources)
    guesses = traits @ from_traits
    sources = known * sources + (1 - known) * guesses
    # No statistic counts an item for more than its support, so invented items move none.
    support = np.bincount(rows.items, rows.influence, len(traits)).clip(max=1)
    newcomer_size = _median(np.linalg.norm(audiences.targets, axis=1), support)
    mean_size = float(sizes @ support / max(support.sum(), 1e-30))
    targets = np.column_stack([audiences.targets, rows.popularity(len(traits))]) * seconded[:, None]
    targets[:, :-1] += (1 - known) * guesses * newcomer_size

    familiarity = sizes / mean_size if mean_size else sizes[:0]
    norms = Norms(familiarity, audiences.strengths**0.35, 0.0, heeds_answers)
    sample = rows.sample(SAMPLED_PEOPLE / max(rows.people, 1)).recents()
    if is_ordered:
        cosines = believe_all(sources, norms._replace(continuity=1.0), sample)
        norms = norms._replace(continuity=_continuity(cosines))
    believe_all(sources, norms, sample)
    ties = neighbours(trails, sizes, seconded, audiences)
    interest = Interest(sources, targets, traits, *ties, from_traits, newcomer_size, norms, blank)
    return Parts(interest, audiences.strengths, sample, rows.people)


def _median(values: Matrix, weights: NDArray) -> float:
    if not weights.any():
        return 0.0
    return float(np.quantile(values, 0.5, method="inverted_cdf", weights=weights))


def _continuity(cosines: Matrix) -> float:
    """Where honest histories often change their subject, only a far sharper break is a turn."""
    cosines = cosines[~np.isnan(cosines)]
    if len(cosines) < FEWEST_BREAKS:
        return 0.0
    return float(np.clip(1.2 * np.median(cosines), 0, 1) ** 3.5)


def _choose_style(
    rows: Engagements, fit: Callable[[Engagements], Parts], facts: Matrix, usual: Style
) -> Style:
    """Hide the last fifth of some histories, and keep the style that finds it best."""
    rows = rows.sample(TRIAL_ROWS / max(float(rows.influence.sum()), 1))
    starts = run_starts(rows.users)
    lengths = np.diff(starts)
    on_trial = lengths >= 5
    if on_trial.sum() < FEWEST_TRIAL_USERS:
        return usual
    share = min(HIDDEN_ROWS / (lengths // 5).clip(max=10).sum(), MOST_TRIAL_USERS / on_trial.sum())
    on_trial &= scrambled(~rows.users[starts[:-1]]) < share
    owner = np.repeat(np.arange(len(lengths)), lengths)
    hidden = np.arange(len(owner)) >= (starts[1:] - on_trial * (lengths // 5))[owner]
    parts = fit(rows.take(~hidden))
    recents = rows.take(on_trial[owner] & ~hidden).recents()
    believe_all(parts.interest.sources, parts.interest.norms, recents)
    wanted = hidden & (PULLS[rows.codes] > 0.9)
    wanted_pairs = owner[wanted] << 32 | rows.items[wanted]

    table, users = np.pad(facts, ((0, 0), (0, 1))), int(on_trial.sum())
    tastes, blend = np.zeros((users, facts.shape[1]), np.float32), np.ones(users, bool)
    eligible = Eligible.among(np.ones(len(table), bool), users)

    @cache
    def gains(style: Style) -> NDArray[np.float64]:
        interest = parts.mixed(style)
        lists, _ = shortlists(table, interest, tastes, recents, blend, eligible, TRIAL_DEPTH)
        hits = np.isin(np.flatnonzero(on_trial)[:, None] << 32 | lists, wanted_pairs)
        return np.sqrt(hits @ (1 / np.log2(np.arange(TRIAL_DEPTH) + 2)))

    def prefer(current: Style, rivals: Sequence[Style]) -> Style:
        clear = [rival for rival in rivals if _convincing(gains(rival) - gains(current))]
        return max(clear, key=lambda rival: gains(rival).mean(), default=current)

    style = prefer(usual, STYLES)
    rivals = style._replace(likeness=STRONG_LIKENESS), style._replace(focus=STRONG_FOCUS)
    return prefer(style, rivals)


def _convincing(leads: NDArray[np.float64]) -> bool:
    return leads.mean() > CONVINCING * leads.std() / len(leads) ** 0.5
