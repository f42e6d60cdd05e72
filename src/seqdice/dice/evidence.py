"""The evidence of counts under a Dirichlet prior.

A sequence with letter counts n has probability B(α + n) / B(α), which in rising factorials
x⁽ⁿ⁾ = Γ(x + n) / Γ(x) is ∏ αᵢ⁽ⁿⁱ⁾ / (Σα)⁽ᴺ⁾.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import gammaln, xlogy

Floats = NDArray[np.float64]

PSEUDOCOUNT_BOUNDS = (1e-3, 1e9)


def log_rising(x: ArrayLike, n: ArrayLike) -> Floats:
    """ln Γ(x + n) − ln Γ(x), without the cancellation that the difference has at large x.

    >>> print(log_rising(1e15, 2) == np.log(1e15) + np.log(1e15 + 1))
    True
    """
    x, n = np.broadcast_arrays(np.asarray(x, float), np.asarray(n, float))
    result = np.empty(x.shape)
    large = x >= 100
    result[~large] = gammaln(x[~large] + n[~large]) - gammaln(x[~large])
    x, n = x[large], n[large]
    stirling = (x - 0.5) * np.log1p(n / x) + n * (np.log(x + n) - 1)
    result[large] = stirling + (_stirling_error(x + n) - _stirling_error(x))
    return result


def _stirling_error(x: Floats) -> Floats:
    """ln Γ(x) − (x − ½) ln x + x − ½ ln 2π, to 1e-17 from x = 100."""
    square = (1 / x) ** 2
    return (1 / 12 - square * (1 / 360 - square / 1260)) / x


def best_pseudocount(log_evidence: Callable[[float], float]) -> float:
    """The maximum within PSEUDOCOUNT_BOUNDS, or 1 if the data have no preference."""
    from scipy.optimize import minimize_scalar

    # Evidence levels off at large values and may have two peaks, so look everywhere first.
    grid = np.geomspace(*PSEUDOCOUNT_BOUNDS, 25)
    values = np.array([log_evidence(point) for point in grid])
    if np.ptp(values) <= 1e-12 * np.abs(values).max():
        return 1.0
    best = int(values.argmax())
    near = np.log(grid[max(best - 1, 0) : best + 2])
    peak = minimize_scalar(
        lambda u: -log_evidence(np.exp(u)), bounds=(near[0], near[-1]), method="bounded"
    )
    return float(np.exp(peak.x) if -peak.fun > values[best] else grid[best])


class CountSpectrum:
    """Rows of counts, reduced to how often each count and each row total occurs.

    Under one symmetric prior for all rows, the evidence depends on nothing else.
    """

    def __init__(self, counts: NDArray[np.uint64]) -> None:
        self._size = counts.shape[1]
        self._counts, self._cells = _frequencies(counts.ravel())
        self._totals, self._rows = _frequencies(row_totals(counts))

    def log_evidence(self, pseudocount: float) -> float:
        letters = self._cells * log_rising(pseudocount, self._counts)
        rows = self._rows * log_rising(self._size * pseudocount, self._totals)
        return float(letters.sum() - rows.sum())

    def max_log_likelihood(self) -> float:
        """Σ n ln(n / N)."""
        letters = self._cells * xlogy(self._counts, self._counts)
        return float(letters.sum() - (self._rows * xlogy(self._totals, self._totals)).sum())


def row_totals(counts: NDArray[Any]) -> NDArray[Any]:
    totals: NDArray[Any] = np.einsum("ij->i", counts)  # much faster than sum() on short rows
    return totals


def _frequencies(counts: NDArray[np.uint64]) -> tuple[Floats, NDArray[np.intp]]:
    """Like np.unique with counts, for the values above zero, sorting only the few large ones."""
    cap = 1 << 12
    small = np.bincount(np.minimum(counts.view(np.int64), cap))[:cap]
    seen = np.flatnonzero(small[1:]) + 1
    large, times = np.unique(counts[counts >= cap], return_counts=True)
    return np.concatenate([seen, large], dtype=float), np.concatenate([small[seen], times])
