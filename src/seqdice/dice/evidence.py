"""The evidence of counts under a Dirichlet prior.

A sequence with letter counts n has probability B(α + n) / B(α), which in rising factorials
x⁽ⁿ⁾ = Γ(x + n) / Γ(x) is ∏ αᵢ⁽ⁿⁱ⁾ / (Σα)⁽ᴺ⁾.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import gammaln, xlogy

from seqdice._kernels import rising
from seqdice.arrays import Floats
from seqdice.parallel import Workers, slices

PSEUDOCOUNT_BOUNDS = (1e-3, 1e9)


def log_rising(x: ArrayLike, n: ArrayLike) -> Floats:
    """ln Γ(x + n) − ln Γ(x), without the cancellation that the difference has at large x.

    >>> print(np.exp(log_rising(3, 4)).round(9))  # 3·4·5·6
    360.0
    """
    x, n = np.broadcast_arrays(np.asarray(x, float), np.asarray(n, float))
    result = np.empty(x.shape)
    rising.log_rising(x.reshape(-1), n.reshape(-1), result.reshape(-1))
    return result


def others(values: Floats) -> Floats:
    """For each entry, the sum of the rest of its row, with no subtraction to lose digits."""
    padded = np.pad(values, [(0, 0)] * (values.ndim - 1) + [(1, 1)])
    return padded.cumsum(axis=-1)[..., :-2] + padded[..., ::-1].cumsum(axis=-1)[..., -3::-1]


def log_evidence(alpha: Floats, counts: Floats) -> Floats:
    """For each row. Arguments broadcast."""
    alpha, counts = np.broadcast_arrays(alpha, counts)
    after, strength, total = alpha + counts, alpha.sum(axis=-1), counts.sum(axis=-1)
    letters = log_rising(alpha, counts)
    # Where one letter m has nearly everything, its factor and the divisor all but cancel. Their
    # ratio is also αₘ⁽ᵃ⁾ / (αₘ + nₘ)⁽ᵃ⁺ʳ⁾, where a and r are the sums of the other α and n.
    is_top = np.arange(after.shape[-1]) == after.argmax(axis=-1)[..., None]
    ratio = log_rising(alpha.sum(axis=-1, where=is_top), alpha.sum(axis=-1, where=~is_top))
    ratio -= log_rising(after.max(axis=-1), rest := after.sum(axis=-1, where=~is_top))
    plain = letters.sum(axis=-1, where=is_top) - log_rising(strength, total)
    return letters.sum(axis=-1, where=~is_top) + np.where(rest < total, ratio, plain)


def log_multisets(x: Floats, n: Floats) -> Floats:
    """ln (x⁽ⁿ⁾ / n!), which stays small when only one of the two is large."""
    smaller = np.minimum(x, n + 1)
    return log_rising(np.maximum(x, n + 1), smaller) - gammaln(smaller) - np.log(x + n)


def log_count_probability(alpha: Floats, counts: Floats) -> Floats:
    """The evidence times the number of orders of the counts. Priors compare better by this."""
    whole = log_multisets(alpha.sum(axis=-1), counts.sum(axis=-1))
    return log_multisets(alpha, counts).sum(axis=-1) - whole


def best_pseudocount(log_evidence: Callable[[float], float]) -> float:
    """The maximum within PSEUDOCOUNT_BOUNDS, or 1 if the data have no preference."""
    from scipy.optimize import minimize_scalar

    # Evidence levels off at large values and may have two peaks, so look everywhere first.
    grid = np.geomspace(*PSEUDOCOUNT_BOUNDS, 13)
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


class CentredCounts:
    """Rows of counts, each under the prior Dirichlet(A · pseudocount · its own mean)."""

    def __init__(self, counts: NDArray[np.uint64], means: Floats, workers: Workers) -> None:
        """Row r has the mean `means[r mod len(means)]`."""
        cells = np.flatnonzero(counts)
        self._counts, self._means = (
            counts.ravel()[cells].astype(float),
            means.ravel()[cells % means.size],
        )
        self._totals, self._rows = _frequencies(row_totals(counts))
        self._size, self._workers = counts.shape[1], workers

    def log_evidence(self, pseudocount: float) -> float:
        strength = self._size * pseudocount

        def letters(part: slice) -> float:
            return float(log_rising(strength * self._means[part], self._counts[part]).sum())

        rows = self._rows * log_rising(strength, self._totals)
        return sum(self._workers.map(letters, slices(len(self._counts), 1 << 17))) - float(
            rows.sum()
        )

    def log_likelihood_of_means(self) -> float:
        """The limit of the evidence as the prior gets stronger."""
        return float((self._counts * np.log(self._means)).sum())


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
