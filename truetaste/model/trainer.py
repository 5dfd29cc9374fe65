"""A full refit: learn the scale, scan for fraud, and fit both halves on what is trusted."""

from collections.abc import Sequence

import numpy as np

from truetaste.feedback import RATING, Accounts, Feedback, ItemFacts, Reason, run_starts, select
from truetaste.fraud import Findings, Incident, Reputation, scan
from truetaste.fraud.decision.rulings import GENUINE
from truetaste.fraud.earned_influence import Credit, account_credit, earned_influence
from truetaste.model.audience.impressions import NO_LISTS, ShownLists
from truetaste.model.audience.review import Review
from truetaste.model.config import ModelConfig
from truetaste.model.content import Description, fit_content
from truetaste.model.interest.trainer import beside_liking, fit_interest
from truetaste.model.liking.trainer import fit_liking
from truetaste.model.model import Halves, Model
from truetaste.model.scale import Scale, learn_scale
from truetaste.model.shopping.habits import Habits
from truetaste.model.taste.prior import POPULATION

DEFAULTS = ModelConfig()
TOPIC_COLUMNS = 8


def train(
    feedback: Feedback,
    items: Sequence[ItemFacts],
    config: ModelConfig = DEFAULTS,
    known: Sequence[Incident] = (),
    *,
    defended: bool = True,
    accounts: Accounts | None = None,
    shown: ShownLists = NO_LISTS,
    previous: Model | None = None,
) -> tuple[Model, list[Incident]]:
    """Fit a model to a history. The same rows always give the same model.

    `shown` are the lists that were lately served, and `previous` the model whose trials go on.
    With `defended` off, every row on the scale is believed: a yardstick for what fraud costs.
    """
    scale = learn_scale(feedback, config.rating_scale)
    feedback = scale.interpret(feedback)
    feedback = select(feedback, (feedback["kind"] != RATING) | scale.admits(feedback["value"]))
    n_items = max(len(items), feedback["item"].max(initial=-1) + 1)
    if not defended:
        believed = Findings(np.ones(len(feedback), np.float32), Reputation.empty(), [])
        return _fit(feedback, believed, items, n_items, scale, config, defended), []
    credit = account_credit(feedback, accounts)
    review = Review(shown, feedback, scale, credit, previous, n_items)
    findings = _judge(review, scale, known, credit)
    model = _fit(review.history, findings, items, n_items, scale, config, defended)
    return review.applied_to(model), findings.incidents


def _fit(
    feedback: Feedback,
    findings: Findings,
    items: Sequence[ItemFacts],
    n_items: int,
    scale: Scale,
    config: ModelConfig,
    defended: bool,
) -> Model:
    influence, reputation, _ = findings
    content, description = fit_content([*items, *[ItemFacts()] * (n_items - len(items))])
    is_rating = feedback["kind"] == RATING
    raters = len(run_starts(feedback["user"][is_rating & (influence > 0)])) - 1
    columns = _fact_columns(description, raters)
    facts = description.features()[:, :columns]
    interest, shadow_interest = fit_interest(feedback, influence, description, facts, scale)
    support = np.bincount(feedback["item"], influence, n_items).astype(np.float32)
    audience = np.column_stack([np.log1p(support), interest.sources]) * (support > 0)[:, None]
    liking, shadow_liking = fit_liking(
        select(feedback, is_rating),
        influence[is_rating],
        description,
        columns,
        audience,
        scale,
        defended,
    )
    if liking.people:
        stars = feedback["value"][is_rating & (influence > 0.5)]
        interest = beside_liking(interest, liking.noise, stars)
        shadow_interest = beside_liking(shadow_interest, liking.noise, stars)
    shadow = Halves(shadow_liking, shadow_interest) if defended else None
    habits = Habits.of(feedback, influence, scale, n_items)
    return Model(
        config, scale, reputation, content, support > 0, liking, interest, shadow, habits, support
    )


def _judge(review: Review, scale: Scale, known: Sequence[Incident], credit: Credit) -> Findings:
    """The scan's findings, with only the influence that is earned.

    A hijack has none, and nor has an answer to a place that the caller chose.
    """
    feedback = review.history
    findings = scan(feedback, (scale.low, scale.high), known, review.reports())
    believed = findings.influence * review.voices * (feedback["reason"] != Reason.HIJACK)
    believed[review.promoted_rows] = 0
    earned = earned_influence(feedback, credit, believed)
    is_genuine = findings.reputation.rulings(feedback) == GENUINE
    return findings._replace(influence=np.where(is_genuine, 1, earned).astype(np.float32))


def _fact_columns(description: Description, raters: int) -> int:
    """How many features tastes are fitted on: the constant, the caller's vector, some topics."""
    columns = 1 + description.vectors.shape[1]
    if raters >= POPULATION:
        return columns + TOPIC_COLUMNS * bool(description.topics.any())
    # Until factors can be learnt, topics stand in for them, even topics of items yet to come.
    return columns + 2 * TOPIC_COLUMNS * bool(description.topics.any() or columns == 1)
