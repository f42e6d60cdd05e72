"""Whether a diploid's first large peak holds the words of one haplotype, or those of both.

A genome that is very heterozygous has peaks at λ and 2λ. So has one of twice the size that is
inbred or haploid and partly duplicated. Only a peak at half the count tells them apart for certain.
"""

from typing import NamedTuple

import numpy as np

from seqdice.arrays import Floats
from seqdice.counts.spectrum.mixture import MixtureFit, binned, fit_mixture
from seqdice.counts.spectrum.peaks import Peak

# Numbers of words, as multiples of those in the first large peak. A heterozygous genome has
# (1 − h)/2h times as many in its second peak, where h = 1 − (1 − heterozygosity)^k.
_CLEAR_HALF_PEAK = 0.05  # a skewed peak alone can give less
_SMALL_SECOND_PEAK = 0.14  # 7% heterozygosity at k = 21
_LIKELY_SECOND_PEAK = 0.25  # 5%; duplications seldom give as much
_CLEAR_SECOND_PEAK = 0.5  # 3.2%


class Readings(NamedTuple):
    """The likelier fit, and the other one if the spectrum allows it too."""

    chosen: MixtureFit
    other: MixtureFit | None


def diploid_readings(counts: Floats, words: Floats, peak: Peak, limit: float) -> Readings:
    """Fit a diploid to the counts below `limit`."""
    homozygous = fit_mixture(counts, words, peak, 2, peak.mode / 2, limit)
    half, first, _, second = homozygous.mixture.words_by_copies
    has_half_peak = half > _CLEAR_HALF_PEAK * first
    if has_half_peak and half > second / 2:
        return Readings(homozygous, None)

    mode = 2 * homozygous.mixture.parameters.coverage
    heterozygous = fit_mixture(counts, words, peak, 2, mode, limit)
    if second > _CLEAR_SECOND_PEAK * first:
        return Readings(heterozygous, homozygous if has_half_peak else None)
    # Repeats that come in two copies come in three too. A pair of haplotypes does not.
    edges = np.round([2.5 * mode, 3.5 * mode])
    tail_of_second = heterozygous.mixture.genomic(edges)[1, 0]
    third = binned(counts, words, edges)[0] - tail_of_second
    most_third = second / 3 if second > _LIKELY_SECOND_PEAK * first else second / 10
    if second > _SMALL_SECOND_PEAK * first and third < most_third:
        return Readings(heterozygous, homozygous)
    return Readings(homozygous, heterozygous)
