"""Streaming AM-RR, compiled: the regression under both the estimator and the service's learner."""
