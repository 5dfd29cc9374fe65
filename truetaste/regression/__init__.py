"""Robust regression: fits of `y = Xw + noise + b`, where an adversary picks a few entries of b.

The estimators load on first use, so that the streaming solver comes without scikit-learn.
"""

from importlib import import_module
from typing import Any

_MODULE_OF = {
    "AMRRClassifier": "any_loss",
    "AMRRLossRegressor": "any_loss",
    "AMRRRegressor": "amrr",
    "CRRRegressor": "consistent",
    "IRLSRegressor": "reweighting",
    "KernelAMRRRegressor": "kernel",
    "L1RelaxationRegressor": "relaxation",
    "LowRankPlusSparse": "low_rank",
    "MinimaxRegressor": "minimax",
    "SparseAMRRRegressor": "sparse",
    "StreamingAMRRRegressor": "streaming",
    "TrimmedCorrelationRegressor": "trimmed_correlation",
}

__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
