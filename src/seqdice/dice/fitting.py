"""The Dirichlet parameters that give rows of counts the most evidence."""

from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import digamma

from seqdice.arrays import Floats
from seqdice.dice.evidence import log_multisets
from seqdice.errors import InputError

BOUNDS = (1e-6, 1e9)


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

    def best_alpha(
        self, weights: Floats, start: Floats, bounds: tuple[float, float] = BOUNDS
    ) -> Floats:
        """For weighted rows, by L-BFGS on ln α. It is never worse than `start`."""
        times = self._incidence.T @ (weights / max(weights.sum(), 1e-300))

        def loss(log_alpha: Floats) -> tuple[float, Floats]:
            own, terms = self._cell_terms(alpha := np.exp(log_alpha))
            slopes = times * (digamma(own + self._values) - digamma(own))
            by_face = np.bincount(self._faces, slopes, len(alpha) + 1)
            return -float((times * terms).sum()), alpha * (by_face[-1] - by_face[:-1])

        found = minimize(
            loss,
            np.log(np.clip(start, *bounds)),
            jac=True,
            method="L-BFGS-B",
            bounds=[tuple(np.log(bounds))] * len(start),
            options={"ftol": 1e-14, "gtol": 1e-8},
        )
        return np.exp(found.x)
