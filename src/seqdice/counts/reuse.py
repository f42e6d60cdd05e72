"""Counts from sequences, or from counts that were made earlier."""

from concurrent.futures import Executor

from seqdice.alphabet import Alphabet, as_alphabet
from seqdice.counts.count import require_words, run_job
from seqdice.counts.kmers import KmerCounts
from seqdice.counts.local import Job
from seqdice.counts.sorted.storage import Budget
from seqdice.errors import InputError
from seqdice.io.archive import is_archive, read_archive
from seqdice.io.sequences.by_function import source_files
from seqdice.io.sequences.source import Source
from seqdice.io.streams import FilePath
from seqdice.machine import require_memory
from seqdice.parallel import Progress
from seqdice.words import Strand, longest_word

# With no length given: words for order 10, or the longest whose table is no larger than DNA's.
_AUTO_LENGTH = 11


def counts_from(
    source: Source | KmerCounts,
    k: int | None,
    alphabet: str | Alphabet | None,
    strand: Strand | None,
    skip_masked: bool,
    threads: int | None,
    progress: Progress | None,
    executor: Executor | None = None,
    budget: Budget | None = None,
    for_model: bool = True,
    bytes_per_word: int = 0,
) -> KmerCounts:
    """Count `source`, unless it is counts or names their archives.

    An alphabet or strand of None is the counts' own, or else DNA and forward. A model gets a dense
    table; with a k of None, its longest words may be absent. If the caller will need
    `bytes_per_word` for each possible word of k letters, too large a k is refused before counting.
    """
    budget = budget or Budget.of()
    counts = (
        source
        if isinstance(source, KmerCounts)
        else _saved_counts(source, budget, for_model, threads)
    )
    if counts is None:
        assert not isinstance(source, KmerCounts)
        alphabet = as_alphabet(alphabet or "dna")
        length = _auto_length(alphabet) if k is None else k
        job = Job(length, alphabet, strand or "forward", skip_masked, threads, budget, for_model)
        _require_room(bytes_per_word, alphabet, k)
        counts = run_job(job, source, executor, progress)
    else:
        check_options(counts.alphabet, alphabet, skip_masked)
        _require_room(bytes_per_word, counts.alphabet, k and min(k, counts.k))
        if for_model:
            counts._tables()
        longest = min(counts.k, _auto_length(counts.alphabet)) if for_model else counts.k
        counts = counts.shorter(k or longest).with_strand(strand or counts.strand)
    require_words(counts.shorter(1) if for_model and k is None else counts, source)
    return counts


def check_options(
    counted: Alphabet | None, alphabet: str | Alphabet | None, skip_masked: bool
) -> None:
    """Refuse options for reading that counts over the alphabet `counted` can no longer honour."""
    if skip_masked:
        raise InputError("Counts do not remember case: skip masked letters when counting.")
    if alphabet is not None and as_alphabet(alphabet) != counted:
        raise InputError(f"These counts are over {counted}, not {alphabet}.")


def _require_room(bytes_per_word: int, alphabet: Alphabet, k: int | None) -> None:
    if k is not None:
        require_memory(bytes_per_word * alphabet.size**k, f"A table of all words of {k} letters")


def _saved_counts(
    source: Source, budget: Budget, whole: bool, threads: int | None
) -> KmerCounts | None:
    """The sum of the archives that a source names, if it names any."""
    files = source_files(source)
    if not any(map(is_archive, files)):
        return None
    if isinstance(source, list | tuple) and len(files) < len(source):
        raise InputError("Pass either saved counts or sequences, not both.")

    def total(some: list[FilePath], depth: int) -> KmerCounts:
        """By halves, so that the time is not quadratic. Each level in hand gets its own share."""
        if len(some) > 1:
            half = len(some) // 2
            return total(some[:half], depth)._plus(total(some[half:], depth), threads)
        with read_archive(some[0], KmerCounts) as archive:
            return KmerCounts._from_archive(
                archive, budget._replace(memory=budget.memory // depth), whole
            )

    return total(files, max(1, len(files).bit_length() - 1))


def _auto_length(alphabet: Alphabet) -> int:
    return min(_AUTO_LENGTH, longest_word(alphabet.size, 4**_AUTO_LENGTH))
