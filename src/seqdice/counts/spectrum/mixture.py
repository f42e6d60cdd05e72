"""The model of a spectrum, and its fit by least squares.

A word that the genome has j times is counted a negative binomial number of times, with mean j·λ and
variance j·λ·(1 + b). With a share h of the words differing between the haplotypes, and a share d of
the sequence present twice, each position gives so many words of j = 1 to 4 copies:

    diploid   2h     (1 − d)(1 − h) + d·h²     2d·h(1 − h)     d(1 − h)²
    haploid   1 − d  d

These are the weights of GenomeScope 2 (`predict2_1`, github.com/schatzlab/genomescope). The errors
are added here as a power law that dies out past λ, fitted from half way down their slope.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares
from scipy.special import betainc

from seqdice.arrays import Floats
from seqdice.counts.spectrum.limits import rises_from_nothing
from seqdice.counts.spectrum.peaks import Peak
from seqdice.errors import ConvergenceError

_BINS_TO_THE_MODE = 100  # at most about so many, so that depth costs no time
_MOST_EVALUATIONS = 2000
_MOST_STARTS = 3
_ADVICE = "Look at the histogram: it should have one or two clear peaks."
_COVERAGE_RANGE = 1.4  # a fit stays within this factor of its start, and so with the same peak
# Words within a read's length share their reads, so about this many count as one observation.
_WORDS_IN_A_READ = 130


class Parameters(NamedTuple):
    """Of the mixture."""

    coverage: float  # λ
    overdispersion: float  # b
    positions: float  # of one haplotype, with duplicated sequence taken once
    differing: float  # h
    duplicated: float  # d
    error_height: float  # error words at the first count that is fitted
    error_slope: float  # they fall as count ** -error_slope


class Mixture(NamedTuple):
    """The expected spectrum."""

    ploidy: int
    first_count: int  # of those that are fitted
    parameters: Parameters

    @property
    def words_by_copies(self) -> Floats:
        """How many distinct words the genome has once, twice, and so on."""
        h, d = self.parameters.differing, self.parameters.duplicated
        diploid = [2 * h, (1 - d) * (1 - h) + d * h**2, 2 * d * h * (1 - h), d * (1 - h) ** 2]
        return self.parameters.positions * np.array(diploid if self.ploidy == 2 else [1 - d, d])

    def genomic(self, edges: Floats) -> Floats:
        """Words with counts from each edge up to the next, in a row for each number of copies."""
        weights = self.words_by_copies[:, None]
        means = self.parameters.coverage * np.arange(1, len(weights) + 1)[:, None]
        b = self.parameters.overdispersion
        below = betainc(means / b, edges, 1 / (1 + b))  # P(count < edge)
        return np.asarray(weights * np.maximum(np.diff(below), 0))

    def errors(self, edges: Floats) -> Floats:
        """Error words with counts from each edge up to the next."""
        counts = middles(edges)
        power = (counts / self.first_count) ** -self.parameters.error_slope
        cutoff = np.exp((self.first_count - counts) / self.parameters.coverage)
        return np.asarray(self.parameters.error_height * power * cutoff * np.diff(edges))

    def expected(self, edges: Floats) -> Floats:
        """All words with counts from each edge up to the next."""
        return np.asarray(self.genomic(edges).sum(axis=0) + self.errors(edges))


class MixtureFit(NamedTuple):
    """A mixture, with the bins that it was fitted to."""

    mixture: Mixture
    edges: Floats
    observed: Floats
    deviations: Floats  # rows D of changes to the parameters, whose covariance is DᵀD

    @property
    def misfit(self) -> float:
        """The share of the fitted occurrences that the mixture has too many or too few of."""
        counts = middles(self.edges)
        differences = np.abs(self.mixture.expected(self.edges) - self.observed)
        return float(counts @ differences / (counts @ self.observed))

    def standard_errors(self, estimates: Callable[[Mixture], Floats]) -> Floats:
        """Of any functions of the mixture, by the delta method."""
        step = 1e-4
        best = estimates(self.mixture)
        changes = []
        for deviation in self.deviations:
            moved = Parameters._make(np.array(self.mixture.parameters) + step * deviation)
            changes.append((estimates(self.mixture._replace(parameters=moved)) - best) / step)
        return np.asarray(np.linalg.norm(changes, axis=0))


def middles(edges: Floats) -> Floats:
    """The mean of the whole numbers from each edge up to the next."""
    return (edges[:-1] + edges[1:] - 1) / 2


def binned(counts: Floats, words: Floats, edges: Floats) -> Floats:
    """The words with counts from each edge up to the next."""
    return np.asarray(np.histogram(counts, edges - 0.5, weights=words)[0])


def fit_mixture(
    counts: Floats, words: Floats, peak: Peak, ploidy: int, coverage: float, limit: float
) -> MixtureFit:
    """Fit the mixture whose λ is near `coverage`, to counts below `limit`."""
    # In shallow reads a diploid's two peaks merge, and their mode is a poor start for either.
    for _ in range(_MOST_STARTS):
        fit = _fit_near(counts, words, peak, ploidy, coverage, limit)
        found = fit.mixture.parameters.coverage
        if max(found / coverage, coverage / found) < 0.98 * _COVERAGE_RANGE:
            return fit
        coverage = found
    raise ConvergenceError(f"The fit of the spectrum drifts away from the peak. {_ADVICE}")


def _fit_near(
    counts: Floats, words: Floats, peak: Peak, ploidy: int, coverage: float, limit: float
) -> MixtureFit:
    first_count = _first_count(counts, words, peak)
    stop = min(limit, 2.5 * ploidy * coverage + 2)  # past the last peak, before higher repeats
    edges = _edges(first_count, stop, widest=peak.mode // _BINS_TO_THE_MODE)
    observed = binned(counts, words, edges)

    genomic_words = observed[edges[1:] > peak.valley].sum()
    start = Parameters(
        coverage=coverage,
        overdispersion=0.5 + peak.mode / 100,
        positions=genomic_words,
        differing=0.2,
        duplicated=0.1,
        error_height=observed[0] / (edges[1] - edges[0]) + 1,
        error_slope=5,
    )
    # The optimiser sees each parameter as a multiple of its start.
    units = np.array(start)
    least = Parameters._make(np.zeros(len(start)))._replace(
        coverage=coverage / _COVERAGE_RANGE, overdispersion=0.01, error_slope=1
    )
    most = Parameters._make(np.full(len(start), np.inf))._replace(
        coverage=coverage * _COVERAGE_RANGE, differing=1, duplicated=1, error_slope=30
    )

    def mixture_at(multiples: Floats) -> Mixture:
        return Mixture(ploidy, first_count, Parameters._make((multiples * units).tolist()))

    def residuals(multiples: Floats) -> Floats:
        # Roots give a Poisson count the variance 1. Unlike the likelihood, they are not swayed by
        # a few words where the model expects none.
        return 2 * (np.sqrt(mixture_at(multiples).expected(edges) + 1) - np.sqrt(observed + 1))

    result = least_squares(
        residuals,
        np.ones(len(start)),
        bounds=(np.array(least) / units, np.array(most) / units),
        ftol=1e-5,
        diff_step=np.full(len(start), 1e-6),
        max_nfev=_MOST_EVALUATIONS,
    )
    if not result.success:
        raise ConvergenceError(
            f"The fit of the spectrum did not settle in {_MOST_EVALUATIONS:,} steps. {_ADVICE}"
        )
    deviations = _deviations(np.asarray(result.jac), result.fun) * units
    return MixtureFit(mixture_at(result.x), edges, observed, deviations)


def _first_count(counts: Floats, words: Floats, peak: Peak) -> int:
    """The least count to fit."""
    if peak.valley == counts[0] and rises_from_nothing(words):
        return 1  # there are no errors, and the rows that the histogram lacks are true zeros
    if peak.valley < peak.mode / 20:
        return peak.valley  # the errors are far from the genome, and may have a peak of their own
    return max(int(counts[0]), peak.valley // 2)


def _edges(first: int, stop: float, widest: int) -> Floats:
    """Bins that are narrow at low counts, where the errors fall steeply."""
    edges = [first]
    while (edge := edges[-1] + max(1, min(widest, edges[-1] // 10))) <= stop:
        edges.append(edge)
    return np.array(edges, float)


def _deviations(jacobian: Floats, residuals: Floats) -> Floats:
    """A root of the covariance φ(JᵀJ)⁻¹, where φ says how far the bins are from Poisson counts."""
    bins, parameters = jacobian.shape
    squares = residuals @ residuals
    # Where the model is off, it is off for many bins together: (1 + ρ)/(1 − ρ) of them.
    correlation = np.clip(residuals[1:] @ residuals[:-1] / (squares + 1e-9), 0, 0.95)
    lack_of_fit = squares / max(1, bins - parameters) * (1 + correlation) / (1 - correlation)
    information = jacobian.T @ jacobian / max(float(lack_of_fit), _WORDS_IN_A_READ)
    # A parameter that the data leave open, as the slope of absent errors, varies by its own size.
    values, directions = np.linalg.eigh(information + np.eye(parameters))
    return np.asarray((directions / np.sqrt(values)).T)
