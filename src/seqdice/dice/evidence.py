"""The evidence of counts under a Dirichlet prior.

A sequence with letter counts n has probability B(α + n) / B(α), which in rising factorials
x⁽ⁿ⁾ = Γ(x + n) / Γ(x) is ∏ αᵢ⁽ⁿⁱ⁾ / (Σα)⁽ᴺ⁾.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from seqdice._kernels.dice import log_gamma_ratios
from seqdice.arrays import Floats, row_totals
from seqdice.parallel import Workers, slices

PSEUDOCOUNT_BOUNDS = (1e-3, 1e9)

_GOLDEN = (math.sqrt(5) - 1) / 2
_SAMPLED_CELLS = 1 << 16  # enough to place a prior's weight well within its broad peak
_USUAL_PSEUDOCOUNT = 50.0
_LOG_SPREAD = 3.0
_CELLS_PER_PART = 1 << 15


def log_rising(x: ArrayLike, n: ArrayLike) -> Floats:
    """ln Γ(x + n) − ln Γ(x), without the cancellation that the difference has at large x.

    >>> print(np.exp(log_rising(3, 4)).round(9))  # 3·4·5·6
    360.0
    """
    x, n = np.broadcast_arrays(np.asarray(x, float), np.asarray(n, float))
    result = np.empty(x.shape)
    log_gamma_ratios.log_rising(x.reshape(-1), n.reshape(-1), result.reshape(-1))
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
    from scipy.special import gammaln  # here, so that a Markov model is fitted without SciPy

    smaller = np.minimum(x, n + 1)
    return log_rising(np.maximum(x, n + 1), smaller) - gammaln(smaller) - np.log(x + n)


def log_count_probability(alpha: Floats, counts: Floats) -> Floats:
    """The evidence times the number of orders of the counts. Priors compare better by this."""
    whole = log_multisets(alpha.sum(axis=-1), counts.sum(axis=-1))
    return log_multisets(alpha, counts).sum(axis=-1) - whole


def best_pseudocount(
    log_evidence: Callable[[float], float],
    bounds: tuple[float, float] = PSEUDOCOUNT_BOUNDS,
    tolerance: float = 1e-5,
) -> float:
    """The maximum within `bounds`, to a relative `tolerance`; 1 if the data have no preference.

    By golden section, which cannot fail to end. Importing SciPy's optimisers would take longer
    than the whole fit of a small genome.
    """
    # Evidence levels off at large values and may have two peaks, so look everywhere first.
    grid = np.geomspace(*bounds, 13)
    values = np.array([log_evidence(point) for point in grid])
    if np.ptp(values) <= 1e-12 * np.abs(values).max():
        return 1.0
    best = int(values.argmax())

    # In logarithms. `peak` is the best point so far, at the golden section from `far` to `near`.
    far, near = np.log(grid[max(best - 1, 0) : best + 2][[0, -1]])
    peak = far + _GOLDEN * (near - far)
    height = log_evidence(math.exp(peak))
    while abs(near - far) > tolerance:
        trial = near + _GOLDEN * (far - near)
        if (value := log_evidence(math.exp(trial))) > height:
            near, peak, height = peak, trial, value
        else:
            far, near = near, trial
    return math.exp(peak) if height > values[best] else float(grid[best])


class CountSpectrum:
    """Rows of counts, reduced to how often each count and each row total occurs.

    Under one symmetric prior for all rows, the evidence depends on nothing else.
    """

    def __init__(self, counts: NDArray[np.uint64]) -> None:
        self._size, self._parameters = counts.shape[1], counts.size - len(counts)
        self._counts, self._cells = _frequencies(counts.ravel())
        self._totals, self._rows = _frequencies(row_totals(counts))

    @property
    def rows_seen(self) -> int:
        """How many rows are not all zeros."""
        return int(self._rows.sum())

    def log_evidence(self, pseudocount: float) -> float:
        letters = self._cells * log_rising(pseudocount, self._counts)
        rows = self._rows * log_rising(self._size * pseudocount, self._totals)
        return float(letters.sum() - rows.sum())

    def bic(self) -> float:
        """(free probabilities) · ln (all counts) − 2 Σ n ln(n / N), for N the total of n's row."""
        letters = self._cells * self._counts * np.log(self._counts)
        rows = self._rows * self._totals * np.log(self._totals)
        penalty = self._parameters * math.log(self._rows @ self._totals)
        return penalty - 2 * float(letters.sum() - rows.sum())


