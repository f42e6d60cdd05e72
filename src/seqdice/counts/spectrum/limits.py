"""Whether a histogram was cut off at either end."""

from seqdice.arrays import Floats
from seqdice.io.formats.histograms import Histogram


def rises_from_nothing(words: Floats) -> bool:
    """Whether the first row is so low that next to no word of the genome can lie before it."""
    return bool(words[0] <= max(5, words.max() / 100))


def is_capped(histogram: Histogram) -> bool:
    """Whether the last row pools all higher counts, or they were left out.

    Jellyfish pools at 10,001 and KMC at 255, and ``kmc_tools transform`` stops at 10,000. A whole
    histogram thins out to single words, at a count that is no rounder than any other.
    """
    if histogram.strand is not None:  # seqdice counted it, and has no limit
        return False
    counts, words = histogram.counts, histogram.words
    last = int(counts[-1])
    height_before = words[:-1][counts[:-1] >= 0.9 * last].sum() / max(1, 0.1 * last)
    is_pool = words[-1] > 50 + 5 * height_before
    is_round = last >= 100 and (last % 50 in (0, 1) or (last + 1).bit_count() == 1)
    return bool(is_pool or (is_round and (words[-1] > 1 or height_before > 0.2)))
