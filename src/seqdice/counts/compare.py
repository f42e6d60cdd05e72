"""The words that each pair of samples shares, and the identity that they imply."""

from collections.abc import Iterator, Sequence
from typing import Unpack

import numpy as np
from numpy.typing import NDArray

from seqdice import _kernels
from seqdice.alphabet import Alphabet
from seqdice.checks import whole_number
from seqdice.counts.count import budget_of
from seqdice.counts.kmers import KmerCounts
from seqdice.counts.samples import Sample, Sources, common_words, samples_of, warn_of_chance
from seqdice.counts.sorted.merging import ThreadSums, aligned, by_prefix, stored
from seqdice.counts.sorted.room import Scratch, threads_within
from seqdice.counts.sorted.segments import SortedCounts
from seqdice.counts.sorted.storage import Budget
from seqdice.counts.spectrum.peaks import find_peak
from seqdice.errors import InputError
from seqdice.io.sequences.options import Options, lists_options
from seqdice.io.temporary import Folder
from seqdice.notes import note, warn
from seqdice.parallel import Workers
from seqdice.table import Table
from seqdice.words import KEY, Words

_LANES = 32  # of 64 words each, in a sample's row of bits
_BYTES_PER_PAIR = 100  # in the result, and on the way to it


@lists_options
def compare_kmers(
    sources: Sources,
    k: int | None = None,
    *,
    min_count: int | None = None,
    alphabet: str | Alphabet | None = None,
    **options: Unpack[Options],
) -> Table:
    """The distinct words that each pair of samples shares, exactly, on either strand.

    Parameters
    ----------
    sources : list or mapping
        Two samples or more. Each is anything that `Sequences` takes, such as a file or a list of
        files; or `KmerCounts`, or their archive. A mapping, or (name, sample) pairs, names them.
    k : int, optional
        The length of a word. The default is that of the counts, or else 21.
    min_count : int, optional
        Every sample has only the words that it has so many times. By default a genome has all, and
        reads have those past the valley between their errors and their coverage peak.
    alphabet : {"dna", "rna", "protein"} or Alphabet, optional
        The default is that of the counts, or else DNA.
    skip_masked, threads, max_memory, progress, executor, temp_dir
        As for `Sequences`. An executor does the counting, but not the comparing.

    Returns
    -------
    Table
        A row for each pair, with the names `first` and `second`. `shared` counts the words in both.
        `jaccard`, J, is their share of the words in either, and `containment_first` and
        `containment_second` their share of each sample's words. `ani` is the identity from 0 to 1,
        as 1 − D with Mash's distance D = −ln(2J / (1 + J)) / k. It is NaN if nothing is shared.

    Examples
    --------
    >>> pairs = compare_kmers({"a": "GATTACAGGCTTAACGGT", "b": "GATTACAGGCTTAACGCT"}, 11)
    >>> pairs["shared"], pairs["jaccard"], pairs["ani"].round(3)
    (array([6]), array([0.6]), array([0.974]))
    """
    min_count = None if min_count is None else whole_number(min_count, "min_count", 1)
    samples = samples_of(sources, alphabet, **options)
    if len(samples) < 2:
        raise InputError(
            "Comparing needs two samples or more, each in a file of its own. For the records of "
            "one file, pass sd.read_sequences(file)."
        )
    words = common_words(samples, k)
    sequences = samples[0].sequences
    budget = budget_of(sequences)
    threads = threads_within(budget.memory, sequences.threads)
    needed = len(samples) ** 2 * (_BYTES_PER_PAIR // 2 + 8 * threads)
    sequences.require_memory(needed, f"A row for each pair of {len(samples):,} samples")

    tables = list(_held(samples, words, min_count, budget))
    sizes = np.array([table.distinct for table in tables])
    warn_of_chance(words, int(sizes.max()), "even unrelated samples get a high ani")
    first, second = np.triu_indices(len(samples), 1)
    shared = _shared_words(tables, threads)[first, second]
    names = np.array([sample.name for sample in samples], object)
    with np.errstate(divide="ignore", invalid="ignore"):  # a sample may have no frequent word
        jaccard = shared / (sizes[first] + sizes[second] - shared)
        distance = -np.log(2 * jaccard / (1 + jaccard)) / words.k
        return Table(
            first=names[first],
            second=names[second],
            shared=shared,
            jaccard=jaccard,
            containment_first=shared / sizes[first],
            containment_second=shared / sizes[second],
            ani=np.where(shared > 0, np.maximum(0, 1 - distance), np.nan),
        )


def _held(
    samples: list[Sample], words: Words, min_count: int | None, budget: Budget
) -> Iterator[SortedCounts]:
    """Each sample's words. They stay in half of the memory while they fit, and then go to disk."""
    half = budget.memory // 2 + 1
    room = half
    for sample in samples:
        counts = _without_errors(
            sample.changed(max_memory=half).counts(words), min_count, sample.name
        )
        table = counts._store
        if not isinstance(table, SortedCounts) or counts.min_count > 1:
            left = budget._replace(memory=room)
            threads = sample.sequences.threads
            most_bytes = counts._split.most_bytes(counts.distinct, table.total)
            table = stored(counts.partition, most_bytes, counts._split, left, threads)
        elif table.bytes_held > room:
            with Folder(budget.temp_dir) as folder:
                table = table.on_disk(folder)
        room -= table.bytes_held
        del counts
        yield table


def _without_errors(counts: KmerCounts, min_count: int | None, name: str) -> KmerCounts:
    """Each error in a read makes k words of its own, which would soon outnumber the genome's."""
    # Many records, and each word twice on average, which few genomes reach.
    looks_like_reads = counts.records >= 100 and counts.total > 2 * counts.distinct
    if min_count is not None:
        kept = counts.at_least(min_count)
        if not looks_like_reads and 2 * kept.distinct < counts.distinct:
            warn(f"{name} does not look like deep reads, and the least count leaves little of it.")
        return kept
    if not looks_like_reads or counts.min_count > 1:
        return counts
    histogram = counts.histogram()
    if (peak := find_peak(histogram["count"], histogram["words"])) is None:
        warn(f"If {name} is reads, its errors lower jaccard and ani. It has no coverage peak.")
        return counts
    if peak.valley > 1:
        note(f"{name} is taken for reads, and counts below {peak.valley} for errors.")
    return counts.at_least(peak.valley)


def _shared_words(tables: Sequence[SortedCounts], threads: int) -> NDArray[np.int64]:
    """For each pair, above the diagonal."""
    n = len(tables)
    scratch = Scratch()
    sums = ThreadSums(n, n)

    def add(prefix: int) -> None:
        for lists in aligned(tables, prefix):
            by_sample = [keys for keys, _ in lists]
            edges = np.cumsum([0, *map(len, by_sample)])
            size = int(edges[-1])
            _kernels.sharing.add_shared_words(
                np.concatenate(by_sample, out=scratch("keys", KEY, size)),
                starts=edges[:-1].copy(),
                stops=edges[1:],
                lowest=min(keys[0] for keys in by_sample if len(keys)),
                highest=max(keys[-1] for keys in by_sample if len(keys)),
                shared=sums.mine,
                bits=np.zeros((n, _LANES), np.uint64),
                stretch=scratch("stretch", KEY, size),
                scratch=scratch("links", np.uint32, 6 * size + n),
            )

    with Workers(threads) as workers:
        by_prefix(add, workers)
    return sums.total
