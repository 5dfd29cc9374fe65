"""Tastes, item factors, ranking, exploration and regret. No I/O."""
