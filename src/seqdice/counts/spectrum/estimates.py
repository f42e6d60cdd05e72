"""From a fitted mixture to the genome's size, heterozygosity and repeats, and the error rate."""

import math
from typing import NamedTuple

import numpy as np

from seqdice.arrays import Floats
from seqdice.counts.spectrum.mixture import Mixture, MixtureFit, middles


class Estimates(NamedTuple):
    """As the attributes of `Spectrum`."""

    genome_size: float
    heterozygosity: float
    repeat_share: float
    coverage: float
    error_rate: float


def estimate(fit: MixtureFit, counts: Floats, words: Floats, k: int) -> tuple[Estimates, Estimates]:
    """The estimates, and their standard errors."""
    total = counts @ words
    is_unfitted = counts < fit.edges[0]
    unfitted = counts[is_unfitted] @ words[is_unfitted]
    low_edges = np.unique(np.linspace(1, fit.edges[0], 200).round())
    low_counts = middles(low_edges)

    def estimates_of(mixture: Mixture) -> Floats:
        # The fitted bins are shared out between the errors and the genome. Below them, the genome
        # has what the mixture expects, even if those words were dropped, and the rest is error.
        errors = mixture.errors(fit.edges)
        error_shares = errors / (mixture.expected(fit.edges) + 1e-9)
        fitted_errors = middles(fit.edges) @ np.minimum(errors, error_shares * fit.observed)
        low_genomic = low_counts @ mixture.genomic(low_edges).sum(axis=0)
        genomic = total - unfitted - fitted_errors + low_genomic

        parameters = mixture.parameters
        size = genomic / (mixture.ploidy * parameters.coverage)
        # A word is intact with probability (1 − rate)^k, under errors as between haplotypes.
        alike = max(0, 1 - parameters.differing) if mixture.ploidy == 2 else 1
        found = Estimates(
            genome_size=size,
            heterozygosity=1 - alike ** (1 / k),
            repeat_share=1 - parameters.positions * (1 - parameters.duplicated) / size,
            coverage=parameters.coverage,
            error_rate=1 - (genomic / total) ** (1 / k),
        )
        return np.array(found)

    values = Estimates._make(np.maximum(estimates_of(fit.mixture), 0).tolist())
    of_fit = Estimates._make(fit.standard_errors(estimates_of).tolist())
    # Most errors lie below the fitted bins, and their number is itself a Poisson count.
    of_error_rate = math.hypot(of_fit.error_rate, math.sqrt(values.error_rate / total))
    return values, of_fit._replace(error_rate=of_error_rate)
