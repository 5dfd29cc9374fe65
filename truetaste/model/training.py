"""A full refit: learn the scale, scan for fraud, and fit both halves on what is trusted."""

from collections.abc import Sequence

import numpy as np

from truetaste.feedback import RATING, Feedback, ItemFacts, Reason
from truetaste.fraud import Incident, scan
from truetaste.fraud.standing import GENUINE
from truetaste.model.config import ModelConfig
from truetaste.model.content import fit_content
from truetaste.model.factors import fit_liking
from truetaste.model.interest import Interest
from truetaste.model.model import Halves, Model
from truetaste.model.scale import learn_scale

DEFAULTS = ModelConfig()


def train(
    feedback: Feedback,
    items: Sequence[ItemFacts],
    config: ModelConfig = DEFAULTS,
    known: Sequence[Incident] = (),
) -> tuple[Model, list[Incident]]:
    """Fit a model to a history. The same rows always give the same model."""
    is_rating = feedback["kind"] == RATING
    scale = learn_scale(feedback["value"][is_rating], config.rating_scale)
    feedback = feedback[~is_rating | scale.admits(feedback["value"])]
    influence, standing, incidents = scan(feedback, (scale.low, scale.high), known)
    hijacked = np.flatnonzero(feedback["reason"] == Reason.HIJACK)
    influence[hijacked[standing.rulings(feedback[hijacked]) != GENUINE]] = 0

    n_items = max(len(items), feedback["item"].max(initial=-1) + 1)
    content, description = fit_content([*items, *[ItemFacts()] * (n_items - len(items))])
    support = np.bincount(feedback["item"], influence, n_items)
    popularity = (0.3 * np.log1p(support)).astype(np.float32)
    interest = Interest(description.topics, description.topics, popularity)
    is_rating = feedback["kind"] == RATING
    liking, undefended = fit_liking(
        feedback[is_rating], influence[is_rating], description, popularity[:, None], scale
    )
    shadow = Halves(undefended, interest)
    return Model(config, scale, standing, content, support > 0, liking, interest, shadow), incidents
