"""Finding the coverage peak of a k-mer spectrum, and the valley that parts it from the errors."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Vector = NDArray[Any]

_BIN_GROWTH = 1.05  # bins hold one count each at first, and then widen, to smooth a deep spectrum
_FEWEST_BINS = 10  # deep reads without errors have nothing but one narrow peak
_LEAST_MODE = 4  # an assembly of several haplotypes has its tallest count below this
_LEAST_SHARE = 0.05  # of all occurrences, near a peak. The repeats of an assembly make less
# Neighbouring words share their reads, so a bin varies about this much more than a Poisson count.
_CLUMPING = 10


class Peak(NamedTuple):
    """Where the words of the genome lie in a spectrum."""

    valley: int  # the least count that is taken as real
    mode: int  # the top of the first large peak, which in a diploid may be either of its two


class _Bins(NamedTuple):
    starts: Vector
    middles: Vector
    heights: Vector  # words for each count
    variances: Vector  # of the heights

    def exceeds(self, higher: int, lower: int | slice) -> bool:
        """Whether one bin is above another, or any of several, by three standard deviations."""
        noise = np.sqrt(self.variances[higher] + self.variances[lower])
        return bool(np.any(self.heights[higher] - self.heights[lower] > 3 * noise))


def find_peak(counts: ArrayLike, words: ArrayLike) -> Peak | None:
    """The coverage peak, or None for shallow or noisy reads and for an assembled genome.

    Parameters
    ----------
    counts : array of int
        Rising, and above 0. They may start above 1, if rare words were dropped.
    words : array of int
        How many words have each count.
    """
    counts, words = np.asarray(counts, float), np.asarray(words, float)
    if len(counts) < 3:
        return None
    bins = _binned(counts[:-1], words[:-1])  # the last row may pool all higher counts
    shares = {top: _share_near(bins.middles[top], counts, words) for top in _tops(bins)}
    # Very deep reads repeat their errors, which then make a small peak of their own before the
    # genome's. An organelle can make a large one after it. So take the first that is large.
    least_share = max(_LEAST_SHARE, max(shares.values(), default=0) / 2)
    for top, share in shares.items():
        mode = int(bins.middles[top])
        if share >= least_share and (share > 0.5 or not _is_spike(mode, counts, words)):
            return Peak(int(bins.starts[_valley_before(top, list(shares), bins)]), mode)
    return None


def _binned(counts: Vector, words: Vector) -> _Bins:
    span = (counts[-1] + 1) / counts[0]
    growth = min(_BIN_GROWTH, span ** (1 / _FEWEST_BINS))
    edges = np.unique(np.floor(counts[0] * growth ** np.arange(np.log(span) / np.log(growth) + 2)))
    sums = np.histogram(counts, edges - 0.5, weights=words)[0]
    widths = np.diff(edges)
    starts = edges[:-1]
    return _Bins(starts, starts + widths // 2, sums / widths, _CLUMPING * (sums + 1) / widths**2)


def _tops(bins: _Bins) -> list[int]:
    """The bins that are the highest within a fifth of their count, and clearly above a dip."""
    tops = []
    for top in range(1, len(bins.heights)):
        middle = bins.middles[top]
        near = np.abs(bins.middles - middle) <= max(1, middle / 5)
        is_highest = middle >= _LEAST_MODE and bins.heights[top] == bins.heights[near].max()
        if is_highest and bins.exceeds(top, slice(top)):
            tops.append(top)
    return tops


def _share_near(mode: float, counts: Vector, words: Vector) -> float:
    """The share of all occurrences that lie within a factor of √2 of a count."""
    near = (counts >= mode / np.sqrt(2)) & (counts <= mode * np.sqrt(2))
    return float(counts[near] @ words[near] / (counts @ words))


def _is_spike(mode: int, counts: Vector, words: Vector) -> bool:
    """Whether a peak is far narrower than sampling makes one, as a repeat of an assembly is."""
    near = words[np.abs(counts - mode) <= mode / 2]
    poisson_top = 1 / np.sqrt(2 * np.pi * mode)
    return bool(near.max() / near.sum() > 2.5 * poisson_top)


def _valley_before(top: int, tops: list[int], bins: _Bins) -> int:
    """The bin where the errors end, or the first bin if there are none."""
    heights, mode = bins.heights, bins.middles[top]
    # A repeated error has at most a third of the error rate, times the mode.
    errors_top = max((other for other in tops if bins.middles[other] < mode / 20), default=0)
    # Past half the mode lies the dip between a diploid's two peaks, which may be the deeper one.
    half = max(errors_top + 1, int(np.searchsorted(bins.middles, mode / 2, "right")))
    valley = errors_top + int(heights[errors_top:half].argmin())
    while valley + 1 < top and heights[valley + 1] < heights[valley]:
        valley += 1
    return valley if bins.exceeds(errors_top, valley) else 0