class CentredCounts:
    """Rows of counts, each under the prior Dirichlet(weight · its share · its mean).

    Parameters
    ----------
    counts : array of shape (rows, faces)
    means : array of shape (a divisor of rows, faces)
        Row r has the mean `means[r mod len(means)]`.
    shares : array of shape (rows,)
        How the prior's weight is divided among the rows.
    """

    def __init__(self, counts: NDArray[np.uint64], means: Floats, shares: Floats) -> None:
        self._counts, self._means, self._shares = counts, means, shares

    def best_weight(self, bounds: tuple[float, float], workers: Workers) -> float:
        """The weight of most evidence, on an even sample of the rows if they are many.

        Rows of one count each say nothing about the weight, and a single pair that agrees would
        send it to 0. So the mean pseudocount has a wide log-normal prior, about the value that is
        usual in genomes.
        """
        rows = np.flatnonzero(row_totals(self._counts))
        if len(rows) > (wanted := _SAMPLED_CELLS // self._counts.shape[1]):
            # Steps of the golden ratio fall in with no pattern in the words' numbers.
            rows = rows[np.sort((np.arange(wanted) * _GOLDEN % 1 * len(rows)).astype(int))]
        means = self._means[rows % len(self._means)]
        sample = CentredCounts(self._counts[rows], means, self._shares[rows])

        def log_posterior(weight: float) -> float:
            deviation = math.log(weight / self._counts.size / _USUAL_PSEUDOCOUNT) / _LOG_SPREAD
            return sample.log_evidence(weight, workers) - deviation**2 / 2

        return best_pseudocount(log_posterior, bounds, tolerance=0.05)

    def log_evidence(self, weight: float, workers: Workers) -> float:
        """Of all the rows."""

        def of_part(place: tuple[int, slice]) -> float:
            offset, part = place
            rows = slice(offset + part.start, offset + part.stop)
            return log_gamma_ratios.centred_evidence(
                self._counts[rows], self._shares[rows], weight, self._means[part]
            )

        offsets = range(0, len(self._counts), len(self._means))
        parts = slices(len(self._means), _CELLS_PER_PART // self._means.shape[1])
        return sum(workers.map(of_part, [(offset, part) for offset in offsets for part in parts]))

    def log_likelihood_of_means(self) -> float:
        """The limit of the evidence as the prior gets stronger."""
        pooled = self._counts.reshape(-1, *self._means.shape).sum(axis=0)
        return float(np.einsum("ij,ij->", pooled, np.log(self._means)))

    def posterior(self, weight: float) -> Floats:
        """The counts plus the prior's pseudocounts."""
        strengths = (weight * self._shares).reshape(-1, len(self._means))
        table = np.einsum("or,rf->orf", strengths, self._means).reshape(self._counts.shape)
        table += self._counts
        return table


def _frequencies(counts: NDArray[np.uint64]) -> tuple[Floats, NDArray[np.intp]]:
    """Like np.unique with counts, for the values above zero, sorting only the few large ones."""
    cap = 1 << 12
    small = np.bincount(np.minimum(counts.view(np.int64), cap))[:cap]
    seen = np.flatnonzero(small[1:]) + 1
    large, times = np.unique(counts[counts >= cap], return_counts=True)
    return np.concatenate([seen, large], dtype=float), np.concatenate([small[seen], times])
