"""The evidence of a whole table of transitions, and the strength of prior that makes it greatest.

dice/evidence.py has the formula for one row.
"""

import math
from collections.abc import Callable
from itertools import product

import numpy as np
from numpy.typing import NDArray

from seqdice._kernels.dice import log_gamma_ratios
from seqdice.arrays import Floats, row_totals
from seqdice.numerics.rising_factorials import log_rising
from seqdice.parallel import Workers, slices

PSEUDOCOUNT_BOUNDS = (1e-3, 1e9)

_GOLDEN = (math.sqrt(5) - 1) / 2
_SAMPLED_CELLS = 1 << 16  # enough to place a prior's weight well within its broad peak
_USUAL_PSEUDOCOUNT = 50.0
_LOG_SPREAD = 3.0  # the standard deviation of its logarithm
_CELLS_PER_PART = 1 << 15


def best_pseudocount(
    log_evidence: Callable[[float], float],
    bounds: tuple[float, float] = PSEUDOCOUNT_BOUNDS,
    tolerance: float = 1e-5,
) -> float:
    """The pseudocount of most evidence, to a relative `tolerance`; 1 if all are as good.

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
    far, near = np.log(grid[np.clip([best - 1, best + 1], 0, len(grid) - 1)])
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
        self._shape = counts.shape
        self._counts, self._cells_with = _frequencies(counts.ravel())
        self._totals, self._rows_with = _frequencies(row_totals(counts))
        self.rows_seen = int(self._rows_with.sum())  # that are not all zeros

    def log_evidence(self, pseudocount: float) -> float:
        """The sum over the rows, if every α is `pseudocount`."""
        letters = self._cells_with * log_rising(pseudocount, self._counts)
        rows = self._rows_with * log_rising(self._shape[1] * pseudocount, self._totals)
        return float(letters.sum() - rows.sum())

    def bic(self) -> float:
        """(free probabilities) · ln (all counts) − 2 Σ n ln(n / N), for N the total of n's row."""
        letters = self._cells_with * self._counts * np.log(self._counts)
        rows = self._rows_with * self._totals * np.log(self._totals)
        penalty = self._shape[0] * (self._shape[1] - 1) * math.log(self._rows_with @ self._totals)
        return penalty - 2 * float(letters.sum() - rows.sum())


class CentredCounts:
    """Rows of counts, each under the prior Dirichlet(weight · its fraction · its mean).

    Parameters
    ----------
    counts : array of shape (rows, faces)
    means : array of shape (a divisor of rows, faces)
        Row r has the mean `means[r mod len(means)]`.
    fractions : array of shape (rows,)
        How the prior's weight is divided among the rows.
    """

    def __init__(self, counts: NDArray[np.uint64], means: Floats, fractions: Floats) -> None:
        self._counts, self._means, self._fractions = counts, means, fractions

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
        sample = CentredCounts(self._counts[rows], means, self._fractions[rows])

        def log_posterior(weight: float) -> float:
            deviation = math.log(weight / self._counts.size / _USUAL_PSEUDOCOUNT) / _LOG_SPREAD
            return sample.log_evidence(weight, workers) - deviation**2 / 2

        return best_pseudocount(log_posterior, bounds, tolerance=0.05)

    def log_evidence(self, weight: float, workers: Workers) -> float:
        """The sum over all the rows, under a prior of this weight."""
        period, faces = self._means.shape
        counts = self._counts.reshape(-1, period, faces)
        fractions = self._fractions.reshape(-1, period)

        def of_part(rows: tuple[int, slice]) -> float:
            """`rows` is one pass through the means, and a slice of those."""
            means = self._means[rows[1]]
            return log_gamma_ratios.centred_evidence(counts[rows], fractions[rows], weight, means)

        parts = product(range(len(counts)), slices(period, _CELLS_PER_PART // faces))
        return sum(workers.map(of_part, list(parts)))

    def log_likelihood_of_means(self) -> float:
        """The limit of the log evidence as the prior gets stronger."""
        pooled = self._counts.reshape(-1, *self._means.shape).sum(axis=0)
        return float(np.einsum("ij,ij->", pooled, np.log(self._means)))

    def posterior(self, weight: float) -> Floats:
        """The counts plus the prior's pseudocounts."""
        strengths = (weight * self._fractions).reshape(-1, len(self._means))
        table = np.einsum("or,rf->orf", strengths, self._means).reshape(self._counts.shape)
        table += self._counts
        return table


def _frequencies(counts: NDArray[np.uint64]) -> tuple[Floats, NDArray[np.intp]]:
    """The distinct values above 0, and how often each occurs. Only the few large are sorted."""
    cap = 1 << 12
    small = np.bincount(np.minimum(counts.view(np.int64), cap))[:cap]
    seen = np.flatnonzero(small[1:]) + 1
    large, times = np.unique(counts[counts >= cap], return_counts=True)
    return np.concatenate([seen, large], dtype=float), np.concatenate([small[seen], times])
