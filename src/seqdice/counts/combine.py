"""Set algebra on any number of samples, within a memory budget."""

from dataclasses import replace
from typing import Literal, Unpack, get_args

from seqdice.alphabet import Alphabet
from seqdice.counts.count import budget_of
from seqdice.counts.kmers import KmerCounts, count_range
from seqdice.counts.orientation import meet_on_opposite_strands
from seqdice.counts.samples import Sources, common_words, counted_strand, samples_of
from seqdice.errors import InputError
from seqdice.io.sequences.options import Options, lists_options
from seqdice.words import Strand

Operation = Literal["intersection", "union", "difference", "within", "without"]


@lists_options
def combine_kmers(
    sources: Sources,
    operation: Operation,
    k: int | None = None,
    *,
    alphabet: str | Alphabet | None = None,
    strand: Strand | None = None,
    min_count: int = 1,
    max_count: int | None = None,
    **options: Unpack[Options],
) -> KmerCounts:
    """Combine the first sample's words with the second's, the result with the third's, and so on.

    Parameters
    ----------
    sources : list or mapping
        The samples, as for `compare_kmers`. Only one at a time is read.
    operation : {"intersection", "union", "difference", "within", "without"}
        The first three are ``&``, ``|`` and ``-``, and the others are methods of `KmerCounts`.
    k : int, optional
        The length of a word. The default is that of the counts, or else 21.
    alphabet : {"dna", "rna", "protein"} or Alphabet, optional
        The default is that of the counts, or else DNA.
    strand : {"forward", "canonical", "both"}, optional
        The default is that of the counts, or else canonical for DNA and RNA.
    min_count, max_count : int, optional
        Of the result, keep only the words whose count is in this range, both ends included.
    skip_masked, threads, max_memory, progress, executor, temp_dir
        As for `Sequences`. An executor does the counting, but not the combining.

    Returns
    -------
    KmerCounts
        Derived ones.

    Examples
    --------
    >>> novel = combine_kmers([b"GATTACA", b"GATT", b"TGTA"], "without", 4)
    >>> list(novel.lines())
    [b'ATTA\\t1\\n', b'GTAA\\t1\\n']
    """
    if operation not in get_args(Operation):
        raise InputError(f"operation must be one of {get_args(Operation)}; got {operation!r}.")
    count_range(min_count, max_count)
    if not (samples := samples_of(sources, alphabet, **options)):
        raise InputError("There are no samples to combine.")
    words = common_words(samples, k, strand or counted_strand(samples))
    threads, budget = samples[0].sequences.threads, budget_of(samples[0].sequences)

    # The result so far takes up to a third of the memory, and the next sample may have the rest.
    first, *others = (each.changed(max_memory=budget.memory * 2 // 3 + 1) for each in samples)
    result = replace(first.counts(words), _budget=budget)
    for sample in others:
        counts = sample.counts(words)
        if strand is None and meet_on_opposite_strands(result, counts):
            raise InputError(
                f"{sample.name} shares many words with {first.name} on the opposite strand, which "
                "forward counts keep apart. Give the strand: canonical, or forward to keep them so."
            )
        result = result._combined(counts, operation, threads, budget)
        del counts
    if result.is_derived and (min_count, max_count) == (1, None):
        return result
    return result.between(min_count, max_count, threads=threads)
