"""An assembly's accuracy and completeness, from the words of its reads (Rhie and others, 2020)."""

from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from seqdice._kernels.counts.merging import tally_pairs
from seqdice.checks import whole_number
from seqdice.counts.count import budget_of
from seqdice.counts.kmers import KmerCounts
from seqdice.counts.missing import located_words
from seqdice.counts.samples import Sample, common_words, together
from seqdice.counts.sorted.merging import ThreadSums, aligned, by_prefix
from seqdice.counts.sorted.room import threads_within
from seqdice.counts.spectrum.peaks import find_peak
from seqdice.errors import InputError
from seqdice.io.sequences.coordinates import with_origins
from seqdice.io.sequences.options import PlacedOptions, lists_options
from seqdice.io.sequences.source import Sequences, Source
from seqdice.notes import warn
from seqdice.parallel import Workers
from seqdice.table import Table

MOST_COPIES = 5
_MOST_READ_COUNT = (1 << 16) - 1
_FOREIGN_SHARE = 0.9  # of a record's words; it would take an error in every ten bases
_LONGER_THAN_READS = 100_000  # letters in a record, on average


@dataclass(frozen=True, eq=False, repr=False)
class AssemblyQuality:
    """How well an assembly agrees with its reads, from `assembly_quality`.

    Attributes
    ----------
    k : int
        The length of a word.
    words : int
        How many positions of the assembly start a valid word.
    missing : int
        How many of those start a word that is in no read.
    qv : float
        The Phred quality of a base: −10 log₁₀(1 − (1 − missing / words)^(1/k)). With no missing
        word it is that for one, and so a lower bound.
    completeness : float
        The share, from 0 to 1, of the reads' distinct reliable words that the assembly has.
    min_reliable : int
        The least count of a reliable word.
    reliable : int
        How many distinct words are reliable.
    records : Table
        For each `record` of the assembly: its `words`, `missing`, `qv` and `is_lower_bound`. A
        record without a word has a `qv` of NaN.
    missing_intervals : Table
        BED of what the missing words cover: `record`, `start` and `stop`, and how many `words`.
    copy_numbers : Table
        How many distinct `words` have each `count` in the reads, and so many `copies` in the
        assembly. A count of 65,535 and 5 copies stand for all higher ones too.
    """

    k: int
    words: int
    missing: int
    qv: float
    completeness: float
    min_reliable: int
    reliable: int
    records: Table
    missing_intervals: Table
    copy_numbers: Table

    @property
    def is_lower_bound(self) -> bool:
        """Whether no word is missing, so that the true quality may be any above `qv`."""
        return self.missing == 0

    def __repr__(self) -> str:
        return f"<AssemblyQuality: QV {self._shown_qv}, completeness {self.completeness:.2%}>"

    @property
    def _shown_qv(self) -> str:
        return f"{'above ' if self.is_lower_bound else ''}{self.qv:.1f}"

    def summary(self) -> str:
        """What ``seqdice quality`` prints.

        Returns
        -------
        str
            The overall figures, and the records with the most missing words.
        """
        rate = f": one error in {10 ** (self.qv / 10):,.0f} bases" if self.missing else ""
        lines = [
            f"QV            {self._shown_qv}{rate}",
            f"Missing       {self.missing:,} of {self.words:,} {self.k}-mers are in no read",
            f"Completeness  {self.completeness:.2%} of {self.reliable:,} reliable read words, "
            f"which have a count of {self.min_reliable} or more",
        ]
        if len(self.records) > 1 and self.missing:
            lines += self._on_foreign_records()
            worst = np.argsort(-self.records["missing"], kind="stable")[:10]
            rows = self.records[worst[self.records["missing"][worst] > 0]]
            heading = f"Of {len(self.records):,} records, those with the most missing words:"
            lines += [
                "",
                heading,
                Table(**{name: rows[name] for name in rows.columns[:4]}).to_text(qv=".1f"),
            ]
        return "\n".join(lines)

    def _on_foreign_records(self) -> list[str]:
        """A line on records that the reads hardly have, if taking them for errors sways the QV."""
        words, missing = self.records["words"], self.records["missing"]
        is_foreign = missing > _FOREIGN_SHARE * words
        if not words[~is_foreign].any():
            return []
        qv = float(_phred(missing[~is_foreign].sum(), words[~is_foreign].sum(), self.k))
        if qv < self.qv + 1:
            return []
        bound = "" if missing[~is_foreign].any() else "above "
        return [
            f"Records of which the reads lack over {_FOREIGN_SHARE:.0%}, as of a contaminant: "
            f"{is_foreign.sum():,}. Without them, the QV is {bound}{qv:.1f}."
        ]


