"""The search for a good start, on which AM-RR's answer depends more than on anything else."""

from functools import partial
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from truetaste.regression._solvers.alternation import alternate
from truetaste.regression._solvers.annealing import anneal
from truetaste.regression._solvers.choosers import RETAINED_SHARE, Chooser, thresholding, trimming
from truetaste.regression._solvers.description_length import likeliest
from truetaste.regression._solvers.least_squares import ActiveSetSolver
from truetaste.regression._solvers.problem import ActiveSetFit, Mask, RidgeProblem
from truetaste.regression._solvers.selection import WithoutCycles, clean_rows, smallest
from truetaste.regression._solvers.starts import annealed_starts, outlyingness, quick_starts
from truetaste.regression._solvers.subsets import FEW_COEFFICIENTS, best_exchange, random_starts

_ROWS_A_RARE_VALUE = 25
_MOST_TRIALS = 1000
_CLEAR_CUT = (0.55, 0.95)  # a fit that keeps such a share has found its outliers
_ANNEALING_WORK = 100_000_000  # rows × coefficients², over all starts: about a second
_CONTESTED = 0.62  # a fit that keeps less may be the rival, with the truth among the rest
_SAMPLING_ERROR = 0.06  # in a share; a larger gap means that the cut found no edge
_ALIKE = 0.02  # fits that differ on this share of a sample lead to one answer on all rows


def search(problem: RidgeProblem, n_kept: int | None, rng: np.random.RandomState) -> ActiveSetFit:
    """The best of many starts, with the rows that it keeps: `n_kept`, or those found clean."""
    if n_kept == problem.n_rows:
        return problem.fit_at(np.zeros(problem.n_coef))
    return _Search(problem, rng).best(n_kept)


class _Search:
    """It looks at a sample of the rows, if there are many, so its cost does not grow with them."""

    def __init__(self, problem: RidgeProblem, rng: np.random.RandomState) -> None:
        size = max(1000, 8 * problem.n_coef)
        self.problem, self.rng = problem, rng
        self.sampled = problem.n_rows > size
        self.sample = problem.on_rows(_sample_rows(problem, size, rng)) if self.sampled else problem
        self.solver = ActiveSetSolver(self.sample)
        self.distances = outlyingness(self.sample)
        self.fits: list[ActiveSetFit] = []

    def best(self, n_kept: int | None) -> ActiveSetFit:
        compromise = self._try(self.sample.all_rows)
        for kept in quick_starts(self.solver, self.distances, compromise, self.rng):
            self._try(kept)
        work = self.sample.n_rows * self.sample.n_coef**2
        n_annealed = 0 if self.sampled else _ANNEALING_WORK // work
        slow_starts = islice(annealed_starts(self.sample, self.distances, self.rng), n_annealed)
        while not self._is_solved() and (start := next(slow_starts, None)) is not None:
            self._try(start)
        best = self._likeliest()
        if best.kept.mean() < _CONTESTED:
            self._try(~best.kept)
            best = self._likeliest()
        if not n_annealed and not _CLEAR_CUT[0] < best.kept.mean() < _CLEAR_CUT[1]:
            self._try(anneal(self.sample, np.zeros(self.sample.n_rows)))
            best = self._likeliest()
        return self._on_all_rows(best) if n_kept is None else self._trimmed(n_kept)

    def _try(self, kept: Mask) -> ActiveSetFit:
        """Settle on the rows found clean, and add the fit unless it is known."""
        tolerance = _ALIKE / 4 if self.sampled else 0.0
        fit = self._settle(thresholding(self.solver), kept, tolerance)
        for known in self.fits:
            if np.mean(known.kept != fit.kept) <= 4 * tolerance:
                return known
        self.fits.append(fit)
        return fit

    def _settle(self, choose: Chooser, kept: Mask, tolerance: float = 0.0) -> ActiveSetFit:
        unfitted = ActiveSetFit(np.zeros(0), self.sample.response, kept)
        weigh = WithoutCycles(choose)
        return alternate(self.solver, weigh, kept, unfitted, tolerance=tolerance).model

    def _likeliest(self) -> ActiveSetFit:
        shares = [self._share(fit) for fit in self.fits]
        return likeliest(self.solver, self.fits, shares, self.distances)

    def _share(self, fit: ActiveSetFit) -> float:
        """The share of all rows that the fit keeps. Near a half, a sample cannot be trusted."""
        share = float(fit.kept.mean())
        if not 1 - _CONTESTED < share < _CONTESTED:
            return share
        of_all = float(self._on_all_rows(fit).kept.mean())
        return of_all if abs(of_all - share) < _SAMPLING_ERROR else share

    def _is_solved(self) -> bool:
        return any(map(self._is_exact, self.fits)) and self._is_exact(self._likeliest())

    def _is_exact(self, fit: ActiveSetFit) -> bool:
        spare = np.count_nonzero(fit.kept) > self.sample.n_coef + 3
        return bool(spare and np.abs(fit.residuals[fit.kept]).max() <= self.sample.resolution)

    def _on_all_rows(self, fit: ActiveSetFit) -> ActiveSetFit:
        if not self.sampled:
            return fit
        problem = self.problem
        residuals = problem.fit_at(fit.coef).residuals
        at_least = int(RETAINED_SHARE * fit.kept.mean() * problem.n_rows)
        kept = clean_rows(residuals, problem.n_coef, problem.resolution, at_least)
        return ActiveSetFit(fit.coef, residuals, kept)

    def _trimmed(self, n_kept: int) -> ActiveSetFit:
        problem, sample = self.problem, self.sample
        count = max(1, n_kept * sample.n_rows // problem.n_rows)
        starts = [smallest(np.abs(fit.residuals), count) for fit in self.fits]
        if problem.n_coef <= FEW_COEFFICIENTS:
            n_trials = min(_MOST_TRIALS, 100 * _MOST_TRIALS // sample.n_rows)
            starts += random_starts(sample, count, n_trials, n_best=10, rng=self.rng)
        fits = [self._settle(trimming(sample, count), kept) for kept in starts]
        if self.sampled:
            # The sample may hold more than its share of outliers, so untrimmed fits compete too.
            fits = [problem.fit_at(fit.coef) for fit in fits + self.fits]
            fits = [fit._replace(kept=smallest(np.abs(fit.residuals), n_kept)) for fit in fits]
        else:
            fits = [self._settle(partial(best_exchange, self.solver), fit.kept) for fit in fits]
        return min(fits, key=lambda fit: problem.objective(fit, fit.kept))


def _sample_rows(problem: RidgeProblem, size: int, rng: np.random.RandomState) -> NDArray[np.intp]:
    """Random rows, and some more for each rare category, whose coefficient needs its own."""
    rows = rng.permutation(problem.n_rows)[:size]
    usual = problem.feature_centre
    n_unusual = np.count_nonzero(problem.features[rows] != usual, axis=0)
    chosen = [rows]
    for column in np.flatnonzero(n_unusual < _ROWS_A_RARE_VALUE):
        unusual = np.flatnonzero(problem.features[:, column] != usual[column])
        chosen.append(rng.permutation(unusual)[:_ROWS_A_RARE_VALUE])
    return np.unique(np.concatenate(chosen))
