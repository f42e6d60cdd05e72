"""Genome size, heterozygosity and more, from the k-mer spectrum of reads."""

import math
from typing import Any, Self, Unpack

import numpy as np
from scipy.special import ndtri

from seqdice.checks import finite, fraction, whole_number
from seqdice.counts.spectrum.estimates import Estimates, estimate
from seqdice.counts.spectrum.limits import is_capped, rises_from_nothing
from seqdice.counts.spectrum.mixture import MixtureFit, fit_mixture, middles
from seqdice.counts.spectrum.peaks import Peak, find_peak
from seqdice.counts.spectrum.readings import Readings, diploid_readings
from seqdice.counts.spectrum.sources import canonical_histogram
from seqdice.errors import InputError
from seqdice.immutable import Immutable
from seqdice.io.formats.histograms import Histogram
from seqdice.io.sequences.options import Options, lists_options
from seqdice.notes import warn
from seqdice.table import Table

_POOR_MISFIT = 0.15
_MOST_HETEROZYGOSITY = 0.12


class Spectrum(Immutable):
    """A genome as the k-mer spectrum of its reads shows it. Make one with `fit`.

    Attributes
    ----------
    genome_size : int
        Bases in one haplotype, with every copy of its repeats and organelles.
    heterozygosity : float
        The share of bases that differ between the haplotypes, from 0 to 1. A haploid has 0.
    repeat_share : float
        The share of `genome_size` whose words occur more than once in a haplotype.
    coverage : float
        The mean count of a word that one haplotype has once. It is below the depth in bases.
    error_rate : float
        For each base of a read. It is NaN if the words seen once were dropped.
    k, ploidy : int
        As fitted.
    alternative : Spectrum or None
        The other reading, if the first peak could be that of one haplotype or that of both.
    is_lower_bound : bool
        Whether the histogram was cut off, so that the size and the repeat share are too low.
    misfit : float
        The share of occurrences in the fitted range that the model has too many or too few of.
    """

    def __init__(
        self, histogram: Histogram, fit: MixtureFit, alternative: "Spectrum | None" = None
    ) -> None:
        assert histogram.k is not None
        self._histogram = histogram
        self._fit = fit
        values, self._standard_errors = estimate(
            fit, histogram.counts, histogram.words, histogram.k
        )
        self.k = histogram.k
        self.ploidy = fit.mixture.ploidy
        self.genome_size = round(values.genome_size)
        self.heterozygosity = values.heterozygosity
        self.repeat_share = values.repeat_share
        self.coverage = values.coverage
        self.error_rate = values.error_rate if histogram.has_rare_words else math.nan
        self.alternative = alternative
        self.is_lower_bound = is_capped(histogram)
        self.misfit = fit.misfit

    @classmethod
    @lists_options
    def fit(
        cls,
        source: Any,
        k: int | None = None,
        ploidy: int = 2,
        *,
        coverage: float | None = None,
        **options: Unpack[Options],
    ) -> Self:
        """Fit a mixture of negative binomials, and errors, to the counts of canonical words.

        Parameters
        ----------
        source : sequences, counts or histogram
            Shotgun reads, as any source that `Sequences` takes; `KmerCounts` or their archives; a
            table with `count` and `words`, a pair of such columns or an array of such rows; or a
            histogram file of Jellyfish, KMC, meryl or seqdice.
        k : int, optional
            The length of a word. The default is that of the counts, and otherwise 21.
        ploidy : {1, 2}
            A haploid that is fitted as a diploid gets the right size, and half its coverage.
        coverage : float, optional
            Roughly the count of a word that one haplotype has once. It settles which peak is which.
        skip_masked, threads, max_memory, progress, executor, temp_dir
            As for `Sequences`.

        Returns
        -------
        Spectrum

        Raises
        ------
        InputError
            If the spectrum has no coverage peak, or the counts are not canonical.
        ConvergenceError
            If the fit does not settle.
        """
        k = None if k is None else whole_number(k, "k", 1)
        if whole_number(ploidy, "ploidy", 1) > 2:
            raise InputError(f"ploidy must be 1 or 2; got {ploidy}. Polyploids are not modelled.")
        if coverage is not None and finite(coverage, "coverage") <= 0:
            raise InputError(f"coverage must be above 0; got {coverage}.")
        histogram = canonical_histogram(source, k, options)
        chosen, other = _readings(histogram, ploidy, coverage)
        spectrum = cls(histogram, chosen, other and cls(histogram, other))
        _require_long_words(spectrum, histogram.name)
        for doubt in spectrum._doubts():
            warn(f"{histogram.name}: {doubt}")
        return spectrum

    @property
    def is_ambiguous(self) -> bool:
        """Whether the spectrum allows a genome of half or twice the size: see `alternative`."""
        return self.alternative is not None

    @property
    def notes(self) -> list[str]:
        """What a reader of these numbers should know, as `summary` ends with it."""
        notes = self._doubts()
        if other := self.alternative:
            is_heterozygous = other.coverage > self.coverage
            kind = "haploid or inbred"
            if is_heterozygous:
                kind = f"a diploid, {other.heterozygosity:.1%} heterozygous"
            notes.append(
                f"The peak is ambiguous. For a haploid, give --ploidy 1 (ploidy=1). If the genome "
                f"is {kind}, it has {other.genome_size:,} bases: to choose that, give --coverage "
                f"{other.coverage:.0f}."
            )
        if math.isnan(self.error_rate):
            notes.append(
                f"There are no counts below {self._histogram.counts[0]:.0f}, so the error rate is "
                "unknown. The size allows for them. KMC keeps them with -ci1."
            )
        if self._histogram.strand is None:
            notes.append(
                f"The histogram is taken to be of canonical {self.k}-mers. With a wrong k, the "
                "heterozygosity is wrong too. Counts of one strand "
                "(jellyfish without -C, kmc -b) double the size."
            )
        return notes

    def _doubts(self) -> list[str]:
        doubts = []
        if self.is_lower_bound:
            doubts.append(
                f"The counts stop at {self._histogram.counts[-1]:,.0f}, so the size and the repeat "
                "share are lower bounds. Raise the limit (jellyfish histo -h, kmc -cs, kmc_tools "
                "-cx), or give the reads."
            )
        if self.misfit > _POOR_MISFIT:
            doubts.append(
                f"The model misses {self.misfit:.0%} of the spectrum. Look at the plot: the genome "
                "may be tiny or of another ploidy, or the reads mixed or uneven."
            )
        if self.heterozygosity > _MOST_HETEROZYGOSITY:
            doubts.append(
                f"Hardly any genome is {self.heterozygosity:.0%} heterozygous. The size is more "
                "likely twice this: of a haploid (--ploidy 1), or of a diploid with the coverage "
                f"{self.coverage / 2:.0f} for each haplotype."
            )
        return doubts

    def intervals(self, level: float = 0.95) -> dict[str, tuple[float, float]]:
        """Confidence intervals, which allow for sampling and for the lack of fit that shows.

        They leave out what a histogram cannot show: organelles, contaminants, sequence that the
        library missed, and the `alternative`.

        Parameters
        ----------
        level : float
            The confidence level.

        Returns
        -------
        dict
            The two ends for genome_size, heterozygosity, repeat_share, coverage and error_rate.
        """
        quantile = float(ndtri((1 + fraction(level, "level")) / 2))
        intervals = {}
        for name, standard_error in zip(Estimates._fields, self._standard_errors, strict=True):
            most = math.inf if name in ("genome_size", "coverage") else 1.0
            ends = getattr(self, name) + quantile * standard_error * np.array([-1, 1])
            low, high = ends.clip(0, most).tolist()
            is_open = self.is_lower_bound and name in ("genome_size", "repeat_share")
            intervals[name] = (low, most if is_open else high)
        return intervals

    def curves(self) -> Table:
        """The data and the model over the fitted range, in words for each count.

        Returns
        -------
        Table
            With `count`, `words`, `fitted`, and the parts of that: `errors`, and `copies_1` and so
            on for the words that the genome has so many times. A deep spectrum is in bins.
        """
        mixture, edges = self._fit.mixture, self._fit.edges
        widths = np.diff(edges)
        parts = {"errors": mixture.errors(edges) / widths}
        for copies, words in enumerate(mixture.genomic(edges), 1):
            parts[f"copies_{copies}"] = words / widths
        return Table(
            count=middles(edges),
            words=self._fit.observed / widths,
            fitted=mixture.expected(edges) / widths,
            **parts,
        )

    def summary(self) -> str:
        """The estimates with their 95% intervals, and the `notes`.

        Returns
        -------
        str
        """
        rows = {
            "genome_size": ("Genome size", ",.0f", "bases in one haplotype"),
            "heterozygosity": ("Heterozygosity", ".3%", "of bases"),
            "repeat_share": ("Repeat share", ".1%", "of the genome"),
            "coverage": ("Coverage", ",.2f", "of a word, for each haplotype"),
            "error_rate": ("Error rate", ".3%", "of the bases in reads"),
        }
        kind = "Diploid" if self.ploidy == 2 else "Haploid"
        lines = [f"{kind} fit to {self.k}-mers, with 95% intervals; misfit {self.misfit:.1%}"]
        for name, (low, high) in self.intervals().items():
            label, form, unit = rows[name]
            if math.isnan(value := getattr(self, name)):
                lines.append(f"{label:<15}{'unknown':>14}")
            elif name != "heterozygosity" or self.ploidy == 2:
                upper = "or more" if high in (1, math.inf) else f"to {high:{form}}"
                lines.append(f"{label:<15}{value:>14{form}} {unit} ({low:{form}} {upper})")
        return "\n".join(lines + self.notes)

    def __repr__(self) -> str:
        bound = "at least " if self.is_lower_bound else ""
        other = f" (or {self.alternative.genome_size:,})" if self.alternative else ""
        return (
            f"<Spectrum of {self.k}-mers: {bound}{self.genome_size:,} bases{other}, "
            f"heterozygosity {self.heterozygosity:.3%}, coverage {self.coverage:.1f} a haplotype>"
        )


