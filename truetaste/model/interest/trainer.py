"""Learn the item side of interest, and choose how to mix its parts on this site's own data."""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from truetaste.feedback import Feedback, run_starts
from truetaste.model.content import Description
from truetaste.model.interest.audiences import DIRECTIONS, Trails, followers, shared_audiences
from truetaste.model.interest.engagements import Engagements
from truetaste.model.interest.parameters import (
    PULLS,
    RECENT,
    Interest,
    Mix,
    Recents,
    add_follows,
    weigh_rows,
)
from truetaste.model.ranking.scorer import Eligible, shortlists
from truetaste.model.scale import Scale
from truetaste.model.spectral import Matrix, unit_rows

UNIT = 0.42
"""One unit of log odds is worth this share of the rating scale."""

FLOOR = 0.008
"""Interest grows linearly with scores of length 1 up to this, and as their logarithm past it."""

TRIAL_ROWS, TRIAL_USERS, TRIAL_DEPTH = 100_000, 600, 20
FEWEST_TRIAL_USERS = 30
CONVINCING = 2.5
"""Standard errors by which a style must beat the current one to replace it."""


class Style(NamedTuple):
    """What differs between sites. The defaults suit film ratings with times."""

    memory: float = 2.3
    """The age, in rows, at which a row has lost 60% of its weight."""
    follows: float = 1.25
    likeness: float = 0.6
    focus: float = 0.0
    """How far the strongest audiences are put before the weaker ones."""


UNORDERED = Style(memory=1000.0, follows=0.4)
STYLES = Style(memory=1.2), Style(), Style(memory=8.0, follows=0.8), UNORDERED
STRONG_LIKENESS, STRONG_FOCUS = 2.0, 0.7


class Parts(NamedTuple):
    """Interest before its mix is chosen, and what choosing it needs."""

    interest: Interest
    strengths: NDArray[np.float32]
    sample: Recents
    people: int

    def mixed(self, style: Style) -> Interest:
        """Scale each part so that its scores for a typical user have length 1, then by style."""
        interest, sample = self.interest, self.sample
        recency = ((1 + np.arange(RECENT) / style.memory) ** -1.3).astype(np.float32)
        weights, _ = weigh_rows(sample, recency, len(interest.sources))
        shape = len(sample.starts) - 1, len(interest.sources)
        wishes = sparse.csr_array((weights, sample.items, sample.starts), shape) @ interest.sources
        focus = self.strengths**style.focus
        wishes *= focus
        audiences, popularity = interest.targets[:, :-1], interest.targets[:, -1]
        squares = [(wishes @ (audiences.T @ audiences) * wishes).sum(), 0.0]
        for first, end in pairwise(sample.starts):
            follows = np.zeros(shape[1], np.float32)
            add_follows(interest, sample.items[first:end], weights[first:end], follows)
            squares[1] += follows @ follows
        lengths = np.sqrt([*np.divide(squares, max(shape[0], 1)), popularity @ popularity])
        # What a handful of people did together is mostly chance, so there facts lead.
        youth = 1 / (1 + self.people)
        gains = 1 / (FLOOR + 0.7 * youth) / np.where(lengths > 1e-6, lengths, np.inf)
        mix = interest.mix._replace(
            recency=recency,
            shared_audience=focus * float(gains[0]),
            follows=float(gains[1] * style.follows),
            popularity=float(gains[2]),
            likeness=interest.mix.likeness * (style.likeness + min(30 * youth, 2.0)),
        )
        return interest._replace(mix=mix)


def fit_interest(
    rows: Feedback, influence: NDArray, description: Description, facts: Matrix, scale: Scale
) -> tuple[Interest, Interest]:
    """Fit on the trusted rows of a history; return that, and the undefended shadow of it.

    `facts` are the columns that liking starts with, the constant first.
    """
    traits = description.traits()
    blank = _unit_mix(facts[:, 1:], description.vectors.shape[1], scale)
    trusted = Engagements.of(rows, influence, scale)
    usual = UNORDERED if trusted.tied.sum() > 0.9 * len(trusted.tied) else Style()
    style = _choose_style(trusted, traits, facts, blank, usual)
    interest = _fit_parts(trusted, traits, blank).mixed(style)
    if (influence == 1).all():
        return interest, interest
    everything = Engagements.of(rows, np.ones_like(influence), scale)
    return interest, _fit_parts(everything, traits, blank).mixed(style)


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
    unit = UNIT * (scale.high - scale.low)
    recency, audience = np.ones(RECENT, np.float32), np.ones(DIRECTIONS, np.float32)
    return Mix(recency, audience, 1.0, 1.0, likeness, usual, unit)


def _fit_parts(rows: Engagements, traits: Matrix, blank: Mix) -> Parts:
    trails = Trails.of(rows.users, rows.items, rows.strengths)
    sizes = trails.sizes(len(traits))
    directions, targets, strengths = shared_audiences(trails, sizes)
    # An item with little feedback leans on the audiences of items with the same traits.
    known = (sizes / (sizes + 1))[:, None]
    sources, weighted = unit_rows(directions), traits * known
    ridge = 3 * np.eye(traits.shape[1], dtype=np.float32)
    from_traits = np.linalg.solve(weighted.T @ traits + ridge, weighted.T @ sources)
    guesses = traits @ from_traits
    lengths = np.linalg.norm(targets[sizes > 0], axis=1)
    newcomer_size = float(np.median(lengths)) if len(lengths) else 0.0
    interest = Interest(
        known * sources + (1 - known) * guesses,
        np.column_stack(
            [targets + (1 - known) * guesses * newcomer_size, rows.popularity(len(traits))]
        ),
        traits,
        *followers(trails, sizes),
        from_traits,
        newcomer_size,
        blank,
    )
    people = len(trails.starts) - 1
    return Parts(interest, strengths, rows.sample(100 / max(people, 1)).recents(), people)


def _choose_style(
    rows: Engagements, traits: Matrix, facts: Matrix, blank: Mix, usual: Style
) -> Style:
    """Hide the last fifth of some histories, and keep the style that finds it best."""
    rows = rows.sample(TRIAL_ROWS / max(len(rows.users), 1))
    starts = run_starts(rows.users)
    lengths = np.diff(starts)
    long_enough = np.flatnonzero(lengths >= 5)
    if len(long_enough) < FEWEST_TRIAL_USERS:
        return usual
    on_trial = np.zeros(len(lengths), bool)
    on_trial[long_enough[:: -(-len(long_enough) // TRIAL_USERS)]] = True
    owner = np.repeat(np.arange(len(lengths)), lengths)
    hidden = np.arange(len(owner)) >= (starts[1:] - on_trial * (lengths // 5))[owner]
    parts = _fit_parts(rows.take(~hidden), traits, blank)
    recents = rows.take(on_trial[owner] & ~hidden).recents()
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
