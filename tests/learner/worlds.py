"""Small catalogues and raters with a known taste."""

from functools import cache

import numpy as np

from truetaste.feedback import ItemFacts, make_feedback
from truetaste.model.config import ModelConfig
from truetaste.model.taste.learner import Learner
from truetaste.model.taste.profile import read_profile
from truetaste.model.trainer import train

USER = 7
DIMENSIONS = 6


def unit(seed, *shape):
    vectors = np.random.default_rng(seed).normal(size=(*shape, DIMENSIONS))
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


VECTORS = unit(0, 3000).astype(np.float32)
TASTE, OTHER_TASTE = np.eye(DIMENSIONS)[:2]


@cache
def blank_model(method="amrr"):
    facts = [ItemFacts(vector=vector) for vector in VECTORS]
    return train(make_feedback([], [], []), facts, ModelConfig(method=method))[0]


def scores(count, taste=TASTE, first=0, seed=1, noise=0.05):
    """One user's honest ratings of consecutive items, a second apart."""
    items = np.arange(first, first + count)
    values = VECTORS[items] @ taste + np.random.default_rng(seed).normal(0, noise, count)
    rows = make_feedback(USER, items, values, time=items)
    rows["revision"] += first
    return rows


def stars(count, **options):
    rows = scores(count, **options)
    rows["value"] = np.clip(np.rint(3 + 3 * rows["value"]), 1, 5)
    return rows


def learnt(rows, model=None):
    learner = Learner(model or blank_model())
    learner.learn(rows)
    return learner


def profile_of(learner, user=USER):
    return read_profile(learner.model, learner.profiles([user])[0])


def error(learner, taste=TASTE):
    return np.linalg.norm(profile_of(learner).preference_vector - taste)
