"""Worlds, attacks and baselines that drive the product's own learner, trainer and ranker."""