def _readings(histogram: Histogram, ploidy: int, coverage: float | None) -> Readings:
    counts, words = histogram.counts, histogram.words
    limit = counts[-1] if is_capped(histogram) else math.inf
    peak = _peak_of(histogram, limit)
    if coverage is None and ploidy == 2:
        return diploid_readings(counts, words, peak, limit)
    start: float = peak.mode
    if coverage is not None:
        if not peak.mode / 3 < coverage < 1.5 * peak.mode:
            raise InputError(
                f"{histogram.name}: the peak is at {peak.mode}, so the coverage is about that or "
                f"half of it, and not {coverage:g}. It is the count of a word, for one haplotype."
            )
        start = peak.mode if coverage > peak.mode / math.sqrt(2) else peak.mode / 2
    return Readings(fit_mixture(counts, words, peak, ploidy, start, limit), None)


def _peak_of(histogram: Histogram, limit: float) -> Peak:
    counts, words = histogram.counts, histogram.words
    peak = find_peak(counts, words)
    recount = "a higher limit (kmc -cs, jellyfish histo -h)"
    if peak is None:
        cut = f" The counts stop at {limit:,.0f}: a peak past that needs {recount}."
        raise InputError(
            f"{histogram.name}: the spectrum has no coverage peak. The reads are too shallow or "
            "too noisy; or these are amplicons, transcripts, nothing but repeats, or an assembly. "
            "Give accurate shotgun reads, at a depth of 15 or more."
            f"{cut if limit < math.inf else ''}"
        )
    is_much_pooled = words[-1] > 0.05 * words[counts >= peak.valley].sum()
    if limit < 1.3 * peak.mode or (limit < 2.5 * peak.mode and is_much_pooled):
        raise InputError(
            f"{histogram.name}: the counts stop at {limit:,.0f}, too near the peak at {peak.mode} "
            f"to show the genome. Count again with {recount}, or give the reads."
        )
    if counts[0] > max(3, peak.mode / 3) and not rises_from_nothing(words):
        raise InputError(
            f"{histogram.name}: words seen fewer than {counts[0]:.0f} times were dropped, and with "
            "them part of the genome. Count again and keep them (kmc -ci1), or give the reads."
        )
    return peak


def _require_long_words(spectrum: Spectrum, name: str) -> None:
    """Words that recur by chance would be taken for repeats, and errors for the genome."""
    least_k = math.ceil(math.log(100 * max(1, spectrum.genome_size), 4))
    if spectrum.k < least_k:
        raise InputError(
            f"{name}: words of {spectrum.k} letters recur by chance in a genome of this size. "
            f"Count with a k of {least_k} or more; 21 is usual."
        )