@lists_options
def assembly_quality(
    assembly: Source,
    reads: Source | KmerCounts,
    k: int | None = None,
    *,
    min_reliable: int | None = None,
    **options: Unpack[PlacedOptions],
) -> AssemblyQuality:
    """Judge an assembly by the canonical words of accurate reads, as Merqury does.

    Parameters
    ----------
    assembly : sequences
        Any source that `Sequences` takes. Give both haplotypes of a diploid together.
    reads : sequences or counts
        Of the same individual; or their `KmerCounts`, or its archives.
    k : int, optional
        The length of a word. The default is that of the counts, or else 21.
    min_reliable : int, optional
        The least count of a read word that counts towards completeness. The default is the valley
        between the errors and the coverage peak.
    skip_masked, threads, max_memory, progress, executor, temp_dir, genome_coordinates
        As for `Sequences`. An executor does the counting, but not the comparing.

    Returns
    -------
    AssemblyQuality

    Examples
    --------
    >>> genome = b"GATTACAGGCTTAACGGTCATGCCGTAAGCTTGACCATAG"
    >>> quality = assembly_quality(genome.replace(b"AACG", b"ATCG"), genome, 11)
    >>> quality.missing, quality.words, quality.missing_intervals["start"]
    (11, 30, array([3]))
    """
    if min_reliable is not None:
        min_reliable = whole_number(min_reliable, "min_reliable", 1)
    of_assembly, of_reads = together(
        [
            Sample("The assembly", Sequences(assembly, **options)),
            Sample("The reads", Sequences(reads, **options)),
        ]
    )
    if of_assembly.counted:
        raise InputError("The assembly comes first, and must be sequences, not counts.")
    words = common_words([of_assembly, of_reads], k, "canonical")
    budget = budget_of(of_assembly.sequences)
    threads = threads_within(budget.memory, of_assembly.sequences.threads)

    # The assembly's words take up to a third of the memory, and the reads have the rest.
    with Sequences(of_assembly.sequences, words.alphabet).replayable() as sequences:
        of_assembly = Sample(of_assembly.name, sequences)
        ours = of_assembly.changed(max_memory=budget.memory // 3 + 1).counts(words)
        theirs = of_reads.changed(max_memory=budget.memory * 2 // 3 + 1).counts(words)
        tally = _copies_by_count(ours, theirs, threads)
        is_reference = _is_a_genome(tally, theirs)
        _warn_of_limits(tally, theirs, is_reference)
        missing = ours._combined(theirs, "without", threads, budget)
        del ours, theirs
        with with_origins(sequences.changed(executor=None, progress=None)) as (again, origins):
            records, intervals = located_words(missing, again, origins)

    min_reliable = min_reliable or (1 if is_reference else _least_reliable(tally))
    reliable = tally[:, min(min_reliable, _MOST_READ_COUNT) :].sum(axis=1)
    total = int(records["words"].sum())
    copies, counts = np.nonzero(tally)
    return AssemblyQuality(
        k=words.k,
        words=total,
        missing=missing.total,
        qv=float(_phred(np.array(missing.total), np.array(total), words.k)),
        completeness=float(reliable[1:].sum() / reliable.sum()) if reliable.any() else np.nan,
        min_reliable=min_reliable,
        reliable=int(reliable.sum()),
        records=Table(
            record=records["record"],
            words=records["words"],
            missing=records["found"],
            qv=_phred(records["found"], records["words"], words.k),
            is_lower_bound=(records["found"] == 0) & (records["words"] > 0),
        ),
        missing_intervals=intervals,
        copy_numbers=Table(copies=copies, count=counts, words=tally[copies, counts]),
    )


def _phred(missing: NDArray[Any], words: NDArray[Any], k: int) -> NDArray[np.float64]:
    """A word is right if all its k bases are, which gives the chance that one base is."""
    with np.errstate(divide="ignore", invalid="ignore"):
        error_rate = -np.expm1(np.log1p(-np.maximum(missing, 1) / words) / k)
    return np.asarray(10 * np.log10(1 / error_rate))


def _copies_by_count(assembly: KmerCounts, reads: KmerCounts, threads: int) -> NDArray[np.int64]:
    """How many distinct words there are: [copies in the assembly, count in the reads]."""
    sums = ThreadSums(MOST_COPIES + 1, _MOST_READ_COUNT + 1)

    def tally(prefix: int) -> None:
        for (our_keys, copies), (their_keys, counts) in aligned([assembly, reads], prefix):
            tally_pairs(our_keys, copies, their_keys, counts, sums.mine)

    with Workers(threads) as workers:
        by_prefix(tally, workers)
    return sums.total


def _least_reliable(tally: NDArray[np.int64]) -> int:
    spectrum = tally.sum(axis=0)
    counts = 1 + np.flatnonzero(spectrum[1:])
    if peak := find_peak(counts, spectrum[counts]):
        return peak.valley
    # Most errors are seen once, and the true words that are seen twice are a fair sample of all.
    warn(
        "The reads have no coverage peak, so they are shallow or noisy, and errors cannot be told "
        "from the genome's words. Completeness is over the words seen twice or more. For a "
        "reference in place of reads, give --min-reliable 1 (min_reliable=1)."
    )
    return 2


def _is_a_genome(tally: NDArray[np.int64], reads: KmerCounts) -> bool:
    """Whether the reads are a reference instead, which has once most of what the assembly has once.

    Shallow reads do too, but they have many such words twice.
    """
    once, twice, in_all = tally[1, 1], tally[1, 2], tally[1, 1:].sum()
    has_long_records = reads.letters > _LONGER_THAN_READS * reads.records
    return bool(has_long_records or (3 * once >= in_all and 10 * twice <= once))


def _warn_of_limits(tally: NDArray[np.int64], reads: KmerCounts, is_reference: bool) -> None:
    """Say where missing words are not the assembly's fault."""
    missing, found = tally[1:, 0].sum(), tally[1:, 1:].sum()
    if missing > found:
        warn(
            f"The reads have only {found / (missing + found):.0%} of the assembly's words. They "
            "are few, or of another genome; or the assembly and the reads have changed places."
        )
    elif missing and (reads.min_count > 1 or reads.is_derived):
        warn("The reads' counts have lost words, which count as missing. QV may be too low.")
    elif missing and not is_reference:
        # At a depth of λ, a true word is in no read with the chance e^−λ.
        by_count = tally[1, 1:].cumsum()
        depth = 1 + by_count.searchsorted(by_count[-1] / 2)  # the median, which repeats do not move
        if (missing + found) * np.exp(-depth) > missing / 4:
            warn("The reads are so shallow that they miss words by chance. QV is too low.")
