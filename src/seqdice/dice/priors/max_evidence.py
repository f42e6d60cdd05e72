"""The Dirichlet parameters that give rows of counts the most evidence."""

from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import digamma

from seqdice.arrays import Floats
from seqdice.dice.evidence import log_multisets
from seqdice.errors import ConvergenceError, InputError

BOUNDS = (1e-6, 1e9)

_MOST_RESTARTS = 20
_NO_GAIN = 1e-7  # nats a row


class CountRows:
    """Rows reduced to their distinct cells. A cell is a face, or the row's total, and its count."""

    def __init__(self, counts: Floats) -> None:
        self.counts = counts[counts.any(axis=-1)].reshape(-1, counts.shape[-1])
        if not len(self.counts):
            raise InputError("A prior cannot be fitted to counts that are all 0.")
        extended = np.c_[self.counts, self.counts.sum(axis=1)]
        rows, faces = np.nonzero(extended)
        values, ranks = np.unique(extended[rows, faces], return_inverse=True)
        cells, columns = np.unique(faces * len(values) + ranks, return_inverse=True)
        self._faces, self._values = cells // len(values), values[cells % len(values)]
        self._signs = np.where(self._faces == counts.shape[-1], -1.0, 1.0)
        self._incidence: Any = csr_array((np.ones(len(rows)), (rows, columns)))

    def _cell_terms(self, alpha: Floats) -> tuple[Floats, Floats]:
        own = np.append(alpha, alpha.sum())[self._faces]
        return own, self._signs * log_multisets(own, self._values)

    def log_probabilities(self, alpha: Floats) -> Floats:
        """Of each row's counts: its evidence, times a factor that does not depend on α."""
        return self._incidence @ self._cell_terms(alpha)[1]

    def first_guess(self, weights: Floats) -> Floats:
        letters = np.einsum("r,ra->a", weights, self.counts) + 0.5
        return letters * len(letters) / 4 / letters.sum()

    def fitted_alpha(self, bounds: tuple[float, float] = BOUNDS) -> Floats:
        """For all the rows alike. Raises ConvergenceError unless it is a maximum.

        The evidence is almost flat in the strength of a strong prior, where a search may stall. So
        it starts from the best of many strengths, and starts afresh wherever a step of any length
        down the slope, or in strength alone, would still gain.
        """
        weights = np.ones(len(self.counts))
        times = self._incidence.T @ weights / len(weights)

        def loss(alpha: Floats) -> float:
            return self._loss(np.log(alpha), times)[0]

        mean = self.first_guess(weights) / self.first_guess(weights).sum()
        start = min(np.clip(np.outer(np.geomspace(1e-2, 1e9, 23), mean), *bounds), key=loss)
        lengths = np.geomspace(1e-7, 1, 8)
        for _ in range(_MOST_RESTARTS):
            alpha = self.best_alpha(weights, start, bounds)
            reached, slopes = self._loss(np.log(alpha), times)
            ways = -slopes / (np.abs(slopes).max() or 1), np.ones(len(alpha)), -np.ones(len(alpha))
            steps = np.vstack([np.outer(lengths, way) for way in ways])
            start = min(np.clip(alpha * np.exp(steps), *bounds), key=loss)
            if loss(start) >= reached - _NO_GAIN:
                return alpha
        raise ConvergenceError("The search for the prior of most evidence has stalled; give one.")

    def _loss(self, log_alpha: Floats, times: Floats) -> tuple[float, Floats]:
        """Minus the log evidence of cells that occur so many `times`, and its gradient."""
        own, terms = self._cell_terms(alpha := np.exp(log_alpha))
        slopes = times * (digamma(own + self._values) - digamma(own))
        by_face = np.bincount(self._faces, slopes, len(alpha) + 1)
        return -float((times * terms).sum()), alpha * (by_face[-1] - by_face[:-1])

    def best_alpha(
        self, weights: Floats, start: Floats, bounds: tuple[float, float] = BOUNDS
    ) -> Floats:
        """For weighted rows, by L-BFGS on ln α. It is never worse than `start`, as EM needs."""
        times = self._incidence.T @ (weights / max(weights.sum(), 1e-300))
        found = minimize(
            partial(self._loss, times=times),
            np.log(np.clip(start, *bounds)),
            jac=True,
            method="L-BFGS-B",
            bounds=[tuple(np.log(bounds))] * len(start),
            options={"ftol": 1e-14, "gtol": 1e-8},
        )
        return np.exp(found.x)
