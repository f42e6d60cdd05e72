"""The Dirichlet parameters that give rows of counts the most evidence.

With M(x, n) = ln (x⁽ⁿ⁾ / n!), a row's counts have the log probability Σ M(αᵢ, nᵢ) − M(Σα, N). Call
each of those terms a *cell*: a face with its count, or the row's total as if it were a last face.
Many rows have the same cells, so each distinct one is computed once.
"""

from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import digamma

from seqdice.arrays import Floats
from seqdice.errors import ConvergenceError, InputError
from seqdice.numerics.special import log_multisets

Bounds = tuple[float, float]

BOUNDS = (1e-6, 1e9)  # of each α

_MOST_RESTARTS = 20
_NO_GAIN = 1e-7  # nats a row


class CountRows:
    """Rows reduced to their distinct cells. `counts` has the rows that are not all 0."""

    def __init__(self, counts: Floats) -> None:
        self.counts = counts[counts.any(axis=-1)].reshape(-1, counts.shape[-1])
        if not len(self.counts):
            raise InputError("A prior cannot be fitted to counts that are all 0.")
        with_totals = np.c_[self.counts, self.counts.sum(axis=1)]
        rows, faces = np.nonzero(with_totals)
        # A cell's number is face · (distinct counts) + the rank of its count among those.
        values, ranks = np.unique(with_totals[rows, faces], return_inverse=True)
        cells, columns = np.unique(faces * len(values) + ranks, return_inverse=True)
        self._faces, self._values = cells // len(values), values[cells % len(values)]
        self._signs = np.where(self._faces == counts.shape[-1], -1.0, 1.0)
        self._has_cell: Any = csr_array((np.ones(len(rows)), (rows, columns)))  # by row and cell

    def _cell_terms(self, alpha: Floats) -> tuple[Floats, Floats]:
        """Each cell's α, and its term with its sign."""
        cell_alpha = np.append(alpha, alpha.sum())[self._faces]
        return cell_alpha, self._signs * log_multisets(cell_alpha, self._values)

    def log_probabilities(self, alpha: Floats) -> Floats:
        """Each row's log evidence, plus the log of its number of orders, which has no α in it."""
        return self._has_cell @ self._cell_terms(alpha)[1]

    def first_guess(self, weights: Floats) -> Floats:
        """An α with the composition of the weighted rows, and ¼ for a face on average."""
        letters = np.einsum("r,ra->a", weights, self.counts) + 0.5
        return letters * len(letters) / 4 / letters.sum()

    def fitted_alpha(self, bounds: Bounds = BOUNDS) -> Floats:
        """The α of most evidence for all rows alike. Raises ConvergenceError short of a maximum.

        The evidence is almost flat in the strength of a strong prior, where a search may stall. So
        it starts from the best of many strengths, and starts afresh wherever a step of any length
        down the slope, or in strength alone, would still gain.
        """
        weights = np.ones(len(self.counts))
        frequencies = self._has_cell.T @ weights / len(weights)

        def loss(alpha: Floats) -> float:
            return self._loss(np.log(alpha), frequencies)[0]

        guess = self.first_guess(weights)
        candidates = np.outer(np.geomspace(1e-2, 1e9, 23), guess / guess.sum())
        start = min(np.clip(candidates, *bounds), key=loss)
        lengths = np.geomspace(1e-7, 1, 8)  # of steps in ln α
        stronger = np.ones(len(guess))
        for _ in range(_MOST_RESTARTS):
            alpha = self.best_alpha(weights, start, bounds)
            reached, slopes = self._loss(np.log(alpha), frequencies)
            downhill = -slopes / (np.abs(slopes).max() or 1)
            steps = np.vstack([np.outer(lengths, way) for way in (downhill, stronger, -stronger)])
            start = min(np.clip(alpha * np.exp(steps), *bounds), key=loss)
            if loss(start) >= reached - _NO_GAIN:
                return alpha
        raise ConvergenceError("The search for the prior of most evidence has stalled; give one.")

    def _loss(self, log_alpha: Floats, frequencies: Floats) -> tuple[float, Floats]:
        """Minus the mean log probability of rows that have each cell so often, and its gradient."""
        alpha = np.exp(log_alpha)
        cell_alpha, terms = self._cell_terms(alpha)
        slopes = frequencies * (digamma(cell_alpha + self._values) - digamma(cell_alpha))
        by_face = np.bincount(self._faces, slopes, len(alpha) + 1)  # the last is the totals'
        return -float((frequencies * terms).sum()), alpha * (by_face[-1] - by_face[:-1])

    def best_alpha(self, weights: Floats, start: Floats, bounds: Bounds = BOUNDS) -> Floats:
        """The α for weighted rows, by L-BFGS on ln α; never worse than `start`, as EM needs."""
        frequencies = self._has_cell.T @ (weights / max(weights.sum(), 1e-300))
        found = minimize(
            partial(self._loss, frequencies=frequencies),
            np.log(np.clip(start, *bounds)),
            jac=True,
            method="L-BFGS-B",
            bounds=[tuple(np.log(bounds))] * len(start),
            options={"ftol": 1e-14, "gtol": 1e-8},
        )
        return np.exp(found.x)
